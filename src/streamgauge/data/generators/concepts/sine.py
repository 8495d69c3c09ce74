"""The SINE1 and SINE2 concepts (Gama et al., 2004)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from streamgauge.array_types import IntArray
from streamgauge.data.generators.concepts.base import (
    MAX_FEATURES,
    Columns,
    Concept,
    Sample,
    check_integer,
    create_numeric_columns,
)

# An upper bound on the rounding error of the boundary in single precision.
_FLOAT32_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Sine(Concept):
    """Two features uniform on [0, 1], classified by a sine curve.

    Parameters
    ----------
    function : int, default=1
        1 (SINE1): the class is 1 if ``x1 < sin(x2)``. 3 (SINE2): the class is 1 if
        ``x1 < 0.5 + 0.3 sin(3 pi x2)``. 2 and 4 reverse the classes of 1 and 3.
    irrelevant_features : int, default=0
        Number of additional uniform features. The paper's SINIRREL streams have 2.

    References
    ----------
    Gama, Medas, Castillo and Rodrigues (2004), Learning with drift detection.
    """

    function: int = 1
    irrelevant_features: int = 0

    def __post_init__(self) -> None:
        check_integer("function", self.function, 1, 4)
        check_integer("irrelevant_features", self.irrelevant_features, 0, MAX_FEATURES)

    def get_columns(self) -> Columns:
        return create_numeric_columns(2 + self.irrelevant_features)

    def draw_sample(self, rng: Generator, row_indices: IntArray) -> Sample:
        X = rng.random((len(row_indices), 2 + self.irrelevant_features))
        # NumPy's sine is ten times faster in single precision. Rows near the boundary are
        # recomputed in double precision, so the labels are exact.
        margins = self._compute_margins(X.astype(np.float32))
        is_below = margins < 0
        near_rows = np.flatnonzero(np.abs(margins) < _FLOAT32_TOLERANCE)
        is_below[near_rows] = self._compute_margins(X[near_rows]) < 0
        return X, is_below if self.function in (1, 3) else ~is_below

    def _compute_margins(self, X: NDArray[Any]) -> NDArray[Any]:
        x1, x2 = X[:, 0], X[:, 1]
        boundary = np.sin(x2) if self.function <= 2 else 0.5 + 0.3 * np.sin(3 * np.pi * x2)
        margins: NDArray[Any] = x1 - boundary
        return margins
