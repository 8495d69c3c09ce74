"""A fixed pool's discriminant, fitted to the training sets of its members."""

from collections.abc import Sequence

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.drift.rank_scores import (
    RankScores,
    subsample_evenly,
)
from streamgauge.drift.window.dependence import estimate_run_variance
from streamgauge.drift.window.resampling import Resampler
from streamgauge.pool.discriminant import RIDGE, fit_discriminant

_MAX_KNOT_ROWS = 1000  # per member
_MAX_FULL_COVARIANCE_SCORES = 1000  # with more scores, the covariance is diagonal


class MemberProfiles:
    """A `RankSelector`'s discriminant, with one class per member, on a shared score map.

    Attributes
    ----------
    variances
        Of shape (n_members, n_scores). For dependent rows, each is inflated to the variance of
        independent rows whose window mean varies as much.
    sample_sizes
        The number of rows from which each member's means were estimated.
    centers
        The whitened means.
    """

    def __init__(
        self,
        samples: Sequence[FloatArray],
        tests: Sequence[Resampler],
        categorical: Sequence[int],
        pairs: bool | None,
    ) -> None:
        knot_rows = np.vstack([subsample_evenly(rows, _MAX_KNOT_ROWS) for rows in samples])
        self.score_map = score_map = RankScores(knot_rows, categorical, pairs)
        member_count, score_count = len(samples), len(score_map)
        is_full = score_count <= _MAX_FULL_COVARIANCE_SCORES
        means, variances = np.empty((2, member_count, score_count))
        covariance = np.zeros((score_count, score_count) if is_full else score_count)
        for i, (rows, test) in enumerate(zip(samples, tests, strict=True)):
            residuals = score_map.sum_blocks(rows)
            means[i] = residuals.mean(axis=0)
            residuals -= means[i]
            variances[i] = np.einsum("ij,ij->j", residuals, residuals) / len(rows)
            member_covariance = residuals.T @ residuals / len(rows) if is_full else variances[i]
            covariance += member_covariance / member_count
            if test.dependent:
                block_sums = score_map.sum_blocks(rows, test.block_length)
                window_variance = estimate_run_variance(block_sums, test.blocks_per_window)
                variances[i] = np.maximum(variances[i], window_variance / test.window)
        covariance += RIDGE * np.eye(score_count) if is_full else RIDGE
        self.discriminant = fit_discriminant(means, covariance)
        self.variances: FloatArray = variances
        self.sample_sizes = np.array([len(rows) for rows in samples], float)
        self.centers = self.discriminant.whiten(means)

    def compute_log_likelihoods(self, rows: FloatArray) -> FloatArray:
        """Return log-likelihoods of shape (n_rows, n_members), up to a constant for each row."""
        return self.discriminant.compute_log_likelihoods(self.score_map.sum_blocks(rows))
