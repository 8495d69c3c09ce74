"""The tick of each row, which sets its seasonal phase, and the choice of a day or a week."""

import math

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.drift.monitor.time_units import DAY

_DIVISORS_OF_DAY = np.flatnonzero(DAY % np.arange(1, DAY + 1) == 0) + 1
_MIN_REGULAR_FRACTION = 0.7
_MIN_CYCLES = 3
_MAX_ERROR_RATIO = 0.85  # a cycle must reduce a column's held-out squared error to this
_MAX_TICK = 2.0**52


class TickCounter:
    """Converts wall-clock seconds to ticks of ``step`` seconds. A missing time is the next tick.

    With ``rows_per_day``, the times are dates, and a row's position in its date is its time of day.
    """

    def __init__(self, step: float, origin: float = 0.0, rows_per_day: int = 0) -> None:
        self.step, self.origin, self.rows_per_day = step, origin, rows_per_day
        self.previous_tick, self.previous_seconds = 0, math.nan

    def convert_time(self, seconds: float) -> int:
        """Return the tick of the next row."""
        tick = self.previous_tick + 1
        if seconds == seconds and not (self.rows_per_day and seconds == self.previous_seconds):
            tick = round(min(max((seconds - self.origin) / self.step, -_MAX_TICK), _MAX_TICK))
            self.previous_seconds = seconds
        self.previous_tick = tick
        return tick

    def convert_times(self, seconds: FloatArray) -> IntArray:
        """Return the ticks of the next rows."""
        if self.rows_per_day or not len(seconds) or np.isnan(seconds).any():
            return np.array(list(map(self.convert_time, seconds.tolist())), dtype=np.int64)
        ticks = np.rint(np.clip((seconds - self.origin) / self.step, -_MAX_TICK, _MAX_TICK))
        self.previous_tick, self.previous_seconds = int(ticks[-1]), float(seconds[-1])
        return ticks.astype(np.int64)


def fit_tick_counter(seconds: FloatArray) -> tuple[TickCounter, bool]:
    """Return a counter with about one row in each tick, and whether the sampling is regular."""
    distinct, counts = np.unique(seconds[~np.isnan(seconds)], return_counts=True)
    gaps, usual_count = np.diff(distinct), int(np.bincount(counts).argmax())
    step = float(np.median(gaps))
    is_regular = bool((np.abs(gaps / step - np.rint(gaps / step)) < 0.2).mean() > 0.9)
    is_regular &= bool((np.rint(gaps / step) >= 1).mean() > _MIN_REGULAR_FRACTION)
    if step == DAY and usual_count > 1 and (counts == usual_count).mean() > 0.5:
        return TickCounter(DAY / usual_count, 0.0, usual_count), True
    if not is_regular:
        step *= 1.44  # the mean of exponential gaps
    nearest = float(_DIVISORS_OF_DAY[np.abs(np.log(_DIVISORS_OF_DAY / step)).argmin()])
    if abs(nearest / step - 1) < 0.03 or (not is_regular and 1 <= step <= DAY):
        step = nearest
    # Jitter around the usual offset from a multiple of the step must not change a tick.
    angle = np.angle(np.exp(2j * np.pi * (distinct % step) / step).mean())
    return TickCounter(step, float(angle) * step / 2 / np.pi if is_regular else 0.0), is_regular


def select_period(values: FloatArray, ticks: IntArray, step: float) -> int | None:
    """Return the ticks in a day or a week, if that cycle predicts one of the numeric columns."""
    is_used = ~np.isnan(values).all(axis=0) & (np.diff(values, axis=0) != 0).any(axis=0)
    columns = [
        (ticks[present := ~np.isnan(column)], _rank_values(column[present]))
        for column in values.T[is_used]
    ]
    selected, errors = None, np.array([(scores**2).sum() for _, scores in columns])
    for length in (DAY / step, 7 * DAY / step):
        period = round(length)
        if abs(length - period) > 1e-6 or period < 2 or len(ticks) < 2 * period:
            continue
        if np.ptp(ticks) + 1 >= _MIN_CYCLES * period:
            new_errors = np.array([_compute_error(*column, period) for column in columns])
            if (new_errors < _MAX_ERROR_RATIO * errors).any():
                selected = period
            errors = np.minimum(errors, new_errors)
    return selected


def _rank_values(values: FloatArray) -> FloatArray:
    """Return centered mid-ranks."""
    _, indices, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: FloatArray = (np.cumsum(counts) - counts / 2)[indices] - len(values) / 2
    return ranks


def _compute_error(ticks: IntArray, scores: FloatArray, period: int) -> float:
    """Return the squared error of predicting each score by its phase's mean in the other cycles."""
    phases, tick_indices = ticks % period, np.unique(ticks, return_inverse=True)[1]
    sums, counts = (
        np.bincount(phases, weights)[phases] - np.bincount(tick_indices, weights)[tick_indices]
        for weights in (scores, np.ones(len(scores)))
    )
    return float(((scores - sums / np.maximum(counts, 1)) ** 2).sum())
