"""Removal of row numbers and numeric timestamps from the input of a pool's models.

A member learns only from the visits of its concept, so it would extrapolate its coefficient for
such a column whenever the concept recurs. The generalist of a classifier would attribute changes of
concept to the column. The generalist of a regressor keeps it, because its target may have a trend.
"""

import copy
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.estimators.introspection import is_river_class, iterate_components
from streamgauge.estimators.missing_values import Row, accepts_row
from streamgauge.estimators.row_source import read_rows
from streamgauge.pool.online.concept_profiles import BLOCK_SIZE
from streamgauge.pool.online.row_buffer import RowBuffer, get_buffer_index
from streamgauge.tabular.table import Table

type IncreasingColumns = dict[int, int]
"""For each column that increased throughout the first block, the row of its first decrease."""

NEVER = 2**62


def track_increasing_columns(
    columns: IncreasingColumns,
    buffer: RowBuffer,
    first_row: int,
    X: FloatArray,
    categorical: Collection[int],
) -> IncreasingColumns:
    """Return ``columns`` as they are after ``X``, whose rows follow those in ``buffer``."""
    if first_row <= BLOCK_SIZE < first_row + len(X):
        block = np.vstack([buffer.X[:first_row], X[: BLOCK_SIZE - first_row]])
        later, earlier = block[1:], block[:-1]
        is_increasing = (later >= earlier).all(axis=0) & ((later > earlier).mean(axis=0) > 0.5)
        indices = [] if is_increasing.all() else np.flatnonzero(is_increasing).tolist()
        columns = {j: NEVER for j in indices if j not in categorical}
    columns = dict(columns)
    for j in [j for j, end_row in columns.items() if end_row == NEVER]:
        previous = buffer.X[get_buffer_index(buffer, first_row - 1), j] if first_row else -np.inf
        values = np.concatenate([[previous], X[:, j]])
        for index in np.flatnonzero(values[1:] < values[:-1])[:1].tolist():
            columns[j] = first_row + index
    return columns


def mask_increasing_columns(
    table: Table, columns: IncreasingColumns, names: Sequence[Hashable], first_row: int
) -> Table:
    """Return ``table`` with each of ``columns`` missing from the second block to its decrease."""
    if not columns or type(table) is not Table:
        return table
    values = table.values.copy()
    for j, end_row in columns.items():
        if table.names is None or names[j] in table.names:
            rows = slice(max(0, BLOCK_SIZE - first_row), max(0, end_row - first_row))
            values[rows, j if table.names is None else table.names.index(names[j])] = np.nan
    return replace(table, values=values)


def list_masked_columns(columns: IncreasingColumns, row: int) -> list[int]:
    """Return the indices of the columns that `mask_increasing_columns` masks in one row."""
    return [j for j, end_row in columns.items() if BLOCK_SIZE <= row < end_row]


def can_omit_keys(learner: Any, row: Row, keys: Sequence[Hashable], target: Any) -> bool:
    """Return whether a wrapped row model is River's own, and does not read ``keys`` by name."""
    if not all(map(is_river_class, iterate_components(learner.model))):
        return False
    return accepts_row(copy.deepcopy(learner.model), omit_keys(row, keys), target)


def omit_keys(row: Row, keys: Sequence[Hashable]) -> Row:
    """Return a copy of ``row`` without ``keys``."""
    return {key: value for key, value in row.items() if key not in keys}


def hide_columns(table: Table, keys: Sequence[Hashable], keeps_originals: bool) -> Table:
    """Return ``table`` with the columns ``keys`` missing."""
    if not keys:
        return table
    if keeps_originals or type(table) is not Table:
        return read_rows(
            [omit_keys(row, keys) for row in table.iterate_original_rows()], keeps_originals
        )
    is_hidden = [name in keys for name in table.columns]
    return replace(table, values=np.where(is_hidden, np.nan, table.values), originals=None)
