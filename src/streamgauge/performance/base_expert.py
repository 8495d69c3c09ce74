"""The expert that is fitted once, on the reference. It assumes that P(y|x) does not change.

With class probabilities it calibrates them, as in confidence-based performance estimation (CBPE).
Otherwise it predicts each row's loss, as in direct loss estimation (DLE).
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from streamgauge.array_types import FloatArray
from streamgauge.performance.boosting import BoostedModel, fit_boosted_model
from streamgauge.performance.metric import Metric
from streamgauge.performance.rows import Rows


class BaseExpert(NamedTuple):
    """Either ``loss_model`` or ``curves`` is used."""

    loss_model: BoostedModel | None
    curves: list[FloatArray]  # for each class, the (2, knots) coordinates of its calibration curve
    confusion: FloatArray  # P(label | prediction); the last row is for a new class

    def add_outcomes(self, rows: Rows) -> Rows:
        """Return ``rows`` with their ``base_outcomes``."""
        return rows._replace(base_outcomes=self._predict_outcomes(rows))

    def _predict_outcomes(self, rows: Rows) -> FloatArray:
        class_count = self.confusion.shape[1]
        if self.loss_model is not None and not class_count:
            return np.maximum(self.loss_model.predict(rows.inputs), 0)[:, np.newaxis]
        codes = np.minimum(rows.predictions, class_count).astype(np.intp)
        prior = self.confusion[codes]
        if rows.probabilities.shape[1] > 1:
            pairs = zip(rows.probabilities.T, self.curves, strict=True)
            outcomes = np.column_stack([np.interp(scores, *curve) for scores, curve in pairs])
            outcomes += 1e-9 * prior
        else:
            if self.loss_model is not None:
                accuracy = 1 - self.loss_model.predict(rows.inputs).clip(0, 1)
            else:
                accuracy = np.zeros(rows.row_count)
                for code, curve in enumerate(self.curves):
                    is_selected = codes == code
                    accuracy[is_selected] = np.interp(rows.probabilities[is_selected, 0], *curve)
            is_predicted = codes[:, np.newaxis] == np.arange(class_count)
            errors = np.where(is_predicted, 0, prior)
            errors /= np.maximum(errors.sum(axis=1, keepdims=True), 1e-300)
            outcomes = np.where(is_predicted, accuracy[:, None], (1 - accuracy[:, None]) * errors)
        totals = outcomes.sum(axis=1, keepdims=True)  # NaN if a probability is missing
        return np.asarray(np.divide(outcomes, totals, out=prior, where=totals > 0))


def fit_base_expert(rows: Rows, metric: Metric, class_count: int) -> BaseExpert:
    """Fit the expert on labelled ``rows``. ``class_count`` is 0 for regression."""
    confusion = np.full((class_count + 1, class_count), 1e-6)
    if class_count:
        labels = rows.labels.astype(np.intp)
        np.add.at(confusion, (rows.predictions.astype(np.intp), labels), 1)
        confusion[-1] += np.bincount(labels, minlength=class_count)
        confusion /= confusion.sum(axis=1, keepdims=True)
    scores = rows.probabilities
    if not scores.shape[1]:
        losses = metric.compute_row_losses(rows.predictions, rows.labels)
        return BaseExpert(fit_boosted_model(rows.inputs, losses), [], confusion)
    curves = []
    for code in range(class_count):
        if scores.shape[1] > 1:
            curves.append(_fit_curve(scores[:, code], rows.labels == code, [True]))
        else:
            # One column may be the probability of either class, or of the predicted one.
            is_selected = rows.predictions == code
            targets = rows.labels[is_selected] == code
            curves.append(_fit_curve(scores[is_selected, 0], targets, [True, False]))
    return BaseExpert(None, curves, confusion)


def _fit_curve(scores: np.ndarray, targets: np.ndarray, directions: list[bool]) -> FloatArray:
    """Return the knots of the best monotonic regression of ``targets`` on ``scores``."""
    is_present = ~np.isnan(scores)
    if not is_present.any():
        return np.array([[0.0], [targets.mean() if len(targets) else 0.5]])
    knots, inverse, counts = np.unique(scores[is_present], return_inverse=True, return_counts=True)
    means = np.bincount(inverse, targets[is_present]) / counts
    fits = [isotonic_regression(means, weights=counts, increasing=up) for up in directions]
    best = min(fits, key=lambda fit: counts @ (fit.x - means) ** 2)
    ends = np.union1d(best.blocks[:-1], best.blocks[1:] - 1)
    return np.array([knots[ends], best.x[ends]], dtype=np.float64)
