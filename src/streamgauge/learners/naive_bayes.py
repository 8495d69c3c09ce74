"""Naive Bayes with Gaussian numeric features and categorical features.

It uses unscaled columns, because moments accumulated under a changing scale are inconsistent.
Each class variance is smoothed with one pseudo-observation of the column's overall variance. It is
therefore positive, in any units, for a new class and for a column that is constant within a class.
"""

import math
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined, not_inlined
from streamgauge.core.loops import Rule
from streamgauge.core.simd import (
    LANES,
    Vector,
    broadcast,
    compute_square_roots,
    load_lanes,
    max_lanes,
    min_lanes,
    select_lanes,
    store_lanes,
)
from streamgauge.learners.classifier import Classifier, apply_softmax
from streamgauge.learners.preprocessing.features import Shape
from streamgauge.learners.preprocessing.scaling import BLOCK_ROWS, compute_fences
from streamgauge.tabular.schema import Schema

# Rows of a table of moments, which has one column for each feature.
COUNT, MEAN, SQUARED_DEVIATIONS = range(3)
# Rows of `NaiveBayesState.column_scales`: the inverse of the overall variance, and the distance
# from the overall mean at which values are clipped.
PRECISION, MAX_DEVIATION = range(2)
# Offsets into `NaiveBayesState.counts`.
CLASS_COUNT, ROW_COUNT = range(2)
# The number of precisions multiplied in each lane. Their product cannot overflow.
PRODUCT_LENGTH = 16


class NaiveBayesState(NamedTuple):
    class_moments: FloatArray  # a table of moments for each class
    overall_moments: FloatArray
    column_scales: FloatArray
    class_row_counts: FloatArray
    counts: IntArray
    first_block: FloatArray  # the first rows, each followed by its weight and label
    scratch: FloatArray  # the probabilities, then 1 for each late feature that is numeric


@inlined
def _get_column_count(state: NaiveBayesState) -> int:
    return int(state.first_block.shape[1]) - 2


@inlined
def load_raw(state: NaiveBayesState, feature_index: int, value: float, is_category: bool) -> None:
    state.scratch[len(state.class_row_counts) + feature_index] = not is_category


@inlined
def _is_numeric(state: NaiveBayesState, feature_index: int) -> bool:
    return bool(state.scratch[len(state.class_row_counts) + feature_index] == 1)


@inlined
def _load_clipped(state: NaiveBayesState, x: FloatArray, j: int, lanes: int) -> Vector:
    """Return ``x[j : j + lanes]`` with its outliers clipped."""
    mean = load_lanes(state.overall_moments[MEAN], j, lanes)
    limit = load_lanes(state.column_scales[MAX_DEVIATION], j, lanes)
    return min_lanes(max_lanes(load_lanes(x, j, lanes), mean - limit), mean + limit)


@inlined
def _sum_logarithms(factors: Vector) -> float:
    first, second = factors[0] * factors[1], factors[2] * factors[3]
    if 1e-150 < first < 1e150 and 1e-150 < second < 1e150:
        return math.log(first * second)
    return math.log(factors[0]) + math.log(factors[1]) + math.log(factors[2]) + math.log(factors[3])


@inlined
def _compute_log_density(
    state: NaiveBayesState, moments: FloatArray, x: FloatArray, start: int, stop: int
) -> float:
    """Return the log density of ``x[start:stop]`` for a class's ``moments``, up to a constant."""
    total, squares, product = 0.0, broadcast(0.0), broadcast(1.0)
    for j in range(start, stop, LANES):
        lanes = stop - j
        value, count = _load_clipped(state, x, j, lanes), load_lanes(moments[COUNT], j, lanes)
        overall_mean = load_lanes(state.overall_moments[MEAN], j, lanes)
        mean = select_lanes(count > 0, load_lanes(moments[MEAN], j, lanes), overall_mean)
        precision = load_lanes(state.column_scales[PRECISION], j, lanes)
        class_squares = load_lanes(moments[SQUARED_DEVIATIONS], j, lanes)
        ratio = max_lanes(count, 1.0) / (class_squares * precision + 1)
        is_used, deviation = (value == value) & (precision > 0), value - mean
        squares = squares + select_lanes(is_used, deviation * deviation * precision * ratio, 0.0)
        product = product * select_lanes(is_used, ratio, 1.0)
        if lanes <= LANES or (j + LANES) % (PRODUCT_LENGTH * LANES) == 0:
            total += _sum_logarithms(product)
            product = broadcast(1.0)
    return float(total - (squares[0] + squares[1] + (squares[2] + squares[3]))) / 2


@inlined
def predict(state: NaiveBayesState, x: FloatArray) -> int:
    column_count = _get_column_count(state)
    logits = state.scratch[: state.counts[CLASS_COUNT]]
    for k in range(len(logits)):
        moments, row_count = state.class_moments[k], state.class_row_counts[k]
        logits[k] = math.log(row_count) + _compute_log_density(state, moments, x, 0, column_count)
        for j in range(column_count, len(x)):
            if _is_numeric(state, j):
                logits[k] += _compute_log_density(state, moments, x, j, j + 1)
            elif x[j]:  # a one-hot feature, smoothed with a pseudo-count of 0.5
                logits[k] += math.log((moments[COUNT, j] + 0.5) / (row_count + 1))
    apply_softmax(logits)
    return len(logits)


@inlined
def _update_moments(
    moments: FloatArray, j: int, lanes: int, value: Vector, weight: float
) -> tuple[Vector, Vector]:
    """Apply Welford's update unless a value is NaN. Return the counts and squared deviations."""
    previous_count, mean = load_lanes(moments[COUNT], j, lanes), load_lanes(moments[MEAN], j, lanes)
    count = previous_count + select_lanes(value == value, weight, 0.0)
    deviation = select_lanes(value == value, value - mean, 0.0)
    shift = select_lanes(value == value, deviation * weight / count, 0.0)
    squares = load_lanes(moments[SQUARED_DEVIATIONS], j, lanes) + deviation * shift * previous_count
    store_lanes(moments[COUNT], j, lanes, count)
    store_lanes(moments[MEAN], j, lanes, mean + shift)
    store_lanes(moments[SQUARED_DEVIATIONS], j, lanes, squares)
    return count, squares


@inlined
def _add_values(
    state: NaiveBayesState, label: int, j: int, lanes: int, value: Vector, weight: float
) -> None:
    """Add the values of the columns from ``j`` on to their class's and the overall moments."""
    _update_moments(state.class_moments[label], j, lanes, value, weight)
    count, squares = _update_moments(state.overall_moments, j, lanes, value, weight)
    precisions, limits = state.column_scales[PRECISION], state.column_scales[MAX_DEVIATION]
    # One outlier can raise the variance only severalfold, yet a rare indicator is intact.
    limit = compute_square_roots(squares * (4 + 1e8 / (count * count * (count * count))))
    is_varying = squares > 1e-290
    precision = select_lanes(is_varying, count / squares, load_lanes(precisions, j, lanes))
    limit = select_lanes(is_varying, limit, load_lanes(limits, j, lanes))
    store_lanes(precisions, j, lanes, precision)
    store_lanes(limits, j, lanes, limit)


@not_inlined
def _refit_first_block(state: NaiveBayesState) -> None:
    """Recompute the moments from the first block, which is large enough to identify outliers."""
    block, column_count = state.first_block, _get_column_count(state)
    for field in range(SQUARED_DEVIATIONS + 1):
        state.overall_moments[field, :column_count].fill(0.0)
        for k in range(len(state.class_moments)):
            state.class_moments[k, field, :column_count].fill(0.0)
    for j in range(0, column_count, LANES):
        lanes = column_count - j
        low, high, _ = compute_fences(block, j, lanes, BLOCK_ROWS)
        for i in range(BLOCK_ROWS):
            value = min_lanes(max_lanes(load_lanes(block[i], j, lanes), low), high)
            _add_values(state, int(block[i, -1]), j, lanes, value, block[i, -2])


@inlined
def learn(state: NaiveBayesState, x: FloatArray, y: float, weight: float) -> int:
    class_count, label, column_count = predict(state, x), int(y), _get_column_count(state)
    row_index = state.counts[ROW_COUNT]
    state.counts[CLASS_COUNT], state.counts[ROW_COUNT] = max(class_count, label + 1), row_index + 1
    state.class_row_counts[label] += weight
    for j in range(0, column_count, LANES):
        lanes = column_count - j
        _add_values(state, label, j, lanes, _load_clipped(state, x, j, lanes), weight)
    for j in range(column_count, len(x)):
        if _is_numeric(state, j):
            _add_values(state, label, j, 1, _load_clipped(state, x, j, 1), weight)
        else:
            state.class_moments[label, COUNT, j] += weight * x[j]
    if row_index < BLOCK_ROWS:
        for j in range(column_count):
            state.first_block[row_index, j] = x[j]
        state.first_block[row_index, -2], state.first_block[row_index, -1] = weight, y
        if row_index == BLOCK_ROWS - 1:
            _refit_first_block(state)
    return class_count


class NaiveBayes(Classifier):
    """Naive Bayes classifier: Gaussian for numeric columns, and counts for categorical ones.

    A missing value is omitted from the likelihood.

    Examples
    --------
    >>> NaiveBayes().fit([[1], [9], [2], [8]], ["low", "high"] * 2).predict_one([7])
    'high'
    """

    rule = Rule(predict, learn_weighted=learn, load_raw=load_raw)
    scale = False

    def new_state(self, shape: Shape) -> NaiveBayesState:
        return NaiveBayesState(
            class_moments=np.zeros((shape.classes, SQUARED_DEVIATIONS + 1, shape.capacity)),
            overall_moments=np.zeros((SQUARED_DEVIATIONS + 1, shape.capacity)),
            column_scales=np.outer([0.0, 1e300], np.ones(shape.capacity)),
            class_row_counts=np.zeros(shape.classes),
            counts=np.zeros(ROW_COUNT + 1, dtype=np.int64),
            first_block=np.zeros((BLOCK_ROWS, shape.columns + 2)),
            scratch=np.zeros(shape.classes + shape.capacity),
        )

    def _initialize(self, schema: Schema) -> None:
        super()._initialize(schema)
        self.state_ = self.state_._replace(fill_value=math.nan)
