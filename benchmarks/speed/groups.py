"""Throughput of `Monitor` on 1,000 interleaved groups, including input validation."""

import copy
import time

import numpy as np
import pandas as pd
from river import drift as river

from benchmarks.timing import Timing
from streamgauge.drift import Monitor

GROUP_COUNT, REFERENCE_STEPS, FEED_STEPS = 1000, 50, 200
PEER = "River ADWIN per column and group"


def measure_cpu_seconds(work, subjects):
    durations = []
    for subject in subjects:
        start = time.process_time()
        work(subject)
        durations.append(time.process_time() - start)
    return min(durations) / (GROUP_COUNT * FEED_STEPS)


def benchmark_groups(column_count):
    shape = GROUP_COUNT * (REFERENCE_STEPS + FEED_STEPS), column_count
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=shape)).add_prefix("x")
    frame.insert(0, "device", [f"device-{i % GROUP_COUNT}" for i in range(len(frame))])
    reference, feed = frame[: GROUP_COUNT * REFERENCE_STEPS], frame[GROUP_COUNT * REFERENCE_STEPS :]
    rows = [(row[0], row[1:]) for row in feed.itertuples(index=False, name=None)]

    def update_peer(detectors):
        for device, values in rows:
            for detector, value in zip(detectors[device], values, strict=True):
                detector.update(value)
                _ = detector.drift_detected

    peer = {name: [river.ADWIN() for _ in range(column_count)] for name in set(frame["device"])}
    peer_seconds = measure_cpu_seconds(update_peer, [peer])
    monitor = Monitor(group_column="device").fit(reference)
    monitors = (copy.deepcopy(monitor) for _ in range(3))
    yield Timing(
        f"Monitor, 1,000 groups, {column_count} columns, frame",
        PEER,
        measure_cpu_seconds(lambda subject: subject.update_many(feed), monitors),
        peer_seconds,
        target=5,
    )
    records = feed.to_dict("records")
    monitors = (copy.deepcopy(monitor) for _ in range(3))
    yield Timing(
        f"Monitor, 1,000 groups, {column_count} columns, one dict at a time",
        PEER,
        measure_cpu_seconds(lambda subject: list(map(subject.update, records)), monitors),
        peer_seconds,
    )


def run():
    for column_count in (2, 5):
        yield from benchmark_groups(column_count)
