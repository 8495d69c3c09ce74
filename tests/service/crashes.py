"""Runs of a command that SIGKILL ends at random moments, while its feed grows.

Each run is a fork of this process, so the kills fall in the work and not in the imports.
"""

import os
import signal
import sys
import time
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Thread

import numpy as np

import streamgauge as sg
from streamgauge.cli import main

TRANSPORTS = ("file", "replayed pipe", "resumed pipe")
_PIPE_WRITE_BYTES, _PIPE_PAUSE_SECONDS = 3000, 0.002


def create_arguments(command, directory, row_count, seed=0):
    """Write the inputs of ``drift`` or ``route``. Return its arguments up to FEED, and the feed."""
    rng = np.random.default_rng(seed)

    def format_rows(values, header="a,b,c"):
        return "\n".join([header, *(",".join(map(str, row)) for row in values.round(4)), ""])

    means = 4 * (np.arange(row_count) // 730 % 3)[:, np.newaxis] * [1, 0, 1]
    feed = format_rows(rng.normal(means)).encode()
    if command == "drift":
        (directory / "reference.csv").write_text(format_rows(rng.normal(size=(1000, 3))))
        return ["drift", "--json", "--relearn-rows", "300", directory / "reference.csv"], feed
    arguments = ["route", "--target", "y", "--learner", "rls"]
    for mean in (0, 4):
        X = rng.normal([mean, 0, mean], size=(400, 3))
        path = directory / f"concept{mean}.csv"
        path.write_text(format_rows(np.c_[X, X @ [1, mean, 2]], "a,b,c,y"))
        arguments += ["--concept", f"mean{mean}={path}"]
    return arguments, feed


@dataclass
class CrashingCommand:
    """A command with a checkpoint in ``directory``, whose output is appended to a file.

    A replayed pipe sends the feed from its start. A resumed pipe sends only the rows that the
    checkpoint lacks.
    """

    arguments: list
    directory: Path
    transport: str
    kill_count: int = field(default=0, init=False)
    unsaved_output_count: int = field(default=0, init=False)

    @property
    def output(self):
        return (self.directory / "output").read_bytes()

    def count_saved_rows(self):
        if not (self.directory / "state.sg").exists():
            return 0
        state = sg.load(self.directory / "state.sg")
        if "detector" in state:
            return state["detector"].rows
        return state["routing_state"].received_count

    def run_with_kills(self, feed, kill_count, rng):
        """Kill up to ``kill_count`` runs on growing parts of ``feed``, then run to its end."""
        seconds = 0.05
        for length in np.sort(rng.integers(len(feed), size=kill_count)):
            # Repeat each part until a kill hits, and adapt the delays to the duration of a run.
            while (duration := self.run(feed[:length], rng.uniform(0, seconds))) is not None:
                seconds = duration
            seconds *= 1.5
        self.run(feed, is_last=True)

    def run(self, feed, kill_delay=None, *, is_last=False):
        """Run on ``feed``. Return the duration in seconds, or None if the run was killed."""
        header, _, rows = feed.partition(b"\n")
        if self.transport == "resumed pipe" and rows:
            feed = header + b"\n" + rows.split(b"\n", self.count_saved_rows())[-1]
        (self.directory / "feed.csv").write_bytes(feed)
        read_end, write_end = os.pipe()
        start_time = time.monotonic()
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            if not (pid := os.fork()):
                self._run_child(read_end, write_end, is_last)
        os.close(read_end)
        writer = Thread(target=_write_slowly, args=(write_end, feed * (self.transport != "file")))
        writer.start()
        while not (exited := os.waitpid(pid, os.WNOHANG))[0]:
            if kill_delay is not None and time.monotonic() - start_time > kill_delay:
                os.kill(pid, signal.SIGKILL)
            time.sleep(0.001)
        writer.join()
        status = os.waitstatus_to_exitcode(exited[1])
        assert status in (0, -signal.SIGKILL), (self.directory / "log").read_text()
        if status == 0:
            return time.monotonic() - start_time
        self.kill_count += 1
        if (self.directory / "state.sg").exists():
            length = sg.load(self.directory / "state.sg")["sinks"]["stdout"]["length"]
            self.unsaved_output_count += len(self.output) > length
        return None

    def _run_child(self, read_end, write_end, is_last):
        status = 1
        try:
            os.close(write_end)
            sys.stdin = os.fdopen(read_end)
            sys.stdout = (self.directory / "output").open("a")
            sys.stderr = (self.directory / "log").open("w")
            arguments = [
                *self.arguments,
                self.directory / "feed.csv" if self.transport == "file" else "-",
                *("--checkpoint", self.directory / "state.sg"),
                *["--finish"] * is_last,
            ]
            status = main([*map(str, arguments)])
        finally:
            os._exit(status)


def _write_slowly(descriptor, content):
    with suppress(BrokenPipeError):
        for start in range(0, len(content), _PIPE_WRITE_BYTES):
            os.write(descriptor, content[start : start + _PIPE_WRITE_BYTES])
            time.sleep(_PIPE_PAUSE_SECONDS)
    os.close(descriptor)
