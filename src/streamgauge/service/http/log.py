"""The write-ahead log: one line with a checksum for each accepted request."""

import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from streamgauge.errors import InputError
from streamgauge.storage.atomic import write_atomically

HEADER = b"streamgauge-log 1\n"


class LogFailedError(Exception):
    """The content of the log on disk is unknown, so nothing more may be acknowledged."""


class LogRecord(NamedTuple):
    """An accepted request. ``offset`` is the start of its line, and ``payload`` is JSON."""

    offset: int
    sequence: int
    kind: bytes
    payload: bytes


class WriteAheadLog:
    """An append-only file. `read_records` must be consumed before the first `append_record`.

    Attributes
    ----------
    size
        The length of the valid content, in bytes.
    is_synced
        Whether all of it has reached the disk, and not only the operating system.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.is_synced = path, False
        self._file = path.open("ab", buffering=0)
        self.size = self._file.tell()

    @staticmethod
    def create_file(path: Path) -> None:
        """Create a log without records."""
        write_atomically(path, HEADER)

    def read_records(self) -> Iterator[LogRecord]:
        """Yield the records, and remove a torn end. Reject damage before a valid record."""
        with self.path.open("rb") as file:
            if file.readline() != HEADER:
                raise InputError(
                    f"{self.path} is damaged, or was written by a later release: its first line "
                    f"is not {HEADER.decode().strip()!r}."
                )
            offset = len(HEADER)
            for line_number, line in enumerate(file, 2):
                if not _is_valid(line):
                    if any(map(_is_valid, file)):
                        raise InputError(
                            f"Line {line_number:,} of {self.path} is damaged. Restore the file, or "
                            "delete that line and all later ones to lose their requests."
                        )
                    self.truncate_file(offset)
                    return
                _, sequence, kind, payload = line.split(b" ", 3)
                yield LogRecord(offset, int(sequence), kind, payload)
                offset += len(line)

    def append_record(self, sequence: int, kind: bytes, payload: bytes) -> None:
        """Pass a record to the operating system. After an `OSError`, the log is unchanged."""
        content = b"%d %b %b\n" % (sequence, kind, payload)
        line = b"%08x %b" % (zlib.crc32(content), content)
        try:
            written = self._file.write(line)
            while written < len(line):
                written += self._file.write(line[written:])
        except OSError:
            self.truncate_file(self.size)
            raise
        self.size, self.is_synced = self.size + written, False

    def sync_file(self) -> None:
        """Wait until the records are on the disk."""
        if not self.is_synced:
            try:
                os.fsync(self._file.fileno())
            except OSError as error:  # a second call could succeed without having written them
                raise LogFailedError(f"Cannot sync {self.path}: {error.strerror}.") from error
            self.is_synced = True

    def truncate_file(self, size: int = len(HEADER)) -> None:
        """Remove the records from the offset ``size`` on; by default, all of them."""
        try:
            self._file.truncate(size)
        except OSError as error:
            raise LogFailedError(f"Cannot truncate {self.path}: {error.strerror}.") from error
        self.size, self.is_synced = size, False
        self.sync_file()

    def close(self) -> None:
        """Close the file."""
        self._file.close()


def _is_valid(line: bytes) -> bool:
    return line[:9] == b"%08x " % zlib.crc32(line[9:]) and line.endswith(b"\n")
