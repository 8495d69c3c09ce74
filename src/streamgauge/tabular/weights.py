"""Validation of sample weights."""

from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.errors import InputError
from streamgauge.tabular.values import convert_column, convert_number

MAX_WEIGHT = 1e100


def convert_weight(weight: Any) -> float:
    """Return one sample weight as a float."""
    if type(weight) is float and 0 <= weight <= MAX_WEIGHT:
        return weight
    is_number = isinstance(weight, Real | np.bool_ | Decimal)
    if not (is_number and 0 <= convert_number(weight, "sample_weight") <= MAX_WEIGHT):
        raise InputError(
            f"A sample weight must be a number from 0 to {MAX_WEIGHT:g}, not {weight!r}."
        )
    return convert_number(weight, "sample_weight")


def convert_weights(sample_weight: Any, row_count: int) -> FloatArray | None:
    """Return a weight for each row, or None if ``sample_weight`` is None."""
    if sample_weight is None:
        return None
    try:
        array = np.asanyarray(sample_weight)
        weights, categories = convert_column(array.ravel(), "sample_weight")
    except TypeError, ValueError:
        raise InputError("sample_weight must contain only numbers.") from None
    if categories is not None:
        raise InputError("sample_weight must contain only numbers, not text.")
    weights = weights.reshape(array.shape)
    if weights.ndim == 0:
        weights = np.full(row_count, weights)
    if weights.shape != (row_count,):
        raise InputError(f"sample_weight must have shape ({row_count},), not {weights.shape}.")
    if row_count:
        convert_weight(weights.min().item())
        convert_weight(weights.max().item())
    return np.ascontiguousarray(weights)
