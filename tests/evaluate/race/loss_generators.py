"""Simulated losses of two learners. Each generator takes ``(rng, row_count)``."""

import numpy as np
from scipy.signal import lfilter


def generate_gaussian(rng, row_count, correlation=0.0):
    """Return squared Gaussian errors."""
    errors = rng.normal(size=(row_count, 2))
    errors[:, 1] = correlation * errors[:, 0] + np.sqrt(1 - correlation**2) * errors[:, 1]
    return errors**2


def generate_zero_one(rng, row_count, error_rates=(0.1, 0.1)):
    return (rng.random((row_count, 2)) < error_rates).astype(float)


def generate_ar1(rng, row_count, coefficient=0.8):
    burn_in = 2000
    innovations = rng.normal(size=(row_count + burn_in, 2))
    return lfilter([1], [1, -coefficient], innovations, axis=0)[burn_in:]


def generate_noisy_ar1(rng, row_count, coefficient, scale):
    """Return white noise plus an AR(1) series with the standard deviation ``scale``."""
    innovation_scale = scale * np.sqrt(1 - coefficient**2)
    signal = innovation_scale * generate_ar1(rng, row_count, coefficient)
    return signal + rng.normal(size=(row_count, 2))


def generate_garch(rng, row_count):
    """Return squared GARCH(1, 1) errors, whose variance is 0.02 + 0.1 x² + 0.88 times the last."""
    burn_in = 500
    squares = rng.normal(size=(row_count + burn_in, 2)) ** 2
    # The recursion is linear in the variance, so cumulative products solve it.
    products = np.cumprod(0.88 + 0.1 * squares, axis=0)
    variances = products * (1 + np.cumsum(0.02 / products, axis=0))
    return variances[burn_in - 1 : -1] * squares[burn_in:]


def generate_fractional_noise(rng, row_count, hurst):
    """Return fractional Gaussian noise, by circulant embedding."""
    powers = np.abs(np.arange(-1, row_count + 2)) ** (2 * hurst)
    eigenvalues = np.fft.hfft(np.diff(powers, 2) / 2)
    noise = rng.normal(size=(len(eigenvalues), 2)) @ [1, 1j]
    series = np.fft.fft(np.sqrt(eigenvalues / len(eigenvalues)) * noise)[:row_count]
    return np.column_stack([series.real, series.imag])


def generate_rare_spikes(rng, row_count, fraction=0.01):
    """Return equal mean losses, half of the first learner's from ``fraction`` of the rows."""
    losses = generate_gaussian(rng, row_count)
    losses[:, 0] *= np.where(rng.random(row_count) < fraction, 0.5 / fraction, 0.5 / (1 - fraction))
    return losses


def generate_reversal(rng, row_count):
    """Return losses that are 50% higher for the second learner, then for the first."""
    losses = generate_gaussian(rng, row_count, 0.5)
    losses[: row_count // 2, 1] *= 1.5
    losses[row_count // 2 :, 0] *= 1.5
    return losses


NULL_CASES = {
    "Gaussian errors": generate_gaussian,
    "Gaussian errors, losses times 1e-12": lambda rng, n: 1e-12 * generate_gaussian(rng, n),
    "0/1 loss": generate_zero_one,
    "Student t errors, 3 df": lambda rng, n: rng.standard_t(3, (n, 2)) ** 2,
    "Cauchy errors": lambda rng, n: rng.standard_cauchy((n, 2)) ** 2,
    "AR(1) errors, 0.8": lambda rng, n: generate_ar1(rng, n) ** 2,
    "AR(1) errors, 0.95": lambda rng, n: generate_ar1(rng, n, 0.95) ** 2,
    "AR(1) losses, 0.8": generate_ar1,
    "Autocorrelated 0/1 loss": lambda rng, n: (generate_ar1(rng, n, 0.9) > 2.5).astype(float),
    "GARCH errors": generate_garch,
    "AR(1) losses, 0.99": lambda rng, n: generate_ar1(rng, n, 0.99),
    "White noise + 0.3 AR(1) of 0.98": lambda rng, n: generate_noisy_ar1(rng, n, 0.98, 0.3),
    "Half of one MSE from 1% of rows": generate_rare_spikes,
}
# Equal learners for which the error rate exceeds alpha.
HARD_NULL_CASES = {
    "White noise + 0.2 AR(1) of 0.995": lambda rng, n: generate_noisy_ar1(rng, n, 0.995, 0.2),
    "Fractional noise, H = 0.6": lambda rng, n: generate_fractional_noise(rng, n, 0.6),
    "Fractional noise, H = 0.75": lambda rng, n: generate_fractional_noise(rng, n, 0.75),
    "Half of one MSE from 0.1% of rows": lambda rng, n: generate_rare_spikes(rng, n, 0.001),
}
# The first learner is better.
ALTERNATIVE_CASES = {
    "10% in MSE, Gaussian, independent": lambda rng, n: generate_gaussian(rng, n) * [1, 1.1],
    "10% in MSE, Gaussian, correlation 0.5": lambda rng, n: (
        generate_gaussian(rng, n, 0.5) * [1, 1.1]
    ),
    "88% against 85% accuracy": lambda rng, n: generate_zero_one(rng, n, (0.12, 0.15)),
    "10% in MSE, Student t": lambda rng, n: rng.standard_t(3, (n, 2)) ** 2 * [1, 1.1],
    "10% in MSE, AR(1) errors, 0.8": lambda rng, n: generate_ar1(rng, n) ** 2 * [1, 1.1],
    "25% in MSE, AR(1) errors, 0.8": lambda rng, n: generate_ar1(rng, n) ** 2 * [1, 1.25],
    "100% in MSE, Gaussian": lambda rng, n: generate_gaussian(rng, n) * [1, 2],
}
