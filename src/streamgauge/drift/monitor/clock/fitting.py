"""The volume monitor of a reference: its weekly profile, and the limit on a gap."""

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.state_binding import bind_state
from streamgauge.drift.monitor.checks.base import find_runs
from streamgauge.drift.monitor.clock import arrivals as arr
from streamgauge.drift.monitor.clock.profile import fit_weekly_profile
from streamgauge.drift.monitor.clock.volume import VolumeMonitor
from streamgauge.drift.monitor.groups import state as st
from streamgauge.drift.monitor.groups.engine import WARM_UP_ROWS, get_relearn_rows
from streamgauge.drift.monitor.groups.fitting import GroupSettings, fit_group_state
from streamgauge.drift.monitor.groups.signals import INTERVAL, MEAN
from streamgauge.drift.monitor.groups.windows import IS_ACTIVE
from streamgauge.drift.monitor.time_units import DAY, HOUR
from streamgauge.tabular.timestamps import TimeColumn

_MIN_DISTINCT_TIMES = 8
_MIN_ORDER_CORRELATION = 0.9
_MIN_BLOCK_ROWS, _MAX_BLOCK_COUNT = 4, 2000
_MIN_GAP_FACTOR, _MAX_GAP_FACTOR = 4.0, 12.0  # times the longest gap
_MIN_TAIL_SIZE, _MAX_TAIL_SIZE = 20, 300
_MIN_MISSING_ROWS = 32
# The rate change that is ignored. An estimated profile is imprecise, and may shift by an hour.
_MIN_RATE_CHANGE, _MIN_SEASONAL_RATE_CHANGE = 0.12, 0.25


def is_ordered_clock(seconds: FloatArray) -> bool:
    """Return whether there are enough distinct times, and they increase up to local disorder."""
    present = seconds[~np.isnan(seconds)]
    if len(np.unique(present)) < _MIN_DISTINCT_TIMES:
        return False
    order = np.argsort(present, kind="stable")
    return bool(np.corrcoef(order, np.arange(len(order)))[0, 1] > _MIN_ORDER_CORRELATION)


def fit_volume_monitor(
    times: TimeColumn,
    false_alarm_every: float,
    relearn: bool | int,
    namespace: str,
    is_partial: bool,
) -> VolumeMonitor:
    """Fit on times that `is_ordered_clock` accepts. Gaps and rates each get half of the budget."""
    values = _select_continuous_part(times.values)
    present = values[~np.isnan(values[:, 0])]
    profile = fit_weekly_profile(np.sort(present.sum(axis=1)))
    step = float(np.median(np.diff(np.unique(present[:, 0]))))
    lateness = np.quantile(np.maximum.accumulate(present[:, 0]) - present[:, 0], 0.8)
    block_rows = max(_MIN_BLOCK_ROWS, len(values) // _MAX_BLOCK_COUNT)
    arrivals = arr.create_arrivals(profile, 8 * max(float(lateness), 2 * step), block_rows)
    out = np.empty((len(values), arr.OUTPUT_SIZE))
    bind_state(arr.measure_arrivals, arrivals, values, out)(values, out)

    gaps, intervals = (out[out[:, k] >= 0, k] for k in (arr.GAP, arr.INTERVAL))
    is_missing, run_lengths = find_runs(np.isnan(values[:, 0]))
    arrivals.limits[arr.MAX_GAP] = _compute_gap_limit(gaps, len(values) / false_alarm_every / 2)
    arrivals.limits[arr.MAX_BLOCK_ROWS] = 8 * find_runs(values[:, 0])[1].max(initial=block_rows)
    longest_run = int(run_lengths[is_missing].max(initial=0))
    arrivals.limits[arr.MAX_MISSING_ROWS] = max(4 * longest_run, _MIN_MISSING_ROWS)
    arrivals.cursor[:] = np.nan, *[0] * (arr.CURSOR_SIZE - 1)

    rows_per_block = len(values) / max(len(intervals), 1)
    settings = GroupSettings(
        max(2 * false_alarm_every / rows_per_block, 100),
        0.0,
        _MIN_SEASONAL_RATE_CHANGE if np.ptp(profile[profile > 0]) > 0.1 else _MIN_RATE_CHANGE,
    )
    intervals = np.append(np.nan, intervals / HOUR)[:, None]  # never empty
    state = fit_group_state(np.zeros(len(intervals), np.int64), intervals, [INTERVAL], settings)
    interval = state.parameters.item(0, 0, MEAN) or max(gaps.sum(), step) / len(values) / HOUR
    relearn_rows = get_relearn_rows(bool(relearn))
    monitor = VolumeMonitor(state, arrivals, times.format, interval, relearn_rows, namespace)
    if is_partial or state.tests.series[0, 0, IS_ACTIVE] <= 0:
        start = state.cursors.item(0, st.ROW_COUNT) * is_partial
        monitor.warm_ups[0], state.cursors[0, st.DEADLINE] = {0: start}, start + WARM_UP_ROWS
        state.tests.series[:, :, IS_ACTIVE] = 0
        state.parameters[0, 0, MEAN] = np.nan if is_partial else interval
    return monitor


def _select_continuous_part(times: FloatArray) -> FloatArray:
    """Keep the larger side of a gap that is long relative to the whole reference."""
    times = times.copy()
    for _ in range(2):  # a wrong time may be at either end
        distinct = np.unique(times[~np.isnan(times[:, 0]), 0])
        gaps = np.diff(distinct)
        k = int(gaps.argmax())
        if gaps[k] > max(0.2 * gaps.sum(), 5 * DAY, 50 * np.median(gaps)):
            is_after = times[:, 0] > distinct[k]
            is_dropped = is_after if is_after.mean() < 0.5 else ~is_after
            if len(np.unique(times[~is_dropped, 0])) >= _MIN_DISTINCT_TIMES:
                times = times[~is_dropped]
    return times


def _compute_gap_limit(gaps: FloatArray, expected_count: float) -> float:
    """Return the gap that ``expected_count`` of as many further gaps exceed.

    The tail is a generalized Pareto distribution, fitted by probability-weighted moments (Hosking
    and Wallis, 1987). Its shape is raised by one standard error.
    """
    if len(gaps) < 2:
        return np.inf
    gaps = np.sort(gaps)
    threshold = gaps[-1 - min(_MAX_TAIL_SIZE, len(gaps) // 5)]
    excesses, quantile = gaps[gaps > 1.001 * threshold] - threshold, 0.0
    if (size := len(excesses)) >= _MIN_TAIL_SIZE:
        excesses = np.minimum(excesses, excesses[-3])  # the longest may be outages
        mean = excesses.mean()
        weighted = (excesses * (1 - (np.arange(size) + 0.65) / size)).mean()
        shape = max(2 - mean / (mean - 2 * weighted), 0)
        scale, shape = mean * (1 - shape), shape + 1 / np.sqrt(size)
        quantile = threshold + scale / shape * (max(size / expected_count, 1) ** shape - 1)
    return float(np.clip(quantile, _MIN_GAP_FACTOR * gaps[-1], _MAX_GAP_FACTOR * gaps[-1]) * 1.01)
