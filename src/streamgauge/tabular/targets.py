"""Conversion of targets to float64 values or class codes. A missing target becomes NaN."""

import math
from collections.abc import Hashable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray
from streamgauge.errors import InputError
from streamgauge.tabular.arrow import is_arrow_array
from streamgauge.tabular.originals import list_values
from streamgauge.tabular.values import (
    CATEGORY_TYPES,
    convert_column,
    convert_number,
    is_date,
    is_missing,
)

Task = Literal["regression", "classification"]

MAX_CLASSES = 1000
MAX_MAGNITUDE = 1e150
"""The largest magnitude whose squares can be summed without overflow."""

_SAMPLE_ROWS = 256
_MAX_COMPARED_LABELS = 16


def as_vector(y: Any, row_count: int) -> NDArray[Any]:
    """Return ``y`` as a vector, and check that its length is ``row_count``."""
    if y is None:
        raise InputError("The model requires y to be passed, but the target y is None.")
    if is_arrow_array(y):  # NumPy cannot convert every Arrow array
        y = list_values(y)
    try:
        vector = np.asanyarray(y)
    except ValueError:
        raise InputError("y must have one value for each row, but has nested values.") from None
    if vector.dtype.kind in "USm" and vector.ndim == 1 and isinstance(y, list | tuple):
        vector = np.fromiter(y, dtype=object)  # NumPy converts other values to strings or durations
    elif vector.dtype.kind == "m":
        vector = convert_column(vector.ravel(), "y")[0].reshape(vector.shape)
    elif np.ma.is_masked(vector) or vector.dtype.kind == "M":
        vector = np.fromiter(list_values(vector.ravel()), dtype=object).reshape(vector.shape)
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.shape != (row_count,):
        raise InputError(
            f"X has {row_count} rows, so y needs shape ({row_count},), not {vector.shape}."
        )
    return np.asarray(vector)


def convert_target(y: Any) -> float:
    """Convert one regression target to a float."""
    if is_missing(y):
        return math.nan
    try:
        is_category = isinstance(y, CATEGORY_TYPES) or is_date(y)
        value = math.nan if is_category else convert_number(y, "y")
    except InputError:
        value = math.nan
    if not abs(value) <= MAX_MAGNITUDE:
        raise InputError(
            f"A regression target must be a number within ±{MAX_MAGNITUDE:g}, not {y!r}."
        )
    return value


def convert_targets(y: Any, row_count: int) -> FloatArray:
    """Convert regression targets to float64. The result may share memory with ``y``."""
    vector = as_vector(y, row_count)
    if vector.dtype.kind not in "biuf":
        return np.array([convert_target(value) for value in vector.tolist()], dtype=np.float64)
    values = np.ascontiguousarray(vector, dtype=np.float64)
    # The dot product is a fast sufficient test that every value is finite and in range.
    if row_count and not np.dot(values, values) < MAX_MAGNITUDE:
        convert_target(np.fmax.reduce(values).item())
        convert_target(np.fmin.reduce(values).item())
    return values


def _find_distinct_labels(labels: list[Any]) -> list[Any]:
    try:
        return list(dict.fromkeys(labels))
    except TypeError as error:
        raise InputError(f"A class label must be a string or an integer ({error}).") from None


class LabelEncoder:
    """Maps class labels to the codes 0, 1, 2, ... in order of first appearance."""

    def __init__(self) -> None:
        self.codes: dict[Hashable, int] = {}

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def labels(self) -> tuple[Hashable, ...]:
        """The labels, in the order of their codes."""
        return tuple(self.codes)

    def encode_one(self, label: Any) -> float:
        """Return the code of ``label``, adding the label if it is new."""
        try:
            return float(self.codes[label])
        except KeyError, TypeError:
            if is_missing(label):
                return math.nan
        label = label.item() if isinstance(label, np.generic) else label
        self._add_labels(_find_distinct_labels([label]))
        return float(self.codes[label])

    def encode(self, y: Any, row_count: int) -> FloatArray:
        """Return the codes of many labels. On an error no label is added."""
        vector = as_vector(y, row_count)
        if vector.dtype.kind in "biuf":
            if (codes := self._encode_by_comparison(vector)) is not None:
                return codes
            distinct, first, inverse = np.unique(vector, return_index=True, return_inverse=True)
            self._add_labels(distinct[np.argsort(first)].tolist())
            return np.array([self.encode_one(label) for label in distinct.tolist()])[inverse]
        labels = vector.tolist()
        self._add_labels(_find_distinct_labels(labels))
        return np.array([self.codes.get(label, math.nan) for label in labels], dtype=np.float64)

    def copy(self) -> LabelEncoder:
        """Return an independent copy."""
        other = LabelEncoder()
        other.codes = dict(self.codes)
        return other

    def _encode_by_comparison(self, vector: NDArray[Any]) -> FloatArray | None:
        """Encode without sorting. Return None unless the first rows contain all of a few labels."""
        labels = list(dict.fromkeys(vector[:_SAMPLE_ROWS].tolist()))
        masks = [vector == label for label in labels] if len(labels) <= _MAX_COMPARED_LABELS else []
        if sum(map(np.count_nonzero, masks)) < len(vector):
            return None
        self._add_labels(labels)
        codes = np.zeros(len(vector), dtype=np.int16)
        for label, mask in zip(labels, masks, strict=True):
            codes += mask * np.int16(self.codes[label])
        return codes.astype(np.float64)

    def _add_labels(self, labels: list[Any]) -> None:
        new = [label for label in labels if not is_missing(label) and label not in self.codes]
        for label in new:
            if isinstance(label, float) and not label.is_integer():
                raise InputError(
                    f"Unknown label type: {label!r} looks continuous. "
                    "A classifier needs whole numbers or text as labels."
                )
        if len(self.codes) + len(new) > MAX_CLASSES:
            raise InputError(
                f"The target has more than {MAX_CLASSES} classes. Is the task regression?"
            )
        for label in new:
            self.codes[label] = len(self.codes)
