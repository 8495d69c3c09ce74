"""Learning curves in constant memory, and the convergence and recovery times derived from them."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.histogram import add_to_bins, downsample_bins
from streamgauge.evaluate.rows import pad_array

MAX_BINS = 4096
# A learner has converged when its absolute error or error rate is within this factor of the
# steady-state value.
CONVERGENCE_FACTOR = 1.2
# An additive tolerance for error rates, whose steady-state value can be 0.
ERROR_RATE_TOLERANCE = 0.01


class LossHistogram:
    """A downsampling histogram of ``loss_count`` per-row losses."""

    def __init__(self, loss_count: int) -> None:
        self._bins: FloatArray = np.zeros((1 + loss_count, MAX_BINS))
        self.bin_width = 1
        self.row_count = 0

    @property
    def sums(self) -> FloatArray:
        """The bins in use, as columns: the weight of the scored rows, then the sum of each loss."""
        return self._bins[:, : -(-self.row_count // self.bin_width)]

    def add(self, series: Sequence[FloatArray]) -> None:
        """Add the next rows: their weights (0 if unscored), then each weighted loss."""
        first_row = self.row_count
        self.row_count += len(series[0])
        self._bins, self.bin_width = downsample_bins(
            self._bins, self.bin_width, self.row_count, axis=1
        )
        for bins, values in zip(self._bins, series, strict=True):
            add_to_bins(bins, self.bin_width, first_row, values)

    def compute_curve(self, loss_index: int, max_points: int) -> tuple[FloatArray, FloatArray]:
        """Return the end row and the mean loss of at most ``max_points`` consecutive windows."""
        series_count, bin_count = self.sums.shape
        bins_per_point = max(1, -(-bin_count // max_points))
        point_count = -(-bin_count // bins_per_point)
        padded = pad_array(self.sums, series_count, point_count * bins_per_point)
        sums = padded.reshape(series_count, point_count, bins_per_point).sum(axis=2)
        rows_per_point = bins_per_point * self.bin_width
        end_rows = np.minimum(np.arange(1.0, point_count + 1) * rows_per_point, self.row_count)
        is_scored = sums[0] > 0
        return end_rows[is_scored], sums[1 + loss_index, is_scored] / sums[0, is_scored]

    def compute_convergence_times(
        self, change_points: Sequence[int], is_error_rate: bool
    ) -> list[int | None]:
        """Return the rows until the first loss converges, from the start and after each change.

        The steady-state loss is the mean over the last quarter of a segment: of the first segment
        for itself, and otherwise of the segment before the change. None means that the loss does
        not converge before the next change.
        """
        edges = [0, *(-(-row // self.bin_width) for row in change_points), self.sums.shape[1]]
        segments = [self.sums[:2, start:stop] for start, stop in pairwise(edges)]
        thresholds = [
            CONVERGENCE_FACTOR * _compute_steady_state_loss(segment)
            for segment in [segments[0], *segments[:-1]]
        ]
        return [
            self._find_convergence_row(segment, threshold, is_error_rate)
            for segment, threshold in zip(segments, thresholds, strict=True)
        ]

    def _find_convergence_row(
        self, segment: FloatArray, threshold: float, is_error_rate: bool
    ) -> int | None:
        """Return the row at which the cumulative excess over ``threshold`` peaks.

        From that row on, the mean loss is at most ``threshold``.
        """
        counts, losses = segment
        if not (counts.any() and np.isfinite(threshold)):
            return None
        if is_error_rate:
            excess = losses - (threshold + ERROR_RATE_TOLERANCE) * counts
        else:  # clipping prevents one late outlier from moving the peak
            max_excess = 4 * threshold * counts if threshold else np.inf
            excess = np.minimum(losses - threshold * counts, max_excess)
        peak = int(np.argmax(np.concatenate([[0.0], np.cumsum(excess)])))
        return None if peak > 0.9 * len(excess) else peak * self.bin_width


def _compute_steady_state_loss(segment: FloatArray) -> float:
    count, loss_sum = segment[:, 3 * segment.shape[1] // 4 :].sum(axis=1)
    return float(loss_sum / count) if count else np.nan
