"""The area under the ROC curve, from mergeable quantile sketches of the scores.

A histogram with fixed bins cannot order scores that are concentrated in one bin. A quantile sketch
depends only on their order, so its error is the same for every distribution.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import compiled

SKETCH_SIZE = 2048
"""Each compaction to this many points moves the distribution function by at most 0.5 / size."""
MAX_FULL_RUNS = 8
"""The number of runs of `SKETCH_SIZE` points above which runs of any counts are merged."""
_MIN_FLOAT32 = float(np.finfo(np.float32).tiny)
_MIDPOINTS = (np.arange(SKETCH_SIZE) + 0.5) / SKETCH_SIZE


class _Run(NamedTuple):
    """Sorted values with their weights, which represent ``value_count`` original values."""

    values: FloatArray
    weights: FloatArray
    value_count: int


class QuantileSketch:
    """A weighted distribution, stored as a stack of sorted runs of at most `SKETCH_SIZE` points.

    Runs are merged with runs that represent a similar count, as in Manku, Rajagopalan and Lindsay
    (1998), so that each value is compacted few times. `MAX_FULL_RUNS` bounds the memory. The
    sketch is exact for up to `SKETCH_SIZE` values.
    """

    def __init__(self) -> None:
        self._runs: list[_Run] = []

    def add(self, values: FloatArray, weights: FloatArray) -> None:
        """Add values with a weight for each."""
        order = np.argsort(values)
        self._push_run(_compact_run(_Run(values[order], weights[order], len(values))))

    def add_quantiles(self, quantiles: FloatArray, count: int, weight: float) -> None:
        """Add the result of `select_quantiles` for ``count`` values that each have ``weight``."""
        weights = np.full(len(quantiles), weight * count / max(len(quantiles), 1))
        self._push_run(_Run(quantiles, weights, count))

    def _push_run(self, run: _Run) -> None:
        if not run.value_count:
            return
        while self._runs and (
            self._runs[-1].value_count <= 2 * run.value_count
            or (len(run.values) == SKETCH_SIZE and len(self._runs) >= MAX_FULL_RUNS)
        ):
            run = _compact_run(_merge_runs([self._runs.pop(), run]))
        self._runs.append(run)

    def scale_weights(self, factor: float) -> None:
        """Multiply every weight by ``factor``."""
        self._runs = [run._replace(weights=run.weights * factor) for run in self._runs]

    def compute_points(self) -> tuple[FloatArray, FloatArray]:
        """Return the sorted values and their weights."""
        run = _merge_runs(self._runs or [_Run(np.empty(0), np.empty(0), 0)])
        return run.values, run.weights


class RocAuc:
    """The ROC AUC of one class against the rest."""

    def __init__(self) -> None:
        self.positives, self.negatives = QuantileSketch(), QuantileSketch()

    def compute_score(self) -> float:
        """Return the probability that a positive outranks a negative, with ties counted as half."""
        positives, positive_weights = self.positives.compute_points()
        negatives, negative_weights = self.negatives.compute_points()
        positive_total, negative_total = positive_weights.sum(), negative_weights.sum()
        if not (positive_total and negative_total):
            return np.nan
        ranks = _sum_weights_below(positives, negatives, negative_weights) / negative_total
        return min(float(ranks @ positive_weights / positive_total), 1.0)


def add_scores(
    aucs: list[RocAuc], probabilities: FloatArray, y_true: FloatArray, weights: FloatArray
) -> None:
    """Add each column of ``probabilities`` to its class's AUC. Rows of weight 0 are ignored."""
    is_scored = weights > 0
    rows = np.flatnonzero(is_scored)
    if not len(rows):
        return
    labels = np.where(is_scored, y_true, -1).astype(np.int16)
    weight = float(weights[rows[0]])
    if np.count_nonzero(weights == weight) < len(rows):
        for k, auc in enumerate(aucs):
            is_positive = labels == k
            is_negative = is_scored & ~is_positive
            auc.positives.add(probabilities[is_positive, k], weights[is_positive])
            auc.negatives.add(probabilities[is_negative, k], weights[is_negative])
        return
    # Equal weights need no argsort, and NumPy sorts float32 twice as fast as float64.
    rounded, positives, stops = _partition_scores(probabilities, labels)
    for k, auc in enumerate(aucs):
        values = np.sort(positives[stops[k] : stops[k + 1]])
        auc.positives.add_quantiles(select_quantiles(values), len(values), weight)
        count = len(rows) - len(values)
        rounded[k].sort()
        quantiles = select_quantiles(rounded[k, :count]).astype(np.float64)
        # Distinct quantiles prove that no float32 value has over 2 / SKETCH_SIZE of the weight.
        # Zeros, which a class has until its first label, are exact.
        nonzero = quantiles[quantiles.searchsorted(0.0, "right") :]
        if count <= SKETCH_SIZE or (nonzero[1:] == nonzero[:-1]).any():
            quantiles = select_quantiles(np.sort(probabilities[is_scored & (labels != k), k]))
        auc.negatives.add_quantiles(quantiles, count, weight)


def select_quantiles(values: NDArray[Any]) -> NDArray[Any]:
    """Return sorted ``values``, reduced to the medians of at most `SKETCH_SIZE` equal strata."""
    if len(values) <= SKETCH_SIZE:
        return values
    return values[(_MIDPOINTS * len(values)).astype(np.intp)]


@compiled
def _partition_scores(
    probabilities: FloatArray, labels: NDArray[np.int16]
) -> tuple[NDArray[np.float32], FloatArray, IntArray]:
    """Separate the negatives' scores from the positives'. A label of -1 is neither.

    Returns the transposed scores, with infinity except at negatives; the positives' scores in
    order of class; and the boundaries between the classes in those. No score is rounded to 0.
    """
    row_count, class_count = probabilities.shape
    stops = np.zeros(class_count + 2, np.int64)
    for label in labels:
        stops[label + 2] += label >= 0
    stops = np.cumsum(stops)
    negatives, positives = np.empty((class_count, row_count), np.float32), np.empty(row_count)
    for i in range(row_count):
        label = labels[i]
        for k in range(class_count):
            score = max(probabilities[i, k], _MIN_FLOAT32) if probabilities[i, k] else 0.0
            negatives[k, i] = score if label >= 0 else np.inf
        if label >= 0:
            negatives[label, i] = np.inf
            positives[stops[label + 1]] = probabilities[i, label]
            stops[label + 1] += 1
    return negatives, positives, stops


def _merge_runs(runs: list[_Run]) -> _Run:
    if len(runs) == 1:
        return runs[0]
    values = np.concatenate([run.values for run in runs])
    order = np.argsort(values, kind="stable")  # Timsort, which is linear on sorted runs
    weights = np.concatenate([run.weights for run in runs])
    return _Run(values[order], weights[order], sum(run.value_count for run in runs))


def _compact_run(run: _Run) -> _Run:
    """Replace a long run with the medians of `SKETCH_SIZE` strata of equal weight."""
    if len(run.values) <= SKETCH_SIZE:
        return run
    cumulative = np.cumsum(run.weights)
    indices = np.searchsorted(cumulative[:-1], _MIDPOINTS * cumulative[-1])
    weights = np.full(SKETCH_SIZE, cumulative[-1] / SKETCH_SIZE)
    return _Run(run.values[indices], weights, run.value_count)


@compiled
def _sum_weights_below(queries: FloatArray, values: FloatArray, weights: FloatArray) -> FloatArray:
    """For each sorted query, sum the weights of smaller values and half those of equal values."""
    sums = np.empty(len(queries))
    lower, upper, below, at_most = 0, 0, 0.0, 0.0
    for i in range(len(queries)):
        while upper < len(values) and values[upper] <= queries[i]:
            at_most += weights[upper]
            upper += 1
        while lower < upper and values[lower] < queries[i]:
            below += weights[lower]
            lower += 1
        sums[i] = (below + at_most) / 2
    return sums
