"""Multinomial logistic regression with one approximate Newton step per row.

For z = [1, *x], the probabilities p and the curvature h = max p_k(1 − p_k), the update is
u = Pz; s = 1 + h·z·u; w_k += u·([k = y] − p_k)/s; P = P − h·uuᵀ/s + process_noise·I.
All classes share P, so the cost per row depends little on the number of classes.
"""

import math
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined
from streamgauge.core.loops import Rule
from streamgauge.errors import check_number
from streamgauge.learners.classifier import Classifier, apply_softmax
from streamgauge.learners.linear.base import add_scaled, dot
from streamgauge.learners.linear.kalman import compute_observation_noise
from streamgauge.learners.linear.tiled_covariance import (
    DOWNDATE,
    GAIN,
    INPUT,
    create_tiled_covariance,
    update_and_multiply,
)
from streamgauge.learners.preprocessing.features import Shape


class SoftmaxState(NamedTuple):
    weights: FloatArray  # a row for each class, with the intercept first
    covariance: FloatArray
    vectors: FloatArray
    deferred_noise: FloatArray  # one element: the process noise of the deferred update
    class_count: IntArray  # one element
    scratch: FloatArray
    prior_variance: float
    process_noise: float


@inlined
def _compute_probabilities(
    state: SoftmaxState, x: FloatArray, class_count: int, out: FloatArray
) -> None:
    for k in range(class_count):
        out[k] = state.weights[k, 0] + dot(state.weights[k, 1:], x)
    apply_softmax(out[:class_count])


@inlined
def predict(state: SoftmaxState, x: FloatArray) -> int:
    _compute_probabilities(state, x, state.class_count[0], state.scratch)
    return int(state.class_count[0])


@inlined
def learn(state: SoftmaxState, x: FloatArray, y: float, weight: float) -> int:
    previous_class_count, label, p = predict(state, x), int(y), state.scratch
    if label >= previous_class_count:
        state.class_count[0] = label + 1
        p = state.scratch[len(state.weights) :]  # the first half holds the returned prediction
        _compute_probabilities(state, x, label + 1, p)
    z, u = state.vectors[INPUT][: len(x) + 1], state.vectors[GAIN][: len(x) + 1]
    z[0] = 1.0
    for j in range(len(x)):
        z[j + 1] = x[j]
    curvature = 0.0
    for k in range(state.class_count[0]):
        curvature = max(curvature, p[k] * (1 - p[k]))
    # A confident misclassification has almost no curvature, so its Newton step would be unbounded.
    curvature = max(curvature, (1 - p[label]) / 4)
    update_and_multiply(
        state.covariance, state.vectors, len(z), state.deferred_noise[0], state.prior_variance
    )
    variance, g = curvature * dot(z, u), state.vectors[DOWNDATE][: len(z)]
    s = compute_observation_noise(weight, variance) + variance
    if 0 < s < math.inf:
        for k in range(state.class_count[0]):
            add_scaled(state.weights[k], ((k == label) - p[k]) / s, u)
        factor, state.deferred_noise[0] = math.sqrt(curvature / s), state.process_noise / len(z)
        for j in range(len(g)):
            g[j] = factor * u[j]
    else:
        g.fill(0.0)
        state.deferred_noise[0] = 0.0
    return previous_class_count


class Softmax(Classifier):
    """Multinomial logistic regression with second-order updates, which need no learning rate.

    Parameters
    ----------
    drift
        The process noise: the expected variance of the change in a typical row's logits between
        consecutive rows. 0 suits a stationary stream, and larger values forget faster.
    penalty
        The initial ridge penalty: P starts at I/penalty.
    scale
        Whether to standardize the features online.

    Examples
    --------
    >>> model = Softmax().fit([[1], [9], [2], [8]] * 5, ["low", "high"] * 10)
    >>> model.predict_one([7]), model.predict_proba_one([7])["high"] > 0.8
    ('high', True)
    """

    rule = Rule(predict, learn_weighted=learn)
    adjustable_parameters = ("drift",)

    def __init__(self, drift: float = 1e-3, penalty: float = 1.0, *, scale: bool = True) -> None:
        self.drift = drift
        self.penalty = penalty
        self.scale = scale

    def new_state(self, shape: Shape) -> SoftmaxState:
        weight_count = shape.capacity + 1
        prior_variance = 1 / check_number("penalty", self.penalty, above=0)
        covariance = create_tiled_covariance(weight_count, prior_variance)
        return SoftmaxState(
            weights=np.zeros((shape.classes, weight_count)),
            covariance=covariance,
            vectors=np.zeros((DOWNDATE + 1, len(covariance))),
            deferred_noise=np.zeros(1),
            class_count=np.zeros(1, dtype=np.int64),
            scratch=np.zeros(2 * shape.classes),
            prior_variance=prior_variance,
            process_noise=check_number("drift", self.drift, minimum=0),
        )
