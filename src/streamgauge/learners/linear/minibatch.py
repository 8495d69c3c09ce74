"""Mini-batch gradient descent: w += (2η/K)·Σe·x for each batch of K rows."""

from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined
from streamgauge.core.loops import Rule
from streamgauge.errors import check_count
from streamgauge.learners.linear.base import (
    AUTOMATIC,
    MAX_WEIGHT_RATIO,
    LinearRegressor,
    check_optional_positive,
    compute_step_count,
    create_norm_statistics,
    dot,
    normalize_weight,
    predict_linear,
    update_mean_squared_norm,
    update_weights,
)
from streamgauge.learners.preprocessing.features import Shape

# Offsets into `MiniBatchState.batch_totals`.
BATCH_ROWS, BATCH_SQUARED_NORM = range(2)


class MiniBatchState(NamedTuple):
    weights: FloatArray
    gradient: FloatArray  # Σe·x; the weights are constant within a batch, so no rows are buffered
    batch_totals: FloatArray
    norm_statistics: FloatArray
    batch_size: int
    learning_rate: float
    bias_input: float


@inlined
def learn(state: MiniBatchState, x: FloatArray, y: float, weight: float) -> float:
    prediction, totals = predict_linear(state, x), state.batch_totals
    if state.learning_rate == AUTOMATIC:
        weight = normalize_weight(state.norm_statistics, weight)
        weight = min(weight, MAX_WEIGHT_RATIO * state.batch_size)
    elif weight != 1:
        gain = 2 * state.learning_rate * (dot(x, x) + state.bias_input)
        # The rows of a batch share one residual, so each may remove only its share of it.
        weight = compute_step_count(weight, gain)
    update_weights(state.gradient, weight * (y - prediction), x, state.bias_input)
    totals[BATCH_ROWS] += 1
    if state.learning_rate == AUTOMATIC:
        totals[BATCH_SQUARED_NORM] += weight * (dot(x, x) + state.bias_input)
    if totals[BATCH_ROWS] == state.batch_size:
        factor, squared_norm = (
            2 * state.learning_rate / state.batch_size,
            totals[BATCH_SQUARED_NORM],
        )
        if state.learning_rate == AUTOMATIC and squared_norm > 0:
            # Σ‖x‖² bounds the curvature of the batch loss, so this step cannot overshoot.
            mean_squared_norm = update_mean_squared_norm(state.norm_statistics, squared_norm)
            factor = 1 / max(squared_norm, mean_squared_norm)
        for j in range(len(x) + 1):
            state.weights[j] += factor * state.gradient[j]
            state.gradient[j] = 0.0
        totals[BATCH_ROWS] = totals[BATCH_SQUARED_NORM] = 0.0
    return prediction


class MiniBatchGD(LinearRegressor):
    """Linear regression by mini-batch gradient descent on the squared error.

    Parameters
    ----------
    learning_rate
        The step size η. If None, it is normalized by the squared norm of the rows, which prevents
        divergence.
    batch_size
        The number of rows K per gradient step, regardless of how many rows each call passes.
    intercept
        Whether to fit an intercept.
    scale
        Whether to standardize the features and the target online. If False, the update rule is
        applied to the original values.

    Examples
    --------
    >>> MiniBatchGD(0.25, batch_size=2, scale=False).fit([[1.0], [2.0]], [2.0, 4.0]).coef_
    array([2.5])
    """

    rule = Rule(predict_linear, learn_weighted=learn)
    adjustable_parameters = ("learning_rate",)

    def __init__(
        self,
        learning_rate: float | None = None,
        batch_size: int = 10,
        *,
        intercept: bool = True,
        scale: bool = True,
    ) -> None:
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.intercept = intercept
        self.scale = scale

    def new_state(self, shape: Shape) -> MiniBatchState:
        return MiniBatchState(
            weights=np.zeros(shape.capacity + 1),
            gradient=np.zeros(shape.capacity + 1),
            batch_totals=np.zeros(2),
            norm_statistics=create_norm_statistics(),
            batch_size=check_count("batch_size", self.batch_size),
            learning_rate=check_optional_positive("learning_rate", self.learning_rate),
            bias_input=self._get_bias_input(),
        )
