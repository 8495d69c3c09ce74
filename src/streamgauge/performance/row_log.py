"""The latest rows of the feed, and the join of labels to them by key in bounded memory."""

from collections import OrderedDict
from itertools import repeat
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.performance.rows import Rows, concatenate_rows


class RowLog:
    """A ring buffer of rows. Row ``i`` is in slot ``i % capacity``.

    Parameters
    ----------
    template
        Rows with the widths of the arrays.
    capacity
        The number of rows that are kept, and of labels that can wait for their row.
    """

    def __init__(self, template: Rows, capacity: int) -> None:
        self.capacity, self.row_count = capacity, 0
        self.buffer = concatenate_rows([template.select(slice(0))])
        self.keys: list[str] = []
        self.early_labels: OrderedDict[str, float] = OrderedDict()
        self.duplicate_label_count = self.discarded_label_count = self.expired_row_count = 0
        self._index_by_key: dict[str, int] = {}

    @property
    def first_index(self) -> int:
        """The index of the oldest row that is kept."""
        return max(self.row_count - self.capacity, 0)

    @property
    def repeated_key_count(self) -> int:
        """The number of rows that are kept and whose key is also that of a later row."""
        return len(self.keys) - len(self._index_by_key)

    def get_index(self, key: str) -> int | None:
        """Return the index of the latest row with ``key``, or None if none is kept."""
        return self._index_by_key.get(key)

    def get_rows(self, indices: IntArray) -> Rows:
        """Return a copy of the rows with these indices."""
        return self.buffer.select(indices % self.capacity)

    def get_latest(self, row_count: int) -> Rows:
        """Return a copy of the latest ``row_count`` rows."""
        return self.get_rows(np.arange(self.row_count - row_count, self.row_count))

    def list_pending_keys(self) -> list[str]:
        """Return the keys of the rows without a label, oldest first."""
        slots = np.arange(self.first_index, self.row_count) % self.capacity
        return [self.keys[slot] for slot in slots[np.isnan(self.buffer.labels[slots])].tolist()]

    def append(self, rows: Rows, keys: list[str]) -> IntArray:
        """Add rows that do not cross the end of the buffer. Return those that have a label."""
        start, stop = self.row_count, self.row_count + len(keys)
        slots = slice(start % self.capacity, start % self.capacity + len(keys))
        if slots.stop > self.buffer.row_count:
            spare_count = min(2 * slots.stop, self.capacity) - self.buffer.row_count
            spare = rows.select(np.zeros(spare_count, np.intp))
            self.buffer = concatenate_rows([self.buffer, spare])
        index_by_key, old_keys = self._index_by_key, self.keys[slots]
        for index, key in enumerate(old_keys, start - self.capacity):
            if index_by_key.get(key) == index:
                del index_by_key[key]
        self.expired_row_count += int(np.isnan(self.buffer.labels[slots][: len(old_keys)]).sum())
        index_by_key.update(zip(keys, range(start, stop), strict=True))
        self.keys[slots], self.row_count = keys, stop
        self.buffer.write(slots, rows)
        labels = self.buffer.labels[slots]
        if self.early_labels:
            early = np.fromiter(map(self.early_labels.pop, keys, repeat(np.nan)), np.float64)
            self.duplicate_label_count += int((~np.isnan(early + labels)).sum())
            np.copyto(labels, early, where=~np.isnan(early))
        return start + np.flatnonzero(~np.isnan(labels))

    def join_labels(self, keys: list[str], labels: FloatArray) -> IntArray:
        """Store the first label of each key. Return the newly labelled rows, in arrival order."""
        indices = np.fromiter(map(self._index_by_key.get, keys, repeat(-1)), np.int64, len(keys))
        is_present = ~np.isnan(labels)
        for position in np.flatnonzero((indices < 0) & is_present).tolist():
            self.duplicate_label_count += keys[position] in self.early_labels
            self.early_labels.setdefault(keys[position], float(labels[position]))
            if len(self.early_labels) > self.capacity:
                self.early_labels.popitem(last=False)
                self.discarded_label_count += 1
        matched = np.flatnonzero((indices >= 0) & is_present)
        first = matched[np.sort(np.unique(indices[matched], return_index=True)[1])]
        new = first[np.isnan(self.buffer.labels[indices[first] % self.capacity])]
        self.duplicate_label_count += len(matched) - len(new)
        self.buffer.labels[indices[new] % self.capacity] = labels[new]
        return indices[new]

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "_index_by_key"}
        buffer = self.buffer.select(slice(len(self.keys)))
        return state | {"buffer": buffer, "early_labels": dict(self.early_labels)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, early_labels=OrderedDict(state["early_labels"]))
        oldest = self.first_index % max(self.capacity, 1)
        keys = self.keys[oldest:] + self.keys[:oldest]
        self._index_by_key = {key: index for index, key in enumerate(keys, self.first_index)}
