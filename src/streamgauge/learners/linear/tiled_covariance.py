"""The block diagonal covariance of `kalman`, with one SIMD pass over it per row.

Only the 4 × 4 tiles on and below the diagonal of each block are current. A row's update is
deferred, and applied while the next row's gain is computed, so each tile is loaded once.
"""

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined
from streamgauge.core.simd import (
    LANES,
    Vector,
    broadcast,
    load_lanes,
    multiply_add,
    select_lanes,
    store_lanes,
    sum_vectors,
)
from streamgauge.learners.linear.kalman import create_covariance

BLOCK_SIZE = 64
# Rows of a table of vectors, whose elements beyond the weights in use are 0. DOWNDATE is the g of
# the deferred update P −= ggᵀ.
INPUT, GAIN, DOWNDATE = range(3)
_IDENTITY = np.eye(LANES)


def create_tiled_covariance(weight_count: int, prior_variance: float) -> FloatArray:
    """Return P = prior_variance·I, padded to whole tiles."""
    return create_covariance(-(-weight_count // LANES) * LANES, BLOCK_SIZE, prior_variance)


@inlined
def update_and_multiply(
    P: FloatArray, vectors: FloatArray, length: int, process_noise: float, prior_variance: float
) -> None:
    """Apply the deferred update to the first ``length`` weights, then write P·INPUT to GAIN.

    The update also adds ``process_noise`` to each variance that is then below ``prior_variance``.
    """
    z, u, g, width = vectors[INPUT], vectors[GAIN], vectors[DOWNDATE], P.shape[1]
    for i in range(0, length, LANES):
        start = i - i % BLOCK_SIZE
        offset = i * width - start  # of row i, such that adding a weight's index gives its element
        g0, g1, g2, g3 = -g[i], -g[i + 1], -g[i + 2], -g[i + 3]
        z0, z1, z2, z3 = z[i], z[i + 1], z[i + 2], z[i + 3]
        u0 = u1 = u2 = u3 = broadcast(0.0)
        j = start
        while j < i:  # LLVM would unroll a for loop, and run out of registers
            g_j, z_j, u_j = (
                load_lanes(g, j, LANES),
                load_lanes(z, j, LANES),
                load_lanes(u, j, LANES),
            )
            p = _update_tile_row(P, offset + j, g0, g_j)
            u0, u_j = multiply_add(p, z_j, u0), multiply_add(p, z0, u_j)
            p = _update_tile_row(P, offset + width + j, g1, g_j)
            u1, u_j = multiply_add(p, z_j, u1), multiply_add(p, z1, u_j)
            p = _update_tile_row(P, offset + 2 * width + j, g2, g_j)
            u2, u_j = multiply_add(p, z_j, u2), multiply_add(p, z2, u_j)
            p = _update_tile_row(P, offset + 3 * width + j, g3, g_j)
            u3, u_j = multiply_add(p, z_j, u3), multiply_add(p, z3, u_j)
            store_lanes(u, j, LANES, u_j)
            j += LANES
        g_i, u_i = load_lanes(g, i, LANES), sum_vectors(u0, u1, u2, u3)
        for k in range(LANES):  # the diagonal tile, which stays exactly symmetric
            index = offset + k * width + i
            p = multiply_add(g_i, -g[i + k], load_lanes(P, index, LANES))
            noise = process_noise * load_lanes(_IDENTITY, LANES * k, LANES)
            p = p + select_lanes(p < prior_variance, noise, 0.0)
            store_lanes(P, index, LANES, p)
            u_i = multiply_add(p, z[i + k], u_i)
        store_lanes(u, i, LANES, u_i)


@inlined
def _update_tile_row(P: FloatArray, index: int, factor: float, g: Vector) -> Vector:
    row = multiply_add(g, factor, load_lanes(P, index, LANES))
    store_lanes(P, index, LANES, row)
    return row
