"""The default classifier: stacking of neighbors, a forest, linear models and label history."""

from typing import Any, NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined, not_inlined
from streamgauge.core.loops import Rule
from streamgauge.errors import InputError
from streamgauge.learners.classifier import Classifier
from streamgauge.learners.ensemble import forest, label_experts
from streamgauge.learners.ensemble.calibration import (
    apply_calibration,
    create_calibration_table,
    update_calibration,
)
from streamgauge.learners.ensemble.stacking import (
    Stacker,
    compute_slowdown,
    convert_to_features,
    create_stacker,
    pool_experts,
    update_stacker,
)
from streamgauge.learners.linear import softmax
from streamgauge.learners.neighbors import experts as neighbor_experts
from streamgauge.learners.pending import (
    PendingOutputs,
    add_entry,
    create_pending_outputs,
    recall_entry,
    take_recalled,
)
from streamgauge.learners.preprocessing import raw_row
from streamgauge.learners.preprocessing.features import Shape
from streamgauge.learners.preprocessing.raw_row import RawRow
from streamgauge.learners.tree import state as tree_state
from streamgauge.learners.tree.state import CLASS_COUNT, expand_trees

# The first row of each group of experts in `ExpertOutputs.scratch`.
FOREST, SLOW_LINEAR, FAST_LINEAR, NEIGHBORS = range(4)
LABELS = NEIGHBORS + neighbor_experts.EXPERT_COUNT
EXPERT_COUNT = LABELS + label_experts.EXPERT_COUNT
SLOW_DRIFT, FAST_DRIFT = 1e-3, 0.3


class ExpertOutputs(NamedTuple):
    scratch: FloatArray  # expert, class


class BlendClassifierState(NamedTuple):
    forest: forest.ForestState  # its `row` serves the neighbors too
    slow_linear: softmax.SoftmaxState
    fast_linear: softmax.SoftmaxState
    neighbors: neighbor_experts.NeighborExperts
    labels: label_experts.LabelExperts
    stacker: Stacker
    calibration: FloatArray
    pending: PendingOutputs
    outputs: ExpertOutputs
    scratch: FloatArray  # the probabilities, then the uncalibrated ones
    uses_label_history: bool


def create_expert_states(row: RawRow, class_capacity: int) -> dict[str, Any]:
    """Return the fields of the state whose sizes depend only on the columns and classes."""
    return {
        "neighbors": neighbor_experts.create_neighbor_experts(row),
        "labels": label_experts.create_label_experts(class_capacity),
        "stacker": create_stacker(EXPERT_COUNT, class_capacity),
        "calibration": create_calibration_table(class_capacity),
        "pending": create_pending_outputs(EXPERT_COUNT, class_capacity),
        "outputs": ExpertOutputs(np.zeros((EXPERT_COUNT, class_capacity))),
        "scratch": np.zeros(2 * class_capacity),
    }


@inlined
def load_raw(state: BlendClassifierState, index: int, value: float, is_category: bool) -> None:
    raw_row.load_raw(state.forest, index, value, is_category)


@inlined
def has_capacity(state: BlendClassifierState) -> bool:
    return tree_state.has_capacity(state.forest)


@inlined
def predict(state: BlendClassifierState, x: FloatArray) -> int:
    class_count = _predict_instance_experts(state)
    forest.predict(state.forest, x)
    softmax.predict(state.slow_linear, x)
    softmax.predict(state.fast_linear, x)
    _pool_outputs(state, class_count)
    return class_count


@not_inlined
def _predict_instance_experts(state: BlendClassifierState) -> int:
    class_count, outputs = int(state.forest.trees.counts[CLASS_COUNT]), state.outputs.scratch
    outputs.fill(0.0)
    neighbor_experts.predict_neighbor_experts(
        state.neighbors, state.forest.row, outputs[NEIGHBORS:], class_count
    )
    if state.uses_label_history:
        label_experts.predict_label_experts(state.labels, outputs[LABELS:], class_count)
    return class_count


@not_inlined
def _pool_outputs(state: BlendClassifierState, class_count: int) -> None:
    outputs = state.outputs.scratch
    for k in range(class_count):
        outputs[FOREST, k] = state.forest.scratch[k]
        outputs[SLOW_LINEAR, k] = state.slow_linear.scratch[k]
        outputs[FAST_LINEAR, k] = state.fast_linear.scratch[k]
    convert_to_features(outputs, class_count)
    pooled = state.scratch[outputs.shape[1] :][:class_count]
    pool_experts(state.stacker, outputs, pooled)
    apply_calibration(state.calibration, pooled, state.scratch)


@inlined
def remember(state: BlendClassifierState, key: int) -> None:
    index, outputs = add_entry(state.pending, key), state.outputs.scratch
    for e in range(EXPERT_COUNT if index >= 0 else 0):
        for k in range(state.forest.trees.counts[CLASS_COUNT]):
            state.pending.outputs[index, e, k] = outputs[e, k]


@inlined
def recall(state: BlendClassifierState, key: int) -> None:
    recall_entry(state.pending, key)


@inlined
def learn(state: BlendClassifierState, x: FloatArray, y: float, weight: float) -> int:
    label, outputs, class_count = int(y), state.outputs.scratch, _predict_instance_experts(state)
    forest.learn(state.forest, x, y, weight)
    softmax.learn(state.slow_linear, x, y, weight)
    softmax.learn(state.fast_linear, x, y, weight)
    neighbor_experts.update_neighbor_experts(state.neighbors, state.forest.row, label, weight)
    _pool_outputs(state, class_count)
    index, pooled = take_recalled(state.pending), state.scratch[outputs.shape[1] :][:class_count]
    is_known = index == -1 and label < class_count  # whether the class existed at prediction time
    if index >= 0:
        for e in range(EXPERT_COUNT):
            for k in range(class_count):
                outputs[e, k] = state.pending.outputs[index, e, k]
                is_known |= k == label and outputs[e, k] > 0
        pool_experts(state.stacker, outputs, pooled)
    if is_known:
        slowdown = compute_slowdown(state.pending.delay[0] if index >= 0 else 0.0)
        update_stacker(state.stacker, outputs, class_count, label, weight, slowdown)
        update_calibration(state.calibration, pooled, label, weight / slowdown)
    label_experts.update_label_experts(
        state.labels, outputs[LABELS:], label, max(class_count, label + 1)
    )
    return class_count


class BlendClassifier(Classifier):
    """An ensemble that needs no tuning, and whose probabilities are calibrated as it learns.

    It stacks an adaptive random forest, two logistic regressions that adapt at different rates,
    six nearest-neighbor votes, and three experts on the order of the labels. With delayed labels,
    the stacker is trained on the experts' outputs from prediction time.

    Parameters
    ----------
    label_history
        Whether to include the experts that predict from earlier labels alone.
    max_bytes
        The memory budget of the forest.
    seed
        The seed of the forest.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(2000, 2))
    >>> model = BlendClassifier().fit(X, X[:, 0] * X[:, 1] > 0)
    >>> model.predict_one([1, 1]), model.predict_one([1, -1])
    (True, False)
    """

    rule = Rule(
        predict,
        learn_weighted=learn,
        has_capacity=has_capacity,
        remember=remember,
        recall=recall,
        load_raw=load_raw,
    )

    def __init__(self, label_history: bool = True, max_bytes: float = 2**27, seed: int = 0) -> None:
        self.label_history = label_history
        self.max_bytes = max_bytes
        self.seed = seed

    def new_state(self, shape: Shape) -> BlendClassifierState:
        if not isinstance(self.label_history, bool | np.bool_):
            raise InputError(f"label_history must be True or False, not {self.label_history!r}.")
        forest_model = forest.AdaptiveRandomForestClassifier(
            max_bytes=self.max_bytes, seed=self.seed
        )
        forest_state = forest_model.new_state(shape)
        return BlendClassifierState(
            forest=forest_state,
            slow_linear=softmax.Softmax(SLOW_DRIFT).new_state(shape),
            fast_linear=softmax.Softmax(FAST_DRIFT).new_state(shape),
            **create_expert_states(forest_state.row, shape.classes),
            uses_label_history=bool(self.label_history),
        )

    def expand_state(self, state: BlendClassifierState) -> BlendClassifierState:
        return state._replace(forest=state.forest._replace(trees=expand_trees(state.forest.trees)))
