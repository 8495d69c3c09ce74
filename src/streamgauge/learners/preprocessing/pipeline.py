"""The compiled loops that preprocess each row, and a regressor's target, around a rule."""

import math
from functools import cache
from operator import getitem
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.dict_reader import read_dict
from streamgauge.core.jit import inlined
from streamgauge.core.loops import Loops, Rule, build_loops, fill_defaults
from streamgauge.core.prefetch import prefetch_lines
from streamgauge.learners.preprocessing.entries import KEY_MODULUS
from streamgauge.learners.preprocessing.features import (
    COLUMN_INDEX,
    FEATURE_COUNT,
    FeatureState,
    count_categories,
    scale_target,
    transform_row,
    unscale_prediction,
    update_scaler,
)
from streamgauge.learners.preprocessing.hashed_rule import build_hashed_rule, get_hashed_row
from streamgauge.learners.preprocessing.scaling import MEAN, STD, Z_LIMIT, is_present


@inlined
def _pass_through(state: FeatureState, j: int, value: Any) -> Any:
    return value


@inlined
def _store_value(state: FeatureState, out: FloatArray, i: int, prediction: float) -> int:
    out[i] = prediction
    return int(state.scratch[-1])


@inlined
def _store_probabilities(state: FeatureState, out: FloatArray, i: int, class_count: int) -> int:
    for k in range(min(class_count, out.shape[1])):
        out[i, k] = state.rule.scratch[k]
    return int(state.scratch[-1])


@inlined
def _hash_row(x: FloatArray) -> int:
    """Return a non-negative hash of the row's values. Missing values do not contribute."""
    key = 0
    for j in range(len(x)):
        if is_present(x[j]):
            bits = int(np.float64(x[j]).view(np.int64))
            key = (key * 1_000_003 + bits % KEY_MODULUS + j + 1) % KEY_MODULUS
    return key


@inlined
def _ignore_row(state: FeatureState, x: FloatArray) -> None:
    pass


@inlined
def _ignore_address(reader: Any, address: int, x: Any) -> bool:
    return True


def _build_feature_rule(rule: Rule, is_classifier: bool) -> Rule:
    """Return a rule of a `FeatureState`, whose ``predict`` and ``learn`` also take the features."""
    functions: Any = fill_defaults(rule)
    predict, _, learn, has_capacity, remember, recall, load_raw, load_scale = functions
    has_raw_target = is_classifier or load_scale is not None
    transform_target: Any = _pass_through if has_raw_target else scale_target
    transform_output: Any = _pass_through if has_raw_target else unscale_prediction
    compute_key: Any = _hash_row if rule.remember else len

    @inlined
    def load_raw_columns(state: FeatureState, x: FloatArray) -> None:
        for j in range(len(x)):
            load_raw(state.rule, j, x[j], False)
        for k in range(len(state.category_tables)):
            j = int(state.category_tables[k, COLUMN_INDEX])
            if j >= 0:
                load_raw(state.rule, j, x[j], True)

    @inlined
    def load_target_scale(state: FeatureState, x: FloatArray) -> None:
        if state.scale:
            moments, j = state.moments, len(x)
            load_scale(state.rule, moments[MEAN, j], moments[STD, j], moments[Z_LIMIT, j])
        else:
            load_scale(state.rule, 0.0, 1.0, math.inf)

    load_columns: Any = load_raw_columns if rule.load_raw else _ignore_row
    load_target: Any = load_target_scale if load_scale else _ignore_row

    @inlined
    def predict_features(state: FeatureState, x: FloatArray, z: FloatArray) -> Any:
        load_columns(state, x)
        load_target(state, x)
        return transform_output(state, len(x), predict(state.rule, z))

    @inlined
    def learn_features(
        state: FeatureState, x: FloatArray, z: FloatArray, y: float, weight: float
    ) -> Any:
        load_columns(state, x)
        load_target(state, x)
        output = learn(state.rule, z, transform_target(state, len(x), y), weight)
        prediction = transform_output(state, len(x), output)
        update_scaler(state, x, y, weight)
        return prediction

    @inlined
    def check_capacity(state: FeatureState) -> Any:
        return has_capacity(state.rule)

    @inlined
    def remember_row(state: FeatureState, x: FloatArray) -> None:
        remember(state.rule, compute_key(x))

    @inlined
    def recall_row(state: FeatureState, x: FloatArray) -> None:
        recall(state.rule, compute_key(x))

    functions = (
        predict_features,
        None,
        learn_features,
        check_capacity,
        remember_row,
        recall_row,
        load_raw,
    )
    return Rule(*functions)


def _build_dense_rule(feature_rule: Any) -> Rule:
    predict, learn = feature_rule.predict, feature_rule.learn_weighted

    @inlined
    def predict_row(state: FeatureState, x: FloatArray) -> Any:
        is_transformed = transform_row(state, x, False)
        return predict(
            state, x, state.scratch[: state.counts[FEATURE_COUNT]] if is_transformed else x
        )

    @inlined
    def learn_row(state: FeatureState, x: FloatArray, y: float, weight: float) -> Any:
        prefetch_lines(x, len(x) // 8, len(x) // 4)  # in a batch, the row after the next
        z = state.scratch[: state.counts[FEATURE_COUNT]] if transform_row(state, x, False) else x
        prediction = learn(state, x, z, y, weight)
        count_categories(state, x)
        return prediction

    return Rule(predict_row, None, learn_row, *feature_rule[3:])


@cache
def build_preprocessing_loops(rule: Rule, is_classifier: bool, is_hashed: bool) -> Loops:
    """Build the loops for ``rule``. If ``is_hashed``, a row is a pair of values and entries.

    The two kinds are compiled separately, so that dense input pays nothing for entries.
    """
    feature_rule = _build_feature_rule(rule, is_classifier)
    store_prediction: Any = _store_probabilities if is_classifier else _store_value
    if is_hashed:
        row_rule = build_hashed_rule(feature_rule, is_classifier)
        return build_loops(
            row_rule, get_hashed_row, store_prediction, _ignore_address, is_classifier
        )
    return build_loops(
        _build_dense_rule(feature_rule), getitem, store_prediction, read_dict, is_classifier
    )
