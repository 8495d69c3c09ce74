"""Compilation of a model's kernels before the first request."""

import copy
from contextlib import suppress
from typing import Any

import numpy as np

from streamgauge.errors import InputError
from streamgauge.service.http.limits import Limits
from streamgauge.service.http.messages import Features, LabelItem, PredictItem
from streamgauge.service.http.state import ServingState
from streamgauge.service.saved_model import find_base_learner, get_classes, get_schema, is_frozen
from streamgauge.tabular.schema import Schema

# A wrapper reaches some kernels only after a full window, or with a second concept.
_LEARNER_ROWS, _FROZEN_ROWS, _WRAPPER_ROWS = 4, 200, 1500


def warm_up_model(model: Any, limits: Limits) -> None:
    """Serve generated rows with a copy of ``model``."""
    schema = get_schema(model)
    if schema is None and not hasattr(find_base_learner(model), "rule"):
        return  # a model of another library
    state, rng = ServingState(copy.deepcopy(model), limits.max_pending), np.random.default_rng(0)
    labels = get_classes(model) or (0, 1)
    row_count = _FROZEN_ROWS if is_frozen(model) else _WRAPPER_ROWS
    row_count = _LEARNER_ROWS if hasattr(model, "rule") else row_count
    # Many categories or a new name switch a learner to the kernels for hashed features.
    is_open = limits.allow_new_features or not schema or schema.category_codes or schema.new_columns
    with suppress(InputError):  # generated rows can make a learner diverge
        for index in range(row_count):
            features = _generate_features(schema, rng, 10.0 * (3 * index // row_count % 2))
            if is_open and index >= row_count - 2 and isinstance(features, dict):
                features["warm-up feature"] = 1.0
            key, label = f"warm-up {index}", labels[index % len(labels)]
            state.check_predictions([PredictItem(key, features)], None)
            state.apply_predictions([PredictItem(key, features)])
            state.apply_labels([LabelItem(key, label)])  # type: ignore[arg-type]


def _generate_features(schema: Schema | None, rng: np.random.Generator, mean: float) -> Features:
    if schema is None:
        return {"x": rng.normal(mean)}
    values: list[Any] = rng.normal(mean, size=schema.column_count).tolist()
    for j, codes in schema.category_codes.items():
        values[j] = next(iter(codes), None)
    if schema.names is None or schema.is_sparse:
        return values
    return dict(zip(map(str, schema.names), values, strict=True))
