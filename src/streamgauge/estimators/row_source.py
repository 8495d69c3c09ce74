"""Conversion and validation of the input of a third-party model."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from streamgauge.errors import InputError, format_names
from streamgauge.estimators.missing_values import Row
from streamgauge.tabular.column_names import get_field_names
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.originals import OriginalRows, list_values
from streamgauge.tabular.sparse import SparseTable
from streamgauge.tabular.table import Table
from streamgauge.tabular.values import convert_column

type Columns = tuple[Hashable, ...] | None


def read_rows(X: Any, keeps_originals: bool) -> Table:
    """Convert ``X`` as `as_table` does.

    With ``keeps_originals``, dict rows may also have keys with nested values or mixed types. Such
    a column is missing in the table's matrix, and intact in its original rows.
    """
    try:
        return as_table(X)
    except InputError:
        is_sequence = isinstance(X, list | tuple) and len(X) > 0
        if not (keeps_originals and is_sequence and all(isinstance(row, dict) for row in X)):
            raise
    columns: dict[Hashable, list[Any]] = {}
    for row in X:
        for key, value in row.items():
            columns.setdefault(key, []).append(value)
    invalid_keys = set()
    for key, values in columns.items():
        try:
            convert_column(values, key)
        except InputError:
            invalid_keys.add(key)
    table = as_table([row | dict.fromkeys(invalid_keys.intersection(row)) for row in X])
    return table.replace(originals=OriginalRows(list(X), range(len(X))))


def count_missing(table: Table) -> int:
    """Return the number of missing values, excluding the absent keys of sparse rows."""
    values = table.matrix.data if isinstance(table, SparseTable) else table.values
    return int(np.isnan(values).sum())


def name_row(row: Any, columns: Sequence[Hashable] | None) -> Row:
    """Return one row as a dict. The keys of a sequence are ``columns``, or its indices."""
    if isinstance(row, dict):
        return row
    if hasattr(row, "keys"):
        return dict(row)
    if (fields := get_field_names(row)) and (not columns or set(fields) & set(columns)):
        return dict(zip(fields, row, strict=True))
    if isinstance(row, str) or not hasattr(row, "__len__") or getattr(row, "ndim", 1) != 1:
        raise InputError("A row must be a dict or a one-dimensional sequence.")
    _check_column_count(len(row), columns)
    return dict(zip(columns or range(len(row)), list_values(row), strict=True))


def align_columns(table: Table, columns: Columns) -> Table:
    """Check that an array or a frame has ``columns``, and give an array their names."""
    if not columns or table.is_open or table.columns == columns:
        return table
    table = table.drop_unknown_field_names(columns)
    if table.names is None:
        _check_column_count(table.column_count, columns)
        if isinstance(table, SparseTable):
            return SparseTable(table.matrix, columns, table.categories)
        return replace(table, names=columns, originals=None)
    if different := sorted(set(table.names).symmetric_difference(columns), key=str):
        raise InputError(
            f"The columns differ from those first seen: {format_names(different)}. "
            "Pass a list of dicts if columns can appear and disappear."
        )
    return table


def _check_column_count(column_count: int, columns: Sequence[Hashable] | None) -> None:
    if columns and column_count != len(columns):
        raise InputError(
            f"X has {column_count} features, but model is expecting {len(columns)} features as "
            "input."
        )
