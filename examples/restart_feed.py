"""Run ``streamgauge drift`` on a log as it grows, and get each event once.

python examples/restart_feed.py

The same from a shell, for example in a cron job:
streamgauge drift reference.csv log.csv --checkpoint state.sg --output-file events.txt
"""

import tempfile
from pathlib import Path

import numpy as np

from streamgauge.cli import main


def format_rows(values):
    return "load,temperature\n" + "".join(f"{a:.3f},{b:.3f}\n" for a, b in values)


random = np.random.default_rng(0)
readings = random.normal(size=(2000, 2))
readings[700:, 0] += 4
content = format_rows(readings)

with tempfile.TemporaryDirectory() as directory:
    reference, log, state, events = (
        Path(directory, name) for name in ("reference.csv", "log.csv", "state.sg", "events.txt")
    )
    reference.write_text(format_rows(random.normal(size=(1000, 2))))
    arguments = ["drift", reference, log, "--checkpoint", state, "--output-file", events]
    for length in (5000, 15_000, len(content)):  # the first two end inside a line
        log.write_text(content[:length])
        main([str(argument) for argument in arguments])
    print(events.read_text(), end="")
