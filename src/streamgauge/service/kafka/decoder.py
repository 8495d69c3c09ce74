"""Conversion of messages to tables by the JSON Lines reader, so that both type values alike."""

import re
from collections.abc import Iterator

from streamgauge.data import Reader
from streamgauge.data.formats.jsonl import JsonLinesSource
from streamgauge.data.reader.open_file import OpenFile
from streamgauge.errors import InputError, prefix_errors
from streamgauge.service.feed import Feed
from streamgauge.service.kafka.messages import OFFSET, PARTITION, Messages
from streamgauge.service.sources.file import mark_new_keys
from streamgauge.tabular.column_names import find_column
from streamgauge.tabular.table import Table

_LINE_REFERENCE = re.compile(r"(?<=: )(Line|In line) (\d+)")


class _MessageLines:
    """The input of `JsonLinesSource`, in which each message is a line."""

    def __init__(self) -> None:
        self.line_number = self.first_line = 1
        self.messages = Messages.from_values()

    def read_chunk(self) -> str:
        self.first_line = self.line_number
        self.line_number += len(self.messages)
        return self.messages.to_lines()

    read_head = read_chunk


class MessageDecoder:
    """Decodes the messages of ``feed``.

    Attributes
    ----------
    is_resumed
        Whether earlier messages were read. If not, the first ones must have a column of
        the template, which detects a wrong topic.
    """

    def __init__(self, feed: Feed) -> None:
        self._feed, self.is_resumed = feed, False
        self._lines = _MessageLines()
        self._reader: Reader | None = None
        self._tables = self._read_tables()
        self._locations: dict[int, str] = {}

    @property
    def bad_row_count(self) -> int:
        """The number of malformed messages that were read as missing values."""
        return 0 if self._reader is None else self._reader.bad_row_count

    def get_notes(self) -> list[str]:
        """Return the reader's messages about the rows so far."""
        return [] if self._reader is None else list(map(self._locate, self._reader.notes))

    def decode(self, messages: Messages) -> Iterator[Table]:
        """Yield one row for each of ``messages``, up to an error."""
        self._lines.messages, remaining_count = messages, len(messages)
        while remaining_count:
            try:
                table = next(self._tables)
            except InputError as error:
                raise InputError(self._locate(str(error))) from None
            if self.bad_row_count and not self._locations:
                self.get_notes()  # records the location of the first bad row
            remaining_count -= len(table)
            yield table

    def _read_tables(self) -> Iterator[Table]:
        feed = self._feed
        with prefix_errors(feed.location):
            source = JsonLinesSource(self._lines, feed.read_options)
        names = [str(name) for name in feed.template.columns]
        has_match = any(find_column(name, source.names) for name in names)
        if not has_match and (self.is_resumed or not source.names):
            for name in names:
                source.add_column(name)
        file = OpenFile(feed.location, feed.read_options, source=source)
        self._reader = Reader(file, feed.read_options, like=feed.template, keep=feed.optional_names)
        yield from mark_new_keys(self._reader, feed.known_keys)

    def _locate(self, text: str) -> str:
        """Replace the line number in ``text`` with the partition and offset of its message."""

        def describe_line(match: re.Match[str]) -> str:
            line_number, fields = int(match[2]), self._lines.messages.fields
            if 0 <= (index := line_number - self._lines.first_line) < len(fields):
                location = f"partition {fields[index, PARTITION]}, offset {fields[index, OFFSET]}"
                self._locations[line_number] = location
            prefix = "The" if match[1] == "Line" else "In the"
            return f"{prefix} message at {self._locations.get(line_number, 'an earlier offset')}"

        located = _LINE_REFERENCE.sub(describe_line, text, count=1)
        return located.replace(", as JSON Lines requires", " in UTF-8")
