"""The serial dependence of each score, which it may inherit from its columns."""

from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.drift.monitor.reference import signals as sig
from streamgauge.drift.monitor.reference.autocorrelation import (
    SumStatistics,
    compute_sum_statistics,
    find_dependence_lengths,
)
from streamgauge.drift.monitor.reference.scores import (
    CATEGORY,
    LEVEL,
    SPREAD,
    ScoreDefinitions,
    define_scores,
)

STRONG_AUTOCORRELATION = 0.7
"""Above this AR(1) coefficient, a column's spread depends on its level."""

CALIBRATION_ROWS = 2000
"""A reference with fewer rows is short: it may show too little of its serial dependence."""

# Significance levels of the dependence test, per length. A false negative causes false alarms and
# a false positive causes delay. Level scores have most of the budget.
_DEPENDENCE_ALPHA, _LEVEL_DEPENDENCE_ALPHA = 0.001, 0.005


class ScoreDependence(NamedTuple):
    """The serial dependence of each score."""

    lengths: IntArray  # the longest dependent window, or 0 for an independent score
    times: FloatArray  # the autocorrelation time: rows per independent observation


def find_whitened_dependence(
    signal_model: sig.SignalModel,
    signals: FloatArray,
    window_lengths: IntArray,
    alpha_factors: FloatArray,
) -> IntArray:
    """Return the dependence length that remains in each column's level or spread if whitened.

    ``alpha_factors`` multiply the significance levels of each column.
    """
    scores = define_scores(signal_model, set())
    is_tested = (scores.kind == LEVEL) | scores.has_role(SPREAD, sig.MAGNITUDE)
    statistics = compute_sum_statistics(
        signals, scores.left_signal[is_tested], scores.right_signal[is_tested], window_lengths
    )
    alphas = np.where(scores.kind[is_tested] == LEVEL, _LEVEL_DEPENDENCE_ALPHA, _DEPENDENCE_ALPHA)
    score_lengths = find_dependence_lengths(
        statistics, alphas * alpha_factors[scores.first_column[is_tested]]
    )
    column_lengths = np.zeros(len(signal_model.layout), dtype=np.int64)
    np.maximum.at(column_lengths, scores.first_column[is_tested], score_lengths)
    return column_lengths


def estimate_dependence(
    scores: ScoreDefinitions,
    statistics: SumStatistics,
    whitened_lengths: IntArray,
    phi: FloatArray,
    alpha_factor: float = 1.0,
) -> ScoreDependence:
    """Test each score. That test has low power, so scores also inherit from their columns."""
    parameters, first, second = scores.get_parameters(), scores.first_column, scores.second_column
    is_category = scores.kind == CATEGORY
    ar1_times = np.where(phi > STRONG_AUTOCORRELATION, (1 + phi) / (1 - phi), 0)

    lengths = find_dependence_lengths(statistics, _DEPENDENCE_ALPHA * alpha_factor)
    longest = np.maximum(whitened_lengths, ar1_times.astype(np.int64))
    np.maximum.at(longest, first[is_category], lengths[is_category])
    by_inheritance = np.stack([np.zeros_like(longest), whitened_lengths, longest])
    for columns in (first, second):
        lengths = np.maximum(lengths, by_inheritance[parameters.inheritance, columns])

    variances = statistics.variances_per_row
    times = np.where(lengths > 0, (variances / variances[0]).max(axis=0), 1)
    column_times, is_location = np.maximum(ar1_times, 1.0), is_category | (scores.kind == LEVEL)
    np.maximum.at(column_times, first[is_location], times[is_location])
    shared_times = np.minimum(column_times[first], column_times[second])
    min_times = np.maximum(parameters.column_time_factor * shared_times, parameters.min_time)
    return ScoreDependence(lengths, np.maximum(times, min_times))
