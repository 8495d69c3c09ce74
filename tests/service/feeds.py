"""Generated feeds, and commands in other processes, for the tests of the connectors."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np

TIMEOUT_SECONDS = 300


def create_rows(row_count, change_rows=(), seed=1):
    """Return rows of the columns a and b. Column a shifts at each of ``change_rows``."""
    values = np.random.default_rng(seed).normal(size=(row_count, 2))
    for row in change_rows:
        values[row:, 0] += 4
    return [{"a": a, "b": b} for a, b in values.round(4).tolist()]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def parse_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def wait_until(condition):
    """Return the first true result of ``condition``."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "timeout"
        time.sleep(0.05)
    return result


@contextmanager
def start_command(*arguments, **options):
    """Run a command in another process, which is killed at the end of the block."""
    command = [sys.executable, "-m", "streamgauge", *map(str, arguments)]
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()
