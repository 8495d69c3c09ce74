"""Stored types of Blend's state. Shapes are checked with the learner that owns the state."""

import numpy as np

from streamgauge.learners import pending
from streamgauge.learners.blend import (
    boosting,
    filters,
    neighbors,
    network,
    snapshots,
    stacking,
    target,
)
from streamgauge.learners.blend import rule as blend
from streamgauge.learners.blend.tree_fitting import LEAF_COUNT
from streamgauge.storage.field_types import (
    MAX_COUNT,
    array_of,
    float_array,
    int_array,
    require,
    require_range,
)
from streamgauge.storage.stored_type import StoredType
from streamgauge.storage.types.learner_states import check_scalar_count


def _validate_filter_bank(bank: filters.FilterBank) -> None:
    capacity = len(bank.stationary_covariance) - 1
    require_range("column_count", bank.column_count, 1, capacity + 1)
    knot_count = filters.compute_knot_count(bank.column_count)
    require(bank.knot_count == knot_count, f"knot_count must be {knot_count}")
    input_count = 1 + capacity + knot_count * bank.column_count
    require(bank.weights.shape[1] == input_count, f"weights must have {input_count} inputs")


def _validate_trees(trees: boosting.BoostedTrees) -> None:
    require_range("split_features", trees.split_features, 0, len(trees.scratch))
    require_range("counts", trees.counts, 0, MAX_COUNT // LEAF_COUNT)


def _validate_blend(state: blend.BlendState) -> None:
    require_range("row count", state.counts[blend.ROW_COUNT], 0, MAX_COUNT)
    require(state.counts[blend.DELAY] >= 0, "delay must be non-negative")
    row_limit = state.counts[blend.ROW_COUNT] + 1
    require_range("snapshot row counts", state.snapshots.row_counts, 0, row_limit)


def _validate_pending_outputs(buffer: pending.PendingOutputs) -> None:
    counts, capacity = buffer.counts, pending.CAPACITY
    require_range("indices", counts[[pending.WRITE_INDEX, pending.READ_INDEX]], 0, capacity)
    require_range("recalled entry", counts[pending.RECALLED], -1, capacity + 1)
    require_range("counts", np.delete(counts, pending.RECALLED), 0, MAX_COUNT)
    require_range("serving times", buffer.entries[pending.SERVED_AT], 0, MAX_COUNT)
    require_range("delay", buffer.delay, 0, np.inf)


TYPES = (
    StoredType(
        "blend_state",
        blend.BlendState,
        {
            "filters": filters.FilterBank,
            "network": network.Network,
            "buffer": neighbors.ReplayBuffer,
            "trees": boosting.BoostedTrees,
            "stacker": stacking.Stacker,
            "target": target.TargetScale,
            "pending": pending.PendingOutputs,
            "snapshots": snapshots.Snapshots,
            "counts": int_array(2),
            "weight_statistics": float_array(3),
            "scratch": float_array(2, None),
        },
        validate=_validate_blend,
    ),
    StoredType(
        "blend_filter_bank",
        filters.FilterBank,
        {
            "weights": float_array(filters.FILTER_COUNT, "inputs"),
            "stationary_covariance": float_array(None, None),
            "adaptive_covariances": float_array(filters.FILTER_COUNT - 1, "inputs", None),
            "scratch": float_array(3, "inputs"),
            "column_count": check_scalar_count,
            "knot_count": check_scalar_count,
        },
        validate=_validate_filter_bank,
    ),
    StoredType(
        "blend_network",
        network.Network,
        {
            "weights": float_array(None, network.HIDDEN_UNITS),
            "relevance": float_array(None),
            "mean_squared_error": float_array(1),
            "scratch": float_array(2, network.HIDDEN_UNITS),
        },
    ),
    StoredType(
        "blend_replay_buffer",
        neighbors.ReplayBuffer,
        {
            "features": array_of(np.float32, None, None),
            "outcomes": float_array(3, "slots"),
            "keys": neighbors.SortKeys,
            "scratch": array_of(np.float32, "slots"),
        },
    ),
    StoredType(
        "blend_snapshots",
        snapshots.Snapshots,
        {
            "filter_weights": float_array("copies", None, None),
            "network_weights": float_array("copies", None, None),
            "row_counts": int_array("copies"),
        },
    ),
    StoredType("blend_sort_keys", neighbors.SortKeys, {"scratch": array_of(np.uint32, None)}),
    StoredType(
        "blend_boosted_trees",
        boosting.BoostedTrees,
        {
            "split_features": int_array("trees", LEAF_COUNT),
            "nodes": float_array("trees", 3, LEAF_COUNT),
            "inputs": float_array("features", "slots"),
            "outcomes": float_array(2, "slots"),
            "selection": float_array(2, "features"),
            "counts": int_array(2),
            "scratch": float_array("features"),
        },
        validate=_validate_trees,
    ),
    StoredType(
        "blend_stacker",
        stacking.Stacker,
        {
            "experts": float_array(4, "experts"),
            "covariance": float_array("experts", "experts"),
            "mean_squared_error": float_array(1),
            "scratch": float_array(2, "experts"),
        },
    ),
    StoredType(
        "blend_target_scale",
        target.TargetScale,
        {
            "shift": float_array(2),
            "served_moments": float_array(pending.CAPACITY, 2),
            "scratch": float_array(3),
        },
    ),
    StoredType(
        "pending_outputs",
        pending.PendingOutputs,
        {
            "entries": int_array(2, pending.CAPACITY),
            "outputs": array_of(np.float32, pending.CAPACITY, None, None),
            "counts": int_array(pending.DROPPED_AT + 1),
            "delay": float_array(1),
        },
        validate=_validate_pending_outputs,
    ),
)
