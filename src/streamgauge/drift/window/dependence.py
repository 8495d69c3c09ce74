"""Corrections of the window test for serially dependent rows."""

import math

import numpy as np

from streamgauge.array_types import FloatArray


def compute_autocorrelation(series: FloatArray) -> FloatArray:
    """Return the lag-1 autocorrelation of each column."""
    centered = series - series.mean(axis=0)
    # The floor prevents rounding error in a constant column from appearing as autocorrelation.
    sum_of_squares = np.maximum((centered**2).sum(axis=0), 1e-9)
    return np.asarray((centered[1:] * centered[:-1]).sum(axis=0) / sum_of_squares)


def _estimate_variance_inflation(block_sums: FloatArray, run_length: int) -> FloatArray:
    """Return the variance inflation of a sum of ``run_length`` blocks, under an AR(1) model."""
    lags = np.arange(1, run_length)[:, np.newaxis]
    autocorrelations = compute_autocorrelation(block_sums).clip(0, 0.99) ** lags
    return np.asarray(1 + 2 * ((1 - lags / run_length) * autocorrelations).sum(axis=0))


def estimate_run_variance(block_sums: FloatArray, run_length: int) -> FloatArray:
    """Return the variance of a sum of ``run_length`` consecutive blocks, for each column."""
    inflation = _estimate_variance_inflation(block_sums, run_length)
    return np.asarray(run_length * block_sums.var(axis=0) * inflation)


def compute_safety_factor(block_sums: FloatArray, run_length: int, alpha: float) -> float:
    """Return the factor by which a window's statistic must exceed those of disjoint runs.

    Strongly autocorrelated blocks have a small effective sample size n, and the maximum of n
    statistics estimates only the 1 - 1/n quantile. An exponential tail extrapolates to ``alpha``.
    """
    # Seasonality masks slow variation in the lag-1 autocorrelation, but cancels in a moving sum.
    increments = block_sums[run_length:] - block_sums[:-run_length]
    moving_sum_variance = np.cumsum(increments, axis=0).var(axis=0)
    moving_sum_inflation = (
        2 * moving_sum_variance / np.maximum(run_length * increments.var(axis=0), 1e-9)
    )
    ar1_inflation = _estimate_variance_inflation(block_sums, run_length)
    inflation = min(run_length, max(ar1_inflation.max(), moving_sum_inflation.max()))
    effective_sample_size = max(4.0, (len(block_sums) + run_length) / float(inflation))
    return max(1.0, -math.log(alpha) / math.log(effective_sample_size))


def compute_range_limits(rows: FloatArray) -> FloatArray:
    """Return each column's minimum and maximum, extended by 20% of its range, as two rows.

    The limits of a column without finite values are NaN.
    """
    finite = np.where(np.isinf(rows), np.nan, rows)
    low, high = np.fmin.reduce(finite), np.fmax.reduce(finite)
    return np.array([low - (high - low) / 5, high + (high - low) / 5])
