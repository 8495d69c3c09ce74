"""A CUSUM (Page, 1954) that detects a large, sustained increase of the loss.

It uses no estimate of dependence, so it also works after a reference whose own loss has a trend or
a level shift, which leaves a significance test with almost no power. Its increments are bounded,
so neither outliers nor a burst of errors can raise an alarm.
"""

import math

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.performance.metric import Metric, pad_columns
from streamgauge.performance.reference_loss import ReferenceLoss

MIN_BLOCK_SIZE = 500
LARGE_RATIO = 1.5  # the CUSUM grows while the loss exceeds the reference's by this factor
MAX_INCREMENT = 1 / 3
LIMIT_PER_LOG_BLOCKS = 0.3
REFERENCE_MULTIPLE = 1.5  # of the highest value that the CUSUM has in the reference


class SustainedIncreaseTest:
    """Accumulates the relative excess of each block's loss over ``level``.

    Parameters
    ----------
    metric, reference, statistics
        The metric, and the reference's loss and per-row statistics.
    threshold
        The highest tolerated loss.
    batch_size, window
        The number of labels in each call of `update`, and the minimum number in a block.
    false_alarm_every
        The minimum mean number of labels between alarms on an unchanged stream.
    """

    def __init__(
        self,
        metric: Metric,
        reference: ReferenceLoss,
        statistics: FloatArray,
        threshold: float,
        batch_size: int,
        window: int,
        false_alarm_every: float,
    ) -> None:
        self.block_size = size = max(window, MIN_BLOCK_SIZE) // batch_size * batch_size
        upper_loss = reference.loss + math.sqrt(reference.variance / reference.row_count)
        self.level = max(LARGE_RATIO * upper_loss, threshold * (1 + MAX_INCREMENT), 1e-100)
        self.reset()
        blocks = statistics[: len(statistics) // size * size].reshape(-1, size, statistics.shape[1])
        maximum = cusum = 0.0
        for totals in blocks.sum(axis=1):
            cusum = max(cusum + self._compute_increment(metric, totals), 0)
            maximum = max(maximum, cusum)
        limit = LIMIT_PER_LOG_BLOCKS * math.log(false_alarm_every / size)
        self.limit = max(limit, REFERENCE_MULTIPLE * maximum, MAX_INCREMENT)

    def reset(self) -> None:
        """Discard the evidence."""
        self.cusum, self.label_count, self.onset = 0.0, 0, 0
        # The sums of the statistics since the CUSUM was 0, and in the incomplete block.
        self.totals = np.zeros((2, 1))

    def update(self, metric: Metric, first_row: int, totals: FloatArray, label_count: int) -> bool:
        """Add the summed statistics of a batch, and return whether the limit is exceeded."""
        self.onset = min(self.onset, first_row) if self.label_count else first_row
        self.totals = pad_columns(self.totals, len(totals)) + totals
        self.label_count += label_count
        if self.label_count % self.block_size:
            return False
        self.cusum += self._compute_increment(metric, self.totals[1])
        self.totals[1] = 0
        if self.cusum <= 0:
            self.reset()
        return self.cusum > self.limit

    def _compute_increment(self, metric: Metric, totals: FloatArray) -> float:
        loss = float(metric.compute_loss(totals, self.block_size))
        return min(loss / self.level - 1, MAX_INCREMENT)
