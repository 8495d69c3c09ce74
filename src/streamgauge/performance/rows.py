"""Encoded rows, as parallel arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.performance.boosting import InputMatrix


class Rows(NamedTuple):
    """Logged rows. A class is its code, and a label that has not arrived is NaN."""

    indices: IntArray  # in the feed; the reference's rows are negative
    inputs: InputMatrix  # the features, followed by the prediction and the confidence
    predictions: FloatArray
    labels: FloatArray
    probabilities: NDArray[np.float32]  # as logged: (rows, classes), (rows, 1) or (rows, 0)
    base_outcomes: FloatArray  # what the base expert expects; see `Metric`

    @property
    def row_count(self) -> int:
        """The number of rows."""
        return len(self.indices)

    def write(self, slots: slice, rows: Rows) -> None:
        """Overwrite ``slots`` with ``rows``."""
        for name in self._fields:
            getattr(self, name)[slots] = getattr(rows, name)

    def select(self, selector: slice | NDArray[Any]) -> Rows:
        """Select rows by slice, indices or mask."""
        if isinstance(selector, slice):
            return Rows(*(array[selector] for array in self))  # type: ignore[arg-type]
        indices = np.flatnonzero(selector) if selector.dtype == bool else selector
        return Rows(*(array.take(indices, axis=0) for array in self))  # type: ignore[arg-type]


def concatenate_rows(parts: Sequence[Rows]) -> Rows:
    """Join batches of rows."""
    return Rows(*map(np.concatenate, zip(*parts, strict=True)))


def sample_rows(rows: Rows, max_rows: int) -> Rows:
    """Return a reproducible random subset of at most ``max_rows`` rows, in order."""
    return rows.select(np.sort(np.random.default_rng(0).permutation(rows.row_count)[:max_rows]))
