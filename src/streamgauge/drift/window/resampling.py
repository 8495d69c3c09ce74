"""The permutation test of a window's rank scores against those of a reference.

The window's g blocks are pooled with the reference's calibration blocks. Its statistic T is
compared with those of resamples of g blocks: random subsets for independent rows, and circular runs
of consecutive blocks for dependent rows. The resamples are drawn once, so the sum of each one's
calibration blocks is precomputed.
"""

import math
from collections.abc import Iterable
from statistics import NormalDist

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import compiled, inlined
from streamgauge.drift.rank_scores import RankScores, subsample_evenly
from streamgauge.drift.window.dependence import (
    compute_autocorrelation,
    compute_range_limits,
    compute_safety_factor,
    estimate_run_variance,
)
from streamgauge.errors import InputError

MIN_WINDOW = 10
MIN_ALPHA = 1e-4
VARIANCE_FLOOR = 0.1

_MAX_BLOCK_ELEMENTS = 10_000_000  # in an array of block sums, during fitting
_MAX_RESAMPLE_ELEMENTS = 50_000_000  # in the precomputed sums of the resamples


def get_min_reference_rows(window: int) -> int:
    """Return the minimum row count of a reference for windows of ``window`` rows."""
    return max(2 * window, 40)


@inlined
def _compute_statistic(z: FloatArray, d: int) -> float:
    """Return T: the maximum of each ``abs(z)`` and of a joint statistic of the location scores.

    The last ``d`` elements of ``z`` are the whitened location scores. The Wilson-Hilferty
    transformation makes their sum of squares q approximately normal.
    """
    max_magnitude = q = 0.0
    for k in range(len(z) - d):
        max_magnitude = max(max_magnitude, abs(z[k]))
    for k in range(len(z) - d, len(z)):
        q += z[k] * z[k]
    variance = 2 / (9 * d)
    joint_statistic = ((q / d) ** (1 / 3) - 1 + variance) / math.sqrt(variance) + 0.75
    return float(max(max_magnitude, joint_statistic))


@inlined
def _compute_q_threshold(statistic: float, d: int) -> float:
    """Return the sum of squares q at which the joint location statistic equals ``statistic``."""
    variance = 2 / (9 * d)
    return d * ((statistic - 0.75) * math.sqrt(variance) + 1 - variance) ** 3


@compiled
def _count_exceedances(
    blocks: FloatArray,
    calibration_sums: FloatArray,
    block_offsets: IntArray,
    block_indices: IntArray,
    window_fraction: float,
    safety_factor: float,
    d: int,
    max_count: int,
) -> tuple[FloatArray, IntArray]:
    """Return each window's z-scores, and the number of resamples whose T is at least as large.

    ``blocks`` are standardized, with shape (n_windows, g, size). Counting stops at ``max_count``.
    """
    window_count, blocks_per_window, size = blocks.shape
    z_scores, counts = np.zeros((window_count, size)), np.zeros(window_count, np.int64)
    z, pooled_mean = np.empty(size), np.empty(size)
    for window in range(window_count):
        observed = z_scores[window]
        for b in range(blocks_per_window):
            for k in range(size):
                observed[k] += blocks[window, b, k]
        for k in range(size):
            pooled_mean[k] = window_fraction * observed[k]
            observed[k] -= pooled_mean[k]
        T = _compute_statistic(observed, d) * (1 - 1e-9)  # ties count despite rounding error
        overlapping_thresholds = T, _compute_q_threshold(T, d)
        disjoint_thresholds = T / safety_factor, _compute_q_threshold(T / safety_factor, d)
        for i in range(len(calibration_sums)):
            start, stop = block_offsets[i], block_offsets[i + 1]
            threshold, q_threshold = overlapping_thresholds if start < stop else disjoint_thresholds
            for k in range(size):
                z[k] = calibration_sums[i, k] - pooled_mean[k]
            for offset in range(start, stop):
                block = blocks[window, block_indices[offset]]
                for k in range(size):
                    z[k] += block[k]
            large_count, q = 0, 0.0
            for k in range(size - d):
                large_count += abs(z[k]) >= threshold
            for k in range(size - d, size):
                q += z[k] * z[k]
            if large_count > 0 or q >= q_threshold:
                counts[window] += 1
                if counts[window] >= max_count:
                    break
    return z_scores, counts


class Resampler:
    """Tests windows of a float matrix against a reference. `WindowTest` is the public interface.

    The first quarter of the reference fits the scores and their variances, and the remainder
    provides the calibration blocks.

    Parameters
    ----------
    reference
        A float64 matrix, in time order.
    categorical
        The indices of the categorical columns.
    window, alpha, dependent, pairs, seed
        See `WindowTest`.

    Attributes
    ----------
    dependent
        Whether rows are treated as serially dependent.
    min_p_value
        The smallest attainable p-value.
    safety_factor
        The divisor of the window's statistic in comparisons with resamples that do not overlap it.
        It exceeds 1 if the effective sample size of the reference is too small for ``alpha``.
    calibration_sums
        For each resample, the sum of its standardized calibration blocks.
    block_offsets, block_indices
        The window blocks of each resample, in compressed sparse row format.
    range_limits
        For dependent rows, the lower and upper limit of each feature.
    z_threshold
        The magnitude of a z-score from which an alarm is attributed to its columns.
    """

    def __init__(
        self,
        reference: FloatArray,
        window: int,
        alpha: float,
        *,
        categorical: Iterable[int] = (),
        dependent: bool | None = None,
        pairs: bool | None = None,
        seed: int = 0,
    ) -> None:
        if len(reference) < (min_rows := get_min_reference_rows(window)):
            raise InputError(
                f"window={window} requires a reference of at least {min_rows:,} rows, got "
                f"{len(reference):,}. Use a smaller window."
            )
        training, calibration = np.split(reference, [len(reference) // 4])
        self.scores = RankScores(training, categorical, pairs)
        self.window, self.block_length = window, max(1, window // 20)
        self.blocks_per_window = window // self.block_length
        d, score_count = self.scores.feature_count, len(self.scores)
        resample_count = max(1000, math.ceil(4 / alpha))
        if resample_count * score_count > _MAX_RESAMPLE_ELEMENTS:
            raise InputError(
                f"{score_count:,} scores are too many to test at alpha={alpha:g}. Increase alpha, "
                "remove columns or pass pairs=False."
            )

        max_blocks = _MAX_BLOCK_ELEMENTS // score_count
        max_rows = self.block_length * max_blocks
        row_scores = self.scores.sum_blocks(training[: min(4000, max_blocks)])
        row_variance = np.maximum(row_scores.var(axis=0), VARIANCE_FLOOR)
        self.whitener = _fit_whitener(row_scores[:, :d], row_variance[:d])
        if dependent is None:
            autocorrelation = compute_autocorrelation(row_scores[:, : 2 * d]).max()
            dependent = bool(autocorrelation > 4 / math.sqrt(len(row_scores)))
        self.dependent = dependent
        window_variance = self.blocks_per_window * self.block_length * row_variance
        if dependent:
            training_blocks = self.scores.sum_blocks(training[:max_rows], self.block_length)
            run_variance = estimate_run_variance(training_blocks, self.blocks_per_window)
            window_variance = np.maximum(window_variance, run_variance)

        sample = calibration[-max_rows:] if dependent else subsample_evenly(calibration, max_rows)
        block_sums = self.scores.sum_blocks(sample, self.block_length)
        self.window_fraction = self.blocks_per_window / (len(block_sums) + self.blocks_per_window)
        self.block_mean = block_sums.mean(axis=0)
        self.scale = 1 / np.sqrt(window_variance * (1 - self.window_fraction))
        self._prepare_resamples(block_sums, resample_count, seed)
        self.z_threshold = NormalDist().inv_cdf(1 - 0.005 / score_count)
        self.safety_factor = 1.0
        self.range_limits: FloatArray | None = None
        if dependent:
            self.safety_factor = compute_safety_factor(
                block_sums, self.blocks_per_window, max(alpha, self.min_p_value)
            )
            features = self.scores.encode_rows(subsample_evenly(reference, 100_000))
            self.range_limits = compute_range_limits(features)

    def test_windows(
        self, rows: FloatArray, stop_above: float = 1.0
    ) -> tuple[FloatArray, FloatArray]:
        """Return the p-value and the z-scores of each complete window of ``rows``.

        Counting stops when a p-value exceeds ``stop_above``; that p-value is then a lower bound.
        """
        window_count, d = len(rows) // self.window, self.scores.feature_count
        used_count = self.blocks_per_window * self.block_length  # the last rows of each window
        rows = rows[: window_count * self.window]
        if used_count < self.window:
            windows = rows.reshape(window_count, self.window, -1)
            rows = windows[:, -used_count:].reshape(window_count * used_count, -1)
        blocks = self._standardize_blocks(self.scores.sum_blocks(rows, self.block_length))
        statistic_count = len(self.calibration_sums) + 1
        z, counts = _count_exceedances(
            blocks.reshape(window_count, self.blocks_per_window, blocks.shape[1]),
            self.calibration_sums,
            self.block_offsets,
            self.block_indices,
            self.window_fraction,
            self.safety_factor,
            d,
            math.floor(stop_above * statistic_count + 1e-9),
        )
        if self.range_limits is not None:
            # Ranks are bounded, so they cannot distinguish a large shift from slow variation
            # within the reference's range. A window that is mostly out of range gets the minimum p.
            low, high = self.range_limits
            features = self.scores.encode_rows(rows).reshape(window_count, used_count, d)
            net_counts = (features > high).sum(axis=1) - (features < low).sum(axis=1)
            shifted, feature = np.nonzero(np.abs(net_counts) > used_count / 2)
            counts[shifted] = 0
            magnitudes = np.abs(z[shifted]).max(axis=1) + self.z_threshold
            z[shifted, feature] = np.sign(net_counts[shifted, feature]) * magnitudes
        return (1 + counts) / statistic_count, z[:, : len(self.scores)]

    def attribute_columns(self, z: FloatArray) -> tuple[int, ...]:
        """Return the columns to which an alarm is attributed. There is at least one."""
        return self.scores.attribute_columns(z, min(self.z_threshold, np.abs(z).max()))

    def _prepare_resamples(self, block_sums: FloatArray, resample_count: int, seed: int) -> None:
        """Draw the resamples, and split each into its calibration sum and its window blocks."""
        calibration_count, size = len(block_sums), self.blocks_per_window
        if self.dependent:
            resamples = build_circular_runs(calibration_count, size, 2 * resample_count)
        else:
            resamples = draw_subsets(calibration_count + size, size, resample_count - 1, seed)
        blocks = self._standardize_blocks(block_sums)
        blocks = np.vstack([blocks, np.zeros((size, blocks.shape[1]))])  # zeros for the window
        self.calibration_sums = np.zeros((len(resamples), blocks.shape[1]))
        for indices in resamples.T:
            self.calibration_sums += blocks[indices]
        is_in_window = resamples >= calibration_count
        self.block_offsets = np.r_[0, np.cumsum(is_in_window.sum(axis=1))]
        self.block_indices = resamples[is_in_window] - calibration_count
        self.min_p_value = 1 / (len(resamples) + 1)

    def _standardize_blocks(self, block_sums: FloatArray) -> FloatArray:
        """Center and scale ``block_sums``, and append the whitened location scores."""
        score_count, d = len(self.scores), self.scores.feature_count
        blocks = np.empty((len(block_sums), score_count + d))
        np.multiply(block_sums - self.block_mean, self.scale, out=blocks[:, :score_count])
        blocks[:, score_count:] = blocks[:, :d] @ self.whitener
        return blocks


def _fit_whitener(location_scores: FloatArray, variance: FloatArray) -> FloatArray:
    """Return the whitening matrix for the scores' correlation matrix, shrunk by 10%."""
    standardized = (location_scores - location_scores.mean(axis=0)) / np.sqrt(variance)
    correlation = 0.9 * standardized.T @ standardized / len(standardized)
    np.fill_diagonal(correlation, 1.0)
    return np.asarray(np.linalg.inv(np.linalg.cholesky(correlation)).T.copy())


def build_circular_runs(calibration_count: int, run_length: int, max_count: int) -> IntArray:
    """Return the block indices of evenly spaced circular runs, except the window's own run."""
    block_count = calibration_count + run_length
    run_count = min(block_count, max_count)
    starts = calibration_count + np.arange(1, run_count) * block_count // run_count
    return (starts[:, np.newaxis] + np.arange(run_length)) % block_count


def draw_subsets(population: int, size: int, count: int, seed: int) -> IntArray:
    """Draw ``count`` uniform ``size``-subsets of ``range(population)`` by Floyd's algorithm."""
    rng = np.random.default_rng(seed)
    subsets = np.empty((count, size), np.int64)
    for i in range(size):
        max_index = population - size + i
        drawn = rng.integers(max_index + 1, size=count)
        is_duplicate = (subsets[:, :i] == drawn[:, np.newaxis]).any(axis=1)
        subsets[:, i] = np.where(is_duplicate, max_index, drawn)
    return subsets
