"""Friedman's regression function (1991) and its drifts (Ikonomovska et al., 2011)."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.data.generators.concepts.base import (
    Columns,
    Concept,
    Sample,
    check_integer,
    create_numeric_columns,
)
from streamgauge.errors import check_number

# The column indices of the five arguments, for each function.
_ARGUMENT_COLUMNS = ((0, 1, 2, 3, 4), (3, 4, 1, 0, 2), (1, 4, 3, 2, 0))


@dataclass(frozen=True)
class Friedman(Concept):
    """Ten features uniform on [0, 1], of which five determine a numeric target.

    The target is ``10 sin(pi a b) + 20 (c - 0.5)**2 + 10 d + 5 e`` plus normal noise.

    Parameters
    ----------
    function : int, default=1
        Selects ``a`` to ``e``: x1, x2, x3, x4, x5 (1); x4, x5, x2, x1, x3 (2); or x2, x5, x4, x3,
        x1 (3).
    local_drift : int, default=0
        From 1 to 3, other functions apply in two regions, which cover 1.6%, 5.4% or 18% of the
        rows. At 0 there are no such regions.
    noise : float, default=1.0
        Standard deviation of the noise.

    References
    ----------
    Ikonomovska, Gama and Džeroski (2011), Learning model trees from evolving data streams.
    """

    function: int = 1
    local_drift: int = 0
    noise: float = 1.0

    def __post_init__(self) -> None:
        check_integer("function", self.function, 1, len(_ARGUMENT_COLUMNS))
        check_integer("local_drift", self.local_drift, 0, 3)
        check_number("noise", self.noise, minimum=0, maximum=1e100)

    @property
    def class_count(self) -> None:
        return None

    def get_columns(self) -> Columns:
        return create_numeric_columns(10)

    def draw_sample(self, rng: Generator, row_indices: IntArray) -> Sample:
        X = rng.random((len(row_indices), 10))
        arguments = X.T[list(_ARGUMENT_COLUMNS[self.function - 1])]
        a, b, c, d, e = arguments
        y = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
        if self.local_drift:
            self._apply_local_drift(arguments, y)
        return X, y + rng.normal(0, self.noise, len(y))

    def _apply_local_drift(self, arguments: FloatArray, y: FloatArray) -> None:
        """Overwrite ``y`` in the two regions. Each expansion drops a region's last condition."""
        _, b, c, d, e = arguments
        condition_count = 5 - self.local_drift
        first_rows, second_rows = (
            np.flatnonzero(np.all(conditions[:condition_count], axis=0))
            for conditions in (
                (b < 0.3, c < 0.3, d > 0.7, e < 0.3),
                (b > 0.7, c > 0.7, d < 0.3, e > 0.7),
            )
        )
        a, b, c, d, e = arguments[:, first_rows]
        y[first_rows] = 10 * a * b + 20 * (c - 0.5) + 10 * d + 5 * e
        a, b, c, d, e = arguments[:, second_rows]
        y[second_rows] = 10 * np.cos(a * b) + 20 * (c - 0.5) + np.exp(d) + 5 * e**2
