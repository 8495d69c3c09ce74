"""The command-line interface. Commands use lazy imports, so ``--help`` loads no heavy library."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import TextIO

from cyclopts import App, CycloptsError, Parameter

from streamgauge.cli.compare import compare
from streamgauge.cli.detectors import detectors
from streamgauge.cli.drift import drift
from streamgauge.cli.performance import performance
from streamgauge.cli.predict import predict
from streamgauge.cli.race import race
from streamgauge.cli.rank import rank
from streamgauge.cli.reproduce import reproduce_app
from streamgauge.cli.route import route
from streamgauge.cli.serve import serve
from streamgauge.cli.train import train
from streamgauge.errors import InputError
from streamgauge.version import __version__
lazy from streamgauge.service.console import print_note

EXIT_INVALID_INPUT = 2
EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141

app = App(
    name="streamgauge",
    help="Compare online learners, monitor feeds and deployed models, and serve predictions.",
    version=__version__,
    help_format="plaintext",  # importing the Markdown parser takes 40 ms
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for command in (compare, rank, drift, performance, detectors, race, route, train, predict, serve):
    app.command(command, help_format="markdown")  # which rewraps the lines of a docstring
app.command(reproduce_app)


def run() -> int:
    """Run `main` as the process entry point, with less garbage collection at import and exit."""
    gc.set_threshold(500_000)
    status = main()
    if error := _flush_stream(sys.stdout):
        status = status or _report_error(error)
    _flush_stream(sys.stderr)
    gc.freeze()
    return status


def _flush_stream(stream: TextIO) -> OSError | None:
    """Flush ``stream`` for the last time, and return the error of a closed pipe or a full disk."""
    try:
        stream.flush()
    except OSError as error:
        # Python flushes again at exit, where the same error would replace the exit status.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return error
    return None


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in ``arguments``, by default ``sys.argv``, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Names from the input may contain characters that the terminal cannot encode.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(app(arguments, exit_on_error=False) or 0)
    except CycloptsError:  # cyclopts has already printed the message
        return EXIT_INVALID_INPUT
    except (InputError, OSError) as error:
        return _report_error(error)
    except KeyboardInterrupt:
        print_note("Interrupted.")
        return EXIT_INTERRUPTED


def _report_error(error: InputError | OSError) -> int:
    """Print ``error`` unless the reader of the output has left, and return the exit status."""
    if isinstance(error, BrokenPipeError):
        return EXIT_BROKEN_PIPE
    print_note(f"Error: {error}")
    return EXIT_INVALID_INPUT
