"""A feed that repeats the previous run's rows is counted once, and new rows are never skipped."""

import hashlib
import io
import sys

import numpy as np
import pytest

import streamgauge as sg
from streamgauge.data import ReadOptions
from streamgauge.service.feed import Feed
from streamgauge.service.shutdown import ShutdownGuard
from streamgauge.service.sources.file import FileSource
from streamgauge.service.sources.position import PositionTracker, parse_position
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.schema import Schema

TEMPLATE = as_table({"a": [0.5], "b": [0.5]})
GENERATORS = {
    "continuous": lambda rng, n: rng.normal(size=(n, 2)).round(3),
    "binary": lambda rng, n: np.c_[rng.integers(2, size=n), np.zeros(n)],
    "rare events": lambda rng, n: np.c_[rng.random(n) < 0.04, np.zeros(n)],
    "constant start": lambda rng, n: (
        rng.normal(size=(n, 2)).round(3) * (np.arange(n) >= 40)[:, None] + 0.0
    ),
}


class SlowStream(io.BytesIO):
    """Returns a few lines in each read, as a live pipe does."""

    def read1(self, size=-1):
        return super().read1(200)


def encode_csv(rows):
    return "".join(["a,b\n", *(f"{a},{b}\n" for a, b in rows.tolist())]).encode()


@pytest.fixture(params=["file", "pipe"])
def transport(request):
    return request.param


@pytest.fixture
def read_feed(transport, tmp_path, monkeypatch):
    """Return a function that reads the next run's feed, and returns its new rows."""

    def read_new_rows(feed, *, is_complete=False):
        if not isinstance(feed, bytes):
            feed = encode_csv(feed)
        (tmp_path / "feed").write_bytes(feed)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(SlowStream(feed)))
        path = tmp_path / "feed" if transport == "file" else "-"
        feed = Feed(str(path), ReadOptions(), TEMPLATE)
        source, rows = FileSource(feed, is_complete=is_complete), []
        source.resume(read_new_rows.position)
        with ShutdownGuard() as guard:
            for table, read_new_rows.position in source.read_batches(guard):
                rows += table.values.tolist()
        read_new_rows.notes = source.notes
        return rows

    read_new_rows.position = None
    return read_new_rows


@pytest.mark.parametrize("kind", GENERATORS)
def test_a_growing_feed_is_counted_once(read_feed, kind):
    rows = GENERATORS[kind](np.random.default_rng(0), 400)
    actual = [row for stop in (70, 70, 71, 300, 400, 400) for row in read_feed(rows[:stop])]
    assert actual == rows.tolist()


@pytest.mark.parametrize("row_count", [1, 2, 5])
def test_a_short_feed_is_counted_once(read_feed, row_count):
    rows = GENERATORS["continuous"](np.random.default_rng(0), 9)
    assert read_feed(rows[:row_count]) + read_feed(rows) == rows.tolist()


@pytest.mark.parametrize("kind", GENERATORS)
def test_new_rows_are_never_skipped_or_refused(read_feed, kind):
    rng = np.random.default_rng(1)
    for _ in range(8):
        rows = GENERATORS[kind](rng, rng.integers(100, 250))
        assert read_feed(rows) == rows.tolist()


def test_a_periodic_feed_continues(read_feed):
    rows = np.c_[np.arange(900) % 24, np.zeros(900)]
    assert [row for part in np.split(rows, [290, 590]) for row in read_feed(part)] == rows.tolist()


@pytest.mark.parametrize("transport", ["pipe"])
def test_a_constant_pipe_continues(read_feed):
    assert [len(read_feed(np.ones((50, 2)))) for _ in range(3)] == [50, 50, 50]


@pytest.mark.parametrize("kind", GENERATORS)
@pytest.mark.parametrize("edit", ["correct", "delete", "insert"])
def test_an_edited_log_is_refused_or_continued(read_feed, kind, edit):
    rows = GENERATORS[kind](np.random.default_rng(2), 330)
    read_feed(rows[:300])
    position = read_feed.position
    for index in (0, 20, 150, 290):
        read_feed.position = position
        replacement = np.full((int(edit != "delete"), 2), 7.5)
        edited = np.r_[rows[:index], replacement, rows[index + (edit != "insert") :]]
        if np.array_equal(edited[:300], rows[:300]):  # one of several equal last rows
            continue
        try:
            assert read_feed(edited) == rows[300:].tolist()
        except sg.InputError as error:
            assert "delete the checkpoint" in str(error)  # noqa: PT017


def test_a_corrected_old_cell_does_not_stop_the_feed(read_feed, capsys):
    rows = GENERATORS["continuous"](np.random.default_rng(3), 330)
    read_feed(rows[:300])
    rows[10, 1] = 9
    assert read_feed(rows) == rows[300:].tolist()
    assert "already processed have no effect" in capsys.readouterr().err


@pytest.mark.parametrize("transport", ["file"])
def test_a_file_without_its_oldest_rows_continues(read_feed):
    rows = GENERATORS["continuous"](np.random.default_rng(4), 400)
    assert read_feed(rows[:300]) + read_feed(rows[200:]) == rows.tolist()


@pytest.mark.parametrize(
    "content",
    [
        b"a,b\r\n1.25,2.5\r\n3.75,41.5\r\n",
        "a,b,note\n1.25,2.5,\u00e9\n3.75,41.5,\u20ac\n".encode(),
        b'{"a": 1.25, "b": 2.5}\n{"a": 3.75, "b": 41.5}\n',
    ],
)
def test_a_partial_last_line_is_left_for_the_next_run(read_feed, content):
    actual = [row for stop in range(len(content) + 1) for row in read_feed(content[:stop])]
    assert actual == [[1.25, 2.5], [3.75, 41.5]]
    read_feed(content + b"5,")
    assert "has no line break" in read_feed.notes[-1]


@pytest.mark.parametrize("row_count", [1, 2, 60])
@pytest.mark.parametrize(
    "convert",
    [
        lambda content: content,
        lambda content: content.replace(b"\n", b"\r\n"),
        lambda content: b"sep=;\n" + content.replace(b",", b";").replace(b".", b","),
        lambda content: content.removeprefix(b"a,b\n"),
        lambda content: content.decode().encode("utf-16"),
        lambda content: content.replace(
            b"a,b", b"@relation r\n@attribute a real\n@attribute b real\n@data"
        ),
    ],
    ids=["csv", "crlf", "decimal comma", "no header", "utf-16", "arff"],
)
def test_daily_feeds_without_a_final_line_break_lose_no_row(read_feed, row_count, convert):
    rows = GENERATORS["continuous"](np.random.default_rng(7), 3 * row_count)
    first, second, third = (convert(encode_csv(part).rstrip()) for part in np.split(rows, 3))
    actual = [row for feed in (first, first, b"", second, second, third) for row in read_feed(feed)]
    assert actual == rows[:-1].tolist()
    assert read_feed(b"", is_complete=True) == rows[-1:].tolist()
    assert read_feed(b"", is_complete=True) == []


@pytest.mark.parametrize("transport", ["pipe"])
@pytest.mark.parametrize("partial_line", [b"3", b"3.75,", b"3.75,4", b"3.75,41.5"])
def test_a_pipe_may_resend_its_partial_line(read_feed, partial_line):
    assert read_feed(b"a,b\n1.25,2.5\n" + partial_line) == [[1.25, 2.5]]
    assert read_feed(b"a,b\n3.75,41.5\n5,6\n") == [[3.75, 41.5], [5, 6]]


@pytest.mark.parametrize("transport", ["file"])
def test_a_new_file_may_start_with_a_row_that_equals_the_partial_line(read_feed):
    assert read_feed(b"a,b\n0,1\n1,1") + read_feed(b"a,b\n1,1\n") == [[0, 1], [1, 1], [1, 1]]


def test_a_truncated_last_row_is_discarded_with_a_note(read_feed, capsys):
    assert read_feed(b"a,b\n1,2\n3") + read_feed(b"a,b\n5,6\n") == [[1, 2], [5, 6]]
    assert "Discarding the previous feed's last line" in capsys.readouterr().err


@pytest.mark.parametrize("transport", ["file"])
@pytest.mark.parametrize("ending", [b"\n", b""])
def test_a_repeated_loop_over_files_counts_each_row_once(read_feed, ending):
    rows = GENERATORS["continuous"](np.random.default_rng(8), 400)
    files = [encode_csv(part).rstrip() + ending for part in np.split(rows, 4)]
    actual = [row for file in [*files[:3], *files, *files] for row in read_feed(file)]
    assert actual + read_feed(files[-1], is_complete=True) == rows.tolist()


@pytest.mark.parametrize("transport", ["file"])
def test_two_growing_files_can_alternate(read_feed):
    logs = np.split(GENERATORS["continuous"](np.random.default_rng(9), 300), 2)
    for start in (0, 50, 100):
        for log in logs:
            assert read_feed(log[: start + 50]) == log[start : start + 50].tolist()


@pytest.mark.parametrize("kind", GENERATORS)
def test_a_position_of_release_0_1_0_continues(read_feed, kind):
    rows = GENERATORS[kind](np.random.default_rng(6), 150)
    read_feed.position = {
        "row_count": 100,
        "digest": hashlib.sha256(rows[:99].tobytes()).hexdigest(),
        "first_rows": tuple(row.tobytes() for row in rows[:32]),
    }
    assert read_feed(rows) == rows[100:].tolist()


def test_position_does_not_depend_on_the_chunks():
    rng = np.random.default_rng(5)
    table = as_table(GENERATORS["binary"](rng, 500))
    whole, tracker = PositionTracker(Schema(table)).update(table), PositionTracker(Schema(table))
    for indices in np.split(np.arange(500), np.sort(rng.integers(500, size=80))):
        tracker.update(table[indices])
    assert parse_position(tracker.position.to_state()) == whole
