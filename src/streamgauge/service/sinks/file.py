"""The sink that appends lines to a file, each once across restarts."""

import io
import os
from pathlib import Path

from streamgauge.errors import InputError
from streamgauge.service.checkpoint import check_state
from streamgauge.service.protocol import ResultFormat, Sink
from streamgauge.storage.field_types import require
from streamgauge.storage.stored_type import State

MAX_BUFFER_BYTES = 64 << 20
"""The output that is kept in memory while the disk is full. Beyond it, the run fails."""


class FileSink[Result](Sink[Result]):
    """Appends the lines of each result to a file, after the header if the file is empty.

    The state is the file's length. A restart repeats the results after the checkpoint, and skips
    those lines that the file has beyond that length. Nothing is ever removed from the file.

    Parameters
    ----------
    path
        The file, which is created if necessary.
    result_format
        The header and the lines.
    descriptor
        An open descriptor of the file to write to. ``path`` is then only read, and the
        first run writes the header in any case.
    """

    def __init__(
        self, path: Path, result_format: ResultFormat[Result], descriptor: int | None = None
    ) -> None:
        if path.exists() and not path.is_file():
            raise InputError(f"The output file {path} is not a regular file.")
        self._path, self._format = path, result_format
        self._file = io.FileIO(path if descriptor is None else os.dup(descriptor), "a")
        self._buffer = bytearray()
        self._is_header_due = descriptor is not None or not self._get_size()
        # The byte offsets of the lines that the previous run wrote after its checkpoint.
        self._unmatched = range(0)

    def write(self, result: Result) -> None:
        content = self._format.encode_lines(result)
        if self._is_header_due:
            content, self._is_header_due = self._format.header + content, False
        self._buffer += self._skip_existing_lines(content) if self._unmatched else content
        try:
            self._write_buffer()
        except OSError:  # otherwise flush tries again, and reports it
            if len(self._buffer) > MAX_BUFFER_BYTES:
                raise

    def flush(self) -> None:
        self._write_buffer()
        os.fsync(self._file.fileno())

    def get_state(self) -> State:
        length = self._unmatched.start if self._unmatched else self._get_size()
        return {"length": length, "is_header_due": self._is_header_due}

    def restore_state(self, state: State) -> None:
        check_state(state, {"length": int, "is_header_due": bool})
        require(state["length"] >= 0, f"negative length {state['length']}")
        self._unmatched = range(state["length"], self._get_size())  # empty after a rotation
        self._is_header_due = state["is_header_due"] or not self._get_size()

    def close(self) -> None:
        self._file.close()

    def _get_size(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def _skip_existing_lines(self, content: bytes) -> bytes:
        """Return the part of ``content`` that the file lacks. Other lines may lie in between."""
        offset = 0
        with self._path.open("rb") as file:
            file.seek(self._unmatched.start)
            while self._unmatched and offset < len(content):
                line = file.readline(len(self._unmatched))
                self._unmatched = self._unmatched[len(line) :] if line else range(0)
                if content.startswith(line, offset):  # possibly a partial last line
                    offset += len(line)
                elif not line.endswith(b"\n"):
                    return b"\n" + content[offset:]
        return content[offset:]

    def _write_buffer(self) -> None:
        try:
            while self._buffer:
                del self._buffer[: self._file.write(self._buffer)]
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from None
