"""Time columns, and the label delays that they imply."""

from collections.abc import Hashable, Iterable
from datetime import timedelta

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.errors import InputError
from streamgauge.tabular.table import Table
from streamgauge.tabular.timestamps import TimeColumn, parse_times

# Smaller numbers are more likely row numbers or elapsed times than Unix times in early 1970.
_MIN_NUMERIC_TIMESTAMP = 1e7


def read_timestamps(table: Table, column: Hashable) -> TimeColumn:
    """Parse a column. Raise if it has numbers that are not timestamps."""
    if _is_numeric(table, column) and np.nanmax(table.column(column)) < _MIN_NUMERIC_TIMESTAMP:
        raise InputError(
            f"Column {column!r} has numbers that are too small for Unix times, but calendar and a "
            "delay that is a duration require timestamps. Convert the column to dates."
        )
    return parse_times(column, table.get_original_column(column))


def compute_label_delays(
    tables: Iterable[Table], time_column: Hashable, label_time: Hashable | timedelta
) -> FloatArray:
    """Return each row's delay in rows. ``label_time`` is a column, or a duration after each row.

    As in River, a label is learned before the first later row whose time is at least the label's.
    A label without a time has infinite delay.
    """
    event_parts, label_parts, kinds = [np.empty(0)], [np.empty(0)], set()
    for table in tables:
        if isinstance(label_time, timedelta):
            event_parts.append(_count_microseconds(read_timestamps(table, time_column)))
            label_parts.append(event_parts[-1] + label_time // timedelta(microseconds=1))
            continue
        for parts, column in ((event_parts, time_column), (label_parts, label_time)):
            if _is_numeric(table, column):
                parts.append(table.column(column))
                kind = "numbers"
            else:
                times = read_timestamps(table, column)
                parts.append(_count_microseconds(times))
                kind = "dates with a time zone" if times.format.is_aware else "dates without a zone"
            if not np.isnan(parts[-1]).all():
                kinds.add(kind)
    if len(kinds) > 1:
        mixture = " and ".join(sorted(kinds, reverse=True))
        raise InputError(f"time_column and label_time_column mix {mixture}. Use one kind.")
    events, labels = np.concatenate(event_parts), np.concatenate(label_parts)
    for row in np.flatnonzero(np.isnan(events))[:1]:
        raise InputError(f"time_column has no value in row {row}.")
    for row in np.flatnonzero(events[1:] < events[:-1])[:1]:
        raise InputError(f"time_column decreases at row {row + 1}. Sort the rows by time.")
    for row in np.flatnonzero(labels < events)[:1]:
        raise InputError(f"label_time_column is earlier than time_column in row {row}.")
    delays = np.maximum(np.searchsorted(events, labels) - np.arange(1.0, len(events) + 1), 0)
    return np.where(np.isnan(labels), np.inf, delays)


def _is_numeric(table: Table, column: Hashable) -> bool:
    if table.get_column_index(column) in table.categories:
        return False
    return not np.isnan(table.column(column)).all()  # a table stores dates as missing values


def _count_microseconds(times: TimeColumn) -> FloatArray:
    """Return the microseconds since 1970, which float64 represents exactly until the year 2255."""
    return np.round(times.values[:, 0] * 1e6)
