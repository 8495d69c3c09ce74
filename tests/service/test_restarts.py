"""Commands on live feeds: bad rows, signals, crashes, a full disk and a second process."""

import errno
import io
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pytest

import streamgauge as sg
from streamgauge.report.render.page import Page
from streamgauge.service import checkpoint, live_report, runner
from streamgauge.service.console import print_json
from streamgauge.storage.manifest import MANIFEST_NAME
from tests.service.crashes import TRANSPORTS, CrashingCommand, create_arguments
from tests.service.feeds import create_rows, parse_lines, start_command, wait_until, write_rows

CHECKPOINT = ("--checkpoint", "state.sg")
ROWS = create_rows(3000, change_rows=(500, 1500, 2500))
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals and /proc")


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(runner, "TICK_SECONDS", 0.02)
    write_rows(tmp_path / "reference.jsonl", create_rows(1000, seed=0))
    write_rows(tmp_path / "feed.jsonl", ROWS)


@pytest.fixture
def run_drift(cli):
    return lambda *arguments: cli("drift", "reference.jsonl", *arguments, "--json")


@pytest.fixture
def run_producer(monkeypatch):
    """Return a context in which ``produce(send_rows)`` runs on a thread as standard input."""

    @contextmanager
    def start_producer(produce):
        read_end, write_end = os.pipe()

        def run_and_close():
            with os.fdopen(write_end, "wb", buffering=0) as pipe:
                produce(lambda rows: pipe.write(write_rows(Path("sent"), rows).read_bytes()))

        with ThreadPoolExecutor() as executor, os.fdopen(read_end) as stdin:
            monkeypatch.setattr(sys, "stdin", stdin)
            future = executor.submit(run_and_close)
            yield
        future.result()

    return start_producer


def count_saved_rows():
    return sg.load("state.sg")["detector"].rows if Path("state.sg").exists() else 0


def test_events_before_a_bad_row_are_printed_and_the_corrected_feed_resumes(run_drift):
    expected = run_drift("feed.jsonl").out
    write_rows(Path("feed.jsonl"), [*ROWS[:2900], {"a": "ERR", "b": 0}, *ROWS[2901:]])
    result = run_drift("feed.jsonl", *CHECKPOINT)
    assert (result.status, result.out, len(parse_lines(expected))) == (2, expected, 3)
    assert "line 2901" in result.err.splitlines()[-1]
    write_rows(Path("feed.jsonl"), ROWS)
    assert (run_drift("feed.jsonl", *CHECKPOINT).out, count_saved_rows()) == ("", 3000)


def test_a_repeated_event_has_the_same_id_and_a_file_has_it_once(run_drift):
    run_drift(write_rows(Path("start.jsonl"), ROWS[:300]), *CHECKPOINT, "--output-file", "events")
    saved, outputs = Path("state.sg").read_bytes(), []
    for options in ([], [], ["--output-file", "events"], ["--output-file", "events"]):
        Path("state.sg").write_bytes(saved)  # as after a crash before the next save
        outputs.append(run_drift("feed.jsonl", *CHECKPOINT, *options).out)
    assert outputs == [Path("events").read_text()] * 2 + ["", ""]
    assert len({event["event_id"] for event in parse_lines(outputs[0])}) == 3


def test_an_idle_feed_is_saved_and_a_second_run_is_refused(run_drift, run_producer, monkeypatch):
    monkeypatch.setattr(runner, "SAVE_INTERVAL_SECONDS", 0.1)

    def produce(send_rows):
        send_rows(ROWS[:400])
        wait_until(lambda: count_saved_rows() == 400)
        Path("link.sg").symlink_to("state.sg")
        for path in ("state.sg", "link.sg"):
            result = run_drift("feed.jsonl", "--checkpoint", path)
            assert (result.status, result.out) == (2, "")
            assert f"The checkpoint {path} is in use by another process" in result.err

    with run_producer(produce):
        assert run_drift("-", *CHECKPOINT).status == 0
    assert len(parse_lines(run_drift("feed.jsonl", *CHECKPOINT).out)) == 3


def test_sighup_saves_the_checkpoint(run_drift, run_producer, monkeypatch):
    observed = []
    monkeypatch.setattr(runner, "SAVE_INTERVAL_SECONDS", 3600)
    monkeypatch.setattr(runner._Run, "_notify_observers", lambda _, n, *__: observed.append(n))
    previous_handler = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup

    def produce(send_rows):
        send_rows(ROWS[:400])
        wait_until(lambda: sum(observed) == 400)
        assert count_saved_rows() == 0
        os.kill(os.getpid(), signal.SIGHUP)
        wait_until(lambda: count_saved_rows() == 400)

    with run_producer(produce):
        assert run_drift("-", *CHECKPOINT).status == 130
    signal.signal(signal.SIGHUP, previous_handler)


@pytest.mark.parametrize("has_space_at_end", [True, False])
def test_a_full_disk_loses_nothing(run_drift, run_producer, monkeypatch, has_space_at_end):
    expected, failures = run_drift("feed.jsonl").out, []
    monkeypatch.setattr(runner, "SAVE_INTERVAL_SECONDS", 0.05)

    def fail_to_save(state, _):
        failures.append(state["detector"].rows)
        raise OSError(errno.ENOSPC, "No space left on device")

    def produce(send_rows):
        send_rows(ROWS[:400])
        wait_until(lambda: count_saved_rows() == 400)
        monkeypatch.setattr(checkpoint, "save", fail_to_save)
        send_rows(ROWS[400:])
        wait_until(lambda: 3000 in failures)
        if has_space_at_end:
            monkeypatch.setattr(checkpoint, "save", sg.save)

    options = *CHECKPOINT, "--output-file", "events"
    with run_producer(produce):
        result = run_drift("-", *options)
    assert result.err.count("Cannot save the progress") == 1
    assert (result.status, count_saved_rows()) == ((0, 3000) if has_space_at_end else (2, 400))
    monkeypatch.setattr(checkpoint, "save", sg.save)
    assert run_drift("feed.jsonl", *options).status == 0
    assert (Path("events").read_text(), count_saved_rows()) == (expected, 3000)


def test_a_write_error_in_the_log_and_all_files_loses_nothing(run_drift):
    """RLIMIT_FSIZE makes each write fail, including the notes about that failure."""
    resource = pytest.importorskip("resource")
    expected, lines = run_drift("feed.jsonl").out, Path("feed.jsonl").read_text().splitlines(True)
    options = "--json", *CHECKPOINT, "--output-file", "events"
    with (
        Path("/dev/full").open("w") as log,
        start_command("drift", "reference.jsonl", "-", *options, stdin=PIPE, stderr=log) as process,
    ):
        print(*lines[:400], sep="", end="", file=process.stdin, flush=True)
        wait_until(lambda: process.poll() is not None or count_saved_rows() == 400)
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100, limits[1]))
        print(*lines[400:], sep="", end="", file=process.stdin, flush=True)
        wait_until(lambda: process.poll() is not None or Path("events").stat().st_size == 100)
        assert count_saved_rows() == 400
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limits)
        process.communicate()
    assert (process.returncode, count_saved_rows(), Path("events").read_text()) == (
        0,
        3000,
        expected,
    )


def test_the_report_is_refreshed_without_stalling_the_feed(run_drift, run_producer, monkeypatch):
    monkeypatch.setattr(live_report, "REFRESH_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(live_report, "IDLE_SECONDS", 0)
    monkeypatch.setattr(runner, "SAVE_INTERVAL_SECONDS", 0)
    summaries = []

    def write_page(page, directory):
        summaries.append(page.sections[0].blocks[0])
        wait_until(lambda: count_saved_rows() == 3000)  # the feed advances during the first write
        return directory.write("report.html", summaries[-1])

    def produce(send_rows):
        send_rows(ROWS[:400])
        wait_until(lambda: summaries)
        send_rows(ROWS[400:])
        report = Path("out/report.html")
        wait_until(lambda: report.exists() and "3 drift events in 3,000" in report.read_text())

    monkeypatch.setattr(Page, "write", write_page)
    with run_producer(produce):
        assert run_drift("-", *CHECKPOINT, "--out", "out").status == 0
    assert summaries[0].startswith("No drift")
    assert len(Path("out", MANIFEST_NAME).read_text().splitlines()) == 1


def test_a_checkpoint_with_an_event_outside_the_reference_columns_resumes(run_drift):
    rows = [*ROWS[:200], *(row | {"extra": 1} for row in ROWS[200:400])]
    first, second = (run_drift(write_rows(Path("f"), rows[:n]), *CHECKPOINT) for n in (300, 400))
    assert [event["columns"] for event in parse_lines(first.out)] == [["extra"]]
    assert (second.status, second.out, count_saved_rows()) == (0, "", 400)


def test_finish_reads_a_last_line_without_a_line_break(run_drift):
    Path("feed.csv").write_text("a,b\n0.5,0.25\n0.75,0.125")
    assert "pass --finish" in run_drift("feed.csv", *CHECKPOINT).err
    assert count_saved_rows() == 1
    assert (run_drift("feed.csv", *CHECKPOINT, "--finish").status, count_saved_rows()) == (0, 2)


def test_partial_files_of_a_killed_run_are_removed(run_drift):
    for name in (".0123456789abcdef.part", "download.part"):
        Path(name).touch()
    run_drift("feed.jsonl", *CHECKPOINT)
    assert [path.name for path in Path().glob("*.part")] == ["download.part"]


def test_resolutions_have_their_own_file(run_drift):
    events = parse_lines(run_drift("feed.jsonl", "--resolution-file", "resolutions").out)
    resolutions = parse_lines(Path("resolutions").read_text())
    assert [event["kind"] for event in events] == ["level"] * 3
    assert [(r["event_id"], r["reason"]) for r in resolutions][:2] == [
        (event["event_id"], "relearned") for event in events[:2]
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--output-file", "feed.jsonl"], "FEED and --output-file must be different files"),
        ([*CHECKPOINT, "--resolution-file", "./state.sg"], "must be different files"),
        (["--send-resolutions"], "requires --webhook or --output-topic"),
        (["--resolution-file", "r", "--method", "pcdd"], "has no resolutions"),
    ],
)
def test_conflicting_options_are_refused(run_drift, options, message):
    result = run_drift("feed.jsonl", *options)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


@pytest.mark.parametrize(
    ("command", "transport"), [*zip(("drift", "route", "route"), TRANSPORTS, strict=True)]
)
def test_killed_runs_equal_one_run(cli, tmp_path, command, transport):
    arguments, feed = create_arguments(command, tmp_path, row_count=4044)
    Path("whole.csv").write_bytes(feed)
    expected = cli(*arguments, "whole.csv").out
    runs = CrashingCommand(arguments, tmp_path, transport)
    runs.run_with_kills(feed, 5, np.random.default_rng(0))
    assert (runs.output.decode(), runs.count_saved_rows()) == (expected, 4044)
    assert not list(tmp_path.glob("*.part"))


def test_route_restarted_four_times_equals_one_run(cli, tmp_path):
    arguments, feed = create_arguments("route", tmp_path, row_count=4044)
    header, *lines = feed.splitlines(keepends=True)
    for start, stop in ((0, 710), (710, 1475), (1475, 1480), (1480, 2937), (2937, None)):
        Path("part.csv").write_bytes(b"".join([header, *lines[start:stop]]))
        options = ["--output-file", "predictions", *["--finish"] * (stop is None)]
        assert cli(*arguments, "part.csv", *CHECKPOINT, *options).status == 0
    Path("whole.csv").write_bytes(feed)
    assert Path("predictions").read_text() == cli(*arguments, "whole.csv").out


def test_full_standard_output_is_an_error_without_a_traceback():
    Path("scores.csv").write_text(
        "dataset,a,b\n" + "".join(f"d{n},{n},{2 * n}\n" for n in range(1, 9))
    )
    arguments = "rank", "scores.csv", "--better", "lower", "--json"
    environment = os.environ | {"PYTHONUNBUFFERED": ""}
    with (
        Path("/dev/full").open("w") as output,
        start_command(*arguments, stdout=output, stderr=PIPE, env=environment) as process,
    ):
        assert process.communicate()[1].splitlines()[-1].startswith("Error: [Errno 28]")
    assert process.returncode == 2


def test_print_json_writes_to_a_text_stream():
    with redirect_stdout(io.StringIO()) as output:
        print_json({"\u00e9": np.float64("nan")})
    assert output.getvalue() == '{"\u00e9":null}\n'
