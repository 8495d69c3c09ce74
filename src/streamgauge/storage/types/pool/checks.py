"""Checks that the stored types of both pools share."""

from typing import Any

from numpy.typing import NDArray

from streamgauge.storage.field_types import MAX_COUNT, Dimensions, check_field, require


def check_row_count(value: Any, dimensions: Dimensions) -> None:
    check_field(value, int, dimensions)
    require(0 <= value < MAX_COUNT, f"expected a non-negative count, got {value}")


def require_shape(name: str, array: NDArray[Any], *shape: int) -> None:
    require(array.shape == shape, f"{name} must have shape {shape}, got {array.shape}")


def require_equal(name: str, actual: object, expected: object) -> None:
    require(actual == expected, f"{name} must be {expected}, got {actual}")
