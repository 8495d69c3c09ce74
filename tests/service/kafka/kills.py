"""``kill -9`` of `drift` at random moments, while a producer writes to its topic."""

import json
import subprocess
import time
from typing import NamedTuple

import numpy as np

from streamgauge.cli import main
from streamgauge.service.kafka.topic_reader import HOLD_SECONDS
from streamgauge.storage.archive import load
from tests.service.feeds import create_rows, start_command, write_rows

PARTITION_COUNT, ROWS_PER_RUN = 4, 1500


class KillResult(NamedTuple):
    """The output file of one run over a file, and the outputs of the killed runs together."""

    expected_output: str
    output: str
    topic_records: list[dict]
    row_count: int
    saved_row_count: int


def run_with_kills(cluster, directory, kill_count, seed):
    rng, row_count = np.random.default_rng(seed), kill_count * ROWS_PER_RUN
    rows = create_rows(row_count, range(700, row_count, ROWS_PER_RUN), seed + 1)
    partitions = rng.integers(PARTITION_COUNT, size=row_count)
    reference = write_rows(directory / "reference.jsonl", create_rows(1000, seed=seed))
    expected, output, checkpoint = (directory / name for name in ("expected", "output", "state.sg"))
    feed_path = write_rows(directory / "feed.jsonl", rows)
    assert not main(
        ["drift", str(reference), str(feed_path), "--json", f"--output-file={expected}"]
    )
    arguments = [
        *("drift", str(reference), cluster.create_topic("feed", PARTITION_COUNT), "--json"),
        *(f"--checkpoint={checkpoint}", f"--output-file={output}", "--metrics-port=0"),
        f"--output-topic={cluster.create_topic('events')}",
    ]
    for start in range(0, row_count, ROWS_PER_RUN):
        with start_command(*arguments, stderr=subprocess.PIPE) as process:
            assert any(line.startswith("Serving metrics") for line in process.stderr)
            stop = start + ROWS_PER_RUN
            cluster.produce("feed", rows[start:stop], partitions[start:stop], range(start, stop))
            time.sleep(rng.uniform(0, 2 * HOLD_SECONDS))
            assert process.poll() is None, process.stderr.read()
    assert not main([*arguments, "--stop-at-end"])
    records = [json.loads(message.value()) for message in cluster.read_messages("events")]
    saved_row_count = load(checkpoint)["detector"].rows
    return KillResult(expected.read_text(), output.read_text(), records, row_count, saved_row_count)
