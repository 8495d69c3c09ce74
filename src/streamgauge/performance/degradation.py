"""A sequential test of whether the realised loss exceeds the reference's by a margin.

Labels are grouped into batches in their order of arrival. After each batch, each span of the latest
batches is compared with the reference by a one-sided two-sample test of their linearized losses.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.performance.metric import Metric, pad_columns
from streamgauge.performance.reference_loss import measure_reference
from streamgauge.performance.sustained_increase import SustainedIncreaseTest

BATCHES_PER_WINDOW, BLOCKS_PER_BATCH = 4, 3
MAX_SPAN, TARGET_SPAN = 64, 8  # in batches
# The significance level of the target span, over its fraction of `false_alarm_every`. It is below 1
# because spans overlap, and lower for dependent losses, whose variance is less certain.
# ``benchmarks/studies/degradation.py`` measures the resulting rate.
INDEPENDENT_LEVEL, DEPENDENT_LEVEL = 0.25, 0.085
THRESHOLD_DISCOUNT = 0.5  # the critical value against the threshold is lower by this much
RECOVERY_PRECISION = 0.2  # the largest standard error of a recovery's loss, over the threshold
# Columns of `DegradationTest.batches`. The sums of the metric's statistics follow them.
# BLOCK_SQUARES is SQUARES with each linearized loss replaced by the mean of its block.
FIRST_ROW, SUM, SQUARES, BLOCK_SQUARES, TOTALS = range(5)


class Alarm(NamedTuple):
    row: int
    onset: int
    loss: float
    label_count: int
    stop: int = 0  # the number of labels in its call of `update` that precede it


class DegradationTest:
    """Raises one alarm for each period in which the loss exceeds ``threshold``.

    Parameters
    ----------
    metric, statistics
        The metric, and its realised statistics for each row of the reference, in time order.
    margin
        The tolerated increase, as a fraction of the reference's loss.
    window
        The number of rows in a window.
    false_alarm_every
        The minimum mean number of labels between alarms on an unchanged stream.
    """

    def __init__(
        self,
        metric: Metric,
        statistics: FloatArray,
        margin: float,
        window: int,
        false_alarm_every: float,
    ) -> None:
        self.reference = reference = measure_reference(metric, statistics)
        self.threshold = reference.loss * (1 + margin)
        self.batch_size = size = window // BATCHES_PER_WINDOW
        # Most of the budget goes to spans near the target. Short spans are skewed and numerous.
        lengths = np.arange(1, MAX_SPAN + 1) / TARGET_SPAN
        level = DEPENDENT_LEVEL + (INDEPENDENT_LEVEL - DEPENDENT_LEVEL) / reference.inflation
        level *= TARGET_SPAN * size / false_alarm_every
        levels = np.minimum(level * np.minimum(lengths**3, 1), 0.05)
        self.critical_values = -stdtrit(2 * reference.degrees_of_freedom, levels)
        self.sustained_test = SustainedIncreaseTest(
            metric, reference, statistics, self.threshold, size, window, false_alarm_every
        )
        self.batches = np.zeros((0, TOTALS + len(reference.gradient)))
        self.remainder = self.batches.copy()  # one row for each label of the incomplete batch
        self.recovery_span = 0  # the number of batches that a recovery needs; 0 if not degraded
        self.alarm_row = 0  # the last row in the evidence of the latest alarm

    @property
    def is_degraded(self) -> bool:
        """Whether there has been an alarm, and no recovery since."""
        return self.recovery_span > 0

    def detects_doubling(self, metric: Metric) -> bool:
        """Return whether a doubling of the loss is expected to raise an alarm in two windows."""
        reference, counts = self.reference, np.array([TARGET_SPAN * self.batch_size])
        variance = reference.inflation * reference.variance * (2 if metric.is_classification else 4)
        increases = np.array([reference.loss])
        score = self._compute_scores(metric, counts, increases, np.array([variance]))[0]
        return bool(score > self.critical_values[TARGET_SPAN - 1] + 1)

    def update(self, metric: Metric, indices: IntArray, statistics: FloatArray) -> list[Alarm]:
        """Add the realised ``statistics`` of the rows ``indices``."""
        values, size = self.reference.linearize(statistics), self.batch_size
        rows = np.column_stack([indices, values, values**2, values, statistics])
        previous_count = len(self.remainder)
        rows = np.vstack([pad_columns(self.remainder, rows.shape[1]), rows])
        stop, alarms = len(rows) // size * size, []
        self.remainder = rows[stop:].copy()
        batches = rows[:stop].reshape(-1, size, rows.shape[1])
        last_rows = batches[:, :, FIRST_ROW].max(1).astype(np.int64).tolist()
        for number, (sums, last_row) in enumerate(
            zip(_sum_batches(batches), last_rows, strict=True), 1
        ):
            if self.is_degraded and last_row < self.alarm_row:
                continue  # late labels of earlier rows are no evidence of a recovery
            # The latest batch is first.
            self.batches = np.vstack([sums, pad_columns(self.batches[: MAX_SPAN - 1], len(sums))])
            if self.is_degraded:
                self._check_recovery(metric)
            elif alarm := self._test_batches(metric, last_row):
                alarms.append(alarm._replace(stop=number * size - previous_count))
                self.alarm_row = last_row
                self.sustained_test.reset()
                self.batches = self.batches[: alarm.label_count // size]
                self.recovery_span = self._compute_recovery_span()
        return alarms

    def locate_onset(
        self, metric: Metric, alarm: Alarm, indices: IntArray, statistics: FloatArray
    ) -> Alarm:
        """Estimate the change point again in row order, given all labelled rows of the evidence.

        Labels that arrive out of order mix earlier rows into an alarm's batches.
        """
        if len(indices) <= alarm.label_count:
            return alarm
        counts = np.arange(1, len(indices) + 1)
        scores = self.reference.linearize(statistics)[::-1].cumsum() / np.sqrt(counts)
        count = self.batch_size + int(scores[self.batch_size - 1 :].argmax())
        loss = float(metric.compute_loss(statistics[-count:].sum(axis=0), count))
        if loss <= self.threshold:
            return alarm
        return Alarm(alarm.row, int(indices[-count]), loss, count)

    def _test_batches(self, metric: Metric, last_row: int) -> Alarm | None:
        size, sustained, latest = self.batch_size, self.sustained_test, self.batches[0]
        if span := self._find_degraded_span(metric):
            onset = int(self.batches[:span, FIRST_ROW].min())
            return Alarm(last_row, onset, self._compute_loss(metric, span), span * size)
        if sustained.update(metric, int(latest[FIRST_ROW]), latest[TOTALS:], size):
            loss = float(metric.compute_loss(sustained.totals[0], sustained.label_count))
            return Alarm(last_row, sustained.onset, loss, sustained.label_count)
        return None

    def _compute_loss(self, metric: Metric, span: int) -> float:
        totals = self.batches[:span, TOTALS:].sum(axis=0)
        return float(metric.compute_loss(totals, span * self.batch_size))

    def _find_degraded_span(self, metric: Metric) -> int:
        """Return the number of batches since the loss increased, or 0 if it has not."""
        sums, reference_loss = self.batches.cumsum(axis=0), self.reference.loss
        counts = self.batch_size * np.arange(1, len(sums) + 1)
        losses = metric.compute_loss(sums[:, TOTALS:], counts)
        if not (is_beyond := losses > self.threshold * (1 + 1e-9)).any():
            return 0
        increases = sums[:, SUM] / counts
        scores = self._compute_scores(metric, counts, increases, self._estimate_variances(sums))
        # The fraction of each increase that is beyond the threshold.
        fractions = (losses - self.threshold) / np.where(is_beyond, losses - reference_loss, np.inf)
        scores = np.minimum(scores, scores * fractions + THRESHOLD_DISCOUNT)
        if not (scores > self.critical_values[: len(sums)]).any():
            return 0
        # This is the maximum-likelihood change point.
        return int(np.argmax(np.where(is_beyond, increases * np.sqrt(counts), -np.inf))) + 1

    def _estimate_variances(self, sums: FloatArray) -> FloatArray:
        """Return each span's long-run variance, which may show bursts that the reference lacks."""
        spans = np.arange(1, len(sums) + 1)
        counts = self.batch_size * spans
        correction = sums[:, SUM] ** 2 / counts
        return np.maximum(
            self.reference.inflation * (sums[:, SQUARES] - correction) / counts,
            (sums[:, BLOCK_SQUARES] - correction) / (BLOCKS_PER_BATCH * spans - 1),
        )

    def _compute_scores(
        self, metric: Metric, counts: IntArray, increases: FloatArray, variances: FloatArray
    ) -> FloatArray:
        """Return the two-sample z-score of each span, with the variance pooled.

        The means are raised to the power that makes them symmetric (Wilson and Hilferty, 1931):
        1/3 for a gamma variable, such as bursts of errors, and 2/3 for a Poisson variable.
        """
        reference, increases = self.reference, np.maximum(increases, 0)
        weights = counts / (counts + reference.row_count)
        means = reference.loss + weights * increases + 1e-100
        pooled = weights * variances + (1 - weights) * reference.inflation * reference.variance
        errors = np.sqrt(pooled * (1 / counts + 1 / reference.row_count) + 1e-300)
        powers = np.full(len(counts), 1 / 3)
        if metric.is_classification:
            rates = np.minimum(means, 0.5)
            inflations = np.maximum(pooled / (rates * (1 - rates)), 1)
            powers = 1 - (2 - 1 / inflations) * (1 - 2 * rates) / (1 - rates) / 3
        upper, lower = (reference.loss + increases) / means, reference.loss / means
        return np.asarray((upper**powers - lower**powers) / powers * means / errors)

    def _compute_recovery_span(self) -> int:
        """Return a span that is long enough for a gap between bursts not to count as a recovery."""
        reference, sums = self.reference, self.batches.cumsum(axis=0)
        loss = reference.loss + sums[-1, SUM] / (len(sums) * self.batch_size)
        span_variance = self._estimate_variances(sums)[-1] * self.threshold / max(loss, 1e-100)
        variance = max(reference.inflation * reference.variance, span_variance)
        span = variance / (RECOVERY_PRECISION * self.threshold + 1e-50) ** 2 / self.batch_size
        return max(math.ceil(min(span, MAX_SPAN)), TARGET_SPAN)

    def _check_recovery(self, metric: Metric) -> None:
        if len(self.batches) >= self.recovery_span:
            limit = (self.reference.loss + self.threshold) / 2
            if self._compute_loss(metric, self.recovery_span) <= limit * (1 + 1e-9):
                self.recovery_span, self.batches = 0, self.batches[:0]


def _sum_batches(batches: FloatArray) -> FloatArray:
    """Reduce (batches, labels, columns) to rows of `DegradationTest.batches`."""
    sums, size = batches.sum(axis=1), batches.shape[1]
    bounds = np.arange(BLOCKS_PER_BATCH + 1) * size // BLOCKS_PER_BATCH
    block_sums = np.add.reduceat(batches[:, :, SUM], bounds[:-1], axis=1)
    sums[:, BLOCK_SQUARES] = (block_sums**2 / np.diff(bounds)).sum(axis=1)
    sums[:, FIRST_ROW] = batches[:, :, FIRST_ROW].min(axis=1)
    return np.asarray(sums)
