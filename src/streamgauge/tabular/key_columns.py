"""Separation of key columns, such as a time or a group, from the other columns of any container."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
lazy import narwhals as nw

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.errors import InputError
from streamgauge.tabular.arrow import normalize_arrow
from streamgauge.tabular.column_set import list_elements
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.index_columns import IndexKind, infer_index_kind
from streamgauge.tabular.table import Table
from streamgauge.tabular.timestamps import (
    TimeColumn,
    TimeFormat,
    infer_time_column,
    is_evident_time,
)

_SAMPLE_ROWS = 200


def split_row(
    row: Any, keys: Sequence[Hashable], columns: Sequence[Hashable]
) -> tuple[dict[Hashable, Any], list[Any]]:
    """Return a row without ``keys``, and their values. A sequence has the order of ``columns``."""
    if hasattr(row, "keys"):
        others = dict(row)
    elif set(keys) <= set(getattr(row, "_fields", ())):
        others = row._asdict()
    elif len(elements := list_elements(row)) == len(columns):
        others = dict(zip(columns, elements, strict=True))
    else:
        raise InputError(f"The row has {len(elements)} values, but {len(columns)} are expected.")
    return others, [others.pop(key, None) for key in keys]


def split_columns(
    data: Any, keys: Collection[Hashable], columns: Sequence[Hashable] | None = None
) -> tuple[Table, dict[Hashable, Any]]:
    """Return a table without ``keys``, and those of them that ``data`` has.

    A key column is a list, an array or a narwhals series of the caller's own values. The columns
    of an array are named ``columns``, or by their indices.
    """
    found: dict[Hashable, Any]
    if _is_records(data):
        rows = [dict(row) for row in data]
        found = {key: [row.pop(key, None) for row in rows] for key in keys}
        return as_table(rows) if any(rows) else _create_empty_table(len(rows), True), found
    if hasattr(type(data), "columns") and not isinstance(data, Table):
        frame = nw.from_native(normalize_arrow(data), eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            names: list[Any] = [key for key in keys if key in frame.columns]
            series = {name: frame.get_column(name) for name in names}
            if names and len(names) == len(frame.columns):
                return _create_empty_table(len(frame), False), series
            return as_table(frame.drop(names).to_native()), series
    found = {}
    if isinstance(data, Mapping):
        found = {key: data[key] for key in keys if isinstance(data.get(key), np.ndarray)}
        if len(found) < len(data) and len({np.shape(v)[:1] for v in data.values()}) == 1:
            data = {name: values for name, values in data.items() if name not in found}
    table = as_table(data)
    if table.names is None and columns is not None and len(columns) != table.column_count:
        raise InputError(f"X has {table.column_count} columns, but {len(columns)} are expected.")
    names = list(columns if table.names is None and columns is not None else table.columns)
    for name, column in zip(names, table.columns, strict=True):
        if name in keys:
            is_exact = (
                table.originals is None and table.get_column_index(column) not in table.categories
            )
            found[name] = table.column(column) if is_exact else table.get_original_column(column)
    others = {old: new for old, new in zip(table.columns, names, strict=True) if new not in keys}
    if not others:
        return replace(_create_empty_table(len(table), table.is_open), times=table.times), found
    return replace(table.select(others), names=(*others.values(),), times=table.times), found


def list_columns(data: Any) -> tuple[Hashable, ...]:
    """Return the column names of a container, or the indices of an array's columns."""
    if _is_records(data):
        return tuple(dict.fromkeys(key for row in data for key in dict(row)))
    if isinstance(data, Mapping):
        return tuple(data)
    frame = (
        nw.from_native(normalize_arrow(data), pass_through=True)
        if hasattr(type(data), "columns")
        else None
    )
    return tuple(frame.columns) if isinstance(frame, nw.DataFrame) else as_table(data).columns


def check_group_value(value: Any, name: Hashable) -> None:
    """Reject a ``value`` of the column ``name`` that cannot identify a group."""
    if type(value).__hash__ is None or isinstance(value, tuple | frozenset):
        raise InputError(
            f"group_column {name!r} has a value of type {type(value).__name__}. Use one string or "
            "number for each group."
        )


def factorize_column(column: Any, name: Hashable) -> tuple[IntArray, list[Any]]:
    """Return each value's index into a list of values, or -1 for some missing values."""
    if not isinstance(column, list | np.ndarray):
        native = column.to_native()
        if hasattr(native, "factorize") and not column.dtype.is_nested():  # pandas
            with suppress(TypeError):  # an unhashable object, which is rejected below
                codes, distinct = native.factorize()
                return codes, _check_group_values(distinct.tolist(), name)
        is_numeric = column.dtype.is_integer() and not column.null_count()
        column = column.to_numpy() if is_numeric else column.to_list()
    if isinstance(column, np.ndarray):
        if type(column) is np.ndarray and column.dtype.kind in "iuf" and len(column):
            low, high = column.min().item(), column.max().item()
            if 0 <= high - low < len(column) and max(-low, high) < 2**53:
                codes = column.astype(np.int64)
                if column.dtype.kind != "f" or (codes == column).all():
                    return codes - int(low), list(range(int(low), int(high) + 1))
        column = column.tolist()
    try:
        distinct = _check_group_values(list(dict.fromkeys(column)), name)
    except TypeError:
        distinct = _check_group_values(column, name)
    indices = {value: index for index, value in enumerate(distinct)}
    return np.fromiter(map(indices.__getitem__, column), np.int64, len(column)), distinct


def find_evident_times(table: Table) -> TimeColumn | None:
    """Return the first column of ``table`` that evidently holds the times of its rows."""
    if table.times is not None:
        return table.times
    head = table[:_SAMPLE_ROWS]
    for j, name in enumerate(table.columns):
        values = head.values[:, j]
        is_number = j not in table.categories and not np.isnan(values).all()
        if is_number and infer_index_kind(str(name), table.values[:, j]) != IndexKind.TIMESTAMP:
            continue
        if is_evident_time(head.get_original_column(name)):
            return infer_optional_times(name, table.get_original_column(name))
    return None


def read_optional_times(table: Table, time_format: TimeFormat) -> FloatArray:
    """Return the timestamps of ``table``, which are missing if it lacks their column."""
    if table.times is not None:
        return table.times.values
    if time_format.name not in table.columns:
        return np.tile([np.nan, 0.0], (len(table), 1))
    return time_format.parse_column(table.get_original_column(time_format.name))


def infer_optional_times(
    name: Hashable, column: list[Any], day_first: bool | None = None
) -> TimeColumn | None:
    """Parse a column whose invalid values are missing in a feed. Return None if it is invalid."""
    try:
        times = infer_time_column(name, column, day_first)
    except InputError:
        return None
    return times._replace(format=times.format._replace(is_required=False))


def _create_empty_table(row_count: int, is_open: bool) -> Table:
    return Table(np.zeros((row_count, 0)), (), is_open=is_open)


def _is_records(data: Any) -> bool:
    return isinstance(data, list | tuple) and bool(data) and all(hasattr(x, "keys") for x in data)


def _check_group_values(values: list[Any], name: Hashable) -> list[Any]:
    for value in {type(value): value for value in values}.values():
        check_group_value(value, name)
    return values
