"""Checks of the `Detector` protocol, for every detector that ``sg.drift`` exports."""

import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pytest

import streamgauge as sg
from tests.drift.streams import get_event_rows

ROW_COUNT, CHANGE_ROW, RETURN_ROW = 2400, 800, 1600
MAX_DELAY = 250

DETECTOR_CLASSES = [
    cls
    for cls in (getattr(sg.drift, name) for name in sg.drift.__all__)
    if hasattr(cls, "update") and cls is not sg.drift.Detector
]

EXEMPTIONS = {
    ("DDAL", "test_update_returns_the_events_of_update_many"): (
        "DDAL.update has returned a bool since release 0.1.0"
    ),
}


class DetectorCase(NamedTuple):
    """A detector factory, a stream that changes and changes back, and invalid observations."""

    create_detector: Callable[[], Any]
    stream: np.ndarray
    invalid_observations: list[Any]


def create_case(cls):
    rng = np.random.default_rng(0)
    is_changed = (np.arange(ROW_COUNT) >= CHANGE_ROW) & (np.arange(ROW_COUNT) < RETURN_ROW)
    if hasattr(cls, "fit"):
        reference = rng.normal(size=(2000, 10))
        stream = rng.normal(size=(ROW_COUNT, 10)) + 3 * is_changed[:, np.newaxis]
        stream[rng.random(stream.shape) < 0.01] = np.nan
        reference[rng.random(reference.shape) < 0.01] = np.nan
        invalid = [[0.0] * 9, [0.0] * 9 + ["text"], {"unknown": 0.0}]
        return DetectorCase(lambda: cls().fit(reference), stream, invalid)
    if cls is sg.drift.DDAL:
        stream = np.where(is_changed[:, None, None], [[0.6, 0.4]] * 3, [[0.99, 0.01]] * 3)
        return DetectorCase(cls, stream, ["text", [0.5, 0.5], [[1.5, -0.5]], [[1.0], [0.5, 0.5]]])
    stream = 1.0 * (rng.random(ROW_COUNT) < np.where(is_changed, 0.9, 0.1))
    stream[::17] = np.nan
    return DetectorCase(cls, stream, ["text", [0.0, 1.0], 10**400])


@pytest.fixture(params=DETECTOR_CLASSES, ids=lambda cls: cls.__name__)
def case(request):
    if reason := EXEMPTIONS.get((request.param.__name__, request.function.__name__)):
        pytest.skip(reason)
    return create_case(request.param)


def assert_events_equal(actual, expected):
    assert expected
    assert repr(actual) == repr(expected)  # unlike ==, this treats NaN sizes as equal


def copy_by_saving(detector, directory):
    sg.save(detector, directory / "detector.sg")
    return sg.load(directory / "detector.sg")


def copy_by_pickling(detector, directory):
    return pickle.loads(pickle.dumps(detector))


def test_discovery_finds_the_built_in_detectors():
    expected = {"ADWIN", "DDAL", "DDM", "Monitor", "PCDD", "PageHinkley", "WindowTest"}
    assert {cls.__name__ for cls in DETECTOR_CLASSES} >= expected


@pytest.mark.parametrize("cls", DETECTOR_CLASSES)
def test_new_detector_implements_the_protocol(cls):
    detector = cls()
    assert isinstance(detector, sg.drift.Detector)
    assert (detector.rows, detector.drift_detected) == (0, False)


def test_large_change_is_detected(case):
    events = case.create_detector().update_many(case.stream)
    assert CHANGE_ROW <= events[0].row < CHANGE_ROW + MAX_DELAY
    assert abs(events[0].onset - CHANGE_ROW) <= 50
    assert all(0 <= event.onset <= event.row for event in events)


def test_update_returns_the_events_of_update_many(case):
    detector = case.create_detector()
    events = [event for x in case.stream if (event := detector.update(x)) is not None]
    assert_events_equal(events, case.create_detector().update_many(case.stream))


def test_drift_detected_matches_the_events_after_update(case):
    event_rows = get_event_rows(case.create_detector().update_many(case.stream))
    detector = case.create_detector()
    for row, observation in enumerate(case.stream):
        assert bool(detector.update(observation)) == (row in event_rows)
        assert (detector.rows, detector.drift_detected) == (row + 1, row in event_rows)


@pytest.mark.parametrize("seed", range(3))
def test_events_do_not_depend_on_batch_boundaries(case, seed):
    expected = case.create_detector().update_many(case.stream)
    boundaries = np.sort(np.random.default_rng(seed).integers(ROW_COUNT, size=10 * 4**seed))
    detector, events = case.create_detector(), []
    for batch in np.split(case.stream, boundaries):
        events += detector.update_many(batch)
    assert_events_equal(events, expected)
    assert detector.rows == ROW_COUNT


@pytest.mark.parametrize("offset", [-1, 0, 1])
def test_drift_detected_refers_to_the_last_row_of_a_batch(case, offset):
    event_rows = get_event_rows(case.create_detector().update_many(case.stream))
    last_row, detector = event_rows[0] + offset, case.create_detector()
    detector.update_many(case.stream[: last_row + 1])
    assert detector.drift_detected == (last_row in event_rows)
    detector.update_many(case.stream[last_row + 1 : last_row + 2])
    assert detector.drift_detected == (last_row + 1 in event_rows)


def test_empty_batch_has_no_effect(case):
    row_count = case.create_detector().update_many(case.stream)[0].row + 1
    detector = case.create_detector()
    detector.update_many(case.stream[:row_count])
    assert detector.update_many([]) == detector.update_many(case.stream[:0]) == []
    assert (detector.rows, detector.drift_detected) == (row_count, True)


@pytest.mark.parametrize("copy_detector", [copy_by_saving, copy_by_pickling])
def test_restored_detector_continues_identically(case, copy_detector, tmp_path):
    expected = case.create_detector().update_many(case.stream)
    boundaries = sorted([0, 1, expected[0].row + 1, *range(133, ROW_COUNT, 211)])
    detector, events = case.create_detector(), []
    for batch in np.split(case.stream, boundaries):
        events += detector.update_many(batch)
        status = detector.rows, detector.drift_detected
        detector = copy_detector(detector, tmp_path)
        assert (detector.rows, detector.drift_detected) == status
    assert_events_equal(events, expected)


@pytest.mark.parametrize("is_after_event", [False, True])
def test_invalid_input_raises_and_has_no_effect(case, is_after_event):
    expected = case.create_detector().update_many(case.stream)
    row_count = expected[0].row + 1 if is_after_event else CHANGE_ROW - 7
    detector = case.create_detector()
    events = detector.update_many(case.stream[:row_count])
    for observation in case.invalid_observations:
        with pytest.raises(sg.InputError):
            detector.update(observation)
        with pytest.raises(sg.InputError):
            detector.update_many([case.stream[0].tolist(), observation])
    with pytest.raises(sg.InputError):
        detector.update_many(3.0)
    assert (detector.rows, detector.drift_detected) == (row_count, is_after_event)
    assert_events_equal(events + detector.update_many(case.stream[row_count:]), expected)


@pytest.mark.parametrize("cls", [cls for cls in DETECTOR_CLASSES if hasattr(cls, "fit")])
class TestDetectorsWithReference:
    def test_update_requires_fit(self, cls):
        stream = create_case(cls).stream
        with pytest.raises(sg.InputError, match="Call fit"):
            cls().update(stream[0])
        with pytest.raises(sg.InputError, match="Call fit"):
            cls().update_many(stream)

    def test_fit_resets_the_feed(self, cls):
        case = create_case(cls)
        detector = case.create_detector()
        detector.update_many(
            case.stream[: case.create_detector().update_many(case.stream)[0].row + 1]
        )
        reference = np.random.default_rng(1).normal(size=(2000, 10))
        assert detector.fit(reference) is detector
        assert (detector.rows, detector.drift_detected) == (0, False)
        expected = cls().fit(reference).update_many(case.stream)
        assert_events_equal(detector.update_many(case.stream), expected)
