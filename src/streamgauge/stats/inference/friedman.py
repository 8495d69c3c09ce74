"""Friedman's omnibus test (Friedman 1937; Iman and Davenport 1980).

Throughout, ``n`` is the number of datasets and ``k`` the number of models.
"""

import math
import zlib
from dataclasses import dataclass
from itertools import permutations

import numpy as np
lazy from scipy.special import chdtrc, fdtrc

from streamgauge.array_types import IntArray

PERMUTATION_COUNT = 9_999
# By number of models. Each enumeration takes at most about 0.2 s.
_MAX_EXACT_DATASETS = {2: 1_000, 3: 60, 4: 16, 5: 7, 6: 3, 7: 2, 8: 2}
_MAX_PERMUTATION_TABLE_SIZE = 4_000
_MIN_PRINTED_P = 1e-300  # smaller values may have underflowed
_BATCH_ELEMENTS = 1_000_000


@dataclass(frozen=True)
class FriedmanResult:
    """The result of Friedman's test of whether any models differ.

    Attributes
    ----------
    p
        The p-value to report: that of the tie-corrected statistic, computed by ``method``.
    method
        ``"exact"``, ``"permutation"`` or, for large tables, ``"chi-square"``.
    chi2, f, p_chi2, p_f
        Friedman's and the Iman-Davenport statistic without tie correction, as papers usually
        report them, and their approximate p-values. If all datasets give the same ranking, ``f``
        is infinite and ``p_f`` is the exact p-value.
    chi2_tied, f_tied, p_chi2_tied, p_f_tied
        The same values with tie correction.
    """

    p: float
    method: str
    chi2: float
    f: float
    p_chi2: float
    p_f: float
    chi2_tied: float
    f_tied: float
    p_chi2_tied: float
    p_f_tied: float

    def format_p_value(self) -> str:
        """Return ``"p = 0.03"``, or an inequality for the smallest value that ``method`` gives."""
        floor = 1 / (PERMUTATION_COUNT + 1) if self.method == "permutation" else _MIN_PRINTED_P
        return f"p <= {floor:.2g}" if self.p <= floor else f"p = {self.p:.2g}"


def run_friedman_test(ranks: IntArray) -> FriedmanResult:
    """Test a table of doubled midranks with shape ``(n, k)``.

    >>> round(run_friedman_test(np.array([[2, 4, 6]] * 3)).p, 4)
    0.0278
    """
    n, k = ranks.shape
    centered = ranks - (k + 1)
    statistic = int((centered.sum(axis=0) ** 2).sum())  # the sum of squared centered rank sums
    chi2 = 3 * statistic / (n * k * (k + 1))
    chi2_tied = (k - 1) * statistic / max(int((centered**2).sum()), 1)

    # Sorting along both axes makes the permutation test independent of the table's order.
    rows = np.sort(centered[centered.any(axis=1)], axis=1)
    rows = rows[np.lexsort(rows.T)]
    if statistic == 0 or len(rows) < 2:
        p, method = 1.0, "exact"
    elif statistic == (rows.sum(axis=0) ** 2).sum() and (rows == rows[0]).all():
        p, method = _compute_unanimous_p(rows), "exact"
    elif len(rows) <= _MAX_EXACT_DATASETS.get(k, 0):
        p, method = _compute_exact_p(rows, statistic), "exact"
    elif rows.size <= _MAX_PERMUTATION_TABLE_SIZE:
        p, method = _estimate_permutation_p(rows, statistic, _derive_seed(centered)), "permutation"
    else:
        p, method = float(chdtrc(k - 1, chi2_tied)), "chi-square"
    p = min(max(p, math.ulp(0)), 1.0)

    def compute_approximations(chi2: float) -> tuple[float, float, float, float]:
        residual = n * (k - 1) - chi2
        f = (n - 1) * chi2 / residual if residual > 0 else math.inf
        p_f = float(fdtrc(k - 1, (k - 1) * (n - 1), f)) if residual > 0 else p
        return chi2, f, float(chdtrc(k - 1, chi2)), p_f

    return FriedmanResult(
        p, method, *compute_approximations(chi2), *compute_approximations(chi2_tied)
    )


def _compute_unanimous_p(rows: IntArray) -> float:
    """Return the probability that every dataset has the same ranking as the first."""
    tie_sizes = np.unique(rows[0], return_counts=True)[1]
    log_ranking_count = math.lgamma(rows.shape[1] + 1) - sum(
        math.lgamma(size + 1) for size in tie_sizes
    )
    return math.exp((1 - len(rows)) * log_ranking_count)


def _compute_exact_p(rows: IntArray, statistic: int) -> float:
    """Compute the distribution of the sorted rank sums by dynamic programming over datasets."""
    n, k = rows.shape
    orders = np.array(list(permutations(range(k))))
    radix_weights = (2 * n * k + 1) ** np.arange(k)  # encode a vector of rank sums as one integer
    rank_sums, probabilities = rows[:1], np.ones(1)
    for row in rows[1:-1]:
        rank_sums = np.sort((rank_sums[:, None] + row[orders]).reshape(-1, k), axis=1)
        _, indices, inverse = np.unique(
            rank_sums @ radix_weights, return_index=True, return_inverse=True
        )
        rank_sums = rank_sums[indices]
        probabilities = np.bincount(inverse, np.repeat(probabilities, len(orders))) / len(orders)
    last = rows[-1]
    statistics = (rank_sums**2).sum(axis=1)[:, None] + 2 * rank_sums @ last[orders].T + last @ last
    return float(probabilities @ (statistics >= statistic).mean(axis=1))


def _derive_seed(ranks: IntArray) -> int:
    """Return a hash of the table that is independent of its row and column order.

    A constant seed would give all tables the same Monte Carlo error: the type I error rate was
    5.4% for 12 datasets and 5 models.
    """
    return zlib.crc32(np.sort(ranks.T @ ranks, axis=None).astype("<i8").tobytes())


def _estimate_permutation_p(rows: IntArray, statistic: int, seed: int) -> float:
    """Estimate the p-value from `PERMUTATION_COUNT` random permutations within each row."""
    generator = np.random.default_rng(seed)
    batch_size, exceedance_count = _BATCH_ELEMENTS // rows.size, 0
    for start in range(0, PERMUTATION_COUNT, batch_size):
        tables = np.tile(rows, (min(batch_size, PERMUTATION_COUNT - start), 1, 1))
        rank_sums = generator.permuted(tables, axis=2, out=tables).sum(axis=1)
        exceedance_count += int(((rank_sums**2).sum(axis=1) >= statistic).sum())
    return (1 + exceedance_count) / (PERMUTATION_COUNT + 1)
