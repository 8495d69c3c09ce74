"""``streamgauge drift`` with times and groups."""

import json

import pytest

from tests.drift.monitor.groups.test_groups import SPLIT, create_frame, select_rows

WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
    "parquet": lambda frame, path: frame.to_parquet(path, index=False),
}
KEYS = "--time-column", "at", "--group-column", "device"


@pytest.fixture(scope="module")
def frame():
    frame = create_frame()
    frame.loc[select_rows(frame), "load"] += 10
    return frame[(frame.index < 300) | (frame.index >= 330)]


def write_files(frame, directory, extension="csv"):
    paths = directory / f"reference.{extension}", directory / f"feed.{extension}"
    for rows, path in zip((frame[:SPLIT], frame[SPLIT:]), paths, strict=True):
        WRITERS[extension](rows, path)
    return paths


@pytest.mark.parametrize("extension", WRITERS)
def test_events_have_times_and_groups(cli, frame, tmp_path, extension):
    result = cli("drift", *write_files(frame, tmp_path, extension), *KEYS, "--json")
    change, outage = map(json.loads, result.out.splitlines())
    assert (change["group"], change["onset_time"]) == (103, "2024-01-09T08:00:00")
    assert (outage["kind"], outage["time"]) == ("volume", "2024-01-14T18:00:00")
    assert "Ignored" not in result.err


def test_the_end_of_a_run_names_the_changed_groups(cli, frame, tmp_path):
    result = cli("drift", *write_files(frame, tmp_path), *KEYS, "--keep-reference")
    assert "Groups with an open incident: 103." in result.err


def test_evident_time_column_labels_events_and_is_optional(cli, frame, tmp_path):
    reference, feed = write_files(frame, tmp_path)
    arguments = "drift", reference, feed, "--group-column", "device", "--json"
    assert json.loads(cli(*arguments).out)["onset_time"] == "2024-01-09T08:00:00"
    WRITERS["csv"](frame[SPLIT:].drop(columns="at"), feed)
    assert json.loads(cli(*arguments).out)["time"] is None
    result = cli(*arguments, "--time-column", "at")
    assert (result.status, "lacks the time column 'at'" in result.err) == (2, True)


def test_invalid_time_is_a_bad_row(cli, frame, tmp_path):
    frame = frame.astype({"at": str})
    frame.iloc[SPLIT + 2000, 0] = "ERR"
    paths = write_files(frame, tmp_path)
    result = cli("drift", *paths, *KEYS)
    assert (result.status, result.out.count("drift since")) == (2, 1)
    assert "In line 2002, time_column 'at' has 'ERR'" in result.err
    assert cli("drift", *paths, *KEYS, "--skip-bad-rows").status == 0


def test_checkpoint_continues_with_the_same_events(cli, frame, tmp_path):
    arguments = "drift", *write_files(frame, tmp_path), *KEYS, "--json"
    expected, actual = cli(*arguments).out, ""
    for stop in (SPLIT + 1500, len(frame)):
        write_files(frame[:stop], tmp_path)
        actual += cli(*arguments, "--checkpoint", tmp_path / "state.sg").out
    assert actual == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--time-column", "when"], "no column"),
        (["--time-column", "state"], "not a time"),
        (["--group-column", "device", "--method", "pcdd"], "--group-column does not apply"),
    ],
)
def test_invalid_options_are_refused(cli, frame, tmp_path, options, message):
    result = cli("drift", *write_files(frame, tmp_path), *options)
    assert (result.status, message in result.err) == (2, True)


def test_lines_and_report_show_times_groups_and_resolutions(cli, frame, tmp_path):
    result = cli("drift", *write_files(frame, tmp_path), *KEYS, "--out", tmp_path / "out")
    change, outage, _ = result.out.splitlines()
    assert "since about row 1,003 (2024-01-09 08:00) in group 103: 'load' mean" in change
    assert outage.endswith("outage: rows an hour 20 to 0 [critical]")
    assert "relearned: the level event in group 103" in result.err
    header, first, _ = (tmp_path / "out" / "events.csv").read_text().splitlines()
    assert header == "Row,Onset,Time,Onset time,Group,Severity,Kind,What changed,Resolution"
    assert ",2024-01-09 08:00,103,critical,level," in first
    assert (tmp_path / "out" / "groups.svg").exists()
