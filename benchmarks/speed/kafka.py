"""`drift` on a Kafka backlog, from process start to exit.

The broker is librdkafka's built-in cluster, in this process. It retains 5 MB a partition, so a
backlog that outweighs the start-up needs compression and many partitions.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.timing import Timing, measure_seconds, prepare_python_process
from tests.service.kafka.cluster import MockCluster

ROW_COUNT, PARTITION_COUNT, CHUNK_ROWS = 1_920_000, 64, 64_000
NAMES = [f"x{j}" for j in range(10)]
PRODUCER_SETTINGS = {"compression.type": "zstd", "linger.ms": 1000}

RIVER_SCRIPT = """
import json, sys
from confluent_kafka import Consumer, TopicPartition
from river import drift
consumer = Consumer({
    "bootstrap.servers": sys.argv[1], "group.id": "peer", "fetch.queue.backoff.ms": 10
})
consumer.assign([TopicPartition("feed", partition, 0) for partition in range(int(sys.argv[2]))])
detectors = {f"x{j}": drift.ADWIN() for j in range(10)}
for index in range(int(sys.argv[3])):
    for name, value in json.loads(consumer.poll(60).value()).items():
        detector = detectors[name]
        detector.update(value)
        if detector.drift_detected:
            print(index, name)
consumer.close()
"""


def generate_messages(rng, row_count):
    rows = rng.normal(size=(row_count, len(NAMES))).round(3).tolist()
    return [msgspec.json.encode(dict(zip(NAMES, row, strict=True))) for row in rows]


def fill_topic(cluster, rng, row_count):
    url = cluster.create_topic("feed", PARTITION_COUNT)
    for _ in range(row_count // CHUNK_ROWS):
        partitions = list(range(PARTITION_COUNT)) * (CHUNK_ROWS // PARTITION_COUNT)
        cluster.produce("feed", generate_messages(rng, CHUNK_ROWS), partitions)
    return url


def run_processes(directory, url, process_count, row_count, *, is_pinned=False):
    """Split the partitions among processes, each with a new checkpoint, and wait for all."""
    share, processes = PARTITION_COUNT // process_count, []
    for index in range(process_count):
        checkpoint = directory / f"{index}.sg"
        checkpoint.unlink(missing_ok=True)
        arguments = [directory / "reference.jsonl", url, "--checkpoint", checkpoint]
        options = ["--stop-at-end", f"--partitions={index * share}-{(index + 1) * share - 1}"]
        command = [sys.executable, "-m", "streamgauge", "drift", *arguments, *options]
        processes.append(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        )
        if is_pinned:  # threads that start later inherit this
            os.sched_setaffinity(processes[-1].pid, [sorted(os.sched_getaffinity(0))[index]])
    for process in processes:
        output = process.communicate()[0].decode()
        assert not process.returncode, output
        assert f"{row_count // process_count:,} rows" in output, output


def run(row_count=ROW_COUNT):
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name, closing(MockCluster(PRODUCER_SETTINGS)) as cluster:
        directory, url = Path(name), fill_topic(cluster, rng, row_count)
        (directory / "reference.jsonl").write_bytes(b"\n".join(generate_messages(rng, 2000)))

        def time_processes(count, *, warm=False, **options):
            return measure_seconds(
                lambda: run_processes(directory, url, count, row_count, **options),
                per=row_count,
                repeats=1,
                warm=warm,
            )

        peer = prepare_python_process(
            "-c", RIVER_SCRIPT, cluster.address, PARTITION_COUNT, row_count
        )
        peer_seconds = measure_seconds(peer, per=row_count, repeats=1, warm=False)
        seconds = time_processes(1, warm=True)
        work = f"drift, {row_count:,} messages of 10 columns"
        yield Timing(work, "A consumer: River ADWIN per column", seconds, peer_seconds, target=3)
        yield Timing("Two processes", "One process", time_processes(2), seconds, target=1.6)
        if hasattr(os, "sched_setaffinity") and len(os.sched_getaffinity(0)) > 1:
            # Unpinned, a sole process also uses the second core, for its fetch thread.
            one, two = (time_processes(count, is_pinned=True) for count in (1, 2))
            yield Timing(
                "Two processes, a core each", "One process, one core", two, one, target=1.6
            )
