"""The feature distributions, transforms and noise distributions of the regression suite."""

import numpy as np
from numpy.random import Generator

from streamgauge.array_types import FloatArray


def draw_normal(rng: Generator, row_count: int, column_count: int) -> FloatArray:
    """Draw standard normal features."""
    return rng.standard_normal((row_count, column_count))


def draw_uniform(rng: Generator, row_count: int, column_count: int) -> FloatArray:
    """Draw uniform features with unit variance."""
    return rng.uniform(-np.sqrt(3), np.sqrt(3), (row_count, column_count))


def draw_lognormal(rng: Generator, row_count: int, column_count: int) -> FloatArray:
    """Draw right-skewed features."""
    return rng.lognormal(0, 1, (row_count, column_count)) / 2


def draw_binary(rng: Generator, row_count: int, column_count: int) -> FloatArray:
    """Draw sparse indicators."""
    return np.where(
        rng.random((row_count, column_count)) < rng.uniform(0.01, 0.3, column_count), 3.0, 0.0
    )


def draw_collinear(rng: Generator, row_count: int, column_count: int) -> FloatArray:
    """Three latent factors explain 98% of the variance of every column."""
    loadings = draw_normal(rng, 3, column_count)
    loadings /= np.linalg.norm(loadings, axis=0)
    return 0.99 * draw_normal(rng, row_count, 3) @ loadings + 0.14 * draw_normal(
        rng, row_count, column_count
    )


def draw_autoregressive(rng: Generator, row_count: int, column_count: int) -> FloatArray:
    """AR(1) with coefficient 0.95."""
    values = draw_normal(rng, row_count, column_count)
    for t in range(1, row_count):
        values[t] = 0.95 * values[t - 1] + np.sqrt(1 - 0.95**2) * values[t]
    return values


def draw_periodic(rng: Generator, row_count: int, column_count: int) -> FloatArray:
    """Draw noisy sinusoids with random periods."""
    angles = 2 * np.pi * np.arange(row_count)[:, None] / rng.integers(12, 200, column_count)
    return np.sin(angles + rng.uniform(0, 7, column_count)) + 0.7 * draw_normal(
        rng, row_count, column_count
    )


def apply_identity(x: FloatArray) -> FloatArray:
    """Return the features unchanged."""
    return x


def apply_sine(x: FloatArray) -> FloatArray:
    """Return a smooth nonlinear function of each feature."""
    return np.sin(1.5 * x) + 0.5 * np.abs(x)


def apply_interactions(x: FloatArray) -> FloatArray:
    """Scale each feature by a function of the previous one."""
    return x * (1 + 0.7 * np.roll(x, 1, axis=1))


def apply_step(x: FloatArray) -> FloatArray:
    """Return a step function of each feature."""
    return np.sign(x - 0.5)


def draw_gaussian_noise(rng: Generator, signal: FloatArray) -> FloatArray:
    """Draw standard normal noise."""
    return rng.standard_normal(len(signal))


def draw_student_noise(rng: Generator, signal: FloatArray) -> FloatArray:
    """Draw Student's t noise with 3 degrees of freedom."""
    return rng.standard_t(3, len(signal))


def draw_contaminated_noise(rng: Generator, signal: FloatArray) -> FloatArray:
    """Draw normal noise, of which 2% is 20 times larger."""
    return draw_gaussian_noise(rng, signal) * np.where(rng.random(len(signal)) < 0.02, 20, 1)


def draw_heteroscedastic_noise(rng: Generator, signal: FloatArray) -> FloatArray:
    """Draw normal noise that is proportional to ``signal``."""
    return draw_gaussian_noise(rng, signal) * np.abs(signal)
