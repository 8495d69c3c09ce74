"""The sink that prints results to standard output."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from streamgauge.service.console import print_bytes
from streamgauge.service.protocol import ResultFormat, Sink
from streamgauge.service.sinks.file import FileSink


class StdoutSink[Result](Sink[Result]):
    """Prints the header once, and then the lines of each result."""

    def __init__(self, result_format: ResultFormat[Result]) -> None:
        self._encode_lines, self._pending_header = result_format.encode_lines, result_format.header

    def write(self, result: Result) -> None:
        header, self._pending_header = self._pending_header, b""
        print_bytes(header + self._encode_lines(result))


def create_stdout_sink[Result](
    result_format: ResultFormat[Result], *, has_checkpoint: bool
) -> Sink[Result]:
    """Return a `FileSink` if a restart can read back standard output, as after ``>>`` on Linux."""
    with suppress(OSError):  # a stream without a descriptor
        descriptor = sys.stdout.fileno()
        path = Path(f"/proc/self/fd/{descriptor}").readlink()
        if has_checkpoint and path.is_file() and os.access(path, os.R_OK):
            return FileSink(path, result_format, descriptor)
    return StdoutSink(result_format)
