"""Generated logs of a deployed model."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

import streamgauge as sg

REFERENCE_ROWS = 3000


class Log(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    predictions: np.ndarray
    probabilities: np.ndarray | None

    def select(self, rows):
        return Log(*(None if array is None else array[rows] for array in self))

    @property
    def inputs(self):
        """The positional arguments of ``update_many``."""
        return self.X, self.predictions, self.probabilities


def generate_log(metric, row_count, seed=0, shift=(0, 0, 0), noise=1.0):
    """The model predicts column 0, the noise grows with column 1, and column 2 is irrelevant."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 3)) + shift
    scales = 0.4 * np.exp(0.5 * X[:, 1])
    y = X[:, 0] + noise * scales * rng.normal(size=row_count)
    if metric in ("mae", "mse", "rmse"):
        return Log(X, y, X[:, 0], None)
    positive = ndtr(X[:, 0] / scales)
    return Log(X, 1 * (y > 0), 1 * (X[:, 0] > 0), np.column_stack([1 - positive, positive]))


def fit_estimator(metric, seed=100, **parameters):
    return sg.PerformanceEstimator(metric, **parameters).fit(
        *generate_log(metric, REFERENCE_ROWS, seed)
    )


def compute_metric(metric, y, predictions):
    """Compute a metric from its definition."""
    y, predictions = np.asarray(y), np.asarray(predictions)
    if metric == "accuracy":
        return np.mean(y == predictions)
    if metric.startswith("f1"):
        scores = [
            2 * np.sum((y == c) & (predictions == c)) / (np.sum(y == c) + np.sum(predictions == c))
            for c in ([1] if metric == "f1" else {*y, *predictions})
        ]
        return np.mean(scores)
    mse = np.mean((y - predictions) ** 2)
    return {"mae": np.abs(y - predictions).mean(), "mse": mse, "rmse": mse**0.5}[metric]
