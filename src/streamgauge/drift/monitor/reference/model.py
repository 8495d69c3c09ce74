"""The reference model: everything that a monitor estimates from a reference dataset."""

from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.drift.monitor.reference import signals as sig
from streamgauge.drift.monitor.reference.autocorrelation import (
    MIN_DISJOINT_WINDOWS,
    SumStatistics,
    compute_sum_statistics,
)
from streamgauge.drift.monitor.reference.dependence import (
    CALIBRATION_ROWS,
    STRONG_AUTOCORRELATION,
    ScoreDependence,
    estimate_dependence,
    find_whitened_dependence,
)
from streamgauge.drift.monitor.reference.scores import (
    CATEGORY,
    LEVEL,
    MISSING_RATE,
    SPREAD,
    ScoreDefinitions,
    define_scores,
)
from streamgauge.drift.monitor.reference.signal_fitting import fit_signal_model
from streamgauge.drift.monitor.reference.thresholds import (
    LOWER,
    UPPER,
    allocate_alphas,
    compute_empirical_thresholds,
    compute_saddlepoint_thresholds,
    get_window_lengths,
)

WEAK_AUTOCORRELATION = 0.3
"""Below this AR(1) coefficient, whitening has little effect."""

_PREFERRED_LENGTH, _AUTOCORRELATED_PREFERRED_LENGTH = 128, 288
# A spread score with this variance ratio at this length has bursts, and a heavy upper tail.
_BURST_LENGTH, _BURST_VARIANCE_RATIO, _BURST_FACTOR = 32, 2.0, 1.4
# In a short reference, the dependence test of an autocorrelated column needs more power. Its
# significance levels rise with this power of CALIBRATION_ROWS / rows, up to a maximum factor.
_SHORT_ALPHA_EXPONENT, _MAX_ALPHA_FACTOR = 1.5, 11.0
_EXTENSION_ALPHA_FACTOR = 0.04  # the tests of an extended reference are repeated
_BOUND_MARGIN = 0.5  # in standard deviations
# A cyclic column leaves its range only at the peak of a cycle, so this fraction of a long window
# implies records in many cycles, however much the level varied in the reference.
_MAX_EXCEEDANCE, _MAX_BETWEEN_CYCLE_FRACTION = 0.07, 0.3
_MIN_ROUGHNESS = 1.0  # standardized independent values have 2


class ReferenceModel(NamedTuple):
    """The scores, their reference means, and the thresholds on a window mean's deviation."""

    signal_model: sig.SignalModel
    scores: ScoreDefinitions
    row_count: int
    period: int | None
    means: FloatArray
    unit_shifts: FloatArray  # per score, its shift under a change of one standard deviation
    roughness: FloatArray  # per score, its mean squared first difference; 0 if not studentized
    window_lengths: IntArray
    thresholds: FloatArray  # (2, windows, scores): upper, then lower
    alphas: FloatArray  # (windows, scores): the significance level of one test
    phi: FloatArray  # per score, the AR(1) coefficient that its thresholds assume, or NaN
    autocorrelation_times: FloatArray  # per column, the rows per independent observation
    is_ar1_adequate: bool  # whether an AR(1) model explains all serial dependence

    def get_input_index(self, column: int) -> int:
        """Convert an index among the monitored columns to an index into an input row."""
        return int(self.signal_model.layout[column, sig.COLUMN])


def fit_reference_model(
    rows: FloatArray,
    columns: list[int],
    categorical: set[int],
    false_alarm_every: float,
    period: int | None,
    has_ticks: bool = False,
    earlier_row_count: int = 0,
) -> ReferenceModel:
    """Fit a model of ``columns``, with thresholds for one false alarm in ``false_alarm_every``.

    ``earlier_row_count`` is the length of an earlier reference. If that was not short, nor is this.
    """
    signal_model, signals, period = fit_signal_model(rows, columns, categorical, period, has_ticks)
    window_lengths = get_window_lengths(period)
    phi = signal_model.parameters[:, sig.PHI]

    ratio = max(CALIBRATION_ROWS / max(len(rows), earlier_row_count), 1)
    factor = min(ratio**_SHORT_ALPHA_EXPONENT, _MAX_ALPHA_FACTOR)
    factors = np.where(phi > WEAK_AUTOCORRELATION, factor, 1.0)
    whitened_lengths = find_whitened_dependence(signal_model, signals, window_lengths, factors)
    is_misspecified = (whitened_lengths > 0) & (phi > WEAK_AUTOCORRELATION)
    scores = define_scores(signal_model, set(np.flatnonzero(is_misspecified).tolist()))
    statistics = compute_sum_statistics(
        signals, scores.left_signal, scores.right_signal, window_lengths
    )
    dependence = estimate_dependence(scores, statistics, whitened_lengths, phi)

    score_phi = phi[scores.first_column]
    is_slow = (scores.kind == LEVEL) & (score_phi > STRONG_AUTOCORRELATION)
    preferred_lengths = np.where(is_slow, _AUTOCORRELATED_PREFERRED_LENGTH, _PREFERRED_LENGTH)
    alphas = allocate_alphas(
        window_lengths, scores.compute_budget_fractions(), false_alarm_every, preferred_lengths
    )
    is_white = scores.has_role(LEVEL, sig.INNOVATION) & (dependence.lengths == 0)
    assumed_phi = np.where(is_white, score_phi, np.nan)

    measured_times = np.ones(len(columns))
    is_location = np.isin(scores.kind, (MISSING_RATE, CATEGORY, LEVEL))
    np.maximum.at(measured_times, scores.first_column[is_location], dependence.times[is_location])
    is_innovation, roughness = scores.has_role(LEVEL, sig.INNOVATION), np.zeros(len(scores.kind))
    differences = np.diff(signals[scores.left_signal[is_innovation]])
    # The minimum applies to a nearly constant column, whose steps would hide themselves.
    roughness[is_innovation] = np.maximum((differences**2).mean(axis=1), _MIN_ROUGHNESS)
    thresholds = _compute_thresholds(
        scores, statistics, dependence, window_lengths, alphas, assumed_phi
    )
    unit_shifts = _compute_unit_shifts(signal_model, scores, statistics, rows)
    if period is None:
        _widen_bounds(signal_model, rows)
    else:
        is_long = window_lengths >= max(len(rows) / 2, MIN_DISJOINT_WINDOWS * period)
        for k in np.flatnonzero(scores.has_role(LEVEL, sig.EXCEEDANCE)):
            if _is_cyclic(rows[:, signal_model.layout[scores.first_column[k], sig.COLUMN]], period):
                thresholds[:, is_long, k] = thresholds[:, is_long, k].clip(max=_MAX_EXCEEDANCE)
                unit_shifts[k] = np.sqrt(statistics.variances[0, k])
    return ReferenceModel(
        signal_model=signal_model,
        scores=scores,
        row_count=len(rows),
        period=period,
        means=statistics.means,
        unit_shifts=unit_shifts,
        roughness=roughness,
        window_lengths=window_lengths,
        thresholds=thresholds,
        alphas=alphas,
        phi=assumed_phi,
        autocorrelation_times=np.maximum(measured_times, (1 + phi) / (1 - phi)),
        is_ar1_adequate=period is None and bool(measured_times.max() < 10),
    )


def compute_dependent_thresholds(model: ReferenceModel, rows: FloatArray) -> FloatArray:
    """Return the thresholds of the scores that are serially dependent in ``rows``, and else 0."""
    signal_model, scores, lengths = model.signal_model, model.scores, model.window_lengths
    signals, phi = sig.compute_signals(signal_model, rows), signal_model.parameters[:, sig.PHI]
    # An undetected gradual drift would look like dependence, so the tests exclude a linear trend.
    times = np.linspace(-1, 1, len(rows))
    detrended = (signals - np.outer(signals @ times / (times @ times), times)).astype(signals.dtype)
    statistics, test_statistics = (
        compute_sum_statistics(each, scores.left_signal, scores.right_signal, lengths)
        for each in (signals, detrended)
    )
    whitened_lengths = find_whitened_dependence(
        signal_model, detrended, lengths, np.full(len(phi), _EXTENSION_ALPHA_FACTOR)
    )
    dependence = estimate_dependence(
        scores, test_statistics, whitened_lengths, phi, _EXTENSION_ALPHA_FACTOR
    )
    no_phi = np.full(len(scores.kind), np.nan)
    thresholds = _compute_thresholds(scores, statistics, dependence, lengths, model.alphas, no_phi)
    return np.where(dependence.lengths > 0, thresholds, 0.0)


def _is_cyclic(column: FloatArray, period: int) -> bool:
    """Return whether ``column`` varies much more within its cycles than between them."""
    values = column[np.isfinite(column)]
    cycles = values[: len(values) // period * period].reshape(-1, period)
    max_variance = _MAX_BETWEEN_CYCLE_FRACTION * values.var()
    return len(cycles) > 1 and bool(cycles.mean(axis=1).var() < max_variance)


def _widen_bounds(signal_model: sig.SignalModel, rows: FloatArray) -> None:
    """Move the bounds outward, since a slow column's reference covers only part of its range."""
    parameters = signal_model.parameters
    is_numeric = parameters[:, sig.INNOVATION_SCALE] != 0
    margins = _BOUND_MARGIN * np.nanstd(rows.T[signal_model.layout[is_numeric, sig.COLUMN]], axis=1)
    parameters[is_numeric, sig.LOWER_BOUND] -= margins
    parameters[is_numeric, sig.UPPER_BOUND] += margins


def _compute_thresholds(
    scores: ScoreDefinitions,
    statistics: SumStatistics,
    dependence: ScoreDependence,
    window_lengths: IntArray,
    alphas: FloatArray,
    phi: FloatArray,
) -> FloatArray:
    """Return the thresholds on window means. A dependent score gets the higher of two estimates."""
    parameters, is_dependent = scores.get_parameters(), dependence.lengths > 0
    block_lengths = np.maximum(dependence.times * parameters.block_factor * is_dependent, 1)
    saddlepoint = compute_saddlepoint_thresholds(
        statistics, window_lengths, alphas, parameters.extreme_value, block_lengths, phi
    )
    empirical = compute_empirical_thresholds(
        statistics, window_lengths, alphas, dependence.lengths, parameters.extreme_weight
    )
    thresholds = np.maximum(empirical, saddlepoint)
    variances = statistics.variances_per_row
    ratios = (
        variances[np.searchsorted(statistics.lengths, _BURST_LENGTH, "right") - 1] / variances[0]
    )
    has_bursts = scores.has_role(SPREAD, sig.MAGNITUDE) & (ratios > _BURST_VARIANCE_RATIO)
    thresholds[UPPER][:, has_bursts] *= _BURST_FACTOR
    thresholds[UPPER] = np.maximum(thresholds[UPPER], parameters.min_sum)
    thresholds[LOWER][:, ~parameters.is_two_sided] = np.inf
    return thresholds / window_lengths[:, None]


def _compute_unit_shifts(
    signal_model: sig.SignalModel,
    scores: ScoreDefinitions,
    statistics: SumStatistics,
    rows: FloatArray,
) -> FloatArray:
    """Return each score's shift under a change of one standard deviation."""
    parameters = signal_model.parameters[scores.first_column]
    shifts = np.where(scores.kind == LEVEL, 1.0, np.sqrt(statistics.variances[0]))
    is_whitened = scores.has_role(LEVEL, sig.INNOVATION)
    whitening_gains = (1 - parameters[:, sig.PHI]) * parameters[:, sig.INNOVATION_SCALE]
    shifts[is_whitened] = whitening_gains[is_whitened]
    for k in np.flatnonzero(scores.has_role(LEVEL, sig.RESIDUAL)):
        values = rows[:, signal_model.layout[scores.first_column[k], sig.COLUMN]]
        shifts[k] = parameters[k, sig.OWN_WEIGHT] * values[np.isfinite(values)].std()
    return shifts
