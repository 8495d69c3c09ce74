"""Events for keys of dict rows that the reference does not have."""

from collections.abc import Hashable, Sequence

import numpy as np

from streamgauge.drift.event import Change, Event
from streamgauge.tabular.table import Table

type PendingColumns = list[tuple[int, Hashable]]
"""The first feed row and the name of each new column that has no event yet."""


def find_first_rows(table: Table, names: Sequence[Hashable], start_row: int) -> PendingColumns:
    """Return the first row with a value in each of ``names``. ``table`` begins at ``start_row``."""
    index_by_name = {name: j for j, name in enumerate(table.columns)}
    rows, positions, _ = table.list_entries([index_by_name[name] for name in names])
    first_rows = np.full(len(names), len(table))
    np.minimum.at(first_rows, positions, rows)
    return list(zip((start_row + first_rows).tolist(), names, strict=True))


def add_column_events(
    events: list[Event], pending: PendingColumns, start_row: int, stop_row: int
) -> tuple[list[Event], PendingColumns]:
    """Merge events for ``pending`` into the ``events`` of the rows ``start_row`` to ``stop_row``.

    A row has at most one event, so a new column is reported at the next row without another one.
    Also return the columns that remain pending.
    """
    by_row = {event.row: event for event in events}
    while pending:
        onset = min(first_row for first_row, _ in pending)
        row = max(onset, start_row)
        while row in by_row:
            row += 1
        if row >= stop_row:
            break
        names = tuple(name for first_row, name in pending if first_row <= row)
        changes = tuple(Change((name,), "new_column", 0.0, 1.0) for name in names)
        by_row[row] = Event(row, onset, names, "new_column", 1.0, changes)
        pending = [column for column in pending if column[0] > row]
    return [by_row[row] for row in sorted(by_row)], pending
