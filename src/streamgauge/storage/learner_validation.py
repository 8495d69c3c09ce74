"""Validation of a loaded learner's state against its schema, its labels and `new_state`."""

import warnings
from numbers import Number
from typing import Any

import numpy as np

from streamgauge.learners.base import OnlineLearner
from streamgauge.learners.classifier import Classifier, compute_class_capacity
from streamgauge.learners.preprocessing.features import COLUMN_INDEX, compute_shape, get_shape
from streamgauge.storage.field_types import require

_SCALAR_CLASSES = (Number, np.bool_)


def create_expected_state(learner: OnlineLearner, template: OnlineLearner) -> Any:
    """Return ``template.new_state`` for the numbers of features and classes of ``learner``."""
    is_classifier = isinstance(learner, Classifier)
    class_capacity = compute_class_capacity(len(learner.labels_)) if is_classifier else 0
    with warnings.catch_warnings(action="ignore"):  # any warning was issued during training
        return template.new_state(get_shape(learner.state_, class_capacity))


def validate_fitted_attributes(learner: OnlineLearner) -> None:
    """Require all fitted attributes or none, and a schema that matches the feature layout."""
    names = ["schema_", "state_"]
    if isinstance(learner, Classifier):
        names += ["labels_", "declared_"]
    is_present = [name in vars(learner) for name in names]
    require(all(is_present) or not any(is_present), f"expected all or none of {names}")
    if not learner.is_initialized:
        return
    schema, state = learner.schema_, learner.state_
    column_count = get_shape(state, 0).columns
    require(
        compute_shape(schema, 0).columns == column_count,
        f"the schema has {schema.column_count} columns, but the state has {column_count}",
    )
    require(
        state.hashed is None or state.hashed.has_model == learner.uses_hashed_features,
        f"hashed.has_model must be {learner.uses_hashed_features}",
    )
    indices = state.category_tables[:, COLUMN_INDEX].tolist()
    require(
        all(j in schema.category_codes for j in indices if j >= 0),
        "a one-hot encoded column must be categorical in the schema",
    )
    require(
        all(
            j in indices or ~j in indices for j in [*schema.category_codes, *schema.untyped_columns]
        ),
        "each categorical or untyped column must have a category table",
    )


def require_same_structure(value: Any, expected: Any, path: str = "state_.rule") -> None:
    """Require the same tuple classes, dtypes and shapes, recursively. Values may differ."""
    if isinstance(expected, _SCALAR_CLASSES):
        require(isinstance(value, _SCALAR_CLASSES), f"{path} must be a number")
        return
    require(
        type(value) is type(expected),
        f"{path} must be of type {type(expected).__name__}, not {type(value).__name__}",
    )
    if isinstance(expected, np.ndarray):
        require(
            value.dtype == expected.dtype and value.shape == expected.shape,
            f"{path} must have dtype {expected.dtype} and shape {expected.shape}, "
            f"not {value.dtype} and {value.shape}",
        )
    elif isinstance(expected, tuple):
        require(len(value) == len(expected), f"{path} must have {len(expected)} items")
        names = getattr(expected, "_fields", range(len(expected)))
        for name, item, expected_item in zip(names, value, expected, strict=True):
            require_same_structure(item, expected_item, f"{path}.{name}")
