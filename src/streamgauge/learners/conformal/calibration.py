"""Online calibration of intervals from a sequence of predictions and targets.

The distance from a prediction to each bound is a scale times a factor. The scale is a moving
average of absolute residuals. The logarithm of each factor is updated by quantile tracking: it
rises when a target falls beyond the bound that was issued for it, and falls slightly otherwise.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import compiled, inlined

KNOT_COUNT = 7
STATISTIC_COUNT = 8
LABEL_COUNT, RESIDUAL_COUNT, FAST_SCALE, SLOW_SCALE, CENTER, SPREAD, MISS_EXCESS, OUTLIER_RUN = (
    range(8)
)
"""Offsets into ``statistics``. CENTER and SPREAD describe the predictions. MISS_EXCESS is the
number of misses beyond the expected number, divided by `_CORRECTION_ROWS`. OUTLIER_RUN counts
recent outlying residuals minus other residuals."""

RECORD_LENGTH = 5
PREDICTION, LOWER, UPPER, ISSUED_AT, TARGET = range(5)
"""The columns of a record. ISSUED_AT is the label count at prediction time."""

_FAST_RATE, _SLOW_RATE, _FAST_WEIGHT = 0.2, 0.002, 0.3
_OUTLIER_RATIO, _EXACT_RATIO = 10.0, 1e-6
_RECOVERY_RATE, _MAX_OUTLIER_RUN = 0.05, 5
_SHARED_STEP, _KNOT_STEP, _HALF_STEP_DELAY = 0.005, 0.03, 100.0
_CORRECTION_ROWS = 2_000.0
_KNOTS_PER_SPREAD = 0.8
MAX_LOG_FACTOR = 4.0
_MIN_SCALE, _MAX_PREDICTION = 1e-300, 1e200


class Calibration(NamedTuple):
    """The state of the calibration.

    Attributes
    ----------
    statistics
        The counts and moving averages.
    log_factors
        One row for each bound: the values at the knots of a piecewise linear function of the
        standardized prediction, then a term that all predictions share.
    miss_rate
        The expected fraction of targets outside their intervals.
    initial_factor
        The factor that is exact for normal residuals.
    """

    statistics: FloatArray
    log_factors: FloatArray
    miss_rate: float
    initial_factor: float


def create_calibration(coverage: float) -> Calibration:
    """Return the state before any label."""
    miss_rate = 1 - coverage
    factor = -NormalDist().inv_cdf(miss_rate / 2) * math.sqrt(math.pi / 2)
    return Calibration(np.zeros(STATISTIC_COUNT), np.zeros((2, KNOT_COUNT + 1)), miss_rate, factor)


@inlined
def _clip(value: float, low: float, high: float) -> float:
    """Clip ``value`` to the bounds. NaN becomes ``low``."""
    return min(value, high) if value > low else low


@inlined
def _locate_knot(statistics: FloatArray, prediction: float) -> tuple[int, float]:
    """Return the index of the knot below ``prediction``, and the weight of the next knot."""
    position = (KNOT_COUNT - 1) / 2
    if statistics[SPREAD] > 0:
        position += _KNOTS_PER_SPREAD * (prediction - statistics[CENTER]) / statistics[SPREAD]
    position = _clip(position, 0.0, KNOT_COUNT - 1.0)
    knot = min(int(position), KNOT_COUNT - 2)
    return knot, position - knot


@inlined
def _compute_interval(state: Calibration, prediction: float) -> tuple[float, float]:
    statistics, factors = state.statistics, state.log_factors
    if statistics[LABEL_COUNT] == 0 or not abs(prediction) <= _MAX_PREDICTION:
        return -math.inf, math.inf
    scale = _FAST_WEIGHT * statistics[FAST_SCALE] + (1 - _FAST_WEIGHT) * statistics[SLOW_SCALE]
    # The last term allows for the error of a scale that is estimated from few residuals.
    scale *= state.initial_factor * (1 + 2 / max(statistics[RESIDUAL_COUNT], 1.0))
    knot, weight = _locate_knot(statistics, prediction)
    below = factors[0, KNOT_COUNT] + (1 - weight) * factors[0, knot] + weight * factors[0, knot + 1]
    above = factors[1, KNOT_COUNT] + (1 - weight) * factors[1, knot] + weight * factors[1, knot + 1]
    return prediction - scale * math.exp(below), prediction + scale * math.exp(above)


@inlined
def _update(
    state: Calibration, prediction: float, lower: float, upper: float, issued_at: float, y: float
) -> None:
    statistics = state.statistics
    if math.isnan(y) or not abs(prediction) <= _MAX_PREDICTION:
        return
    delay = max(statistics[LABEL_COUNT] - issued_at, 0.0)
    if issued_at > 0:
        # A run of exact predictions has no misses whatever the factors are, so it would shrink
        # them to their limit.
        if statistics[FAST_SCALE] > max(_EXACT_RATIO * statistics[SLOW_SCALE], _MIN_SCALE):
            _update_factors(state, prediction, y < lower, y > upper, delay)
        statistics[RESIDUAL_COUNT] += 1
    statistics[LABEL_COUNT] += 1
    # A prediction from before the first label says little about later ones. Its residual is used
    # only until the first other residual, which has the rate 1 and so replaces the averages.
    if issued_at > 0 or statistics[RESIDUAL_COUNT] == 0:
        count = statistics[RESIDUAL_COUNT] if issued_at > 0 else statistics[LABEL_COUNT]
        residual = abs(y - prediction)
        if count > 1:
            residual = _clip_short_burst(statistics, residual, delay)
        _update_averages(statistics, prediction, residual, count)


@inlined
def _clip_short_burst(statistics: FloatArray, residual: float, delay: float) -> float:
    """Clip outliers until they outlast the delay. A shorter burst ends before it is observed."""
    limit = _OUTLIER_RATIO * statistics[SLOW_SCALE]
    run_length = statistics[OUTLIER_RUN] + (1 if residual > limit else -1)
    statistics[OUTLIER_RUN] = _clip(run_length, 0.0, delay + 1)
    return min(residual, limit) if run_length <= delay and limit > 0 else residual


@inlined
def _update_factors(
    state: Calibration, prediction: float, is_below: bool, is_above: bool, delay: float
) -> None:
    statistics, factors, miss_rate = state.statistics, state.log_factors, state.miss_rate
    # Past misses lower the rate that the factors track, so that cumulative coverage converges.
    excess = statistics[MISS_EXCESS] + (int(is_below or is_above) - miss_rate) / _CORRECTION_ROWS
    statistics[MISS_EXCESS] = _clip(excess, -miss_rate / 4, miss_rate / 2)
    if statistics[OUTLIER_RUN] > _MAX_OUTLIER_RUN:
        return  # the scale corrects this change, so steps would overshoot
    tail_rate = (miss_rate - statistics[MISS_EXCESS]) / 2
    # A step has no effect on misses until `delay` labels later, so a fixed step would overshoot.
    gain = math.sqrt(0.1 / miss_rate) / (1 + delay / _HALF_STEP_DELAY)
    knot, weight = _locate_knot(statistics, prediction)
    for side in range(2):
        gradient = gain * (int(is_above if side else is_below) - tail_rate)
        _add_step(factors, side, KNOT_COUNT, _SHARED_STEP * gradient)
        _add_step(factors, side, knot, _KNOT_STEP * (1 - weight) * gradient)
        _add_step(factors, side, knot + 1, _KNOT_STEP * weight * gradient)


@inlined
def _add_step(factors: FloatArray, side: int, index: int, step: float) -> None:
    factors[side, index] = _clip(factors[side, index] + step, -MAX_LOG_FACTOR, MAX_LOG_FACTOR)


@inlined
def _update_averages(
    statistics: FloatArray, prediction: float, residual: float, count: float
) -> None:
    fast, slow = statistics[FAST_SCALE], statistics[SLOW_SCALE]
    rate = max(_SLOW_RATE, min(2 / count, 1.0))
    statistics[FAST_SCALE] += max(_FAST_RATE, 1 / count) * (residual - fast)
    # One outlier cannot inflate the slow scale, and a scale that is far too large decays faster.
    if count > 1 and slow > 0:
        residual = min(residual, _OUTLIER_RATIO * max(slow, fast))
    is_too_large = slow > _OUTLIER_RATIO * fast
    statistics[SLOW_SCALE] += max(rate, _RECOVERY_RATE * is_too_large) * (residual - slow)

    deviation, limit = prediction - statistics[CENTER], _OUTLIER_RATIO * statistics[SPREAD]
    if count > 2 and limit > 0:
        deviation = _clip(deviation, -limit, limit)
    statistics[CENTER] += rate * deviation
    statistics[SPREAD] += rate * ((1 - rate) * abs(deviation) - statistics[SPREAD])


def _process_records(state: Calibration, records: FloatArray, steps: IntArray) -> None:
    """Apply the steps of a `LabelSchedule`: ``2 i`` issues an interval, and ``2 i + 1`` learns."""
    for step in steps:
        row = records[step // 2]
        if step % 2:
            _update(state, row[PREDICTION], row[LOWER], row[UPPER], row[ISSUED_AT], row[TARGET])
        else:
            row[LOWER], row[UPPER] = _compute_interval(state, row[PREDICTION])
            row[ISSUED_AT] = state.statistics[LABEL_COUNT]


# The next two take the fields of a `Calibration`, because numba dispatches a NamedTuple slowly.
def _compute_forecast(
    statistics: FloatArray, factors: FloatArray, miss_rate: float, initial: float, prediction: float
) -> tuple[float, float, float, float]:
    state = Calibration(statistics, factors, miss_rate, initial)
    lower, upper = _compute_interval(state, prediction)
    return prediction, lower, upper, statistics[LABEL_COUNT]


def _update_row(
    statistics: FloatArray,
    factors: FloatArray,
    miss_rate: float,
    initial: float,
    prediction: float,
    lower: float,
    upper: float,
    issued_at: float,
    y: float,
) -> None:
    state = Calibration(statistics, factors, miss_rate, initial)
    _update(state, prediction, lower, upper, issued_at, y)


process_records = compiled(_process_records, allocates=False)
compute_forecast = compiled(_compute_forecast, nogil=False, allocates=False)
update_calibration = compiled(_update_row, nogil=False, allocates=False)
