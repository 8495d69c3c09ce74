"""Direct implementations of the rank scores and of the window test's p-value."""

import numpy as np
from scipy.special import eval_legendre


def compute_naive_scores(training, rows):
    """Return the rank scores of ``rows``, with knots from ``training``."""
    marginal = np.zeros((len(rows), 5, rows.shape[1]))
    for j, column in enumerate(training.T):
        values = sorted(column[~np.isnan(column)])
        knots = np.array([values[k * len(values) // 32] for k in range(1, 32)])
        for i, x in enumerate(rows[:, j]):
            u = ((knots < x).sum() + (knots <= x).sum() - 31) / 32
            legendre = [np.sqrt(2 * k + 1) * eval_legendre(k, u) for k in (1, 2, 3, 4)]
            marginal[i, :, j] = [0, 0, 0, 0, 1] if np.isnan(x) else [*legendre, 0]
    left, right = np.triu_indices(rows.shape[1], 1)
    return np.c_[marginal.reshape(len(rows), -1), marginal[:, 0, left] * marginal[:, 0, right]]


def estimate_ar1_inflation(series, run_length):
    centered = series - series.mean()
    r = np.clip(centered[1:] @ centered[:-1] / max(centered @ centered, 1e-9), 0, 0.99)
    return 1 + 2 * sum((1 - lag / run_length) * r**lag for lag in range(1, run_length))


def compute_naive_safety_factor(calibration_blocks, g, alpha=0.01):
    count = len(calibration_blocks)
    moving_sums = np.array(
        [calibration_blocks[i : i + g].sum(axis=0) for i in range(count - g + 1)]
    )
    increments = np.diff(moving_sums, axis=0)
    moving_inflation = 2 * moving_sums[1:].var(axis=0) / (g * increments.var(axis=0) + 1e-9)
    ar1_inflation = [estimate_ar1_inflation(series, g) for series in calibration_blocks.T]
    effective_sample_size = (count + g) / min(g, max(*moving_inflation, *ar1_inflation))
    return max(1, -np.log(alpha) / np.log(effective_sample_size))


def compute_naive_p_value(reference, window, subsets=None):
    """Return the p-value, recomputing the statistic of every resample.

    ``subsets`` are the block indices of the resamples for independent rows. If it is None, rows
    are dependent and the resamples are all circular runs.
    """
    is_dependent, d = subsets is None, window.shape[1]
    block_length = max(1, len(window) // 20)
    g = len(window) // block_length
    training, calibration = np.split(reference, [len(reference) // 4])

    def sum_blocks(rows):
        scores = compute_naive_scores(training, rows[: len(rows) // block_length * block_length])
        return scores.reshape(-1, block_length, scores.shape[1]).sum(axis=1)

    row_scores = compute_naive_scores(training, training)
    row_variance = np.maximum(row_scores.var(axis=0), 0.1)
    variance = g * block_length * row_variance
    correlation = 0.9 * np.cov((row_scores / np.sqrt(row_variance))[:, :d].T, bias=True)
    np.fill_diagonal(correlation, 1)
    if is_dependent:
        run_variance = [g * s.var() * estimate_ar1_inflation(s, g) for s in sum_blocks(training).T]
        variance = np.maximum(variance, run_variance)
    blocks = np.vstack([sum_blocks(calibration), sum_blocks(window)])
    n = len(blocks)

    def compute_statistic(indices):
        deviation = blocks[indices].sum(axis=0) - g / n * blocks.sum(axis=0)
        z = deviation / np.sqrt(variance * (1 - g / n))
        q = z[:d] @ np.linalg.solve(correlation, z[:d])
        joint = ((q / d) ** (1 / 3) - 1 + 2 / (9 * d)) / np.sqrt(2 / (9 * d)) + 0.75
        return max(joint, np.abs(z).max())

    resamples, safety_factor = subsets, 1
    if is_dependent:
        resamples = [(start + np.arange(g)) % n for start in range(n) if start != n - g]
        safety_factor = compute_naive_safety_factor(blocks[:-g], g)
    observed = compute_statistic(np.arange(n - g, n)) * (1 - 1e-9)
    exceedance_count = sum(
        compute_statistic(indices) >= observed / (safety_factor if max(indices) < n - g else 1)
        for indices in resamples
    )
    return (1 + exceedance_count) / (len(resamples) + 1)
