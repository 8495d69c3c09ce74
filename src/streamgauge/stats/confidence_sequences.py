"""Confidence sequences: intervals for a mean that are valid at all sample sizes simultaneously.

The exact sequence (Howard et al. 2021; Choe and Ramdas 2024) covers the conditional expectation
of a bounded score, averaged over the rows observed so far, under any dependence. The asymptotic
sequence (Waudby-Smith et al. 2024) covers the long-run mean of a stationary series.

All functions except `compute_exact_radius` are scalar loops, so that the race kernels can compile
them.
"""

import math

from streamgauge.array_types import FloatArray

MIXTURE_SIZE = 12
MAX_AUTOCORRELATION = 0.9


def compute_log_e_value(score_sum: float, square_sum: float) -> float:
    """Return the log e-value against a nonpositive mean, from Σx and Σx² of scores in [−1, 1].

    The e-value is the mean of exp(λ·Σx − ψ(λ)·Σx²) over λ = 1/2, 1/4, ..., with
    ψ(λ) = −ln(1 − λ) − λ. It is accumulated as a streaming log-sum-exp.
    """
    max_term, scaled_sum, lambda_ = -math.inf, 0.0, 1.0
    for _ in range(MIXTURE_SIZE):
        lambda_ /= 2
        term = lambda_ * score_sum + (math.log1p(-lambda_) + lambda_) * square_sum
        if term > max_term:
            max_term, scaled_sum = term, scaled_sum * math.exp(max_term - term) + 1
        else:
            scaled_sum += math.exp(term - max_term)
    return max_term + math.log(scaled_sum / MIXTURE_SIZE)


def compute_exact_radius(square_sum: float, alpha: float) -> float:
    """Return the radius for Σx: the sum at which the e-value reaches ``2 / alpha``.

    >>> round(compute_exact_radius(180, 0.05), 4)
    50.3708
    """
    threshold = math.log(2 / alpha)
    low, high = 0.0, 1.0
    while compute_log_e_value(high, square_sum) < threshold:
        low, high = high, 2 * high
    while high - low > 1e-10 * high:
        middle = (low + high) / 2
        if compute_log_e_value(middle, square_sum) < threshold:
            low = middle
        else:
            high = middle
    return high


def compute_asymptotic_radius(row_count: float, alpha: float, tightest_at: float = 1000.0) -> float:
    """Return the radius for the mean, in long-run standard deviations.

    The boundary is optimized for a sample size of ``tightest_at``.

    >>> round(compute_asymptotic_radius(1000, 0.05), 5)
    0.09598
    """
    log_term = -2 * math.log(alpha)
    rho_squared = (log_term + math.log1p(log_term)) / tightest_at
    scaled_time = row_count * rho_squared + 1
    return math.sqrt(scaled_time * (math.log(scaled_time) + log_term) / rho_squared) / row_count


def estimate_long_run_variance(batch_sums: FloatArray, batch_size: float) -> float:
    """Return the batch-means estimate of the long-run variance per row.

    The remaining autocorrelation between adjacent batches is modeled as AR(1).
    """
    mean = square_sum = lagged_sum = previous = 0.0
    for value in batch_sums:
        mean += value / len(batch_sums)
    for value in batch_sums:
        square_sum += (value - mean) ** 2
        lagged_sum += (value - mean) * previous
        previous = value - mean
    if square_sum == 0:
        return 0.0
    correlation = min(max(lagged_sum / square_sum, 0.0), MAX_AUTOCORRELATION)
    return square_sum / (len(batch_sums) - 1) / batch_size * (1 + correlation) / (1 - correlation)
