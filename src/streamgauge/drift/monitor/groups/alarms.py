"""The findings of an alarm in one group or in the common series, and the series' suspension."""

import math
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.drift.monitor.groups import signals as sig
from streamgauge.drift.monitor.groups import windows as win
from streamgauge.drift.monitor.groups.diagnosis import (
    RecentRows,
    estimate_duration,
    get_signals,
    is_common_change,
)
from streamgauge.drift.monitor.groups.state import (
    HISTORY_ROWS,
    ROUND_BLOCKS,
    ROUND_COUNT,
    GroupState,
    restart_series,
)

_COMMON_GROUP = np.zeros(1, dtype=np.int64)
_CYCLE_FACTOR, _MAX_FACTOR, _CYCLE_WEIGHT = 5.0, 1000.0, 32.0


class Finding(NamedTuple):
    """A changed signal, in the one or many groups of ``recent``, from the feed row ``onset``."""

    column: int
    role: int
    onset: int
    recent: RecentRows

    @property
    def is_common(self) -> bool:
        return len(self.recent.groups) > 1


def diagnose_group_alarm(state: GroupState, group: int) -> list[Finding]:
    """Return a finding for each column that has an alarm in the last block of ``group``."""
    findings: list[Finding] = []
    for column, role, alarm in _list_alarms(state.tests):
        recent = RecentRows(state, np.array([group]), column)
        deviations = recent.signals[0, :, role] - recent.get_baselines(role)[0]
        direction = math.copysign(1, alarm[win.SHIFT])
        duration = estimate_duration(direction * deviations, int(alarm[win.WINDOW_ROWS]))
        rows = recent.rows[0][~np.isnan(recent.rows[0])]
        unrecorded_rows = max(duration - len(rows), 0) * (rows[-1] - rows[0]) / len(rows)
        onset = max(int(rows[-min(duration, len(rows))] - unrecorded_rows), 0)
        everyone = _get_active_rows(state, column, role, onset)
        deviation = _get_common_deviation(state, get_signals(column)[role])
        recent.remove_rows(onset)
        shifts = recent.measure_shifts(role, recent.rows >= onset)[0]
        if len(shifts):
            is_common = is_common_change(everyone, role, onset, shifts[0], deviation)
            finding = Finding(column, role, onset, everyone if is_common else recent)
            findings += [finding] * _is_supported(finding, alarm, findings)
    return findings


def diagnose_common_alarm(state: GroupState, row: int) -> list[Finding]:
    """Return the findings of an alarm in the common series, except those of only a few groups."""
    findings: list[Finding] = []
    for column, role, alarm in _list_alarms(state.common_tests):
        rounds = np.roll(state.rounds[get_signals(column)[role]], -state.counters[ROUND_COUNT])
        direction = math.copysign(1, alarm[win.SHIFT])
        duration = estimate_duration(direction * rounds, int(alarm[win.WINDOW_ROWS]))
        onset = max(row - duration * win.BLOCK_ROWS * int(state.counters[ROUND_BLOCKS]), 0)
        everyone = _get_active_rows(state, column, role, onset)
        shifts = everyone.measure_shifts(role, everyone.rows >= onset)[0]
        if len(shifts) and is_common_change(everyone, role, onset, shifts.mean(), math.inf):
            finding = Finding(column, role, onset, everyone)
            findings += [finding] * _is_supported(finding, alarm, findings)
        restart_series(state.common_tests, _COMMON_GROUP, get_signals(column))
    return findings


def suspend_series(state: GroupState, finding: Finding) -> None:
    """Restore the baselines from before the onset, and stop testing the column."""
    series, signals = finding.recent.series, get_signals(finding.column)
    # Missing values are still tested after any other kind of change.
    count = sig.MISSING + (finding.role == sig.MISSING)
    series[:, :count, win.IS_ACTIVE] = -np.abs(series[:, :count, win.IS_ACTIVE])
    state.tests.series[finding.recent.groups[:, None], signals[:count]] = series[:, :count]
    restart_series(state.common_tests, _COMMON_GROUP, signals)


def resume_series(state: GroupState, groups: IntArray, column: int) -> None:
    """Test a suspended column against its earlier baselines."""
    index = groups[:, None], get_signals(column), win.IS_ACTIVE
    state.tests.series[index] = np.abs(state.tests.series[index])
    restart_series(state.tests, groups, get_signals(column))


def allow_runs(state: GroupState, recent: RecentRows, column: int, role: int) -> None:
    """Raise the thresholds of an indicator after a short excursion, since more are likely."""
    deviations = recent.signals[:, :, role] - recent.get_baselines(role)[0][:, None]
    length = abs(np.nansum(deviations, axis=1).mean())
    if length < HISTORY_ROWS // 2:
        signal, inflations = get_signals(column)[role], state.tests.min_inflations
        inflations[signal] = max(inflations[signal], min(2 * inflations[signal] + 1, 2 * length))


def allow_changed_cycle(state: GroupState, groups: IntArray, column: int) -> None:
    """Raise a level's variance factors, in case its cycle has changed. Later tests correct them."""
    signals, targets = get_signals(column), [(state.tests, groups)]
    for tests, indices in targets + [(state.common_tests, _COMMON_GROUP)] * (len(groups) > 1):
        own = tests.own[indices, signals[sig.LEVEL]]
        factors = np.minimum(_CYCLE_FACTOR * np.maximum(own[..., win.ESTIMATE], 1), _MAX_FACTOR)
        own[..., win.TOTAL], own[..., win.WEIGHT] = _CYCLE_WEIGHT * factors, _CYCLE_WEIGHT
        tests.own[indices, signals[sig.LEVEL]] = own
        restart_series(tests, indices, signals)


def fit_common_series(state: GroupState, signal: int) -> None:
    """Start testing one common series if enough recent rounds have a value."""
    rounds = state.rounds[signal]
    if np.count_nonzero(~np.isnan(rounds)) >= HISTORY_ROWS // 2:
        lower, scale = map(np.atleast_1d, sig.fit_scaling(rounds))
        state.common_tests.series[0, signal] = win.fit_series(rounds[:, None], lower, scale)[0]
        restart_series(state.common_tests, _COMMON_GROUP, np.array([signal]))


def _is_supported(finding: Finding, alarm: FloatArray, stronger: list[Finding]) -> bool:
    """Return whether a finding is an alarm, or a near alarm that joins the event of one."""
    is_joining = any(other.is_common == finding.is_common for other in stronger)
    return bool(alarm[win.ALARM_RATIO] > 1) or is_joining


def _list_alarms(tests: win.WindowTests) -> list[tuple[int, int, FloatArray]]:
    """Return the column, the role and the record of each column's alarm, strongest first."""
    alarms = tests.alarms.reshape(-1, sig.SIGNALS_PER_COLUMN, win.ALARM_SIZE).copy()
    ratios = alarms[:, :, win.ALARM_RATIO]
    order = np.argsort(-ratios.max(axis=1), kind="stable").tolist()
    return [
        (column, role, alarms[column, role])
        for column in order
        if ratios[column, role := int(ratios[column].argmax())] > win.NEAR_ALARM_RATIO
    ]


def _get_active_rows(state: GroupState, column: int, role: int, onset: int) -> RecentRows:
    """Return the groups in which a signal is tested, with their baselines from before ``onset``."""
    is_active = state.tests.series[:, get_signals(column)[role], win.IS_ACTIVE] > 0
    recent = RecentRows(state, np.flatnonzero(is_active), column)
    recent.remove_rows(onset)
    return recent


def _get_common_deviation(state: GroupState, signal: int) -> float:
    """Return the standard deviation of a common series before scaling, or 0 if it is unknown."""
    series = state.common_tests.series[0, signal]
    if series[win.IS_ACTIVE] <= 0:
        return 0.0
    mean, mean_square = series[[win.SUM, win.SQUARES]] / series[win.COUNT]
    return float(math.sqrt(max(mean_square - mean**2, 0)) / series[win.SCALE])
