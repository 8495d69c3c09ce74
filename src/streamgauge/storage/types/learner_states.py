"""Stored types of the learners' kernel states.

These validate the values that kernels use as indices. Array shapes depend on the number of features
and classes, so they are checked with the learner that owns the state.
"""

import numpy as np

from streamgauge.learners import baselines, naive_bayes
from streamgauge.learners.linear import (
    gradient,
    minibatch,
    olr_wa,
    passive_aggressive,
    rls,
    softmax,
)
from streamgauge.learners.preprocessing import features, scaling
from streamgauge.learners.preprocessing.hashed_state import HashedState
from streamgauge.storage.field_types import (
    MAX_COUNT,
    Dimensions,
    array_of,
    float_array,
    int_array,
    optional,
    require,
    require_range,
)
from streamgauge.storage.stored_type import StoredType
from streamgauge.storage.types.hashed_state import HASHED_STATE, validate_hashed_layout


def check_scalar_count(value: object, dimensions: Dimensions) -> None:
    """Accept only a built-in int, because kernels are specialized to the type of each scalar."""
    require(type(value) is int and value >= 0, f"expected a non-negative int, got {value!r}")


def _validate_features(state: features.FeatureState) -> None:
    column_count, capacity, _ = features.get_shape(state, 0)
    require(column_count >= 1, "scratch is too short for category_tables")
    require(state.one_hot_usage.shape[1] == capacity, f"one_hot_usage must have {capacity} columns")
    scaled_count, block_width = (column_count + 1, column_count + 2) if state.scale else (0, 0)
    require(state.moments.shape[1] == scaled_count, f"moments must have {scaled_count} columns")
    require(state.block.shape[1] == block_width, f"block must have {block_width} columns")
    require_range("row count", state.counts[features.ROW_COUNT], 0, MAX_COUNT)
    feature_count = state.counts[features.FEATURE_COUNT]
    require_range("feature count", feature_count, column_count, capacity + 1)
    stored_indices = state.category_tables[:, features.COLUMN_INDEX]
    column_indices = np.where(stored_indices < 0, ~stored_indices, stored_indices)
    require_range("column indices", column_indices, 0, column_count)
    require(np.all(np.diff(column_indices) > 0), "column indices must be increasing")
    entries = state.category_tables[:, : features.COLUMN_INDEX]
    feature_indices = entries[(entries != 0) & (entries != features.SEEN_ONCE)]
    require_range("one-hot feature indices", feature_indices, column_count, feature_count)
    if state.hashed is not None:
        validate_hashed_layout(state)


def _validate_baseline_classifier(state: baselines.BaselineClassifierState) -> None:
    class_capacity = len(state.class_row_counts)
    require_range("counts", state.counts, 0, MAX_COUNT)
    require_range("class count", state.counts[baselines.CLASS_COUNT], 0, class_capacity + 1)
    require_range("last label", state.counts[baselines.LAST_LABEL], 0, class_capacity)


def _validate_naive_bayes(state: naive_bayes.NaiveBayesState) -> None:
    class_capacity = len(state.class_row_counts)
    require_range("class count", state.counts[naive_bayes.CLASS_COUNT], 0, class_capacity + 1)
    require_range("row count", state.counts[naive_bayes.ROW_COUNT], 0, MAX_COUNT)
    require_range("labels in first_block", state.first_block[:, -1:], 0, class_capacity)


def _validate_softmax(state: softmax.SoftmaxState) -> None:
    require_range("class_count", state.class_count, 0, len(state.weights) + 1)


def _validate_mini_batch(state: minibatch.MiniBatchState) -> None:
    require_range("buffered rows", state.batch_totals[minibatch.BATCH_ROWS], 0, state.batch_size)


def _validate_olr_wa(state: olr_wa.OLRWAState) -> None:
    row_capacity = state.batch_size or olr_wa.compute_batch_size(len(state.weights) - 1)
    require(len(state.batch_rows) == row_capacity, f"batch_rows must have {row_capacity} rows")
    require_range("buffered rows", state.counts[olr_wa.BUFFERED_ROWS], 0, row_capacity)
    require_range("batch count", state.counts[olr_wa.BATCH_COUNT], 0, MAX_COUNT)
    require_range("penalty", state.penalty, 0, np.inf)


def _validate_passive_aggressive(state: passive_aggressive.PassiveAggressiveState) -> None:
    require_range("variant", state.variant, 0, len(passive_aggressive.VARIANTS))


TYPES = (
    HASHED_STATE,
    StoredType(
        "feature_state",
        features.FeatureState,
        {
            "rule": object,
            "scale": bool,
            "counts": int_array(2),
            "moments": float_array(scaling.CHANGE_RATE + 1, None),
            "block": float_array(scaling.BLOCK_ROWS + 1, None),
            "category_tables": array_of(np.int32, None, features.ONE_HOT_COUNT + 1),
            "one_hot_usage": int_array(2, None),
            "scratch": float_array(None),
            "fill_value": float,
            "hashed": optional(HashedState),
        },
        validate=_validate_features,
    ),
    StoredType(
        "baseline_regressor_state",
        baselines.BaselineRegressorState,
        {"statistics": float_array(2), "predicts_mean": bool},
    ),
    StoredType(
        "baseline_classifier_state",
        baselines.BaselineClassifierState,
        {
            "class_row_counts": float_array("classes"),
            "counts": int_array(4),
            "scratch": float_array("classes"),
            "predicts_last": bool,
        },
        validate=_validate_baseline_classifier,
    ),
    StoredType(
        "naive_bayes_state",
        naive_bayes.NaiveBayesState,
        {
            "class_moments": float_array("classes", 3, None),
            "overall_moments": float_array(3, "columns"),
            "column_scales": float_array(2, "columns"),
            "class_row_counts": float_array("classes"),
            "counts": int_array(2),
            "first_block": float_array(scaling.BLOCK_ROWS, None),
            "scratch": float_array(None),
        },
        validate=_validate_naive_bayes,
    ),
    StoredType(
        "gradient_state",
        gradient.GradientState,
        {
            "weights": float_array(None),
            "norm_statistics": float_array(3),
            "learning_rate": float,
            "final_gain": float,
            "l1": float,
            "l2": float,
            "bias_input": float,
        },
    ),
    StoredType(
        "mini_batch_state",
        minibatch.MiniBatchState,
        {
            "weights": float_array("weights"),
            "gradient": float_array("weights"),
            "batch_totals": float_array(2),
            "norm_statistics": float_array(3),
            "batch_size": check_scalar_count,
            "learning_rate": float,
            "bias_input": float,
        },
        validate=_validate_mini_batch,
    ),
    StoredType(
        "olr_wa_state",
        olr_wa.OLRWAState,
        {
            "weights": float_array("weights"),
            "batch_rows": float_array("rows", "weights"),
            "batch_targets": float_array("rows"),
            "counts": int_array(2),
            "batch_size": check_scalar_count,
            "base_weight": float,
            "penalty": float,
            "bias_input": float,
        },
        validate=_validate_olr_wa,
    ),
    StoredType(
        "passive_aggressive_state",
        passive_aggressive.PassiveAggressiveState,
        {
            "weights": float_array(None),
            "norm_statistics": float_array(3),
            "variant": check_scalar_count,
            "aggressiveness": float,
            "epsilon": float,
            "bias_input": float,
        },
        validate=_validate_passive_aggressive,
    ),
    StoredType(
        "rls_state",
        rls.RLSState,
        {
            "weights": float_array("weights"),
            "covariance": float_array("weights", "weights"),
            "vectors": float_array(3, "weights"),
            "forgetting": float,
            "bias_input": float,
        },
    ),
    StoredType(
        "softmax_state",
        softmax.SoftmaxState,
        {
            "weights": float_array(None, None),
            "covariance": float_array("padded weights", None),
            "vectors": float_array(3, "padded weights"),
            "deferred_noise": float_array(1),
            "class_count": int_array(1),
            "scratch": float_array(None),
            "prior_variance": float,
            "process_noise": float,
        },
        validate=_validate_softmax,
    ),
)
