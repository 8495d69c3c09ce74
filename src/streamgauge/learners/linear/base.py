"""Kernels and the base class shared by the linear models. ``weights[0]`` is the intercept."""

import math
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined, vectorized_sum
from streamgauge.core.locking import synchronized
from streamgauge.errors import InputError, check_number
from streamgauge.learners.preprocessing.inspection import locate_numeric_columns
from streamgauge.learners.preprocessing.scaling import MEAN, STD
from streamgauge.learners.regressor import Regressor

AUTOMATIC = 0.0
"""The value in a state of a parameter that is None."""

# Offsets into a state's `norm_statistics`.
NORM_COUNT, MEAN_SQUARED_NORM, MEAN_SAMPLE_WEIGHT = range(3)
# The running mean of squared norms becomes an exponential average after this many values.
NORM_WINDOW = 1000.0
# A row counts for at most this multiple of the mean sample weight in updating that mean.
MAX_WEIGHT_RATIO = 100.0


@vectorized_sum
def dot(a: FloatArray, b: FloatArray) -> float:
    """Return the dot product of ``a[:len(b)]`` and ``b``."""
    total = 0.0
    for j in range(len(b)):
        total += a[j] * b[j]
    return total


@inlined
def add_scaled(destination: FloatArray, factor: float, x: FloatArray) -> None:
    """Compute ``destination[:len(x)] += factor * x``."""
    for j in range(len(x)):
        destination[j] += factor * x[j]


@inlined
def predict_linear(state: Any, x: FloatArray) -> float:
    return float(state.weights[0] + dot(state.weights[1:], x))


@inlined
def update_weights(weights: FloatArray, factor: float, x: FloatArray, bias_input: float) -> None:
    """Add ``factor * [bias_input, *x]``. ``bias_input`` is 1, or 0 without an intercept."""
    weights[0] += factor * bias_input
    add_scaled(weights[1:], factor, x)


@inlined
def update_mean_squared_norm(statistics: FloatArray, squared_norm: float) -> float:
    """Add ``squared_norm`` to the running mean in ``statistics``, and return the new mean."""
    statistics[NORM_COUNT] += 1
    window = min(statistics[NORM_COUNT], NORM_WINDOW)
    statistics[MEAN_SQUARED_NORM] += (squared_norm - statistics[MEAN_SQUARED_NORM]) / window
    return float(statistics[MEAN_SQUARED_NORM])


def create_norm_statistics() -> FloatArray:
    return np.zeros(MEAN_SAMPLE_WEIGHT + 1)


@inlined
def normalize_weight(statistics: FloatArray, weight: float) -> float:
    """Return ``weight`` divided by the running mean weight, to which it is added.

    An automatic step size is chosen for a typical row, so only relative weights may change it.
    """
    mean = statistics[MEAN_SAMPLE_WEIGHT]
    if weight == mean:
        return 1.0
    window = min(statistics[NORM_COUNT] + 1, NORM_WINDOW)
    mean = mean + (min(weight, MAX_WEIGHT_RATIO * mean) - mean) / window if mean else weight
    statistics[MEAN_SAMPLE_WEIGHT] = mean
    return float(weight / mean)


@inlined
def compute_step_count(weight: float, gain: float) -> float:
    """Return the multiple of one step that equals ``weight`` consecutive steps on the same row.

    ``gain`` is the fraction of the residual that one step removes. No weight makes the update
    overshoot more than one step does (Karampatziakis and Langford, 2011).
    """
    if weight == 1 or gain <= 0:
        return weight
    return -math.expm1(weight * math.log1p(-gain)) / gain if gain < 1 else min(weight, 1.0)


def check_optional_positive(name: str, value: float | None) -> float:
    """Return the parameter ``value``, which must be positive, or `AUTOMATIC` for None."""
    return AUTOMATIC if value is None else check_number(name, value, above=0)


class LinearRegressor(Regressor):
    """Base class of the regressors whose state has a vector ``weights``."""

    intercept: bool

    @property
    @synchronized
    def coef_(self) -> FloatArray:
        """The coefficient of each input column, in the original units.

        It is NaN for a categorical column, and for a new key that has no dense feature.
        """
        return self._compute_coefficients()[0]

    @property
    @synchronized
    def intercept_(self) -> float:
        """The intercept in the original units, with all numeric and one-hot features at 0."""
        state, intercept = self.state_, float(self.state_.rule.weights[0])
        if not state.scale:
            return intercept
        coefficients, means = self._compute_coefficients()
        intercept = state.moments[MEAN, -1] + state.moments[STD, -1] * intercept
        return float(intercept - np.nansum(coefficients * means))

    def _compute_coefficients(self) -> tuple[FloatArray, FloatArray]:
        """Return the coefficient and the mean of each input column."""
        state = self.state_
        indices, means, inverse_stds = locate_numeric_columns(state, self.schema_)
        weights = np.where(indices >= 0, state.rule.weights[1:][indices], np.nan)
        return weights * (inverse_stds * state.moments[STD, -1]) if state.scale else weights, means

    def _get_bias_input(self) -> float:
        if self.intercept not in (True, False):
            raise InputError(f"intercept must be True or False, not {self.intercept!r}.")
        return float(self.intercept)
