"""Throughput of the drift detectors, including input validation."""

import tempfile
from pathlib import Path

import numpy as np
from river import drift as river

from benchmarks.timing import Timing, measure_seconds, prepare_command, prepare_python_process
from streamgauge import drift

ROW_COUNT, COLUMN_COUNT = 20_000, 10
NAMES = [f"x{j}" for j in range(COLUMN_COUNT)]
PEER = "River ADWIN per column"

RIVER_SCRIPT = """
import csv, sys
from river import drift
rows = csv.reader(sys.stdin)
detectors = [drift.ADWIN() for _ in next(rows)]
for i, row in enumerate(rows):
    for detector, value in zip(detectors, row):
        detector.update(float(value))
        if detector.drift_detected:
            print(i)
"""


def time_single_updates(create_detector, values):
    def run_updates():
        detector = create_detector()
        update = detector.update
        for value in values:
            update(value)
            _ = detector.drift_detected

    return measure_seconds(run_updates, per=len(values))


def time_river_per_column(rows):
    def run_updates():
        detectors = [river.ADWIN() for _ in NAMES]
        for row in rows:
            for detector, value in zip(detectors, row.values(), strict=True):
                detector.update(value)
                _ = detector.drift_detected

    return measure_seconds(run_updates, per=len(rows))


def benchmark_monitor(rng):
    reference, feed = (
        rng.normal(size=(2000, COLUMN_COUNT)),
        rng.normal(size=(ROW_COUNT, COLUMN_COUNT)),
    )
    rows = [dict(zip(NAMES, row, strict=True)) for row in feed.tolist()]
    named_reference = dict(zip(NAMES, reference.T, strict=True))
    peer_seconds = time_river_per_column(rows)
    for label, target, fit_rows, process_feed in (
        ("array", 8, reference, lambda m: m.update_many(feed)),
        ("dict by dict", 2, named_reference, lambda m: [m.update(row) for row in rows]),
        ("array row by row", 2, reference, lambda m: [m.update(row) for row in feed]),
    ):
        monitors = iter([drift.Monitor().fit(fit_rows) for _ in range(4)])
        seconds = measure_seconds(lambda f=process_feed, m=monitors: f(next(m)), per=ROW_COUNT)
        yield Timing(f"Monitor, 10 columns, {label}", PEER, seconds, peer_seconds, target=target)
    seconds = measure_seconds(
        lambda: drift.Monitor().fit(reference).update_many(feed), per=ROW_COUNT
    )
    yield Timing(
        "Monitor, fit on 2,000 rows and monitor 20,000", PEER, seconds, peer_seconds, target=2
    )


def benchmark_univariate_detectors(rng):
    errors = (rng.random(200_000) < 0.2).astype(float)
    values = errors.tolist()
    for detector_class, peer_class in (
        (drift.ADWIN, river.ADWIN),
        (drift.PageHinkley, river.PageHinkley),
        (drift.DDM, river.binary.DDM),
    ):
        name, peer_seconds = detector_class.__name__, time_single_updates(peer_class, values)
        batch_seconds = measure_seconds(
            lambda create_detector=detector_class: create_detector().update_many(errors),
            per=len(values),
        )
        yield Timing(f"{name}, array", f"River {name}", batch_seconds, peer_seconds, target=2)
        yield Timing(
            f"{name}, value by value",
            f"River {name}",
            time_single_updates(detector_class, values),
            peer_seconds,
            target=1.5,
        )


def benchmark_command(rng, row_count=300_000):
    with tempfile.TemporaryDirectory() as directory:
        reference, feed = Path(directory, "reference.csv"), Path(directory, "feed.csv")
        for path, count in ((reference, 2000), (feed, row_count)):
            values = rng.normal(size=(count, COLUMN_COUNT))
            np.savetxt(path, values, "%.5f", ",", header=",".join(NAMES), comments="")
        text = feed.read_bytes()
        peer_seconds = measure_seconds(
            prepare_python_process("-c", RIVER_SCRIPT, input=text), repeats=2
        )
        for label, command in (
            ("file", prepare_command("drift", reference, feed)),
            ("pipe", prepare_command("drift", reference, "-", input=text)),
        ):
            seconds = measure_seconds(command, repeats=2)
            yield Timing(
                f"drift, {row_count:,} rows, {label}",
                f"A script: {PEER}",
                seconds,
                peer_seconds,
                "run",
                target=2,
            )


def run():
    rng = np.random.default_rng(0)
    yield from benchmark_monitor(rng)
    yield from benchmark_univariate_detectors(rng)
    yield from benchmark_command(rng)
