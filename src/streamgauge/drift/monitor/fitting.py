"""The engines of a monitor, from its parameters and a reference in any container."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.drift.index_columns import describe_index_columns, find_index_columns
from streamgauge.drift.monitor.checks.base import drop_missing
from streamgauge.drift.monitor.clock.calendar import find_calendar_columns, find_hour_column
from streamgauge.drift.monitor.clock.fitting import fit_volume_monitor, is_ordered_clock
from streamgauge.drift.monitor.clock.ticks import TickCounter, fit_tick_counter, select_period
from streamgauge.drift.monitor.clock.time_index import TimeIndex
from streamgauge.drift.monitor.encoding import encode_table
from streamgauge.drift.monitor.engine import Engine
from streamgauge.drift.monitor.groups import fitting as group_fitting
from streamgauge.drift.monitor.groups.labels import GroupLabels
from streamgauge.drift.monitor.groups.membership import GroupedEngine
from streamgauge.drift.monitor.groups.windows import MIN_BASELINE_ROWS
from streamgauge.drift.monitor.keyed_feed import KeyedFeed, add_hours, create_placeholder
from streamgauge.drift.monitor.reference.validation import (
    MIN_REFERENCE_ROWS,
    clip_values,
    prepare_reference,
)
from streamgauge.drift.monitor.settings import Settings, compute_digest
from streamgauge.drift.monitor.time_units import DAY
from streamgauge.errors import InputError, create_unknown_name_error, format_names
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.index_columns import is_identifier_name
from streamgauge.tabular.key_columns import (
    factorize_column,
    find_evident_times,
    list_columns,
    split_columns,
)
from streamgauge.tabular.schema import Schema
from streamgauge.tabular.timestamps import TimeColumn, infer_time_column

_VOLUME_SHARE = 0.1  # of the false-alarm budget
_GROUP_NAMES = {"device", "host", "machine", "site", "station", "store"}


class FeedFitter:
    """Fits a `KeyedFeed`, and collects its ``notes`` and a short reference's ``warning``."""

    def __init__(
        self, settings: Settings, time_column: Hashable, group_column: Hashable, is_partial: bool
    ) -> None:
        self.settings, self.is_partial = settings, is_partial
        self.time_column, self.group_column = time_column, group_column
        self.notes: list[str] = []
        self.warning: str | None = None

    def fit_feed(self, data: Any) -> KeyedFeed:
        """Return the feed's state before its first row."""
        reference = self._read_reference(data)
        schema, rows, times = reference.schema, reference.rows, reference.times
        settings, clock, hour_column = self.settings, None, None
        if times is not None:
            seconds = times.values.sum(axis=1)
            if not np.nanmax(seconds % DAY):
                numeric = [j for j in range(rows.shape[1]) if j not in schema.category_codes]
                hour_column = find_hour_column(rows, numeric, seconds)
            clock = times._replace(values=add_hours(times.values, rows, hour_column))
        if self.time_column is not None:
            budget = settings.false_alarm_every / (1 - _VOLUME_SHARE)
            settings = settings._replace(false_alarm_every=budget)
        engine: Engine | GroupedEngine
        ticks = None
        if reference.groups is None:
            engine, ticks = self._fit_engine(reference, clock, settings)
        else:
            engine = self._fit_grouped_engine(reference, clock, settings)
        index = times and TimeIndex(times.format)
        feed = KeyedFeed(engine, reference.input_columns, index, ticks, None, hour_column)
        if clock is None or self.time_column is None:
            return feed
        if is_ordered_clock(clock.values[:, 0]):
            budget = self.settings.false_alarm_every / _VOLUME_SHARE
            feed.volume = fit_volume_monitor(
                clock, budget, settings.relearn, engine.namespace, self.is_partial
            )
        else:
            self.notes.append(
                f"Volume is not monitored, because the reference's times in {self.time_column!r} "
                "are too few or do not increase. Sort the reference and the feed by time."
            )
        return feed

    def _read_reference(self, data: Any) -> _Reference:
        keys = [key for key in (self.time_column, self.group_column) if key is not None]
        others, columns = split_columns(data, keys) if keys else (as_table(data), {})
        input_columns = list_columns(data) if keys else others.columns
        times = others.times
        if self.time_column is None:
            times = find_evident_times(others)
        elif times is not None and times.format.name != self.time_column:
            times = None
        for key in keys:
            if key not in input_columns and not (times and times.format.name == key):
                raise create_unknown_name_error("column", key, input_columns)
        if self.time_column is not None:
            times = times or infer_time_column(self.time_column, columns[self.time_column])
            times = times._replace(format=times.format._replace(is_required=True))
        elif times is not None:
            times = times._replace(format=times.format._replace(is_required=False))
        if len(others) < MIN_REFERENCE_ROWS:
            raise InputError(
                f"reference must have at least {MIN_REFERENCE_ROWS} rows, got {len(others)}."
            )
        if (
            keys
            and len(find_index_columns(others.values, others.categories)) == others.column_count
        ):
            self.notes.append("Only the volume is monitored: no other column has measurements.")
            others = create_placeholder(others, keys[0])
        schema, groups = Schema(others), columns.get(self.group_column)
        return _Reference(schema, encode_table(schema, others, False), input_columns, times, groups)

    def _exclude_calendar(
        self, schema: Schema, rows: FloatArray, columns: list[int], clock: TimeColumn | None
    ) -> list[int]:
        if clock is None:
            return columns
        if self.time_column is None and is_ordered_clock(clock.values[:, 0]):
            # An evident column of datetimes stays in the rows, where it is encoded as missing.
            columns = [j for j in columns if schema.columns[j] != clock.format.name] or columns
        calendar = find_calendar_columns(rows, schema.columns, columns, clock.values[-len(rows) :])
        if not 0 < len(calendar) < len(columns):  # a sole periodic column is the measurement
            return columns
        names = format_names(schema.columns[j] for j in calendar)
        self.notes.append(f"Not monitored (functions of the time): {names}.")
        return [j for j in columns if j not in calendar]

    def _fit_engine(
        self, reference: _Reference, clock: TimeColumn | None, settings: Settings
    ) -> tuple[Engine, TickCounter | None]:
        schema, counter, ticks = reference.schema, None, None
        rows, columns, notes = prepare_reference(reference.rows, schema, settings.period)
        self.notes += notes
        columns = self._exclude_calendar(schema, rows, columns, clock)
        if names := _find_group_columns(rows, schema, columns):
            self.notes.append(
                f"{names[0]!r} may identify groups. A change in one of them can be missed unless "
                "that column is passed as group_column (--group-column)."
            )
        is_named = self.time_column is not None
        if clock and is_named and is_ordered_clock(clock.values[-len(rows) :, 0]):
            seconds = clock.values[-len(rows) :].sum(axis=1)
            counter, is_regular = fit_tick_counter(seconds)
            counter.convert_time(seconds[~np.isnan(seconds)][0] - counter.step)
            ticks = counter.convert_times(seconds)
            numeric = [j for j in columns if j not in schema.category_codes]
            if period := not settings.period and select_period(
                rows[:, numeric], ticks, counter.step
            ):
                settings = settings._replace(period=period)
                cycle = "weekly" if period * counter.step > 2 * DAY else "daily"
                self.notes.append(f"Detected a {cycle} cycle of {period:,} time steps.")
            elif not is_regular:
                counter = ticks = None
        engine = Engine(rows, columns, schema, settings, ticks)
        self.warning = engine.warning
        return engine, counter

    def _fit_grouped_engine(
        self, reference: _Reference, clock: TimeColumn | None, settings: Settings
    ) -> GroupedEngine:
        schema, name = reference.schema, self.group_column
        max_count = min(
            group_fitting.MAX_GROUPS, group_fitting.MAX_GROUP_COLUMNS // schema.column_count
        )
        labels = GroupLabels(name, max_count)
        groups = labels.get_indices(*factorize_column(reference.groups, name))
        if labels.is_full:
            raise InputError(
                f"group_column {name!r} has more than {max_count:,} groups, the limit for "
                f"{schema.column_count:,} other columns. Use fewer columns, or several monitors."
            )
        has_group = groups >= 0
        if has_group.sum() < max(MIN_REFERENCE_ROWS, 1.5 * len(labels.values)):
            raise InputError(
                f"group_column {name!r} has {len(labels.values):,} groups in {has_group.sum():,} "
                f"rows. It needs {MIN_REFERENCE_ROWS} rows or more, and values that repeat."
            )
        rows, groups = clip_values(reference.rows[has_group]), groups[has_group]
        counters = group_fitting.find_counter_columns(rows, groups, schema)
        if counters:
            self.notes.append(describe_index_columns(schema.columns[j] for j in counters))
        columns = [j for j in range(schema.column_count) if j not in counters]
        clock = clock and clock._replace(values=clock.values[has_group])
        columns = self._exclude_calendar(schema, rows, columns, clock)
        if not group_fitting.is_interleaved(groups):
            self.notes.append(
                f"Silent groups are not detected, because the reference is sorted by {name!r}. "
                "Sort the reference and the feed by time."
            )
        namespace = compute_digest(rows, schema, settings)
        seconds = clock.values.sum(axis=1) if clock and self.time_column is not None else None
        engine = group_fitting.fit_grouped_engine(
            labels, groups, rows, seconds, columns, schema, settings, namespace, self.is_partial
        )
        if engine.cycles:
            names = format_names(engine.columns[j] for j in engine.cycles.columns)
            self.notes.append(f"Detected a daily or weekly cycle in {names}.")
        return engine


def _find_group_columns(rows: FloatArray, schema: Schema, columns: list[int]) -> list[Hashable]:
    """Return the columns that are named like a device's, and have several repeating values."""
    return [
        name
        for j in columns
        if is_identifier_name(str(name := schema.columns[j])) or str(name).lower() in _GROUP_NAMES
        if 2 <= len(np.unique(drop_missing(rows[:, j]))) <= len(rows) / MIN_BASELINE_ROWS
    ]


class _Reference(NamedTuple):
    schema: Schema
    rows: FloatArray
    input_columns: tuple[Hashable, ...]
    times: TimeColumn | None
    groups: Any  # the caller's group column, or None
