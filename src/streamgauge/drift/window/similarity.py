"""PCDD's column and row similarity measures between a window and a training set."""

import math

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import compiled, inlined
from streamgauge.errors import InputError

KS_CRITICAL_VALUE = 1.3581
"""The 95% quantile of the Kolmogorov distribution."""


@inlined
def _search_sorted(values: FloatArray, low: int, high: int, x: float, is_right: bool) -> int:
    """Return the leftmost or rightmost insertion index of ``x`` in sorted ``values[low:high]``."""
    while low < high:
        middle = (low + high) // 2
        if values[middle] < x or (is_right and values[middle] == x):
            low = middle + 1
        else:
            high = middle
    return low


@compiled
def _compute_ks_distances(
    columns: FloatArray, values: FloatArray, cumulative_counts: IntArray, column_offsets: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Return each column's KS distance and critical value. ``columns`` are sorted, NaN last."""
    distances, critical_values = np.zeros(len(columns)), np.zeros(len(columns))
    for j in range(len(columns)):
        low, high = column_offsets[j], column_offsets[j + 1]
        base_count = cumulative_counts[low]
        n, m = cumulative_counts[high] - base_count, columns.shape[1]
        while m and math.isnan(columns[j, m - 1]):
            m -= 1
        if not (n and m):
            distances[j] = 1.0 if n or m else 0.0
            continue
        critical_values[j] = KS_CRITICAL_VALUE * math.sqrt(1 / n + 1 / m)
        i, left = 0, low
        while i < m:
            x, smaller_count = columns[j, i], i
            while i < m and columns[j, i] == x:
                i += 1
            left = _search_sorted(values, left, high, x, False)
            right = left + 1 if left < high and values[left] == x else left
            distance_below = abs((cumulative_counts[left] - base_count) / n - smaller_count / m)
            distance_at = abs((cumulative_counts[right] - base_count) / n - i / m)
            distances[j] = max(distances[j], distance_below, distance_at)
    return distances, critical_values


@compiled
def _compute_row_moments(rows: FloatArray) -> FloatArray:
    """Return the mean and sample variance of each row that has at least two non-missing values."""
    moments, row_count = np.empty((len(rows), 2)), 0
    for row in rows:
        count, total, sum_of_squares = 0, 0.0, 0.0
        for x in row:
            if x == x:
                count, total = count + 1, total + x
        if count >= 2:
            for x in row:
                if x == x:
                    sum_of_squares += (x - total / count) ** 2
            moments[row_count, 0] = total / count
            moments[row_count, 1] = sum_of_squares / (count - 1)
            row_count += 1
    return moments[:row_count]


@compiled
def _count_similar_pairs(
    window_moments: FloatArray,
    training_moments: FloatArray,
    cumulative_counts: IntArray,
    band_offsets: IntArray,
    band_variance_ranges: FloatArray,
    critical_factor: float,
) -> int:
    """Count the row pairs with (mean1 - mean2)^2 <= critical_factor * (variance1 + variance2)."""
    means, variances, count = training_moments[0], training_moments[1], 0
    for band in range(len(band_variance_ranges)):
        low, high = band_offsets[band], band_offsets[band + 1]
        min_variance, max_variance = band_variance_ranges[band, 0], band_variance_ranges[band, 1]
        for i in range(len(window_moments)):
            mean, variance = window_moments[i, 0], window_moments[i, 1]
            # All means within the inner radius pass, and none outside the outer radius. The
            # tolerances cover rounding in the radii, and in adding them to a large mean.
            tolerance = 4e-16 * abs(mean)
            inner = math.sqrt(critical_factor * (variance + min_variance)) * (1 - 1e-9) - tolerance
            outer = math.sqrt(critical_factor * (variance + max_variance)) * (1 + 1e-9) + tolerance
            outer_start = _search_sorted(means, low, high, mean - outer, False)
            outer_stop = _search_sorted(means, outer_start, high, mean + outer, True)
            inner_start = _search_sorted(means, outer_start, outer_stop, mean - inner, False)
            inner_stop = _search_sorted(means, inner_start, outer_stop, mean + inner, True)
            count += cumulative_counts[inner_stop] - cumulative_counts[inner_start]
            for start, stop in ((outer_start, inner_start), (inner_stop, outer_stop)):
                for k in range(start, stop):
                    limit = critical_factor * (variance + variances[k])
                    is_similar = (mean - means[k]) ** 2 <= limit
                    count += is_similar * (cumulative_counts[k + 1] - cumulative_counts[k])
    return count


class PreparedWindow:
    """A window's sorted columns and row moments. Infinite values are treated as missing."""

    def __init__(self, rows: FloatArray) -> None:
        rows = _mask_infinite_values(rows)
        self.sorted_columns = np.array(rows.T, order="C")
        self.sorted_columns.sort(axis=1)
        self.moments = _compute_row_moments(rows)


class TrainingSet:
    """A member's training rows, indexed for fast and exact computation of both measures.

    The t-test of two rows depends only on their means and variances. The distinct (mean, variance)
    pairs are partitioned into bands of similar variance, each sorted by mean. Binary search then
    decides all pairs except the few near the critical distance.

    Attributes
    ----------
    values, cumulative_value_counts, column_offsets
        The sorted distinct values of all columns, concatenated; the number of occurrences before
        each; and the index at which each column starts.
    moments, cumulative_moment_counts, band_offsets
        The distinct row means and variances, with shape (2, n_distinct); the number of rows before
        each; and the index at which each band starts.
    band_variance_ranges
        The minimum and maximum variance of each band.
    """

    def __init__(self, rows: FloatArray) -> None:
        rows = _mask_infinite_values(rows)
        moments = _compute_row_moments(rows)
        if not len(moments):
            raise InputError(
                "PCDD computes the variance within each row, so it requires rows with at least "
                "two finite values."
            )
        distinct = [np.unique(column[~np.isnan(column)], return_counts=True) for column in rows.T]
        self.values = np.concatenate([values for values, _ in distinct])
        self.cumulative_value_counts = _accumulate_counts(
            np.concatenate([counts for _, counts in distinct])
        )
        self.column_offsets = _accumulate_counts(np.array([len(values) for values, _ in distinct]))

        # Complex numbers sort lexicographically, and much faster than the rows of a matrix.
        pairs, counts = np.unique(moments[:, ::-1].copy().view(complex), return_counts=True)
        variances, means = pairs.real, pairs.imag
        band_count = max(1, math.isqrt(len(pairs)) // 4)
        self.band_offsets = offsets = np.arange(band_count + 1) * len(pairs) // band_count
        self.band_variance_ranges = np.c_[variances[offsets[:-1]], variances[offsets[1:] - 1]]
        order = np.lexsort((means, np.repeat(np.arange(band_count), np.diff(offsets))))
        self.moments = np.array([means[order], variances[order]])
        self.cumulative_moment_counts = _accumulate_counts(counts[order])

    def compute_ks_distances(self, window: PreparedWindow) -> tuple[FloatArray, FloatArray]:
        """Return each column's two-sample Kolmogorov-Smirnov distance and its critical value."""
        return _compute_ks_distances(
            window.sorted_columns, self.values, self.cumulative_value_counts, self.column_offsets
        )

    def compute_record_ratio(self, window: PreparedWindow, critical_factor: float) -> float:
        """Return rsr: the fraction of (window row, training row) pairs that pass the t-test."""
        pair_count = len(window.moments) * int(self.cumulative_moment_counts[-1])
        similar_count = _count_similar_pairs(
            window.moments,
            self.moments,
            self.cumulative_moment_counts,
            self.band_offsets,
            self.band_variance_ranges,
            critical_factor,
        )
        return similar_count / pair_count if pair_count else 0.0


def _mask_infinite_values(rows: FloatArray) -> FloatArray:
    return np.ascontiguousarray(np.where(np.isinf(rows), np.nan, rows), dtype=np.float64)


def _accumulate_counts(counts: IntArray) -> IntArray:
    return np.cumulative_sum(counts, dtype=np.int64, include_initial=True)
