"""Events for outages, changes of the arrival rate, and runs of missing times."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.state_binding import bind_state
from streamgauge.drift.event import Change, Event
from streamgauge.drift.monitor.clock import arrivals as arr
from streamgauge.drift.monitor.groups.engine import GroupEngine
from streamgauge.drift.monitor.groups.signals import MEAN
from streamgauge.drift.monitor.groups.state import GroupState
from streamgauge.drift.monitor.time_units import HOUR, HOURS_PER_WEEK
from streamgauge.tabular.timestamps import TimeFormat

MIN_SILENCE_SECONDS = 5.0
"""A live feed's transport may delay rows this long, whatever their rate."""

_MIN_RELEARNED_GAP = 20.0  # in mean intervals, since rows may now be lost at random
_RECOVERY_ROWS = 16  # an outage ends after this many rows without another
# The first possible day of the month, by month, of the Sunday on which daylight saving starts.
_SPRING_SUNDAYS = {3: (8, 25), 4: (1,), 9: (1, 24), 10: (1,)}


class VolumeMonitor(GroupEngine):
    """Tests the gaps between rows, and the mean intervals of blocks of rows as a single group.

    Intervals are in hours. ``interval`` is their mean in the reference. When the rate falls and is
    relearned, the limit on a gap rises in proportion.
    """

    def __init__(
        self,
        state: GroupState,
        arrivals: arr.Arrivals,
        time_format: TimeFormat,
        interval: float,
        relearn_rows: int,
        namespace: str,
    ) -> None:
        super().__init__(state, [time_format.name], relearn_rows, namespace)
        self.arrivals, self.format, self.interval = arrivals, time_format, interval
        self.outage_id, self.outage_row = "", 0  # the open outage, and the row of its last gap
        self.missing_id = ""

    def add_times(self, times: FloatArray, start_row: int) -> list[Event]:
        """Process the C-ordered timestamps of the feed rows from ``start_row``."""
        out, events = np.empty((len(times), arr.OUTPUT_SIZE)), []
        if self._measure_arrivals(times, out):
            blocks = np.flatnonzero(out[:, arr.INTERVAL] >= 0)
            is_gap = (out[:, arr.GAP] > 0) | (np.abs(out[:, arr.MISSING_RUN]) > 0)
            for index in np.flatnonzero(is_gap).tolist():
                earlier, blocks = np.split(blocks, [np.searchsorted(blocks, index)])
                events += self._add_blocks(out, earlier, start_row)
                events += self._check_row(start_row + index, times[index], out[index])
            events += self._add_blocks(out, blocks, start_row)
        self._close_outage(start_row + len(times) - 1)
        return events

    def check_silence(self, elapsed_seconds: float, row: int) -> Event | None:
        """Report an outage if no row follows ``row - 1`` for ``elapsed_seconds``."""
        seconds, offset = self.arrivals.cursor[[arr.WATERMARK, arr.OFFSET]].tolist()
        # Before the first row, the time of the week is unknown.
        starts = np.arange(HOURS_PER_WEEK) * HOUR if math.isnan(seconds) else [seconds + offset]
        gap = min(arr.measure_gap(self.arrivals, start, elapsed_seconds) for start in starts)
        if elapsed_seconds < MIN_SILENCE_SECONDS or not (event := self._add_gap(row, gap)):
            return None
        end, start = (self.format.to_datetime(seconds + x, offset) for x in (elapsed_seconds, 0))
        return replace(event, time=end, onset_time=start)

    @cached_property
    def _measure_arrivals(self) -> Callable[..., int]:
        return bind_state(arr.measure_arrivals, self.arrivals, np.zeros((2, 2)), np.zeros((2, 2)))

    def _add_blocks(self, out: FloatArray, indices: IntArray, start_row: int) -> list[Event]:
        if not len(indices):
            return []
        intervals, rows = out[indices, arr.INTERVAL : arr.INTERVAL + 1] / HOUR, start_row + indices
        groups, end_row = np.zeros_like(indices), self.outage_row + _RECOVERY_ROWS
        # An outage's resolution depends on the rate at its last row.
        split = int(np.searchsorted(rows, end_row, "right")) if self.outage_id else len(rows)
        events = self.add_rows(groups[:split], intervals[:split], rows[:split])
        if split < len(rows):
            self._close_outage(end_row)
            events += self.add_rows(groups[split:], intervals[split:], rows[split:])
        return events

    def _check_row(self, row: int, timestamp: FloatArray, outputs: FloatArray) -> list[Event]:
        gap, start, _, run_length = outputs.tolist()
        if run_length > 0:
            change = Change(self.names, "missing", 0.0, 1.0)
            event = self._open_incident(row, row + 1 - int(run_length), [change], None, "critical")
            self.missing_id = event.event_id
            return [event]
        if run_length < 0:
            self._resolve_incident(self.missing_id, row, "recovered")
        seconds, offset = timestamp.tolist()
        onset_time = self.format.to_datetime(start, offset)
        if onset_time and not self.format.is_aware and seconds - start >= HOUR:
            change_time = self.format.to_datetime(start + 3 * HOUR, 0) or onset_time
            first_days = _SPRING_SUNDAYS.get(change_time.month, ())
            is_candidate = any(0 <= change_time.day - day < 7 for day in first_days)
            if is_candidate and change_time.weekday() == 6 and change_time.hour <= 6:
                gap *= 1 - HOUR / (seconds - start)
        outage = self._add_gap(row, gap)
        return [replace(outage, onset_time=onset_time)] if outage else []

    def _add_gap(self, row: int, gap: float) -> Event | None:
        """Return the event of a gap beyond the limit, unless it continues an open outage."""
        self._close_outage(row - 1)
        interval = self.state.parameters.item(0, 0, MEAN)
        if math.isnan(interval):  # the rate of a partial feed is not known yet
            return None
        limit = self.arrivals.limits[arr.MAX_GAP]
        if interval > self.interval:
            limit = max(limit * interval / self.interval, _MIN_RELEARNED_GAP * interval * HOUR)
        if not gap > limit:
            return None
        self.outage_row = row
        if self.outage_id or self.suspensions:
            return None
        change = Change(self.names, "volume", 1 / (interval or self.interval), 0.0)
        event = self._open_incident(row, row, [change], None, "critical")
        self.outage_id = event.event_id
        return event

    def _close_outage(self, row: int) -> None:
        if self.outage_id and row >= (end_row := self.outage_row + _RECOVERY_ROWS):
            is_slower = self.state.parameters.item(0, 0, MEAN) > 2 * self.interval
            self._resolve_incident(
                self.outage_id, end_row, "relearned" if is_slower else "recovered"
            )
            self.outage_id = ""
