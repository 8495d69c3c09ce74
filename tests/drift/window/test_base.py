import numpy as np
import pytest

import streamgauge as sg
from streamgauge.drift import PCDD, WindowTest
from tests.drift.streams import generate_mixed_rows


@pytest.mark.parametrize(
    "create_detector", [lambda: WindowTest(47, 0.1), lambda: PCDD(47)], ids=["WindowTest", "PCDD"]
)
def test_windows_span_batches_and_saved_states(create_detector, tmp_path):
    """The window is not a multiple of its block length, and the feed exceeds an internal batch."""
    rng = np.random.default_rng(7)
    reference, feed = generate_mixed_rows(rng, 800), generate_mixed_rows(rng, 5000)
    feed[2000:2300] += 1
    expected = create_detector().fit(reference).update_many(feed)
    assert len(expected) > 2

    detector = create_detector().fit(reference)
    assert repr([event for x in feed if (event := detector.update(x))]) == repr(expected)

    detector, events = create_detector().fit(reference), []
    for batch in np.split(feed, [0, 1, 30, 47, 200, 2100, 2101]):
        events += detector.update_many(batch)
        sg.save(detector, tmp_path / "detector.sg")
        detector = sg.load(tmp_path / "detector.sg")
    assert repr(events) == repr(expected)
    assert (detector.rows, detector.pending) == (5000, 5000 % 47)


@pytest.mark.parametrize("detector_class", [WindowTest, PCDD])
def test_absent_key_is_a_missing_value(detector_class):
    rng = np.random.default_rng(8)
    values = rng.normal(size=(2000, 3))
    values[1500:, 0] += 3
    values[rng.random(values.shape) < 0.1] = np.nan
    values[0, 1] = values[1400:, 2] = np.nan
    rows = [{j: value for j, value in enumerate(row) if value == value} for row in values.tolist()]
    reference = [dict(enumerate(row)) for row in values[:1].tolist()] + rows[1:1000]
    expected = detector_class().fit(values[:1000]).update_many(values[1000:])
    assert expected
    assert repr(detector_class().fit(reference).update_many(rows[1000:])) == repr(expected)
    detector = detector_class().fit(reference)
    events = [event for row in rows[1000:] if (event := detector.update(row))]
    assert repr(events) == repr(expected)  # each size is NaN
