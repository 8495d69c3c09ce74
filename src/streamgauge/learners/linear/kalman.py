"""Kalman filter updates for the covariance P of weights that follow a random walk.

Forgetting adds process noise to the diagonal of P, which avoids the covariance windup of dividing
by a forgetting factor. P is block diagonal, and its square blocks are stacked vertically in one
array. Beyond one block, the cost per row is therefore linear in the number of weights (the
decoupled filter of Puskorius and Feldkamp).
"""

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined, vectorized_sum

# An observation with less noise, relative to the predicted variance, could make P indefinite.
MIN_RELATIVE_NOISE = 1e-6


@inlined
def compute_observation_noise(weight: float, variance: float) -> float:
    """Return the noise variance of a row with a sample ``weight``. It is 1 for a weight of 1."""
    return 1.0 if weight == 1 else max(1 / weight, min(MIN_RELATIVE_NOISE * variance, 1.0))


def create_covariance(weight_count: int, block_size: int, prior_variance: float) -> FloatArray:
    """Return P = prior_variance·I as stacked blocks."""
    block_size = min(block_size, weight_count)
    block_count = -(-weight_count // block_size)
    return np.tile(prior_variance * np.eye(block_size), (block_count, 1))[:weight_count]


@vectorized_sum
def compute_gain(P: FloatArray, z: FloatArray, u: FloatArray) -> float:
    """Write the unnormalized gain Pz to ``u[:len(z)]``, and return the variance zᵀPz."""
    block_size, variance = P.shape[1], 0.0
    for start in range(0, len(z), block_size):
        z_block = z[start : start + block_size]
        for i in range(len(z_block)):
            row, total = P[start + i], 0.0
            for j in range(len(z_block)):
                total += row[j] * z_block[j]
            u[start + i] = total
            variance += total * z_block[i]
    return variance


@inlined
def update_covariance(
    P: FloatArray, u: FloatArray, weight: float, process_noise: float, prior_variance: float
) -> None:
    """Subtract weight·uuᵀ, then add ``process_noise`` to each variance below the prior variance."""
    block_size = P.shape[1]
    for start in range(0, len(u), block_size):
        u_block = u[start : start + block_size]
        for i in range(len(u_block)):
            row, u_i = P[start + i], u_block[i]
            for j in range(len(u_block)):
                row[j] -= u_i * u_block[j] * weight  # this order keeps P exactly symmetric
            if row[i] < prior_variance:
                row[i] += process_noise
