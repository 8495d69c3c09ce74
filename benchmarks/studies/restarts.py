"""``kill -9`` at random moments: is the output that of one uninterrupted run, byte for byte?

Run with ``python -m benchmarks.studies.restarts``. Each command reads a feed that grows by random
numbers of bytes, so most runs end in a partial line. Its standard output is appended to a file.
The seed fixes the feeds and the kill delays; the scheduler decides where each kill falls.
"""

import contextlib
import io
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

from streamgauge.cli import main as run_command
from tests.service.crashes import TRANSPORTS, CrashingCommand, create_arguments

KILL_COUNT, ROW_COUNT = 50, 20_000


def measure_restarts(command, transport, directory, seed):
    arguments, feed = create_arguments(command, directory, ROW_COUNT, seed)
    (directory / "whole.csv").write_bytes(feed)
    with (
        contextlib.redirect_stdout(io.StringIO()) as output,
        contextlib.redirect_stderr(io.StringIO()),
    ):
        run_command([*map(str, arguments), str(directory / "whole.csv")])
    expected = output.getvalue().encode()
    runs = CrashingCommand(arguments, directory, transport)
    runs.run_with_kills(feed, KILL_COUNT, np.random.default_rng(seed))
    return (
        runs.kill_count,
        runs.unsaved_output_count,
        f"{runs.count_saved_rows():,} of {ROW_COUNT:,}",
        f"{len(expected.splitlines()):,}",
        "yes" if runs.output == expected else "NO",
        len(list(directory.glob(".*.part"))),
    )


def main():
    print(
        "| Command | Feed | Kills | Kills after unsaved output | Rows counted | Lines "
        "| Identical output | Partial files |\n|---|---|--:|--:|--:|--:|---|--:|"
    )
    for seed, (command, transport) in enumerate(product(("drift", "route"), TRANSPORTS)):
        with tempfile.TemporaryDirectory() as directory:
            cells = measure_restarts(command, transport, Path(directory), seed)
        print("|", " | ".join(map(str, (f"`{command}`", transport, *cells))), "|", flush=True)


if __name__ == "__main__":
    main()
