"""Paired differences of scores, and estimates of their location with confidence intervals."""

import numpy as np
lazy from scipy.special import bdtr

from streamgauge.array_types import FloatArray
from streamgauge.stats.inference.signed_rank import MAX_EXACT_SIZE, compute_exact_cdf
from streamgauge.stats.inference.ties import RELATIVE_TOLERANCE, compute_magnitudes

# Comparing two differences involves the rounding errors of four scores.
DIFFERENCE_TOLERANCE = 4 * RELATIVE_TOLERANCE


def subtract_scores(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return ``first - second``, with 0 for equal infinities."""
    with np.errstate(over="ignore"):
        return np.subtract(first, second, out=np.zeros(first.shape), where=first != second)


def compute_tolerances(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return the absolute tolerance for ties between the differences ``first - second``."""
    return DIFFERENCE_TOLERANCE * np.maximum(compute_magnitudes(first), compute_magnitudes(second))


def estimate_hodges_lehmann(differences: FloatArray, alpha: float) -> FloatArray:
    """Return each row's Hodges-Lehmann estimate and the interval that inverts Wilcoxon's test.

    The estimate is the median of the Walsh averages, the means of all pairs of differences.
    A row may have at most `MAX_EXACT_SIZE` differences.

    >>> estimate_hodges_lehmann(np.array([[1.0, 2, 3, 4, 5, 9]]), 0.05).tolist()
    [[3.5, 1.0, 9.0]]
    """
    n = differences.shape[1]
    assert n <= MAX_EXACT_SIZE
    i, j = np.triu_indices(n)
    walsh_averages = subtract_scores(differences[:, i] / 2, -differences[:, j] / 2)
    depth = int((compute_exact_cdf(tuple(range(1, n + 1))) <= alpha / 2).sum())
    return _select_order_statistics(walsh_averages, depth)


def estimate_median(differences: FloatArray, alpha: float) -> FloatArray:
    """Return each row's median and the interval that inverts the sign test."""
    n = differences.shape[1]
    depth = int((bdtr(np.arange(n), n, 0.5) <= alpha / 2).sum())
    return _select_order_statistics(differences, depth)


def _select_order_statistics(values: FloatArray, depth: int) -> FloatArray:
    """Return each row's median and its ``depth``-th smallest and largest values (±inf at 0)."""
    sorted_rows, n = np.sort(values, axis=1), values.shape[1]
    medians = subtract_scores(sorted_rows[:, (n - 1) // 2] / 2, -sorted_rows[:, n // 2] / 2)
    bounds = sorted_rows[:, [depth - 1, -depth]] if depth else [[-np.inf, np.inf]] * len(values)
    return np.column_stack([medians, bounds])
