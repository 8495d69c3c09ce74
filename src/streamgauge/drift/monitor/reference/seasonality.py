"""Seasonal cycles on a clock: each row has an integer tick, and its phase is tick % period."""

import numpy as np

from streamgauge.array_types import BoolArray, FloatArray, IntArray

_MAX_TICKS_PER_ROW = 16  # bounds the grid of a reference with long gaps
_MAX_UNEXPLAINED_FRACTION = 0.9


def resample_on_ticks(series: FloatArray, ticks: IntArray) -> FloatArray:
    """Return the mean of each centered series at each tick, and 0 at a tick without rows.

    >>> resample_on_ticks(np.array([[1.0, 2.0, 4.0]]), np.array([7, 9, 9])).tolist()
    [[1.0, 0.0, 3.0]]
    """
    is_used = np.abs(ticks - np.median(ticks)) <= _MAX_TICKS_PER_ROW * len(ticks) / 2
    if not is_used.any():
        return series
    offsets = ticks[is_used] - ticks[is_used].min()
    counts = np.maximum(np.bincount(offsets), 1)
    sums = [np.bincount(offsets, values[is_used]) for values in series]
    means: FloatArray = np.reshape(sums, (len(series), len(counts))) / counts
    return means


def fit_seasonal_means(
    series: FloatArray, present: BoolArray, phases: IntArray, period: int
) -> tuple[FloatArray, FloatArray]:
    """Return the mean of each centered series at each phase, with shape (period, series).

    Also return each row's leave-one-out mean, with shape (rows, series). Residuals from those are
    as large as a feed's will be. Both are 0 for a series that the phase does not predict.
    """
    means, held_out = np.zeros((period, len(series))), np.zeros(series.shape[::-1])
    for j, (values, is_present) in enumerate(zip(series * present, present, strict=True)):
        sums, counts = (np.bincount(phases, x, period) for x in (values, is_present))
        predictions = (sums[phases] - values) / np.maximum(counts[phases] - 1, 1) * is_present
        if ((values - predictions) ** 2).sum() < _MAX_UNEXPLAINED_FRACTION * (values**2).sum():
            means[:, j], held_out[:, j] = sums / np.maximum(counts, 1), predictions
    return means, held_out
