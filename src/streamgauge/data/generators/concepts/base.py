"""The interface between a concept and `generate_stream`."""

from abc import ABC, abstractmethod
from typing import Any

from numpy.random import Generator
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.errors import InputError, check_count

type Columns = dict[str, tuple[str, ...] | None]
"""The categories of each column, by name. A numeric column has None."""

type Sample = tuple[FloatArray, NDArray[Any]]
"""Features (rows by columns, with category indices in categorical columns) and targets."""

MAX_FEATURES = 10_000


class Concept(ABC):
    """A joint distribution of features and target, which may depend on the row index.

    A subclass is a frozen dataclass whose fields determine the distribution, because its ``repr``
    identifies the generated data.
    """

    @property
    def class_count(self) -> int | None:
        """The number of classes, or None for regression."""
        return 2

    @property
    def drifts_continuously(self) -> bool:
        """Whether the distribution depends on the row index."""
        return False

    @abstractmethod
    def get_columns(self) -> Columns:
        """Return the name and categories of each feature."""

    @abstractmethod
    def draw_sample(self, rng: Generator, row_indices: IntArray) -> Sample:
        """Draw one independent row for each of the non-decreasing ``row_indices``."""


def create_numeric_columns(count: int) -> Columns:
    """Return the numeric columns ``x1`` to ``x{count}``."""
    return dict.fromkeys(f"x{j + 1}" for j in range(count))


def check_integer(name: str, value: object, minimum: int, maximum: int) -> int:
    """Return the parameter ``value``, which must be an integer within the inclusive bounds."""
    try:
        if (number := check_count(name, value, minimum)) <= maximum:
            return number
    except InputError:
        pass
    raise InputError(f"{name} must be an integer from {minimum} to {maximum:,}, not {value!r}.")
