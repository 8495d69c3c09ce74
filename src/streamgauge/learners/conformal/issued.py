"""The intervals that have been issued for rows whose labels have not arrived.

A row is identified by a hash of its names and values. The hash is the same in every process, for
a row alone and in a batch, and in any order of the keys. A missing value equals 0.
"""

from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Hashable, Iterable
from contextlib import suppress
from functools import lru_cache
from numbers import Real
from operator import is_
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray
from streamgauge.estimators.row_source import name_row
from streamgauge.learners.conformal.calibration import ISSUED_AT
from streamgauge.learners.preprocessing.entries import hash_name
from streamgauge.tabular.schema import convert_row
from streamgauge.tabular.table import Table

CAPACITY = 2**14
# A record is obsolete if its delay exceeds both this many labels and this multiple of the labels
# before it, as for a test set that was predicted early in training.
_OBSOLETE_DELAY, _OBSOLETE_RATIO = 1_000, 4

type Record = tuple[float, float, float, float]
"""A prediction, its bounds, and the number of labels learned before it."""


class IssuedRecords:
    """The last `CAPACITY` records. Equal rows are matched in order, as in `learners.pending`."""

    def __init__(self) -> None:
        self._entries: OrderedDict[int, tuple[int, Record]] = OrderedDict()  # by sequence number
        self._numbers_by_key: dict[int, list[int]] = {}
        self._next_number = self._cursor = 0  # the cursor is the number of the previous match
        # A dict row is often learned before the next is predicted, and then needs no hash.
        self._unhashed: tuple[dict[Hashable, Any], Record] | None = None

    def __len__(self) -> int:
        return len(self._entries) + (self._unhashed is not None)

    def add_records(self, keys: Iterable[int], records: Iterable[Any]) -> None:
        """Store the record of each row hash."""
        self._hash_last_row()
        for key, record in zip(keys, records, strict=False):
            self._entries[self._next_number] = key, tuple(record)
            self._numbers_by_key.setdefault(key, []).append(self._next_number)
            self._next_number += 1
            if len(self._entries) > CAPACITY:
                self._remove_entry(next(iter(self._entries.values()))[0], 0)

    def add_row(self, x: Any, record: Record) -> None:
        """Store the record of the row ``x``."""
        if type(x) is dict and not self:
            self._unhashed = x.copy(), record
        else:
            self.add_records([hash_row(x)], [record])

    def pop_record(self, key: int, label_count: float) -> Record | None:
        """Remove the next record of a row hash. Return it unless it is obsolete."""
        self._hash_last_row()
        if (numbers := self._numbers_by_key.get(key)) is None:
            return None
        index = bisect_left(numbers, self._cursor) % len(numbers)
        self._cursor = numbers[index]
        return _filter_obsolete(self._remove_entry(key, index), label_count)

    def pop_row(self, x: Any, label_count: float) -> Record | None:
        """As `pop_record`, for the row ``x``."""
        if self._unhashed is not None and type(x) is dict:
            row, record = self._unhashed
            if list(row) == list(x) and all(map(is_, row.values(), x.values(), strict=True)):
                self._unhashed = None
                return _filter_obsolete(record, label_count)
        return self.pop_record(hash_row(x), label_count) if self else None

    def export_state(self) -> dict[str, Any]:
        """Return the keys and records, oldest first, and the number of them before the cursor."""
        self._hash_last_row()
        keys, records = zip(*self._entries.values(), strict=True)
        return {
            "issued_keys": np.array(keys, np.int64),
            "issued_records": np.array(records),
            "issued_cursor": bisect_left(list(self._entries), self._cursor),
        }

    @classmethod
    def pop_state(cls, state: dict[str, Any]) -> Self:
        """Restore an instance from the entries of `export_state`, and remove them."""
        issued, empty = cls(), np.empty(0)
        issued._cursor = state.pop("issued_cursor", 0)
        keys, records = state.pop("issued_keys", empty), state.pop("issued_records", empty)
        issued.add_records(keys.tolist(), records.tolist())
        return issued

    def _hash_last_row(self) -> None:
        if self._unhashed is not None:
            (row, record), self._unhashed = self._unhashed, None
            self.add_records([hash_row(row)], [record])

    def _remove_entry(self, key: int, index: int) -> Record:
        numbers = self._numbers_by_key[key]
        if len(numbers) == 1:
            del self._numbers_by_key[key]
        return self._entries.pop(numbers.pop(index))[1]


def _filter_obsolete(record: Record, label_count: float) -> Record | None:
    max_delay = max(_OBSOLETE_DELAY, _OBSOLETE_RATIO * record[ISSUED_AT])
    return record if label_count - record[ISSUED_AT] <= max_delay else None


def hash_row(x: Any) -> int:
    """Return the hash of a dict, a sequence or a one-row sparse matrix."""
    if type(x) is not dict:
        if hasattr(x, "tocsr"):
            return hash_table(convert_row(x))[0]
        x = name_row(x, None)
    values = [v if type(v) is float and v == v else _convert_element(v) for v in x.values()]
    return int(_get_bits(np.array(values, np.float64)).dot(_compute_factors(tuple(x))))


def hash_table(table: Table) -> list[int]:
    """Return the `hash_row` of each row."""
    rows, columns, values = table.list_entries(range(table.column_count))
    for j, strings in table.categories.items():
        codes, inverse = np.unique(values[columns == j].astype(np.intp), return_inverse=True)
        values[columns == j] = np.array([hash_name(strings[code]) for code in codes])[inverse]
    used = np.flatnonzero(np.bincount(columns))
    factors, keys = np.zeros(table.column_count, np.int64), np.zeros(len(table), np.int64)
    factors[used] = _hash_names(map(table.columns.__getitem__, used))
    np.add.at(keys, rows, _get_bits(values) * factors[columns])
    return list(keys.tolist())


def _convert_element(value: Any) -> float:
    if isinstance(value, str):
        return float(hash_name(value))
    with suppress(OverflowError, TypeError):  # a huge int, or a NumPy duration
        if isinstance(value, Real | np.bool_) and value == value:
            return float(value)
    return 0.0


def _get_bits(values: FloatArray) -> NDArray[np.int64]:
    """Put the exponents in the low bits, which a wrapping multiplication preserves."""
    return values.byteswap().view(np.int64)


def _hash_names(names: Iterable[Hashable]) -> NDArray[np.int64]:
    return np.fromiter(map(hash_name, names), np.int64) * 0x2545F4914F6CDD1D | 1


_compute_factors = lru_cache(maxsize=16)(_hash_names)
