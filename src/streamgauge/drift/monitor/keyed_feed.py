"""A feed whose rows have times or groups: it routes them to the engines, and labels the events."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.drift.event import Event
from streamgauge.drift.monitor.clock.ticks import TickCounter
from streamgauge.drift.monitor.clock.time_index import TimeIndex
from streamgauge.drift.monitor.clock.volume import VolumeMonitor
from streamgauge.drift.monitor.engine import Engine
from streamgauge.drift.monitor.groups.membership import GroupedEngine
from streamgauge.drift.monitor.incidents import IncidentLog
from streamgauge.drift.monitor.time_units import HOUR
from streamgauge.errors import InputError
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.key_columns import (
    check_group_value,
    factorize_column,
    read_optional_times,
    split_columns,
    split_row,
)
from streamgauge.tabular.table import Table
from streamgauge.tabular.timestamps import MISSING_TIME, Timestamp


@dataclass(eq=False)
class KeyedFeed:
    """The state of a monitor beyond its ``engine``.

    Attributes
    ----------
    input_columns
        The columns of the reference, including the named time and group columns.
    time_index
        Unless its format is required, the time column only labels events, and stays in the rows.
    hour_column
        If the times are dates, the index of an encoded column with the hour of the day.
    delayed_events
        A row raises at most one event. These wait for a row without one.
    """

    engine: Engine | GroupedEngine
    input_columns: tuple[Hashable, ...]
    time_index: TimeIndex | None = None
    ticks: TickCounter | None = None
    volume: VolumeMonitor | None = None
    hour_column: int | None = None
    delayed_events: list[Event] = field(default_factory=list)

    @property
    def keys(self) -> list[Hashable]:
        """The named time column and the group column, in this order, if they exist."""
        index, engine = self.time_index, self.engine
        keys = [index.format.name] if index and index.format.is_required else []
        return [*keys, engine.labels.column] if isinstance(engine, GroupedEngine) else keys

    @property
    def logs(self) -> list[IncidentLog]:
        """The incident log of each engine."""
        return [self.engine.incidents, *([self.volume.incidents] if self.volume else [])]

    def split_row(self, x: Any) -> tuple[Any, Timestamp, Any]:
        """Validate a row's keys. Return its other columns, its time and its group."""
        index, timestamp = self.time_index, MISSING_TIME
        if keys := self.keys:
            x, values = split_row(x, keys, self.input_columns)
            if self.engine.schema.columns[0] == keys[0]:
                x = {keys[0]: 0.0}
        else:
            values = [x.get(index.format.name) if index and hasattr(x, "get") else None]
        if index:
            timestamp = index.format.parse_value(values[0])
        if isinstance(self.engine, GroupedEngine):
            check_group_value(values[-1], keys[-1])
        return x, timestamp, values[-1]

    def split_table(self, X: Any) -> tuple[Table, FloatArray | None, tuple[IntArray, list[Any]]]:
        """Validate a batch's keys. Return its other columns, its times and its groups' codes."""
        index, keys, times = self.time_index, self.keys, None
        table, columns = split_columns(X, keys, self.input_columns) if keys else (as_table(X), {})
        if self.engine.schema.columns[0] in keys:
            table = create_placeholder(table, keys[0])
        if index and table.times is not None and table.times.format.name == index.format.name:
            times = table.times.values
            columns[index.format.name] = None
        for key in keys:
            if key not in columns and not table.is_open:
                raise InputError(f"X lacks the column {key!r}, which has the times or the groups.")
            columns.setdefault(key, [None] * len(table))
        if index and times is None:
            if index.format.is_required:
                times = index.format.parse_column(columns[index.format.name])
            else:
                times = read_optional_times(table, index.format)
        if not isinstance(self.engine, GroupedEngine):
            return table, times, (np.zeros(0, dtype=np.int64), [])
        return table, times, factorize_column(columns[keys[-1]], keys[-1])

    def add_row(
        self, vector: FloatArray, timestamp: Timestamp, group: Any, row: int
    ) -> list[Event]:
        """Process the feed row ``row``, and return its unlabeled events."""
        engine, (seconds, offset) = self.engine, timestamp
        if self.time_index:
            self.time_index.add_time(timestamp)
        if self.hour_column is not None:
            seconds += _get_hour_seconds(vector[self.hour_column]).item()
        if isinstance(engine, GroupedEngine):
            events = engine.add_row(engine.labels.get_index(group), vector, seconds + offset, row)
        else:
            tick = self.ticks.convert_time(seconds + offset) if self.ticks else None
            events = engine.add_row(vector, tick)
        if self.volume:
            events += self.volume.add_times(np.array([[seconds, offset]]), row)
        return events

    def add_rows(
        self, rows: FloatArray, times: FloatArray | None, groups: IntArray, start_row: int
    ) -> list[Event]:
        """Process at most `MAX_CHUNK_ROWS` rows, and return their unlabeled events."""
        engine, seconds, volume_events = self.engine, np.full(len(rows), np.nan), []
        if self.time_index and times is not None:
            self.time_index.add_times(times)
            times = add_hours(times, rows, self.hour_column)
            seconds = times[:, 0] + times[:, 1]
            volume_events = self.volume.add_times(times, start_row) if self.volume else []
        if isinstance(engine, GroupedEngine):
            events = engine.add_grouped_rows(groups, rows, seconds, start_row)
        else:
            events = engine.add_rows(
                rows, self.ticks.convert_times(seconds) if self.ticks else None
            )
        return events + volume_events

    def label_events(self, events: Sequence[Event], start_row: int) -> list[Event]:
        """Add times to the ``events`` and the resolutions of the rows from ``start_row``."""
        index = self.time_index
        labeled = [index.label_event(event) if index else event for event in events]
        for log in self.logs:
            if labeled:
                replace_events(log, labeled)
            resolutions, k = log.resolutions, len(log.resolutions) - 1
            while index and k >= 0 and (row := resolutions[k].row) >= start_row:
                resolutions[k], k = replace(resolutions[k], time=index.get_time(row, row)), k - 1
        return labeled

    def assign_rows(self, events: list[Event], start_row: int, stop_row: int) -> list[Event]:
        """Move each event to the first row from its own that has no other."""
        if not (events or self.delayed_events):
            return events
        queue = self.delayed_events + sorted(events, key=lambda event: event.row)
        assigned, row = [], start_row
        while queue and (row := max(row, queue[0].row)) < stop_row:
            assigned.append(replace(queue.pop(0), row=row))
            row += 1
        self.delayed_events = queue
        return assigned


def create_placeholder(table: Table, key: Hashable) -> Table:
    """Return a constant column named ``key``, for a feed of which only the volume is monitored."""
    return Table(np.zeros((len(table), 1)), (key,), is_open=table.is_open, times=table.times)


def replace_events(log: IncidentLog, events: Sequence[Event]) -> None:
    """Replace the open incidents of ``log`` by the ``events`` with their identifiers."""
    by_id = {event.event_id: event for event in events}
    log.open_events = [by_id.get(event.event_id, event) for event in log.open_events]


def add_hours(times: FloatArray, rows: FloatArray, hour_column: int | None) -> FloatArray:
    """Return C-ordered ``times``, plus the hours in a column of ``rows`` if there is one."""
    times = np.array(times, order="C")
    if hour_column is not None:
        times[:, 0] += _get_hour_seconds(rows[:, hour_column])
    return times


def _get_hour_seconds(hours: Any) -> FloatArray:
    return np.where((hours >= 0) & (hours <= 24), hours, np.nan) * HOUR
