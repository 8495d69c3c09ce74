"""Stored types of the tree, forest, nearest-neighbor and blended classifiers.

Their array shapes depend on their parameters and grow with the stream, so each state is checked
for consistency with itself, and `validate_classifier` relates it to the learner's classes.
"""

from typing import Any

import numpy as np

from streamgauge.learners.ensemble import blend, error_window, forest, label_experts, stacking
from streamgauge.learners.linear.softmax import SoftmaxState
from streamgauge.learners.neighbors import experts, knn, window
from streamgauge.learners.pending import PendingOutputs
from streamgauge.learners.preprocessing import raw_row, scaling
from streamgauge.learners.tree import state as tree
from streamgauge.learners.tree.hoeffding_tree import HoeffdingTreeState
from streamgauge.storage.field_types import (
    MAX_COUNT,
    array_of,
    float_array,
    int_array,
    require,
    require_range,
)
from streamgauge.storage.learner_validation import (
    create_expected_state,
    require_same_structure,
    validate_fitted_attributes,
)
from streamgauge.storage.stored_type import StoredType


def _validate_raw_row(row: raw_row.RawRow) -> None:
    require(type(row.input_count) is int, "input_count must be an int")
    require_range("input_count", row.input_count, 1, raw_row.get_column_capacity(row) + 1)
    require(
        row.scratch.shape[1] == raw_row.get_column_capacity(row) + 1, "scratch must match moments"
    )
    require_range("row_count", row.row_count, 0, MAX_COUNT)


def _validate_settings(settings: tree.TreeSettings) -> None:
    require(type(settings.leaf_prediction) is int, "leaf_prediction must be an int")
    require_range("max_bytes", settings.max_bytes, 0, np.inf)


def _validate_trees(trees: tree.Trees) -> None:
    _, leaf_capacity, slot_count, class_capacity, field_count = trees.statistics.shape
    require(leaf_capacity > 1 and slot_count > 0, "statistics must have leaves and slots")
    require(trees.nodes.shape[1] == 2 * leaf_capacity, "each leaf must have two nodes")
    field_counts = (tree.VARIANCE_RATIO + 1, tree.CATEGORY_BUCKETS + 1)
    require(field_count in field_counts, f"statistics must have one of {field_counts} fields")
    require_range("class count", trees.counts[tree.CLASS_COUNT], 0, class_capacity + 1)
    require_range("random state", trees.counts[tree.RANDOM_STATE], 1, tree.RANDOM_MODULUS)
    require_range("leaf_counts", trees.leaf_counts, 0, leaf_capacity + 1)
    is_empty = not (trees.counts[tree.CLASS_COUNT] or trees.leaf_counts.any())
    require(is_empty or trees.counts[tree.CLASS_COUNT], "a trained tree must have a class")
    is_full = trees.leaf_counts.max(initial=0) == leaf_capacity
    require(trees.counts[tree.IS_FULL] <= is_full, "no tree has reached the capacity")
    for nodes, leaf_count in zip(trees.nodes, trees.leaf_counts, strict=True):
        node_count = max(2 * leaf_count - 1, 0)
        columns, children, _, missing_branches = nodes[:node_count].T
        is_split = columns >= 0
        require_range("leaf indices", children[~is_split], 0, leaf_count)
        require_range("children", children[is_split], 0, node_count - 1)
        require(
            np.all(children[is_split] > np.flatnonzero(is_split)), "a child must follow its parent"
        )
        require_range("missing-value branches", missing_branches, 0, 2)


def _validate_tree_state(state: HoeffdingTreeState | forest.ForestState, tree_count: int) -> None:
    trees, column_capacity = state.trees, raw_row.get_column_capacity(state.row)
    require(len(trees.nodes) == tree_count, f"expected {tree_count} trees")
    require_range("split columns", trees.nodes[..., tree.COLUMN], -1, column_capacity)
    require_range("sampled columns", trees.leaf_columns, 0, column_capacity)


def _validate_hoeffding_tree(state: HoeffdingTreeState) -> None:
    _validate_tree_state(state, 1)
    require(len(state.scratch) == state.trees.scratch.shape[1], "scratch must match the classes")


def _validate_forest(state: forest.ForestState) -> None:
    _validate_tree_state(state, 2 * len(state.members))
    require(len(state.scratch) == state.trees.scratch.size, "scratch must match the classes")
    require_range("member flags", state.members[:, : forest.ROW_COUNT], 0, 2)
    require_range("member row counts", state.members[:, forest.ROW_COUNT], 0, MAX_COUNT)


def _validate_window(state: window.Window) -> None:
    require(len(state.labels) > 0, "the window must have a position")
    require_range("counts", state.counts, 0, MAX_COUNT)
    stored_labels = state.labels[: state.counts[window.ROW_COUNT]]
    require_range("labels", stored_labels, 0, state.counts[window.CLASS_COUNT])


def _validate_knn(state: knn.KNNState) -> None:
    require(
        len(state.window.values) == raw_row.get_column_capacity(state.row),
        "window must match the columns",
    )
    require_range("class count", state.window.counts[window.CLASS_COUNT], 0, len(state.scratch) + 1)
    shape = window.POSITION + 1, max(state.neighbor_count, 1)
    require(state.neighbors.scratch.shape == shape, f"neighbors must have shape {shape}")


def _validate_blend(state: blend.BlendClassifierState) -> None:
    trees, class_capacity = state.forest.trees, state.forest.trees.scratch.shape[1]
    expected = blend.BlendClassifierState(
        forest=state.forest,
        slow_linear=state.slow_linear,
        fast_linear=state.slow_linear,
        **blend.create_expert_states(state.forest.row, class_capacity),
        uses_label_history=True,
    )
    require_same_structure(state, expected, "state")
    class_count = trees.counts[tree.CLASS_COUNT]
    require(state.neighbors.window.counts[window.CLASS_COUNT] == class_count, "class counts differ")
    require_range("last label", state.labels.last_label, 0, max(class_count, 1))


def validate_classifier(learner: Any) -> None:
    """Require a state of the learner's own type, with capacity for its columns and classes."""
    validate_fitted_attributes(learner)
    if not learner.is_initialized:
        return
    state, template = learner.state_.rule, type(learner)()
    expected = create_expected_state(learner, template)
    require(type(state) is type(expected), f"state_.rule must be a {type(expected).__name__}")
    require(state.scratch.shape == expected.scratch.shape, "state_.rule must match the classes")
    if isinstance(state, blend.BlendClassifierState):
        require_same_structure(state.slow_linear, expected.slow_linear, "slow_linear")
        state, expected = state.forest, expected.forest
    require_same_structure(state.row, expected.row, "row")
    require(state.row.input_count == expected.row.input_count, "row must match the schema")
    if hasattr(state, "trees"):
        field_counts = state.trees.statistics.shape[4], expected.trees.statistics.shape[4]
        require(len(set(field_counts)) == 1, "statistics must match the column types")


_TREE_SETTINGS = dict.fromkeys(tree.TreeSettings._fields, float) | {
    "scales_bound": bool,
    "samples_columns": bool,
}

TYPES = (
    StoredType(
        "raw_row",
        raw_row.RawRow,
        {
            "moments": float_array(scaling.CHANGE_RATE + 1, "columns"),
            "block": float_array(scaling.BLOCK_ROWS + 1, "columns"),
            "unit_weights": float_array(scaling.BLOCK_ROWS + 1, 1),
            "row_count": int_array(1),
            "scratch": float_array(2, None),
            "input_count": int,
        },
        validate=_validate_raw_row,
    ),
    StoredType("tree_settings", tree.TreeSettings, _TREE_SETTINGS, validate=_validate_settings),
    StoredType(
        "trees",
        tree.Trees,
        {
            "nodes": array_of(np.int32, "trees", "nodes", tree.MISSING_BRANCH + 1),
            "splits": float_array("trees", "nodes", tree.IMPORTANCE + 1),
            "leaves": float_array("trees", "leaves", tree.DEPTH + 1),
            "leaf_classes": float_array("trees", "leaves", "classes", tree.LOG_PRIOR + 1),
            "leaf_columns": array_of(np.int32, "trees", "leaves", "slots"),
            "statistics": float_array("trees", "leaves", "slots", "classes", None),
            "leaf_counts": int_array("trees"),
            "counts": int_array(tree.IS_FULL + 1),
            "scratch": float_array(2, "classes"),
            "settings": tree.TreeSettings,
        },
        validate=_validate_trees,
    ),
    StoredType(
        "hoeffding_tree_state",
        HoeffdingTreeState,
        {"row": raw_row.RawRow, "trees": tree.Trees, "scratch": float_array(None)},
        validate=_validate_hoeffding_tree,
    ),
    StoredType(
        "forest_state",
        forest.ForestState,
        {
            "row": raw_row.RawRow,
            "trees": tree.Trees,
            "members": int_array("members", forest.WINDOW + error_window.MAX_BLOCKS),
            "accuracies": float_array("members"),
            "scratch": float_array(None),
            "lambda_value": float,
            "warning_delta": float,
            "drift_delta": float,
        },
        validate=_validate_forest,
    ),
    StoredType(
        "neighbor_window",
        window.Window,
        {
            "values": array_of(np.float32, "columns", "size"),
            "origins": float_array("columns"),
            "labels": array_of(np.int32, "size"),
            "weights": float_array("size"),
            "counts": int_array(window.CLASS_COUNT + 1),
            "scratch": array_of(np.float32, "size"),
        },
        validate=_validate_window,
    ),
    StoredType("nearest_neighbors", window.Neighbors, {"scratch": float_array(None, None)}),
    StoredType(
        "knn_state",
        knn.KNNState,
        {
            "row": raw_row.RawRow,
            "window": window.Window,
            "neighbors": window.Neighbors,
            "scratch": float_array(None),
            "neighbor_count": int,
            "is_weighted": bool,
            "is_euclidean": bool,
        },
        validate=_validate_knn,
    ),
    # `_validate_blend` checks the arrays of the next four types.
    *(
        StoredType(identifier, cls, dict.fromkeys(cls._fields, (np.ndarray, tuple)))
        for identifier, cls in (
            ("neighbor_experts", experts.NeighborExperts),
            ("label_experts", label_experts.LabelExperts),
            ("class_stacker", stacking.Stacker),
            ("expert_outputs", blend.ExpertOutputs),
        )
    ),
    StoredType(
        "blend_classifier_state",
        blend.BlendClassifierState,
        {
            "forest": forest.ForestState,
            "slow_linear": SoftmaxState,
            "fast_linear": SoftmaxState,
            "neighbors": experts.NeighborExperts,
            "labels": label_experts.LabelExperts,
            "stacker": stacking.Stacker,
            "calibration": float_array(None, None, None),
            "pending": PendingOutputs,
            "outputs": blend.ExpertOutputs,
            "scratch": float_array(None),
            "uses_label_history": bool,
        },
        validate=_validate_blend,
    ),
)
