"""Linear regression with one gradient step per row: SGD, LMS, online ridge and online lasso.

For the residual e, the update is w += η(2e·x − 2·l2·w − l1·sign(w)). The intercept has no penalty.
"""

from typing import ClassVar, NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined
from streamgauge.core.loops import Rule
from streamgauge.errors import check_number
from streamgauge.learners.linear.base import (
    AUTOMATIC,
    NORM_COUNT,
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

# The gain is the fraction of a typical row's residual that one automatic step removes.
INITIAL_GAIN = 0.5
# The gain is halfway to its final value after this many rows per weight.
HALF_DECAY_ROWS_PER_WEIGHT = 5.0


class GradientState(NamedTuple):
    weights: FloatArray
    norm_statistics: FloatArray
    learning_rate: float
    final_gain: float
    l1: float
    l2: float
    bias_input: float


@inlined
def _update_automatic_rate(state: GradientState, x: FloatArray) -> float:
    """Return a learning rate that cannot overshoot the target of ``x``, at any feature scale."""
    squared_norm = dot(x, x) + state.bias_input
    mean_squared_norm = update_mean_squared_norm(state.norm_statistics, squared_norm)
    half_decay, row_count = (
        HALF_DECAY_ROWS_PER_WEIGHT * (len(x) + 1),
        state.norm_statistics[NORM_COUNT],
    )
    excess_gain = (INITIAL_GAIN - state.final_gain) * half_decay / (half_decay + row_count)
    normalizer = squared_norm + mean_squared_norm + 2 * state.l2
    return float((state.final_gain + excess_gain) / normalizer) if normalizer > 0 else 0.0


@inlined
def learn(state: GradientState, x: FloatArray, y: float, weight: float) -> float:
    prediction = predict_linear(state, x)
    is_automatic = state.learning_rate == AUTOMATIC
    weight = normalize_weight(state.norm_statistics, weight) if is_automatic else weight
    rate = _update_automatic_rate(state, x) if is_automatic else state.learning_rate
    if weight != 1:
        rate *= compute_step_count(weight, 2 * rate * (dot(x, x) + state.bias_input + state.l2))
    if state.l1 > 0 or state.l2 > 0:
        w = state.weights[1:]
        for j in range(len(x)):
            l1_gradient = state.l1 if w[j] > 0 else -state.l1 if w[j] < 0 else 0.0
            w[j] -= rate * (2 * state.l2 * w[j] + l1_gradient)
    update_weights(state.weights, 2 * rate * (y - prediction), x, state.bias_input)
    return prediction


class _GradientRegressor(LinearRegressor):
    rule = Rule(predict_linear, learn_weighted=learn)
    adjustable_parameters = ("learning_rate", "penalty")
    _final_gain: ClassVar[float] = 0.04

    def __init__(
        self, learning_rate: float | None = None, *, intercept: bool = True, scale: bool = True
    ) -> None:
        self.learning_rate = learning_rate
        self.intercept = intercept
        self.scale = scale

    def new_state(self, shape: Shape) -> GradientState:
        return GradientState(
            weights=np.zeros(shape.capacity + 1),
            norm_statistics=create_norm_statistics(),
            learning_rate=check_optional_positive("learning_rate", self.learning_rate),
            final_gain=self._final_gain,
            l1=0.0,
            l2=0.0,
            bias_input=self._get_bias_input(),
        )


class SGD(_GradientRegressor):
    """Linear regression by stochastic gradient descent on the squared error: w += 2η·e·x.

    Parameters
    ----------
    learning_rate
        The step size η. If None, it is normalized by the squared norm of the rows, which prevents
        divergence, and decays over time.
    intercept
        Whether to fit an intercept.
    scale
        Whether to standardize the features and the target online. If False, the update rule is
        applied to the original values.

    Examples
    --------
    >>> model = SGD()
    >>> for i in range(500):
    ...     model.learn_one({"x": i % 10}, 2 * (i % 10))
    >>> round(model.predict_one({"x": 3}), 1)
    6.0
    """


class LMS(_GradientRegressor):
    """Least mean squares filter (Widrow and Hoff, 1960).

    It differs from `SGD` only if ``learning_rate`` is None. It is then a normalized LMS filter with
    a larger final step size, so it adapts to drift faster and is noisier on stationary data.

    Parameters
    ----------
    learning_rate
        The step size η. If None, it is normalized by the squared norm of the rows, which prevents
        divergence, and decays over time.
    intercept
        Whether to fit an intercept.
    scale
        Whether to standardize the features and the target online. If False, the update rule is
        applied to the original values.

    Examples
    --------
    >>> LMS(0.25, scale=False).fit([[1.0]], [4.0]).coef_
    array([2.])
    """

    _final_gain = 0.25


class _PenalizedRegressor(_GradientRegressor):
    def __init__(
        self,
        learning_rate: float | None = None,
        penalty: float = 0.01,
        *,
        intercept: bool = True,
        scale: bool = True,
    ) -> None:
        super().__init__(learning_rate, intercept=intercept, scale=scale)
        self.penalty = penalty


class OnlineRidge(_PenalizedRegressor):
    """`SGD` with an L2 penalty: w += η(2e·x − 2λw).

    Parameters
    ----------
    learning_rate
        The step size η. If None, it is normalized by the squared norm of the rows, which prevents
        divergence, and decays over time.
    penalty
        The regularization strength λ.
    intercept
        Whether to fit an intercept.
    scale
        Whether to standardize the features and the target online. If False, the update rule is
        applied to the original values.

    Examples
    --------
    >>> OnlineRidge(0.25, penalty=1, scale=False).fit([[1.0], [0.0]], [4.0, 2.0]).coef_
    array([1.])
    """

    def new_state(self, shape: Shape) -> GradientState:
        state = super().new_state(shape)
        return state._replace(l2=check_number("penalty", self.penalty, minimum=0))


class OnlineLasso(_PenalizedRegressor):
    """`SGD` with an L1 penalty: w += η(2e·x − λ·sign(w)).

    This subgradient update does not produce exactly zero coefficients.

    Parameters
    ----------
    learning_rate
        The step size η. If None, it is normalized by the squared norm of the rows, which prevents
        divergence, and decays over time.
    penalty
        The regularization strength λ.
    intercept
        Whether to fit an intercept.
    scale
        Whether to standardize the features and the target online. If False, the update rule is
        applied to the original values.

    Examples
    --------
    >>> OnlineLasso(0.25, penalty=1, scale=False).fit([[1.0], [0.0]], [4.0, 2.0]).coef_
    array([1.75])
    """

    def new_state(self, shape: Shape) -> GradientState:
        state = super().new_state(shape)
        return state._replace(l1=check_number("penalty", self.penalty, minimum=0))
