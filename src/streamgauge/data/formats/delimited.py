"""CSV and other delimiter-separated text.

Python's csv module and `parse_number` define the result. As a fast path, a compiled scanner parses
the regular chunks of a large input on several threads. A chunk that it rejects goes to the csv
module.
"""

import csv
import math
import os
import re
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from streamgauge.data.formats.csv_syntax import QUOTE, CsvSyntax
from streamgauge.data.formats.decoding import count_byte, decode_text, encode_text
from streamgauge.data.formats.dialect import (
    add_row_name_header,
    detect_separator,
    merge_comment_markers,
)
from streamgauge.data.formats.empty_rows import EmptyRowRun
from streamgauge.data.formats.header import HEADER_SEARCH_ROWS, NumberedRow, split_header
from streamgauge.data.formats.rows import build_block, is_blank_row
from streamgauge.data.formats.source import BlockRequest, CellBlock, TableSource
from streamgauge.data.formats.text import TextInput
from streamgauge.data.parsing.bad_rows import BadRowHandler
from streamgauge.data.parsing.options import ReadOptions
from streamgauge.errors import InputError
lazy from streamgauge.data.formats.scanning.data_rows import scan_data_rows

MIN_SCANNED_CHUNK_LENGTH = 1 << 12
"""The number of characters from which a chunk is worth the transfer to another thread."""

_THREAD_COUNT = min(os.cpu_count() or 1, 4)


class DelimitedSource(TableSource):
    """Text with one row per line and a separator between cells."""

    decimal: str | None = None

    def __init__(self, text: TextInput, separator: str, options: ReadOptions) -> None:
        super().__init__(options)
        self.names = []
        self._text, self._syntax = text, CsvSyntax(separator, options.quotes)
        self._empty_rows = EmptyRowRun(text.is_live)
        self.default_decimal = None if separator == ";" else "."
        self.may_group_with_points = separator != ","

    @classmethod
    def from_text(cls, text: TextInput, options: ReadOptions) -> Self:
        """Create a source, detecting the separator and the header from the first lines."""
        declared = re.match(r"sep=([,;|:\t])", text.prefix)  # Excel's separator declaration
        while declared and not text.read_line().strip():
            pass
        first_line, head = text.line_number, text.read_head()
        while text.is_live and head.strip().count("\n") < 1 and (chunk := text.read_chunk()):
            head += chunk  # header detection needs a second row
        head = add_row_name_header(head)
        separator = options.separator or (declared[1] if declared else detect_separator(head))
        source = cls(text, separator, options)
        head = source._complete_last_row(head)
        rows = source._parse_rows(head, first_line, HEADER_SEARCH_ROWS)
        is_complete = len(rows) < HEADER_SEARCH_ROWS or source.bad_rows.fatal_error is not None
        if separator == " ":
            merge_comment_markers(rows)
        try:
            source.names, rows = split_header(rows, options.header, source.notes)
        except InputError:
            source.bad_rows.raise_fatal_error()  # the probable cause
            raise
        # With skip_bad_rows, parse again: the known column count reveals more stray quotes.
        if rows and (options.skip_bad_rows or not is_complete):
            data_line = rows[0][0]
            source.first_block = source._read_first_block(
                head.split("\n", data_line - first_line)[-1], data_line, options
            )
        else:
            source.first_block = build_block(rows, source, is_last=text.is_exhausted)
        return source

    def read_remaining_blocks(
        self, get_request: Callable[[], BlockRequest]
    ) -> Generator[CellBlock]:
        pending: deque[tuple[bytes, int, Future[CellBlock | None] | None]] = deque()
        with ThreadPoolExecutor(_THREAD_COUNT) as executor:
            read_error, prefetch_count = None, _THREAD_COUNT * get_request().prefetches
            while True:
                first_line = self._text.line_number
                try:
                    chunk = self._read_complete_rows()
                except InputError as error:  # the pending chunks precede it
                    chunk, read_error = b"", error
                if chunk:
                    future = None
                    if self._should_scan_rows(chunk):
                        lines = range(first_line, self._text.line_number)
                        future = executor.submit(
                            scan_data_rows, chunk, lines, get_request(), self.names, self._syntax
                        )
                    pending.append((chunk, first_line, future))
                max_pending = prefetch_count if chunk and self._text.is_ready() else 0
                while len(pending) > max_pending:
                    oldest_chunk, first_line, future = pending.popleft()
                    block = None if self._empty_rows.count else future and future.result()
                    is_last = self._text.is_exhausted and not pending
                    yield block or build_block(
                        self._parse_rows(decode_text(oldest_chunk), first_line),
                        self,
                        is_last=is_last,
                    )
                if read_error:
                    raise read_error
                if not chunk:
                    return

    def _read_first_block(self, chunk: str, first_line: int, options: ReadOptions) -> CellBlock:
        """Read the data rows of the head, disregarding what the search for the header found."""
        self.bad_rows = BadRowHandler(options.skip_bad_rows)
        self._empty_rows = EmptyRowRun(self._text.is_live)
        if self._should_scan_rows(chunk):
            content, lines = encode_text(chunk), range(first_line, self._text.line_number)
            columns = range(len(self.names))
            request = BlockRequest(columns, frozenset(columns), ".", keeps_text=True)
            if block := scan_data_rows(content, lines, request, self.names, self._syntax):
                return block
        rows = self._parse_rows(chunk, first_line)
        return build_block(rows, self, is_last=self._text.is_exhausted)

    def _should_scan_rows(self, chunk: str | bytes) -> bool:
        is_large_input = self.should_scan(chunk, self._text.byte_count)
        return is_large_input and len(chunk) >= MIN_SCANNED_CHUNK_LENGTH

    def _parse_rows(
        self, chunk: str, first_line: int, min_rows: float = math.inf
    ) -> list[NumberedRow]:
        """Parse with the csv module, restarting at the next line after each malformed row.

        Stop early once there are ``min_rows`` rows.
        """
        lines, rows, index = self._syntax.split_lines(chunk), list[NumberedRow](), 0
        while index < len(lines):
            offset = index
            reader = self._syntax.create_reader(map(lines.__getitem__, range(offset, len(lines))))
            try:
                for cells in reader:
                    end = offset + reader.line_num
                    if end - index > 1 and self._syntax.has_stray_quote(
                        lines[index:end], cells, self.names
                    ):
                        break
                    # In a single-column table, a missing value is written as "".
                    if not is_blank_row(cells) or lines[index] == '""\n':
                        if self._empty_rows.count:
                            rows += self._empty_rows.end_run()
                        rows.append((first_line + index, cells))
                    elif len(cells) > 1 and (rows or self.names):
                        rows += self._empty_rows.add_row(first_line + index, cells)
                    index = end
                    if len(rows) >= min_rows:
                        return rows
                else:
                    break
                problem = "a quote that is not closed in that line and encloses the following rows"
            except csv.Error:
                problem = (
                    "a quote that is never closed, or a cell longer than the limit of "
                    f"{csv.field_size_limit():,} characters"
                )
            line_number, index = first_line + index, index + 1
            self.bad_rows.report_rows(
                line_number,
                f"Line {line_number} has {problem}. Correct it, or specify whether quotes enclose "
                "cells: --quotes or --no-quotes.",
            )
            rows.append((line_number, []))
            if self.bad_rows.fatal_error:
                break
        return rows

    def _read_complete_rows(self) -> bytes:
        chunk, quote = self._text.read_encoded_chunk(), QUOTE.encode()
        if quote in chunk and count_byte(chunk, quote) % 2:
            return encode_text(self._complete_last_row(decode_text(chunk)))
        return chunk

    def _complete_last_row(self, chunk: str) -> str:
        """Append lines while ``chunk`` ends inside a quoted cell.

        `_parse_rows` reports a quote that remains open.
        """
        if QUOTE not in chunk or chunk.count(QUOTE) % 2 == 0:
            return chunk
        incomplete_row = self._syntax.find_incomplete_row(chunk)
        while 0 < len(incomplete_row) <= csv.field_size_limit():
            # With skip_bad_rows, a truncated row must not block a live feed.
            is_truncated = self.bad_rows.skip and not self._text.is_ready()
            if is_truncated or not (line := self._text.read_line()):
                break
            chunk, incomplete_row = chunk + line, incomplete_row + line
            if QUOTE in line:
                incomplete_row = self._syntax.find_incomplete_row(incomplete_row)
        return chunk
