"""Encoding of a learner's input as a matrix of its columns, and entries for everything else."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.errors import InputError, format_names
from streamgauge.learners.preprocessing.entries import (
    CATEGORY,
    MAX_ENTRIES,
    NO_ENTRIES,
    NUMBER,
    ROW,
    build_entries,
    check_entry_count,
    extend_hash,
    hash_name,
)
from streamgauge.learners.preprocessing.features import (
    MAX_ONE_HOT_FEATURES,
    MAX_ONE_HOT_PER_COLUMN,
)
from streamgauge.tabular.category_codes import compact_categories
from streamgauge.tabular.schema import Schema, convert_row
from streamgauge.tabular.sparse import SparseTable
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import MAX_MAGNITUDE

MAX_DENSIFIED_COLUMNS = 256
"""A first input that is a sparse matrix with more columns is read as entries."""

_NO_OFFSETS = np.empty(0, np.int64)


class EncodedRows(NamedTuple):
    """A batch. Row ``i`` has ``entries[offsets[i] : offsets[i + 1]]``, if there are offsets."""

    values: FloatArray
    offsets: IntArray = _NO_OFFSETS
    entries: FloatArray = NO_ENTRIES


def concatenate_rows(first: EncodedRows, second: EncodedRows) -> EncodedRows:
    """Return the rows of ``first`` followed by those of ``second``."""
    values = np.concatenate([first.values, second.values])
    if not (len(first.offsets) or len(second.offsets)):
        return EncodedRows(values)
    counts = [
        np.diff(rows.offsets) if len(rows.offsets) else np.zeros(len(rows.values), np.int64)
        for rows in (first, second)
    ]
    entries = np.concatenate([first.entries, second.entries])
    return EncodedRows(values, _compute_offsets(np.concatenate(counts)), entries)


def select_rows(rows: EncodedRows, indices: IntArray) -> EncodedRows:
    """Return a copy of the rows at ``indices``."""
    if not len(rows.offsets):
        return EncodedRows(rows.values[indices])
    counts = np.diff(rows.offsets)[indices]
    offsets = _compute_offsets(counts)
    sources = np.arange(offsets[-1]) + np.repeat(rows.offsets[indices] - offsets[:-1], counts)
    return EncodedRows(rows.values[indices], offsets, rows.entries[sources])


def create_schema(table: Table) -> Schema:
    """Return a learner's schema for its first batch, which does not depend on later dict rows."""
    is_sparse = isinstance(table, SparseTable)
    if not table.is_open:
        return Schema(table, is_sparse=is_sparse and table.column_count > MAX_DENSIFIED_COLUMNS)
    first_row = table[:1]
    if is_sparse or (table.originals is not None and table.originals.has_all_columns):
        first_row = first_row.select(next(first_row.iterate_original_rows()))
    return Schema(first_row)


def encode_table(schema: Schema, table: Table, grow: bool) -> EncodedRows:
    """Encode a batch. ``grow`` is as in `Schema`."""
    table, items = schema.match_table(table), _ItemList()
    if schema.is_sparse:
        values = np.zeros((len(table), 1))
        items.add_columns(
            table, range(table.column_count), _create_key_function(schema, table), skips_zeros=True
        )
    else:
        if table.is_open and table.column_count > MAX_ENTRIES:  # before the schema changes
            row_indices = table.list_entries(range(table.column_count))[0]
            check_entry_count(int(np.bincount(row_indices).max(initial=0)) - schema.column_count)
        values, columns = schema.split_table(table, grow)
        values = values if schema.column_count else np.zeros((len(table), 1))
        for j in _select_hashed_columns(schema, columns):
            rows = np.flatnonzero(columns[j][0] >= 0)
            indices = items.add_strings(columns[j][1]) + columns[j][0][rows]
            items.add(_get_column_key(j), indices, j, rows)
        if table.names not in (None, schema.names) and (names := schema.find_new_columns(table)):
            index_by_name = {name: j for j, name in enumerate(table.columns)}
            keys = np.array([hash_name(name) for name in names])
            items.add_columns(table, [index_by_name[name] for name in names], keys.take)
    return items.build_rows(values)


def encode_row(schema: Schema, row: Any, grow: bool) -> tuple[FloatArray, FloatArray]:
    """Return one row's values and entries, as `encode_table` does."""
    if schema.is_sparse or hasattr(type(row), "tocsr"):
        rows = encode_table(schema, convert_row(row), grow)
        return rows.values[0], rows.entries
    elements, new_values = schema.split_row(row)
    check_entry_count(len(new_values))
    vector, categories = schema.encode_elements(elements, new_values, grow)
    vector = vector if schema.column_count else np.zeros(1)
    items: list[tuple[float, float, int, int]] = []
    strings: list[str] = []
    for j in _select_hashed_columns(schema, categories):
        items.append((_get_column_key(j), len(strings), j, 0))
        strings.append(categories[j])
    for name in sorted(new_values, key=hash_name) if new_values else ():
        if isinstance(value := new_values[name], str):
            items.append((hash_name(name), len(strings), CATEGORY, 0))
            strings.append(value)
        elif abs(value) <= MAX_MAGNITUDE:
            items.append((hash_name(name), value, NUMBER, 0))
    if not items:
        return vector, NO_ENTRIES
    return vector, build_entries(np.array(items, dtype=np.float64), strings, 1)[1]


def _compute_offsets(counts: IntArray) -> IntArray:
    return np.concatenate([[0], np.cumsum(counts)])


def _get_column_key(index: Any) -> Any:
    return extend_hash(extend_hash(0, index), index)


def _select_hashed_columns(schema: Schema, candidates: dict[int, Any]) -> list[int]:
    """Return the columns among ``candidates`` in which a category may get no one-hot feature."""
    codes = schema.category_codes
    if not candidates:
        return []
    limit = 0 if sum(map(len, codes.values())) > MAX_ONE_HOT_FEATURES else MAX_ONE_HOT_PER_COLUMN
    return [j for j in candidates if len(codes.get(j, ())) > limit]


def _create_key_function(schema: Schema, table: Table) -> Callable[[IntArray], IntArray]:
    """Return the function from column indices of ``table`` to the keys of a sparse schema."""
    if table.names in (None, schema.names):
        return _get_column_key
    if names := schema.find_new_columns(table):
        raise InputError(f"The model was fitted on a sparse table without {format_names(names)}.")
    indices = np.array([schema.get_index(name) for name in table.columns], dtype=np.int64)
    return lambda positions: _get_column_key(indices[positions])


class _ItemList:
    """The items of a batch. Those of one row keep the order in which they were added."""

    def __init__(self) -> None:
        self.parts: list[FloatArray] = []
        self.strings: list[str] = []

    def add_strings(self, strings: Sequence[str]) -> int:
        """Append ``strings``, and return the index of the first."""
        self.strings += strings
        return len(self.strings) - len(strings)

    def add(self, keys: Any, values: Any, kinds: Any, rows: IntArray) -> None:
        if len(rows):
            self.parts.append(
                np.stack(np.broadcast_arrays(keys, values, kinds, rows), 1, dtype=float)
            )

    def add_columns(
        self,
        table: Table,
        indices: Sequence[int],
        get_keys: Callable[[IntArray], IntArray],
        skips_zeros: bool = False,
    ) -> None:
        """Add the values of the columns at ``indices``, in the order of their keys."""
        rows, positions, values = table.list_entries(indices)
        is_kept = np.abs(values) <= MAX_MAGNITUDE
        if skips_zeros:
            is_kept &= values != 0
        rows, positions, values = rows[is_kept], positions[is_kept], values[is_kept]
        kinds = np.full(len(rows), NUMBER)
        text_positions = (
            [k for k, j in enumerate(indices) if j in table.categories] if table.categories else []
        )
        if text_positions:
            order = np.argsort(positions, kind="stable")
            bounds = np.searchsorted(positions[order], np.add.outer(text_positions, [0, 1]))
            for k, (start, stop) in zip(text_positions, bounds.tolist(), strict=True):
                selected = order[start:stop]
                codes, strings = compact_categories(values[selected], table.categories[indices[k]])
                values[selected], kinds[selected] = self.add_strings(strings) + codes, CATEGORY
        keys = get_keys(positions)
        order = np.lexsort((keys, rows))
        self.add(keys[order], values[order], kinds[order], rows[order])

    def build_rows(self, values: FloatArray) -> EncodedRows:
        if not self.parts:
            return EncodedRows(values)
        items = np.concatenate(self.parts)
        if len(self.parts) > 1:
            items = items[np.argsort(items[:, ROW], kind="stable")]
        counts, entries = build_entries(items, self.strings, len(values))
        return EncodedRows(values, _compute_offsets(counts), entries)
