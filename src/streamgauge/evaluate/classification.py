"""Classification metrics, from a confusion matrix and a few sums."""

import math
from collections.abc import Hashable, Sequence
from statistics import fmean

import numpy as np

from streamgauge.array_types import BoolArray, FloatArray, IntArray
from streamgauge.core.jit import compiled
from streamgauge.evaluate.auc import RocAuc, add_scores
from streamgauge.evaluate.metrics import METRICS, MIN_PROBABILITY, divide
from streamgauge.evaluate.rows import ScoredRows, pad_array

_BLOCK_VALUES = 1 << 22  # bounds the temporary arrays of the AUC
_LOG_LOSS, _BRIER_SCORE, _NO_CHANGE_ERRORS, _MAJORITY_ERRORS = range(4)
_UNDEFINED_SCORES = {name: math.nan for name, m in METRICS.items() if m.task == "classification"}


def select_positive_label(classes: Sequence[Hashable]) -> Hashable | None:
    """Return the default positive class: the greater of two labels, or 1 if it is the only one.

    >>> select_positive_label(["UP", "DOWN"]), select_positive_label([0, 1, 2])
    ('UP', None)
    """
    if len(classes) != 2:
        return classes[0] if list(classes) == [1] else None
    try:
        return max(classes)  # type: ignore[type-var]
    except TypeError:
        return max(classes, key=str)


class ClassificationMetrics:
    """Accumulates every classification metric.

    Parameters
    ----------
    positive_label
        The class for ``precision``, ``recall`` and ``f1``. The default is `select_positive_label`.
    """

    def __init__(self, positive_label: Hashable | None = None) -> None:
        self._requested_label = positive_label
        self.classes: tuple[Hashable, ...] = ()
        self._task_classes: tuple[Hashable, ...] = ()
        # True class by predicted class plus 1. Column 0 has the rows without a prediction.
        self._confusion: FloatArray = np.zeros((0, 1))
        self._sums = np.zeros(4)
        self._aucs: list[RocAuc] = []

    @property
    def positive_label(self) -> Hashable | None:
        """The positive class, or None if there is none."""
        requested = self._requested_label
        return select_positive_label(self._task_classes) if requested is None else requested

    @property
    def confusion_matrix(self) -> FloatArray:
        """The total weight by true class (rows) and predicted class (columns)."""
        return self._confusion[:, 1:]

    def add(self, rows: ScoredRows) -> FloatArray:
        """Add rows. Return their weighted errors and log losses, of shape (2, n_rows)."""
        self._add_classes(rows.classes or ())
        self._task_classes = rows.task_classes
        losses = np.zeros((2, len(rows)))
        errors, log_losses = losses
        inputs = rows.y_true, rows.values, rows.predicted, rows.baseline_hits, rows.weights
        _accumulate_rows(*inputs, self._confusion, self._sums, errors, log_losses)
        np.log(log_losses, out=log_losses)  # NumPy's logarithm is vectorized, unlike numba's
        log_losses *= -rows.weights
        self._sums[_LOG_LOSS] += log_losses.sum()
        block_size = _BLOCK_VALUES // max(1, len(self.classes))
        for start in range(0, len(rows), block_size):
            block = slice(start, start + block_size)
            add_scores(self._aucs, rows.values[block], rows.y_true[block], rows.weights[block])
        return losses

    def scale_weights(self, factor: float) -> None:
        """Multiply the weight of every row so far by ``factor``."""
        self._confusion *= factor
        self._sums *= factor
        for auc in self._aucs:
            auc.positives.scale_weights(factor)
            auc.negatives.scale_weights(factor)

    def compute_scores(self) -> dict[str, float]:
        """Return every metric by name. An undefined metric is NaN."""
        matrix, total = self.confusion_matrix, float(self._confusion.sum())
        if not total:
            return dict(_UNDEFINED_SCORES)
        # A curve calls this at every point, and lists of a few classes are faster than arrays.
        hits, sums = matrix.diagonal().tolist(), self._sums.tolist()
        actual, predicted = self._confusion.sum(axis=1).tolist(), matrix.sum(axis=0).tolist()
        present = [k for k, weight in enumerate(actual) if weight]
        used = [k for k, weight in enumerate(actual) if weight or predicted[k]]
        recalls = [hits[k] / actual[k] for k in present]
        hit_weight = min(float(matrix.trace()), total)
        chance_error_rate = max(1 - sum(actual[k] / total * predicted[k] for k in used) / total, 0)
        if len(used) == 1 and not self._confusion[:, 0].any():
            chance_error_rate = 0.0
        scores = _UNDEFINED_SCORES | {
            "accuracy": hit_weight / total,
            "log_loss": sums[_LOG_LOSS] / total,
            "kappa": 1 - divide(1 - hit_weight / total, chance_error_rate),
            # Quotients of weights, not of rates, make kappa exactly 0 for the baseline itself.
            "kappa_temporal": 1 - divide(total - hit_weight, sums[_NO_CHANGE_ERRORS]),
            "kappa_m": 1 - divide(total - hit_weight, sums[_MAJORITY_ERRORS]),
            "precision_macro": sum(hits[k] / predicted[k] for k in used if hits[k]) / len(used),
            "recall_macro": sum(recalls) / len(used),
            "f1_macro": fmean([2 * hits[k] / (actual[k] + predicted[k]) for k in used]),
            "balanced_accuracy": fmean(recalls),
            "g_mean": math.exp(fmean([*map(math.log, recalls)])) if all(recalls) else 0.0,
            "roc_auc": self._compute_roc_auc(present),
            "brier_score": sums[_BRIER_SCORE] / total / (2 if len(self._task_classes) <= 2 else 1),
        }
        if (label := self.positive_label) in self.classes:
            k = self.classes.index(label)
            scores["precision"] = divide(hits[k], predicted[k])
            scores["recall"] = divide(hits[k], actual[k])
            scores["f1"] = divide(2 * hits[k], actual[k] + predicted[k])
        return scores

    def _compute_roc_auc(self, present_indices: list[int]) -> float:
        """Return the positive class's AUC for two classes, or else the one-vs-rest mean."""
        if len(present_indices) < 2:
            return math.nan
        if len(self._task_classes) == 2 and (label := self.positive_label) in self._task_classes:
            return self._aucs[self.classes.index(label)].compute_score()
        return fmean([self._aucs[k].compute_score() for k in present_indices])

    def _add_classes(self, classes: tuple[Hashable, ...]) -> None:
        for _ in classes[len(self.classes) :]:
            self._aucs.append(RocAuc())
            if total := float(self._confusion.sum()):  # earlier rows had probability 0
                self._aucs[-1].negatives.add(np.zeros(1), np.array([total]))
        self.classes = classes
        self._confusion = pad_array(self._confusion, len(classes), len(classes) + 1)


@compiled
def _accumulate_rows(
    y_true: FloatArray,
    probabilities: FloatArray,
    predicted: IntArray,
    baseline_hits: BoolArray,
    weights: FloatArray,
    confusion: FloatArray,
    sums: FloatArray,
    errors: FloatArray,
    likelihoods: FloatArray,
) -> None:
    """Update the sums. Write each row's weighted error and clipped probability of its class."""
    brier_score, no_change_errors, majority_errors = 0.0, 0.0, 0.0
    for i in range(len(weights)):
        weight = weights[i]
        likelihoods[i] = 1.0
        if weight > 0:
            label = int(y_true[i])
            confusion[label, predicted[i] + 1] += weight
            errors[i] = weight * (predicted[i] != label)
            likelihoods[i] = min(max(probabilities[i, label], MIN_PROBABILITY), 1.0)
            squared_error = 0.0
            for k in range(probabilities.shape[1]):
                squared_error += (probabilities[i, k] - (k == label)) ** 2
            brier_score += weight * squared_error
            no_change_errors += weight * (not baseline_hits[i, 0])
            majority_errors += weight * (not baseline_hits[i, 1])
    sums[_BRIER_SCORE] += brier_score
    sums[_NO_CHANGE_ERRORS] += no_change_errors
    sums[_MAJORITY_ERRORS] += majority_errors
