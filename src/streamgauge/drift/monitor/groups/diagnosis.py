"""The onset, extent and size of an alarm, from the recent rows of the groups."""

import math
from collections.abc import Hashable, Sequence

import numpy as np

from streamgauge.array_types import BoolArray, FloatArray, IntArray
from streamgauge.drift.event import Change, ChangeKind
from streamgauge.drift.monitor.groups import signals as sig
from streamgauge.drift.monitor.groups import windows as win
from streamgauge.drift.monitor.groups.runs import MAX_REPEAT_FRACTION
from streamgauge.drift.monitor.groups.state import (
    HISTORY_ROWS,
    ROW_COUNT,
    GroupState,
    get_history,
)

MAX_NAMED_GROUPS = 10
"""A change in more groups than this at once is one event."""

_MIN_STUCK_ROWS, _MAX_RUN_PROBABILITY = 5, 1e-3
_RANGE_DEVIATIONS = 10.0  # a level change of more standard deviations has the kind "range"


class RecentRows:
    """The last `HISTORY_ROWS` rows of one column in some groups.

    Attributes
    ----------
    rows, values
        The feed rows and the values, with shape (groups, rows). NaN precedes a group's first row.
    series
        A copy of the column's series, with shape (groups, signals, fields).
    signals
        The scaled signals, with shape (groups, rows, signals).
    """

    def __init__(self, state: GroupState, groups: IntArray, column: int) -> None:
        self.groups, self.column_type = groups, int(state.column_types[column])
        self.rows, self.values = get_history(state, groups, -1), get_history(state, groups, column)
        self.parameters = state.parameters[groups, column]
        self.series = state.tests.series[groups[:, None], get_signals(column)]
        signals = sig.compute_signals(self.parameters, self.column_type, self.values)
        lower, scale = self.series[:, None, :, win.LOWER], self.series[:, None, :, win.SCALE]
        with np.errstate(over="ignore"):
            self.signals = np.clip((signals - lower) * scale, 0, 1)
        pending_counts = (state.cursors[groups, ROW_COUNT] + groups) % win.BLOCK_ROWS
        self._is_tested = np.arange(HISTORY_ROWS) < HISTORY_ROWS - pending_counts[:, None]

    def remove_rows(self, onset: int) -> None:
        """Subtract the tested rows from ``onset`` on from ``series``, unless too few remain."""
        totals = self._sum_signals((self.rows >= onset) & self._is_tested)
        remaining = self.series[:, :, win.COUNT : win.SQUARES + 1] - totals
        is_valid = (remaining[:, :, 0] >= win.MIN_BASELINE_ROWS) & (remaining >= -1e-9).all(axis=2)
        self.series[is_valid, win.COUNT : win.SQUARES + 1] = np.maximum(remaining[is_valid], 0)

    def get_baselines(self, role: int) -> tuple[FloatArray, FloatArray]:
        """Return each group's baseline mean and variance of one signal."""
        counts, sums, squares = self.series[:, role, win.COUNT : win.SQUARES + 1].T
        means = sums / np.maximum(counts, 1)
        return means, np.maximum(squares / np.maximum(counts, 1) - means**2, 0)

    def measure_shifts(self, role: int, is_selected: BoolArray) -> tuple[FloatArray, FloatArray]:
        """Return the shift and the count of the selected values, in each group that has any."""
        counts, sums, _ = self._sum_signals(is_selected)[:, role].T
        shifts = sums / np.maximum(counts, 1) - self.get_baselines(role)[0]
        return shifts[counts > 0], counts[counts > 0]

    def measure_level(self, row_count: int) -> float:
        """Return the mean of the last ``row_count`` rows, in each group's standard deviations."""
        means, deviations = self.parameters[:, sig.MEAN :, None].swapaxes(0, 1)
        deviations = np.where(deviations > 0, deviations, np.nan)
        with np.errstate(over="ignore", invalid="ignore"):
            return _compute_mean((self.values[:, -row_count:] - means) / deviations)

    def is_stuck(self, min_rows: int) -> bool:
        """Return whether most groups end with an improbable run of ``min_rows`` or more."""
        repeat_fraction = _compute_mean(self.get_baselines(sig.REPEAT)[0])
        if self.column_type != sig.NUMERIC or not repeat_fraction < MAX_REPEAT_FRACTION:
            return False
        run_length = 1 + math.log(_MAX_RUN_PROBABILITY) / math.log(max(repeat_fraction, 1e-9))
        last = self.values[:, -max(min_rows, math.ceil(run_length)) :]
        return bool((last == last[:, -1:]).all(axis=1).mean() > 0.5)

    def _sum_signals(self, is_selected: BoolArray) -> FloatArray:
        """Return the count, the sum and the sum of squares, with shape (groups, signals, 3)."""
        is_used = is_selected[:, :, None] & ~np.isnan(self.signals)
        values = np.where(is_used, self.signals, 0)
        return np.stack([part.sum(axis=1) for part in (is_used, values, values**2)], axis=2)


def get_signals(column: int) -> IntArray:
    """Return the indices of the signals of ``column``."""
    return sig.SIGNALS_PER_COLUMN * column + np.arange(sig.SIGNALS_PER_COLUMN)


def estimate_duration(deviations: FloatArray, window_length: int) -> int:
    """Return how many of the last ``deviations`` have risen, given an alarm in a window."""
    if window_length > len(deviations):
        return window_length
    sums = np.cumsum(np.nan_to_num(deviations[::-1][: window_length + 2 * win.BLOCK_ROWS]))
    return 1 + int(np.argmax(sums / np.sqrt(np.arange(1, len(sums) + 1))))


def is_common_change(
    recent: RecentRows, role: int, onset: int, shift: float, common_deviation: float
) -> bool:
    """Return whether the groups in ``recent`` share a ``shift`` of one signal since ``onset``.

    ``common_deviation`` is the usual standard deviation of their mean, which includes any cycle.
    """
    shifts, counts = recent.measure_shifts(role, recent.rows >= onset)
    if len(shifts) < 2:
        return False
    shifts, size = shifts * math.copysign(1, shift), abs(shift)
    deviation = math.sqrt(recent.get_baselines(role)[1].mean() + 1e-4)
    is_changed = (shifts > 0.6 * size) & (shifts * np.sqrt(counts) > 4 * deviation)
    if is_changed.sum() > MAX_NAMED_GROUPS and shifts.mean() > 2.5 * common_deviation:
        return True
    # The groups that changed most are excluded, since they may be the only ones.
    others = np.argsort(-shifts, kind="stable")[np.clip(len(shifts) // 3, 1, MAX_NAMED_GROUPS) :]
    mean = shifts[others].mean()
    is_significant = mean * len(others) > 3 * deviation * math.sqrt((1 / counts[others]).sum())
    min_fraction = 0.15 if mean > 4 * common_deviation else 0.5
    return bool(is_significant and mean > min_fraction * size)


def measure_change(
    recent: RecentRows, role: int, onset: int, name: Hashable, categories: Sequence[str]
) -> tuple[Change, float]:
    """Return the change since ``onset``, as a mean over the groups, and the column's deviation."""
    is_after = recent.rows >= onset
    if role == sig.MISSING or recent.column_type == sig.CATEGORICAL:
        category = None
        if role != sig.MISSING:
            codes = recent.parameters[:, role]
            distinct, counts = np.unique(codes[is_after.any(axis=1)], return_counts=True)
            code = distinct[counts.argmax()]
            is_after &= (codes == code)[:, None]
            category = categories[int(code)] if 0 <= code < len(categories) else None
        before = float(recent.get_baselines(role)[0][is_after.any(axis=1)].mean())
        after = before + _compute_mean(recent.measure_shifts(role, is_after)[0])
        kind: ChangeKind = "missing" if role == sig.MISSING else "category"
        return Change((name,), kind, before, min(max(after, 0.0), 1.0), category), 0.0

    is_after &= ~np.isnan(recent.values)
    is_used = is_after.any(axis=1) & ~np.isnan(recent.parameters[:, sig.MEAN])
    values = np.where(is_after, recent.values, np.nan)[is_used]
    before, deviation = map(_compute_mean, recent.parameters[is_used, sig.MEAN :].T)
    after = _compute_mean(np.nanmean(values, axis=1))
    if recent.column_type == sig.INTERVAL:
        return Change((name,), "volume", 1 / max(before, 1e-300), 1 / max(after, 1e-300)), 0.0
    if recent.is_stuck(_MIN_STUCK_ROWS):
        return Change((name,), "stuck", before, _compute_mean(recent.values[:, -1])), deviation
    spread, size = math.sqrt(_compute_mean(np.nanvar(values, axis=1))), abs(after - before)
    if size > max(deviation, 0.8 * spread) or (role == sig.LEVEL and spread <= 2 * deviation):
        is_far = size > _RANGE_DEVIATIONS * deviation > 0
        return Change((name,), "range" if is_far else "level", before, after), deviation
    return Change((name,), "spread", deviation, spread), deviation


def _compute_mean(values: FloatArray) -> float:
    present = values[~np.isnan(values)]
    return float(present.mean()) if len(present) else math.nan
