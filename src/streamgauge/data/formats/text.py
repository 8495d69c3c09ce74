"""Incremental decoding of a byte stream into chunks of complete lines."""

import codecs
import gzip
import io
import json
import re
import select
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from streamgauge.data.formats.decoding import Transcoder, count_byte, decode_text
from streamgauge.data.formats.source import HEAD_LINES
from streamgauge.data.parsing.options import ReadOptions
from streamgauge.errors import InputError, NoRowsError

CHUNK_BYTES = 4 << 20
MAX_LINE_LENGTH = 4 << 20
"""The maximum number of characters in one line."""

_HEAD_BYTES = 1 << 20
_PIPE_READ_BYTES = 1 << 16
_MIN_BACKLOG_BYTES = 1 << 12
_READ_TIMEOUT_SECONDS = 0.05
_ARFF_START = re.compile(rb"(\s*+%.*+\n)*+\s*@relation", re.I)
_GZIP_MAGIC = b"\x1f\x8b"


@dataclass
class TextEnds:
    """The first lines of a text stream and its partial last line, which `TextInput` records.

    Attributes
    ----------
    withholds_partial_line
        Whether a last line without a line break is recorded instead of read, since its writer may
        not have finished it.
    partial_line, partial_line_number
        That line and its one-based number, once the end of the stream is reached.
    head
        About the first `_HEAD_BYTES` characters that were read.
    """

    withholds_partial_line: bool
    partial_line: str | None = None
    partial_line_number: int = 0
    head: io.StringIO = field(default_factory=io.StringIO)

    def get_head_lines(self) -> list[str]:
        """Return the complete lines in ``head``."""
        return self.head.getvalue().split("\n")[:-1]


class TextInput:
    """A buffered text stream, optionally gzip-compressed.

    An error in the stream, such as an invalid byte, is raised after the lines before it are read.
    The first lines and a partial last line are recorded in ``ends``.

    Attributes
    ----------
    is_live
        Whether reads return the lines that have arrived instead of waiting for a full chunk.
    prefix
        The first 100 characters after leading whitespace, for format detection.
    is_arff
        Whether the first line that is not a ``%`` comment declares an ARFF relation.
    line_number
        The one-based number of the next line.
    byte_count
        The number of bytes taken from the stream, including those that are still buffered.
    """

    def __init__(
        self,
        stream: Any,
        options: ReadOptions,
        *,
        is_live: bool,
        ends: TextEnds | None = None,
    ) -> None:
        self.is_live = is_live
        self.line_number, self.byte_count = 1, 0
        self._stream, self._ends = stream, ends
        self._withholds_partial_line = ends is not None and ends.withholds_partial_line
        self._at_eof = False
        self._error: InputError | None = None
        if hasattr(stream, "peek") and stream.peek(2).startswith(_GZIP_MAGIC):
            self._stream, self.is_live = gzip.GzipFile(fileobj=stream), False
        head = self._read_bytes(_HEAD_BYTES)
        self._transcoder = Transcoder(head, options)
        self._buffer = b""  # in UTF-8, which the scanners read without a copy
        self._append_to_buffer(head)
        self._buffer = self._buffer.removeprefix(codecs.BOM_UTF8)
        while not (self._at_eof or (self._decode_prefix() and b"\n" in self._buffer.lstrip())):
            self._fill_buffer()
        if self._error and self._buffer.count(b"\n") < 2:  # too few lines to detect the format
            raise self._error
        self.is_arff = _ARFF_START.match(self._buffer) is not None
        self.prefix = self._decode_prefix()
        if not self.prefix:
            raise NoRowsError("The input is empty.")

    @property
    def is_exhausted(self) -> bool:
        """Whether the last non-blank line has been read."""
        return self._at_eof and not (self._error or self._decode_prefix())

    def is_ready(self) -> bool:
        """Return whether `read_chunk` would return without waiting for the writer."""
        if not self.is_live:
            return True
        if not self._at_eof and b"\n" not in self._buffer and _wait_until_readable(self._stream, 0):
            self._fill_buffer()
        return b"\n" in self._buffer

    def read_head(self) -> str:
        """Read up to `HEAD_LINES` lines; from a live stream, only those that have arrived."""
        length, line_count = _measure_lines(self._buffer, HEAD_LINES)
        while line_count < HEAD_LINES and not (self._at_eof or self.is_live):
            if len(self._buffer) > 2 * CHUNK_BYTES and line_count:
                break
            self._fill_buffer()
            length, line_count = _measure_lines(self._buffer, HEAD_LINES)
        return decode_text(self._consume_buffer(length))

    def read_chunk(self) -> str:
        """Read the next complete lines. Return ``""`` at the end of the input."""
        return decode_text(self.read_encoded_chunk())

    def read_encoded_chunk(self) -> bytes:
        """Read what `read_chunk` would, in UTF-8."""
        while not self._at_eof and (
            b"\n" not in self._buffer or (not self.is_live and len(self._buffer) < _HEAD_BYTES)
        ):
            self._fill_buffer()
        if self._error and not self._buffer:
            raise self._error
        return self._consume_buffer(self._buffer.rfind(b"\n") + 1)

    def read_line(self) -> str:
        """Read one line. Return ``""`` at the end of the input."""
        while not self._at_eof and b"\n" not in self._buffer:
            self._fill_buffer()
        return decode_text(self._consume_buffer(self._buffer.find(b"\n") + 1))

    def read_lines_through(self, keyword: str) -> Iterator[tuple[int, str]]:
        """Yield numbered lines, up to the first that starts with ``keyword`` in any case."""
        pattern = re.compile(rf"^[ \t]*{re.escape(keyword)}\b.*\n".encode(), re.I | re.M)
        while True:
            match = pattern.search(self._buffer)
            length = match.end() if match else self._buffer.rfind(b"\n") + 1
            first_line, text = self.line_number, decode_text(self._consume_buffer(length))
            yield from enumerate(text.split("\n")[:-1], first_line)
            if self._error and not match:
                raise self._error
            if match or self._at_eof:
                return
            self._fill_buffer()

    def _decode_prefix(self) -> str:
        start = self._buffer.lstrip()[:_PIPE_READ_BYTES]
        return start.decode(errors="ignore").lstrip()[:100]

    def _consume_buffer(self, length: int) -> bytes:
        content, self._buffer = self._buffer[:length], self._buffer[length:]
        self.line_number += count_byte(content, b"\n")
        if self._ends and self._ends.head.tell() < _HEAD_BYTES:
            self._ends.head.write(decode_text(content)[:_HEAD_BYTES])
        return content

    def _fill_buffer(self) -> None:
        last_line = self._buffer[self._buffer.rfind(b"\n") + 1 :]
        if len(last_line) >= MAX_LINE_LENGTH and len(decode_text(last_line)) >= MAX_LINE_LENGTH:
            self._stop_at_last_line(f"is longer than the limit of {MAX_LINE_LENGTH:,} characters.")
        else:
            self._append_to_buffer(self._read_bytes(CHUNK_BYTES))

    def _append_to_buffer(self, data: bytes) -> None:
        # A partial last line may end inside a character.
        is_final = self._at_eof and not (self._withholds_partial_line or self._error)
        content, is_valid = self._transcoder.convert(data, is_final=is_final)
        self._buffer += content
        self.byte_count += len(data)
        if not is_valid:
            self._stop_at_last_line(
                f"is not {self._transcoder.name} text. Correct it, or specify the encoding, for "
                "example --encoding cp1252."
            )
        if self._at_eof:
            self._end_last_line()

    def _stop_at_last_line(self, problem: str) -> None:
        """End the input before the incomplete line in the buffer, with an error about it."""
        self._buffer += self._transcoder.flush_carriage_return()
        self._buffer = self._buffer[: self._buffer.rfind(b"\n") + 1]
        line_number = self.line_number + self._buffer.count(b"\n")
        self._error, self._at_eof = InputError(f"Line {line_number} {problem}"), True

    def _end_last_line(self) -> None:
        """Complete or remove a last line that has no line break."""
        self._buffer += self._transcoder.flush_carriage_return()
        if not self._buffer or self._buffer.endswith(b"\n"):
            return
        ends = self._ends if self._withholds_partial_line else None
        length = self._buffer.rfind(b"\n") + 1
        last_line = decode_text(self._buffer[length:])
        if self._error:
            self._buffer = self._buffer[:length]
        elif ends and last_line.strip() and not _is_json_object(last_line):
            self._buffer = self._buffer[:length]
            ends.partial_line = last_line
            ends.partial_line_number = self.line_number + self._buffer.count(b"\n")
        else:
            self._buffer += b"\n"

    def _read_bytes(self, size: int) -> bytes:
        if self.is_live:
            return self._read_available_bytes(size)
        parts, length = [], 0
        try:
            while length < size and (part := self._stream.read1(size - length)):
                parts.append(part)
                length += len(part)
            if length >= size:  # a buffer that ends with a line is consumed without a copy
                parts.append(self._stream.readline(_PIPE_READ_BYTES))
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            self._error = InputError(f"The gzip data is corrupt or truncated: {error}.")
            if not isinstance(error, EOFError):  # the bytes so far may be wrong
                parts.clear()
        self._at_eof = length < size or self._error is not None
        return b"".join(filter(None, parts))  # a single part is not copied

    def _read_available_bytes(self, size: int) -> bytes:
        """Block until data arrives, then read what is available, up to about ``size`` bytes."""
        data, deadline = bytearray(), 0.0
        while not data or (
            len(data) < size
            and _wait_until_readable(self._stream, max(deadline - time.monotonic(), 0))
        ):
            if not (received := self._stream.read1(_PIPE_READ_BYTES)):
                self._at_eof = True
                break
            data += received
            # A large write indicates a backlog. Wait briefly, since large chunks parse faster.
            if not deadline and len(data) >= _MIN_BACKLOG_BYTES:
                deadline = time.monotonic() + _READ_TIMEOUT_SECONDS
        return bytes(data)


def _measure_lines(content: bytes, max_count: int) -> tuple[int, int]:
    """Return the total length and the number of the first complete lines, up to ``max_count``."""
    length = line_count = 0
    while line_count < max_count and (stop := content.find(b"\n", length) + 1):
        length, line_count = stop, line_count + 1
    return length, line_count


def _is_json_object(line: str) -> bool:
    """Return whether ``line`` is a JSON object, which cannot be the start of a longer row."""
    try:
        return isinstance(json.loads(line), dict)
    except ValueError, RecursionError:
        return False


def _wait_until_readable(stream: Any, timeout: float) -> bool:
    """Return whether ``stream`` becomes readable within ``timeout`` seconds."""
    try:
        return bool(select.select([stream], [], [], timeout)[0])
    except OSError:  # no file descriptor, or a pipe on Windows
        return False
