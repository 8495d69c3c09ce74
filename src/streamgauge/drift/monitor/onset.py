"""Estimation of a change's duration: the number of rows from its onset to the alarm."""

import numpy as np
from scipy.special import betaln

from streamgauge.array_types import BoolArray, FloatArray, IntArray
from streamgauge.drift.monitor.reference import signals as sig
from streamgauge.drift.monitor.reference.model import WEAK_AUTOCORRELATION, ReferenceModel
from streamgauge.drift.monitor.reference.scores import CATEGORY, CORRELATION, LEVEL, MISSING_RATE

_MAX_DURATION_IN_WINDOWS = 8
_MIN_CYCLES, _MAX_CYCLES = 4, 12
_MAX_RARE_RATE = 0.1
_MIN_RARE_SEARCH_ROWS, _MAX_RARE_REFERENCE_ROWS = 512, 20_000


def find_same_phase_rows(period: int | None, row_count: int, duration: int) -> IntArray | None:
    """Return the indices, in earlier cycles, of the last ``duration`` of ``row_count`` rows.

    The shape is (cycles, duration). The result is None if there is no period, if there are too few
    earlier cycles, or if ``duration`` spans so many cycles that the phase is irrelevant.
    """
    if period is None or duration > 4 * period:
        return None
    first_lag = -(-duration // period)
    lags = np.arange(first_lag, min(first_lag + _MAX_CYCLES, (row_count - duration) // period + 1))
    if len(lags) < _MIN_CYCLES:
        return None
    return np.arange(row_count - duration, row_count) - period * lags[:, None]


def select_baseline_rows(
    model: ReferenceModel, rows: FloatArray, duration: int
) -> FloatArray | None:
    """Return the earlier ``rows`` at the phases of the last ``duration``, or None if too few."""
    period = len(model.signal_model.seasonal_means)
    if not period:
        indices = find_same_phase_rows(model.period, len(rows), duration)
        return None if indices is None else rows[indices.ravel()]
    earlier = rows[:-duration][-_MAX_CYCLES * period :]
    selected = earlier[np.isin(earlier[:, -1] % period, rows[-duration:, -1] % period)]
    return selected if len(selected) >= _MIN_CYCLES * duration else None


def estimate_shift_duration(
    model: ReferenceModel, score: int, shift: float, recent_rows: FloatArray, window_length: int
) -> int:
    """Return the maximum likelihood duration of a step in ``score`` with the sign of ``shift``."""
    scores, signal_model = model.scores, model.signal_model
    signals, column = sig.compute_signals(signal_model, recent_rows), scores.first_column[score]
    phi = signal_model.parameters[column, sig.PHI]
    if scores.kind[score] == LEVEL and abs(phi) < WEAK_AUTOCORRELATION:
        # The normal score is clipped less than the innovation.
        series = signals[signal_model.layout[column, sig.OFFSET] + sig.NORMAL_SCORE]
    else:
        product = signals[scores.left_signal[score]] * signals[scores.right_signal[score]]
        series = product - model.means[score]
    limit = 2 * window_length + 32 if model.period else _MAX_DURATION_IN_WINDOWS * window_length
    period = None if len(signal_model.seasonal_means) else model.period
    same_phase = find_same_phase_rows(period, len(series), min(limit, len(series)))
    series = series[-limit:] - (0 if same_phase is None else series[same_phase].mean(axis=0))
    sums = np.cumsum(series[::-1]) * np.sign(shift)
    return 1 + int(np.argmax(sums / np.sqrt(np.arange(1, len(sums) + 1))))


def estimate_rare_event_duration(
    model: ReferenceModel,
    score: int,
    reference: FloatArray,
    recent_rows: FloatArray,
    window_length: int,
) -> int | None:
    """Return the duration of an increase in a rare event's rate, or None if there is none.

    The event is a category, a missing value, an outlier or a set flag. `estimate_shift_duration`
    would put the onset at its last occurrence, where the rate is 100%.
    """
    if model.scores.kind[score] == CORRELATION:
        return None
    search_rows = max(_MAX_DURATION_IN_WINDOWS * window_length, _MIN_RARE_SEARCH_ROWS)
    in_reference, in_feed = _find_occurrences(
        model, score, reference[-_MAX_RARE_REFERENCE_ROWS:], recent_rows[-search_rows:]
    )
    rate = (in_reference.sum() + 0.5) / (len(in_reference) + 1)
    if rate > _MAX_RARE_RATE or in_feed[-window_length:].mean() < 2 * rate:
        return None
    durations, counts = np.arange(1, len(in_feed) + 1), np.cumsum(in_feed[::-1])
    # The posterior of the onset, with Jeffreys' prior on the new rate. Its mode is always at an
    # occurrence, which overestimates the rate, so the median is used.
    log_posterior = betaln(counts + 0.5, durations - counts + 0.5)
    log_posterior -= counts * np.log(rate) + (durations - counts) * np.log1p(-rate)
    cumulative = np.cumsum(np.exp(log_posterior - log_posterior.max()))
    return 1 + int(np.searchsorted(cumulative, cumulative[-1] / 2))


def _find_occurrences(
    model: ReferenceModel, score: int, reference: FloatArray, recent_rows: FloatArray
) -> tuple[BoolArray, BoolArray]:
    """Mark the rows that ``score`` counts: for a numeric column, those that are not its median."""
    scores = model.scores
    if scores.kind[score] in (MISSING_RATE, CATEGORY) or scores.is_outlier_rate[score]:
        # The outlier indicator is centered, but remains positive for an outlier.
        before, after = (
            sig.compute_signals(model.signal_model, rows)[scores.left_signal[score]]
            for rows in (reference, recent_rows)
        )
        return before > 0, after > 0
    index = model.get_input_index(scores.first_column[score])
    before, after = reference[:, index], recent_rows[:, index]
    median = np.nanmedian(before) if np.isfinite(before).any() else np.nan
    return np.abs(before - median) > 0, np.abs(after - median) > 0
