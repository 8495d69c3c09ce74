"""Blend's regression experts: Kalman filters with different process noise."""

import math
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined
from streamgauge.learners.linear.base import add_scaled, dot
from streamgauge.learners.linear.kalman import (
    compute_gain,
    compute_observation_noise,
    create_covariance,
    update_covariance,
)
from streamgauge.learners.preprocessing.features import Shape
from streamgauge.learners.preprocessing.scaling import clip

STATIONARY, SLOW, FAST, LOCAL_LEVEL, PIECEWISE = range(5)
FILTER_COUNT = PIECEWISE + 1
# For each filter: the prior variance of a weight, and the process noise per row of a typical
# prediction. These and the local level's intercept noise are relative to the observation noise.
PRIOR_VARIANCES = (10.0, 0.1, 1.0, 1.0, 0.5)
PROCESS_NOISES = (1e-7, 1e-3, 1e-1, 1e-3, 3e-3)
INTERCEPT_PROCESS_NOISE = 0.3
# The piecewise linear filter adds hinge features at the first of these z-scores: at least one per
# column, and otherwise at most HINGE_BUDGET in total.
KNOTS = (0.0, -0.8, 0.8, -0.4, 0.4, 1.4, -1.3, 2.0)
HINGE_BUDGET = 40
# Covariance block sizes. A filter ignores correlations between blocks.
BLOCK_SIZE, STATIONARY_BLOCK_SIZE = 64, 640
# Rows of `FilterBank.scratch`.
LINEAR_INPUT, PIECEWISE_INPUT, GAIN = range(3)


class FilterBank(NamedTuple):
    weights: FloatArray  # (filters, inputs), with the intercept first
    stationary_covariance: FloatArray
    adaptive_covariances: FloatArray  # of the other filters
    scratch: FloatArray
    column_count: int
    knot_count: int


def compute_knot_count(column_count: int) -> int:
    return min(max(HINGE_BUDGET // column_count, 1), len(KNOTS))


def create_filter_bank(shape: Shape) -> FilterBank:
    knot_count = compute_knot_count(shape.columns)
    input_count = 1 + shape.capacity + knot_count * shape.columns
    block_size = STATIONARY_BLOCK_SIZE if shape.columns < STATIONARY_BLOCK_SIZE else BLOCK_SIZE
    return FilterBank(
        weights=np.zeros((FILTER_COUNT, input_count)),
        stationary_covariance=create_covariance(
            1 + shape.capacity, block_size, PRIOR_VARIANCES[STATIONARY]
        ),
        adaptive_covariances=np.stack(
            [create_covariance(input_count, BLOCK_SIZE, prior) for prior in PRIOR_VARIANCES[1:]]
        ),
        scratch=np.zeros((GAIN + 1, input_count)),
        column_count=shape.columns,
        knot_count=knot_count,
    )


@inlined
def _locate_inputs(bank: FilterBank, filter_index: int, feature_count: int) -> tuple[int, int]:
    """Return the row of ``bank.scratch`` that holds a filter's inputs, and their number."""
    if filter_index == PIECEWISE:
        return PIECEWISE_INPUT, 1 + feature_count + bank.knot_count * bank.column_count
    return LINEAR_INPUT, 1 + feature_count


@inlined
def predict_filters(bank: FilterBank, x: FloatArray, out: FloatArray) -> None:
    """Write each filter's prediction to ``out``, and its inputs to ``bank.scratch``."""
    linear, piecewise, index = bank.scratch[LINEAR_INPUT], bank.scratch[PIECEWISE_INPUT], 1
    linear[0] = piecewise[0] = 1.0
    for j in range(len(x)):
        linear[j + 1] = piecewise[index] = x[j]
        index += 1
        for k in range(bank.knot_count if j < bank.column_count else 0):
            offset = clip(x[j], -4.0, 4.0) - KNOTS[k]
            piecewise[index] = max(offset if KNOTS[k] >= 0 else -offset, 0.0)
            index += 1
    for i in range(FILTER_COUNT):
        row, input_count = _locate_inputs(bank, i, len(x))
        out[i] = dot(bank.weights[i], bank.scratch[row, :input_count])


@inlined
def update_filters(
    bank: FilterBank, feature_count: int, predictions: FloatArray, y: float, weight: float
) -> None:
    """Update the current weights with the row of the last `predict_filters` call."""
    for i in range(FILTER_COUNT):
        row, input_count = _locate_inputs(bank, i, feature_count)
        P = bank.stationary_covariance if i == STATIONARY else bank.adaptive_covariances[i - 1]
        z, u = bank.scratch[row, :input_count], bank.scratch[GAIN, :input_count]
        variance = compute_gain(P, z, u)
        s = compute_observation_noise(weight, variance) + variance
        if 0 < s < math.inf:
            add_scaled(bank.weights[i], (y - predictions[i]) / s, u)
            update_covariance(P, u, 1 / s, PROCESS_NOISES[i] / len(z), PRIOR_VARIANCES[i])
        if i == LOCAL_LEVEL:
            P[0, 0] += INTERCEPT_PROCESS_NOISE
