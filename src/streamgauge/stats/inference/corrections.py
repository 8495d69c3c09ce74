"""Adjustments of p-values that control the family-wise error rate."""

import math

import numpy as np

from streamgauge.array_types import FloatArray, IntArray


def adjust_bonferroni(p: FloatArray) -> FloatArray:
    """Multiply each p-value by the number of tests."""
    return np.minimum(p * len(p), 1.0)


def adjust_holm(p: FloatArray) -> FloatArray:
    """Apply Holm's (1979) step-down adjustment.

    >>> adjust_holm(np.array([0.04, 0.01, 0.03])).tolist()
    [0.06, 0.03, 0.06]
    """
    return _adjust_step_down(p, np.arange(len(p), 0, -1))


def adjust_shaffer(p: FloatArray) -> FloatArray:
    """Apply Shaffer's (1986) static adjustment to the p-values of all pairs of models.

    Equality is transitive, so only certain numbers of null hypotheses can be true together.

    >>> adjust_shaffer(np.array([0.04, 0.01, 0.03])).tolist()
    [0.04, 0.03, 0.03]
    """
    model_count = (1 + math.isqrt(1 + 8 * len(p))) // 2
    bitsets = [1]  # bit i of bitsets[k] is set if exactly i pairs of k models can be equal
    for k in range(1, model_count + 1):
        bitsets.append(0)
        for group_size in range(1, k + 1):
            bitsets[k] |= bitsets[k - group_size] << math.comb(group_size, 2)
    null_counts = np.array([i for i, bit in enumerate(bin(bitsets[-1])[:1:-1]) if bit == "1"])
    remaining_counts = np.arange(len(p), 0, -1)
    factors = null_counts[np.searchsorted(null_counts, remaining_counts, "right") - 1]
    return _adjust_step_down(p, factors)


def _adjust_step_down(p: FloatArray, factors: IntArray) -> FloatArray:
    """Multiply the ascending p-values by ``factors``, and enforce monotonicity."""
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * factors)
    return np.minimum(adjusted, 1.0)
