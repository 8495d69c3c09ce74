"""Version 1 classes of the learners and their states."""

from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.learners.blend.boosting import create_boosted_trees
from streamgauge.learners.blend.rule import EXPERT_COUNT, TREES
from streamgauge.learners.blend.snapshots import Snapshots
from streamgauge.learners.blend.target import create_target_scale
from streamgauge.learners.linear.tiled_covariance import (
    BLOCK_SIZE,
    DOWNDATE,
    create_tiled_covariance,
)
from streamgauge.learners.pending import create_pending_outputs
from streamgauge.learners.preprocessing.features import Shape
from streamgauge.learners.state import copy_state
from streamgauge.storage.field_types import check_field, float_array, int_array, require
from streamgauge.storage.stored_type import State
from streamgauge.storage.version1.migration import Migration, create_instance

_REGRESSOR_KEYS = {"schema_": "schema", "state_": "state"}
# `room_` was the class capacity, which is now derived from the number of labels.
_CLASSIFIER_KEYS = _REGRESSOR_KEYS | {
    "labels_": "labels",
    "declared_": "declared_classes",
    "room_": None,
}


def _get_array(state: State, key: str, ndim: int) -> np.ndarray:
    check_field(state.get(key), float_array(*[None] * ndim), {})
    return np.asarray(state[key])


def _append_unit_weights(state: State, key: str, ndim: int) -> State:
    """Add a last row or element for sample weights, which were all 1 in version 1."""
    array = _get_array(state, key, ndim)
    ones = np.ones((min(len(array), 1), *array.shape[1:]))
    return state | {key: np.concatenate([array, ones])}


def _convert_features(state: State) -> State:
    block = _append_unit_weights(state, "block", 2)["block"]
    return state | {"block": block.T.copy(), "hashed": None}


def _convert_softmax(state: State) -> State:
    """Pad the covariance to whole tiles, and add a deferred update of 0."""
    check_field(state.get("prior_variance"), float, {})
    blocks = _get_array(state, "covariance", 2)
    require(blocks.shape[1] == min(len(blocks), BLOCK_SIZE) > 0, "covariance has the wrong shape")
    covariance = copy_state(blocks, create_tiled_covariance(len(blocks), state["prior_variance"]))
    vectors = np.zeros((DOWNDATE + 1, len(covariance)))
    return state | {"covariance": covariance, "vectors": vectors, "deferred_noise": np.zeros(1)}


def _convert_norm_statistics(state: State) -> State:
    return _append_unit_weights(state, "norm_statistics", 1)


def _split_snapshots(identifier: str, state: Any) -> tuple[Any, FloatArray]:
    """Return an expert with its current weights, and the two earlier versions of those."""
    check_field(state, dict, {})
    weights = _get_array(state, "weights", 3)
    require(len(weights) == 3, "weights must have 3 versions")
    expert = create_instance(identifier, state | {"weights": weights[0].copy()})
    return expert, weights[1:].copy()


def _convert_blend(state: State) -> State:
    """Separate the experts' snapshots, and add the empty state of ``Blend(version=1)``."""
    check_field(state.get("counts"), int_array(4), {})
    filters, filter_weights = _split_snapshots("blend_filter_bank", state.get("filters"))
    network, network_weights = _split_snapshots("blend_network", state.get("network"))
    return state | {
        "filters": filters,
        "network": network,
        "snapshots": Snapshots(filter_weights, network_weights, state["counts"][1:3].copy()),
        "trees": create_boosted_trees(Shape(1, 1, 0), is_enabled=False),
        "target": create_target_scale(),
        "pending": create_pending_outputs(TREES, 1),
        "counts": state["counts"][[0, 3]],
        # The mean weight is 1, and its count is large enough for the exponential average to apply.
        "weight_statistics": np.array([1000.0, 0.0, 1.0]),
        "scratch": np.zeros((2, max(EXPERT_COUNT, _get_array(state, "scratch", 2).shape[1]))),
    }


def _convert_naive_bayes(state: State) -> State:
    """Add the first rows' weights, and moments for every feature instead of every column."""
    class_count, _, capacity = _get_array(state, "class_moments", 3).shape
    block, scales = _get_array(state, "first_block", 2), _get_array(state, "column_scales", 2)
    padding = [(0, 0), (0, max(capacity - scales.shape[1], 0))]
    scales = np.pad(scales, padding)
    scales[1:, len(block) - 1 :] = 1e300
    return state | {
        "overall_moments": np.pad(_get_array(state, "overall_moments", 2), padding),
        "column_scales": scales,
        "first_block": np.vstack([block[:-1], np.ones_like(block[-1:]), block[-1:]]).T.copy(),
        "scratch": np.zeros(class_count + capacity),
    }


def _create_regressor_migration(identifier: str, *parameters: str) -> Migration:
    return Migration(identifier, {name: name for name in parameters} | _REGRESSOR_KEYS)


def _create_classifier_migration(identifier: str, *parameters: str) -> Migration:
    return Migration(identifier, {name: name for name in parameters} | _CLASSIFIER_KEYS)


MIGRATIONS = {
    "learners.baselines:BaselineState": Migration(
        "baseline_regressor_state", {"level": "statistics", "averages": "predicts_mean"}
    ),
    "learners.baselines:LastValue": _create_regressor_migration("last_value"),
    "learners.baselines:RunningMean": _create_regressor_migration("running_mean"),
    "learners.blend:Blend": Migration(
        "blend", {"delay": "delay"} | _REGRESSOR_KEYS, convert=lambda state: state | {"version": 1}
    ),
    "learners.blend:BlendState": Migration(
        "blend_state",
        {
            "filters": "filters",
            "network": "network",
            "memory": "buffer",
            "mixer": "stacker",
            "counts": "counts",
            "scratch": "scratch",
        },
        convert=_convert_blend,
    ),
    "learners.blend_filters:Filters": Migration(
        None,
        {
            "weights": "weights",
            "steady": "stationary_covariance",
            "others": "adaptive_covariances",
            "scratch": "scratch",
            "columns": "column_count",
            "knots": "knot_count",
        },
    ),
    "learners.blend_mixer:Mixer": Migration(
        "blend_stacker",
        {
            "experts": "experts",
            "P": "covariance",
            "noise": "mean_squared_error",
            "scratch": "scratch",
        },
    ),
    "learners.blend_neighbours:Keys": Migration("blend_sort_keys", {"scratch": "scratch"}),
    "learners.blend_neighbours:Memory": Migration(
        "blend_replay_buffer",
        {"cells": "features", "outcomes": "outcomes", "keys": "keys", "scratch": "scratch"},
        convert=lambda state: _append_unit_weights(state, "outcomes", 2),
    ),
    "learners.blend_network:Network": Migration(
        None,
        {
            "weights": "weights",
            "relevance": "relevance",
            "noise": "mean_squared_error",
            "scratch": "scratch",
        },
    ),
    "learners.class_baselines:LastLabel": _create_classifier_migration("last_label"),
    "learners.class_baselines:Majority": _create_classifier_migration("majority"),
    "learners.class_baselines:TallyState": Migration(
        "baseline_classifier_state",
        {
            "tally": "class_row_counts",
            "counts": "counts",
            "scratch": "scratch",
            "follows": "predicts_last",
        },
    ),
    "learners.features:Features": Migration(
        "feature_state",
        {
            "rule": "rule",
            "scale": "scale",
            "counts": "counts",
            "moments": "moments",
            "block": "block",
            "levels": "category_tables",
            "usage": "one_hot_usage",
            "scratch": "scratch",
            "gap": "fill_value",
        },
        convert=_convert_features,
    ),
    "learners.gradient:GradientState": Migration(
        "gradient_state",
        {
            "weights": "weights",
            "seen": "norm_statistics",
            "rate": "learning_rate",
            "last_gain": "final_gain",
            "l1": "l1",
            "l2": "l2",
            "intercept": "bias_input",
        },
        convert=_convert_norm_statistics,
    ),
    "learners.gradient:LMS": _create_regressor_migration(
        "lms", "intercept", "learning_rate", "scale"
    ),
    "learners.gradient:OnlineLasso": _create_regressor_migration(
        "online_lasso", "intercept", "learning_rate", "penalty", "scale"
    ),
    "learners.gradient:OnlineRidge": _create_regressor_migration(
        "online_ridge", "intercept", "learning_rate", "penalty", "scale"
    ),
    "learners.gradient:SGD": _create_regressor_migration(
        "sgd", "intercept", "learning_rate", "scale"
    ),
    "learners.minibatch:MiniBatchGD": _create_regressor_migration(
        "mini_batch_gd", "batch_size", "intercept", "learning_rate", "scale"
    ),
    "learners.minibatch:MiniBatchState": Migration(
        "mini_batch_state",
        {
            "weights": "weights",
            "gradient": "gradient",
            "batch": "batch_totals",
            "seen": "norm_statistics",
            "size": "batch_size",
            "rate": "learning_rate",
            "intercept": "bias_input",
        },
        convert=_convert_norm_statistics,
    ),
    "learners.naive_bayes:BayesState": Migration(
        "naive_bayes_state",
        {
            "moments": "class_moments",
            "overall": "overall_moments",
            "columns": "column_scales",
            "rows": "class_row_counts",
            "classes": "counts",
            "first": "first_block",
            "scratch": "scratch",
        },
        convert=_convert_naive_bayes,
    ),
    "learners.naive_bayes:NaiveBayes": _create_classifier_migration("naive_bayes"),
    "learners.olr_wa:OLRWA": _create_regressor_migration(
        "olr_wa", "base_weight", "batch_size", "intercept", "penalty", "scale"
    ),
    "learners.olr_wa:OLRWAState": Migration(
        "olr_wa_state",
        {
            "weights": "weights",
            "rows": "batch_rows",
            "targets": "batch_targets",
            "counts": "counts",
            "size": "batch_size",
            "base_weight": "base_weight",
            "penalty": "penalty",
            "intercept": "bias_input",
        },
    ),
    "learners.passive_aggressive:PassiveAggressive": _create_regressor_migration(
        "passive_aggressive", "C", "epsilon", "intercept", "scale", "variant"
    ),
    "learners.passive_aggressive:PassiveAggressiveState": Migration(
        "passive_aggressive_state",
        {
            "weights": "weights",
            "seen": "norm_statistics",
            "variant": "variant",
            "aggressiveness": "aggressiveness",
            "epsilon": "epsilon",
            "intercept": "bias_input",
        },
        convert=_convert_norm_statistics,
    ),
    "learners.rls:RLS": _create_regressor_migration(
        "rls", "forgetting", "intercept", "penalty", "scale"
    ),
    "learners.rls:RLSState": Migration(
        "rls_state",
        {
            "weights": "weights",
            "P": "covariance",
            "vectors": "vectors",
            "forgetting": "forgetting",
            "intercept": "bias_input",
        },
    ),
    "learners.softmax:Softmax": _create_classifier_migration(
        "softmax", "drift", "penalty", "scale"
    ),
    "learners.softmax:SoftmaxState": Migration(
        "softmax_state",
        {
            "weights": "weights",
            "P": "covariance",
            "vectors": "vectors",
            "classes": "class_count",
            "scratch": "scratch",
            "prior": "prior_variance",
            "wander": "process_noise",
        },
        convert=_convert_softmax,
    ),
}
