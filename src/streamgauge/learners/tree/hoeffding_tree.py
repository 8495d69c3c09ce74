"""The Hoeffding tree classifier."""

from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined
from streamgauge.core.locking import synchronized
from streamgauge.core.loops import Rule
from streamgauge.learners.classifier import Classifier
from streamgauge.learners.preprocessing.features import Shape
from streamgauge.learners.preprocessing.raw_row import (
    RawRow,
    add_to_moments,
    create_raw_row,
    get_column_capacity,
    load_raw,
)
from streamgauge.learners.tree.inspection import compute_importances, format_tree
from streamgauge.learners.tree.parameters import create_settings
from streamgauge.learners.tree.state import (
    CLASS_COUNT,
    Trees,
    create_trees,
    expand_trees,
    has_capacity,
)
from streamgauge.learners.tree.training import predict_tree, train_tree


class HoeffdingTreeState(NamedTuple):
    row: RawRow
    trees: Trees
    scratch: FloatArray


@inlined
def predict(state: HoeffdingTreeState, x: FloatArray) -> int:
    class_count = int(state.trees.counts[CLASS_COUNT])
    predict_tree(state.trees, 0, state.row, state.scratch[:class_count])
    return class_count


@inlined
def learn(state: HoeffdingTreeState, x: FloatArray, y: float, weight: float) -> int:
    trees, label = state.trees, int(y)
    class_count = int(trees.counts[CLASS_COUNT])
    prediction = predict_tree(trees, 0, state.row, state.scratch[:class_count])
    trees.counts[CLASS_COUNT] = max(class_count, label + 1)
    add_to_moments(state.row)
    train_tree(trees, 0, prediction, state.row, label, weight)
    return class_count


class HoeffdingTreeClassifier(Classifier):
    """An incremental decision tree that splits a leaf when the Hoeffding bound supports it.

    All splits are binary: a threshold on a numeric column, or one category against the others.
    A missing value follows the branch that had more weight. The tree uses no random numbers.

    Parameters
    ----------
    grace_period
        The weight that a leaf observes between split attempts.
    delta
        The probability, in the Hoeffding bound, of choosing the wrong column. MOA and River
        default to 1e-7, which grows the tree more slowly.
    tau
        The bound below which a tie between the two best columns is broken.
    leaf_prediction
        ``"mc"`` for the majority class, ``"nb"`` for naive Bayes, or ``"nba"`` for whichever has
        been more accurate in the leaf.
    max_depth
        The maximum depth, or None for no limit.
    max_bytes
        The memory budget for the leaves' statistics. The tree stops growing when it is reached.

    References
    ----------
    Domingos and Hulten (2000). Mining high-speed data streams.

    Examples
    --------
    >>> model = HoeffdingTreeClassifier().fit({"shift": ["day", "night"] * 150}, [0, 1] * 150)
    >>> print(model.export_text())
    shift = 'day'
        class 0 (100% of 150)
    shift != 'day'
        class 1 (100% of 150)
    """

    rule = Rule(predict, learn_weighted=learn, has_capacity=has_capacity, load_raw=load_raw)
    scale = False

    def __init__(
        self,
        grace_period: float = 200,
        delta: float = 1e-3,
        tau: float = 0.05,
        leaf_prediction: str = "nba",
        max_depth: int | None = None,
        max_bytes: float = 2**25,
    ) -> None:
        self.grace_period = grace_period
        self.delta = delta
        self.tau = tau
        self.leaf_prediction = leaf_prediction
        self.max_depth = max_depth
        self.max_bytes = max_bytes

    def new_state(self, shape: Shape) -> HoeffdingTreeState:
        row, settings = create_raw_row(shape), create_settings(self, 1, is_forest=False)
        trees = create_trees(1, get_column_capacity(row), shape, settings, seed=0)
        return HoeffdingTreeState(row, trees, np.zeros(shape.classes))

    def expand_state(self, state: HoeffdingTreeState) -> HoeffdingTreeState:
        return state._replace(trees=expand_trees(state.trees))

    @property
    def n_leaves_(self) -> int:
        """The number of leaves."""
        self._check_fitted()
        return int(self.state_.rule.trees.leaf_counts[0])

    @property
    @synchronized
    def feature_importances_(self) -> FloatArray:
        """Each input column's fraction of the splits' weighted information gain."""
        self._check_fitted()
        return compute_importances(self.state_.rule.trees, [0], self.n_features_in_)

    @synchronized
    def export_text(self) -> str:
        """Return the tree as text: its conditions, and each leaf's majority class and weight."""
        self._check_fitted()
        return format_tree(self.state_.rule.trees, self.schema_, self.labels_.labels)
