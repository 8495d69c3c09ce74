"""Transformation of one group's column into five signals, whose means shift under drift.

A numeric column has its value, its absolute difference from the previous value, and indicators
of a value far outside its range, of a repeated value and of a missing value. A categorical column
has indicators of the group's four most frequent categories instead of the first four.

The value x of a positive, skewed column becomes x / (x + median), which is similar to a logarithm.
"""

import math
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import compiled, inlined
from streamgauge.drift.monitor.groups.windows import (
    COUNT,
    IS_ACTIVE,
    LOWER,
    MIN_BASELINE_ROWS,
    SCALE,
    SQUARES,
    fit_series,
)

LEVEL, SPREAD, RANGE, REPEAT, MISSING, SIGNALS_PER_COLUMN = range(6)
# The types of column. An interval is the distance between rows, and has only a level.
NUMERIC, CATEGORICAL, INTERVAL = range(3)
# Offsets into a column's parameters. A categorical column has its four codes instead.
LOWER_BOUND, UPPER_BOUND, PIVOT, MEAN, DEVIATION, PARAMETER_COUNT = range(6)

_CLIP_QUANTILE, _CLIP_MARGIN = 0.02, 0.4  # the margin is a fraction of the quantiles' distance
# The range bounds are this many such distances outside, more for few independent rows.
_RANGE_MARGIN, _RANGE_MARGIN_ROWS = 0.75, 12.0
_MIN_SKEW_RATIO = 1.3  # of the quantiles' distances from the median
_MIN_SPARSE_FRACTION = 0.8
_MAX_INTERVAL = 4.0  # in multiples of the mean


class ColumnFit(NamedTuple):
    """A column's parameters, its series, and the signals that have been added to them."""

    parameters: FloatArray
    series: FloatArray
    signals: FloatArray


@inlined
def write_signals(
    parameters: FloatArray, column_type: int, previous: float, count: int, out: FloatArray
) -> None:
    """Replace the ``count`` values in ``out[LEVEL]``, each finite or NaN, by their signals."""
    lower, upper, pivot = parameters[LOWER_BOUND], parameters[UPPER_BOUND], parameters[PIVOT]
    if column_type == CATEGORICAL:
        for i in range(count):
            value = out[LEVEL, i]
            for k in range(MISSING):
                out[k, i] = (value == parameters[k]) + value * 0.0
            out[MISSING, i] = value != value
        return
    for i in range(count):  # branch-free: value * 0.0 is NaN if the value is missing
        value = out[LEVEL, i]
        out[SPREAD, i], out[MISSING, i] = abs(value - previous), value != value
        out[REPEAT, i] = (1.0 if value == previous else 0.0) + value * 0.0
        out[RANGE, i] = (1.0 if (value < lower) | (value > upper) else 0.0) + value * 0.0
        previous = value
    for i in range(count if pivot > 0 else 0):
        out[LEVEL, i] /= abs(out[LEVEL, i]) + pivot


@compiled
def _write_signal_array(parameters: FloatArray, column_type: int, out: FloatArray) -> None:
    for group in range(len(out)):
        write_signals(parameters[group], column_type, math.nan, out.shape[2], out[group])


def compute_signals(parameters: FloatArray, column_type: int, values: FloatArray) -> FloatArray:
    """Return the signals of ``values`` (groups, rows), with shape (groups, rows, signals)."""
    out = np.empty((len(values), SIGNALS_PER_COLUMN, values.shape[1]))
    out[:, LEVEL] = values
    _write_signal_array(np.array(parameters, order="C"), column_type, out)
    return out.swapaxes(1, 2)


def fit_column(column_type: int, values: FloatArray, min_correlation: float = 0.0) -> ColumnFit:
    """Fit one group's column on ``values``. ``min_correlation`` bounds their autocorrelation."""
    present = values[~np.isnan(values)]
    parameters = np.full(PARAMETER_COUNT, np.nan)
    lower, scale = np.zeros(SIGNALS_PER_COLUMN), np.ones(SIGNALS_PER_COLUMN)
    if column_type == CATEGORICAL:
        codes, counts = np.unique(present, return_counts=True)
        frequent = codes[np.argsort(-counts, kind="stable")[:MISSING]]
        parameters[: len(frequent)] = frequent
    elif len(present):
        parameters[:] = _fit_parameters(present, min_correlation)
        parameters[PIVOT] *= column_type == NUMERIC
    signals = compute_signals(parameters[None], column_type, values[None])[0]
    if column_type == NUMERIC:
        for k in (LEVEL, SPREAD):
            lower[k], scale[k] = fit_scaling(signals[:, k])
    elif column_type == INTERVAL and parameters[MEAN] > 0:
        # An outage among the values must not raise their mean.
        parameters[MEAN] = np.minimum(present, 2 * _find_quantiles(present)[1]).mean() or 1.0
        scale[LEVEL] = 1 / (_MAX_INTERVAL * parameters[MEAN])
    series = fit_series(signals, lower, scale)
    series[:, IS_ACTIVE] = series[:, COUNT] >= MIN_BASELINE_ROWS - 1  # one difference fewer
    if column_type == INTERVAL:
        series[SPREAD:, IS_ACTIVE] = 0
    return ColumnFit(parameters, series, signals)


def measure_sparse_variation(fit: ColumnFit) -> FloatArray:
    """Return the sums of squared deviations and differences of each mostly constant signal."""
    with np.errstate(over="ignore"):
        scaled = np.clip((fit.signals - fit.series[:, LOWER]) * fit.series[:, SCALE], 0, 1)
    counts, sums, squares = fit.series[:, COUNT : SQUARES + 1].T
    differences = np.diff(scaled, axis=0)
    is_sparse = (differences == 0).sum(axis=0) >= _MIN_SPARSE_FRACTION * counts
    deviations = squares - sums**2 / np.maximum(counts, 1)
    variation: FloatArray = np.stack([deviations, np.nansum(differences**2, axis=0)]) * is_sparse
    return variation


def fit_scaling(values: FloatArray) -> tuple[float, float]:
    """Return the offset and the factor that map nearly all ``values`` into [0, 1]."""
    present = values[~np.isnan(values)]
    low, high = _find_quantiles(present) if len(present) else (0.0, 1.0)
    margin = max(_CLIP_MARGIN * (high - low), 1e-9 * abs(low), 1e-150)
    return low - margin, 1 / (high - low + 2 * margin)


def _find_quantiles(values: FloatArray) -> tuple[float, float]:
    ordered, index = np.sort(values), int(_CLIP_QUANTILE * len(values))
    return float(ordered[index]), float(ordered[-1 - index])


def estimate_correlation(values: FloatArray) -> float:
    """Return the lag-1 autocorrelation of the present ``values``, from 0 to 1."""
    if not len(values := values[~np.isnan(values)]):
        return 0.0
    deviations = np.clip(values, *_find_quantiles(values))
    deviations -= deviations.mean()
    squares = float(deviations @ deviations)
    correlation = max(float(deviations[1:] @ deviations[:-1]) / squares, 0.0) if squares else 0.0
    return min(correlation * (1 + 4 / len(values)), 1.0)  # corrects a downward bias


def _fit_parameters(values: FloatArray, min_correlation: float) -> tuple[float, ...]:
    low, high = _find_quantiles(values)
    correlation = max(estimate_correlation(values), min_correlation)
    effective_rows = max(len(values) * (1 - correlation) / (1 + correlation), 1.0)
    margin = (high - low) * (_RANGE_MARGIN + _RANGE_MARGIN_ROWS / effective_rows) or math.inf
    median = float(np.partition(values, len(values) // 2)[len(values) // 2])
    pivot = median if low >= 0 and high - median > _MIN_SKEW_RATIO * (median - low) else 0.0
    return low - margin, high + margin, pivot, float(values.mean()), float(values.std())
