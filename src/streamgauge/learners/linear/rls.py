"""Recursive least squares: u = Px; s = λ + x·u; w += u·e/s; P = (P − uuᵀ/s)/λ.

Only the lower triangle of P is updated, which halves the work and guarantees symmetry.
"""

import math
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined, vectorized_sum
from streamgauge.core.loops import Rule
from streamgauge.errors import InputError, check_number
from streamgauge.learners.linear.base import LinearRegressor, add_scaled, dot, predict_linear
from streamgauge.learners.linear.kalman import compute_observation_noise
from streamgauge.learners.preprocessing.features import Shape

# With forgetting, P grows without bound in any direction that the rows do not excite (covariance
# windup). P_jj times the largest x_j² so far is therefore kept below this limit.
WINDUP_LIMIT = 1e8
MAX_COLUMNS = 10_000
# Rows of `RLSState.vectors`.
INPUT, GAIN, MAX_SQUARE = range(3)


class RLSState(NamedTuple):
    weights: FloatArray
    covariance: FloatArray
    vectors: FloatArray
    forgetting: float
    bias_input: float


@vectorized_sum
def _multiply_symmetric(P: FloatArray, x: FloatArray, u: FloatArray) -> None:
    """Write Px to ``u[:len(x)]``, reading only the lower triangle of P."""
    for i in range(len(x)):
        row, x_i, total = P[i], x[i], 0.0
        for j in range(i):
            total += row[j] * x[j]
            u[j] += row[j] * x_i
        u[i] = total + row[i] * x_i


@vectorized_sum
def _downdate_covariance(P: FloatArray, u: FloatArray, weight: float, inflation: float) -> None:
    """Compute P = (P − weight·uuᵀ)·inflation in the first ``len(u)`` rows of the lower triangle."""
    for i in range(len(u)):
        row, factor = P[i], u[i] * weight
        for j in range(i + 1):
            row[j] = (row[j] - factor * u[j]) * inflation


@inlined
def _limit_windup(state: RLSState, x: FloatArray) -> None:
    """Reduce each P_jj above its limit to half the limit, by a zero-residual pseudo-observation."""
    P, max_squares = state.covariance, state.vectors[MAX_SQUARE]
    column = state.vectors[GAIN][: len(x)]
    for j in range(len(x)):
        max_squares[j] = max(max_squares[j], x[j] * x[j])
        max_square = max_squares[j] if max_squares[j] > 0 else 1.0
        if P[j, j] * max_square > WINDUP_LIMIT:
            for i in range(len(x)):
                column[i] = P[max(i, j), min(i, j)]
            # A reduction by more than twelve digits would round P_jj to zero.
            ratio = max(WINDUP_LIMIT / max_square / (2 * column[j]), 1e-12)
            _downdate_covariance(P, column, (1 - ratio) / column[j], 1.0)


@inlined
def learn(state: RLSState, x: FloatArray, y: float, weight: float) -> float:
    prediction = predict_linear(state, x)
    z, u = state.vectors[INPUT][: len(x) + 1], state.vectors[GAIN][: len(x) + 1]
    z[0] = state.bias_input
    for j in range(len(x)):
        z[j + 1] = x[j]
    if state.forgetting < 1:
        _limit_windup(state, z)
    _multiply_symmetric(state.covariance, z, u)
    variance = dot(z, u)
    s = state.forgetting * compute_observation_noise(weight, variance) + variance
    if 0 < s < math.inf:
        add_scaled(state.weights, (y - prediction) / s, u)
        _downdate_covariance(state.covariance, u, 1 / s, 1 / state.forgetting)
    return prediction


class RLS(LinearRegressor):
    """Recursive least squares with exponential forgetting.

    After n rows the weights minimize Σ λ^(n−i)·e_i² + λⁿ·penalty·‖w‖². The covariance is bounded,
    so constant and collinear columns do not cause divergence.

    Parameters
    ----------
    forgetting
        The forgetting factor λ. The effective window is about 1/(1 − λ) rows, and 1 gives exact
        ridge regression.
    penalty
        The initial ridge penalty, which also applies to the intercept: P starts at I/penalty. If
        None, it is 1. With ``scale`` it is then at least a tenth of the number of columns, which
        stabilizes the first rows of high-dimensional data.
    intercept
        Whether to fit an intercept.
    scale
        Whether to standardize the features and the target online. If False, the update rule is
        applied to the original values.

    Examples
    --------
    >>> model = RLS(forgetting=1, penalty=1e-9, scale=False).fit([[0], [1], [2]], [1, 3, 5])
    >>> model.coef_.round(6), round(model.intercept_, 6)
    (array([2.]), 1.0)
    """

    rule = Rule(predict_linear, learn_weighted=learn)
    adjustable_parameters = ("forgetting",)

    def __init__(
        self,
        forgetting: float = 0.999,
        penalty: float | None = None,
        *,
        intercept: bool = True,
        scale: bool = True,
    ) -> None:
        self.forgetting = forgetting
        self.penalty = penalty
        self.intercept = intercept
        self.scale = scale

    def new_state(self, shape: Shape) -> RLSState:
        if shape.columns > MAX_COLUMNS:
            raise InputError(
                f"RLS supports at most {MAX_COLUMNS:,} columns, not {shape.columns:,}, because its "
                "memory is quadratic in the column count. Use SGD or PassiveAggressive."
            )
        weight_count, penalty = shape.capacity + 1, self.penalty
        if penalty is None:
            penalty = max(1.0, shape.columns / 10) if self.scale else 1.0
        return RLSState(
            weights=np.zeros(weight_count),
            covariance=np.eye(weight_count) / check_number("penalty", penalty, above=0),
            vectors=np.zeros((MAX_SQUARE + 1, weight_count)),
            forgetting=check_number("forgetting", self.forgetting, above=0, maximum=1),
            bias_input=self._get_bias_input(),
        )
