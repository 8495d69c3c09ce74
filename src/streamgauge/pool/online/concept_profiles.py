"""The online pool's discriminant and novelty model, fitted to short samples of its concepts."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.drift.rank_scores import (
    MAX_FEATURES,
    MAX_SCORED_CATEGORIES,
    RankScores,
    subsample_evenly,
)
from streamgauge.pool.discriminant import RIDGE, Discriminant, fit_discriminant

BLOCK_SIZE = 64
"""The number of rows in each block that the online pool tests for novelty."""

_SCORE_ORDERS = np.array([0, 1, 4])  # location, spread and missingness, of a column's five scores
_UNSEEN_VARIANCE = 30.0  # divided by the row count: the variance of a rare value not yet sampled
_MIN_VARIANCE = 0.5
_AUTOCORRELATION_THRESHOLD = 0.75  # seven rows then have an effective sample size of one


class ConceptProfiles(NamedTuple):
    """The online pool's discriminant, with one class per concept slot, and its novelty model."""

    score_indices: IntArray  # the rank scores that the discriminant uses
    discriminant: Discriminant
    block_variances: FloatArray  # for each concept, of a block's whitened mean residual
    expected_distances: FloatArray  # for each concept, the mean squared distance of a block
    residual_sum: FloatArray  # over the rows of the current block
    is_autocorrelated: bool  # whether the inputs are strongly autocorrelated within concepts


def create_initial_profiles(capacity: int) -> ConceptProfiles:
    """Return profiles that assign every row to concept 0, until the first block is complete."""
    empty = np.zeros((capacity, 0))
    offsets = np.where(np.arange(capacity) == 0, 0.0, np.inf)
    discriminant = Discriminant(empty, np.zeros((0, 0)), empty, offsets)
    score_indices = np.zeros(0, dtype=np.int64)
    return ConceptProfiles(
        score_indices, discriminant, empty, np.ones(capacity), np.zeros(0), False
    )


def fit_concept_profiles(
    samples: Mapping[int, FloatArray],
    capacity: int,
    categorical: Collection[int],
    ignored: Sequence[int],
) -> tuple[RankScores, ConceptProfiles]:
    """Fit one score map to the samples of all concept slots, and a discriminant to the scores."""
    pooled = np.concatenate([subsample_evenly(rows, 2 * BLOCK_SIZE) for rows in samples.values()])
    if ignored:
        pooled[:, ignored] = np.inf  # gives every value the same rank
    can_expand = pooled.shape[1] + MAX_SCORED_CATEGORIES * len(categorical) <= MAX_FEATURES
    score_map = RankScores(pooled, categorical if can_expand else (), pairs=False)
    feature_count = score_map.feature_count
    indices = (_SCORE_ORDERS[:, np.newaxis] * feature_count + np.arange(feature_count)).ravel()

    means, residuals = np.zeros((capacity, len(indices))), {}
    for concept, rows in samples.items():
        scores = score_map.sum_blocks(rows)[:, indices]
        means[concept] = scores.sum(axis=0) / len(scores)
        residuals[concept] = scores - means[concept]
    pooled_residuals = np.concatenate(list(residuals.values()))
    discriminant = fit_discriminant(means, _estimate_shrunk_covariance(pooled_residuals))
    discriminant.offsets[[c for c in range(capacity) if c not in samples]] = np.inf

    variances, distances = np.ones_like(means), np.ones(capacity)
    for concept, rows in residuals.items():
        variances[concept], distances[concept] = _estimate_block_moments(discriminant.whiten(rows))
    locations = pooled_residuals[:, :feature_count]
    autocovariance = np.einsum("ij,ij", locations[1:], locations[:-1])
    variance = np.einsum("ij,ij", locations, locations)
    is_autocorrelated = bool(autocovariance > _AUTOCORRELATION_THRESHOLD * variance)
    return score_map, ConceptProfiles(
        indices, discriminant, variances, distances, np.zeros(len(indices)), is_autocorrelated
    )


def _estimate_shrunk_covariance(residuals: FloatArray) -> FloatArray:
    """Estimate a covariance, shrunk because a small sample has spurious correlations."""
    row_count, score_count = residuals.shape
    covariance: FloatArray = residuals.T @ residuals / row_count
    variances = covariance.diagonal() + RIDGE + _UNSEEN_VARIANCE / row_count
    covariance *= row_count / (row_count + 2 * score_count)
    np.fill_diagonal(covariance, variances)
    return covariance


def _estimate_block_moments(residuals: FloatArray) -> tuple[FloatArray, float]:
    """Return the variances of a block mean about the sample mean, and its expected distance."""
    n, variance = len(residuals), np.einsum("ij,ij->j", residuals, residuals) / len(residuals)
    rho = np.einsum("ij,ij->j", residuals[1:], residuals[:-1]) / n / (variance + 1e-12)
    # Add the bias and a standard error: a short sample underestimates the autocorrelation, and a
    # false concept is worse than a late one.
    rho = (rho + (1 + 3 * rho) / n + np.sqrt((1 - rho**2) / n)).clip(0, 0.99)
    floored = np.maximum(variance, _MIN_VARIANCE)
    inflation = (1 + rho) / (1 - rho)
    block_variances = floored * inflation * (1 / BLOCK_SIZE + 1 / n) * (1 + 8 * inflation.max() / n)
    return block_variances, max(4.0, float((variance / floored).sum()))
