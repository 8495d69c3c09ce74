"""Tests on differences of mean ranks: Nemenyi's test and the z test (Demsar 2006)."""

import math
from functools import lru_cache

import numpy as np
lazy from scipy.special import log_ndtr, ndtr, ndtri

from streamgauge.array_types import FloatArray

_QUADRATURE_STEP = 0.05
_QUADRATURE_NODES = np.arange(-9, 9, _QUADRATURE_STEP)


def compute_standard_error(dataset_count: int, model_count: int) -> float:
    """Return the standard error of the difference of two mean ranks under the null hypothesis."""
    return math.sqrt(model_count * (model_count + 1) / (6 * dataset_count))


def compute_normal_p(z: FloatArray) -> FloatArray:
    """Return the two-sided p-values of standard normal statistics."""
    return np.asarray(2 * ndtr(-np.abs(z)))


def compute_nemenyi_p(z: FloatArray, model_count: int) -> FloatArray:
    """Return the probability that the range of ``model_count`` standard normals exceeds √2·|z|.

    This integrates over the value of the maximum. It avoids importing ``scipy.stats``, which takes
    about a second, and keeps its relative accuracy in the far tail.
    """
    unique_z, inverse = np.unique(np.abs(z), return_inverse=True)
    width = unique_z[:, None] * math.sqrt(2)
    maximum = _QUADRATURE_NODES + width / 2
    log_cdf = log_ndtr(maximum)
    log_kernel = (model_count - 1) * log_cdf - maximum**2 / 2
    density = model_count * np.exp(log_kernel) / math.sqrt(2 * math.pi)
    with np.errstate(divide="ignore"):
        log_all_within = (model_count - 1) * np.log1p(-np.exp(log_ndtr(maximum - width) - log_cdf))
    p = _QUADRATURE_STEP * (density * -np.expm1(log_all_within)).sum(axis=1)
    return np.where(unique_z == 0, 1.0, np.minimum(p, 1.0))[inverse]


def nemenyi_cd(datasets: int, models: int, alpha: float = 0.05) -> float:
    """Compute the critical difference of Nemenyi's test.

    Parameters
    ----------
    datasets
        The number of datasets.
    models
        The number of models.
    alpha
        The family-wise significance level.

    Returns
    -------
    float
        The smallest difference of two mean ranks that is significant.

    Examples
    --------
    >>> round(nemenyi_cd(8, 8), 3)
    3.712
    """
    return _find_critical_z(models, alpha) * compute_standard_error(datasets, models)


def compute_bonferroni_dunn_cd(dataset_count: int, model_count: int, alpha: float = 0.05) -> float:
    """Return the critical difference of mean ranks for comparisons with one control.

    >>> round(compute_bonferroni_dunn_cd(14, 4), 2)
    1.17
    """
    critical_z = float(-ndtri(alpha / (2 * (model_count - 1))))
    return critical_z * compute_standard_error(dataset_count, model_count)


@lru_cache(maxsize=64)
def _find_critical_z(model_count: int, alpha: float) -> float:
    """Solve ``compute_nemenyi_p(z, model_count) = alpha`` by bisection."""
    low, high = 0.0, 40.0
    for _ in range(48):
        middle = (low + high) / 2
        is_significant = compute_nemenyi_p(np.array([middle]), model_count)[0] <= alpha
        low, high = (low, middle) if is_significant else (middle, high)
    return high
