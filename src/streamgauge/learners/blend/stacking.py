"""The two-stage combination of Blend's expert predictions.

The first stage is a mean with weights proportional to L^−LOSS_EXPONENT, where L is an expert's
recent squared error. It adapts quickly and is scale invariant. The second stage is a Kalman filter
on the experts' deviations from that mean, which exploits errors that cancel between experts.
"""

import math
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined
from streamgauge.learners.linear.base import add_scaled, dot
from streamgauge.learners.linear.kalman import compute_gain, create_covariance, update_covariance

LOSS_WINDOW = 30.0  # the time constant of the losses, in rows
LOSS_EXPONENT, STALE_LOSS_EXPONENT = 5, 16
PRIOR_ROWS = 100.0  # of equal stale losses, so that the first few rows cannot select an expert
EPSILON = 1e-20  # keeps the losses positive
PRIOR_VARIANCE, PROCESS_NOISE = 0.02, 1e-5
# Rows of `Stacker.experts`, which has one column for each expert.
LOSS, STALE_LOSS, WEIGHT, CORRECTION = range(4)
# Rows of `Stacker.scratch`.
DEVIATION, GAIN = range(2)


class Stacker(NamedTuple):
    experts: FloatArray
    covariance: FloatArray
    mean_squared_error: FloatArray  # one element: an exponential average for the ensemble
    scratch: FloatArray


def create_stacker(expert_count: int) -> Stacker:
    experts = np.zeros((CORRECTION + 1, expert_count))
    experts[WEIGHT] = 1 / expert_count
    covariance = create_covariance(expert_count, expert_count, PRIOR_VARIANCE)
    return Stacker(experts, covariance, np.ones(1), np.zeros((GAIN + 1, expert_count)))


@inlined
def combine_predictions(stacker: Stacker, predictions: FloatArray) -> float:
    """Return the ensemble's prediction, and write the deviations to ``stacker.scratch``."""
    mean, deviations = dot(stacker.experts[WEIGHT], predictions), stacker.scratch[DEVIATION]
    for i in range(len(predictions)):
        deviations[i] = predictions[i] - mean
    return mean + dot(stacker.experts[CORRECTION], deviations)


@inlined
def _apply_losses(
    stacker: Stacker,
    row: int,
    predictions: FloatArray,
    y: float,
    weight: float,
    window: float,
    exponent: int,
) -> None:
    """Update the losses L in ``experts[row]``, and multiply the weights by (min L / L)^exponent."""
    losses, min_loss = stacker.experts[row], math.inf
    for i in range(len(predictions)):
        losses[i] += (
            weight * (y - predictions[i]) ** 2 + EPSILON - min(weight, 1.0) * losses[i] / window
        )
        min_loss = min(min_loss, losses[i])
    for i in range(len(predictions)):
        stacker.experts[WEIGHT, i] *= max(min_loss / losses[i], 1e-9) ** exponent


@inlined
def _discount_correction(stacker: Stacker, factor: float) -> None:
    """Keep this fraction of the second stage, and return the rest to its prior."""
    for i in range(len(stacker.covariance)):
        stacker.experts[CORRECTION, i] *= factor
        for j in range(len(stacker.covariance)):
            stacker.covariance[i, j] *= factor
        stacker.covariance[i, i] += (1 - factor) * PRIOR_VARIANCE


@inlined
def update_stacker(
    stacker: Stacker,
    predictions: FloatArray,
    stale_predictions: FloatArray,
    y: float,
    weight: float,
    row_index: int,
    delay: float,
    is_measured: bool,
) -> None:
    """Update both stages with the experts' current predictions and those from serving time.

    ``is_measured`` is False for a declared delay, which does not change during the stream.
    """
    # An update is used `delay` rows later, so adaptation must be slow enough to remain valid.
    time_scale, correction_scale = 1 + delay / 5, 1 + delay / (20 if is_measured else 5)
    if is_measured and delay and not stacker.experts[STALE_LOSS, 0]:
        _discount_correction(stacker, 1 / time_scale)  # it was fitted to labels without delay
        stacker.experts[STALE_LOSS].fill(PRIOR_ROWS * stacker.mean_squared_error[0])
    error, u = y - combine_predictions(stacker, stale_predictions), stacker.scratch[GAIN]
    mse = stacker.mean_squared_error
    mse[0] += min(weight, 1.0) * max(0.02, 1 / (row_index + 2)) * (error * error + EPSILON - mse[0])
    s = mse[0] * correction_scale / weight + compute_gain(
        stacker.covariance, stacker.scratch[DEVIATION], u
    )
    if 0 < s < math.inf:
        add_scaled(stacker.experts[CORRECTION], error / s, u)
        process_noise = PROCESS_NOISE / correction_scale
        update_covariance(stacker.covariance, u, 1 / s, process_noise, PRIOR_VARIANCE)
    weights, total = stacker.experts[WEIGHT], 0.0
    for i in range(len(predictions)):
        weights[i] = 1.0
        stacker.experts[STALE_LOSS, i] *= delay > 0 or not is_measured
    _apply_losses(stacker, LOSS, predictions, y, weight, LOSS_WINDOW, LOSS_EXPONENT)
    if delay:
        window = LOSS_WINDOW * time_scale
        _apply_losses(
            stacker, STALE_LOSS, stale_predictions, y, weight, window, STALE_LOSS_EXPONENT
        )
    for i in range(len(predictions)):
        total += weights[i]
    for i in range(len(predictions)):
        weights[i] /= total
