"""Validation of stored detectors: invalid states are rejected, and reachable states are not."""

import numpy as np
import pandas as pd
import pytest

import streamgauge as sg
from streamgauge.drift import ADWIN, DDM, PCDD, PageHinkley, WindowTest
from streamgauge.drift.series import ROWS
from streamgauge.drift.univariate.adwin import BUCKET_COUNTS
from tests.drift.streams import generate_autoregressive_rows


def fit_detector(cls):
    rng = np.random.default_rng(0)
    detector = cls(40).fit(rng.normal(size=(400, 3)))
    detector.update_many(rng.normal(size=(50, 3)))
    return detector


def save_and_load(detector, directory):
    sg.save(detector, directory / "detector.sg")
    return sg.load(directory / "detector.sg")


def assert_resumes(create_detector, feed, batch_count, directory):
    detector, events = save_and_load(create_detector(), directory), []
    for indices in np.array_split(np.arange(len(feed)), batch_count):
        events += detector.update_many(feed[indices[0] : indices[-1] + 1])
        detector = save_and_load(detector, directory)
    assert repr(events) == repr(create_detector().update_many(feed))


@pytest.mark.parametrize(
    ("cls", "get_array", "index", "value", "message"),
    [
        (ADWIN, lambda d: d._state, BUCKET_COUNTS, 6, "bucket counts"),
        (ADWIN, lambda d: d._state, BUCKET_COUNTS + 1, np.nan, "bucket counts"),
        (DDM, lambda d: d._state, ROWS, np.inf, "row count"),
        (WindowTest, lambda d: d.resampler.scores.knots, (0, -1), 0, "last knot"),
        (WindowTest, lambda d: d.resampler.block_indices, 0, 20, "block_indices"),
        (WindowTest, lambda d: d.resampler.block_offsets, 1, 10**9, "block_offsets"),
        (PCDD, lambda d: d.members[0].column_offsets, 1, -1, "column_offsets"),
        (PCDD, lambda d: d.members[0].band_offsets, -1, 401, "band_offsets"),
    ],
)
def test_invalid_array_element_is_rejected(cls, get_array, index, value, message, tmp_path):
    detector = fit_detector(cls) if hasattr(cls, "fit") else cls()
    get_array(detector)[index] = value
    with pytest.raises(sg.InputError, match=message):
        save_and_load(detector, tmp_path)


@pytest.mark.parametrize(
    ("cls", "attribute", "value", "message"),
    [
        (WindowTest, "pending", 40, "pending_count"),
        (WindowTest, "window", 41, "buffer"),
        (WindowTest, "schema", None, "exactly if there is a schema"),
        (PCDD, "member", 1, "member must be"),
        (PCDD, "members", PCDD().fit(np.eye(2)).members, "3 columns"),
    ],
)
def test_inconsistent_attribute_is_rejected(cls, attribute, value, message, tmp_path):
    detector = fit_detector(cls)
    setattr(detector, attribute, value)
    with pytest.raises(sg.InputError, match=message):
        save_and_load(detector, tmp_path)


@pytest.mark.parametrize("cls", [ADWIN, PageHinkley])
def test_series_state_loads_after_overflow(cls, tmp_path):
    feed = np.random.default_rng(0).choice([0, 1, np.nan, np.inf, 1.7e308, -1.7e308], 300)
    assert_resumes(cls, feed, 20, tmp_path)


@pytest.mark.parametrize(
    "detector_options",
    [{}, {"pairs": 0, "dependent": 1, "alpha": 0.1}, {"ignore": ["a", "site"]}],
)
def test_window_test_loads_with_varied_columns(detector_options, tmp_path):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(generate_autoregressive_rows(rng, 2000), columns=[*"abcd"]).assign(
        row=np.arange(2000), site=rng.choice([*"xy"], 2000), empty=np.nan, constant=1.0
    )
    frame.loc[1700:, ["b", "site"]] = np.inf, "new"
    reference, feed = frame[:1500], frame[1500:]
    assert_resumes(lambda: WindowTest(47, **detector_options).fit(reference), feed, 6, tmp_path)


def test_pcdd_loads_with_empty_and_extreme_columns(tmp_path):
    rows = np.random.default_rng(2).normal(size=(600, 5)) * [1, 0, np.nan, 1, 1]
    rows[::50, 3], rows[400:500] = 1e200, np.nan
    assert_resumes(lambda: PCDD(20).add(rows[:200]).add(rows[200:201]), rows, 7, tmp_path)
