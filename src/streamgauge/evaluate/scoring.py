"""Incremental scoring of a stream's predictions, in constant memory."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from streamgauge.array_types import BoolArray, FloatArray
from streamgauge.estimators.protocol import PredictionBatch
from streamgauge.evaluate.accumulator import MetricAccumulator, MetricOptions
from streamgauge.evaluate.classification import ClassificationMetrics
from streamgauge.evaluate.curve import LossHistogram
from streamgauge.evaluate.custom import resolve_metrics
from streamgauge.evaluate.metrics import LOSSES, METRICS
from streamgauge.evaluate.rows import RowEncoder, ScoredRows
from streamgauge.tabular.targets import Task

# A model has diverged if a prediction exceeds the largest target magnitude by this factor.
DIVERGENCE_THRESHOLD = 1e6
MAX_CURVE_POINTS = 50


@dataclass(frozen=True)
class Summary:
    """The performance of a model on a stream.

    The field names are keys of the result cache and of JSON output.

    Attributes
    ----------
    scores
        Every metric of the task, by name. After divergence each has its worst value, plus or
        minus infinity. An undefined metric is NaN.
    rows
        The number of rows scored.
    missing_targets
        The number of rows skipped because their target is missing.
    missing_cells
        The number of missing feature values.
    abstained
        The number of rows for which the model returned no prediction.
    diverged_at
        The index of the first row whose prediction is not finite, or is over a million times the
        largest target magnitude. None if there is no such row.
    curve_rows
        The end row of each window of the learning curve.
    curves
        For each loss, its mean in each window.
    rows_to_converge
        The number of rows until the mean error stayed within 20% of its steady-state value.
    recovery
        For each change point, the number of rows until the error returned to within 20% of its
        value before the change. None if it did not return before the next change point.
    bands
        For each loss, the minimum and maximum curves over folds and seeds. Empty for a single run.
    unscored
        The number of labeled rows that were not scored: those predicted before the first label
        arrived, warm-up rows, the training rows of a periodic holdout, and rows of weight 0.
    classes
        The class labels as text, in order of first appearance. Empty for regression.
    confusion
        The total weight of the scored rows, by true class and then by predicted class.
    positive_label
        The class to which ``precision``, ``recall`` and ``f1`` refer, as text, or None.
    """

    scores: dict[str, float]
    rows: int
    missing_targets: int
    missing_cells: int
    abstained: int
    diverged_at: int | None
    curve_rows: list[int]
    curves: dict[str, list[float]]
    rows_to_converge: int | None
    recovery: list[int | None]
    bands: dict[str, tuple[list[float], list[float]]] = field(default_factory=dict)
    unscored: int = 0
    classes: list[str] = field(default_factory=list)
    confusion: list[list[float]] = field(default_factory=list)
    positive_label: str | None = None


class DivergenceTracker:
    """Finds the row at which a model diverged.

    The threshold depends on the largest target, which is known only at the end. The tracker
    therefore stores the predictions whose magnitude is over twice that of the last one stored.
    """

    def __init__(self) -> None:
        self._next_row = 0
        self._max_target = 0.0
        self._peaks: list[tuple[float, int]] = []  # (magnitude, row)

    def update(
        self, batch: PredictionBatch | ScoredRows, is_included: BoolArray | None = None
    ) -> None:
        """Process the next rows, or only those that ``is_included`` marks."""
        if batch.classes is None:
            magnitudes = np.abs(batch.values)
            targets = batch.y_true if is_included is None else batch.y_true[is_included]
            max_target = float(np.fmax.reduce(np.abs(targets), initial=0.0))
            self._max_target = max(self._max_target, max_target)
        else:  # 0, or NaN if a probability is not finite
            magnitudes = batch.values @ np.zeros(len(batch.classes))
        magnitudes[np.isnan(magnitudes)] = np.inf
        if is_included is not None:
            magnitudes[~is_included] = 0.0
        peak = self._peaks[-1][0] if self._peaks else 0.0
        if len(magnitudes) and magnitudes.max() > 2 * peak:
            maxima = np.maximum.accumulate(magnitudes)
            while (index := int(np.searchsorted(maxima, 2 * peak, side="right"))) < len(maxima):
                peak = float(maxima[index])
                self._peaks.append((peak, self._next_row + index))
        self._next_row += len(magnitudes)

    @property
    def diverged_at(self) -> int | None:
        """The first stored row whose prediction exceeds the threshold, or None."""
        threshold = DIVERGENCE_THRESHOLD * (self._max_target or 1.0)
        return next((row for magnitude, row in self._peaks if magnitude > threshold), None)


class Scorer:
    """Accumulates the metrics of consecutive batches of predictions.

    Parameters
    ----------
    task
        Regression or classification.
    change_points
        The rows at which the concept changes.
    positive_label
        The class for ``precision``, ``recall`` and ``f1``. The default is the greater of two.
    coverage
        The nominal coverage of the prediction intervals, which ``interval_score`` requires.
    metrics
        User-defined metrics: see `create_metric`.

    Examples
    --------
    >>> scorer = Scorer("regression")
    >>> scorer.add(PredictionBatch(np.array([1.0, 2.0]), np.array([1.0, 4.0])))
    >>> scorer.compute_scores()["mae"]
    1.0
    """

    def __init__(
        self,
        task: Task,
        change_points: Sequence[int] = (),
        *,
        positive_label: Hashable | None = None,
        coverage: float | None = None,
        metrics: Any = (),
    ) -> None:
        self.task, self.change_points = task, sorted(change_points)
        self.options = MetricOptions(task, positive_label, coverage, resolve_metrics(metrics))
        self.histogram = LossHistogram(len(LOSSES[task]))
        self.divergence = DivergenceTracker()
        self.row_count = self.unscored_count = self.missing_target_count = 0
        self.missing_value_count = self.abstention_count = 0
        self._histogram_start = 0
        self._encoder, self._accumulator = RowEncoder(), MetricAccumulator(self.options)
        self._cached_scores: dict[str, float] | None = None

    @property
    def positive_label(self) -> Hashable | None:
        """The class to which ``precision``, ``recall`` and ``f1`` refer, or None."""
        metrics = self._accumulator.built_in
        return metrics.positive_label if isinstance(metrics, ClassificationMetrics) else None

    def add(
        self,
        batch: PredictionBatch,
        weights: FloatArray | None = None,
        is_scored: BoolArray | None = None,
    ) -> None:
        """Score the next rows.

        Parameters
        ----------
        batch
            The targets and predictions.
        weights
            The validated sample weight of each row. A row of weight 0 is ignored.
        is_scored
            The rows to score; by default all. The labels of the other rows still train the
            baselines of ``kappa_temporal`` and ``kappa_m``.
        """
        rows, self._cached_scores = self._encoder.encode(batch, weights, is_scored), None
        is_included = is_scored
        if weights is not None:
            is_included = (weights > 0) & (True if is_scored is None else is_scored)
        self.divergence.update(rows, is_included)
        losses = self._accumulator.add(rows)
        start = 0
        if is_scored is not None and not self.histogram.row_count:  # curves omit the warm-up
            start = int(is_scored.argmax()) if is_scored.any() else len(rows)
            self._histogram_start += start
        with np.errstate(over="ignore"):
            self.histogram.add([rows.weights[start:], *losses[:, start:]])
        scored_count = int(np.count_nonzero(rows.weights > 0))
        missing_count = int(np.count_nonzero(np.isnan(rows.y_true)))
        self.row_count += scored_count
        self.missing_target_count += missing_count
        self.unscored_count += len(rows) - scored_count - missing_count
        self.missing_value_count += batch.missing_cells
        self.abstention_count += batch.abstained

    def compute_scores(self) -> dict[str, float]:
        """Return every metric of the task, by name."""
        self._cached_scores = self._cached_scores or self._accumulator.compute_scores()
        scores = dict(self._cached_scores)
        if self.divergence.diverged_at is None:
            return scores
        directions = {metric.name: metric.better for metric in self.options.metrics}
        directions |= {name: metric.better for name, metric in METRICS.items()}
        worst_scores: dict[str | None, float] = {"lower": math.inf, "higher": -math.inf}
        return {name: worst_scores.get(directions.get(name), math.nan) for name in scores}

    def compute_summary(self) -> Summary:
        """Return the summary of the rows so far."""
        histogram, first_row = self.histogram, self._histogram_start
        diverged_at = self.divergence.diverged_at
        changes = [row - first_row for row in self.change_points if row > first_row]
        curves: dict[str, list[float]] = {}
        with np.errstate(over="ignore", invalid="ignore"):
            for index, name in enumerate(LOSSES[self.task]):
                end_rows, mean_losses = histogram.compute_curve(index, MAX_CURVE_POINTS)
                curves[name] = mean_losses.tolist()
            times = histogram.compute_convergence_times(changes, self.task == "classification")
        convergence_time, *recovery = [time if diverged_at is None else None for time in times]
        summary = Summary(
            scores=self.compute_scores(),
            rows=self.row_count,
            missing_targets=self.missing_target_count,
            missing_cells=self.missing_value_count,
            abstained=self.abstention_count,
            diverged_at=diverged_at,
            curve_rows=[first_row + int(row) for row in end_rows],
            curves=curves,
            rows_to_converge=None if convergence_time is None else first_row + convergence_time,
            recovery=[None] * (len(self.change_points) - len(changes)) + recovery,
            unscored=self.unscored_count,
        )
        metrics = self._accumulator.built_in
        if not isinstance(metrics, ClassificationMetrics):
            return summary
        return replace(
            summary,
            classes=list(map(str, metrics.classes)),
            confusion=metrics.confusion_matrix.tolist(),
            positive_label=None if metrics.positive_label is None else str(metrics.positive_label),
        )
