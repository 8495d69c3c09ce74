"""The source for a file, a named pipe or standard input."""

from collections.abc import Collection, Generator, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from streamgauge.data import Reader
from streamgauge.data.formats.text import TextEnds
from streamgauge.data.reader.open_file import OpenFile
from streamgauge.errors import NoRowsError
from streamgauge.service.console import print_note
from streamgauge.service.feed import Feed
from streamgauge.service.protocol import Source, SourceBatch
from streamgauge.service.shutdown import ShutdownGuard
from streamgauge.service.sources.history import FeedHistory, parse_history
from streamgauge.service.sources.partial_line import (
    extract_partial_line,
    parse_partial_line,
    starts_with_line,
)
from streamgauge.service.sources.replay import ReplayFilter
from streamgauge.storage.stored_type import State
from streamgauge.tabular.column_set import MAX_NEW_COLUMNS
from streamgauge.tabular.schema import Schema
from streamgauge.tabular.table import Table


class FileSource(Source):
    """A `Source` that reads a path, or standard input for ``-``.

    With a checkpoint, a last line without a line break is kept for the next run, unless
    ``is_complete``.
    """

    def __init__(self, feed: Feed, *, is_complete: bool = False) -> None:
        self._feed, self._is_complete = feed, is_complete
        self._is_regular_file = feed.location != "-" and Path(feed.location).is_file()
        self._partial_line_notes: tuple[str, ...] = ()
        self._reader: Reader | None = None
        self._replay_filter: ReplayFilter | None = None
        self._history, self._released_count = FeedHistory(), 0
        self._ends = TextEnds(withholds_partial_line=False)
        self._first_line_numbers: Sequence[int] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        """The reader's messages about the rows so far."""
        return (*(() if self._reader is None else self._reader.notes), *self._partial_line_notes)

    @property
    def is_live(self) -> bool:
        """Whether the feed is a pipe."""
        return not self._is_regular_file

    @property
    def bad_row_count(self) -> int:
        """The number of malformed rows so far."""
        return 0 if self._reader is None else self._reader.bad_row_count

    def resume(self, position: State | None) -> None:
        """Skip the rows up to ``position`` if the feed starts with them."""
        self._history = history = FeedHistory() if position is None else parse_history(position)
        schema = Schema(self._feed.template)
        self._replay_filter = ReplayFilter(history.position, history.earlier_feeds, schema)
        if self._is_regular_file:
            self._replay_filter.scan_file(self._read_chunks)

    def read_batches(self, guard: ShutdownGuard) -> Iterator[SourceBatch]:
        """Yield the new rows of the feed."""
        chunks = guard.iterate(self._read_chunks())
        if self._replay_filter is None:
            return (SourceBatch(chunk, None) for chunk in chunks)
        return self._read_new_batches(self._replay_filter, chunks, guard)

    def _read_new_batches(
        self, replay_filter: ReplayFilter, chunks: Iterator[Table], guard: ShutdownGuard
    ) -> Iterator[SourceBatch]:
        has_new_rows = False
        for rows in replay_filter.select_new_rows(chunks, guard):
            if len(rows) and (position := replay_filter.position):
                if not has_new_rows and not replay_filter.continues_previous:
                    yield from self._release_partial_line()
                    self._history = self._history.archive_position(self._released_count)
                self._history = self._history._replace(position=position, partial_line=None)
                has_new_rows = True
            # Even a batch of skipped rows shows that the feed is not silent.
            yield SourceBatch(rows, self._history.to_state())
        if guard.is_stopping or replay_filter.position is None:
            return
        line = extract_partial_line(self._ends, self._first_line_numbers)
        if not (has_new_rows or replay_filter.continues_previous):
            if line is None and not self._is_complete:
                return  # an empty feed decides nothing
            yield from self._release_partial_line()
        if line != self._history.partial_line:
            self._history = self._history._replace(partial_line=line)
            yield SourceBatch(self._feed.template[:0], self._history.to_state())
        if line is not None:
            self._partial_line_notes = (
                f"Line {self._ends.partial_line_number} has no line break, so it may be "
                "incomplete. It is kept in the checkpoint, and a later run reads it, even one on "
                "another file. To read it now, pass --finish.",
            )

    def _release_partial_line(self) -> Iterator[SourceBatch]:
        """Yield the previous feed's partial line, which is final, as another feed has begun."""
        if (line := self._history.partial_line) is None:
            return
        self._history = self._history._replace(partial_line=None)
        # The producer of a pipe may start again at the first row that was not processed.
        may_repeat = line.is_first_row or not self._is_regular_file
        if may_repeat and starts_with_line(self._ends, self._first_line_numbers, line):
            return
        row = parse_partial_line(line, self._feed)
        if row is None:
            print_note("Discarding the previous feed's last line, which is not a complete row.")
            return
        print_note("Reading the previous feed's last line, which had no line break.")
        self._released_count = int(not line.is_first_row)
        yield SourceBatch(self._open_table(row), self._history.to_state())

    def _read_chunks(self) -> Generator[Table]:
        feed, has_checkpoint = self._feed, self._replay_filter is not None
        self._ends = TextEnds(withholds_partial_line=has_checkpoint and not self._is_complete)
        try:
            file = OpenFile(feed.location, feed.read_options, low_latency=True, ends=self._ends)
            self._first_line_numbers = file.source.first_block.line_numbers
            self._reader = Reader(
                file, feed.read_options, like=feed.template, keep=feed.optional_names
            )
            yield from map(self._open_table, mark_new_keys(self._reader, feed.known_keys))
        except NoRowsError:
            # A run with a checkpoint may have no new rows. Otherwise the data is missing.
            if not has_checkpoint:
                raise

    def _open_table(self, table: Table) -> Table:
        """Allow ``table`` the optional columns, which the position's schema lacks."""
        return table.replace(is_open=True) if self._feed.optional_names else table


def mark_new_keys(reader: Reader, known_keys: Collection[str] | None) -> Iterator[Table]:
    """Yield the chunks of ``reader``, with a column for each JSON key outside ``known_keys``.

    The column is in the chunk in which the key first has a value. It is 1 in that row and missing
    in the others. If ``known_keys`` is None, no column is added.
    """
    key_count = 0
    for chunk in reader:
        first_rows = {
            name: row - reader.rows + len(chunk)
            for name, row in islice(reader.ignored_first_rows.items(), key_count, MAX_NEW_COLUMNS)
            if known_keys is not None and name not in known_keys
        }
        key_count = len(reader.ignored_first_rows)
        if not first_rows:
            yield chunk
            continue
        markers = np.full((len(chunk), len(first_rows)), np.nan)
        markers[list(first_rows.values()), range(len(first_rows))] = 1
        values, names = np.hstack([chunk.values, markers]), (*chunk.columns, *first_rows)
        yield Table(
            values,
            names,
            chunk.categories,
            units=chunk.units,
            is_open=True,
            times=chunk.times,
            has_declared_types=chunk.has_declared_types,
        )
