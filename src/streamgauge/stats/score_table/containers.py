"""Conversion of the containers that `rank` accepts to a `Table`."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from streamgauge.errors import InputError, format_names
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.table import Table
from streamgauge.tabular.values import format_category


def is_nested_mapping(scores: Any) -> bool:
    """Return whether ``scores`` is ``{dataset: {model: score}}``."""
    return isinstance(scores, Mapping) and all(isinstance(row, Mapping) for row in scores.values())


def convert_to_table(scores: Any) -> Table:
    """Convert ``scores`` to a table. A nested dict's keys and a pandas index become columns.

    A column that mixes text and numbers, such as ``[0.95, "OOM"]``, becomes a text column.
    """
    if isinstance(scores, str | PathLike):
        raise InputError(
            f"scores must be a table, not a path ({scores!r}). "
            "Read the file with streamgauge.data.read_table."
        )
    if hasattr(scores, "to_frame"):
        scores = scores.to_frame()
    if is_nested_mapping(scores) and scores:
        scores = _append_column(
            _transpose_records(scores.values()), "dataset", check_unique_names(scores)
        )
    elif hasattr(scores, "iloc"):
        scores = _extract_pandas_columns(scores)
    elif isinstance(scores, list | tuple) or getattr(scores, "dtype", None) == np.dtype(object):
        scores = _transpose_rows(scores)
    if isinstance(scores, Mapping):
        scores = {name: _convert_mixed_to_text(values) for name, values in scores.items()}
    try:
        return as_table(scores)
    except TypeError as error:
        raise InputError(f"scores must be a table of numbers. {error}") from None


def check_unique_names(keys: Iterable[Hashable]) -> tuple[str, ...]:
    """Return ``keys`` as strings, which must be unique."""
    names = tuple(map(str, keys))
    if len(set(names)) < len(names):
        duplicates = dict.fromkeys(name for name in names if names.count(name) > 1)
        raise InputError(f"Duplicate model or dataset names: {format_names(duplicates)}.")
    return names


def _transpose_records(rows: Iterable[Mapping[Hashable, Any]]) -> dict[Hashable, Any]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


def _transpose_rows(rows: Any) -> Any:
    """Return the columns of dict rows, or of lists with text. Return other input unchanged."""
    if len(rows) and all(isinstance(row, Mapping) for row in rows):
        return _transpose_records(rows)
    array = np.array(rows, dtype=object)
    has_text = array.ndim == 2 and any(isinstance(value, str) for value in array.flat)
    return dict(enumerate(array.T)) if has_text else rows


def _extract_pandas_columns(frame: Any) -> dict[Hashable, Any]:
    """Return the columns, and the index levels unless they are only unnamed row numbers."""
    check_unique_names(frame.columns)
    columns = dict(frame.items())
    for level, name in reversed(list(enumerate(frame.index.names))):
        labels = frame.index.get_level_values(level)
        is_key = name is not None or labels.dtype.kind not in "iu"
        if is_key and name not in columns:
            # Trailing spaces make the default names unique, and normalization removes them.
            _append_column(columns, name or f"name{' ' * level}", [*map(str, labels)])
    return columns


def _append_column(
    columns: dict[Hashable, Any], name: Hashable, labels: Sequence[str]
) -> dict[Hashable, Any]:
    if name in columns:
        raise InputError(f"A model cannot be named {name!r}, which is reserved for the row labels.")
    columns[name] = labels
    return columns


def _convert_mixed_to_text(values: Any) -> Any:
    is_untyped = isinstance(values, list | tuple) or str(getattr(values, "dtype", "")) == "object"
    if is_untyped and any(isinstance(value, str) for value in values):
        return [*map(format_category, values)]
    return values
