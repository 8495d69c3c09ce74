"""Transformation of rows into signals: dimensionless values whose means shift under drift."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import BoolArray, FloatArray, IntArray
from streamgauge.core.jit import compiled, inlined, not_inlined
from streamgauge.tabular.schema import OTHER_CATEGORY

# Signal 0 is the constant 1. The signals of a monitored column start at its offset, in this order.
(
    MISSING,
    INNOVATION,
    MAGNITUDE,
    NORMAL_SCORE,
    CLIPPED_INNOVATION,
    RESIDUAL,
    EXCEEDANCE,
    OUTLIER,
    NUMERIC_SIGNAL_COUNT,
) = range(9)
UNSEEN_CATEGORY, RARE_CATEGORY, FIRST_CATEGORY = range(1, 4)

MAX_INNOVATION, MAX_CLIPPED_INNOVATION = 2.5, 1.5
MAX_NORMAL_SCORE, MAX_RESIDUAL = 8.0, 3.0
OUTLIER_DISTANCE = 3.0  # in multiples of the reference range
MAX_MONITORED_CATEGORIES = 32
OTHER_CODE = int(OTHER_CATEGORY)

KNOT_COUNT = 7  # few, because a transform that overfits the reference would not generalize

# Offsets into a row of `SignalModel.layout`.
COLUMN, OFFSET, WIDTH, LOOKUP_ROW, PREDICTOR, LAYOUT_SIZE = range(6)
# Offsets into a row of `SignalModel.parameters`.
(
    PHI,
    MEAN,
    INNOVATION_SCALE,
    OWN_WEIGHT,
    PREDICTOR_WEIGHT,
    INTERCEPT,
    LOWER_BOUND,
    UPPER_BOUND,
    SIGNAL_MEANS,
) = range(9)
COUNTS_REPEATS = INTERCEPT  # of a categorical column, which has no regression
KNOT_VALUES = SIGNAL_MEANS + NUMERIC_SIGNAL_COUNT
KNOT_SCORES = KNOT_VALUES + KNOT_COUNT
SLOPES = KNOT_SCORES + KNOT_COUNT
TAIL_CURVATURES = SLOPES + KNOT_COUNT + 1
PARAMETER_COUNT = TAIL_CURVATURES + 2


class SignalModel(NamedTuple):
    """The transformation of each monitored column, fitted on the reference.

    Every column has a MISSING indicator. A categorical column adds one-hot indicators. If it has
    many rare categories, its last signal is 1 where one of those repeats in consecutive rows. A
    numeric column adds these signals, each centered on its reference mean:

    - NORMAL_SCORE: the value after a monotonic transform to a standard normal distribution.
    - INNOVATION: the standardized AR(1) prediction error of the normal score.
    - MAGNITUDE, CLIPPED_INNOVATION: the innovation's absolute value, and a tighter clip of it.
    - RESIDUAL: the residual of a regression on the most strongly correlated column.
    - EXCEEDANCE: 1 above the reference range (quantiles 0.002 to 0.998), and -1 below it.
    - OUTLIER: 1 if the value is over `OUTLIER_DISTANCE` times that range outside it. The clipped
      signals cannot distinguish such a value from a moderate one.
    """

    layout: IntArray  # one row per column; LOOKUP_ROW is -1 for a numeric column
    parameters: FloatArray  # one row per column
    category_lookup: IntArray  # (categorical columns, codes): the indicator that each code sets
    counts_missing_runs: BoolArray  # per column, whether MISSING is 1 only at the start of a run
    # (period, columns): subtracted from the normal scores, at the phase of the tick in a row's last
    # element. Empty unless there are ticks and a period.
    seasonal_means: FloatArray

    @property
    def signal_count(self) -> int:
        return 1 + int(self.layout[:, WIDTH].sum())


class SignalBlock(NamedTuple):
    """Scratch arrays for consecutive rows. Rows are on the last axis, so that loops vectorize."""

    signals: FloatArray  # (signals, rows)
    values: FloatArray  # (columns, rows)
    # (columns, rows + 1): each row's previous normal score, or its previous category
    previous: FloatArray
    predictors: FloatArray  # (rows,), for one column at a time


def create_signal_block(model: SignalModel, row_count: int) -> SignalBlock:
    """Return a block of up to ``row_count`` rows, which have no previous row."""
    signals, column_count = np.zeros((model.signal_count, row_count)), len(model.layout)
    signals[0] = 1.0
    previous = np.full((column_count, row_count + 1), np.nan)
    return SignalBlock(signals, np.zeros((column_count, row_count)), previous, np.zeros(row_count))


@inlined
def _clip_value(value: float, limit: float) -> float:
    value = -limit if value < -limit else value
    return limit if value > limit else value


@inlined
def _load_knot_values(array: FloatArray) -> tuple[float, ...]:
    """Return `KNOT_COUNT` elements as a tuple, which no store in a loop can alias."""
    return array[0], array[1], array[2], array[3], array[4], array[5], array[6]


@inlined
def _write_normal_scores(
    parameters: FloatArray, values: FloatArray, count: int, z: FloatArray
) -> None:
    """Write the centered normal scores of ``count`` values."""
    knots = _load_knot_values(parameters[KNOT_VALUES:])
    scores = _load_knot_values(parameters[KNOT_SCORES:])
    slopes = _load_knot_values(parameters[SLOPES + 1 :])
    mean, lower_slope = parameters[MEAN], parameters[SLOPES]
    for i in range(count):
        value, knot, score, slope = values[i], knots[0], scores[0], lower_slope
        for k in range(KNOT_COUNT):  # selects instead of indexing, so that it vectorizes
            next_knot, next_score, next_slope = knots[k], scores[k], slopes[k]
            if value >= next_knot:
                knot, score, slope = next_knot, next_score, next_slope
        z[i] = _clip_value(score + (value - knot) * slope, MAX_NORMAL_SCORE) - mean
    for side in range(2):
        curvature, k = parameters[TAIL_CURVATURES + side], side * (KNOT_COUNT - 1)
        for i in range(count if curvature > 0 else 0):
            if (values[i] >= knots[k]) == side:
                increment = (values[i] - knots[k]) * parameters[SLOPES + k + side]
                size = math.log1p(abs(increment) * curvature) / curvature
                score = scores[k] + math.copysign(size, increment)
                z[i] = _clip_value(score, MAX_NORMAL_SCORE) - mean


@inlined
def _write_numeric_signals(
    parameters: FloatArray, block: SignalBlock, j: int, offset: int, count: int
) -> None:
    """Write the signals of column ``j``, each centered so that 0 stands for a missing value."""
    values, previous, out = block.values[j], block.previous[j], block.signals[offset:]
    phi, scale = parameters[PHI], parameters[INNOVATION_SCALE]
    means = parameters[SIGNAL_MEANS:KNOT_VALUES]
    innovation_mean, magnitude_mean = means[INNOVATION], means[MAGNITUDE]
    score_mean, clipped_mean = means[NORMAL_SCORE], means[CLIPPED_INNOVATION]
    for i in range(count):
        z = previous[i + 1]
        # The first row has no previous one, and need not directly follow the reference.
        prediction = phi * (z if math.isnan(previous[i]) else previous[i])
        innovation = _clip_value((z - prediction) * scale, MAX_INNOVATION)
        out[INNOVATION, i] = innovation - innovation_mean
        out[MAGNITUDE, i] = abs(innovation) - magnitude_mean
        out[NORMAL_SCORE, i] = z - score_mean
        out[CLIPPED_INNOVATION, i] = _clip_value(innovation, MAX_CLIPPED_INNOVATION) - clipped_mean
    own_weight, predictor_weight = parameters[OWN_WEIGHT], parameters[PREDICTOR_WEIGHT]
    lower, upper = parameters[LOWER_BOUND], parameters[UPPER_BOUND]
    intercept, residual_mean = parameters[INTERCEPT], means[RESIDUAL]
    exceedance_mean, outlier_mean = means[EXCEEDANCE], means[OUTLIER]
    for i in range(count):
        value = values[i]
        residual = value * own_weight - block.predictors[i] * predictor_weight - intercept
        centered = _clip_value(residual, MAX_RESIDUAL) - residual_mean
        max_distance = OUTLIER_DISTANCE * (upper - lower) + 1e-8 * abs(value)
        is_outlier = (value - upper > max_distance) | (lower - value > max_distance)
        out[MISSING, i] = 0.0
        out[RESIDUAL, i] = centered if abs(residual) < math.inf else 0.0
        out[EXCEEDANCE, i] = (
            1.0 if value > upper else -1.0 if value < lower else 0.0
        ) - exceedance_mean
        out[OUTLIER, i] = (1.0 if is_outlier else 0.0) - outlier_mean


@inlined
def _write_category_signals(model: SignalModel, block: SignalBlock, j: int, count: int) -> None:
    layout, values, previous = model.layout[j], block.values[j], block.previous[j]
    out, lookup = block.signals[layout[OFFSET] :], model.category_lookup[layout[LOOKUP_ROW]]
    for k in range(layout[WIDTH]):
        for i in range(count):
            out[k, i] = 0.0
    for i in range(count):
        previous[i + 1] = previous[i]
        if math.isfinite(values[i]):
            indicator, previous[i + 1] = lookup[int(values[i])], values[i]
            out[indicator, i] = 1.0
            if indicator <= RARE_CATEGORY:
                out[RARE_CATEGORY, i] = 1.0
                if model.parameters[j, COUNTS_REPEATS] and values[i] == previous[i]:
                    out[layout[WIDTH] - 1, i] = 1.0


@not_inlined
def write_signals(
    model: SignalModel, rows: FloatArray, was_missing: BoolArray, block: SignalBlock
) -> None:
    """Write ``rows`` to ``block``. ``was_missing`` and ``block.previous[:, 0]`` precede them."""
    count, period = len(rows), len(model.seasonal_means)
    for j in range(len(model.layout)):
        layout, values, previous = model.layout[j], block.values[j], block.previous[j]
        column, predictor = np.uint64(layout[COLUMN]), np.uint64(layout[PREDICTOR])
        missing_count = 0
        for i in range(count):
            values[i], block.predictors[i] = rows[i, column], rows[i, predictor]
        for i in range(count):
            missing_count += not abs(values[i]) < math.inf
        if layout[LOOKUP_ROW] >= 0:
            _write_category_signals(model, block, j, count)
        else:
            _write_normal_scores(model.parameters[j], values, count, previous[1:])
            for i in range(count if period else 0):
                previous[i + 1] -= model.seasonal_means[int(rows[i, -1]) % period, j]
            for i in range(count if missing_count else 0):
                if not math.isfinite(values[i]):
                    previous[i + 1] = previous[i] * model.parameters[j, PHI]
            _write_numeric_signals(model.parameters[j], block, j, layout[OFFSET], count)
        for i in range(count if missing_count else 0):
            if not math.isfinite(values[i]):
                for k in range(layout[WIDTH]):
                    block.signals[layout[OFFSET] + k, i] = 0.0
                continues_run = not math.isfinite(values[i - 1]) if i else was_missing[j]
                is_counted = not (continues_run and model.counts_missing_runs[j])
                block.signals[layout[OFFSET] + MISSING, i] = is_counted


@partial(compiled, allocates=False)
def _write_first_block(
    model: SignalModel, rows: FloatArray, was_missing: BoolArray, block: SignalBlock
) -> None:
    write_signals(model, rows, was_missing, block)


def compute_signals(model: SignalModel, rows: FloatArray) -> FloatArray:
    """Return the signals of consecutive rows, with shape (signals, rows)."""
    block = create_signal_block(model, len(rows))
    was_missing = np.zeros(len(model.layout), np.bool_)
    _write_first_block(model, np.array(rows, order="C"), was_missing, block)
    return block.signals
