"""Monitor state for one reference dataset: window sums, alarms and active changes."""

from collections.abc import Callable

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.drift.event import Change, Event
from streamgauge.drift.monitor.active_change import ActiveChange, find_suspended_scores
from streamgauge.drift.monitor.checks.base import drop_missing
from streamgauge.drift.monitor.checks.check_set import RANGE, SPIKE, STUCK, CheckSet, Fault
from streamgauge.drift.monitor.diagnosis import (
    Finding,
    diagnose_fault,
    diagnose_unreported_changes,
    diagnose_window_alarm,
    merge_findings,
)
from streamgauge.drift.monitor.measurement import compare_rows
from streamgauge.drift.monitor.reference import signals as sig
from streamgauge.drift.monitor.reference.model import ReferenceModel
from streamgauge.drift.monitor.reference.recalibration import Recalibrator
from streamgauge.drift.monitor.reference.scores import MISSING_RATE
from streamgauge.drift.monitor.repeated_change import find_repeated_change
from streamgauge.drift.monitor.window_sums import ALARM_WINDOW, ROW_COUNT, create_window_sums
from streamgauge.tabular.schema import Schema

CHECK_INTERVAL = 128
"""Rows between checks for whether a changed column has recovered or changed again."""

_MIN_RECOVERY_ROWS, _MIN_RECOVERY_WINDOWS = 100, 3
_MIN_BASELINE_ROWS = 8


class MonitorState:
    """Tests a feed against one reference, from the feed's row ``start_row``.

    After an alarm, the scores that the change affects are suspended until it ends.
    """

    def __init__(
        self,
        model: ReferenceModel,
        checks: CheckSet,
        reference: FloatArray,
        start_row: int,
        min_size: float,
        updates_baseline: bool,
    ) -> None:
        self.recalibrator = Recalibrator(model)
        self.model, self.reference, self.start_row = model, reference, start_row
        self.checks, self.min_step = checks, float(min_size)
        self.window_sums = create_window_sums(model, min_size, updates_baseline)
        self.active_changes: list[ActiveChange] = []
        self.last_event_row = -1
        self.deferred_changes: list[tuple[int, Change]] = []  # each with its onset

    @property
    def row_count(self) -> int:
        """The number of rows processed since ``start_row``."""
        return int(self.window_sums.counters[ROW_COUNT])

    @property
    def monitored_columns(self) -> list[int]:
        """The input indices of the monitored columns."""
        return [int(index) for index in self.model.signal_model.layout[:, sig.COLUMN]]

    @property
    def changed_columns(self) -> list[int]:
        """The input indices of the columns with an active change."""
        columns = (j for active in self.active_changes for j in active.attribution.columns)
        return [self.model.get_input_index(j) for j in dict.fromkeys(columns)]

    def handle_alarm(self, recent_rows: FloatArray, schema: Schema) -> Event | None:
        """Suspend the affected scores. Return the event, unless it continues the last one.

        The columns that join a change are deferred, so that they share one later event.
        """
        findings: list[Finding] = []
        if self.window_sums.counters[ALARM_WINDOW] >= 0:
            findings = diagnose_window_alarm(
                self.model, self.window_sums, self.reference, recent_rows[-self.row_count :], schema
            )
        for finding in findings:
            if len(columns := finding.attribution.columns) == 1:
                self.checks.claim_early_fault(columns[0], finding.duration // 2)
        faults = [
            diagnose_fault(
                self.model,
                self.checks,
                fault,
                self._get_baseline(fault, recent_rows),
                recent_rows,
                schema,
            )
            for fault in self.checks.pop_faults().values()
            if not self._continues_change(fault, recent_rows)
        ]
        findings = merge_findings(findings, faults)
        reported = [finding for finding in findings if not self._is_duplicate(finding)]
        known_columns = set(self.changed_columns)
        self.deferred_changes += [
            (self.start_row + self.row_count - finding.duration, finding.change)
            for finding in findings
            if finding not in reported
            and known_columns.isdisjoint(
                map(self.model.get_input_index, finding.attribution.columns)
            )
        ]
        self._suspend_scores([finding for finding in findings if finding.change.kind != "spike"])
        if not reported:
            return None
        onset = self.start_row + self.row_count - reported[0].duration
        return self._record_event(onset, [finding.change for finding in reported])

    def report_deferred_changes(self, event: Event | None, is_final: bool) -> Event | None:
        """Report the columns that joined an earlier change, after the changes of ``event``.

        Unless ``is_final``, they are reported at the first checks, the fourth and each eighth.
        """
        age = (self.start_row + self.row_count - self.last_event_row) // CHECK_INTERVAL
        is_due = age in (1, 4) or age % 8 == 0
        if not self.deferred_changes or not (
            is_due or is_final or event or not self.active_changes
        ):
            return event
        onsets, changes = zip(*self.deferred_changes, strict=True)
        self.deferred_changes = []
        if event is None:
            return self._create_event(min(onsets), list(changes))
        return self._create_event(event.onset, [*event.changes, *changes])

    def _get_baseline(self, fault: Fault, recent_rows: FloatArray) -> FloatArray:
        """Return the rows between the column's active change and ``fault``, or the reference."""
        index, stop = self.model.get_input_index(fault.column), fault.onset - self.start_row
        for active in self.active_changes if fault.check in (RANGE, SPIKE) else ():
            rows = recent_rows[active.onset_row - self.row_count : stop - self.row_count]
            is_usable = np.isfinite(rows[:, index]).sum() >= _MIN_BASELINE_ROWS
            if active.attribution.columns == (fault.column,) and is_usable:
                return rows
        return self.reference

    def _continues_change(self, fault: Fault, recent_rows: FloatArray) -> bool:
        """Return whether a column is stuck or out of range as part of an active change."""
        if fault.check == STUCK:  # only a fault has an infinite shift
            return any(
                active.attribution.columns == (fault.column,)
                and np.isinf(active.shift)
                and self.model.scores.kind[active.attribution.score] != MISSING_RATE
                for active in self.active_changes
            )
        if fault.check != RANGE:
            return False
        if any(
            active.attribution.columns == (fault.column,)
            and self.start_row + active.detection_row > fault.onset
            for active in self.active_changes
        ):
            return True
        if (rows := self._get_baseline(fault, recent_rows)) is self.reference:
            return False
        index = self.model.get_input_index(fault.column)
        after = recent_rows[fault.onset - self.start_row - self.row_count :, index]
        values = self.reference[:, index], drop_missing(rows[:, index])[-_MIN_BASELINE_ROWS:], after
        median, level_before, level_after = map(np.nanmedian, values)
        return bool(abs(level_after - level_before) < abs(level_before - median))

    def _is_duplicate(self, finding: Finding) -> bool:
        """Return whether ``finding`` is part of the change that the latest event reported."""
        if finding.is_fault:
            return False
        # A change in several columns is detected later in some of them. The error of an onset is
        # about a quarter of the duration.
        earliest_onset = self.start_row + self.row_count - finding.duration - finding.duration // 4
        return bool(self.active_changes) and earliest_onset <= self.last_event_row

    def detect_repeated_changes(
        self, recent_rows: FloatArray, schema: Schema
    ) -> tuple[bool, Event | None]:
        """Search the changed columns for another step.

        Return whether there was one, and its event unless it returned to the reference.
        """
        model, row_count, has_changed = self.model, self.row_count, False
        reported: list[tuple[int, Change]] = []
        latest = {active.attribution.columns: active for active in self.active_changes}
        is_suspended = find_suspended_scores(self.model, self.active_changes) & (
            model.scores.kind == MISSING_RATE
        )
        for columns, active in latest.items():
            indices = [model.get_input_index(j) for j in columns]
            rows = recent_rows[max(len(recent_rows) - row_count + active.detection_row, 0) :]
            step = find_repeated_change(
                self.reference[:, indices],
                rows[:, indices],
                is_categorical=indices[0] in schema.category_codes,
                tests_missing=len(columns) == 1
                and columns[0] in model.scores.first_column[is_suspended],
                autocorrelation_time=model.autocorrelation_times[list(columns)].max(),
                min_size=self.min_step,
            )
            if step is None:
                continue
            has_changed = True
            self._restart_change(columns, row_count - step.duration, step.kind == "level")
            if not step.returns_to_reference:
                before, after = rows[: -step.duration], rows[-step.duration :]
                reported.append(
                    (step.duration, compare_rows(step.kind, indices, schema, before, after))
                )
        if not reported:
            return has_changed, None
        onset = self.start_row + row_count - reported[0][0]
        return True, self._record_event(onset, [change for _, change in reported])

    def _restart_change(
        self, columns: tuple[int, ...], onset_row: int, resets_recovery: bool
    ) -> None:
        """Record the latest step of ``columns``, so that it is not found again."""
        if len(columns) == 1:
            self.checks.spikes.mute_column(columns[0], self.start_row + self.row_count)
        for i, active in enumerate(self.active_changes):
            if active.attribution.columns != columns:
                continue
            updated = active._replace(onset_row=onset_row, detection_row=self.row_count)
            if resets_recovery:
                total = self.window_sums.totals[active.attribution.score]
                updated = updated._replace(snapshot_row=self.row_count, snapshot_total=total)
            self.active_changes[i] = updated

    def defer_unreported_changes(self, rows: FloatArray, onset: int, schema: Schema) -> None:
        """Find the unreported changes in a new reference, whose ``rows`` begin at ``onset``."""
        changes = diagnose_unreported_changes(
            self.model, self.window_sums, self.reference, rows, schema
        )
        known = {schema.columns[index] for index in self.changed_columns}
        self.deferred_changes += [
            (onset, change) for change in changes if not known.issuperset(change.columns)
        ]

    def recalibrate_thresholds(self, recent_rows: FloatArray, earlier_rows: FloatArray) -> None:
        """Update the thresholds from ``recent_rows``. Any ``earlier_rows`` extend the reference."""
        if len(earlier_rows):
            self.recalibrator.extend_reference(
                self.model, np.vstack([self.reference, earlier_rows])
            )
        is_suspended = find_suspended_scores(self.model, self.active_changes)
        self.recalibrator.update_thresholds(self.model, recent_rows, is_suspended)
        self.window_sums.thresholds[:] = np.where(is_suspended, np.inf, self.model.thresholds)

    def resume_monitoring(self, get_recent_rows: Callable[[int], FloatArray]) -> None:
        """Remove the changes that have ended, and resume testing their scores."""
        sums, row_count = self.window_sums, self.row_count
        was_suspended, remaining = find_suspended_scores(self.model, self.active_changes), []
        for active in self.active_changes:
            total, length = sums.totals[active.attribution.score], row_count - active.snapshot_row
            if length < max(_MIN_RECOVERY_WINDOWS * active.window_length, _MIN_RECOVERY_ROWS):
                remaining.append(active)
            elif (
                self.checks.has_fault(active.attribution.columns[0])
                or not active.has_recovered(self.model, sums, length)
                or active.has_other_shift(self.model, sums, get_recent_rows(length))
            ):
                remaining.append(active._replace(snapshot_row=row_count, snapshot_total=total))
        self.active_changes = remaining
        resumed = was_suspended & ~find_suspended_scores(self.model, self.active_changes)
        sums.totals[resumed] = sums.snapshots[:, :, resumed] = 0
        sums.thresholds[:, :, resumed] = self.model.thresholds[:, :, resumed]

    def _suspend_scores(self, findings: list[Finding]) -> None:
        sums, row_count = self.window_sums, self.row_count
        was_suspended = find_suspended_scores(self.model, self.active_changes)
        for finding in findings:
            attribution, onset_row = finding.attribution, max(row_count - finding.duration, 0)
            if len(attribution.columns) == 1 and finding.change.kind != "missing":
                self._restart_change(attribution.columns, onset_row, resets_recovery=False)
            if any(active.attribution == attribution for active in self.active_changes):
                continue
            self.active_changes.append(
                ActiveChange(
                    attribution,
                    shift=finding.shift,
                    window_length=finding.window_length,
                    snapshot_row=row_count,
                    snapshot_total=sums.totals[attribution.score],
                    onset_row=onset_row,
                    detection_row=row_count,
                )
            )
        suspended = find_suspended_scores(self.model, self.active_changes) & ~was_suspended
        sums.thresholds[:, :, suspended] = np.inf
        # Move the baselines into the means, because the totals are reset on recovery.
        sums.means[suspended] += sums.baselines[suspended]

    def _record_event(self, onset: int, changes: list[Change]) -> Event:
        self.last_event_row = self.start_row + self.row_count - 1
        return self._create_event(onset, changes)

    def _create_event(self, onset: int, changes: list[Change]) -> Event:
        row = self.start_row + self.row_count - 1
        columns = tuple(dict.fromkeys(name for change in changes for name in change.columns))
        return Event(row, onset, columns, changes[0].kind, changes[0].size, tuple(changes))
