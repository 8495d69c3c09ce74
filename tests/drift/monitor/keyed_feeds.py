"""Seeded feeds with groups or times, for the tests and for the study of their error rates."""

import warnings

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from streamgauge.drift import Monitor, ShortReferenceWarning

START = pd.Timestamp("2024-01-01")  # a Monday


def fit_monitor(reference, **parameters):
    with warnings.catch_warnings(action="ignore", category=ShortReferenceWarning):
        return Monitor(**parameters).fit(reference)


def generate_ar(rng, shape, phi):
    """Return stationary AR(1) series of unit variance along the first axis."""
    noise = rng.normal(size=shape)
    noise[1:] *= np.sqrt(1 - phi**2)
    return lfilter([1], [1, -phi], noise, axis=0)


def generate_mixed_ar(rng, shape):
    values = rng.normal(size=shape)
    values[:, ::10] = generate_ar(rng, values[:, ::10].shape, 0.9)
    return values


def generate_cycle(shape, period):
    return np.sin(2 * np.pi * np.arange(shape[0]) / period)[:, None]


def generate_missing_runs(rng, shape):
    starts = rng.random(shape) < 1 / 200
    is_missing = lfilter(np.ones(10), [1], starts, axis=0) > 0
    return np.where(is_missing, np.nan, rng.normal(size=shape))


# Each returns values with the shape (steps, groups).
GROUP_NULLS = {
    "Gaussian": lambda rng, shape: rng.normal(size=shape),
    "lognormal": lambda rng, shape: rng.lognormal(size=shape),
    "Student t(2)": lambda rng, shape: rng.standard_t(2, shape),
    "counts, means 0.05 to 20": lambda rng, shape: rng.poisson(
        np.geomspace(0.05, 20, shape[1]), shape
    ),
    "indicator, 10%": lambda rng, shape: rng.random(shape) < 0.1,
    "AR(1) 0.5": lambda rng, shape: generate_ar(rng, shape, 0.5),
    "AR(1) 0.9": lambda rng, shape: generate_ar(rng, shape, 0.9),
    "AR(1) 0.98": lambda rng, shape: generate_ar(rng, shape, 0.98),
    "AR(1) 0.9, rounded": lambda rng, shape: generate_ar(rng, shape, 0.9).round(),
    "AR(1) 0.9 in a tenth of the groups": generate_mixed_ar,
    "shared cycle of 24": lambda rng, shape: 2 * generate_cycle(shape, 24) + rng.normal(size=shape),
    "shared AR(1) 0.8 factor": lambda rng, shape: (
        generate_ar(rng, (shape[0], 1), 0.8) + rng.normal(size=shape)
    ),
    "10% missing": lambda rng, shape: np.where(
        rng.random(shape) < 0.1, np.nan, rng.normal(size=shape)
    ),
    "missing in runs of 10": generate_missing_runs,
}

# Each returns sales relative to the store's level.
SALES = {
    "Gaussian, 15%": lambda rng, shape: rng.normal(1, 0.15, shape),
    "Poisson, mean 20": lambda rng, shape: rng.poisson(20, shape) / 20,
    "lognormal, 0.3": lambda rng, shape: rng.lognormal(0, 0.3, shape),
    "gamma, shape 5": lambda rng, shape: rng.gamma(5, 0.2, shape),
    "AR(1) 0.7, 10%": lambda rng, shape: 1 + 0.1 * generate_ar(rng, shape, 0.7),
    "cycle of 7, 30%": lambda rng, shape: (
        (1 + 0.3 * generate_cycle(shape, 7)) * rng.normal(1, 0.1, shape)
    ),
    "cycle of 24, 50%": lambda rng, shape: (
        (1 + 0.5 * generate_cycle(shape, 24)) * rng.normal(1, 0.1, shape)
    ),
}


def interleave_groups(rng, values, order="regular"):
    """Return a frame of ``values``, of shape (steps, groups), with a level and a scale by group.

    The order is "regular", "random" with equal rates, or "unequal" with rates of 1 / rank.
    """
    step_count, group_count = values.shape
    groups = np.tile(np.arange(group_count), step_count)
    if order != "regular":
        rates = 1 / np.arange(1, group_count + 1) if order == "unequal" else np.ones(group_count)
        size = int(0.7 * step_count * rates.sum())
        groups = rng.choice(group_count, size, p=rates / rates.sum())
    steps = pd.Series(groups).groupby(groups).cumcount().to_numpy()
    scales = rng.lognormal(3, 1, group_count)
    column = values[np.minimum(steps, step_count - 1), groups] * scales[groups]
    return pd.DataFrame({"store": groups, "sales": column})


def run_group_null(name, seed, group_count, reference_steps, feed_steps, order="regular"):
    """Return the events of a stationary feed, and its row count."""
    rng, step_count = np.random.default_rng(seed), reference_steps + feed_steps
    factor = group_count // int(np.log(group_count) + 1) if order == "unequal" else 1
    values = GROUP_NULLS[name](rng, (step_count * factor, group_count))
    frame = interleave_groups(rng, values, order)
    split = len(frame) * reference_steps // step_count
    monitor = fit_monitor(frame[:split], group_column="store")
    return monitor.update_many(frame[split:]), len(frame) - split


def run_store_fault(name, fault, seed, order="regular", reference_steps=200):
    """Change one of 50 stores. Return the delay in its rows, or None, and the other events."""
    rng = np.random.default_rng(seed)
    frame = interleave_groups(rng, SALES[name](rng, (2 * reference_steps + 200, 50)), order)
    split, store = 50 * reference_steps, int(rng.integers(50))
    onset = split + int(rng.integers(50 * 20, 50 * 60))
    is_changed = (frame["store"] == store) & (frame.index >= onset)
    original = frame.copy()
    if fault == "stops":
        frame = frame[~is_changed]
    else:
        frame.loc[is_changed, "sales"] *= 0.5
    events = fit_monitor(frame[:split], group_column="store").update_many(frame[split:])
    named = [event for event in events if event.group == store and event.row >= onset - split]
    if not named:
        return None, len(events)
    index = frame.index[split + named[0].row]
    return int((is_changed & (original.index <= index)).sum()), len(events) - 1


def _accumulate_gaps(gaps):
    return START + pd.to_timedelta(np.cumsum(gaps), "s")


def _thin_arrivals(rng, count, mean_gap, get_rate):
    times = _accumulate_gaps(rng.exponential(mean_gap, 8 * count))
    return times[rng.random(len(times)) < get_rate(times)][:count]


def is_open(times):
    return (times.day_of_week < 5) & (times.hour >= 9) & (times.hour < 17)


def _generate_office_times(count, zone=None):
    times = pd.date_range("2024-02-05", periods=5 * count, freq="10min", tz=zone)
    return times[is_open(times)][:count]


def _remove_times(rng, times):
    return times.where(rng.random(len(times)) > 0.05)


# Each returns ``count`` times.
ARRIVALS = {
    "hourly": lambda rng, count: pd.date_range(START, periods=count, freq="h"),
    "hourly, 10% lost": lambda rng, count: _accumulate_gaps(3600 * rng.geometric(0.9, count)),
    "every minute, jittered and unordered": lambda rng, count: (
        pd.date_range(START, periods=count, freq="min")
        + pd.to_timedelta(rng.normal(0, 60, count), "s")
    ),
    "10 rows at each time": lambda rng, count: pd.date_range(START, periods=count, freq="h").repeat(
        10
    )[:count],
    "5% of the times missing": lambda rng, count: _remove_times(
        rng, pd.date_range(START, periods=count, freq="h")
    ),
    "Poisson": lambda rng, count: _accumulate_gaps(rng.exponential(60, count)),
    "Poisson, daily cycle": lambda rng, count: _thin_arrivals(
        rng, count, 120, lambda times: 0.55 + 0.45 * np.sin(times.hour * np.pi / 12)
    ),
    "Poisson, office hours": lambda rng, count: _thin_arrivals(rng, count, 120, is_open),
    "bursts of 20": lambda rng, count: _accumulate_gaps(
        rng.exponential(np.where(rng.random(count) < 0.05, 1200, 2))
    ),
    "lognormal gaps": lambda rng, count: _accumulate_gaps(rng.lognormal(3, 1.5, count)),
    "office hours": lambda rng, count: _generate_office_times(count),
    "office hours in UTC, daylight saving": lambda rng, count: _generate_office_times(
        count, "America/New_York"
    ).tz_convert("UTC"),
    "local time, daylight saving": lambda rng, count: pd.date_range(
        "2024-03-10", periods=count, freq="10min", tz="Europe/Berlin"
    ).tz_localize(None),
    "business days": lambda rng, count: pd.bdate_range("1950-01-02", periods=count),
}


def run_arrivals(name, seed, reference_rows, feed_rows, keep=None):
    """Return the volume events of a feed. ``keep(rng, row_count)`` masks the feed's rows."""
    rng = np.random.default_rng(seed)
    times = ARRIVALS[name](rng, reference_rows + feed_rows)
    frame = pd.DataFrame({"at": times, "value": rng.normal(size=len(times))})
    feed = frame[reference_rows:]
    if keep is not None:
        feed = feed[keep(rng, len(feed))]
    events = fit_monitor(frame[:reference_rows], time_column="at").update_many(feed)
    return [event for event in events if event.columns == ("at",)]
