"""``kill -9`` at random moments on a live topic: are the results those of one run over a file?

Run with ``python -m benchmarks.studies.kafka_kills``. The seed fixes the feed and the kill delays;
the scheduler decides where each kill falls.
"""

import contextlib
import io
import tempfile
from pathlib import Path

from tests.service.feeds import parse_lines
from tests.service.kafka.cluster import MockCluster
from tests.service.kafka.kills import run_with_kills

KILL_COUNT = 50


def main():
    with (
        tempfile.TemporaryDirectory() as directory,
        contextlib.closing(MockCluster()) as cluster,
        contextlib.redirect_stderr(io.StringIO()),
    ):
        result = run_with_kills(cluster, Path(directory), KILL_COUNT, seed=0)
    expected_ids = {event["event_id"] for event in parse_lines(result.expected_output)}
    topic_ids = [record["event_id"] for record in result.topic_records]
    print(
        f"Kills: {KILL_COUNT}\n"
        f"Rows counted: {result.saved_row_count:,} of {result.row_count:,}\n"
        f"Output file identical: {result.output == result.expected_output}\n"
        f"Events: {len(expected_ids)}. In the output topic, missing: "
        f"{len(expected_ids - {*topic_ids})}, unexpected: {len({*topic_ids} - expected_ids)}, "
        f"repeated: {len(topic_ids) - len({*topic_ids})}"
    )


if __name__ == "__main__":
    main()
