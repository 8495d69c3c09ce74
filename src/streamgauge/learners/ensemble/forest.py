"""The adaptive random forest classifier."""

import math
from numbers import Integral
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined, not_inlined
from streamgauge.core.locking import synchronized
from streamgauge.core.loops import Rule
from streamgauge.errors import check_count, check_number
from streamgauge.learners.classifier import Classifier, normalize
from streamgauge.learners.ensemble.error_window import (
    BLOCK_ROWS,
    MAX_BLOCKS,
    add_error,
    compute_p_value,
)
from streamgauge.learners.preprocessing.features import Shape
from streamgauge.learners.preprocessing.raw_row import (
    RawRow,
    add_to_moments,
    create_raw_row,
    load_raw,
)
from streamgauge.learners.tree.inspection import compute_importances
from streamgauge.learners.tree.parameters import create_settings
from streamgauge.learners.tree.state import (
    CLASS_COUNT,
    Trees,
    create_trees,
    draw_uniform,
    expand_trees,
    has_capacity,
)
from streamgauge.learners.tree.training import predict_tree, train_tree

# Fields of a member. It has two trees, 2 * member and the next; ACTIVE_TREE is 0 or 1. The other
# tree learns in the background while HAS_BACKGROUND is 1. Its error window follows these fields.
ACTIVE_TREE, HAS_BACKGROUND, IS_WARNING, ROW_COUNT, WINDOW = range(5)
ACCURACY_RATE = 0.02
MAX_LAMBDA = 100
MAX_MODELS = 10_000


class ForestState(NamedTuple):
    row: RawRow
    trees: Trees
    members: IntArray
    accuracies: FloatArray
    scratch: FloatArray  # the probabilities, then those of one tree
    lambda_value: float
    warning_delta: float
    drift_delta: float


@not_inlined
def predict(state: ForestState, x: FloatArray) -> int:
    class_count = int(state.trees.counts[CLASS_COUNT])
    state.scratch.fill(0.0)
    for member in range(len(state.members)):
        _add_vote(state, member, state.members[member, ACTIVE_TREE], class_count)
    normalize(state.scratch[:class_count])
    return class_count


@inlined
def _add_vote(
    state: ForestState, member: int, side: int, class_count: int
) -> tuple[int, int, int, int]:
    """Predict with one of the member's trees, and add its vote if it is the active one."""
    out = state.scratch[len(state.scratch) // 2 :][:class_count]
    prediction = predict_tree(state.trees, 2 * member + side, state.row, out)
    if side == state.members[member, ACTIVE_TREE]:
        vote_weight = state.accuracies[member] ** 4 + 1e-12
        for k in range(class_count):
            state.scratch[k] += vote_weight * out[k]
    return prediction


@not_inlined
def learn(state: ForestState, x: FloatArray, y: float, weight: float) -> int:
    trees, label = state.trees, int(y)
    class_count = int(trees.counts[CLASS_COUNT])
    trees.counts[CLASS_COUNT] = max(class_count, label + 1)
    add_to_moments(state.row)
    state.scratch.fill(0.0)
    zero_probability = math.exp(-state.lambda_value)
    for member in range(len(state.members)):
        fields, is_error = state.members[member], False
        repeats = _draw_poisson(trees, state.lambda_value, zero_probability)
        for is_background in range(1 + fields[HAS_BACKGROUND]):
            side = fields[ACTIVE_TREE] ^ is_background
            prediction = _add_vote(state, member, side, class_count)
            is_error = is_error if is_background else prediction[1] != label
            if repeats:
                train_tree(trees, 2 * member + side, prediction, state.row, label, repeats * weight)
        _track_errors(state, member, is_error)
    normalize(state.scratch[:class_count])
    return class_count


@inlined
def _draw_poisson(trees: Trees, mean: float, zero_probability: float) -> int:
    """Sample by inversion of the distribution function."""
    count, probability, remainder = 0, zero_probability, draw_uniform(trees)
    while remainder > probability and count < 10 * MAX_LAMBDA:
        remainder -= probability
        count += 1
        probability *= mean / count
    return count


@inlined
def _track_errors(state: ForestState, member: int, is_error: bool) -> None:
    """Start a background tree at a warning, and replace the active tree with it at a drift."""
    fields = state.members[member]
    add_error(fields[WINDOW:], fields[ROW_COUNT], is_error)
    fields[ROW_COUNT] += 1
    state.accuracies[member] += ACCURACY_RATE * (1 - is_error - state.accuracies[member])
    if fields[ROW_COUNT] % BLOCK_ROWS:
        return
    p_value = compute_p_value(fields[WINDOW:], fields[ROW_COUNT])
    if p_value < state.warning_delta and not fields[IS_WARNING]:
        state.trees.leaf_counts[2 * member + 1 - fields[ACTIVE_TREE]] = 0
        fields[HAS_BACKGROUND] = 1
    fields[IS_WARNING] = p_value < state.warning_delta
    if p_value < state.drift_delta:
        state.trees.leaf_counts[2 * member + fields[ACTIVE_TREE]] = 0
        fields[ACTIVE_TREE] ^= 1
        fields[HAS_BACKGROUND] = fields[IS_WARNING] = fields[ROW_COUNT] = 0


class AdaptiveRandomForestClassifier(Classifier):
    """A random forest of Hoeffding trees, each replaced when its error rate rises.

    Parameters
    ----------
    n_models
        The number of trees.
    max_features
        The number of columns that each leaf observes: an integer, a fraction, ``"sqrt"``, or None
        for 60% of the columns but at most 12.
    lambda_value
        The mean of the Poisson weights of online bagging.
    grace_period
        The minimum weight that a leaf observes between split attempts. The period is also at least
        half of the leaf's weight at its previous attempt.
    delta, tau, leaf_prediction, max_depth
        As in `HoeffdingTreeClassifier`. The bound takes the range of the gain to be 1.
    warning_delta
        The ADWIN confidence at which a rise in a tree's error rate starts a background tree.
    drift_delta
        The ADWIN confidence at which the background tree replaces it. 0 disables replacement.
    max_bytes
        The memory budget for the leaves' statistics, divided evenly among the trees and their
        background trees.
    seed
        The seed of the random number generator.

    References
    ----------
    Gomes et al. (2017). Adaptive random forests for evolving data stream classification.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(2000, 3))
    >>> model = AdaptiveRandomForestClassifier().fit(X, X[:, 1] > 0)
    >>> model.predict_one([0, 1, 0]), int(model.feature_importances_.argmax())
    (True, 1)
    """

    rule = Rule(predict, learn_weighted=learn, has_capacity=has_capacity, load_raw=load_raw)
    scale = False

    def __init__(
        self,
        n_models: int = 10,
        max_features: float | str | None = None,
        lambda_value: float = 6,
        grace_period: float = 100,
        delta: float = 0.01,
        tau: float = 0.05,
        leaf_prediction: str = "nba",
        max_depth: int | None = None,
        warning_delta: float = 0.01,
        drift_delta: float = 0.001,
        max_bytes: float = 2**27,
        seed: int = 0,
    ) -> None:
        self.n_models = n_models
        self.max_features = max_features
        self.lambda_value = lambda_value
        self.grace_period = grace_period
        self.delta = delta
        self.tau = tau
        self.leaf_prediction = leaf_prediction
        self.max_depth = max_depth
        self.warning_delta = warning_delta
        self.drift_delta = drift_delta
        self.max_bytes = max_bytes
        self.seed = seed

    def new_state(self, shape: Shape) -> ForestState:
        member_count = check_count("n_models", self.n_models)
        check_number("n_models", member_count, maximum=MAX_MODELS)
        settings = create_settings(self, 2 * member_count, is_forest=True)
        slot_count, seed = self._count_slots(shape.columns), check_count("seed", self.seed, 0)
        return ForestState(
            row=create_raw_row(shape),
            trees=create_trees(2 * member_count, slot_count, shape, settings, seed),
            members=np.zeros((member_count, WINDOW + MAX_BLOCKS), np.int64),
            accuracies=np.zeros(member_count),
            scratch=np.zeros(2 * shape.classes),
            lambda_value=check_number(
                "lambda_value", self.lambda_value, above=0, maximum=MAX_LAMBDA
            ),
            warning_delta=check_number("warning_delta", self.warning_delta, minimum=0, below=1),
            drift_delta=check_number("drift_delta", self.drift_delta, minimum=0, below=1),
        )

    def expand_state(self, state: ForestState) -> ForestState:
        return state._replace(trees=expand_trees(state.trees))

    @property
    @synchronized
    def feature_importances_(self) -> FloatArray:
        """Each input column's fraction of the active trees' weighted information gain."""
        self._check_fitted()
        state = self.state_.rule
        active_trees = 2 * np.arange(len(state.members)) + state.members[:, ACTIVE_TREE]
        return compute_importances(state.trees, active_trees, self.n_features_in_)

    def _count_slots(self, column_count: int) -> int:
        if self.max_features is None:
            count = min(round(0.6 * column_count), 12)
        elif self.max_features == "sqrt":
            count = round(math.sqrt(column_count))
        elif isinstance(self.max_features, Integral):
            count = check_count("max_features", self.max_features)
        else:
            count = round(
                check_number("max_features", self.max_features, above=0, maximum=1) * column_count
            )
        return min(max(count, 1), column_count)
