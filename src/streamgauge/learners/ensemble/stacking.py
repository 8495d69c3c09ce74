"""Logarithmic pooling of class probabilities, with weights from two extended Kalman filters.

The logit of class k is Σₑ aₑ·log(pₑₖ + `PROBABILITY_FLOOR`). Let r = 1 − p(true class), and let v
be the true class's log-probabilities minus the probability-weighted mean of the other classes'.
The update is h = r·max(1 − r, 1/4); u = Cv; s = 1 + h·v·u; a += r·u/s; C −= h·uuᵀ/s.

Process noise lets the weights follow drift, but makes the probabilities noisy. Only one filter
has it, and the two are averaged in proportion to their recent likelihoods.
"""

import math
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined, not_inlined
from streamgauge.learners.classifier import apply_softmax

PROBABILITY_FLOOR = 0.01
PRIOR_VARIANCE = 0.05
PROCESS_NOISE = 3e-4
LIKELIHOOD_DECAY, LIKELIHOOD_FLOOR, MAX_LOG_ODDS = 0.998, 1e-3, 50.0
MAX_SLOWDOWN_DELAY = 100  # a larger slowdown would keep the weights near their initial values
# The filters. Their rows of `Stacker.scratch` hold their probabilities, and precede the other two.
STATIONARY, DRIFTING, DIRECTION, GAIN = range(4)
FILTER_COUNT = DRIFTING + 1


class Stacker(NamedTuple):
    weights: FloatArray  # filter, expert
    covariance: FloatArray  # filter, expert, expert
    log_odds: FloatArray  # one element: of the drifting filter against the stationary one
    scratch: FloatArray


def create_stacker(expert_count: int, class_capacity: int) -> Stacker:
    return Stacker(
        np.full((FILTER_COUNT, expert_count), 1 / expert_count),
        np.tile(np.eye(expert_count) * PRIOR_VARIANCE, (FILTER_COUNT, 1, 1)),
        np.zeros(1),
        np.zeros((GAIN + 1, max(expert_count, class_capacity))),
    )


@inlined
def compute_slowdown(delay: float) -> float:
    """Return the divisor of a row's weight. An update is used only ``delay`` rows later."""
    return 1 + min(delay, MAX_SLOWDOWN_DELAY) / 5


@inlined
def convert_to_features(outputs: FloatArray, class_count: int) -> None:
    """Replace each expert's probabilities with their floored logarithms, shifted to be 0 at 0."""
    for e in range(len(outputs)):
        for k in range(class_count):
            if outputs[e, k] != 0:
                outputs[e, k] = math.log(1 + outputs[e, k] / PROBABILITY_FLOOR)


@not_inlined
def pool_experts(stacker: Stacker, features: FloatArray, out: FloatArray) -> None:
    """Write the pooled probabilities of the first ``len(out)`` classes to ``out``."""
    scratch = stacker.scratch
    for i in range(FILTER_COUNT):
        for k in range(len(out)):
            logit = 0.0
            for e in range(len(features)):
                logit += stacker.weights[i, e] * features[e, k]
            scratch[i, k] = logit
        apply_softmax(scratch[i, : len(out)])
    fraction = 1 / (1 + math.exp(-stacker.log_odds[0]))
    for k in range(len(out)):
        out[k] = fraction * scratch[DRIFTING, k] + (1 - fraction) * scratch[STATIONARY, k]


@not_inlined
def update_stacker(
    stacker: Stacker,
    features: FloatArray,
    class_count: int,
    label: int,
    weight: float,
    slowdown: float,
) -> None:
    """Learn a label, directly after `pool_experts` for the same ``features``."""
    scratch = stacker.scratch
    evidence = math.log(
        (scratch[DRIFTING, label] + LIKELIHOOD_FLOOR)
        / (scratch[STATIONARY, label] + LIKELIHOOD_FLOOR)
    )
    log_odds = LIKELIHOOD_DECAY * stacker.log_odds[0] + weight / slowdown * evidence
    stacker.log_odds[0] = min(max(log_odds, -MAX_LOG_ODDS), MAX_LOG_ODDS)
    for i in range(FILTER_COUNT):
        process_noise = PROCESS_NOISE / slowdown**2 if i == DRIFTING else 0.0
        _update_filter(stacker, i, features, class_count, label, weight / slowdown, process_noise)


@inlined
def _update_filter(
    stacker: Stacker,
    index: int,
    features: FloatArray,
    class_count: int,
    label: int,
    weight: float,
    process_noise: float,
) -> None:
    v, u, covariance = stacker.scratch[DIRECTION], stacker.scratch[GAIN], stacker.covariance[index]
    probabilities, expert_count = stacker.scratch[index], len(features)
    residual = 1 - probabilities[label]
    if not residual > 1e-9:
        return
    for e in range(expert_count):
        others = 0.0
        for k in range(class_count):
            others += probabilities[k] * features[e, k] if k != label else 0.0
        v[e] = features[e, label] - others / residual
    curvature, s = weight * residual * max(1 - residual, 0.25), 1.0
    for e in range(expert_count):
        gain = 0.0
        for f in range(expert_count):
            gain += covariance[e, f] * v[f]
        u[e] = gain
        s += curvature * v[e] * gain
    if not 0 < s < math.inf:
        return
    step, factor = weight * residual / s, curvature / s
    for e in range(expert_count):
        gain = u[e]
        stacker.weights[index, e] += step * gain
        for f in range(expert_count):
            covariance[e, f] -= gain * u[f] * factor  # this order keeps C exactly symmetric
        if covariance[e, e] < PRIOR_VARIANCE:
            covariance[e, e] += process_noise
