"""Detection of the seasonal period of a reference, such as a day or a week."""

import numpy as np

from streamgauge.array_types import FloatArray

_MIN_CYCLES = 4
# A peak's power relative to the local median. Noise exceeds it at about 1 in 10**8 frequencies.
_MIN_PEAK_RATIO = 40
_MAX_NEIGHBORS = 25
_RELIABLE_AUTOCORRELATION = 0.75  # above this, a period is treated as exact


def find_period(series: FloatArray) -> int | None:
    """Return the longest significant period in the centered rows of ``series``, or None.

    >>> find_period(np.sin(np.arange(1000) * 2 * np.pi / 24)[None, :])
    24
    """
    spectra = np.abs(np.fft.rfft(series * np.hanning(series.shape[1]))) ** 2
    period = max(filter(None, map(_find_series_period, series, spectra, strict=True)), default=None)
    return period and _round_to_shorter_period(series, period)


def _round_to_shorter_period(series: FloatArray, period: int) -> int:
    """Round an imprecise ``period`` to a multiple of a reliable shorter one, as 172 to 7 * 24.

    Dropped rows distort a long period more than a short one.
    """
    covariances = map(_compute_autocovariance, series)
    correlations = np.array(
        [values[: period + 1] / max(values[0], 1e-12) for values in covariances]
    )
    if correlations[:, period].max() > _RELIABLE_AUTOCORRELATION:
        return period
    # A periodic series has negative autocorrelation at a shorter lag. A persistent one does not.
    follows_trough = np.minimum.accumulate(correlations, axis=1) < -0.2
    peaks = np.where(follows_trough, correlations, 0).max(axis=0)
    shorter = int(peaks.argmax())
    if peaks[shorter] <= _RELIABLE_AUTOCORRELATION or 2 * shorter > period:
        return period
    rounded = round(period / shorter) * shorter
    return rounded if abs(rounded - period) <= 0.03 * period else period


def _compute_autocovariance(values: FloatArray) -> FloatArray:
    n = len(values)
    return np.fft.irfft(np.abs(np.fft.rfft(values, 2 * n)) ** 2)[:n] / np.arange(n, 0, -1)


def _find_series_period(values: FloatArray, power: FloatArray) -> int | None:
    """Return the period of the strongest significant peak in the periodogram ``power``."""
    candidates = _MIN_CYCLES + np.flatnonzero(power[_MIN_CYCLES:] > max(0.01 * power.sum(), 1e-9))
    for frequency in candidates[np.argsort(-power[candidates])][:10].tolist():
        radius = min(frequency - 1, _MAX_NEIGHBORS)  # symmetric, so that a slope is not a peak
        neighborhood = power[frequency - radius : frequency + radius + 1]
        if power[frequency] > _MIN_PEAK_RATIO * np.median(neighborhood):
            return _find_fundamental_period(values, frequency)
    return None


def _find_fundamental_period(values: FloatArray, frequency: int) -> int | None:
    """Return the first multiple of a peak's period whose autocovariance is near the highest.

    The peak at ``frequency``, in cycles per series, may be a harmonic.
    """
    n, autocovariance = len(values), _compute_autocovariance(values)
    lags = []
    for multiple in range(1, 8):
        low, high = round(multiple * n / (frequency + 1)), round(multiple * n / (frequency - 1))
        if low < n // 2:
            lag = low + int(np.argmax(autocovariance[low : min(high, n - 1) + 1]))
            if 2 <= lag <= n // _MIN_CYCLES:
                lags.append(lag)
    threshold = max((autocovariance[lag] for lag in lags), default=0) - 0.15 * autocovariance[0]
    return next((lag for lag in lags if autocovariance[lag] >= threshold), None)
