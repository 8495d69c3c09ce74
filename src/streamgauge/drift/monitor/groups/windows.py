"""Two-sample tests of a recent window of each series against the series' earlier rows.

A series is one signal of one group, scaled and clipped to [0, 1]. Rows arrive in blocks. Level k
has windows of 2**(k - 1) to 2**k blocks, which start at the older of two snapshots.

The statistic is the squared t statistic, reduced for a skewed or sparse series: it is the Chernoff
exponent of the sum of two Poisson processes that has the series' first four cumulants.
Serial dependence and cycles inflate it by a ratio that is estimated from the earlier tests of the
same level: pooled over the groups, and multiplied by a factor for each group.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined, not_inlined, vectorized_sum
from streamgauge.core.prefetch import prefetch_lines

BLOCK_ROWS, LEVEL_COUNT = 8, 10
MIN_BASELINE_ROWS = 12
MAX_DEGREES_OF_FREEDOM = 100
NEAR_ALARM_RATIO = 0.6
"""A signal with this fraction of its threshold is reported together with another's alarm."""

# Offsets into the last axis of `WindowTests.series`. IS_ACTIVE is -1 during an incident.
LOWER, SCALE, UPPER_JUMP, LOWER_JUMP, COUNT, SUM, SQUARES, IS_ACTIVE, SERIES_SIZE = range(9)
# Offsets into a snapshot, and into a row of `WindowTests.alarms`.
BASE_COUNT, BASE_SUM, BASE_VARIANCE, INFLATION, START_BLOCK, SNAPSHOT_SIZE = range(6)
ALARM_RATIO, SHIFT, WINDOW_ROWS, ALARM_SIZE = range(4)
# Offsets into the last axis of `WindowTests.pooled` and `WindowTests.own`.
TOTAL, WEIGHT, ESTIMATE, ESTIMATOR_SIZE = range(4)

_PSEUDO_SQUARE = 0.3  # one unseen value near a bound, added to each baseline's sum of squares
_MAX_CALIBRATION_RATIO = 12.0  # limits the effect of a real change on the estimates
_POOLED_PRIOR_WEIGHT, _OWN_PRIOR_WEIGHT = 2.0, 6.0
_MAX_POOLED_GROWTH, _MAX_OWN_GROWTH = 2.0, 1.4  # from one level to the next
_OWN_TOLERANCE = 0.4  # about the sampling error of a group's factor
_MIN_POOLED_WEIGHT, _STABLE_WEIGHT, _MAX_OWN_WEIGHT = 32.0, 400.0, 64.0
_PRIOR_DEGREES_OF_FREEDOM = 10.0
_MAX_ALPHA = 8e-6
_MIN_JUMP, _NEWTON_STEPS = 1e-3, 6
_EXCEEDANCES_PER_ALARM = 4.0  # overlapping windows exceed their thresholds together


class WindowTests(NamedTuple):
    """The state of the tests. The first four fields may have room for more groups."""

    series: FloatArray  # (groups, signals, SERIES_SIZE)
    snapshots: FloatArray  # (groups, signals, levels, 2, SNAPSHOT_SIZE)
    own: FloatArray  # (groups, signals, levels, ESTIMATOR_SIZE): the group's factor
    block_counts: IntArray
    pooled: FloatArray  # (signals, levels, ESTIMATOR_SIZE): the variance ratio of all groups
    thresholds: FloatArray  # (levels, degrees of freedom), on the squared statistic
    margins: FloatArray  # (signals, 2): the ignored shift, in standard deviations and in means
    min_inflations: FloatArray  # per signal, for rare values that occur in runs
    alarms: FloatArray  # (signals, ALARM_SIZE): each signal's strongest window in the last block
    residuals: FloatArray  # (signals, 2): the count and sum of deviations from the baselines
    reference_group_count: int


def create_window_tests(group_count: int, margins: FloatArray) -> WindowTests:
    """Return tests in which no series is active and no alarm is possible."""
    shape = group_count, len(margins)
    return WindowTests(
        series=np.zeros((*shape, SERIES_SIZE)),
        snapshots=np.zeros((*shape, LEVEL_COUNT, 2, SNAPSHOT_SIZE)),
        own=np.zeros((*shape, LEVEL_COUNT, ESTIMATOR_SIZE)),
        block_counts=np.zeros(group_count, dtype=np.int64),
        pooled=np.zeros((len(margins), LEVEL_COUNT, ESTIMATOR_SIZE)),
        thresholds=np.full((LEVEL_COUNT, MAX_DEGREES_OF_FREEDOM + 1), np.inf),
        margins=margins,
        min_inflations=np.ones(len(margins)),
        alarms=np.zeros((len(margins), ALARM_SIZE)),
        residuals=np.zeros((len(margins), 2)),
        reference_group_count=group_count,
    )


def compute_thresholds(rate: float) -> FloatArray:
    """Return the thresholds for ``rate`` false alarms in each row of one series."""
    levels = np.arange(LEVEL_COUNT)
    test_intervals = BLOCK_ROWS * np.maximum(2.0 ** (levels - 3), 1)
    shares = 0.8**levels / (0.8**levels).sum()
    alphas = np.minimum(_EXCEEDANCES_PER_ALARM * rate * shares * test_intervals / 2, _MAX_ALPHA)
    degrees_of_freedom = np.maximum(np.arange(MAX_DEGREES_OF_FREEDOM + 1), 1)
    thresholds: FloatArray = stdtrit(degrees_of_freedom, alphas[:, None]) ** 2
    return thresholds


def fit_series(values: FloatArray, lower: FloatArray, scale: FloatArray) -> FloatArray:
    """Return a row of `WindowTests.series` for each column of ``values``, its baseline."""
    with np.errstate(over="ignore"):
        scaled = np.clip((values - lower) * scale, 0, 1)
    counts, sums = (~np.isnan(scaled)).sum(axis=0), np.nansum(scaled, axis=0)
    means = sums / np.maximum(counts, 1)
    # The jumps are the two sizes of Poisson increment that give the series' cumulants. Half a value
    # at each bound represents the extremes that the baseline does not contain.
    deviations = np.nan_to_num(scaled - means)
    second, third, fourth = (
        ((deviations**power).sum(axis=0) + ((1 - means) ** power + (-means) ** power) / 2)
        / (counts + 1)
        for power in (2, 3, 4)
    )
    skew = third / second
    excess = np.sqrt(np.maximum(fourth / second - 3 * second - skew**2, 0))
    jumps = skew + excess, skew - excess
    squares = np.nansum(scaled**2, axis=0)
    return np.column_stack([lower, scale, *jumps, counts, sums, squares, np.ones_like(sums)])


@inlined
def _extrapolate_estimate(estimators: FloatArray, level: int, max_growth: float) -> float:
    """Return the prior of ``level``, which continues the growth of the two levels below it."""
    below = max(estimators[level - 1, ESTIMATE], 1.0) if level > 0 else 1.0
    second = max(estimators[level - 2, ESTIMATE], 1.0) if level > 1 else 1.0
    prior: float = below * min(below / second, max_growth) if below > second else below
    return prior


@inlined
def _update_estimate(
    estimators: FloatArray, level: int, prior_weight: float, max_growth: float
) -> float:
    prior = _extrapolate_estimate(estimators, level, max_growth)
    total, weight = estimators[level, TOTAL], estimators[level, WEIGHT]
    estimate: float = max((total + prior_weight * prior) / (weight + prior_weight), 1.0)
    estimators[level, ESTIMATE] = estimate
    return estimate


@inlined
def _refresh_pooled_estimate(tests: WindowTests, group: int, signal: int, level: int) -> float:
    """Return the estimate of all groups. With a large weight, only some calls refresh it."""
    pooled = tests.pooled[signal]
    if pooled[level, WEIGHT] < _STABLE_WEIGHT or (tests.block_counts[group] + group) & 7 == 0:
        return _update_estimate(pooled, level, _POOLED_PRIOR_WEIGHT, _MAX_POOLED_GROWTH)
    return float(pooled[level, ESTIMATE])


@inlined
def _add_observation(
    estimators: FloatArray, level: int, value: float, weight: float, max_weight: float
) -> None:
    estimators[level, TOTAL] += weight * value
    estimators[level, WEIGHT] += weight
    if estimators[level, WEIGHT] > max_weight:
        estimators[level, TOTAL] *= 0.75
        estimators[level, WEIGHT] *= 0.75


@inlined
def _write_snapshot(tests: WindowTests, group: int, signal: int, level: int, slot: int) -> None:
    series, snapshot = tests.series[group, signal], tests.snapshots[group, signal, level, slot]
    count, total = series[COUNT], series[SUM]
    snapshot[BASE_COUNT], snapshot[BASE_SUM] = count, total
    snapshot[BASE_VARIANCE] = (series[SQUARES] * count - total * total) / max(count * count, 1.0)
    pooled = _refresh_pooled_estimate(tests, group, signal, level)
    own = _update_estimate(tests.own[group, signal], level, _OWN_PRIOR_WEIGHT, _MAX_OWN_GROWTH)
    snapshot[INFLATION] = pooled * max(own - _OWN_TOLERANCE, 1.0)
    snapshot[START_BLOCK] = tests.block_counts[group]


@not_inlined
def restart_windows(tests: WindowTests, group: int, signal: int) -> None:
    """Start all windows of a series at its current totals."""
    for level in range(LEVEL_COUNT):
        for slot in range(2):
            _write_snapshot(tests, group, signal, level, slot)


@not_inlined
def compute_exponent(shift: float, upper_jump: float, lower_jump: float) -> float:
    """Return twice the Chernoff exponent of a positive ``shift``, for a variance of 1.

    Each size of jump contributes half of the variance. The result is at most ``shift**2``.
    """
    upper = max(upper_jump, _MIN_JUMP)
    lower = lower_jump if abs(lower_jump) > _MIN_JUMP else _MIN_JUMP
    tilt = math.log1p(2 * upper * shift) / upper  # an upper bound on the saddlepoint
    for _ in range(_NEWTON_STEPS):
        mean = (math.expm1(upper * tilt) / upper + math.expm1(lower * tilt) / lower) / 2
        tilt -= 2 * (mean - shift) / (math.exp(upper * tilt) + math.exp(lower * tilt))
    exponent = 2 * tilt * shift
    for jump in (upper, lower):
        exponent -= (math.expm1(jump * tilt) - jump * tilt) / (jump * jump)
    return min(exponent, shift * shift)


@not_inlined
def _record_alarm(
    tests: WindowTests, group: int, signal: int, level: int, slot: int, inflation: float
) -> None:
    """Compute a window's exact threshold ratio, and record it if it is the signal's highest."""
    series, snapshot = tests.series[group, signal], tests.snapshots[group, signal, level, slot]
    base_count, base_variance = snapshot[BASE_COUNT], max(snapshot[BASE_VARIANCE], 0.0)
    count, mean = series[COUNT] - base_count, snapshot[BASE_SUM] / base_count
    shift = (series[SUM] - snapshot[BASE_SUM]) / count - mean
    margin = tests.margins[signal, 0] * math.sqrt(base_variance) + tests.margins[signal, 1] * mean
    # A baseline that is short relative to the window may lack a rare value by chance.
    total_variance = series[SQUARES] / series[COUNT] - (series[SUM] / series[COUNT]) ** 2
    variance = base_variance + _PSEUDO_SQUARE / base_count
    variance += max(total_variance - variance, 0.0) * (count / series[COUNT]) ** 2
    upper, lower = series[UPPER_JUMP], series[LOWER_JUMP]
    if shift < 0:
        upper, lower = -lower, -upper
    size = max(abs(shift) - margin, 0.0)
    statistic = variance * compute_exponent(size / variance, upper, lower)
    statistic *= count * base_count / (count + base_count) / inflation

    degrees_of_freedom = float(MAX_DEGREES_OF_FREEDOM)
    if base_variance > 1e-12:
        own = tests.own[group, signal, level]
        own_degrees = own[WEIGHT] + MAX_DEGREES_OF_FREEDOM / max(own[ESTIMATE], 1.0) ** 2
        pooled_degrees = tests.pooled[signal, level, WEIGHT]
        degrees_of_freedom = min(own_degrees, pooled_degrees, base_count)
        degrees_of_freedom += _PRIOR_DEGREES_OF_FREEDOM
    is_in_table = 0 <= degrees_of_freedom < MAX_DEGREES_OF_FREEDOM
    index = int(degrees_of_freedom) if is_in_table else MAX_DEGREES_OF_FREEDOM
    ratio, alarm = statistic / tests.thresholds[level, index], tests.alarms[signal]
    if ratio > alarm[ALARM_RATIO]:
        alarm[WINDOW_ROWS] = BLOCK_ROWS * (tests.block_counts[group] - snapshot[START_BLOCK])
        alarm[ALARM_RATIO], alarm[SHIFT] = ratio, shift


@inlined
def force_alarm(tests: WindowTests, group: int, signal: int, row_count: float) -> bool:
    """Record a rise in the last ``row_count`` rows of a series. Return False if it is inactive."""
    if tests.series[group, signal, IS_ACTIVE] <= 0:
        return False
    alarm = tests.alarms[signal]
    alarm[ALARM_RATIO], alarm[SHIFT], alarm[WINDOW_ROWS] = 2.0, 1.0, row_count
    return True


@inlined
def _test_window(
    tests: WindowTests, group: int, signal: int, level: int, slot: int, weight: float
) -> None:
    """Test one window, and add its statistic with ``weight`` to the variance estimates."""
    series, snapshot = tests.series[group, signal], tests.snapshots[group, signal, level, slot]
    base_count, total_count = snapshot[BASE_COUNT], series[COUNT]
    count = total_count - base_count
    if not (base_count >= MIN_BASELINE_ROWS and count > 0):
        return
    difference = series[SUM] * base_count - snapshot[BASE_SUM] * total_count
    squares = snapshot[BASE_VARIANCE] * base_count + _PSEUDO_SQUARE
    statistic = difference * difference / (count * total_count * squares)
    pooled, inflation = tests.pooled[signal], snapshot[INFLATION]
    # Other groups may have reached this level since the snapshot.
    if tests.reference_group_count > 1 and pooled[level, WEIGHT] >= _MIN_POOLED_WEIGHT:
        inflation = max(inflation, pooled[level, ESTIMATE])
    if statistic > NEAR_ALARM_RATIO * inflation * tests.thresholds[level, MAX_DEGREES_OF_FREEDOM]:
        _record_alarm(
            tests, group, signal, level, slot, max(inflation, tests.min_inflations[signal])
        )
    if snapshot[BASE_VARIANCE] > 1e-12:
        statistic = min(statistic, _MAX_CALIBRATION_RATIO * inflation)
        relative = statistic / max(pooled[level, ESTIMATE], 1.0)
        _add_observation(tests.own[group, signal], level, relative, weight, _MAX_OWN_WEIGHT)
        _add_observation(pooled, level, statistic, weight, 256.0 + 2 * tests.reference_group_count)
        if level > 2:  # the lower levels are updated often enough by their snapshots
            _refresh_pooled_estimate(tests, group, signal, level)


@vectorized_sum
def _sum_values(values: FloatArray, lower: float, scale: float) -> tuple[float, float, float]:
    """Return the count, the sum and the sum of squares of a block's scaled values."""
    count = total = squares = 0.0
    for i in range(BLOCK_ROWS):  # branch-free, so that it vectorizes
        value = (values[i] - lower) * scale
        count += 1.0 if value == value else 0.0
        value = value if value > 0.0 else 0.0
        value = value if value < 1.0 else 1.0
        total, squares = total + value, squares + value * value
    return count, total, squares


@inlined
def _add_values(tests: WindowTests, group: int, signal: int, values: FloatArray) -> None:
    """Add one block to the totals of a series, and prefetch its windows if they are tested."""
    series = tests.series[group, signal]
    count, total, squares = _sum_values(values, series[LOWER], series[SCALE])
    if series[SUM] == total == 0:  # most indicators are always 0
        tests.residuals[signal, 0] += count if series[COUNT] >= MIN_BASELINE_ROWS else 0.0
        series[COUNT] += count
        return
    if series[SUM] == 0:  # the windows of an all-zero series are not maintained
        restart_windows(tests, group, signal)
    if series[COUNT] >= MIN_BASELINE_ROWS:
        tests.residuals[signal, 0] += count
        tests.residuals[signal, 1] += total - count * series[SUM] / series[COUNT]
    series[COUNT] += count
    series[SUM] += total
    series[SQUARES] += squares
    prefetch_lines(tests.snapshots[group, signal], 6)  # 1,000 groups exceed the cache
    prefetch_lines(tests.own[group, signal], 2)


@not_inlined
def add_block(tests: WindowTests, group: int, signals: FloatArray) -> bool:
    """Process ``signals``, of shape (signals, BLOCK_ROWS). Return whether there is an alarm."""
    tests.block_counts[group] += 1
    block, is_alarm = tests.block_counts[group], False
    for signal in range(len(signals)):
        tests.alarms[signal, ALARM_RATIO] = 0.0
        if tests.series[group, signal, IS_ACTIVE] > 0:
            _add_values(tests, group, signal, signals[signal])
    for signal in range(len(signals)):
        if tests.series[group, signal, IS_ACTIVE] <= 0 or tests.series[group, signal, SUM] <= 0:
            continue
        for level in range(LEVEL_COUNT):
            exponent = max(level - 1, 0)
            spacing, interval = 1 << exponent, 1 << max(level - 3, 0)
            if block & (interval - 1):
                break
            slot = (((block - 1) >> exponent) + 1) & 1 if level else 0
            start = tests.snapshots[group, signal, level, slot, START_BLOCK]
            if level == 0 or block - start > spacing:
                weight = 1.0 if level == 0 else 0.75 * interval / spacing
                _test_window(tests, group, signal, level, slot, weight)
            if not block & (spacing - 1):
                _write_snapshot(tests, group, signal, level, slot)
        is_alarm |= tests.alarms[signal, ALARM_RATIO] > 1
    return is_alarm
