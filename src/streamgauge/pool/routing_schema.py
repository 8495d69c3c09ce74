"""The fixed-width matrix by which a pool routes rows of any form."""

from collections.abc import Hashable
from contextlib import suppress
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.errors import InputError
from streamgauge.estimators.missing_values import Row
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.schema import Schema
from streamgauge.tabular.sparse import SparseTable
from streamgauge.tabular.table import Table

MAX_SPARSE_COLUMNS = 64
"""The number of most frequent columns by which sparse rows are routed."""

_MIN_PRESENT_FRACTION = 0.1


def is_sparse_matrix(table: Table) -> bool:
    """Return whether ``table`` is numeric, with implicit zeros."""
    return isinstance(table, SparseTable) and not (table.is_open or table.categories)


def create_open_schema(rows: list[Row], has_declared_types: bool = False) -> Schema:
    """Return a schema for the keys of ``rows``, except rare keys among many, and nested values."""
    counts: dict[Hashable, int] = dict.fromkeys(rows[0], 0)
    for row in rows:
        for key, value in row.items():
            if value is not None and (type(value) is not float or value == value):
                counts[key] = counts.get(key, 0) + 1
    keys = list(counts)
    if len(keys) > MAX_SPARSE_COLUMNS:
        min_count = min(_MIN_PRESENT_FRACTION * len(rows), max(counts.values()))
        keys = [key for key in keys if counts[key] >= min_count]
    try:
        return _create_schema_for_keys(rows, keys, has_declared_types)
    except InputError:
        valid_keys = []
        for key in keys:
            with suppress(InputError):
                _create_schema_for_keys(rows, [key], has_declared_types)
                valid_keys.append(key)
        return _create_schema_for_keys(rows, valid_keys, has_declared_types)


def create_sparse_schema(table: Any) -> Schema:
    """Return a schema for the most frequently stored columns of a `SparseTable`."""
    counts = np.bincount(table.matrix.indices, minlength=table.column_count)
    indices = np.sort(np.argsort(-counts, kind="stable")[:MAX_SPARSE_COLUMNS]).tolist()
    columns = table.columns
    return Schema(Table(np.zeros((1, len(indices))), tuple(columns[j] for j in indices)))


def encode_valid_values(schema: Schema, row: Row, grow: bool) -> FloatArray:
    """Encode a dict row, in which a value that ``schema`` rejects counts as missing."""
    values = {key: row.get(key) for key in schema.columns}
    try:
        return schema.encode_row(values, grow)
    except InputError:
        no_values = dict.fromkeys(values)
    for key, value in values.items():
        try:
            schema.encode_row(no_values | {key: value})
        except InputError:
            values[key] = None
    return schema.encode_row(values, grow)


def _create_schema_for_keys(
    rows: list[Row], keys: list[Hashable], has_declared_types: bool
) -> Schema:
    keys = keys or [""]  # routing requires a column
    # A schema that is created from a single row would not use its fast path yet.
    table = as_table([{key: row.get(key) for key in keys} for row in [*rows, rows[0]]])
    schema = Schema(table.replace(has_declared_types=has_declared_types))
    schema.accepts_any_keys = True  # the models decide whether a row is from another table
    return schema
