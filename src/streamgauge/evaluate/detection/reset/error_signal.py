"""The 0-1 error signal of one model, and the detector that monitors it."""

import copy
from functools import cache
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.drift.series import SeriesDetector
from streamgauge.errors import InputError

CALIBRATION_ROWS = 200
"""The number of regression errors from which the threshold is estimated. The first half is
discarded, because a new model's errors are not representative."""
THRESHOLD_QUANTILE = 0.8


def check_univariate_detector(detector: Any) -> None:
    """Raise `InputError` unless ``detector`` can monitor a series of errors."""
    if isinstance(detector, type) or not callable(getattr(detector, "update", None)):
        raise InputError(f"Expected a detector instance such as ADWIN(), got {detector!r}.")
    if hasattr(detector, "fit"):
        raise InputError(
            f"{type(detector).__name__} monitors a table against a reference, so it cannot reset "
            "a learner. Use a detector of one series, such as ADWIN."
        )


@cache
def expects_inverted_errors(detector_class: Any) -> bool:
    """Return whether a detector must receive 1 for a correct prediction.

    River's FHDDM documents 1 as an error, but tests for a decrease. Its behavior is probed, so
    that a release that corrects it is also handled.
    """
    if not detector_class.__module__.startswith("river.drift.binary.fhddm"):
        return False
    detector = detector_class()
    for value in [0] * 500 + [1] * 500:
        detector.update(value)
        if detector.drift_detected:
            return False
    return True


class ErrorSignal:
    """Converts a model's errors to 0 or 1, and passes them to a copy of a detector.

    Parameters
    ----------
    detector
        The detector to copy.
    threshold
        An error above it becomes 1. If it is None, it is estimated from the first errors.
    ignores_decreases
        Whether to ignore an alarm that the detector attributes to a lower error rate.
    """

    def __init__(self, detector: Any, threshold: float | None, ignores_decreases: bool) -> None:
        self.detector = copy.deepcopy(detector)
        self.threshold, self.ignores_decreases = threshold, ignores_decreases
        self.calibration_errors: FloatArray = np.empty(0)

    def find_alarm(self, errors: FloatArray) -> int | None:
        """Process errors in order, and return the index of the first alarm or None.

        The state is undefined after an alarm.
        """
        start = 0
        if self.threshold is None:
            start = CALIBRATION_ROWS - len(self.calibration_errors)
            self.calibration_errors = np.append(self.calibration_errors, errors[:start])
            if len(self.calibration_errors) < CALIBRATION_ROWS:
                return None
            sample = self.calibration_errors[CALIBRATION_ROWS // 2 :]
            self.threshold = float(np.quantile(sample, THRESHOLD_QUANTILE, method="higher"))
            self.calibration_errors = np.empty(0)
        values = errors[start:] > self.threshold
        if isinstance(self.detector, SeriesDetector):
            offset = start - self.detector.rows
            events = self.detector.update_many(values)
            rows = (event.row for event in events if not self._is_ignored(event.size))
            return next((row + offset for row in rows), None)
        if expects_inverted_errors(self.detector.__class__):
            values = ~values
        for index, value in enumerate(values.astype(np.int64).tolist(), start):
            if self._update_third_party_detector(value):
                return index
        return None

    def add_error(self, error: float) -> bool:
        """Process one error, and return whether it raises an alarm."""
        if self.threshold is None or not isinstance(self.detector, SeriesDetector):
            return self.find_alarm(np.array([error])) is not None
        event = self.detector.update(error > self.threshold)
        return event is not None and not self._is_ignored(event.size)

    def _update_third_party_detector(self, value: int) -> bool:
        # River's ADWIN shows the direction of a change only in the mean of its window.
        detector = self.detector
        previous_mean = getattr(detector, "estimation", 0)
        detector.update(value)
        return bool(detector.drift_detected) and not self._is_ignored(
            getattr(detector, "estimation", 0) - previous_mean
        )

    def _is_ignored(self, change_size: float) -> bool:
        return self.ignores_decreases and change_size < 0
