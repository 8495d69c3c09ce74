"""`FeedLog`, its stored state, and the drift report."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import streamgauge as sg
from streamgauge.report.drift_log import FeedLog
from streamgauge.report.pages.drift import plot_distributions
from streamgauge.report.pages.drift_timeline import plot_timeline

TESTS_DIRECTORY = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(rng.normal(size=(2000, 3)), columns=["a", "b", "dropped"])
    frame = frame.assign(constant=1.0, mode=rng.choice(["on", "off"], 2000))
    frame.loc[1200:, ["constant", "dropped"]] = 2.0, np.nan
    frame.loc[1300::2, "mode"] = "$new$"
    frame.loc[1400:, "b"] = frame.a
    return frame


@pytest.fixture(scope="module")
def log(frame):
    log = FeedLog(frame[:1000])
    log.add(frame[1000:], sg.drift.Monitor().fit(frame[:1000]).update_many(frame[1000:]))
    return log


def test_timeline_is_downsampled_to_a_fixed_size():
    X = np.random.default_rng(1).normal(size=(30_000, 1))
    X[:64] = np.nan
    log = FeedLog(X[100:200])
    for batch in np.array_split(X, 37):
        log.add(batch, [])
    centers, means, missing_fractions = log.get_timeline(0)
    assert (log.bin_width, len(centers)) == (64, 469)
    assert missing_fractions[:2].tolist() == [1, 0]
    assert means[1:-1] == pytest.approx(X[64:29_952].reshape(-1, 64).mean(axis=1))


def test_every_kind_of_change_is_plotted(log):
    kinds = {change.kind for event in log.events for change in event.changes}
    assert kinds == {"level", "missing", "category", "correlation"}
    for figure in (plot_timeline(log), plot_distributions(log)):
        assert figure.render("svg")[0].startswith(b"<?xml")


def test_restored_log_equals_an_uninterrupted_one(frame, tmp_path):
    reference, path = frame[:1000], tmp_path / "log.sg"
    monitor, expected, log = sg.drift.Monitor().fit(reference), *map(FeedLog, [reference] * 2)
    for start in range(1000, 2000, 125):
        sg.save(log.state(), path)
        log = FeedLog(reference)
        log.restore(sg.load(path))
        batch = frame[start : start + 125]
        events = monitor.update_many(batch)
        log.add(batch, events)
        expected.add(batch, events)
    assert len(log.samples) >= 4
    np.testing.assert_equal(log.state() | {"schema": None}, expected.state() | {"schema": None})


def test_state_keys_are_permanent(log):
    state = log.state()
    assert state["version"] == 2
    assert " ".join(sorted(state)) == (
        "bin_times bin_width bins event_count events first_row groups most_frequent_codes next_row "
        "recent_rows resolutions samples schema version"
    )
    assert sorted(state["samples"][0]) == ["after", "before", "column_indices", "event"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"version": 3}, "version is 3"),
        ({"add": 1}, "unknown fields 'add'"),
        ({"bin_width": 0}, "bin_width"),
        ({"next_row": 10**9}, "next_row"),
        ({"bins": np.zeros((2, 512, 1))}, "field 'bins'"),
        ({"bins": np.zeros((2, 3, 5))}, "length 512"),
        ({"most_frequent_codes": {0: 0}}, "not categorical"),
        ({"recent_rows": np.full((1, 5), -1.0)}, "category codes"),
        ({"events": [sg.drift.Event(1, 0, severity="other")]}, "unknown severity"),
        ({"samples": [{}]}, "missing or unknown fields"),
    ],
)
def test_invalid_state_is_rejected(frame, log, fields, message):
    new_log = FeedLog(frame[:1000])
    with pytest.raises(sg.InputError, match=message):
        new_log.restore(log.state() | fields)
    assert (new_log.rows, new_log.events) == (0, [])


def test_example_reports_both_changes(tmp_path, capsys):
    runpy.run_path(str(TESTS_DIRECTORY.parent / "examples" / "watch_feed.py"))["main"](tmp_path)
    output = capsys.readouterr().out
    assert output.count("drift since") == 2
    assert "'temperature' mean" in output
    assert "'load' missing values" in output


def test_device_example_names_both_devices(capsys):
    runpy.run_path(str(TESTS_DIRECTORY.parent / "examples" / "monitor_devices.py"))["main"]()
    hot, silent, summary = capsys.readouterr().out.splitlines()
    assert ("'pump-17'" in hot, "'pump-42'" in silent) == (True, True)
    assert summary == "Still open: ['pump-42']"
