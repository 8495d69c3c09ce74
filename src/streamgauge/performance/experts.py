"""The two experts that learn from recent labels, and so can follow a change in P(y|x)."""

from functools import lru_cache

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import compiled, vectorized_sum
from streamgauge.performance.forest import TREE_COUNT, RowIndices, predict_with_forest
from streamgauge.performance.metric import Metric, pad_columns
from streamgauge.performance.rows import Rows

TRAINING_ROWS = 8000
HALF_LIFE_ROWS = 3000
MAX_CLASSIFICATION_LEAF_ROWS, MAX_REGRESSION_LEAF_ROWS = 3, 12
ROWS_PER_TREE, RIDGE_ROWS = 700, 1000
RIDGE_PENALTY = 0.01
MAX_Z_SCORE = 6
QUANTILE_COUNT = 50
MATCHING_ITERATIONS = 50
_WEIGHTS = 0.5 ** (np.arange(TRAINING_ROWS)[::-1] / HALF_LIFE_ROWS)


def predict_expert_outcomes(metric: Metric, training: Rows, queries: Rows) -> list[FloatArray]:
    """Return the outcomes that each expert expects for ``queries``, with the base expert first.

    ``training`` has labelled rows in feed order. The result is a function of the arguments only.
    """
    training, base_outcomes = training.select(slice(-TRAINING_ROWS, None)), queries.base_outcomes
    if not training.row_count:
        return [base_outcomes] * 3
    if metric.is_classification:
        slots, values = training.labels.astype(np.int64), np.ones(training.row_count)
        has_matrix = queries.probabilities.shape[1] > 1
        probabilities = queries.probabilities.astype(np.float64) if has_matrix else base_outcomes
        probabilities = np.where(np.isnan(probabilities), base_outcomes, probabilities)
        third = match_class_frequencies(probabilities, np.bincount(slots) / len(slots))
        max_leaf_rows = MAX_CLASSIFICATION_LEAF_ROWS
    else:
        slots = np.zeros(training.row_count, np.int64)
        values = metric.compute_row_losses(training.predictions, training.labels)
        sample = training
        if len(slots) > RIDGE_ROWS:
            sample = training.select(sample_recent_rows(len(slots), 1, RIDGE_ROWS)[0])
        third = predict_with_ridge(metric, sample, queries)
        max_leaf_rows = MAX_REGRESSION_LEAF_ROWS
    samples = sample_recent_rows(len(slots), TREE_COUNT, min(len(slots), ROWS_PER_TREE))
    seed = int(queries.indices[0]) * 2654435761  # Knuth's multiplicative hash
    forest = predict_with_forest(
        training.inputs, slots, values, samples, queries.inputs, max_leaf_rows, seed
    )
    return [base_outcomes, forest, third]


def match_class_frequencies(probabilities: FloatArray, frequencies: FloatArray) -> FloatArray:
    """Rescale the columns and rows until the mean row is ``frequencies`` (Sinkhorn, 1967)."""
    class_count = max(len(frequencies), probabilities.shape[1])
    kernel = np.ascontiguousarray(pad_columns(probabilities, class_count).T + 1e-6)
    _rescale_matrix(kernel, pad_columns(frequencies, class_count))
    return kernel.T


@vectorized_sum
def _sum_values(values: FloatArray) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@compiled
def _rescale_matrix(kernel: FloatArray, frequencies: FloatArray) -> None:
    totals = np.empty(kernel.shape[1])
    for _ in range(MATCHING_ITERATIONS):
        for i in range(len(totals)):
            totals[i] = 0.0
        for k in range(len(kernel)):
            scale = frequencies[k] / max(_sum_values(kernel[k]), 1e-300)
            for i in range(len(totals)):
                kernel[k, i] *= scale
                totals[i] += kernel[k, i]
        for i in range(len(totals)):
            totals[i] = 1 / totals[i]
        for k in range(len(kernel)):
            for i in range(len(totals)):
                kernel[k, i] *= totals[i]


@lru_cache(maxsize=8)
def sample_recent_rows(row_count: int, sample_count: int, sample_size: int) -> RowIndices:
    """Return (samples, rows): stratified samples in which a row's weight halves with its age."""
    cumulative = np.cumsum(_WEIGHTS[-row_count:])
    offsets = np.random.default_rng(0).random((sample_count, sample_size))
    quantiles = (np.arange(sample_size) + offsets) / sample_size
    positions = np.searchsorted(cumulative[:-1], quantiles * cumulative[-1])
    return np.asarray(positions, dtype=np.uint32)


def predict_with_ridge(metric: Metric, training: Rows, queries: Rows) -> FloatArray:
    """Fit the signed residual, and return each query's mean loss over the noise around the fit."""
    residuals, design = training.labels - training.predictions, training.inputs.astype(np.float64)
    weights = np.full(len(design), 1 / len(design))
    intercept, means = weights @ residuals, weights @ design
    design -= means
    covariance = design.T @ design / len(design)
    deviations = np.sqrt(covariance.diagonal())
    deviations = np.where(deviations > 1e-6, deviations, np.inf)  # excludes constant columns
    system = covariance / np.outer(deviations, deviations) + RIDGE_PENALTY * np.eye(len(means))
    coefficients = np.linalg.solve(system, (weights * residuals) @ design / deviations)
    noise = residuals - intercept - design @ (coefficients / deviations)
    z_scores = np.clip((queries.inputs - means) / deviations, -MAX_Z_SCORE, MAX_Z_SCORE)
    fitted = intercept + (z_scores @ coefficients)[:, np.newaxis]
    if metric.name != "mae":
        return np.asarray(fitted**2 + weights @ noise**2)
    ranks = (np.arange(QUANTILE_COUNT) + 0.5) * len(noise) / QUANTILE_COUNT
    quantiles = np.sort(noise)[ranks.astype(np.intp)]
    # With k quantiles below -fitted, the sum of |fitted + quantile| has a closed form.
    counts, sums = quantiles.searchsorted(-fitted), np.append(0, quantiles.cumsum())
    totals = (QUANTILE_COUNT - 2 * counts) * fitted + sums[-1] - 2 * sums[counts]
    return np.asarray(totals / QUANTILE_COUNT)
