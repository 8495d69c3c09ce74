"""Online regression with weighted average: fit each batch separately, and average the hyperplanes.

Averaging the unit normals of the base hyperplane θ and the batch's hyperplane θ' is equivalent to
θ ← (aθ + cθ')/(a + c), with a = W_base/√(1 + ‖w‖²) and c = W_inc/√(1 + ‖w'‖²).
"""

import math
import warnings
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined, subroutine
from streamgauge.core.loops import Rule
from streamgauge.errors import InputError, check_count, check_number
from streamgauge.learners.linear.base import LinearRegressor, dot, predict_linear
from streamgauge.learners.linear.least_squares import solve_least_squares
from streamgauge.learners.preprocessing.features import Shape

ROWS_PER_WEIGHT = 5
# Smaller batches of an autocorrelated stream determine the coefficients poorly.
MIN_AUTOMATIC_BATCH_SIZE = 50
DEFAULT_SCALED_PENALTY = 0.5
MAX_BATCH_ELEMENTS = 200_000_000
# A larger weight would make the other rows of its batch vanish in the rounding error.
MAX_SAMPLE_WEIGHT = 1e12
# Offsets into `OLRWAState.counts`.
BUFFERED_ROWS, BATCH_COUNT = range(2)


class OLRWAState(NamedTuple):
    weights: FloatArray
    batch_rows: FloatArray  # each row is the bias input and the features, times √weight
    batch_targets: FloatArray
    counts: IntArray
    batch_size: int  # 0 for automatic
    base_weight: float
    penalty: float
    bias_input: float


@inlined
def compute_batch_size(feature_count: int) -> int:
    return max(ROWS_PER_WEIGHT * (feature_count + 1), MIN_AUTOMATIC_BATCH_SIZE)


@subroutine
def _merge_batch(
    weights: FloatArray, X: FloatArray, y: FloatArray, base_weight: float, penalty: float
) -> None:
    """Fit a batch, and average its hyperplane into ``weights``."""
    batch_weights = solve_least_squares(X, y, penalty * len(X), weights)
    base_slopes, batch_slopes = weights[1 : len(batch_weights)], batch_weights[1:]
    a = base_weight / math.sqrt(1 + dot(base_slopes, base_slopes))
    c = (1 - base_weight) / math.sqrt(1 + dot(batch_slopes, batch_slopes))
    for j in range(len(batch_weights)):
        weights[j] = (a * weights[j] + c * batch_weights[j]) / (a + c)


@inlined
def learn(state: OLRWAState, x: FloatArray, y: float, weight: float) -> float:
    prediction = predict_linear(state, x)
    row_count = state.counts[BUFFERED_ROWS] + 1
    row, factor = state.batch_rows[row_count - 1], math.sqrt(min(weight, MAX_SAMPLE_WEIGHT))
    row[0] = factor * state.bias_input
    for j in range(len(x)):
        row[j + 1] = factor * x[j]
    state.batch_targets[row_count - 1] = factor * y
    is_first = state.counts[BATCH_COUNT] == 0
    is_full = row_count >= (state.batch_size or compute_batch_size(len(x)))
    # An automatically sized first batch is also fitted at 4, 8, 16, ... rows, to predict sooner.
    fits_early = is_first and state.batch_size == 0 and state.penalty > 0
    if is_full or (fits_early and row_count >= 4 and row_count & (row_count - 1) == 0):
        base_weight = 0.0 if is_first else state.base_weight
        X, targets = state.batch_rows[:row_count, : len(x) + 1], state.batch_targets[:row_count]
        _merge_batch(state.weights, X, targets, base_weight, state.penalty)
    state.counts[BUFFERED_ROWS] = 0 if is_full else row_count
    state.counts[BATCH_COUNT] += is_full
    return prediction


class OLRWA(LinearRegressor):
    """Online regression with weighted average, OLR-WA (Abu-Shaira and Speegle).

    The model depends mostly on the last few batches, so it adapts to drift but does not converge
    to the least-squares solution.

    Parameters
    ----------
    batch_size
        The number of rows per batch, regardless of how many rows each call passes. If None, 5 rows
        per weight, and at least 50.
    base_weight
        W_base, the weight of the current hyperplane. The batch's hyperplane has 1 − W_base.
    penalty
        The ridge penalty per row that shrinks a batch's fit toward the current hyperplane, so that
        a coefficient that the batch does not determine is unchanged. If None, it is 0.5 with
        ``scale`` and otherwise 0, which gives the minimum-norm least-squares fit.
    intercept
        Whether to fit an intercept.
    scale
        Whether to standardize the features and the target online. If False, the update rule is
        applied to the original values.

    Examples
    --------
    >>> model = OLRWA(batch_size=4, scale=False).fit([[0], [1], [2], [3]], [1, 3, 5, 7])
    >>> model.coef_.round(6), round(model.intercept_, 6)
    (array([2.]), 1.0)
    """

    rule = Rule(predict_linear, learn_weighted=learn)
    adjustable_parameters = ("base_weight", "penalty")

    def __init__(
        self,
        batch_size: int | None = None,
        base_weight: float = 0.5,
        penalty: float | None = None,
        *,
        intercept: bool = True,
        scale: bool = True,
    ) -> None:
        self.batch_size = batch_size
        self.base_weight = base_weight
        self.penalty = penalty
        self.intercept = intercept
        self.scale = scale

    def new_state(self, shape: Shape) -> OLRWAState:
        batch_size = 0 if self.batch_size is None else check_count("batch_size", self.batch_size)
        row_capacity = batch_size or compute_batch_size(shape.capacity)
        weight_count = shape.capacity + 1
        if row_capacity * weight_count > MAX_BATCH_ELEMENTS:
            raise InputError(
                f"A batch of {row_capacity:,} rows by {weight_count:,} weights exceeds OLRWA's "
                f"limit of {MAX_BATCH_ELEMENTS:,} elements. Use fewer columns or a smaller "
                "batch_size."
            )
        if row_capacity < 2 * (shape.columns + 1):
            warnings.warn(
                f"OLRWA's batch_size={batch_size} is less than twice the number of weights "
                f"({shape.columns + 1}), so the batch fits will be noisy. Pass batch_size=None to "
                "choose it automatically.",
                stacklevel=2,
            )
        penalty = DEFAULT_SCALED_PENALTY * self.scale if self.penalty is None else self.penalty
        return OLRWAState(
            weights=np.zeros(weight_count),
            batch_rows=np.zeros((row_capacity, weight_count)),
            batch_targets=np.zeros(row_capacity),
            counts=np.zeros(BATCH_COUNT + 1, dtype=np.int64),
            batch_size=batch_size,
            base_weight=check_number("base_weight", self.base_weight, minimum=0, below=1),
            penalty=check_number("penalty", penalty, minimum=0),
            bias_input=self._get_bias_input(),
        )
