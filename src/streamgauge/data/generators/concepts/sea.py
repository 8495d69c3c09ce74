"""The SEA concepts (Street and Kim, 2001)."""

from dataclasses import dataclass

from numpy.random import Generator

from streamgauge.array_types import IntArray
from streamgauge.data.generators.concepts.base import (
    Columns,
    Concept,
    Sample,
    check_integer,
    create_numeric_columns,
)

_THRESHOLDS = (8.0, 9.0, 7.0, 9.5)


@dataclass(frozen=True)
class SEA(Concept):
    """Three features uniform on [0, 10]. The class is 1 if ``x1 + x2`` exceeds a threshold.

    Parameters
    ----------
    function : int, default=1
        From 1 to 4, for the thresholds 8, 9, 7 and 9.5.

    References
    ----------
    Street and Kim (2001), A streaming ensemble algorithm (SEA) for large-scale classification.
    """

    function: int = 1

    def __post_init__(self) -> None:
        check_integer("function", self.function, 1, len(_THRESHOLDS))

    def get_columns(self) -> Columns:
        return create_numeric_columns(3)

    def draw_sample(self, rng: Generator, row_indices: IntArray) -> Sample:
        X = rng.random((len(row_indices), 3))
        X *= 10
        return X, X[:, 0] + X[:, 1] > _THRESHOLDS[self.function - 1]
