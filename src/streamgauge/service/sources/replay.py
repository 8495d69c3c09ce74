"""Detection of a feed that repeats the previous run's rows, such as a log file that has grown.

A feed is one of four kinds. It contains the previous run's last rows, and continues after them; it
resembles that run's feed but lacks those rows, and is refused; it is a file that starts with all
rows of an earlier feed, and continues after those; or all its rows are new.
"""

import zlib
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from difflib import SequenceMatcher
from itertools import chain
from typing import NamedTuple

from streamgauge.errors import InputError
from streamgauge.service.checkpoint import RESET_ADVICE
from streamgauge.service.console import print_note
from streamgauge.service.shutdown import ShutdownGuard
from streamgauge.service.sources.position import FilePosition, PositionTracker, Run, encode_rows
from streamgauge.tabular.schema import Schema
from streamgauge.tabular.table import Table

# Last rows with fewer distinct values could recur in new data.
_MIN_DISTINCT_LAST_ROWS = 9
# A file is searched for the last rows up to twice their index, plus this many rows.
_SEARCH_MARGIN_ROWS = 1000
_MAX_EDITED_RUNS, _MATCHED_RUNS_PER_EDIT, _MIN_DISTINCT_MATCHES = 3, 8, 4
# If this many consecutive runs occur twice, the feed is periodic, and new data resembles it.
_PERIODIC_RUN_COUNT = 12

_MISMATCH_MESSAGE = (
    "The feed starts like that of the previous run, but then differs: it does not have that run's "
    "last rows, up to row {:,}. Send only new rows. " + RESET_ADVICE
)


class FeedSummary(NamedTuple):
    """The identity of a feed before the previous one.

    Attributes
    ----------
    first_row_checksum
        A CRC-32, which excludes most files after one row.
    row_count, digest
        As in the feed's last `FilePosition`.
    processed_count
        ``row_count``, plus 1 if the feed's partial last line was processed afterwards.
    """

    first_row_checksum: int
    row_count: int
    digest: str
    processed_count: int


def summarize_feed(position: FilePosition, processed_count: int) -> list[FeedSummary]:
    """Return the summary of a feed, or none if it is so short or uniform that it could recur."""
    if not _is_distinctive(position.last_rows):
        return []
    checksum = zlib.crc32(position.first_runs[0].row)
    return [FeedSummary(checksum, position.row_count, position.digest, processed_count)]


class ReplayFilter:
    """Skips the rows up to ``previous`` if a feed with ``schema`` repeats them.

    Attributes
    ----------
    continues_previous
        Whether the feed has the previous run's rows. For a pipe it is set before the first chunk.
    """

    def __init__(
        self, previous: FilePosition, earlier_feeds: Sequence[FeedSummary], schema: Schema
    ) -> None:
        self._previous, self._earlier_feeds, self._schema = previous, earlier_feeds, schema
        self._skip_count = None if previous.row_count else 0
        self._tracker = PositionTracker(schema)
        self.continues_previous = False

    @property
    def position(self) -> FilePosition | None:
        """The position after the rows so far, or None while repeated rows remain to be skipped."""
        position = self._tracker.position
        return None if position.row_count < (self._skip_count or 0) else position

    def scan_file(self, read_chunks: Callable[[], Generator[Table]]) -> None:
        """Find the first new row, in separate passes over the start of a regular file."""
        with closing(read_chunks()) as chunks:
            self._find_previous_rows(chunks)
        self.continues_previous = bool(self._skip_count)
        if self._earlier_feeds and not self.continues_previous:
            # The last pass raises any error again, after the valid rows.
            with closing(read_chunks()) as chunks, suppress(InputError):
                self._find_earlier_rows(chunks)

    def _find_earlier_rows(self, chunks: Iterator[Table]) -> None:
        if (chunk := next(chunks, None)) is None:
            return
        checksum = zlib.crc32(encode_rows(self._schema, chunk[:1]).tobytes())
        tracker = PositionTracker(self._schema)
        for feed in sorted(f for f in self._earlier_feeds if f.first_row_checksum == checksum):
            while missing_count := feed.row_count - tracker.position.row_count:
                if not len(chunk) and (chunk := next(chunks, None)) is None:
                    return
                tracker.update(chunk[:missing_count])
                chunk = chunk[missing_count:]
            if tracker.position.digest == feed.digest:
                self._skip_count = max(self._skip_count or 0, feed.processed_count)

    def _find_previous_rows(self, chunks: Iterable[Table]) -> None:
        previous, tracker = self._previous, PositionTracker(self._schema)
        if not previous.row_count:
            return
        search, read_error = _RowSearch(previous.last_rows), None
        try:
            for chunk in chunks:
                position = tracker.update(chunk[: previous.row_count - tracker.position.row_count])
                if position[:2] == previous[:2]:
                    self._skip_count = previous.row_count
                    return
                search.update(encode_rows(self._schema, chunk).tobytes(), len(chunk))
                if search.row_count > 2 * previous.row_count + _SEARCH_MARGIN_ROWS:
                    break
        except InputError as error:  # the second pass raises it again, after the valid rows
            read_error = error
        self._skip_count = search.stops[0] if len(search.stops) == 1 else 0
        if not self._skip_count and _is_edited_copy(previous, tracker.position.first_runs):
            raise read_error or InputError(_MISMATCH_MESSAGE.format(previous.row_count))

    def select_new_rows(self, chunks: Iterator[Table], guard: ShutdownGuard) -> Iterator[Table]:
        """Yield the rows of each chunk that are not repeated, which may be none."""
        buffered = self._scan_pipe(chunks, guard) if self._skip_count is None else []
        if skip_count := self._skip_count or 0:
            run = "the previous run" if self.continues_previous else "an earlier run"
            print_note(f"Skipping the first {skip_count:,} rows, which {run} processed.")
        tracker = self._tracker
        for chunk in chain(buffered, chunks):
            if remaining_count := max(skip_count - tracker.position.row_count, 0):
                position = tracker.update(chunk[:remaining_count])
                if position.row_count == skip_count and self.continues_previous:
                    self._check_skipped_rows(position)
            tracker.update(new_rows := chunk[remaining_count:])
            yield new_rows

    def _check_skipped_rows(self, position: FilePosition) -> None:
        previous = self._previous
        if position.digest == previous.digest:
            return
        if position.last_rows != previous.last_rows or not _is_distinctive(previous.last_rows):
            raise InputError(_MISMATCH_MESSAGE.format(previous.row_count))
        print_note(
            "The skipped rows end like those of the previous run, but are not all the same. "
            "Changes to rows that were already processed have no effect."
        )

    def _scan_pipe(self, chunks: Iterator[Table], guard: ShutdownGuard) -> list[Table]:
        """Detect a replay by the first rows, as a pipe has one pass. Return the chunks read."""
        previous, tracker, buffered = self._previous, PositionTracker(self._schema), list[Table]()
        expected, prefix_length = previous.first_runs, previous.prefix_length
        self._skip_count = 0
        if len(expected) == 1 and prefix_length == previous.row_count > 1:
            return buffered  # a constant feed that continues, such as that of a stuck sensor
        for chunk in chunks:
            buffered.append(chunk)
            position = tracker.update(chunk[: prefix_length - tracker.position.row_count])
            if position.row_count == prefix_length or _has_diverged(expected, position.first_runs):
                break
        actual = tracker.position.first_runs
        # A pipe that ends within the first run is new, unless a signal has ended it.
        is_conclusive = len(actual) > 1 or actual == expected or guard.is_stopping
        if (is_conclusive and _is_prefix(expected, actual)) or _is_edited_copy(previous, actual):
            self._skip_count, self.continues_previous = previous.row_count, True
        return buffered


class _RowSearch:
    """Finds consecutive ``rows`` in a feed. ``stops`` has the index after each occurrence."""

    def __init__(self, rows: tuple[bytes, ...]) -> None:
        self._pattern = b"".join(rows) if _is_distinctive(rows) else b""
        self._overlap = b""
        self.row_count, self.stops = 0, list[int]()

    def update(self, content: bytes, row_count: int) -> None:
        self.row_count += row_count
        text, row_size, start = self._overlap + content, len(content) // row_count, -1
        while self._pattern and (start := text.find(self._pattern, start + 1)) >= 0:
            following_count = (len(text) - start - len(self._pattern)) // row_size
            self.stops.append(self.row_count - following_count)
        self._overlap = text[max(len(text) - len(self._pattern) + 1, 0) :]


def _is_distinctive(last_rows: tuple[bytes, ...]) -> bool:
    return len(set(last_rows)) >= _MIN_DISTINCT_LAST_ROWS


def _is_prefix(expected: tuple[Run, ...], actual: tuple[Run, ...]) -> bool:
    """Return whether the rows of ``actual`` are the first rows of ``expected``."""
    if not 0 < len(actual) <= len(expected) or actual[:-1] != expected[: len(actual) - 1]:
        return False
    last_run = expected[len(actual) - 1]
    return actual[-1].row == last_run.row and actual[-1].length <= last_run.length


def _align_runs(expected: tuple[Run, ...], actual: tuple[Run, ...]) -> tuple[list[Run], int]:
    """Return the common runs, and the edit distance from ``actual`` to a start of ``expected``."""
    matches, distance = list[Run](), 0
    for tag, i1, i2, j1, j2 in SequenceMatcher(None, expected, actual, False).get_opcodes():
        if tag == "equal":
            matches += actual[j1:j2]
        else:
            distance += j2 - j1 if j2 == len(actual) else max(i2 - i1, j2 - j1)
    return matches, distance


def _has_diverged(expected: tuple[Run, ...], actual: tuple[Run, ...]) -> bool:
    """Return whether ``actual`` has too many edits, even if its last run is incomplete."""
    matches, distance = _align_runs(expected, actual[:-1])
    if actual and all(run.row != actual[-1].row for run in expected):
        distance += actual[-1].length
    return distance > _MAX_EDITED_RUNS + len(matches) // _MATCHED_RUNS_PER_EDIT


def _is_edited_copy(previous: FilePosition, actual: tuple[Run, ...]) -> bool:
    """Return whether ``actual`` is the start of the previous feed, with at most a few edits."""
    expected = previous.first_runs
    starts = range(len(expected) - _PERIODIC_RUN_COUNT + 1)
    if len({expected[i : i + _PERIODIC_RUN_COUNT] for i in starts}) < len(starts):
        return False
    matches, distance = _align_runs(expected, actual[: len(expected)])
    return len(set(matches)) >= _MIN_DISTINCT_MATCHES and distance <= min(
        _MAX_EDITED_RUNS + len(matches) // _MATCHED_RUNS_PER_EDIT, len(matches) // 2
    )
