"""Each metric as a function of sums of per-row statistics.

A statistic is linear in the row's *outcome*: the class distribution for classification, and the
row's loss for regression. A known label and an expert's expectation are then summed alike.
Internally every metric is a loss, so accuracy and F1 are subtracted from 1.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray

CLASSIFICATION_METRICS = ("accuracy", "f1", "f1_macro")
METRICS = (*CLASSIFICATION_METRICS, "mae", "mse", "rmse")


class Metric(NamedTuple):
    """A metric's name, and the class code of the positive label for ``"f1"``."""

    name: str
    positive_code: int = 0

    @property
    def is_classification(self) -> bool:
        """Whether the metric is a classification score in [0, 1], for which higher is better."""
        return self.name in CLASSIFICATION_METRICS

    @property
    def is_f1(self) -> bool:
        """Whether the statistics are a numerator and a denominator for each class."""
        return self.name.startswith("f1")

    def convert_loss(self, loss: float) -> float:
        """Return the value of the metric that corresponds to ``loss``."""
        return float(1 - loss if self.is_classification else loss)

    def compute_row_losses(self, predictions: FloatArray, labels: FloatArray) -> FloatArray:
        """Return the 0-1 loss, absolute error or squared error of each row."""
        if self.is_classification:
            return np.not_equal(predictions, labels).astype(np.float64)
        errors = np.abs(labels - predictions)
        return errors if self.name == "mae" else errors * errors

    def compute_statistics(
        self, predictions: FloatArray, outcomes: NDArray[Any], class_count: int
    ) -> FloatArray:
        """Return (rows, statistics). A class without a column in ``outcomes`` has mass 0."""
        if not self.is_classification:
            return outcomes.astype(np.float64)
        rows, codes = np.arange(len(predictions)), predictions.astype(np.intp)
        distribution = pad_columns(outcomes.astype(np.float64), class_count)
        is_correct = distribution[rows, codes]
        if not self.is_f1:
            return 1 - is_correct[:, np.newaxis]
        statistics = np.zeros((len(rows), class_count, 2))
        statistics[:, :, 1] = distribution
        statistics[rows, codes, 0] = 2 * is_correct
        statistics[rows, codes, 1] += 1
        if self.name == "f1":
            return statistics[:, self.positive_code]
        return statistics.reshape(len(rows), 2 * class_count)

    def compute_realised_statistics(
        self, predictions: FloatArray, labels: FloatArray, class_count: int
    ) -> FloatArray:
        """Return the statistics of labelled rows."""
        if not self.is_f1:
            return self.compute_row_losses(predictions, labels)[:, np.newaxis]
        outcomes = labels[:, np.newaxis] == np.arange(class_count)
        return self.compute_statistics(predictions, outcomes, class_count)

    def compute_loss(self, totals: FloatArray, row_count: Any) -> Any:
        """Return the loss of each vector of summed statistics, along the last axis."""
        totals = np.maximum(totals, 0)
        if not self.is_f1:
            mean = totals[..., 0] / row_count
            if self.is_classification:
                return np.minimum(mean, 1)
            return np.sqrt(mean) if self.name == "rmse" else mean
        scores, weights = _compute_class_scores(totals)
        # The loss is 0 if no class has a label or a prediction.
        return (weights * (1 - scores)).sum(axis=-1) / np.maximum(weights.sum(axis=-1), 1)

    def compute_gradient(self, totals: FloatArray, row_count: int) -> FloatArray:
        """Return the derivative of the loss with respect to the mean of each statistic."""
        if not self.is_f1:
            is_root = self.name == "rmse" and totals[0] > 0
            return np.array([0.5 / self.compute_loss(totals, row_count) if is_root else 1.0])
        scores, weights = _compute_class_scores(totals)
        scales = weights / max(weights.sum(), 1) * row_count / np.maximum(totals[1::2], 1)
        return np.column_stack([-scales, scales * scores]).ravel()

    def compute_bounds(
        self, realised_totals: FloatArray, row_count: int, pending_count: int
    ) -> tuple[float, float]:
        """Return the range of the loss over all possible labels of ``pending_count`` rows."""
        if self.is_f1:
            return 0.0, 1.0
        minimum = float(self.compute_loss(realised_totals, row_count))
        return minimum, minimum + pending_count / row_count if self.is_classification else np.inf


def pad_columns(array: FloatArray, width: int) -> FloatArray:
    """Extend the last axis to ``width`` with zeros, for the statistics of new classes."""
    if array.shape[-1] >= width:
        return array
    return np.concatenate([array, np.zeros((*array.shape[:-1], width - array.shape[-1]))], axis=-1)


def _compute_class_scores(totals: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return each class's F1, and its weight: the approximate probability that it occurs."""
    numerators, denominators = totals[..., 0::2], totals[..., 1::2]
    return np.minimum(numerators / np.maximum(denominators, 1e-9), 1), np.minimum(denominators, 1)
