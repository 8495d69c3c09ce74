"""Monitor 200 devices in one feed, of which one overheats and one stops reporting.

python examples/monitor_devices.py [OUTPUT_DIRECTORY]
"""

import sys

import numpy as np

import streamgauge as sg
from streamgauge.report.drift_log import FeedLog
from streamgauge.report.drift_text import event_line

DEVICE_COUNT, HOURS_PER_WEEK = 200, 168


def generate_week(week):
    """Return hourly readings. Each device has its own level, and all share a daily cycle."""
    hours, devices = np.divmod(np.arange(HOURS_PER_WEEK * DEVICE_COUNT), DEVICE_COUNT)
    hours += week * HOURS_PER_WEEK
    noise = np.random.default_rng(week).normal(size=len(hours))
    temperature = 30 + devices % 20 + np.sin(hours * np.pi / 12) + noise
    temperature[(devices == 17) & (hours >= 220)] += 6
    is_sent = (devices != 42) | (hours < 260)
    columns = {
        "at": np.datetime64("2025-03-03T00") + hours,
        "device": np.char.mod("pump-%d", devices),
        "temperature": temperature,
    }
    return {name: values[is_sent] for name, values in columns.items()}


def main(output_directory=None):
    keys = {"time_column": "at", "group_column": "device"}
    reference, feed = generate_week(0), generate_week(1)
    monitor = sg.drift.Monitor(**keys).fit(reference)
    events = monitor.update_many(feed)
    print(*map(event_line, events), sep="\n")
    print("Still open:", [event.group for event in monitor.open_incidents])
    if output_directory is not None:
        log = FeedLog(reference, **keys)
        log.add(feed, events, monitor.pop_resolutions())
        print(log.report(monitor.notes).write(output_directory))


if __name__ == "__main__":
    main(*sys.argv[1:])
