"""One autocorrelated series, bulk-loaded into 4 partitions: are the events those of its file?

Run with ``python -m benchmarks.studies.kafka_order``. The seeds fix the rows; the producer's clock
sets the timestamps.
"""

import contextlib
import io
import json
import tempfile
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from streamgauge import cli
from tests.service.feeds import parse_lines, write_rows
from tests.service.kafka.cluster import MockCluster

TRIAL_COUNT, PARTITION_COUNT, REFERENCE_ROWS, FEED_ROWS = 12, 4, 3000, 20_000
PARTITIONERS = {
    "In rotation": lambda index: {"partition": index % PARTITION_COUNT},
    "No key (librdkafka's sticky partitioner)": lambda index: {},
    "A distinct key for each row": lambda index: {"key": str(index)},
}


def generate_rows(seed, has_times):
    """Return AR(1) rows with a coefficient from 0.5 to 0.95, which shift near their end."""
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(REFERENCE_ROWS + FEED_ROWS, 2))
    values = lfilter([1], [1, -rng.uniform(0.5, 0.95)], noise, axis=0)
    values[-2000:, 0] += 3 * values.std()
    return [
        {"a": a, "b": b} | ({"at": 1_700_000_000 + 60 * index} if has_times else {})
        for index, (a, b) in enumerate(values.round(3).tolist())
    ]


def run_drift(directory, feed, has_times):
    """Return the events, or None if the feed is refused."""
    output = directory / "events.jsonl"
    output.unlink(missing_ok=True)
    options = ["--json", "--stop-at-end", f"--output-file={output}"]
    options += ["--time-column=at"] if has_times else []
    with contextlib.redirect_stderr(io.StringIO()):
        status = cli.main(["drift", str(directory / "reference.jsonl"), str(feed), *options])
    return None if status else parse_lines(output.read_text())


def run_trial(directory, partitioner, has_times, seed):
    rows = generate_rows(seed, has_times)
    write_rows(directory / "reference.jsonl", rows[:REFERENCE_ROWS])
    path = write_rows(directory / "feed.jsonl", rows := rows[REFERENCE_ROWS:])
    with contextlib.closing(MockCluster()) as cluster:
        url = cluster.create_topic("feed", PARTITION_COUNT)
        cluster.producer.list_topics("feed")  # or the first messages are partitioned together
        for index, row in enumerate(rows):
            cluster.producer.produce("feed", json.dumps(row), **partitioner(index))
        cluster.producer.flush()
        events = run_drift(directory, url, has_times)
    if events is None:
        return "refused"
    return "same" if events == run_drift(directory, path, has_times) else "different"


def main():
    print("| Partitioning | Time column | Same events | Refused | Other events |")
    print("|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as directory:
        for (name, partitioner), has_times in product(PARTITIONERS.items(), (True, False)):
            counts = Counter(
                run_trial(Path(directory), partitioner, has_times, seed)
                for seed in range(TRIAL_COUNT)
            )
            cells = " | ".join(str(counts[key]) for key in ("same", "refused", "different"))
            print(f"| {name} | {'Yes' if has_times else 'No'} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
