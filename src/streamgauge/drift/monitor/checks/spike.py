"""The check for a short excursion that is far beyond all earlier ones.

There are two statistics: the single value, and the mean of `WINDOW_LENGTH` clipped values, whose
tails are light for any distribution. Either must exceed a multiple of its record so far. It must
also be large relative to the recent differences between rows, which excludes bursts of variance.
"""

import math
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined
from streamgauge.drift.monitor.checks.base import NO_ONSET, Measurement, drop_missing
from streamgauge.drift.monitor.reference.quantiles import get_quantiles

WINDOW_LENGTH = 8  # a power of two

HOLD_ROWS = 16
"""An excursion is reported this long after its start, so that it can be told from a step."""

QUIET_ROWS = 64
"""No excursion begins within this many rows of another, or of an event in its column."""

_MIN_VALUES = 4 * WINDOW_LENGTH
_CLIP_QUANTILE = 0.01
_MIN_VALUE_FACTOR, _MIN_MEAN_FACTOR = 1.4, 1.6
# A record is at most this multiple of its threshold, or the PEAK of the earlier values. One huge
# value then does not disable the check, and a recurring one is reported only twice.
_MAX_RECORD_GROWTH = 2.0
# The statistics' minimum ratios to the moving average of absolute differences, and its weight.
_MIN_VALUE_RATIO, _MIN_MEAN_RATIO, _SCALE_WEIGHT = 5.0, 1.5, 1 / 16
_TAIL_FRACTION, _MIN_TAIL_COUNT = 0.025, 10

# Offsets into the last axis of `SpikeCheck.records` and `SpikeCheck.factors`.
UPPER_VALUE, LOWER_VALUE, UPPER_MEAN, LOWER_MEAN, TEST_COUNT = range(5)
# Offsets into a row of `SpikeCheck.parameters`. All but MEDIAN apply to deviations from it.
MEDIAN, LOWER_CLIP, UPPER_CLIP, CLIPPED_MEAN, MARGIN, SCALE, PREVIOUS, PEAK, PARAMETER_COUNT = (
    range(9)
)
# Offsets into a row of `SpikeCheck.counters`. All but the first are feed rows.
VALUE_COUNT, ONSET, QUIET_UNTIL, COUNTER_COUNT = range(4)


class SpikeCheck(NamedTuple):
    """The records of each column's statistics, and the factors by which they may be exceeded."""

    parameters: FloatArray  # a MEDIAN of NaN disables a column
    records: FloatArray
    factors: FloatArray
    totals: FloatArray  # a ring buffer of cumulative sums, two windows long
    counters: IntArray

    def find_early_onset(self, column: int, row_count: int) -> int:
        """Return `NO_ONSET`: an excursion is less specific than any other alarm."""
        return NO_ONSET

    def measure_fault(self, column: int, reference: FloatArray, values: FloatArray) -> Measurement:
        """Return the reference's mean, and the peak of a spike or the mean of a step."""
        present, mean = drop_missing(values), float(drop_missing(reference).mean())
        deviations = present - self.parameters[column, MEDIAN]
        peak = int(np.abs(deviations).argmax())
        remainder = np.median(deviations[-WINDOW_LENGTH:]) * np.sign(deviations[peak])
        if remainder > abs(deviations[peak]) / 3:
            return Measurement("level", mean, float(present[-HOLD_ROWS:].mean()))
        return Measurement("spike", mean, float(present[peak]))

    def mute_column(self, column: int, row_count: int) -> None:
        """Ignore the current excursion of ``column``, and those of the next `QUIET_ROWS`."""
        self.counters[column : column + 1, ONSET:] = NO_ONSET, row_count + QUIET_ROWS


@inlined
def _add_record(check: SpikeCheck, j: int, deviation: float, scale: float) -> tuple[bool, float]:
    """Return whether a record ``deviation`` exceeds its threshold, and the new signed record."""
    records, parameters = check.records[j], check.parameters[j]
    k, size = UPPER_VALUE if deviation > 0 else LOWER_VALUE, abs(deviation)
    threshold = check.factors[j, k] * records[k] + parameters[MARGIN]
    records[k] = min(size, max(_MAX_RECORD_GROWTH * threshold, parameters[PEAK]))
    parameters[PEAK] = max(parameters[PEAK], size)
    return size > max(threshold, _MIN_VALUE_RATIO * scale), math.copysign(records[k], deviation)


@inlined
def _test_mean(check: SpikeCheck, j: int, mean: float, previous_mean: float, scale: float) -> bool:
    """Return whether a window's ``mean`` exceeds its threshold. Add the previous one's record."""
    records = check.records[j]
    records[UPPER_MEAN] = max(records[UPPER_MEAN], previous_mean)
    records[LOWER_MEAN] = max(records[LOWER_MEAN], -previous_mean)
    k = UPPER_MEAN + (mean < 0)
    threshold = check.factors[j, k] * records[k] + check.parameters[j, MARGIN] / WINDOW_LENGTH
    is_exceeded: bool = abs(mean) > max(threshold, _MIN_MEAN_RATIO * scale)
    return is_exceeded


@inlined
def update_spike(check: SpikeCheck, j: int, values: FloatArray, first_row: int) -> int:
    """Process ``values`` of column ``j``. Return the onset of an excursion that is due in them."""
    parameters, records, totals = check.parameters[j], check.records[j], check.totals[j]
    counters, mask, onset = check.counters[j], 2 * WINDOW_LENGTH - 1, NO_ONSET
    median, lower, upper = parameters[MEDIAN], parameters[LOWER_CLIP], parameters[UPPER_CLIP]
    scale, previous, count = parameters[SCALE], parameters[PREVIOUS], counters[VALUE_COUNT]
    total, clipped_mean = totals[(count - 1) & mask], parameters[CLIPPED_MEAN]
    # Statistics below these lower bounds of the records need no test.
    value_bound = min(records[UPPER_VALUE], records[LOWER_VALUE])
    mean_bound = min(records[UPPER_MEAN], records[LOWER_MEAN])
    for i in range(0 if math.isnan(median) else len(values)):
        if not abs(values[i]) < math.inf:
            continue
        deviation, row = values[i] - median, first_row + i
        clipped = lower if deviation < lower else deviation
        clipped = upper if clipped > upper else clipped
        total += (clipped - clipped_mean) / WINDOW_LENGTH
        middle = totals[(count - WINDOW_LENGTH) & mask]
        mean, previous_mean = total - middle, middle - totals[count & mask]
        totals[count & mask], count = total, count + 1
        is_long = is_short = False
        if abs(mean) > mean_bound or abs(previous_mean) > mean_bound:
            is_long = _test_mean(check, j, mean, previous_mean, scale)
        if abs(deviation) > value_bound and not (
            -records[LOWER_VALUE] <= deviation <= records[UPPER_VALUE]
        ):
            is_short, deviation = _add_record(check, j, deviation, scale)
        scale = (1 - _SCALE_WEIGHT) * scale + _SCALE_WEIGHT * abs(deviation - previous)
        previous = deviation
        if is_long or is_short:
            if row >= counters[QUIET_UNTIL]:
                counters[ONSET] = row if is_short else max(row - WINDOW_LENGTH + 1, 0)
            counters[QUIET_UNTIL] = row + QUIET_ROWS
        if row < counters[QUIET_UNTIL] and counters[ONSET] + HOLD_ROWS <= row:
            onset = counters[ONSET]
    parameters[SCALE], parameters[PREVIOUS], counters[VALUE_COUNT] = scale, previous, count
    return onset


def create_spike_check(column_count: int) -> SpikeCheck:
    """Return a check in which every column is disabled."""
    return SpikeCheck(
        parameters=np.full((column_count, PARAMETER_COUNT), np.nan),
        records=np.zeros((column_count, TEST_COUNT)),
        factors=np.ones((column_count, TEST_COUNT)),
        totals=np.zeros((column_count, 2 * WINDOW_LENGTH)),
        counters=np.tile(np.array([0, NO_ONSET, 0], dtype=np.int64), (column_count, 1)),
    )


def fit_spike_thresholds(check: SpikeCheck, j: int, column: FloatArray, rate: float) -> None:
    """Set the thresholds of column ``j`` from a reference, for ``rate`` false alarms a row."""
    values = drop_missing(column)
    ordered = np.sort(values)
    if len(values) < _MIN_VALUES or ordered[-1] - ordered[0] <= max(1e-9 * abs(ordered[0]), 1e-290):
        return
    quantiles = get_quantiles(ordered, [0.5, _CLIP_QUANTILE, 1 - _CLIP_QUANTILE])
    median, clips = quantiles[0], quantiles[1:] - quantiles[0]
    deviations, gaps = values - median, ordered[1:] - ordered[:-1]
    clipped = np.clip(deviations, *clips)
    means = np.convolve(clipped - clipped.mean(), np.ones(WINDOW_LENGTH) / WINDOW_LENGTH, "valid")
    margin = 2 * gaps[gaps > 0].min()  # a count may exceed its record by one or two
    scale = np.abs(np.diff(clipped)).mean()
    check.parameters[j] = median, *clips, clipped.mean(), margin, scale, 0.0, 0.0
    # A one-sided column has no record on its other side.
    check.records[j] = [
        record
        for statistic in (deviations, means)
        for record in np.maximum([statistic.max(), -statistic.min()], 2 * statistic.std())
    ]
    probability = rate / TEST_COUNT
    mean_factor = max(math.sqrt(-math.log(probability) / math.log(len(values))), _MIN_MEAN_FACTOR)
    value_factors = [
        _compute_value_factor(x, probability) for x in (ordered - median, median - ordered[::-1])
    ]
    check.factors[j] = *value_factors, mean_factor, mean_factor


def _compute_value_factor(deviations: FloatArray, probability: float) -> float:
    """Return the multiple of the maximum that a Pareto tail exceeds with ``probability``.

    ``deviations`` are sorted. The shape is Hill's (1975) estimate, whose bias is about 0.17 for a
    normal tail and 0.27 for an exponential one, so a small estimate is shrunk quadratically.
    """
    tail = deviations[-1 - max(int(_TAIL_FRACTION * len(deviations)), _MIN_TAIL_COUNT) :]
    estimate = min(float(np.mean(np.log(tail[1:]) - np.log(tail[0]))), 1.0) if tail[0] > 0 else 1.0
    shape = min(2.2 * estimate**2, 1.1 * estimate)
    return max(float((len(deviations) * probability) ** -shape), _MIN_VALUE_FACTOR)


def inherit_records(check: SpikeCheck, previous: SpikeCheck) -> None:
    """Extend the records to the extremes that the check of an earlier reference has seen."""
    offsets = previous.parameters[:, [MEDIAN]] - check.parameters[:, [MEDIAN]]
    np.fmax(check.records, previous.records + offsets * [1, -1, 1, -1], out=check.records)
