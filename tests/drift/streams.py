"""Stream generators for the tests of univariate and window detectors."""

import numpy as np
from scipy.signal import lfilter


def generate_errors(seed, error_rates=(0.1, 0.5, 0.1, 0.6), segment_length=1000):
    """Return 0-1 losses with one segment for each error rate."""
    rates = np.repeat(error_rates, segment_length)
    return 1.0 * (np.random.default_rng(seed).random(len(rates)) < rates)


def generate_mixed_rows(rng, row_count):
    """Return a continuous column, a discrete column and a column with 10% missing values."""
    X = np.c_[
        rng.normal(size=row_count), rng.integers(3, size=row_count), rng.normal(size=row_count)
    ]
    X[rng.random(row_count) < 0.1, 2] = np.nan
    return X


def generate_autoregressive_rows(rng, row_count, phi=0.9):
    """Return four independent AR(1) columns, after a burn-in of 100 rows."""
    return lfilter([1], [1, -phi], rng.normal(size=(row_count + 100, 4)), axis=0)[100:]


def get_event_rows(events):
    return [event.row for event in events]
