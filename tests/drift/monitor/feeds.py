"""Feed generators for the monitor's tests and for ``benchmarks/studies/monitor.py``."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from streamgauge.drift import Monitor
from streamgauge.tabular.table import Table

REFERENCE_ROWS, FEED_ROWS, CHANGE_ROW = 2000, 5000, 2500
TOTAL_ROWS = REFERENCE_ROWS + FEED_ROWS


def iterate_generators(count, first_seed=500):
    return map(np.random.default_rng, range(first_seed, first_seed + count))


def detect_events(X, reference_rows=REFERENCE_ROWS, **parameters):
    """Fit a monitor on the first rows of ``X``, and return the events of the remaining rows."""
    return Monitor(**parameters).fit(X[:reference_rows]).update_many(X[reference_rows:])


def generate_gaussian(rng, column_count=5, row_count=TOTAL_ROWS):
    return rng.normal(size=(row_count, column_count))


def generate_ar1(rng, phi, column_count=5, row_count=TOTAL_ROWS):
    """Return independent AR(1) columns with unit variance."""
    noise = generate_gaussian(rng, column_count, row_count + 1000) * np.sqrt(1 - phi**2)
    return lfilter([1], [1, -phi], noise, axis=0)[1000:]


def add_missing_values(rng, X):
    return np.where(rng.random(X.shape) < 0.1, np.nan, X)


def create_category_table(codes):
    names = tuple(f"category {code}" for code in range(codes.max() + 1))
    return Table(codes.astype(float), None, dict.fromkeys(range(codes.shape[1]), names))


def generate_categories(rng):
    probabilities = [0.5, 0.3, 0.15, 0.045, 0.005]
    return create_category_table(rng.choice(5, (TOTAL_ROWS, 5), p=probabilities))


def generate_correlated(rng):
    return 0.2**0.5 * generate_gaussian(rng) + 0.8**0.5 * generate_gaussian(rng, 1)


STATIONARY_FEEDS = {
    "Gaussian": generate_gaussian,
    "heavy-tailed": lambda rng: rng.standard_t(2, size=(TOTAL_ROWS, 5)),
    "tied": lambda rng: rng.poisson([0.02, 0.2, 1, 2, 5], size=(TOTAL_ROWS, 5)).astype(float),
    "categorical": generate_categories,
    "10% missing": lambda rng: add_missing_values(rng, generate_gaussian(rng)),
    "correlated columns": generate_correlated,
    "AR(1) 0.5": lambda rng: generate_ar1(rng, 0.5),
    "AR(1) 0.9": lambda rng: generate_ar1(rng, 0.9),
    "50 columns": lambda rng: generate_gaussian(rng, 50),
}


def generate_cycle(rng, period):
    phase = 2 * np.pi * np.arange(TOTAL_ROWS)[:, None] / period + rng.uniform(0, 7, 5)
    return 2 * np.sin(phase) + np.sin(2 * phase)


def generate_two_cycles(rng):
    return generate_cycle(rng, 24) + generate_cycle(rng, 168) / 2 + generate_gaussian(rng)


def generate_variance_bursts(rng):
    return np.exp(0.5 * generate_ar1(rng, 0.95)) * generate_gaussian(rng)


def generate_category_runs(rng):
    run_indices = np.cumsum(rng.random((TOTAL_ROWS, 5)) < 0.05, axis=0)
    codes = rng.choice(4, (TOTAL_ROWS, 5), p=[0.6, 0.3, 0.08, 0.02])
    return create_category_table(codes[run_indices, np.arange(5)])


def generate_zipf_categories(rng):
    return create_category_table(np.minimum(rng.zipf(1.5, (TOTAL_ROWS, 5)), 3000))


def generate_missing_runs(rng):
    return np.where(generate_ar1(rng, 0.95) > 1.5, np.nan, generate_gaussian(rng))


def generate_fractional_noise(rng, hurst, row_count=TOTAL_ROWS):
    """Return fractional Gaussian noise with unit variance, by circulant embedding."""
    lags, power = np.arange(row_count + 1.0), 2 * hurst
    covariances = ((lags + 1) ** power - 2 * lags**power + np.abs(lags - 1) ** power) / 2
    spectrum = np.fft.rfft(np.append(covariances, covariances[-2:0:-1])).real.clip(0)
    noise = np.fft.rfft(generate_gaussian(rng, 5, 2 * row_count), axis=0)
    return np.fft.irfft(noise * np.sqrt(spectrum)[:, None], axis=0)[:row_count]


def generate_garch(rng, row_count=TOTAL_ROWS):
    """Return GARCH(1, 1) columns: variance = 0.02 + 0.1 x^2 + 0.88 variance."""
    noise = generate_gaussian(rng, 5, row_count + 500)
    variances, variance = np.empty_like(noise), np.ones(5)
    for i, gain in enumerate(0.1 * noise**2 + 0.88):
        variances[i], variance = variance, 0.02 + gain * variance
    return (noise * np.sqrt(variances))[500:]


def generate_markov_gaps(rng, start_probability, end_probability):
    """Return Gaussian columns with missing values in runs of geometric length."""
    X = generate_gaussian(rng)
    for column in X.T:
        lengths = rng.geometric([start_probability, end_probability], (200, 2))
        for start, stop in lengths.cumsum().reshape(-1, 2):
            column[start:stop] = np.nan
    return X


HEAVY_TAILED_FEEDS = {
    "Student t(4)": lambda rng: rng.standard_t(4, size=(TOTAL_ROWS, 5)),
    "Cauchy": lambda rng: rng.standard_cauchy(size=(TOTAL_ROWS, 5)),
    "exponential": lambda rng: rng.exponential(size=(TOTAL_ROWS, 5)),
    "lognormal": lambda rng: rng.lognormal(size=(TOTAL_ROWS, 5)),
    "GARCH": generate_garch,
}

DIFFICULT_FEEDS = {
    "AR(1) 0.99": lambda rng: generate_ar1(rng, 0.99),
    "AR(1) 0.9, skewed": lambda rng: np.exp(generate_ar1(rng, 0.9)),
    "AR(1) 0.9, rounded": lambda rng: np.round(generate_ar1(rng, 0.9)),
    "AR(1) 0.9, 10% missing": lambda rng: add_missing_values(rng, generate_ar1(rng, 0.9)),
    "AR(1) 0.95 plus noise": lambda rng: generate_ar1(rng, 0.95) + generate_gaussian(rng),
    "weak AR(1) 0.98 plus noise": lambda rng: generate_weak_ar1(rng, TOTAL_ROWS, 0.98, 0.2),
    "weak AR(1) 0.995 plus noise": lambda rng: generate_weak_ar1(rng, TOTAL_ROWS, 0.995, 0.1),
    "fractional noise, H 0.6": lambda rng: generate_fractional_noise(rng, 0.6),
    "fractional noise, H 0.9": lambda rng: generate_fractional_noise(rng, 0.9),
    "bursts of variance": generate_variance_bursts,
    "cycle of 24 rows": lambda rng: generate_cycle(rng, 24) + generate_ar1(rng, 0.5),
    "cycles of 24 and 168": generate_two_cycles,
    "categories in runs": generate_category_runs,
    "Zipf categories": generate_zipf_categories,
    "missing values in runs": generate_missing_runs,
    "gaps of 20 rows every 400": lambda rng: generate_markov_gaps(rng, 1 / 400, 1 / 20),
}


def generate_weak_ar1(rng, row_count, phi, weight):
    return weight * generate_ar1(rng, phi, 5, row_count) + generate_gaussian(rng, 5, row_count)


# Each takes a generator and a row count.
LONG_FEEDS = {
    "Gaussian": lambda rng, n: generate_gaussian(rng, 5, n),
    "AR(1) 0.99": lambda rng, n: generate_ar1(rng, 0.99, 5, n),
    "weak AR(1) 0.98 plus noise": lambda rng, n: generate_weak_ar1(rng, n, 0.98, 0.2),
    "weak AR(1) 0.995 plus noise": lambda rng, n: generate_weak_ar1(rng, n, 0.995, 0.1),
    "fractional noise, H 0.6": lambda rng, n: generate_fractional_noise(rng, 0.6, n),
    "fractional noise, H 0.9": lambda rng, n: generate_fractional_noise(rng, 0.9, n),
    "GARCH": generate_garch,
}

# The AR(1) coefficient, the kind of change and its size.
CHANGES = {
    "+0.5 sd": (0, "level", 0.5),
    "+2 sd": (0, "level", 2),
    "+1 sd, AR(1) 0.9": (0.9, "level", 1),
    "+2 sd, AR(1) 0.9": (0.9, "level", 2),
    "correlation 0 to 0.6": (0, "correlation", 0.6),
    "spread x1.5": (0, "spread", 1.5),
    "correlation 0 to 0.6, AR(1) 0.9": (0.9, "correlation", 0.6),
    "spread x1.5, AR(1) 0.9": (0.9, "spread", 1.5),
}


def generate_change(rng, phi, kind, size):
    """Return rows with a change in a random column at `CHANGE_ROW`, and the changed columns."""
    X = generate_ar1(rng, phi)
    after, (j, other) = X[REFERENCE_ROWS + CHANGE_ROW :], rng.choice(5, 2, replace=False).tolist()
    if kind == "level":
        after[:, j] += size
    elif kind == "spread":
        after[:, j] *= size
    else:
        after[:, j] = size * after[:, other] + np.sqrt(1 - size**2) * after[:, j]
    return X, {j, other} if kind == "correlation" else {j}


# Column 0 steps by 3 standard deviations. Then: the rows until a second change, its column, its
# shift and its factor on the spread.
SECOND_CHANGES = {
    "another column, +1 sd at once": (0, 1, 1, 1),
    "another column, +0.35 sd at once": (0, 1, 0.35, 1),
    "another column, spread x1.3 at once": (0, 1, 0, 1.3),
    "same column, +4 sd after 150 rows": (150, 0, 4, 1),
    "same column, +1 sd after 150 rows": (150, 0, 1, 1),
    "same column, -1 sd after 400 rows": (400, 0, -1, 1),
    "same column, spread x2.5 after 250 rows": (250, 0, 0, 2.5),
}


def is_second_change_reported(rng, name):
    """Return whether an event reports the second change, up to the end of relearning."""
    interval, j, shift, factor = SECOND_CHANGES[name]
    X, start = generate_gaussian(rng, 5, REFERENCE_ROWS + 900 + interval), 300 + interval
    X[REFERENCE_ROWS + start :, j] = shift + factor * X[REFERENCE_ROWS + start :, j]
    events = detect_events(add_step(X, REFERENCE_ROWS + 300, 3))
    return any(j in event.columns and event.row >= start for event in events)


# The file, its columns, and the length of a shuffled block: a week, unless the key names another.
SEASONAL_DATASETS = {
    "Elec2": (
        "classification/elec2",
        ["nswprice", "nswdemand", "vicprice", "vicdemand", "transfer"],
        336,
    ),
    "bike sharing": (
        "regression/bike_sharing_hourly",
        ["temp", "atemp", "hum", "windspeed", "cnt"],
        168,
    ),
    "bike sharing, no atemp": (
        "regression/bike_sharing_hourly",
        ["temp", "hum", "windspeed", "cnt"],
        168,
    ),
    "Elec2, every column": ("classification/elec2", None, 336),
    "bike sharing, every column": ("regression/bike_sharing_hourly", None, 168),
    "air quality": ("regression/air_quality", None, 168),
    "appliances, days": ("regression/appliances_energy", None, 144),
    "steel, days": ("regression/steel_energy", None, 96),
    "weather, years": ("classification/noaa_weather", None, 365),
}


@cache
def _load_blocks(data_directory, name):
    file_name, columns, block_length = SEASONAL_DATASETS[name]
    frame = pd.read_csv(data_directory / f"{file_name}.csv.gz")
    if not columns:
        columns = frame.select_dtypes("number").columns.difference(["date", "instant"], sort=False)
    values = frame[columns].replace(-200, np.nan).to_numpy(float)  # air quality's missing value
    row_count = len(values) // block_length * block_length
    return values[:row_count].reshape(-1, block_length, values.shape[1])


def shuffle_blocks(rng, data_directory, name):
    """Return a reference of 40 random blocks, a feed of the others, and the block length."""
    blocks = rng.permutation(_load_blocks(data_directory, name))
    return np.concatenate(blocks[:40]), np.concatenate(blocks[40:]), blocks.shape[1]


def add_step(X, row, size):
    """Shift the first column of ``X`` in place, from ``row`` on, and return ``X``."""
    X[row:, 0] += size
    return X


def generate_noisy_ar1(rng, row_count):
    """Return one autocorrelated column that an AR(1) model cannot whiten."""
    return generate_ar1(rng, 0.95, 1, row_count) + 0.5 * generate_gaussian(rng, 1, row_count)


def generate_redundant_sensors(rng, row_count):
    """Return two measurements of the same autocorrelated quantity."""
    return generate_noisy_ar1(rng, row_count) + 0.1 * generate_gaussian(rng, 2, row_count)


def measure_delays(datasets, reference_rows, change_row):
    """Return each dataset's detection delay, censored at its end. ``change_row`` indexes it."""
    delays = []
    for X in datasets:
        rows = (reference_rows + event.row for event in detect_events(X, reference_rows))
        delays.append(next((row for row in rows if row >= change_row), len(X)) - change_row)
    return delays


def count_events(datasets, reference_rows=REFERENCE_ROWS, **parameters):
    return sum(len(detect_events(X, reference_rows, **parameters)) for X in datasets)
