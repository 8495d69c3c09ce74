"""Wilcoxon's signed-rank test and the sign test, vectorized over pairs of models."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
lazy from scipy.special import bdtr, ndtr

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.stats.inference.ties import compute_doubled_midranks, find_group_starts

MAX_EXACT_SIZE = 200


class SignedRankStatistics(NamedTuple):
    """The two rank sums, the z statistic and the two-sided p-value of each row of differences."""

    w_plus: FloatArray
    w_minus: FloatArray
    z: FloatArray
    p: FloatArray


def run_signed_rank_tests(
    differences: FloatArray, tolerance: FloatArray | float
) -> SignedRankStatistics:
    """Test each row. Zeros are dropped, and absolute values within ``tolerance`` are tied.

    The p-value is exact, also with ties, for up to `MAX_EXACT_SIZE` nonzero differences.
    """
    if isinstance(tolerance, np.ndarray):
        order = np.argsort(np.abs(differences), axis=1)
        differences = np.take_along_axis(differences, order, axis=1)
        magnitudes, is_positive = np.abs(differences), differences > 0
        tolerance = np.take_along_axis(tolerance, order, axis=1) * (magnitudes > 0)
    else:
        # Nonnegative doubles have the same order as their bit patterns. Moving the sign to the
        # lowest bit therefore replaces argsort with a plain sort.
        keys = np.sort(differences.view(np.uint64) << 1 | (differences > 0), axis=1)
        magnitudes, is_positive = (keys >> 1).view(np.float64), (keys & 1).astype(bool)
    n = magnitudes.shape[1]
    zero_counts = (magnitudes == 0).sum(axis=1, keepdims=True)
    is_start = find_group_starts(magnitudes, tolerance) | (np.arange(n) <= zero_counts)
    # The ranks and their sums are doubled until the result is returned.
    ranks = np.maximum(compute_doubled_midranks(is_start) - 2 * zero_counts, 0)

    total, w_plus = ranks.sum(axis=1), np.einsum("ij,ij->i", ranks, is_positive)
    w = np.minimum(w_plus, total - w_plus)
    std = np.sqrt(np.einsum("ij,ij->i", ranks, ranks, dtype=np.float64)) / 2
    p = np.ones(len(ranks))
    is_unbalanced, is_large = 2 * w < total, n - zero_counts[:, 0] > MAX_EXACT_SIZE
    for i in np.flatnonzero(is_unbalanced & ~is_large):
        p[i] = 2 * compute_exact_cdf(tuple(ranks[i, zero_counts[i, 0] :].tolist()))[w[i]]
    if (is_approximate := is_unbalanced & is_large).any():
        p[is_approximate] = 2 * _approximate_cdf(ranks[is_approximate], w[is_approximate])
    z = (w - total / 2) / np.maximum(std, 1)
    return SignedRankStatistics(w_plus / 2, (total - w_plus) / 2, z, np.clip(p, math.ulp(0), 1.0))


def compute_sign_test_p(wins: IntArray, losses: IntArray) -> FloatArray:
    """Return the p-values of the exact two-sided sign test, which ignores ties.

    >>> compute_sign_test_p(np.array([8, 0]), np.array([0, 0])).round(4).tolist()
    [0.0078, 1.0]
    """
    p: FloatArray = 2 * bdtr(np.minimum(wins, losses), wins + losses, 0.5)
    return np.clip(p, math.ulp(0), 1.0)


@lru_cache(maxsize=64)
def compute_exact_cdf(ranks: tuple[int, ...]) -> FloatArray:
    """Return the CDF of the sum of a random subset of ``ranks``, at 0, 1, ..., half their total."""
    subset_counts = np.zeros(sum(ranks) // 2 + 1)
    subset_counts[0], stop = 1.0, 1
    for rank in ranks:
        stop = min(stop + rank, len(subset_counts))
        if rank < stop:
            subset_counts[rank:stop] += subset_counts[: stop - rank]
    return np.asarray(np.cumsum(subset_counts) * 0.5 ** len(ranks))


def _approximate_cdf(ranks: IntArray, rank_sums: IntArray) -> FloatArray:
    """Return the saddlepoint approximation of each row's CDF at ``rank_sums``.

    This is the formula of Lugannani and Rice, with Daniels' (1987) lattice correction.
    """
    span = np.gcd.reduce(ranks, axis=1)
    half_ranks = ranks / 2
    deviation = np.maximum(half_ranks.sum(axis=1) - rank_sums - span / 2, 0)
    curvature = np.einsum("ij,ij->i", half_ranks, half_ranks)
    # The cumulant generating function is sum(log cosh(t * half_ranks)). Its derivative is concave,
    # so Newton's method converges to the saddlepoint from below without overshooting.
    t = deviation / curvature
    is_central = t * np.sqrt(curvature) < 0.01
    p = ndtr(-deviation / np.sqrt(curvature))
    active = tail = np.flatnonzero(~is_central)
    while len(active):
        rows = half_ranks[active]
        slopes = rows * np.tanh(t[active, None] * rows)
        curvature[active] = np.einsum("ij,ij->i", rows - slopes, rows + slopes)
        step = (deviation[active] - slopes.sum(axis=1)) / curvature[active]
        t[active] += step
        active = active[step > 1e-4 * t[active]]
    t, span, x = t[tail], span[tail], t[tail, None] * half_ranks[tail]
    cumulant = (x + np.log1p(np.expm1(-2 * x) / 2)).sum(axis=1)
    w = np.sqrt(2 * (t * deviation[tail] - cumulant))
    u = 2 * np.sinh(t * span / 2) / span * np.sqrt(curvature[tail])
    p[tail] = ndtr(-w) + np.exp(-(w**2) / 2) / math.sqrt(2 * math.pi) * (1 / u - 1 / w)
    return np.asarray(np.maximum(p, 0.5 ** (ranks > 0).sum(axis=1)))
