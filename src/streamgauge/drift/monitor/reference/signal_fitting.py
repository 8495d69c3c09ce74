"""Estimation of the transformation from rows to signals."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from streamgauge.array_types import BoolArray, FloatArray, IntArray
from streamgauge.drift.monitor.reference import signals as sig
from streamgauge.drift.monitor.reference.period import find_period
from streamgauge.drift.monitor.reference.quantiles import get_quantiles
from streamgauge.drift.monitor.reference.seasonality import fit_seasonal_means, resample_on_ticks

_KNOT_QUANTILES = ndtr(np.linspace(-2.1, 2.1, sig.KNOT_COUNT))
_MIN_SCALE = 1e-300  # the slope over a smaller interval could overflow
_FOLD_COUNT = 10
_MIN_RUN_COUNT = 5
_MIN_CATEGORY_COUNT = 10
_MIN_RARE_FRACTION = 0.1  # of the rows, from which a column has many rare categories
_MIN_PREDICTOR_CORRELATION = 0.8


def fit_signal_model(
    rows: FloatArray,
    columns: list[int],
    categorical: set[int],
    period: int | None = None,
    has_ticks: bool = False,
) -> tuple[sig.SignalModel, FloatArray, int | None]:
    """Fit the transformation of ``columns``. With ``has_ticks``, the last column holds ticks.

    Return the model, the signals of ``rows``, and the given or detected ``period``.
    """
    rows = np.where(np.isfinite(rows), rows, np.nan)
    layout = np.zeros((len(columns), sig.LAYOUT_SIZE), dtype=np.int64)
    parameters = np.zeros((len(columns), sig.PARAMETER_COUNT))
    lookups: list[IntArray] = []
    for j, column in enumerate(columns):
        if column in categorical:
            lookup, rows[:, column] = _fit_category_lookup(rows[:, column])
            indicators = lookup[rows[~np.isnan(rows[:, column]), column].astype(np.intp)]
            counts_repeats = (indicators <= sig.RARE_CATEGORY).sum() > _MIN_RARE_FRACTION * len(
                rows
            )
            width = max(int(lookup.max()), sig.RARE_CATEGORY) + 1 + counts_repeats
            layout[j] = column, 0, width, len(lookups), column
            parameters[j, sig.COUNTS_REPEATS] = counts_repeats
            lookups.append(lookup)
        else:
            layout[j] = column, 0, sig.NUMERIC_SIGNAL_COUNT, -1, column
            parameters[j, sig.KNOT_VALUES :] = _fit_normal_transform(rows[:, column])
    layout[:, sig.OFFSET] = 1 + np.cumsum(layout[:, sig.WIDTH]) - layout[:, sig.WIDTH]
    category_lookup = np.array(lookups, dtype=np.int64).reshape(-1, sig.OTHER_CODE + 1)
    present = ~np.isnan(rows[:, columns].T)
    seasonal_means = np.zeros((0, len(columns)))
    counts_missing_runs = ~_has_independent_gaps(present)
    model = sig.SignalModel(
        layout, parameters, category_lookup, counts_missing_runs, seasonal_means
    )

    # Each pass needs the previous one: normal scores, then innovations, then centered signals.
    numeric = [
        j for j in np.flatnonzero(layout[:, sig.LOOKUP_ROW] < 0).tolist() if present[j].any()
    ]
    z = sig.compute_signals(model, rows)[layout[numeric, sig.OFFSET] + sig.NORMAL_SCORE]
    counts = present[numeric].sum(axis=1, keepdims=True)
    centered = (z - z.sum(axis=1, keepdims=True) / counts) * present[numeric]
    ticks = rows[:, -1].astype(np.int64) if has_ticks else None
    period = period or find_period(
        centered if ticks is None else resample_on_ticks(centered, ticks)
    )
    if ticks is not None and period:
        seasonal_means, held_out = (np.zeros((n, len(columns))) for n in (period, len(rows)))
        seasonal_means[:, numeric], held_out[:, numeric] = fit_seasonal_means(
            centered, present[numeric], ticks % period, period
        )
        # Each reference row gets a phase of its own, whose mean excludes that row.
        model, rows[:, -1] = model._replace(seasonal_means=held_out), np.arange(len(rows))
        z -= held_out[:, numeric].T
    for j, values in zip(numeric, z, strict=True):
        parameters[j, : sig.OWN_WEIGHT] = _fit_autoregression(values, present[j])
    if numeric:
        indices = layout[numeric, sig.COLUMN]
        predictors, weights = _fit_regressions(rows[:, indices])
        layout[numeric, sig.PREDICTOR] = indices[predictors]
        parameters[numeric, sig.OWN_WEIGHT : sig.LOWER_BOUND] = weights
        parameters[numeric, sig.LOWER_BOUND : sig.SIGNAL_MEANS] = [
            get_quantiles(np.sort(rows[present[j], layout[j, sig.COLUMN]]), [0.002, 0.998])
            for j in numeric
        ]
    signals = sig.compute_signals(model, rows)
    for j in numeric:
        column_signals = signals[layout[j, sig.OFFSET] :][: sig.NUMERIC_SIGNAL_COUNT]
        parameters[j, sig.SIGNAL_MEANS : sig.KNOT_VALUES] = column_signals[:, present[j]].mean(
            axis=1
        )
    return model._replace(seasonal_means=seasonal_means), sig.compute_signals(model, rows), period


def _has_independent_gaps(present: BoolArray) -> BoolArray:
    """Return a mask of the columns that are empty, or whose missing values show no clustering."""
    missing_counts = (~present).sum(axis=1)
    run_counts = (present[:, :-1] & ~present[:, 1:]).sum(axis=1) + ~present[:, 0]
    expected_counts = missing_counts * present.mean(axis=1)
    is_independent = (run_counts >= _MIN_RUN_COUNT) & (run_counts >= 0.75 * expected_counts)
    mask: BoolArray = is_independent | ~present.any(axis=1)
    return mask


def _fit_normal_transform(column: FloatArray) -> FloatArray:
    """Return the knots, slopes and tail curvatures of a piecewise linear map to normal scores."""
    values = np.sort(column[~np.isnan(column)])
    if not len(values):
        return np.zeros(sig.PARAMETER_COUNT - sig.KNOT_VALUES)
    knots = np.unique(values[(_KNOT_QUANTILES * len(values)).astype(int)])
    knots = knots[np.diff(knots, prepend=-np.inf) > _MIN_SCALE]
    ranks = np.searchsorted(values, knots, "left") + np.searchsorted(values, knots, "right")
    scores = ndtri(ranks / (2 * len(values)))
    if len(knots) > 1:
        lower_slope, lower_curvature = _fit_tail(knots, scores)
        upper_slope, upper_curvature = _fit_tail(knots[::-1], scores[::-1])
    else:  # a constant has no scale, so any deviation above rounding error is large
        scale = max(np.abs(values - knots[0]).mean(), abs(knots[0]) * 1e-9, _MIN_SCALE)
        lower_slope = upper_slope = 1 / scale
        lower_curvature = upper_curvature = 0.0
    padding = sig.KNOT_COUNT - len(knots)
    return np.concatenate(
        [
            [*knots, *[knots[-1]] * padding, *scores, *[scores[-1]] * padding],
            [lower_slope, *np.diff(scores) / np.diff(knots), *[upper_slope] * (padding + 1)],
            [lower_curvature, upper_curvature],
        ]
    )


def _fit_tail(knots: FloatArray, scores: FloatArray) -> tuple[float, float]:
    """Return the slope and curvature outside the first knot. A heavy tail is logarithmic."""
    middle = min(2, len(knots) - 1)
    slope = float((scores[middle] - scores[0]) / (knots[middle] - knots[0]))
    if len(knots) < 4:
        return slope, 0.0
    inner = min(4, len(knots) - 1)
    inner_slope = (scores[inner] - scores[middle]) / (knots[inner] - knots[middle])
    curvature = 2 * math.log(inner_slope / slope) / abs(scores[inner] - scores[0])
    curvature = min(curvature, 1.5) if curvature > 0.15 else 0.0  # less may be sampling error
    decay = curvature * abs(scores[middle] - scores[0])
    return (slope * -math.expm1(-decay) / decay if decay else slope), curvature


def _fit_autoregression(z: FloatArray, present: BoolArray) -> tuple[float, float, float]:
    """Return the AR(1) coefficient, the mean, and the innovations' inverse standard deviation."""
    mean = float(z[present].mean())
    z = np.where(present, z - mean, 0.0)
    is_complete_pair = present[1:] & present[:-1]
    current, previous = z[1:][is_complete_pair], z[:-1][is_complete_pair]
    sum_of_squares = float(current @ current + previous @ previous) / 2
    if len(current) < 30 or sum_of_squares < 1e-12:
        return 0.0, mean, 1.0
    phi = float(current @ previous) / sum_of_squares
    phi += (1 + 3 * phi) / len(current)  # corrects the downward bias of least squares
    phi = min(max(phi, -0.999), 0.999)
    return phi, mean, 1 / max(float(np.std(current - phi * previous)), 0.02)


def _fit_regressions(values: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return each column's predictor (itself, if none qualifies) and its residual's weights."""
    mean, std = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    std[std <= 1e-9 * np.abs(mean)] = np.inf
    standardized = np.nan_to_num((values - mean) / std)
    correlations = standardized.T @ standardized / len(values)
    np.fill_diagonal(correlations, 0)
    columns, predictors = np.arange(len(mean)), np.abs(correlations).argmax(axis=1)
    r = correlations[columns, predictors]
    r = np.where(np.abs(r) > _MIN_PREDICTOR_CORRELATION, r, 0)
    predictors = np.where(r == 0, columns, predictors)
    scale = 1 / np.sqrt(np.maximum(1 - r * r, 0.01))
    own_weights, predictor_weights = scale / std, scale * r / std[predictors]
    intercepts = own_weights * mean - predictor_weights * mean[predictors]
    return predictors, np.column_stack([own_weights, predictor_weights, intercepts])


def _fit_category_lookup(column: FloatArray) -> tuple[IntArray, FloatArray]:
    """Map each category code to an indicator. The most frequent categories get their own.

    Also return ``column`` with categories that occur in only one fold recoded as unseen. This is a
    cross-validated estimate of the rate of new categories.
    """
    present_rows = np.flatnonzero(~np.isnan(column))
    codes = column[present_rows].astype(np.intp)
    counts = np.zeros((sig.OTHER_CODE + 1, _FOLD_COUNT), dtype=np.int64)
    np.add.at(counts, (codes, present_rows * _FOLD_COUNT // len(column)), 1)
    totals, is_in_one_fold = counts.sum(axis=1), (counts > 0).sum(axis=1) == 1
    # Only the first rows add categories to a full schema, so their rate of new ones is too low.
    distinguishes_unseen = totals[sig.OTHER_CODE] <= _MIN_RARE_FRACTION * len(codes)
    totals[sig.OTHER_CODE] = 0
    lookup = np.where((totals > 0) & distinguishes_unseen, sig.RARE_CATEGORY, sig.UNSEEN_CATEGORY)
    frequent = np.argsort(-totals, kind="stable")[: sig.MAX_MONITORED_CATEGORIES]
    frequent = frequent[(totals[frequent] >= _MIN_CATEGORY_COUNT) & ~is_in_one_fold[frequent]]
    lookup[frequent] = sig.FIRST_CATEGORY + np.arange(len(frequent))
    held_out = column.copy()
    # The fraction keeps the recoded categories distinct, as `encoding` does.
    recoded = present_rows[is_in_one_fold[codes]]
    held_out[recoded] = sig.OTHER_CODE + column[recoded] / (sig.OTHER_CODE + 1)
    return lookup, held_out
