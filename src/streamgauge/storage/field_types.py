"""Declarations of the values that a stored field may have.

A field type is a class, a tuple of alternative field types, or a function from this module.
An array dimension is an integer or a name. All uses of a name within one object must be equal.
"""

from collections import deque
from collections.abc import Callable
from numbers import Integral, Real
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

type Dimensions = dict[str, int]
type FieldCheck = Callable[[Any, Dimensions], None]
type FieldType = type | tuple[FieldType, ...] | FieldCheck

# The bound of stored counters: exact in float64, and kernels can multiply it by 1,000 in int64.
MAX_COUNT = 2**53

# Parameters are stored as the user passed them, which includes NumPy scalars.
_ACCEPTED_CLASSES: dict[type, Any] = {int: Integral, float: Real, bool: (bool, np.bool_)}


class InvalidStateError(ValueError):
    """Stored state violates its schema."""


def require(condition: object, requirement: str) -> None:
    """Raise `InvalidStateError` with the message ``requirement`` unless ``condition`` holds."""
    if not condition:
        raise InvalidStateError(requirement)


def require_range(name: str, values: ArrayLike, start: float, stop: float) -> None:
    """Require ``start <= value < stop`` of a scalar or of each array element. NaN fails."""
    elements = np.asarray(values)
    require(np.all((elements >= start) & (elements < stop)), f"{name} must be in [{start}, {stop})")


def check_field(value: Any, field_type: FieldType, dimensions: Dimensions) -> None:
    """Raise `InvalidStateError` unless ``value`` has ``field_type``; record named dimensions."""
    if isinstance(field_type, type):
        require(
            isinstance(value, _ACCEPTED_CLASSES.get(field_type, field_type)),
            f"expected {field_type.__name__}, got {type(value).__name__}",
        )
    elif isinstance(field_type, tuple):
        *alternatives, last = field_type
        for alternative in alternatives:
            try:
                return check_field(value, alternative, dimensions)
            except InvalidStateError:
                continue
        check_field(value, last, dimensions)
    else:
        field_type(value, dimensions)
    return None


def optional(field_type: FieldType) -> FieldType:
    """Declare a value that is None or has ``field_type``."""
    return NoneType, field_type


def array_of(dtype: DTypeLike, *shape: int | str | None) -> FieldCheck:
    """Declare an array with this dtype and shape. A dimension of None may have any length."""

    def check_array(value: Any, dimensions: Dimensions) -> None:
        check_field(value, np.ndarray, dimensions)
        require(value.dtype == dtype, f"expected dtype {np.dtype(dtype)}, got {value.dtype}")
        require(value.ndim == len(shape), f"expected {len(shape)} dimensions, got {value.ndim}")
        for length, dimension in zip(value.shape, shape, strict=True):
            _check_length(length, dimension, dimensions)

    return check_array


def float_array(*shape: int | str | None) -> FieldCheck:
    """Declare a float64 array."""
    return array_of(np.float64, *shape)


def int_array(*shape: int | str | None) -> FieldCheck:
    """Declare an int64 array."""
    return array_of(np.int64, *shape)


def bool_array(*shape: int | str | None) -> FieldCheck:
    """Declare a Boolean array."""
    return array_of(np.bool_, *shape)


def length_of(dimension: str) -> FieldCheck:
    """Declare a non-negative integer that equals the named dimension."""

    def check_dimension(value: Any, dimensions: Dimensions) -> None:
        check_field(value, int, dimensions)
        require(value >= 0, f"expected a non-negative length, got {value}")
        _check_length(value, dimension, dimensions)

    return check_dimension


def collection_of(item_type: FieldType, length: int | str | None = None) -> FieldCheck:
    """Declare a list, tuple, set or deque whose items have ``item_type``."""

    def check_collection(value: Any, dimensions: Dimensions) -> None:
        check_field(value, (tuple, set, frozenset, deque, list), dimensions)
        _check_length(len(value), length, dimensions)
        for item in value:
            check_field(item, item_type, dimensions)

    return check_collection


def tuple_of(*item_types: FieldType) -> FieldCheck:
    """Declare a tuple with one field type for each position."""

    def check_tuple(value: Any, dimensions: Dimensions) -> None:
        check_field(value, tuple, dimensions)
        _check_length(len(value), len(item_types), dimensions)
        for item, item_type in zip(value, item_types, strict=True):
            check_field(item, item_type, dimensions)

    return check_tuple


def dict_of(key_type: FieldType, value_type: FieldType) -> FieldCheck:
    """Declare a dictionary."""

    def check_dict(value: Any, dimensions: Dimensions) -> None:
        check_field(value, dict, dimensions)
        for key, item in value.items():
            check_field(key, key_type, dimensions)
            check_field(item, value_type, dimensions)

    return check_dict


def _check_length(length: int, dimension: int | str | None, dimensions: Dimensions) -> None:
    expected = dimensions.setdefault(dimension, length) if isinstance(dimension, str) else dimension
    require(expected in (None, length), f"expected length {expected}, got {length}")
