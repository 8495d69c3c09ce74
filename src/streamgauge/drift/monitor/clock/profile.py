"""The weekly profile of a feed's arrival rate, such as nights and weekends without rows."""

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.drift.monitor.time_units import DAY, HOUR, HOURS_PER_WEEK

_MAX_BIN_COUNT = 500_000
_MIN_NOISE = 0.01  # of the square root of a count


def fit_weekly_profile(seconds: FloatArray) -> FloatArray:
    """Return the relative rate in each hour of the week, from sorted wall-clock ``seconds``.

    The rate is constant, or depends on the hour, the weekday or both: whichever has the lowest
    Bayesian information criterion. Its mean is 1. The week starts on Thursday, as 1970 did.
    """
    step = np.median(np.diff(np.unique(seconds)))
    width = HOUR if step <= 1.1 * HOUR else DAY
    bins = (seconds // width).astype(np.int64)
    if step > 1.1 * DAY or not 4 <= bins[-1] - bins[0] <= _MAX_BIN_COUNT:
        return np.ones(HOURS_PER_WEEK)
    counts = np.bincount(bins - bins[0])[1:-1].astype(np.float64)  # without the partial bins
    bins_per_day = round(DAY / width)
    phases, week = (bins[0] + 1 + np.arange(len(counts))) % (7 * bins_per_day), 7 * bins_per_day
    indices = np.arange(week)
    candidates = [(np.full(week, counts.mean()), 1)]
    by_hour = _average_counts(counts, phases % bins_per_day, bins_per_day)[indices % bins_per_day]
    if len(counts) >= 2 * bins_per_day - 2 > 0:
        candidates.append((by_hour, bins_per_day))
    if len(counts) >= week - 2 and counts.any():
        days = phases // bins_per_day
        expected = np.bincount(days, by_hour[phases], 7)
        factors = np.where(expected > 0, np.bincount(days, counts, 7) / (expected + 1e-12), 1)
        candidates.append((by_hour * factors[indices // bins_per_day], bins_per_day + 6))
    if len(counts) >= 2 * week - 2:
        candidates.append((_average_counts(counts, phases, week), week))

    def compute_criterion(candidate: tuple[FloatArray, int]) -> float:
        rates, parameter_count = candidate
        error = (((counts - rates[phases]) ** 2) / (rates[phases] + counts + 1)).mean()
        penalty = parameter_count * np.log(len(counts))
        return float(len(counts) * np.log(error + _MIN_NOISE**2) + penalty)

    rates = np.repeat(min(candidates, key=compute_criterion)[0], HOURS_PER_WEEK // week)
    return rates / rates.mean() if rates.any() else np.ones(HOURS_PER_WEEK)


def mask_unstable_hours(profile: FloatArray) -> FloatArray:
    """Return ``profile`` with 0 where a shift of one hour, as by daylight saving, would matter."""
    neighbors = np.stack([np.roll(profile, shift) for shift in (-1, 0, 1)])
    return np.where(neighbors.max(axis=0) <= 2 * neighbors.min(axis=0), profile, 0.0)


def _average_counts(counts: FloatArray, keys: IntArray, key_count: int) -> FloatArray:
    """Return the mean count of each key, or the overall mean for a key that does not occur."""
    sizes = np.bincount(keys, minlength=key_count)
    sums = np.bincount(keys, counts, key_count)
    return np.where(sizes > 0, sums / np.maximum(sizes, 1), counts.mean())
