"""Timing one piece of work beside its peer."""

import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@dataclass(frozen=True)
class Timing:
    """Seconds per unit of the same work, for us and for the peer."""

    work: str
    peer: str
    ours: float
    theirs: float
    unit: str = "row"
    target: float | None = None

    @property
    def ratio(self):
        return self.theirs / self.ours


def measure_seconds(work, *, per=1, repeats=3, warm=True):
    """The best wall-clock time of ``work()``, divided by ``per``. A first call compiles."""
    if warm:
        work()
    best = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        best = min(best, time.perf_counter() - start)
    return best / per


def prepare_python_process(*arguments, **options):
    """Return work that runs a new Python process to its end."""
    line = [sys.executable, *map(str, arguments)]
    return lambda: subprocess.run(line, check=True, capture_output=True, **options)


def prepare_command(*arguments, **options):
    """Return work that runs one whole ``streamgauge`` command."""
    return prepare_python_process("-m", "streamgauge", *arguments, **options)
