"""Passive-aggressive regression: w += τ·sign(e)·x, for the ε-insensitive loss max(0, |e| − ε)."""

import math
from typing import Literal, NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined
from streamgauge.core.loops import Rule
from streamgauge.errors import check_number, create_unknown_name_error
from streamgauge.learners.linear.base import (
    AUTOMATIC,
    LinearRegressor,
    check_optional_positive,
    create_norm_statistics,
    dot,
    normalize_weight,
    predict_linear,
    update_mean_squared_norm,
    update_weights,
)
from streamgauge.learners.preprocessing.features import Shape

VARIANTS = ("pa", "pa-i", "pa-ii")
PA, PA_I, PA_II = range(3)
# The automatic C is this divided by the mean ‖x‖². Full steps would double the error on noisy data.
NORMALIZED_C = 0.125


class PassiveAggressiveState(NamedTuple):
    weights: FloatArray
    norm_statistics: FloatArray
    variant: int
    aggressiveness: float
    epsilon: float
    bias_input: float


@inlined
def learn(state: PassiveAggressiveState, x: FloatArray, y: float, weight: float) -> float:
    prediction = predict_linear(state, x)
    squared_norm = dot(x, x) + state.bias_input
    if squared_norm > 0:
        C = state.aggressiveness
        if C == AUTOMATIC:
            weight = normalize_weight(state.norm_statistics, weight)
            C = NORMALIZED_C / update_mean_squared_norm(state.norm_statistics, squared_norm)
        C *= weight
        loss = max(abs(y - prediction) - state.epsilon, 0.0)
        tau = loss * (1 / (squared_norm + 0.5 / C if state.variant == PA_II else squared_norm))
        if state.variant == PA_I:
            tau = min(tau, C)
        elif state.variant == PA:  # it has no C, and a full step already removes the loss
            tau *= min(weight, 1.0)
        update_weights(state.weights, math.copysign(tau, y - prediction), x, state.bias_input)
    return prediction


class PassiveAggressive(LinearRegressor):
    """Passive-aggressive regression (Crammer et al., 2006).

    Parameters
    ----------
    C
        The aggressiveness, which limits the step size τ. If None, it is inversely proportional to
        the mean squared norm of the rows.
    epsilon
        The largest absolute error ε that causes no update. With ``scale``, it is in standard
        deviations of the target.
    variant
        The step size. ``"pa"``: τ = loss/‖x‖². ``"pa-i"``: τ = min(C, loss/‖x‖²).
        ``"pa-ii"``: τ = loss/(‖x‖² + 1/(2C)).
    intercept
        Whether to fit an intercept.
    scale
        Whether to standardize the features and the target online. If False, the update rule is
        applied to the original values.

    Examples
    --------
    >>> model = PassiveAggressive(epsilon=0, variant="pa", intercept=False, scale=False)
    >>> model.fit([[2.0]], [6.0]).coef_
    array([3.])
    """

    rule = Rule(predict_linear, learn_weighted=learn)
    adjustable_parameters = ("C", "epsilon", "variant")

    def __init__(
        self,
        C: float | None = None,
        epsilon: float = 0.01,
        variant: Literal["pa", "pa-i", "pa-ii"] = "pa-ii",
        *,
        intercept: bool = True,
        scale: bool = True,
    ) -> None:
        self.C = C
        self.epsilon = epsilon
        self.variant = variant
        self.intercept = intercept
        self.scale = scale

    def new_state(self, shape: Shape) -> PassiveAggressiveState:
        if self.variant not in VARIANTS:
            raise create_unknown_name_error("variant", self.variant, VARIANTS)
        return PassiveAggressiveState(
            weights=np.zeros(shape.capacity + 1),
            norm_statistics=create_norm_statistics(),
            variant=VARIANTS.index(self.variant),
            aggressiveness=check_optional_positive("C", self.C),
            epsilon=check_number("epsilon", self.epsilon, minimum=0),
            bias_input=self._get_bias_input(),
        )
