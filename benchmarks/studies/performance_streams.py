"""Logs of a deployed batch model on nine public streams and on generated ones.

HistGradientBoosting with its defaults is trained on the first 30% of a stream. The next 20% is the
labelled reference, and the rest is the feed. Logs are cached in the user's cache directory.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pooch
from joblib import Memory
from scipy.signal import lfilter
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.isotonic import IsotonicRegression

from benchmarks.timing import SHARED_DATA

STREAMS = {
    "elec2": ("classification", "class"),
    "noaa_weather": ("classification", "rain"),
    "insects_gradual_balanced": ("classification", "class"),
    "rialto": ("classification", "class"),
    "occupancy": ("classification", "Occupancy"),
    "bike_sharing_hourly": ("regression", "cnt"),
    "gas_turbine": ("regression", "NOX"),
    "appliances_energy": ("regression", "Appliances"),
    "steel_energy": ("regression", "Usage_kWh"),
}
EXCLUDED_COLUMNS = ["date", "dteday", "instant", "year", "CO"]

cache = Memory(pooch.os_cache("streamgauge-benchmarks"), verbose=0).cache


class Log(NamedTuple):
    """The reference followed by the feed. ``base_losses`` are the estimates of CBPE or DLE."""

    X: np.ndarray
    y: np.ndarray
    predictions: np.ndarray
    probabilities: np.ndarray | None
    reference_rows: int
    losses: np.ndarray
    base_losses: np.ndarray


def create_log(task, X, y):
    start, count = int(0.3 * len(y)), int(0.5 * len(y)) - int(0.3 * len(y))
    is_regression = task == "regression"
    model_class = HistGradientBoostingRegressor if is_regression else HistGradientBoostingClassifier
    model = model_class(random_state=0).fit(X[:start], y[:start])
    X, y = X[start:], y[start:]
    predictions = model.predict(X)
    if is_regression:
        losses, inputs = np.abs(y - predictions), np.column_stack([X, predictions])
        dle = HistGradientBoostingRegressor(random_state=0).fit(inputs[:count], losses[:count])
        return Log(X, y, predictions, None, count, losses, dle.predict(inputs).clip(0))
    probabilities = model.predict_proba(X)
    calibrated = 1e-12 + np.column_stack(
        [
            IsotonicRegression(out_of_bounds="clip").fit(p[:count], y[:count] == k).predict(p)
            for k, p in enumerate(probabilities.T)
        ]
    )
    cbpe = 1 - calibrated[np.arange(len(y)), predictions] / calibrated.sum(axis=1)
    return Log(X, y, predictions, probabilities, count, 1.0 * (y != predictions), cbpe)


@cache
def load_public_log(name):
    task, target = STREAMS[name]
    frame = pd.read_csv(SHARED_DATA / task / f"{name}.csv.gz")
    frame = frame.drop(columns=EXCLUDED_COLUMNS, errors="ignore")
    for column in frame.select_dtypes(exclude="number"):
        frame[column] = pd.factorize(frame[column], sort=True)[0]
    y = frame.pop(target).to_numpy()
    y = np.unique(y, return_inverse=True)[1] if task == "classification" else y.astype(float)
    return create_log(task, frame.to_numpy(float), y)


@cache
def generate_log(task, shift, seed, row_count=30_000):
    """Generate a stream whose noise depends on its features.

    ``shift`` is "covariate" (the means of three features move during the feed), "dependent" (the
    same, with AR(0.95) noise) or a change in P(y|x): "concept" (abrupt, in the middle of the feed),
    "gradual", "recurring", "walk" (of the intercept), "seasonal" or "bursts" (both of the noise).
    """
    rng = np.random.default_rng(seed)
    X, progress = rng.normal(size=(row_count, 6)), np.linspace(-1, 1, row_count).clip(0)
    if shift in ("covariate", "dependent"):
        X[:, :3] += np.outer(np.sin(1.5 * np.pi * progress), rng.choice([-1, 1], 3) * [1, 0.7, 0.7])
    signal = 1.5 * X[:, 0] + X[:, 1] * X[:, 2] + np.sin(2 * X[:, 3])
    noise = rng.normal(size=row_count)
    match shift:
        case "dependent":
            noise = lfilter([np.sqrt(1 - 0.95**2)], [1, -0.95], noise)
        case "concept":
            signal += (progress > 0.5) * 2 * X[:, 4]
        case "gradual":
            signal += progress * 2 * X[:, 4]
        case "recurring":
            signal += (np.sin(rng.uniform(10, 20) * progress) < 0) * 2 * X[:, 4]
        case "walk":
            signal += 0.015 * np.cumsum(rng.normal(size=row_count) * (progress > 0))
        case "seasonal":
            noise *= np.exp(0.6 * np.sin(rng.uniform(10, 20) * progress))
        case "bursts":
            noise *= 1 + 2 * np.repeat(rng.random(row_count // 400) < 0.12, 400) * (progress > 0)
    y = signal + noise * np.exp(0.4 * X[:, 1])
    return create_log(task, X, y if task == "regression" else (y > 0).astype(int))
