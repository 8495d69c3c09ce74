"""Blend's rule: an online ensemble of ten small regressors, weighted by their recent losses.

With delayed labels, an expert that depends on the most recent rows has a much lower loss when a
label arrives than it had at prediction time. The stacker is therefore trained on the outputs that
were recorded when the row was served.
"""

from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined, not_inlined
from streamgauge.core.loops import Rule
from streamgauge.learners.blend import boosting, target
from streamgauge.learners.blend.filters import (
    FILTER_COUNT,
    FilterBank,
    create_filter_bank,
    predict_filters,
    update_filters,
)
from streamgauge.learners.blend.neighbors import (
    SAMPLE_WEIGHT,
    TARGET,
    ReplayBuffer,
    create_replay_buffer,
    predict_neighbors,
    sample_row,
    store_row,
)
from streamgauge.learners.blend.network import (
    Network,
    compute_learning_rate,
    create_network,
    predict_network,
    update_network,
    update_network_statistics,
)
from streamgauge.learners.blend.snapshots import (
    OLDER,
    Snapshots,
    create_snapshots,
    swap_with_older,
    update_snapshots,
)
from streamgauge.learners.blend.stacking import (
    Stacker,
    combine_predictions,
    create_stacker,
    update_stacker,
)
from streamgauge.learners.linear.base import NORM_COUNT, create_norm_statistics, normalize_weight
from streamgauge.learners.pending import (
    MIN_DELAY,
    PendingOutputs,
    add_entry,
    create_pending_outputs,
    recall_entry,
    take_recalled,
)
from streamgauge.learners.preprocessing.features import Shape

# The keys of `Blend.shares_`, which are public. The first five name the filters.
EXPERT_NAMES = (
    "steady line",
    "drifting line",
    "quick line",
    "moving level",
    "bent lines",
    "network",
    "neighbours",
    "network and neighbours",
    "mean",
    "boosted trees",
)
EXPERT_COUNT = len(EXPERT_NAMES)
NETWORK, NEIGHBORS, CORRECTED_NETWORK, MEAN, TREES = range(FILTER_COUNT, EXPERT_COUNT)
REPLAYS_PER_ROW = 3
# A larger multiple of the mean sample weight would let one row select the experts for a long time.
MAX_RELATIVE_WEIGHT = 100.0
# Offsets into `BlendState.counts`. Only version 1 uses the declared DELAY.
ROW_COUNT, DELAY = range(2)
# Rows of `BlendState.scratch`. TEMPORARY holds recalled predictions, and then each replayed row.
PREDICTIONS, TEMPORARY = range(2)


class BlendState(NamedTuple):
    filters: FilterBank
    network: Network
    buffer: ReplayBuffer
    trees: boosting.BoostedTrees  # it has no trees in version 1
    stacker: Stacker
    target: target.TargetScale
    pending: PendingOutputs
    snapshots: Snapshots  # only version 1 has any
    counts: IntArray
    weight_statistics: FloatArray
    scratch: FloatArray


def create_blend_state(shape: Shape, delay: int, has_trees: bool) -> BlendState:
    expert_count = EXPERT_COUNT if has_trees else TREES
    filters, network = create_filter_bank(shape), create_network(shape)
    return BlendState(
        filters=filters,
        network=network,
        buffer=create_replay_buffer(shape),
        trees=boosting.create_boosted_trees(shape, has_trees),
        stacker=create_stacker(expert_count),
        target=target.create_target_scale(),
        pending=create_pending_outputs(expert_count, 1),
        snapshots=create_snapshots(filters.weights, network.weights, 0 if has_trees else 2),
        counts=np.array([0, delay], dtype=np.int64),
        weight_statistics=create_norm_statistics(),
        scratch=np.zeros((TEMPORARY + 1, max(EXPERT_COUNT, shape.capacity))),
    )


@inlined
def _has_trees(state: BlendState) -> bool:
    return len(state.trees.nodes) > 0


@inlined
def _get_expert_count(state: BlendState) -> int:
    return len(state.stacker.covariance)


@inlined
def load_raw(state: BlendState, feature_index: int, value: float, is_category: bool) -> None:
    boosting.load_input(state.trees, feature_index, value)


@inlined
def load_target_scale(state: BlendState, mean: float, std: float, z_limit: float) -> None:
    values = state.target.scratch
    values[target.MEAN], values[target.STD], values[target.Z_LIMIT] = mean, std, z_limit


@not_inlined
def _predict_experts(state: BlendState, x: FloatArray, out: FloatArray, min_age: int) -> None:
    """Write the z-scores of all experts but the trees to ``out``."""
    network, row_count = state.network, state.counts[ROW_COUNT]
    predict_filters(state.filters, x, out)
    out[NETWORK] = predict_network(network, x)
    value, residual = predict_neighbors(state.buffer, row_count, x, network.relevance, min_age)
    out[NEIGHBORS], out[CORRECTED_NETWORK] = value, out[NETWORK] + residual
    out[MEAN] = 0.0  # the target is centered


@inlined
def _predict_snapshot(state: BlendState, x: FloatArray) -> None:
    """Write the predictions of the older snapshot to the TEMPORARY row."""
    snapshots, row_count = state.snapshots, state.counts[ROW_COUNT]
    weights = state.filters.weights, state.network.weights
    update_snapshots(snapshots, weights[0], weights[1], row_count, state.counts[DELAY])
    for is_restoring in range(2):
        swap_with_older(snapshots.filter_weights, weights[0])
        swap_with_older(snapshots.network_weights, weights[1])
        if not is_restoring:
            age = row_count - snapshots.row_counts[OLDER]
            _predict_experts(state, x, state.scratch[TEMPORARY], age)


@inlined
def predict(state: BlendState, x: FloatArray) -> float:
    """Return the prediction, and write those of the experts to ``state.scratch`` as z-scores."""
    out = state.scratch[PREDICTIONS]
    _predict_experts(state, x, out, 0)
    for j in range(state.filters.column_count, min(len(x), len(state.trees.scratch))):
        state.trees.scratch[j] = x[j]
    out[TREES] = target.scale_deviation(state.target, boosting.predict_trees(state.trees))
    z = combine_predictions(state.stacker, out[: _get_expert_count(state)])
    return target.unscale_output(state.target, z)


@inlined
def remember(state: BlendState, key: int) -> None:
    # The outputs of untrained experts say nothing about them.
    if state.counts[ROW_COUNT] and _has_trees(state):
        index = add_entry(state.pending, key)
        if index >= 0:
            target.record_moments(state.target, index)
            for i in range(_get_expert_count(state)):
                state.pending.outputs[index, i, 0] = state.scratch[PREDICTIONS, i]


@inlined
def recall(state: BlendState, key: int) -> None:
    recall_entry(state.pending, key)


@inlined
def _train_stacker(state: BlendState, z: float, weight: float) -> None:
    """Update the stacker with the outputs from prediction time, if they were recorded."""
    pending, expert_count = state.pending, _get_expert_count(state)
    delay, index = pending.delay[0], take_recalled(pending)
    if not _has_trees(state):
        index, delay = -1, float(state.counts[DELAY])
    elif delay < MIN_DELAY:
        delay = 0.0
    elif index < 0:
        return
    current = state.scratch[PREDICTIONS, :expert_count]
    served = state.scratch[TEMPORARY, :expert_count]
    for i in range(expert_count):
        if index >= 0:
            served[i] = target.rescale_output(state.target, index, pending.outputs[index, i, 0])
        elif not delay:  # otherwise it holds the snapshot's prediction
            served[i] = current[i]
    row_index = state.counts[ROW_COUNT]
    update_stacker(state.stacker, current, served, z, weight, row_index, delay, _has_trees(state))


@inlined
def _train_trees(state: BlendState, feature_count: int, y: float, weight: float) -> None:
    mean, std = state.target.scratch[target.MEAN], state.target.scratch[target.STD]
    row_index, y = state.counts[ROW_COUNT], target.update_shift(state.target, y, weight)
    error = std * (
        target.scale_deviation(state.target, y - mean) - state.scratch[PREDICTIONS, TREES]
    )
    if boosting.update_trees(state.trees, row_index, y, error, weight) and std > 0:
        boosting.refit_oldest_tree(state.trees, row_index + 1, feature_count, mean, std)


@inlined
def learn(state: BlendState, x: FloatArray, y: float, weight: float) -> float:
    if state.counts[DELAY] and not _has_trees(state):
        _predict_snapshot(state, x)
    row_index, network, prediction = state.counts[ROW_COUNT], state.network, predict(state, x)
    predictions, replay_x = state.scratch[PREDICTIONS], state.scratch[TEMPORARY, : len(x)]
    # The experts' step sizes suit a typical row, so only relative weights may change them.
    weight = min(normalize_weight(state.weight_statistics, weight), MAX_RELATIVE_WEIGHT)
    state.weight_statistics[NORM_COUNT] += 1
    if _has_trees(state):
        _train_trees(state, len(x), y, weight)
    z = target.scale_deviation(state.target, y - state.target.scratch[target.MEAN])
    _train_stacker(state, z, weight)
    update_filters(state.filters, len(x), predictions, z, weight)
    error = z - predictions[NETWORK]
    update_network_statistics(network, len(x), error, weight, row_index)
    store_row(state.buffer, row_index, x, z, error, weight)
    state.counts[ROW_COUNT] = row_index + 1
    learning_rate = compute_learning_rate(network, row_index)
    update_network(network, x, error, weight * learning_rate)
    for position in range(REPLAYS_PER_ROW * row_index, REPLAYS_PER_ROW * (row_index + 1)):
        slot = sample_row(state.buffer, row_index + 1, position, replay_x)
        replay_rate = state.buffer.outcomes[SAMPLE_WEIGHT, slot] * learning_rate
        replay_error = state.buffer.outcomes[TARGET, slot] - predict_network(network, replay_x)
        update_network(network, replay_x, replay_error, replay_rate)
    return prediction


RULE = Rule(
    predict,
    learn_weighted=learn,
    remember=remember,
    recall=recall,
    load_raw=load_raw,
    load_target_scale=load_target_scale,
)
