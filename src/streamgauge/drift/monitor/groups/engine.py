"""The monitor of the columns of many groups: incidents, their recovery, and relearning."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.state_binding import bind_state
from streamgauge.drift.event import Change, Event, ResolutionReason, Severity, compute_event_id
from streamgauge.drift.monitor.groups import alarms
from streamgauge.drift.monitor.groups import signals as sig
from streamgauge.drift.monitor.groups import state as st
from streamgauge.drift.monitor.groups import windows as win
from streamgauge.drift.monitor.groups.diagnosis import RecentRows, get_signals, measure_change
from streamgauge.drift.monitor.incidents import SEVERITIES, IncidentLog, compute_severity

WARM_UP_ROWS = 16
"""A group's columns are tested once it has this many rows."""

RECOVERY_ROWS = 32
"""A changed column is checked this often, in rows of its group, and on this many rows."""

_MIN_RECOVERABLE_SHIFT = 0.1  # about 0.6 standard deviations; a smaller change is relearned
_MAX_LEVEL_RANGE = 4.0  # in standard deviations; a larger range over one cycle is a changed cycle


def get_relearn_rows(relearn: bool | int) -> int:
    """Convert the ``relearn`` parameter of `Monitor` to the ``relearn_rows`` of an engine."""
    return st.HISTORY_ROWS * relearn if isinstance(relearn, bool) else relearn


@dataclass
class Suspension:
    """A changed column of some groups. With one group, the fields ``*_row`` count its rows."""

    event_id: str  # empty if the change is not reported
    groups: IntArray
    column: int
    role: int
    shift: float
    onset: int
    check_row: int
    relearn_row: int
    # The range of the column's level since the last attempt to relearn, in standard deviations.
    min_level: float = math.inf
    max_level: float = -math.inf


class GroupEngine:
    """Tests the columns ``names`` of each group. It validates no input, and has no lock.

    ``relearn_rows`` is the number of a group's rows after which a change is relearned, or 0.

    Attributes
    ----------
    warm_ups
        By group and column, the group's row count from which a new baseline is being collected.
    """

    _process_rows: Callable[..., int] | None = None

    def __init__(
        self, state: st.GroupState, names: Sequence[Hashable], relearn_rows: int, namespace: str
    ) -> None:
        self.state, self.names, self.relearn_rows = state, tuple(names), relearn_rows
        self.namespace, self.incidents = namespace, IncidentLog()
        self.suspensions: list[Suspension] = []
        self.warm_ups: dict[int, dict[int, int]] = {}

    def add_rows(self, groups: IntArray, values: FloatArray, rows: IntArray) -> list[Event]:
        """Process C-ordered ``values``, with each one's group and feed row. Return the events."""
        events, index, counters = [], 0, self.state.counters
        while index < len(groups):
            index = (self._process_rows or self._bind_kernel())(groups, values, rows, index)
            if flags := counters.item(st.FLAGS):
                events += self._run_tasks(flags, groups.item(index - 1), rows.item(index - 1))
        return events

    def __getstate__(self) -> dict[str, Any]:
        """Return the attributes, except the kernels that are bound to this instance."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def _bind_kernel(self) -> Callable[..., int]:
        indices, values = np.zeros(2, dtype=np.int64), np.zeros((2, 2))
        self._process_rows = bind_state(st.process_rows, self.state, indices, values, indices, 0)
        return self._process_rows

    def _get_label(self, group: int) -> Hashable:
        """Return the `Event.group` of a group."""
        return None

    def _get_categories(self, column: int) -> Sequence[str]:
        """Return the categories that the codes of ``column`` index."""
        return ()

    def _get_cycle_length(self, column: int) -> int:
        """Return a group's rows in one subtracted cycle of ``column``, or 0 if it has none."""
        return 0

    def _is_reported(self, finding: alarms.Finding, change: Change, row: int) -> bool:
        """Return whether a change raises an event. Otherwise it is only relearned."""
        return True

    def _run_tasks(self, flags: int, group: int, row: int) -> list[Event]:
        state, events = self.state, []
        if flags & st.GROUP_ALARM:
            events += self._report_findings(alarms.diagnose_group_alarm(state, group), row)
        if flags & st.COMMON_ALARM:
            events += self._report_findings(alarms.diagnose_common_alarm(state, row), row)
        if flags & st.ROUNDS_FULL and state.tests.reference_group_count > 1:
            is_inactive = (
                state.common_tests.series[0, : -sig.SIGNALS_PER_COLUMN, win.IS_ACTIVE] == 0
            )
            for signal in np.flatnonzero(is_inactive).tolist():
                alarms.fit_common_series(state, signal)
        if flags & (st.GROUP_DEADLINE | st.FEED_DEADLINE):
            for suspension in list(self.suspensions):
                is_common = len(suspension.groups) > 1
                if is_common or suspension.groups[0] == group:
                    position = row if is_common else state.cursors.item(group, st.ROW_COUNT)
                    if position >= suspension.check_row:
                        self._check_suspension(suspension, position, row)
            if group >= 0:
                self._finish_warm_ups(group)
        if flags & ~st.ROUNDS_FULL:
            self._update_deadlines(group)
        return events

    def _report_findings(self, findings: list[alarms.Finding], row: int) -> list[Event]:
        """Suspend the columns. Return an event for the common changes, and one for the others."""
        events = []
        for is_common in (True, False):
            selected = [finding for finding in findings if finding.is_common == is_common]
            reported, severities = {}, []
            for column, role, onset, recent in selected:
                name, categories = self.names[column], self._get_categories(column)
                change, deviation = measure_change(recent, role, onset, name, categories)
                finding = alarms.Finding(column, role, onset, recent)
                suspension = self._suspend_column(finding, row)
                if self._is_reported(finding, change, row):
                    reported[change] = suspension
                    severities.append(compute_severity(change, deviation))
            if reported:
                first = next(iter(reported.values()))
                label = None if is_common else self._get_label(first.groups.item(0))
                severity = max(severities, key=SEVERITIES.index)
                events.append(self._open_incident(row, first.onset, [*reported], label, severity))
                for suspension in reported.values():
                    suspension.event_id = events[-1].event_id
        return events

    def _open_incident(
        self, row: int, onset: int, changes: list[Change], label: Hashable, severity: Severity
    ) -> Event:
        columns = tuple(dict.fromkeys(change.columns[0] for change in changes))
        kind, size = changes[0].kind, changes[0].size
        event = Event(row, onset, columns, kind, size, (*changes,), group=label, severity=severity)
        event = replace(event, event_id=compute_event_id(self.namespace, event))
        self.incidents.open_incident(event)
        return event

    def _resolve_incident(self, event_id: str, row: int, reason: ResolutionReason) -> None:
        self.incidents.resolve_incidents(row, reason, lambda event: event.event_id == event_id)

    def _suspend_column(self, finding: alarms.Finding, row: int) -> Suspension:
        column, role, onset, recent = finding
        alarms.suspend_series(self.state, finding)
        groups = recent.groups
        position = row if finding.is_common else self.state.cursors.item(groups[0], st.ROW_COUNT)
        suspension = Suspension(
            event_id="",
            groups=groups,
            column=column,
            role=role,
            shift=float(recent.measure_shifts(role, recent.rows >= onset)[0].mean()),
            onset=onset,
            check_row=position + RECOVERY_ROWS * len(groups),
            relearn_row=position
            + max(self.relearn_rows, self._get_cycle_length(column)) * len(groups),
        )
        self.suspensions.append(suspension)
        return suspension

    def _check_suspension(self, suspension: Suspension, position: int, row: int) -> None:
        """Resume a column that has recovered, relearn one that is due, or check again later."""
        recent = RecentRows(self.state, suspension.groups, suspension.column)
        is_last = np.arange(st.HISTORY_ROWS) >= st.HISTORY_ROWS - RECOVERY_ROWS
        is_selected = is_last & (recent.rows >= suspension.onset)
        shifts = recent.measure_shifts(suspension.role, is_selected)[0]
        is_empty = np.isnan(recent.values[is_selected]).all()
        is_stuck = recent.is_stuck(RECOVERY_ROWS // 2)
        has_fault = is_stuck or (is_empty and suspension.role != sig.MISSING) or not len(shifts)
        has_fault |= not self._check_cycle(suspension, recent, position)
        is_large = abs(suspension.shift) > _MIN_RECOVERABLE_SHIFT
        tolerance = abs(suspension.shift) / (3 if is_large else 6)
        reason: ResolutionReason
        if not has_fault and abs(shifts.mean()) < tolerance and (is_large or not self.relearn_rows):
            alarms.resume_series(self.state, suspension.groups, suspension.column)
            if suspension.role >= sig.REPEAT or recent.column_type == sig.CATEGORICAL:
                alarms.allow_runs(self.state, recent, suspension.column, suspension.role)
            reason = "recovered"
        elif (
            self.relearn_rows and position >= suspension.relearn_row and not (has_fault or is_empty)
        ):
            self._start_warm_ups(recent, suspension.column, suspension.onset)
            reason = "relearned"
        else:
            suspension.check_row = position + RECOVERY_ROWS * len(suspension.groups)
            return
        if self._get_cycle_length(suspension.column):
            alarms.allow_changed_cycle(self.state, suspension.groups, suspension.column)
        self.suspensions = [other for other in self.suspensions if other is not suspension]
        if all(other.event_id != suspension.event_id for other in self.suspensions):
            self._resolve_incident(suspension.event_id, row, reason)

    def _check_cycle(self, suspension: Suspension, recent: RecentRows, position: int) -> bool:
        """Return whether the recent rows represent the column's whole cycle.

        A long cycle must have just passed at a constant level. Otherwise its shape has changed, and
        the column would recover or be relearned only to raise another event in the next cycle.
        """
        length = self._get_cycle_length(suspension.column)
        if length <= st.HISTORY_ROWS or suspension.role >= sig.REPEAT:
            return True
        level = recent.measure_level(RECOVERY_ROWS)
        suspension.min_level = min(suspension.min_level, level)
        suspension.max_level = max(suspension.max_level, level)
        if position < suspension.relearn_row:
            return False
        if suspension.max_level - suspension.min_level <= _MAX_LEVEL_RANGE:
            return True
        suspension.min_level, suspension.max_level = math.inf, -math.inf
        suspension.relearn_row = position + length * len(suspension.groups)
        return False

    def _start_warm_ups(self, recent: RecentRows, column: int, onset: int) -> None:
        """Learn ``column`` from the rows after ``onset``, now or once a group has enough."""
        starts = self.state.cursors[recent.groups, st.ROW_COUNT] - (recent.rows > onset).sum(axis=1)
        for group, start in zip(recent.groups.tolist(), starts.tolist(), strict=True):
            self.warm_ups.setdefault(group, {})[column] = start
            self._finish_warm_ups(group)
            self._update_deadlines(group)

    def _finish_warm_ups(self, group: int) -> None:
        state, starts = self.state, self.warm_ups.get(group, {})
        row_count, groups = state.cursors.item(group, st.ROW_COUNT), np.array([group])
        for column, start in list(starts.items()):
            if row_count - start >= WARM_UP_ROWS:
                values = st.get_history(state, groups, column)[0, start - row_count :]
                fitted = sig.fit_column(int(state.column_types[column]), values)
                state.parameters[group, column] = fitted.parameters
                state.tests.series[group, get_signals(column)] = fitted.series
                st.restart_series(state.tests, groups, get_signals(column))
                del starts[column]
        if not starts:
            self.warm_ups.pop(group, None)

    def _update_deadlines(self, group: int) -> None:
        """Make the kernel stop at the next task of ``group``, and at the next common one."""
        own = [start + WARM_UP_ROWS for start in self.warm_ups.get(group, {}).values()]
        common = []
        for suspension in self.suspensions:
            if len(suspension.groups) > 1:
                common.append(suspension.check_row)
            elif suspension.groups[0] == group:
                own.append(suspension.check_row)
        self.state.counters[st.DEADLINE_ROW] = min(common, default=st.NEVER)
        if group >= 0:
            self.state.cursors[group, st.DEADLINE] = min(own, default=st.NEVER)
