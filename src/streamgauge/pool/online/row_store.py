"""The parts of buffered rows that the numeric buffers do not hold."""

from collections.abc import Iterable, Sequence

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.pool.row_codec import Record

_MIN_CAPACITY = 2048


class RowStore:
    """Holds records and sample weights by row number. Most dense rows have neither.

    Attributes
    ----------
    records, weights
        The records that are not None, and the weights that are not 1.
    capacity
        The number of entries at which the owner calls `remove_unused`.
    """

    def __init__(self) -> None:
        self.records: dict[int, Record] = {}
        self.weights: dict[int, float] = {}
        self.capacity = _MIN_CAPACITY

    def add_records(self, first_row: int, records: Sequence[Record] | None) -> None:
        """Store the records of consecutive rows."""
        numbered = enumerate(records or (), first_row)
        self.records.update(item for item in numbered if item[1] is not None)

    def add_weights(self, first_row: int, weights: FloatArray) -> None:
        """Store the weights of consecutive rows."""
        indices = np.flatnonzero((weights != 1) & (weights != 0))
        self.weights.update(
            zip((first_row + indices).tolist(), weights[indices].tolist(), strict=True)
        )

    def get_records(self, rows: IntArray) -> list[Record] | None:
        """Return the record of each row, or None if the store has none."""
        return list(map(self.records.get, rows.tolist())) if self.records else None

    def get_weights(self, rows: IntArray) -> FloatArray | None:
        """Return the weight of each row, or None if the store has none."""
        if not self.weights:
            return None
        return np.array([self.weights.get(row, 1.0) for row in rows.tolist()])

    def remove_unused(self, first_buffered_row: int, queued_rows: Iterable[int]) -> None:
        """Remove the entries before ``first_buffered_row``, except those of ``queued_rows``."""
        queued, first = set(queued_rows), first_buffered_row
        self.records = {k: value for k, value in self.records.items() if k >= first or k in queued}
        self.weights = {k: value for k, value in self.weights.items() if k >= first or k in queued}
        self.capacity = max(_MIN_CAPACITY, 3 * (len(self.records) + len(self.weights)) // 2)
