"""Monitor a sensor feed row by row, across a restart, and write a report.

python examples/watch_feed.py [OUTPUT_DIRECTORY]

The same from a shell: tail -n +1 -f feed.csv | streamgauge drift reference.csv -
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import streamgauge as sg
from streamgauge.report.drift_log import FeedLog
from streamgauge.report.drift_text import event_line

random = np.random.default_rng(0)


def generate_reading(hour, bias=0.0, missing_rate=0.0):
    """Return an hourly reading with a daily cycle, a temperature bias and missing loads."""
    cycle = np.sin(2 * np.pi * hour / 24)
    load = 300 + 80 * cycle + 20 * random.normal()
    return {
        "hour": hour,
        "temperature": 20 + 3 * cycle + random.normal() + bias,
        "load": None if random.random() < missing_rate else load,
        "mode": str(random.choice(["auto", "manual"], p=[0.9, 0.1])),
    }


def process_rows(monitor, log, rows):
    for row in rows:
        was_learning = monitor.learning
        event = monitor.update(row)
        log.add([row], [event] if event else [])
        if event:
            print(event_line(event))
        elif was_learning and not monitor.learning:
            print(f"Row {monitor.rows - 1:,}: monitoring every column again.")


def main(output_directory):
    output_directory.mkdir(parents=True, exist_ok=True)
    reference = [generate_reading(hour) for hour in range(2400)]
    monitor, log = sg.drift.Monitor(false_alarm_every=20_000).fit(reference), FeedLog(reference)
    print(*monitor.notes, sep="\n")

    process_rows(monitor, log, (generate_reading(hour) for hour in range(2400, 3400)))
    process_rows(monitor, log, (generate_reading(hour, bias=1.5) for hour in range(3400, 4400)))
    sg.save(monitor, output_directory / "monitor.sg")

    monitor = sg.load(output_directory / "monitor.sg")
    process_rows(monitor, log, (generate_reading(hour, bias=1.5) for hour in range(4400, 6400)))
    rows = (generate_reading(hour, bias=1.5, missing_rate=0.3) for hour in range(6400, 7000))
    process_rows(monitor, log, rows)
    print("Wrote", log.report(monitor.notes).write(output_directory))


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else tempfile.mkdtemp()))
