"""Two-sided tests that compare the scores of two methods."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.special import ndtr, stdtr, stdtrit

from streamgauge.array_types import FloatArray
from streamgauge.errors import InputError, check_number
from streamgauge.stats.inference.differences import compute_tolerances, subtract_scores
from streamgauge.stats.inference.signed_rank import run_signed_rank_tests
from streamgauge.stats.inference.ties import RELATIVE_TOLERANCE, compute_magnitudes


@dataclass(frozen=True)
class TTestResult:
    """The result of a t test.

    Attributes
    ----------
    t
        The t statistic.
    df
        The degrees of freedom.
    p
        The two-sided p-value.
    difference
        The mean of ``first`` minus the mean of ``second``.
    low, high
        The bounds of the ``1 - alpha`` confidence interval for ``difference``.
    """

    t: float
    df: float
    p: float
    difference: float
    low: float
    high: float


@dataclass(frozen=True)
class WilcoxonResult:
    """The result of Wilcoxon's signed-rank test.

    Attributes
    ----------
    w
        The smaller of ``w_plus`` and ``w_minus``.
    z, p_normal
        The normal approximation for ``w``, with tie correction and without continuity correction.
    p
        The two-sided p-value to report: exact for up to 200 nonzero differences, and a
        saddlepoint approximation for more.
    w_plus, w_minus
        The rank sums of the positive and of the negative differences ``first - second``.
    n
        The number of nonzero differences.
    """

    w: float
    z: float
    p: float
    p_normal: float
    w_plus: float
    w_minus: float
    n: int


def wilcoxon(first: ArrayLike, second: ArrayLike) -> WilcoxonResult:
    """Run Wilcoxon's signed-rank test on paired scores. Zero differences are dropped.

    Parameters
    ----------
    first, second
        The scores of the two methods, each of shape ``(n,)`` with ``n >= 2``. Infinite values
        are allowed; NaN is not.

    Returns
    -------
    WilcoxonResult
        The statistics and the two-sided p-value.

    Examples
    --------
    >>> result = wilcoxon([5, 6, 7, 8, 9, 10], [4, 4, 4, 4, 4, 4])
    >>> result.w, round(result.z, 3), result.p
    (0.0, -2.201, 0.03125)
    """
    differences, tolerances = compute_paired_differences(first, second)
    statistics = run_signed_rank_tests(differences[None], tolerances[None])
    w_plus, w_minus, z, p = (float(values[0]) for values in statistics)
    n = int(np.count_nonzero(differences))
    return WilcoxonResult(min(w_plus, w_minus), z, p, float(2 * ndtr(z)), w_plus, w_minus, n)


def paired_t(first: ArrayLike, second: ArrayLike, alpha: float = 0.05) -> TTestResult:
    """Run Student's t test on paired scores.

    Parameters
    ----------
    first, second
        The finite scores of the two methods, each of shape ``(n,)`` with ``n >= 2``.
    alpha
        One minus the confidence level of the interval.

    Returns
    -------
    TTestResult
        The statistic, the two-sided p-value and the mean difference with its interval.

    Examples
    --------
    >>> round(paired_t([5, 7, 9], [4, 5, 6]).t, 3)
    3.464
    """
    differences, _ = compute_paired_differences(first, second, require_finite=True)
    n = len(differences)
    return _run_t_test(float(differences.mean()), float(differences.var(ddof=1)) / n, n - 1, alpha)


def unpaired_t(
    first: ArrayLike, second: ArrayLike, alpha: float = 0.05, *, equal_variance: bool = False
) -> TTestResult:
    """Run Welch's or Student's t test on independent scores.

    Parameters
    ----------
    first, second
        The finite scores of the two methods, at least two each. Their lengths may differ.
    alpha
        One minus the confidence level of the interval.
    equal_variance
        If true, pool the variances (Student's test). Otherwise run Welch's test.

    Returns
    -------
    TTestResult
        The statistic, the two-sided p-value and the difference of means with its interval.

    Examples
    --------
    >>> unpaired_t([5, 7, 9], [4, 5, 6], equal_variance=True).df
    4.0
    """
    a = _check_scores("first", first, require_finite=True)
    b = _check_scores("second", second, require_finite=True)
    n, m, var_a, var_b = len(a), len(b), float(a.var(ddof=1)), float(b.var(ddof=1))
    df = float(n + m - 2)
    if equal_variance or var_a + var_b == 0:
        variance = ((n - 1) * var_a + (m - 1) * var_b) / df * (1 / n + 1 / m)
    else:
        variance = var_a / n + var_b / m
        df = 1 / ((var_a / n / variance) ** 2 / (n - 1) + (var_b / m / variance) ** 2 / (m - 1))
    is_tied = math.isclose(a.mean(), b.mean(), rel_tol=RELATIVE_TOLERANCE)
    return _run_t_test(0.0 if is_tied else float(a.mean() - b.mean()), variance, df, alpha)


def compute_paired_differences(
    first: ArrayLike, second: ArrayLike, require_finite: bool = False
) -> tuple[FloatArray, FloatArray]:
    """Validate paired scores, and return their differences and the tolerance of each.

    A difference within the floating-point error of its scores is set to zero.
    """
    a = _check_scores("first", first, require_finite)
    b = _check_scores("second", second, require_finite)
    if len(a) != len(b):
        raise InputError(f"first and second must have the same length, not {len(a)} and {len(b)}.")
    differences = subtract_scores(a, b)
    magnitudes = np.maximum(compute_magnitudes(a), compute_magnitudes(b))
    differences[np.abs(differences) <= RELATIVE_TOLERANCE * magnitudes] = 0
    return differences, compute_tolerances(a, b)


def _check_scores(name: str, values: ArrayLike, require_finite: bool) -> FloatArray:
    try:
        scores = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a sequence of numbers: {error}.") from None
    if scores.ndim != 1 or len(scores) < 2:
        raise InputError(f"{name} must have shape (n,) with n >= 2, not {scores.shape}.")
    invalid = np.flatnonzero(~np.isfinite(scores) if require_finite else np.isnan(scores))
    if invalid.size:
        expected = "finite" if require_finite else "a number"
        raise InputError(f"{name}[{invalid[0]}] must be {expected}, not {scores[invalid[0]]}.")
    return scores


def _run_t_test(difference: float, variance: float, df: float, alpha: float) -> TTestResult:
    """Test an estimated ``difference`` that has the sampling variance ``variance``."""
    alpha = check_number("alpha", alpha, above=0, below=1)
    if standard_error := math.sqrt(variance):
        t = difference / standard_error
    else:
        t = math.copysign(math.inf, difference) if difference else 0.0
    margin, p = float(-stdtrit(df, alpha / 2)) * standard_error, float(2 * stdtr(df, -abs(t)))
    return TTestResult(t, float(df), p, difference, difference - margin, difference + margin)
