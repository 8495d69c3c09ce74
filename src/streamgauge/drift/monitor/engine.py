"""The monitor of one feed of encoded rows: its buffer, periodic tasks and incidents."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.drift.event import Event, compute_event_id
from streamgauge.drift.monitor.checks.base import drop_missing
from streamgauge.drift.monitor.checks.check_set import CheckSet, fit_check_set
from streamgauge.drift.monitor.incidents import SEVERITIES, IncidentLog, compute_severity
from streamgauge.drift.monitor.reference.dependence import CALIBRATION_ROWS
from streamgauge.drift.monitor.reference.model import fit_reference_model
from streamgauge.drift.monitor.reference.recalibration import (
    RECALIBRATION_COUNT,
    RECALIBRATION_INTERVAL,
)
from streamgauge.drift.monitor.reference.validation import (
    check_reference_size,
    clip_values,
    estimate_relearn_rows,
)
from streamgauge.drift.monitor.repeated_change import MIN_STEP_DURATION
from streamgauge.drift.monitor.row_input import bind_row_input
from streamgauge.drift.monitor.schedule import Schedule
from streamgauge.drift.monitor.settings import Settings, compute_digest
from streamgauge.drift.monitor.state import CHECK_INTERVAL, MonitorState
from streamgauge.drift.monitor.window_sums import bind_kernel
from streamgauge.tabular.schema import Schema

# The ring buffer holds a history, for estimating onsets and sizes, and one unprocessed chunk.
MIN_HISTORY_ROWS, CHUNK_ROWS = 4096, 2048
_INITIAL_BUFFER_ROWS, _GROWTH_FACTOR = 128, 8
_REPEATED_CHANGE_ROWS = 1024
_KERNEL_NAMES = "_process_rows", "store_row"


def _is_spike(event: Event) -> bool:
    return all(change.kind == "spike" for change in event.changes)


class Engine:
    """Tests one feed against ``reference``. It validates no input, and has no lock.

    ``reference`` and ``columns`` are as `prepare_reference` returns them. ``ticks`` holds each
    row's clock time, in units of the usual interval, and sets its seasonal phase. Ticks may skip or
    repeat values. If the reference has them, every row requires one.

    Attributes
    ----------
    rows
        The number of rows received.
    incidents
        The open incidents and unread resolutions.
    notes
        Messages about the current reference.
    store_row
        If it is bound, a faster way to buffer a row without a tick: see `row_input`. The caller
        then increments ``rows``, and calls `flush_buffer` from ``schedule.flush_row`` on.
    """

    _process_rows: Callable[[int, int], int] | None
    store_row: Callable[[int, int], bool] | None

    def __init__(
        self,
        reference: FloatArray,
        columns: list[int],
        schema: Schema,
        settings: Settings,
        ticks: np.ndarray | None = None,
    ) -> None:
        if ticks is not None:
            reference = np.column_stack([reference, ticks])
        self.settings, self.schema = settings, schema
        self.namespace = compute_digest(reference, schema, settings)
        self.rows = self._processed_rows = 0
        self._first_reference_rows = len(reference)
        self.incidents = IncidentLog()
        self._buffer = np.zeros((_INITIAL_BUFFER_ROWS, reference.shape[1]))
        self._fit_state(reference, columns, None)
        relearn = settings.relearn
        relearn_rows = (
            estimate_relearn_rows(self._state.model) if isinstance(relearn, bool) else relearn
        )
        # The last rows are excluded from a new reference, since a step in them is undetected yet.
        self._relearn_delay = relearn_rows + MIN_STEP_DURATION

    @property
    def has_ticks(self) -> bool:
        """Whether the last column of the buffer and of the reference holds ticks."""
        return bool(self._buffer.shape[1] > self.schema.column_count)

    @property
    def history_rows(self) -> int:
        """The number of processed rows that the buffer keeps."""
        return max(MIN_HISTORY_ROWS, self._relearn_delay if self.settings.relearn else 0)

    @property
    def columns(self) -> tuple[Hashable, ...]:
        """The monitored columns."""
        return tuple(self.schema.columns[j] for j in self._state.monitored_columns)

    @property
    def changed(self) -> tuple[Hashable, ...]:
        """The columns that are suspended until they are relearned or recover."""
        return tuple(self.schema.columns[j] for j in self._state.changed_columns)

    @property
    def rows_to_learn(self) -> int:
        """The number of rows until a new reference is fitted, or 0 if none is pending."""
        return self.schedule.deadlines.get("relearn", self.rows) - self.rows

    @property
    def relearned(self) -> bool:
        """Whether a new reference has been fitted since the latest event."""
        return self._state.start_row > 0 and self._state.last_event_row < 0

    @property
    def period(self) -> int | None:
        """The period in use, whether given or detected."""
        return self._state.model.period

    @property
    def warning(self) -> str | None:
        """A message if the current reference is too short for the false-alarm budget."""
        return check_reference_size(self._state.model, self.settings.false_alarm_every, self.schema)

    def add_row(self, vector: FloatArray, tick: int | None = None) -> list[Event]:
        """Add one encoded row, and return the event that it raised, if any."""
        row, buffer = self.rows, self._buffer
        if row == len(buffer):
            buffer = self._grow_buffer(row + 1)
        if tick is None:
            buffer[row % len(buffer)] = vector
        else:
            target = buffer[row % len(buffer)]
            target[:-1], target[-1] = vector, tick
        self.rows = row = row + 1
        return self.flush_buffer() if row >= self.schedule.flush_row else []

    def add_rows(self, rows: FloatArray, ticks: np.ndarray | None = None) -> list[Event]:
        """Add encoded rows, and return the events that they raised."""
        if ticks is not None:
            rows = np.column_stack([rows, ticks])
        if self.rows + len(rows) > len(self._buffer):
            self._grow_buffer(self.rows + len(rows))
        capacity, events = len(self._buffer), []
        while len(rows):
            start = self.rows % capacity
            count = min(len(rows), CHUNK_ROWS, capacity - start)
            self._buffer[start : start + count], rows = rows[:count], rows[count:]
            self.rows += count
            if self.rows >= self.schedule.flush_row:
                events += self.flush_buffer()
        return events

    def _grow_buffer(self, row_count: int) -> FloatArray:
        """Make room for ``row_count`` rows. The buffer wraps around only at its full size."""
        old, capacity = self._buffer, self.history_rows + CHUNK_ROWS
        if len(old) < capacity:
            self._buffer = np.zeros(
                (min(max(row_count, _GROWTH_FACTOR * len(old)), capacity), old.shape[1])
            )
            self._buffer[: len(old)] = old
            self._unbind_kernels()
        return self._buffer

    def _fit_state(self, rows: FloatArray, columns: list[int], checks: CheckSet | None) -> None:
        """Replace the state, the schedule and the notes. The earlier ``checks`` continue."""
        settings, start_row = self.settings, self._processed_rows
        budget, categorical = settings.false_alarm_every, set(self.schema.category_codes)
        model = fit_reference_model(
            rows,
            columns,
            categorical,
            budget,
            settings.period,
            self.has_ticks,
            self._first_reference_rows,
        )
        checks = fit_check_set(model.signal_model, rows, budget, start_row, checks)
        self._state = MonitorState(
            model, checks, rows, start_row, settings.min_size, bool(settings.relearn)
        )
        self.schedule = Schedule()
        self._unbind_kernels()
        if self._needs_recalibration():
            self.schedule.set_deadline("recalibrate", start_row + RECALIBRATION_INTERVAL)
        self.notes: tuple[str, ...] = ()
        if model.period and not settings.period:
            self.notes += (f"Detected a period of {model.period:,} rows.",)
        if warning := self.warning:
            self.notes += (warning,)

    def _get_new_reference(self) -> FloatArray:
        return self._get_recent_rows(self._relearn_delay)[:-MIN_STEP_DURATION]

    def _relearn_reference(self) -> None:
        last_row = self._processed_rows - 1
        self.incidents.resolve_incidents(last_row, "recovered", _is_spike)
        self.incidents.resolve_incidents(last_row, "relearned", lambda _: True)
        state = self._state
        self._fit_state(self._get_new_reference(), state.monitored_columns, state.checks)

    def _open_incident(self, event: Event) -> Event:
        """Return ``event`` with its identifier and severity."""
        severities = []
        for change in event.changes:
            column = self._state.reference[:, self.schema.columns.index(change.columns[0])]
            values = drop_missing(column)
            severities.append(compute_severity(change, float(values.std()) if len(values) else 0))
        event_id = compute_event_id(self.namespace, event)
        event = replace(event, event_id=event_id, severity=max(severities, key=SEVERITIES.index))
        self.incidents.open_incident(event)
        return event

    def _resolve_recovered_incidents(self) -> None:
        # An incident stays open for at least one row, so that its resolution follows its event.
        changed, last_row = set(self.changed), self._processed_rows - 1
        self.incidents.resolve_incidents(
            last_row,
            "recovered",
            lambda event: (
                event.row < last_row
                and all(
                    change.kind == "spike" or changed.isdisjoint(change.columns)
                    for change in event.changes
                )
            ),
        )

    def _bind_kernel(self) -> Callable[[int, int], int]:
        state = self._state
        self._process_rows = bind_kernel(
            state.model.signal_model, state.window_sums, state.checks, self._buffer
        )
        return self._process_rows

    def bind_row_input(self) -> Callable[[int, int], bool]:
        """Return the function for `store_row`, and set that attribute if it can accept a row."""
        wraps_around = len(self._buffer) == self.history_rows + CHUNK_ROWS
        self.store_row = bind_row_input(self.schema, self._buffer, wraps_around)
        return self.store_row or (lambda address, row: False)

    def _unbind_kernels(self) -> None:
        self._process_rows = self.store_row = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)
        self._unbind_kernels()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _KERNEL_NAMES}

    def flush_buffer(self) -> list[Event]:
        """Process the buffered rows, stopping at each alarm and each deadline."""
        events, capacity, rows = [], len(self._buffer), self.rows
        while (processed := self._processed_rows) < rows:
            # Conditional expressions are faster than min() on this per-row path.
            start, deadline = processed % capacity, self.schedule.next_deadline
            stop = start + (rows if rows < deadline else deadline) - processed
            stop = stop if stop < capacity else capacity
            rows_to_test = (self._process_rows or self._bind_kernel())(start, stop)
            if rows_to_test:
                self._processed_rows = processed = processed + stop - start
            else:
                self._processed_rows = self._state.start_row + self._state.row_count
            if rows_to_test and processed < deadline:
                test_row = processed + rows_to_test
                self.schedule.flush_row = test_row if test_row < deadline else deadline
            elif event := self._run_due_tasks(is_alarm=not rows_to_test):
                events.append(event)
        return events

    def _run_due_tasks(self, is_alarm: bool) -> Event | None:
        """Handle an alarm, then run the due tasks. Each step may reschedule the later ones."""
        schedule, row_count = self.schedule, self._processed_rows
        thresholds = self._state.window_sums.thresholds.copy()
        event = self._handle_alarm() if is_alarm else None
        if any(schedule.is_due(task, row_count) for task in ("check_changes", "relearn")):
            event = event or self._detect_repeated_changes()
            if is_final := schedule.is_due("relearn", row_count):
                onset = row_count - self._relearn_delay
                self._state.defer_unreported_changes(self._get_new_reference(), onset, self.schema)
            event = self._state.report_deferred_changes(event, is_final)
        event = event and self._open_incident(event)
        if schedule.is_due("recalibrate", row_count):
            self._recalibrate_thresholds()
        if schedule.is_due("check_changes", row_count):
            self._check_recovery()
        if schedule.is_due("relearn", row_count):
            self._relearn_reference()
        elif not np.array_equal(thresholds, self._state.window_sums.thresholds):
            self._unbind_kernels()
        return event

    def _handle_alarm(self) -> Event | None:
        if "check_changes" not in self.schedule.deadlines:
            self.schedule.set_deadline("check_changes", self._processed_rows + CHECK_INTERVAL)
        history = self._get_recent_rows(self.history_rows)
        event = self._state.handle_alarm(history, self.schema)
        if (event and not _is_spike(event)) or (
            self._state.active_changes and "relearn" not in self.schedule.deadlines
        ):
            self._restart_relearning()
        return event

    def _detect_repeated_changes(self) -> Event | None:
        if not self._state.active_changes:
            return None
        is_final = self.schedule.is_due("relearn", self._processed_rows)
        rows = self._get_recent_rows(max(_REPEATED_CHANGE_ROWS, is_final * self._relearn_delay))
        has_changed, event = self._state.detect_repeated_changes(rows, self.schema)
        if has_changed:
            self._restart_relearning()
        return event

    def _restart_relearning(self) -> None:
        if self.settings.relearn:
            self.schedule.set_deadline("relearn", self._processed_rows + self._relearn_delay)

    def _extends_reference(self) -> bool:
        """Return whether the feed's rows still add to a short reference's thresholds."""
        state = self._state
        row_count = state.model.row_count + state.row_count - 2 * RECALIBRATION_INTERVAL
        is_short = max(self._first_reference_rows, row_count) < CALIBRATION_ROWS
        # With a period, the phase would jump from the reference to the feed.
        return is_short and state.last_event_row < 0 and not state.model.period

    def _needs_recalibration(self) -> bool:
        state = self._state
        is_early = state.row_count < RECALIBRATION_COUNT * RECALIBRATION_INTERVAL
        return is_early and (len(state.recalibrator.score_indices) > 0 or self._extends_reference())

    def _recalibrate_thresholds(self) -> None:
        # The latest rows do not extend the reference, since a change in them is undetected yet.
        count = self._state.row_count if self._extends_reference() else RECALIBRATION_INTERVAL
        earlier, recent = np.split(self._get_recent_rows(count), [-RECALIBRATION_INTERVAL])
        self._state.recalibrate_thresholds(recent, earlier)
        if self._needs_recalibration():
            deadline = self._processed_rows + RECALIBRATION_INTERVAL
            self.schedule.set_deadline("recalibrate", deadline)
        else:
            self.schedule.cancel_task("recalibrate")

    def _check_recovery(self) -> None:
        self._state.resume_monitoring(self._get_recent_rows)
        self._resolve_recovered_incidents()
        if self._state.active_changes or self._state.deferred_changes or self.incidents.open_events:
            self.schedule.set_deadline("check_changes", self._processed_rows + CHECK_INTERVAL)
        else:
            self.schedule.cancel_task("check_changes")
        if not self._state.active_changes:
            self.schedule.cancel_task("relearn")

    def _get_recent_rows(self, count: int) -> FloatArray:
        """Return a clipped copy of up to ``count`` most recently processed rows."""
        count = min(count, self._processed_rows, self.history_rows)
        indices = np.arange(self._processed_rows - count, self._processed_rows)
        return clip_values(self._buffer.take(indices % len(self._buffer), axis=0))
