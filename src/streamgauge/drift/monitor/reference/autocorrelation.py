"""Statistics of each score's sums in the reference, and a test for serial dependence."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import compiled, inlined, vectorized_sum

MIN_DISJOINT_WINDOWS = 8
"""Statistics of a window length are estimated only if the reference contains it this often."""

BIN_COUNT = 129
_CENTER_BIN = BIN_COUNT // 2
_NEGATIVE_DEPENDENCE_ALPHA = 1e-5


class SumStatistics(NamedTuple):
    """The distribution of each centered score in the reference, and of its moving sums."""

    row_count: int
    means: FloatArray
    max_deviations: FloatArray  # per score, the half-width of its histogram
    histograms: FloatArray  # (scores, bins), as fractions of the rows
    lengths: IntArray
    variances: FloatArray  # (lengths, scores), as are the maxima and minima
    maxima: FloatArray
    minima: FloatArray

    @property
    def variances_per_row(self) -> FloatArray:
        """Variance divided by length. For independent rows, it is equal at every length."""
        return self.variances / self.lengths[:, None]


@vectorized_sum
def _write_score(left: FloatArray, right: FloatArray, score: FloatArray) -> float:
    """Write the product of two signals to ``score``, and return its mean."""
    total = 0.0
    for i in range(len(score)):
        score[i] = left[i] * right[i]
        total += score[i]
    return total / len(score)


@inlined
def _summarize_sums(cumulative: FloatArray, n: int, length: int) -> tuple[float, float, float]:
    """Return the mean square, the maximum and the minimum of the sums over ``length`` rows."""
    step, ends = max(length // 8, 1), cumulative[length:]
    count, sum_of_squares, maximum, minimum = (n + step - 1) // step, 0.0, 0.0, 0.0
    for i in range(count):
        total = ends[np.uint64(i * step)] - cumulative[np.uint64(i * step)]
        sum_of_squares += total * total
        maximum = total if total > maximum else maximum
        minimum = total if total < minimum else minimum
    return sum_of_squares / count, maximum, minimum


@compiled
def _write_statistics(
    signals: FloatArray, left: IntArray, right: IntArray, out: SumStatistics
) -> None:
    n = signals.shape[1]
    score, cumulative = np.empty(n), np.zeros(2 * n + 1)
    for k in range(len(left)):
        out.means[k] = mean = _write_score(signals[left[k]], signals[right[k]], score)
        max_deviation, total = 1e-9, 0.0
        for i in range(n):
            score[i] -= mean
            total += score[i]
            # Windows wrap around, so that all rows have equal weight.
            cumulative[i + 1] = cumulative[n + i + 1] = total
            max_deviation = max(max_deviation, abs(score[i]))
        out.max_deviations[k], histogram = max_deviation, out.histograms[k]
        scale, weight = _CENTER_BIN / max_deviation, 1 / n
        for i in range(n):
            # Linear binning preserves the mean. The comparison keeps NaN within bounds.
            position = max(score[i] * scale + _CENTER_BIN, 0.0)
            lower_bin = int(position) if 0 <= position < BIN_COUNT - 1 else BIN_COUNT - 2
            histogram[np.uint64(lower_bin)] += (lower_bin + 1 - position) * weight
            histogram[np.uint64(lower_bin + 1)] += (position - lower_bin) * weight
        for index, length in enumerate(out.lengths):
            square, maximum, minimum = _summarize_sums(cumulative, n, length)
            out.variances[index, k] = max(square, 1e-18) / (1 - length / n)
            out.maxima[index, k], out.minima[index, k] = maximum, minimum


def compute_sum_statistics(
    signals: FloatArray, left: IntArray, right: IntArray, window_lengths: IntArray
) -> SumStatistics:
    """Summarize the products of signals, summed over 1, 2 and 4 rows and the shorter windows."""
    row_count, score_count = signals.shape[1], len(left)
    is_estimable = window_lengths * MIN_DISJOINT_WINDOWS <= row_count
    lengths = np.union1d([1, 2, 4], window_lengths[is_estimable])
    by_length = np.zeros((3, len(lengths), score_count))
    by_score = np.zeros(score_count), np.zeros(score_count), np.zeros((score_count, BIN_COUNT))
    statistics = SumStatistics(row_count, *by_score, lengths, *by_length)
    _write_statistics(signals, left, right, statistics)
    return statistics


def find_dependence_lengths(statistics: SumStatistics, alpha: FloatArray | float) -> IntArray:
    """Return each score's longest length at which a variance ratio test rejects independence.

    The result is 0 if there is none. Each length is compared with a quarter and with a sixteenth
    of itself, and ``alpha`` is the significance level of each comparison.
    """
    variances, lengths = statistics.variances_per_row, statistics.lengths
    divided = lengths[1:] / np.array([[4], [16]])
    shorter = np.maximum(np.searchsorted(lengths, divided, "right") - 1, 0)
    q = lengths[1:] / lengths[shorter]
    # Lo and MacKinlay's (1988) variance of the ratio, matched to a chi-squared variable.
    df = (3 * statistics.row_count / lengths[1:] * q * q / ((2 * q - 1) * (q - 1)))[..., None]
    levels, level_indices = np.unique(np.atleast_1d(alpha), return_inverse=True)
    chi_squared = df * variances[1:] / variances[shorter]
    is_rejected = chi_squared > chdtri(df, levels)[..., level_indices]
    is_rejected |= chi_squared < chdtri(df, 1 - _NEGATIVE_DEPENDENCE_ALPHA)
    longest: IntArray = (is_rejected * lengths[1:, None]).max(axis=(0, 1)) * (variances[0] > 1e-12)
    return longest
