"""The Bayesian signed-rank test (Benavoli, Corani, Demsar and Zaffalon 2017)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.errors import check_count, check_number
from streamgauge.stats.inference.differences import DIFFERENCE_TOLERANCE
from streamgauge.stats.inference.two_sample import compute_paired_differences

DEFAULT_DRAW_COUNT = 50_000
_MAX_DIFFERENCE = 1e300  # infinities are clipped to this, so that opposite ones sum to zero
_BATCH_ELEMENTS = 1 << 17

type Float32Array = NDArray[np.float32]


class Posterior(NamedTuple):
    """The posterior probability of each outcome being the most probable of the three.

    Attributes
    ----------
    ahead
        The first method has an advantage larger than the ROPE.
    within
        The difference is within the ROPE (region of practical equivalence).
    behind
        The second method has an advantage larger than the ROPE.
    """

    ahead: float
    within: float
    behind: float


def bayesian_signed_rank(
    first: ArrayLike,
    second: ArrayLike,
    rope: float = 0.0,
    *,
    draws: int = DEFAULT_DRAW_COUNT,
    seed: int = 0,
) -> Posterior:
    """Run the Bayesian signed-rank test on paired scores.

    The Dirichlet process prior has one pseudo-observation at zero, with weight 0.5.

    Parameters
    ----------
    first, second
        The scores of the two methods, each of shape ``(n,)`` with ``n >= 2``.
    rope
        The half-width of the region of practical equivalence, in the units of the scores.
    draws
        The number of Monte Carlo samples from the posterior.
    seed
        The seed of the random number generator.

    Returns
    -------
    Posterior
        The three probabilities. ``ahead`` means that the scores of ``first`` are higher.

    Examples
    --------
    >>> bayesian_signed_rank([90, 85, 70], [90, 85, 70])
    Posterior(ahead=0.5, within=0.0, behind=0.5)
    """
    differences, tolerances = compute_paired_differences(first, second)
    rope, draws = check_number("rope", rope, minimum=0), check_count("draws", draws)
    probabilities = compute_posteriors(differences[None], tolerances[None], rope, draws, seed)
    return Posterior(*probabilities[0].tolist())


def compute_posteriors(
    differences: FloatArray,
    tolerance: FloatArray | float,
    rope: float,
    draw_count: int = DEFAULT_DRAW_COUNT,
    seed: int = 0,
) -> FloatArray:
    """Return the three `Posterior` probabilities of each row. All rows use the same draws."""
    tolerances = np.broadcast_to(tolerance, differences.shape)
    boundaries = [
        _locate_rope_boundaries(row, row_tolerances, rope)
        for row, row_tolerances in zip(differences, tolerances, strict=True)
    ]
    generator = np.random.default_rng(seed)
    outcome_counts = np.zeros((len(differences), 3))
    n = differences.shape[1]
    batch_size = max(_BATCH_ELEMENTS // n, 512)
    for start in range(0, draw_count, batch_size):
        size = min(batch_size, draw_count - start)
        # The Dirichlet weights are not normalized, which does not change the argmax.
        weights = -np.log(1 - generator.random((n, size), dtype=np.float32))
        prior_weights = generator.standard_gamma(0.5, size, dtype=np.float32)
        prefix_sums = np.zeros((n + 1, size), dtype=np.float32)
        for i in range(n):  # several times faster than np.cumsum(weights, axis=0)
            np.add(prefix_sums[i], weights[i], out=prefix_sums[i + 1])
        for counts, row_boundaries in zip(outcome_counts, boundaries, strict=True):
            counts += _count_outcomes(row_boundaries, weights, prior_weights, prefix_sums)
    if not rope:
        # Without a ROPE, identical scores give both directions equal mass in every draw.
        outcome_counts[~differences.any(axis=1)] = draw_count / 2, 0, draw_count / 2
    return outcome_counts / draw_count


def _locate_rope_boundaries(
    differences: FloatArray, tolerances: FloatArray, rope: float
) -> list[IntArray]:
    """Count, for each sorted difference, its Walsh averages that are below each ROPE boundary.

    Returns one array of shape ``(2, n + 1)`` per boundary; ``rope=0`` has only one boundary. The
    first row excludes averages on the boundary and the second includes them, so that they can be
    given half weight. The last column is for the prior's pseudo-observation.
    """
    order = np.lexsort((tolerances, differences))
    points = np.clip(differences[order], -_MAX_DIFFERENCE, _MAX_DIFFERENCE)
    with_prior = np.append(points, 0.0)
    tolerances = np.append(tolerances[order], DIFFERENCE_TOLERANCE * rope)
    return [
        np.array(
            [
                np.searchsorted(points, boundary - with_prior - tolerances, "left"),
                np.searchsorted(points, boundary - with_prior + tolerances, "right"),
            ]
        )
        for boundary in ((-2 * rope, 2 * rope) if rope else (0.0,))
    ]


def _count_outcomes(
    boundaries: list[IntArray],
    weights: Float32Array,
    prior_weights: Float32Array,
    prefix_sums: Float32Array,
) -> IntArray:
    """Count the draws in which each of the three outcomes has the largest probability mass."""
    total_mass = (prefix_sums[-1] + prior_weights) ** 2
    # The fraction of the prior's average with itself, zero, that is below each boundary.
    prior_fractions = (0, 1) if len(boundaries) == 2 else (0.5,)
    mass_below = []
    for (exclusive, inclusive), prior_fraction in zip(boundaries, prior_fractions, strict=True):
        partial_sums = prefix_sums[exclusive]
        if (tied := np.flatnonzero(exclusive != inclusive)).size:
            partial_sums[tied] = (partial_sums[tied] + prefix_sums[inclusive[tied]]) / 2
        prior_mass = prior_weights * (2 * partial_sums[-1] + prior_fraction * prior_weights)
        mass_below.append(np.einsum("ij,ij->j", weights, partial_sums[:-1]) + prior_mass)
    masses = np.array([total_mass - mass_below[-1], mass_below[-1] - mass_below[0], mass_below[0]])
    return np.bincount(masses.argmax(axis=0), minlength=3)
