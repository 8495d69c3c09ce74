"""Alarm thresholds on the sum of each score in each window.

Thresholds have shape (2, windows, scores): upper, then lower, both positive. The constants were
set by simulation; ``benchmarks/studies/monitor.py`` measures the resulting rates and delays.
"""

import numpy as np
from scipy.special import ndtri, stdtrit

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import compiled
from streamgauge.drift.monitor.reference.autocorrelation import BIN_COUNT, SumStatistics
from streamgauge.drift.monitor.reference.budget import allocate_rate

UPPER, LOWER = range(2)

MAX_TESTS_PER_WINDOW = 8
"""The number of times that a window is tested while it slides by its own length."""

MIN_TEST_INTERVAL = 8

_WINDOW_LENGTHS = np.array([8, 16, *(size << power for power in range(3, 22) for size in (3, 4))])
_TILTS = np.geomspace(1e-4, 40, 56)
# Consecutive tests share rows, so one false alarm exceeds the thresholds of about this many.
_EXCEEDANCES_PER_ALARM = 3.0
_INDEPENDENCE_FACTOR = 4  # sums over this many dependence lengths are treated as independent
_MIN_APPROXIMATED_DEGREES = 150  # from here on, a fast closed form has the t quantile to 4 digits
_MIN_DEGREES_OF_FREEDOM = 16  # with fewer, no change could reach the quantile of Student's t


def get_window_lengths(period: int | None) -> IntArray:
    """Return the window lengths. Long ones are multiples of ``period``, so the phase cancels."""
    if period is None:
        return _WINDOW_LENGTHS
    cycle_counts = np.rint(_WINDOW_LENGTHS / period).astype(np.int64)
    is_short = 0.7 * period > _WINDOW_LENGTHS
    return np.unique(np.where(is_short, _WINDOW_LENGTHS, cycle_counts * period))


def allocate_alphas(
    window_lengths: IntArray,
    budget_fractions: FloatArray,
    false_alarm_every: float,
    preferred_lengths: IntArray,
) -> FloatArray:
    """Return the significance level of each one-sided test, with shape (windows, scores).

    Most of each score's fraction of the budget goes to windows near its preferred length.
    """
    weights = (1 + (np.log2(window_lengths[:, None] / preferred_lengths) / 1.5) ** 2) ** -1.5
    window_fractions = _EXCEEDANCES_PER_ALARM * weights / weights.sum(axis=0)
    rates = window_fractions * budget_fractions / 2 * allocate_rate("windows", false_alarm_every)
    intervals = np.maximum(window_lengths / MAX_TESTS_PER_WINDOW, MIN_TEST_INTERVAL)
    alphas: FloatArray = np.minimum(rates * intervals[:, None], 1e-4)
    return alphas


@compiled
def _evaluate_polynomials(coefficients: FloatArray, x: FloatArray, out: FloatArray) -> None:
    """Evaluate each column of ``coefficients`` at that column of ``x``. ``out`` starts at 0."""
    for i in range(len(x)):
        for power in range(len(coefficients)):
            for k in range(x.shape[1]):
                out[i, k] = out[i, k] * x[i, k] + coefficients[power, k]


@compiled
def _minimize_bounds(
    lengths: IntArray,
    slopes: FloatArray,
    exponents: FloatArray,
    scales: FloatArray,
    out: FloatArray,
) -> None:
    """Lower ``out`` to the Chernoff bound of each tilt, whose inverse is in ``scales``."""
    for side in range(2):
        for window in range(len(lengths)):
            length, bounds = lengths[window], out[side, window]
            for i in range(len(scales)):
                for k in range(len(bounds)):
                    bound = length * slopes[side, i, k] + exponents[window, k] * scales[i, k]
                    bounds[k] = bound if bound < bounds[k] else bounds[k]


def compute_saddlepoint_thresholds(
    statistics: SumStatistics,
    window_lengths: IntArray,
    alphas: FloatArray,
    extreme_values: FloatArray,
    block_lengths: FloatArray,
    phi: FloatArray,
) -> FloatArray:
    """Compute thresholds from the marginal distributions of scores with independent blocks.

    The saddlepoint's leading term gives a normal quantile for a normal score, and a higher
    threshold for a skewed or sparse one. Each tail gets one pseudo-observation of the score's
    extreme value. ``phi`` is the AR(1) coefficient that a score was whitened with, or NaN.
    """
    row_count, histograms = statistics.row_count, statistics.histograms
    grid, tail_masses = np.linspace(-1, 1, BIN_COUNT), np.minimum(block_lengths / row_count, 0.1)
    thetas = _TILTS[:, None] / np.maximum(statistics.max_deviations, extreme_values)
    # The moment generating function of a histogram is a polynomial in the factor between bins.
    exponent_ranges = np.stack([thetas, -thetas]) * statistics.max_deviations
    factors = np.exp(exponent_ranges * (grid[1] - grid[0])).reshape(-1, len(histograms))
    mgfs = np.zeros_like(exponent_ranges)
    _evaluate_polynomials(histograms.T[::-1].copy(), factors, mgfs.reshape(factors.shape))
    mgfs *= np.exp(-exponent_ranges) * (1 - 2 * tail_masses)
    slopes = np.log(mgfs + 2 * tail_masses * np.cosh(thetas * extreme_values)) / thetas
    exponents = np.ascontiguousarray(block_lengths * ndtri(alphas) ** 2 / 2)
    thresholds = np.full((2, *alphas.shape), np.inf)
    _minimize_bounds(window_lengths, slopes, exponents, 1 / thetas, thresholds)

    kurtosis = histograms @ grid**4 / np.maximum(histograms @ grid**2, 1e-12) ** 2
    variance_error = np.minimum(np.maximum(kurtosis - 1, 1) / row_count, max(0.01, 2 / row_count))
    thresholds *= compute_student_factor(window_lengths, alphas, variance_error, phi, row_count)
    return thresholds


def compute_variance_fraction(window_lengths: IntArray, phi: FloatArray) -> FloatArray:
    """Return the fraction of an AR(1) process's long-run effect that each window contains."""
    lengths = window_lengths[:, None]
    fraction: FloatArray = 1 - (1 - phi**lengths) / (lengths * (1 - phi))
    return fraction


def compute_student_factor(
    window_lengths: IntArray,
    alphas: FloatArray,
    variance_error: FloatArray | float,
    phi: FloatArray,
    row_count: FloatArray | int,
) -> FloatArray:
    """Return the ratio of the t quantile to the normal quantile, for an estimated variance.

    ``variance_error`` is the relative variance of that estimate. The sampling error of ``phi``
    over ``row_count`` rows is added to it.
    """
    fraction = compute_variance_fraction(window_lengths, phi)
    error = variance_error + np.nan_to_num(4 * fraction**2 * (1 + phi) / (1 - phi) / row_count)
    df, z = np.maximum(2 / error, 2), ndtri(alphas)
    is_small = df < _MIN_APPROXIMATED_DEGREES
    quantiles = -np.sqrt(df * np.expm1(z * z * (df - 1.5) / (df - 1) ** 2))
    quantiles[is_small] = stdtrit(df[is_small], alphas[is_small])
    factor: FloatArray = quantiles / z
    return factor


def compute_empirical_thresholds(
    statistics: SumStatistics,
    window_lengths: IntArray,
    alphas: FloatArray,
    dependence_lengths: IntArray,
    extreme_weights: FloatArray,
) -> FloatArray:
    """Compute thresholds for serially dependent scores from their moving sums in the reference.

    The scale is the larger of the sums' standard deviation and ``extreme_weights`` times the
    standard deviation that their most extreme value implies. An independent score gets 0.
    """
    lengths, scores = statistics.lengths, np.arange(len(dependence_lengths))
    independent_lengths = _INDEPENDENCE_FACTOR * dependence_lengths
    last = np.minimum(np.searchsorted(lengths, independent_lengths), len(lengths) - 1)
    index = np.minimum(np.searchsorted(lengths, window_lengths)[:, None], last)
    variances = np.where(np.arange(len(lengths))[:, None] <= last, statistics.variances_per_row, 0)
    peaks = np.maximum.accumulate(variances[::-1])[::-1]
    window_counts = statistics.row_count / lengths[index]
    effective_counts = window_counts * variances[index, scores] / peaks[index, scores]
    degrees_of_freedom = np.maximum(1.5 * effective_counts, _MIN_DEGREES_OF_FREEDOM)
    quantiles, is_dependent = np.zeros(alphas.shape), dependence_lengths > 0
    quantiles[:, is_dependent] = -stdtrit(
        degrees_of_freedom[:, is_dependent], alphas[:, is_dependent]
    )
    expected_maxima = -ndtri(1 / (3 * effective_counts + 3))
    extremes = np.stack([statistics.maxima[index, scores], -statistics.minima[index, scores]])
    deviations = np.sqrt(statistics.variances[index, scores])
    scales = np.maximum(deviations, extreme_weights * extremes / expected_maxima)
    # Dependence that does not end within the reference is extrapolated as long memory.
    has_long_memory = (independent_lengths > lengths[-1]) & (peaks[0] > 3 * variances[0])
    hurst_exponents = np.where(has_long_memory, 0.75, 0.5)
    growth = (window_lengths[:, None] / lengths[index]) ** hurst_exponents
    thresholds: FloatArray = quantiles * scales * growth
    return thresholds
