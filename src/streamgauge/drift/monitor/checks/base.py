"""The interface of a check, and what the checks share."""

from typing import NamedTuple, Protocol

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.drift.event import ChangeKind

NO_ONSET = -1
"""The onset of a column without a fault. Other onsets are feed rows."""


class Measurement(NamedTuple):
    """The fields of a `Change` that a check determines."""

    kind: ChangeKind
    before: float
    after: float


class Check(Protocol):
    """The state of one check, for all monitored columns."""

    def find_early_onset(self, column: int, row_count: int) -> int:
        """Return the onset of a fault that is likely, given another alarm in ``column``."""

    def measure_fault(self, column: int, reference: FloatArray, values: FloatArray) -> Measurement:
        """Compare the ``values`` of ``column`` since an onset with its ``reference`` values."""


def drop_missing(values: FloatArray) -> FloatArray:
    """Return the finite elements of ``values``."""
    return values[np.isfinite(values)]


def find_runs[A: np.ndarray](values: A) -> tuple[A, IntArray]:
    """Return the value and the length of each run of equal ``values``.

    >>> [array.tolist() for array in find_runs(np.array([7, 7, 3, 7]))]
    [[7, 3, 7], [2, 1, 1]]
    """
    is_boundary = np.ones(len(values) + 1, dtype=np.bool_)
    is_boundary[1:-1] = values[1:] != values[:-1]
    boundaries = np.flatnonzero(is_boundary)
    return values[boundaries[:-1]], boundaries[1:] - boundaries[:-1]  # type: ignore[return-value]
