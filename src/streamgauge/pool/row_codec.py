"""Conversion of a pool's input to a matrix for routing, and back to rows for its models."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array

from streamgauge.array_types import FloatArray
from streamgauge.errors import InputError
from streamgauge.estimators.missing_values import Row
from streamgauge.estimators.row_source import align_columns, name_row, read_rows
from streamgauge.pool.decoding import decode_rows
from streamgauge.pool.routing_schema import (
    create_open_schema,
    create_sparse_schema,
    encode_valid_values,
    is_sparse_matrix,
)
from streamgauge.tabular.overflow import extract_overflow, restore_table
from streamgauge.tabular.schema import OTHER_CATEGORY, Schema
from streamgauge.tabular.sparse import SparseTable
from streamgauge.tabular.table import Table

type Record = Row | None
"""What the matrix loses of one row, or None if it loses nothing."""


class RowCodec:
    """Splits each row into a fixed-width vector and a `Record`, and restores it from them.

    A record holds the new keys and the uncoded categories. For a sparse matrix it holds the stored
    elements by column index, and with ``keeps_originals`` it is a copy of the caller's row.

    Attributes
    ----------
    schema
        The columns of the vectors.
    keeps_originals
        Whether the models require the caller's own values and types.
    is_open
        Whether the first input consisted of dicts.
    sparse_width, sparse_names
        The column count and the names of a sparse first input. Otherwise 0 and None.
    """

    def __init__(self, first_rows: Table, keeps_originals: bool) -> None:
        self.keeps_originals, self.sparse_width = keeps_originals, 0
        self.sparse_names: tuple[Hashable, ...] | None = None
        self.is_open = first_rows.is_open
        if first_rows.is_open:
            rows = first_rows.iterate_original_rows()
            if not keeps_originals:
                rows = map(_copy_converted_values, rows, first_rows.records(), strict=True)
            self.schema = create_open_schema(list(rows), first_rows.has_declared_types)
        elif is_sparse_matrix(first_rows):
            self.schema = create_sparse_schema(first_rows)
            self.sparse_width, self.sparse_names = first_rows.column_count, first_rows.names
        else:
            self.schema = Schema(first_rows)

    def encode_rows(self, table: Table, grow: bool = False) -> FloatArray:
        """Return the vectors of ``table``, as `Schema.encode` does."""
        if self.sparse_width:
            return self._select_sparse_columns(table)
        try:
            return self.schema.encode(self._open_table(table), grow=grow)
        except InputError:
            if not (self.keeps_originals and table.is_open):
                raise
        vectors = [
            encode_valid_values(self.schema, row, grow) for row in table.iterate_original_rows()
        ]
        return np.reshape(vectors, (len(table), self.schema.column_count))

    def may_have_records(self, table: Table) -> bool:
        """Return False if the vectors represent ``table`` exactly."""
        if self.sparse_width or self.schema.category_codes:
            return True
        if self.keeps_originals and (table.originals is not None or table.categories):
            return True
        if table.names is None:
            return table.column_count != self.schema.column_count
        return table.names != self.schema.names and bool(self.schema.find_new_columns(table))

    def extract_records(self, table: Table) -> list[Record] | None:
        """Return the record of each encoded row, or None if no row has one."""
        if not self.may_have_records(table):
            return None
        if self.sparse_width:
            return list(SparseTable(self._get_sparse_matrix(table)).records())
        if self.keeps_originals:
            return list(self._name_columns(table).iterate_original_rows())
        return list(extract_overflow(self.schema, self._open_table(table)))

    def split_row(self, x: Any, grow: bool) -> tuple[FloatArray, Record]:
        """Return the vector and the record of one row."""
        schema = self.schema
        if self.sparse_width:
            names = self.sparse_names or range(self.sparse_width)
            row = name_row(x, names)
            table = Table(np.array([[row.get(name, 0.0) for name in names]], np.float64))
            return self.encode_rows(table)[0], (self.extract_records(table) or [None])[0]
        if self.keeps_originals:
            row = dict(name_row(x, schema.columns))
            return encode_valid_values(schema, row, grow), row
        vector = schema.get_row_packer()(x)
        if vector is not None:
            return vector if vector is x else vector.copy(), None
        elements, new_values = schema.split_row(x)
        vector, categories = schema.encode_elements(elements, new_values, grow)
        columns = schema.columns
        uncoded = {columns[j]: s for j, s in categories.items() if vector[j] == OTHER_CATEGORY}
        return vector, (uncoded | new_values) or None

    def restore_rows(self, X: FloatArray, records: Sequence[Record] | None) -> Table:
        """Invert `encode_rows` and `extract_records`."""
        if self.sparse_width:
            return self._restore_sparse_rows([row or {} for row in records or [None] * len(X)])
        if records is None or all(record is None for record in records):
            return decode_rows(
                X, self.schema, is_open=self.is_open or bool(self.schema.new_columns)
            )
        if not self.keeps_originals:
            return restore_table(self.schema, X, records)
        rows = [self.restore_row(vector, row, ()) for vector, row in zip(X, records, strict=True)]
        return read_rows([name_row(row, None) for row in rows], keeps_originals=True)

    def restore_row(self, vector: FloatArray, record: Record, hidden: Sequence[Hashable]) -> Any:
        """Invert `split_row`, except that the columns named in ``hidden`` are missing."""
        if self.sparse_width:
            return self._restore_sparse_rows([record or {}]).values[0]
        if self.keeps_originals and record is not None:
            return {key: value for key, value in record.items() if key not in hidden}
        columns, elements = self.schema.columns, vector.tolist()
        for j, codes in self.schema.category_codes.items():
            is_coded = elements[j] < len(codes)
            elements[j] = next(islice(codes, int(elements[j]), None)) if is_coded else None
        row = dict(zip(columns, elements, strict=True)) | (record or {}) | dict.fromkeys(hidden)
        return list(row.values()) if self.schema.names is None else row

    def _name_columns(self, table: Table) -> Table:
        return align_columns(table, self.schema.names) if table.names is None else table

    def _open_table(self, table: Table) -> Table:
        """Let a frame have columns that the schema omits. The models check its columns."""
        if not self.is_open or table.is_open or type(table) is not Table:
            return table
        return replace(table, is_open=set(table.columns) > set(self.schema.columns))

    def _get_sparse_matrix(self, table: Table) -> Any:
        if self.sparse_names is not None and table.names not in (None, self.sparse_names):
            table = table.select(self.sparse_names)
        if table.column_count != self.sparse_width or table.categories:
            raise InputError(
                f"X has {table.column_count} features, but the pool is expecting "
                f"{self.sparse_width} numeric features as input."
            )
        return table.matrix if isinstance(table, SparseTable) else csr_array(table.values)

    def _select_sparse_columns(self, table: Table) -> FloatArray:
        names, columns = self.sparse_names, self.schema.columns
        indices = list(columns if names is None else map(names.index, columns))
        return np.ascontiguousarray(self._get_sparse_matrix(table)[:, indices].toarray())

    def _restore_sparse_rows(self, rows: list[Row]) -> Table:
        indices = np.fromiter(chain.from_iterable(rows), np.int32)
        values = np.fromiter(chain.from_iterable(map(dict.values, rows)), np.float64)
        offsets = np.cumsum([0, *map(len, rows)], dtype=np.int32)
        matrix = csr_array((values, indices, offsets), shape=(len(rows), self.sparse_width))
        matrix.check_format()  # the records may come from a file, and SciPy checks no bounds
        return SparseTable(matrix, self.sparse_names)


def _copy_converted_values(original: Row, converted: Row) -> Row:
    """Return the keys of the caller's row, with the table's numbers and category strings."""
    return {key: converted.get(key) for key in original}
