"""Regression and prediction-interval metrics, from a few sums."""

import math

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.evaluate.metrics import divide
from streamgauge.evaluate.rows import ScoredRows


class RegressionMetrics:
    """Accumulates every regression metric.

    Parameters
    ----------
    coverage
        The nominal coverage of the prediction intervals. Without it, ``interval_score`` is NaN.
    """

    def __init__(self, coverage: float | None = None) -> None:
        self._coverage = coverage
        self._total_weight = self._target_mean = self._target_squares = 0.0
        self._loss_sums = np.zeros(2)  # absolute and squared errors
        self._interval_sums: FloatArray | None = None  # covered rows, widths, distances outside

    @np.errstate(over="ignore", invalid="ignore")
    def add(self, rows: ScoredRows) -> FloatArray:
        """Add rows. Return their weighted absolute and squared errors, of shape (2, n_rows)."""
        is_scored = rows.weights > 0
        losses = np.empty((2, len(rows)))
        errors = np.abs(rows.values - rows.y_true)
        errors[np.isnan(errors)] = np.inf
        errors[~is_scored] = 0.0
        np.multiply(errors, rows.weights, out=losses[0])
        np.multiply(errors, losses[0], out=losses[1])
        self._loss_sums += losses.sum(axis=1)
        targets, weights = rows.y_true[is_scored], rows.weights[is_scored]
        self._update_moments(targets, weights)
        if rows.intervals is not None:
            lower, upper = rows.intervals[is_scored].T
            distances = np.maximum(np.maximum(lower - targets, targets - upper), 0)
            sums = np.array([distances == 0, upper - lower, distances]) @ weights
            self._interval_sums = sums + (0 if self._interval_sums is None else self._interval_sums)
        return losses

    def scale_weights(self, factor: float) -> None:
        """Multiply the weight of every row so far by ``factor``."""
        self._total_weight *= factor
        self._target_squares *= factor
        self._loss_sums *= factor
        if self._interval_sums is not None:
            self._interval_sums *= factor

    def compute_scores(self) -> dict[str, float]:
        """Return every metric by name. An undefined metric is NaN."""
        mae, mse = (divide(total, self._total_weight) for total in self._loss_sums)
        scores = {"mse": mse, "rmse": math.sqrt(mse), "mae": mae, "r2": math.nan}
        if self._target_squares:
            scores["r2"] = 1 - divide(self._loss_sums[1], self._target_squares)
        if self._interval_sums is not None:
            coverage, width, distance = (divide(s, self._total_weight) for s in self._interval_sums)
            # Gneiting and Raftery (2007), equation 43.
            penalty = math.nan if self._coverage is None else 2 / (1 - self._coverage)
            scores |= {
                "coverage": coverage,
                "interval_width": width,
                "interval_score": width + penalty * distance,
            }
        return scores

    def _update_moments(self, targets: FloatArray, weights: FloatArray) -> None:
        """Update the targets' mean and sum of squared deviations with Chan's pairwise formula."""
        if not len(targets):
            return
        weight = float(weights.sum())
        # Centering on a target makes the mean of a constant target exact.
        batch_mean = float(targets[0] + (targets - targets[0]) @ weights / weight)
        shift, fraction = batch_mean - self._target_mean, weight / (self._total_weight + weight)
        self._target_squares += float((targets - batch_mean) ** 2 @ weights)
        self._target_squares += shift * shift * self._total_weight * fraction
        self._target_mean += shift * fraction
        self._total_weight += weight
