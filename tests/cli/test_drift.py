"""``streamgauge drift``."""

import json
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import streamgauge as sg

MARKUP_NAME = "<b>$x$ [red]"


@pytest.fixture
def frame():
    """4,000 rows. The mean of the column `MARKUP_NAME` changes at row 2,500."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(4000, 2)).round(4), columns=["a", MARKUP_NAME])
    frame.insert(0, "id", range(4000))
    frame.loc[2500:, MARKUP_NAME] += 4
    return frame


def write_csv(path, rows):
    rows.to_csv(path, index=False)
    return path


@pytest.fixture
def reference(frame, tmp_path):
    return write_csv(tmp_path / "reference.csv", frame[:1500])


@pytest.fixture
def feed(frame, tmp_path):
    return write_csv(tmp_path / "feed.csv", frame[1500:])


@pytest.fixture
def stationary_feed(frame, tmp_path):
    return write_csv(tmp_path / "stationary.csv", frame[1500:2500])


@pytest.fixture
def checkpoint(tmp_path):
    return tmp_path / "state.sg"


def parse_events(result):
    return [json.loads(line) for line in result.out.splitlines()]


def test_events_and_status_notes(cli, reference, feed):
    result = cli("drift", reference, feed, "--json")
    [event] = parse_events(result)
    assert (result.status, event["onset"], event["columns"]) == (0, 1000, [MARKUP_NAME])
    assert event["size"] == pytest.approx(4, abs=1)
    assert result.err.index("learning a new reference") < result.err.index("monitoring all columns")


def test_fail_on_drift_sets_the_exit_status(cli, reference, feed, stationary_feed):
    result = cli("drift", reference, feed, "--fail-on-drift")
    assert result.status == 1
    assert f"row 1,000: {MARKUP_NAME!r} mean" in result.out
    result = cli("drift", reference, stationary_feed, "--fail-on-drift")
    assert (result.status, result.out) == (0, "No drift in 1,000 rows.\n")


@pytest.mark.parametrize("method", ["window", "pcdd"])
def test_window_methods(cli, reference, feed, method):
    result = cli("drift", reference, feed, "--method", method, "--window", 120, "--json")
    assert result.status == 0
    assert "last 100 rows do not fill a window" in result.err
    if method == "window":
        assert any(
            event["columns"] == [MARKUP_NAME] and 1000 <= event["row"] < 1200
            for event in parse_events(result)
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "pcdd", "--period", 24], "--period does not apply"),
        (["--window", 50], "--window does not apply"),
        (["--keep-reference", "--relearn-rows", 100], "not both"),
        (["--method", "window", "--false-alarm-every", 10], "greater than the window (200 rows)"),
        (["--false-alarm-every", 0], "false_alarm_every"),
        (["--period", 1000], "too short"),
    ],
)
def test_invalid_options_are_rejected(cli, reference, feed, options, message):
    result = cli("drift", reference, feed, *options)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_short_reference_prints_a_note(cli, reference, feed):
    assert "too short" in cli("drift", reference, feed, "--false-alarm-every", 10**8).err


def test_resumed_runs_match_an_uninterrupted_run(cli, reference, feed, frame, checkpoint):
    expected, actual = parse_events(cli("drift", reference, feed, "--json")), []
    for rows in (frame[1500:2503], frame[2503:2700], frame[2700:]):
        write_csv(feed, rows)
        result = cli("drift", reference, feed, "--json", "--checkpoint", checkpoint)
        actual += parse_events(result)
    assert actual == expected
    assert "Resuming from row 1,200." in result.err


def test_checkpoint_of_another_run_is_rejected(cli, reference, feed, checkpoint):
    option = "--checkpoint", checkpoint
    assert cli("drift", reference, feed, *option).status == 0
    assert "match this run's options" in cli("drift", reference, feed, "--period", 7, *option).err
    assert "match this run's reference" in cli("drift", feed, feed, *option).err


def test_file_that_is_not_a_checkpoint_is_not_overwritten(cli, reference, feed):
    content = feed.read_bytes()
    assert cli("drift", reference, feed, "--checkpoint", feed).status == 2
    assert feed.read_bytes() == content


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"detector": sg.drift.PCDD()}, "field 'detector': expected Monitor"),
        ({"log": None}, "field 'log'"),
        ({"log": {}}, "is invalid"),
        ({"extra": 1}, "unknown fields 'extra'"),
        ({"position": {"row_count": 5}}, "missing fields 'digest', 'first_rows'"),
        ({"position": {"row_count": -1, "digest": "", "first_rows": ()}}, "row_count=-1"),
    ],
)
def test_invalid_checkpoint_state_is_rejected(cli, reference, feed, checkpoint, changes, message):
    cli("drift", reference, feed, "--checkpoint", checkpoint)
    sg.save(sg.load(checkpoint) | changes, checkpoint)
    result = cli("drift", reference, feed, "--checkpoint", checkpoint)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


@pytest.mark.parametrize("method", ["monitor", "window", "pcdd"])
def test_fail_on_drift_fails_while_a_column_is_still_changed(
    cli, reference, feed, stationary_feed, frame, checkpoint, method
):
    options = ["--keep-reference"] if method == "monitor" else ["--method", method]
    options += ["--fail-on-drift", "--checkpoint", checkpoint]
    for rows in (frame[2500:3100], frame[3100:]):
        result = cli("drift", reference, write_csv(feed, rows), *options)
        assert result.status == 1
    assert "No new drift in 900 rows" in result.out
    assert repr(MARKUP_NAME) in result.out
    if method == "monitor":
        result = cli("drift", reference, stationary_feed, *options)
        assert (result.status, result.out) == (0, "No new drift in 1,000 rows.\n")


def test_replayed_rows_are_skipped_and_the_report_retains_events(
    cli, reference, feed, frame, checkpoint, tmp_path
):
    options = "--json", "--checkpoint", checkpoint, "--out", tmp_path / "out"
    results = []
    for rows in (frame[1500:3200], frame[1500:3200], frame[:0], frame[1500:]):
        results.append(cli("drift", reference, write_csv(feed, rows), *options))
        assert len(pd.read_csv(tmp_path / "out" / "events.csv")) == 1
    assert [result.status for result in results] == [0, 0, 0, 0]
    assert [len(parse_events(result)) for result in results] == [1, 0, 0, 0]
    assert "Skipping the first 1,700 rows" in results[3].err
    assert "1 drift event in 2,500 rows" in (tmp_path / "out" / "report.html").read_text()


def test_partially_written_last_line_does_not_cause_a_replay(cli, reference, feed, checkpoint):
    content, options = feed.read_text(), ("--json", "--checkpoint", checkpoint)
    feed.write_text("\n".join(content.splitlines()[:1801])[:-2])
    assert len(parse_events(cli("drift", reference, feed, *options))) == 1
    feed.write_text(content)
    result = cli("drift", reference, feed, *options)
    assert parse_events(result) == []
    assert "Skipping the first 1,799 rows" in result.err


def test_replayed_pipe_is_detected(reference, frame, checkpoint):
    command = [sys.executable, "-m", "streamgauge", "drift", reference, "-"]
    command += ["--checkpoint", checkpoint]

    def run_with_input(rows):
        text = rows.to_csv(index=False)
        return subprocess.run(command, input=text, capture_output=True, text=True)

    assert "1 drift event in 1,700 rows" in run_with_input(frame[1500:3200]).stdout
    assert "No drift in 300 rows" in run_with_input(frame[1500:3500]).stdout
    assert "then differs" in run_with_input(frame[1500:].drop(2000)).stderr
    assert "No drift in 500 rows" in run_with_input(frame[3500:]).stdout


@pytest.mark.parametrize("has_header", [True, False])
def test_empty_feed_requires_a_checkpoint(cli, reference, feed, frame, checkpoint, has_header):
    frame[:0].to_csv(feed, index=False, header=has_header)
    assert cli("drift", reference, feed).status == 2
    assert cli("drift", reference, feed, "--checkpoint", checkpoint).status == 0


def test_each_event_prints_at_most_one_status_note(cli, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(4000, 4)), columns=[*"abcd"])
    reference = write_csv(tmp_path / "reference.csv", frame[:2000])
    feed = write_csv(tmp_path / "feed.csv", frame[2000:] + np.array([3, 0.5, 0.25, 0.2]))
    result = cli("drift", reference, feed, "--relearn-rows", 1900, "--json")
    assert result.err.count("learning a new reference") <= len(parse_events(result)) <= 4


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGTERM")
def test_open_pipe_prints_events_immediately_and_sigterm_saves_state(
    reference, frame, checkpoint, tmp_path
):
    command = [sys.executable, "-m", "streamgauge", "drift", reference, "-", "--json"]
    command += ["--checkpoint", checkpoint, "--out", tmp_path / "out"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        process.stdin.write(frame[1500:2520].to_json(orient="records", lines=True))
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["onset"] == 1000  # the pipe is still open
        process.send_signal(signal.SIGTERM)
        assert process.wait(120) == 130
    assert sg.load(checkpoint)["detector"].learning
    html = (tmp_path / "out" / "report.html").read_text()
    assert "before and after" in html.lower()
    assert "&lt;b&gt;$x$" in html
    assert MARKUP_NAME not in html
