import pytest

import streamgauge as sg
from streamgauge.evaluate.detection.runner import find_alarm_rows


class ThresholdDetector:
    """A detector with only River's interface."""

    def update(self, value):
        self.drift_detected = not value <= 5  # also true for NaN, which must not be passed


def test_river_interface_skips_missing_values_and_reference_alarms():
    feed = [[0, 0], [9, 9], [float("nan"), 0], [0, 9]]
    stream = sg.KnownChanges(feed, reference=[[9, 0], [0, 0]])
    assert find_alarm_rows(ThresholdDetector(), stream) == [1, 3]


def test_alarm_rows_of_a_used_detector_are_relative_to_the_feed():
    detector = sg.drift.ADWIN()
    detector.update_many([0] * 64)
    assert find_alarm_rows(detector, sg.KnownChanges([0] * 500 + [1] * 100)) == [511]


def test_univariate_detector_rejects_categorical_columns():
    with pytest.raises(sg.InputError, match="categorical columns 'site'"):
        find_alarm_rows(sg.drift.ADWIN(), sg.KnownChanges({"x": [1, 2], "site": ["a", "b"]}))
