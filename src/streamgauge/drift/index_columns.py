"""Exclusion of index columns, whose distribution changes by construction, from monitoring."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.errors import format_names
from streamgauge.tabular.index_columns import has_unseen_categories, is_ordered_sequence

_MIN_VALUES = 8


def is_index_column(column: FloatArray, is_categorical: bool) -> bool:
    """Return whether a reference column looks like a row number, timestamp or identifier.

    >>> is_index_column(np.arange(100.0), False), is_index_column(np.arange(100.0) % 24, False)
    (True, False)
    """
    values = column[np.isfinite(column)]
    if len(values) < _MIN_VALUES:
        return False
    return has_unseen_categories(values) if is_categorical else is_ordered_sequence(values)


def find_index_columns(rows: FloatArray, categorical: Iterable[int]) -> list[int]:
    """Return the indices of the index columns. ``categorical`` lists the categorical columns."""
    categorical = set(categorical)
    return [j for j in range(rows.shape[1]) if is_index_column(rows[:, j], j in categorical)]


def describe_index_columns(names: Iterable[Hashable]) -> str:
    """Return the note that lists the excluded index columns."""
    return f"Not monitored (timestamps, counters or identifiers): {format_names(names)}."


class ColumnFilter:
    """Removes the ``ignored`` columns from rows, unless that would remove every column.

    Attributes
    ----------
    included, ignored
        Column indices in the input rows.
    categorical
        Indices of the categorical columns in the filtered rows.
    """

    def __init__(
        self, column_count: int, categorical: Iterable[int], ignored: Sequence[int]
    ) -> None:
        columns = range(column_count)
        self.included = [j for j in columns if j not in ignored] or [*columns]
        self.ignored = sorted({*columns} - {*self.included})
        self.categorical = [self.included.index(j) for j in categorical if j not in self.ignored]

    def select_columns(self, rows: FloatArray) -> FloatArray:
        """Return the included columns of ``rows``."""
        return np.take(rows, self.included, axis=1) if self.ignored else rows

    def to_input_indices(self, columns: Iterable[int]) -> tuple[int, ...]:
        """Map column indices in the filtered rows to indices in the input rows."""
        return tuple(self.included[j] for j in columns)
