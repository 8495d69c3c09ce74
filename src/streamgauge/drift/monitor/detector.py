"""A drift monitor with one false-alarm budget for all columns of a feed."""

import warnings
from collections.abc import Hashable
from dataclasses import replace
from itertools import islice
from typing import Any, Self

from streamgauge.array_types import FloatArray
from streamgauge.core.locking import Synchronized, synchronized
from streamgauge.drift.event import Event, Resolution, compute_event_id
from streamgauge.drift.monitor.clock.time_index import MAX_CHUNK_ROWS
from streamgauge.drift.monitor.encoding import encode_row, encode_table
from streamgauge.drift.monitor.engine import Engine
from streamgauge.drift.monitor.fitting import FeedFitter
from streamgauge.drift.monitor.groups.membership import GroupedEngine
from streamgauge.drift.monitor.incidents import IncidentLog
from streamgauge.drift.monitor.keyed_feed import KeyedFeed, replace_events
from streamgauge.drift.monitor.new_columns import (
    PendingColumns,
    add_column_events,
    find_first_rows,
)
from streamgauge.drift.monitor.reference.validation import (
    MIN_REFERENCE_ROWS,
    ShortReferenceWarning,
)
from streamgauge.drift.monitor.settings import Settings
from streamgauge.errors import InputError, check_count, check_number
from streamgauge.tabular.conversion import as_table


class Monitor(Synchronized):
    """Monitor every column of a feed, and raise one event for each change.

    It tests levels, spreads, correlations, missing values and categories, and checks for stuck,
    out-of-range and spiking values. It uses no labels, so it cannot detect a change in P(y|x)
    alone.

    Parameters
    ----------
    false_alarm_every : float, default=100_000
        The false-alarm budget. A stationary feed raises at most about one event in this many rows,
        over all columns and kinds of change. At least 100.
    period : int, optional
        The longest seasonal period in rows, such as 168 for hourly data with a weekly cycle. By
        default, it is detected in the reference.
    min_size : float, default=0.1
        Changes smaller than this many standard deviations are ignored. At most 2.
    relearn : bool or int, default=True
        After an event, fit a new reference on the rows that follow. An integer is their number,
        and True chooses it from the autocorrelation and period. False keeps the first reference.
        Until a changed column is relearned or has recovered, it is tested only for missing values,
        faults and another abrupt step. The other columns are monitored throughout.
    time_column : hashable, optional
        The column with each row's time: datetimes, date strings or Unix times. Daily and weekly
        cycles then follow the clock, outages and changes of rate raise "volume" events, and
        calendar columns are excluded. By default, an evident timestamp column only labels events
        and excludes calendar columns.
    group_column : hashable, optional
        The column that identifies each row's device, store or other group. Each group is compared
        with its own history, within the one budget. At most 20,000 groups, and 100,000 groups
        times columns.
    partial_feed : bool, default=False
        Whether the feed has only a part of the reference's traffic, such as some partitions of a
        topic. Its rate is then learned from its first rows, and a group is silent only after it
        has appeared.

    Attributes
    ----------
    rows : int
        The number of feed rows received.
    drift_detected : bool
        Whether the latest row raised an event.

    Examples
    --------
    >>> import numpy as np
    >>> random = np.random.default_rng(0)
    >>> monitor = Monitor().fit(random.normal(size=(2000, 3)))
    >>> feed = random.normal(size=(3000, 3))
    >>> feed[1000:, 2] += 5
    >>> [(event.row, event.onset, event.columns) for event in monitor.update_many(feed)]
    [(1007, 1000, (2,))]
    """

    def __init__(
        self,
        false_alarm_every: float = 100_000,
        period: int | None = None,
        *,
        min_size: float = 0.1,
        relearn: bool | int = True,
        time_column: Hashable = None,
        group_column: Hashable = None,
        partial_feed: bool = False,
    ) -> None:
        check_number("false_alarm_every", false_alarm_every, minimum=100, maximum=1e15)
        self.false_alarm_every = false_alarm_every
        self.period = None if period is None else check_count("period", period, 2)
        self.min_size = check_number("min_size", min_size, minimum=0, maximum=2)
        if not isinstance(relearn, bool):
            relearn = check_count("relearn", relearn, MIN_REFERENCE_ROWS)
        self.relearn = relearn
        for name, column in (("time_column", time_column), ("group_column", group_column)):
            if not isinstance(column, Hashable):
                raise InputError(f"{name} must be the name of one column, got {column!r}.")
        if time_column is not None and time_column == group_column:
            raise InputError(f"time_column and group_column are both {time_column!r}.")
        if period is not None and group_column is not None:
            raise InputError("period does not apply with group_column, which allows for any cycle.")
        self.time_column, self.group_column = time_column, group_column
        self.partial_feed = bool(partial_feed)
        self.rows, self.drift_detected = 0, False
        self._input_notes: tuple[str, ...] = ()
        self._pending_columns: PendingColumns = []
        self._engine: Engine | GroupedEngine | None = None
        self._feed: KeyedFeed | None = None  # only with times or groups

    @synchronized
    def fit(self, reference: Any) -> Self:
        """Fit the reference model, and start a new feed.

        Parameters
        ----------
        reference : array-like, data frame or list of dict
            At least 50 rows without drift, in time order.

        Returns
        -------
        Monitor
            This monitor.

        Warns
        -----
        ShortReferenceWarning
            If ``reference`` has too few rows to calibrate ``false_alarm_every``.
        """
        settings = Settings(self.false_alarm_every, self.period, self.min_size, self.relearn)
        fitter = FeedFitter(settings, self.time_column, self.group_column, self.partial_feed)
        feed = fitter.fit_feed(reference)
        self._engine, self._feed = feed.engine, feed if feed.keys or feed.time_index else None
        self._input_notes, self._pending_columns = tuple(fitter.notes), []
        self.rows, self.drift_detected = 0, False
        if warning := fitter.warning:
            warnings.warn(warning, ShortReferenceWarning, stacklevel=3)
        return self

    @property
    @synchronized
    def notes(self) -> tuple[str, ...]:
        """Messages about the current reference, such as its excluded columns and its period."""
        return self._input_notes + (self._engine.notes if self._engine else ())

    @property
    @synchronized
    def columns(self) -> tuple[Hashable, ...]:
        """The monitored columns."""
        return self._require_engine().columns

    @property
    @synchronized
    def changed(self) -> tuple[Hashable, ...]:
        """The changed columns, which are suspended until they are relearned or recover."""
        volume = self._feed and self._feed.volume
        is_changed = volume and volume.incidents.open_events
        return self._require_engine().changed + ((self.time_column,) if is_changed else ())

    @property
    def learning(self) -> bool:
        """Whether rows are being collected for a new reference."""
        return self.rows_to_learn > 0

    @property
    @synchronized
    def rows_to_learn(self) -> int:
        """The number of rows until a new reference is fitted, or 0 if none is pending."""
        engine = self._require_engine()
        return engine.rows_to_learn if isinstance(engine, Engine) else 0

    @property
    @synchronized
    def relearned(self) -> bool:
        """Whether a new reference has been fitted since the latest event."""
        engine = self._require_engine()
        return isinstance(engine, Engine) and engine.relearned

    @property
    @synchronized
    def period_(self) -> int | None:
        """The period in use, whether given or detected."""
        engine = self._require_engine()
        return engine.period if isinstance(engine, Engine) else None

    @property
    @synchronized
    def groups(self) -> tuple[Hashable, ...]:
        """The values of ``group_column`` so far, in order of first appearance."""
        engine = self._require_engine()
        return () if isinstance(engine, Engine) else tuple(engine.labels.values)

    @property
    @synchronized
    def open_incidents(self) -> tuple[Event, ...]:
        """The events that have no resolution yet, oldest first."""
        delayed = self._get_delayed_ids()
        events = (event for log in self._get_logs() for event in log.open_events)
        reported = (event for event in events if event.event_id not in delayed)
        return tuple(sorted(reported, key=lambda event: event.row))

    @synchronized
    def pop_resolutions(self) -> list[Resolution]:
        """Remove and return the resolutions since the previous call. The last 10,000 are kept.

        Returns
        -------
        list of Resolution
            One for each incident that has ended, in the order of their rows.
        """
        delayed, resolutions = self._get_delayed_ids(), list[Resolution]()
        for log in self._get_logs():
            for resolution in log.pop_resolutions():
                is_early = resolution.event_id in delayed
                (log.resolutions if is_early else resolutions).append(resolution)
        return sorted(resolutions, key=lambda item: (item.row, item.event_id))

    @synchronized
    def check_silence(self, elapsed_seconds: float) -> Event | None:
        """Report an outage of a live feed without waiting for its next row.

        Parameters
        ----------
        elapsed_seconds : float
            The time since the latest row arrived. Under 5 seconds is never an outage.

        Returns
        -------
        Event or None
            A "volume" event, once for each outage. The next row does not repeat it. Without
            ``time_column``, always None.
        """
        self._require_engine()
        check_number("elapsed_seconds", elapsed_seconds, minimum=0, maximum=1e10)
        volume = self._feed and self._feed.volume
        if volume and (event := volume.check_silence(float(elapsed_seconds), self.rows)):
            replace_events(volume.incidents, [event])
            return event
        return None

    def update(self, x: Any) -> Event | None:
        """Process one row.

        Parameters
        ----------
        x : dict or array-like
            The next row of the feed. In a dict, an absent key is a missing value, and a key that
            the reference does not have raises one "new_column" event and is otherwise ignored.

        Returns
        -------
        Event or None
            The event that the row raised, if any.
        """
        self._lock.acquire()  # faster than a with statement
        try:
            engine: Any = self._engine
            if engine is None:
                self._require_engine()
            feed, row = self._feed, self.rows
            if feed is None:
                if (engine.store_row or engine.bind_row_input())(id(x), row):
                    self.rows = engine.rows = row + 1
                    events = (
                        None if self.rows < engine.schedule.flush_row else engine.flush_buffer()
                    )
                else:
                    events = engine.add_row(self._encode_row(x))
                    self.rows = row + 1
                is_complete = not events
            else:
                events = None if feed.time_index is not None else engine.add_dict(x, row)
                if events is None:
                    x, timestamp, group = feed.split_row(x)
                    events = feed.add_row(self._encode_row(x), timestamp, group, row)
                self.rows = row + 1
                is_complete = not (events or feed.delayed_events) and feed.time_index is None
            if is_complete and not self._pending_columns:
                self.drift_detected = False
                return None
            events = self._complete_events(events or [], row)
            self.drift_detected = bool(events)
            return events[0] if events else None
        finally:
            self._lock.release()

    @synchronized
    def update_many(self, X: Any) -> list[Event]:
        """Process rows in order, as repeated calls to `update` would.

        Parameters
        ----------
        X : array-like, data frame or list of dict
            The next rows of the feed, with the columns of the reference.

        Returns
        -------
        list of Event
            The events that the rows raised.
        """
        engine = self._require_engine()
        schema = engine.schema
        if isinstance(X, list | tuple) and not X:
            return []
        feed, known_count, start_row = self._feed, len(schema.new_columns), self.rows
        table, times, groups = feed.split_table(X) if feed else (as_table(X), None, None)
        rows, events = encode_table(schema, table, True), []
        if names := list(islice(schema.new_columns, known_count, None)):
            self._pending_columns += find_first_rows(table, names, start_row)
        if feed is None and isinstance(engine, Engine):
            events = engine.add_rows(rows)
            self.rows += len(rows)
            events = self._complete_events(events, start_row)
        elif feed and groups:
            indices = (
                groups[0] if isinstance(engine, Engine) else engine.labels.get_indices(*groups)
            )
            for start in range(0, len(rows), MAX_CHUNK_ROWS):
                part = slice(start, start + MAX_CHUNK_ROWS)
                part_times = None if times is None else times[part]
                raised = feed.add_rows(rows[part], part_times, indices[part], self.rows)
                start_row, self.rows = self.rows, self.rows + len(rows[part])
                events += self._complete_events(raised, start_row)
        if len(rows):
            self.drift_detected = bool(events) and events[-1].row == self.rows - 1
        return events

    def _complete_events(self, events: list[Event], start_row: int) -> list[Event]:
        """Give each of the events since ``start_row`` its own row and its time, and add others."""
        if (feed := self._feed) is None:
            return self._report_new_columns(events, start_row)
        events = feed.assign_rows(events, start_row, self.rows)
        return feed.label_events(self._report_new_columns(events, start_row), start_row)

    def _get_logs(self) -> list[IncidentLog]:
        return self._feed.logs if self._feed else [self._require_engine().incidents]

    def _get_delayed_ids(self) -> set[str]:
        return {event.event_id for event in self._feed.delayed_events} if self._feed else set()

    def _encode_row(self, x: Any) -> FloatArray:
        """Encode a row, and record its keys that the reference lacks."""
        schema = self._require_engine().schema
        if (vector := schema.get_row_packer()(x)) is not None:
            return vector
        known_count = len(schema.new_columns)
        vector = encode_row(schema, x)
        if len(schema.new_columns) > known_count:
            names = islice(schema.new_columns, known_count, None)
            self._pending_columns += [(self.rows, name) for name in names]
        return vector

    def _report_new_columns(self, events: list[Event], start_row: int) -> list[Event]:
        """Add events for new columns to the ``events`` of the rows from ``start_row`` on."""
        if not self._pending_columns:
            return events
        engine = self._require_engine()
        events, self._pending_columns = add_column_events(
            events, self._pending_columns, start_row, self.rows
        )
        for i, event in enumerate(events):
            if event.kind == "new_column":
                event_id = compute_event_id(engine.namespace, event)
                events[i] = replace(event, event_id=event_id, severity="info")
                engine.incidents.add_resolution(Resolution(event_id, event.row, "ignored"))
        return events

    def _require_engine(self) -> Engine | GroupedEngine:
        if self._engine is None:
            raise InputError("Monitor is not fitted. Call fit(reference) first.")
        return self._engine
