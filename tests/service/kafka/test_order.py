"""One autocorrelated series in several partitions gives the events of its file, or is refused."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from scipy.signal import lfilter

from streamgauge.service.kafka.messages import TIMESTAMP, Messages
from streamgauge.service.kafka.sort_keys import KeyFunction
from streamgauge.tabular.timestamps import TimeFormat
from tests.service.feeds import parse_lines, write_rows

ROW_COUNT = 3000
BULK_TIMESTAMPS = np.arange(ROW_COUNT) // 150
RANDOM_PARTITIONS = np.random.default_rng(0).integers(3, size=ROW_COUNT)


def create_series(start, has_times):
    """Return the rows from minute ``start`` on. Their level changes at minute 5,000."""
    minutes = np.arange(start, start + ROW_COUNT)
    values = lfilter([1], [1, -0.8], np.random.default_rng(start).normal(size=ROW_COUNT))
    values += 6 * (minutes >= 5000)
    times = [str(datetime(2025, 1, 1) + timedelta(minutes=m)) for m in minutes.tolist()]
    return [
        {"a": value} | ({"at": time} if has_times else {})
        for value, time in zip(values.round(3).tolist(), times, strict=True)
    ]


def run_drift_twice(cli, tmp_path, url, *options, has_times):
    """Return the results for the topic and for a file of the same rows."""
    reference = write_rows(tmp_path / "reference.jsonl", create_series(0, has_times))
    path = write_rows(tmp_path / "feed.jsonl", create_series(ROW_COUNT, has_times))
    return [cli("drift", reference, f, "--json", "--stop-at-end", *options) for f in (url, path)]


@pytest.mark.parametrize("options", [[], ["--time-column=at"]])
def test_a_time_column_orders_equal_timestamps(cli, cluster, tmp_path, options):
    url = cluster.create_topic("feed", 4)  # the last partition is idle
    cluster.produce("feed", create_series(ROW_COUNT, True), RANDOM_PARTITIONS, BULK_TIMESTAMPS)
    actual, expected = run_drift_twice(cli, tmp_path, url, *options, has_times=True)
    assert actual.out == expected.out
    assert len(parse_lines(actual.out)) == 1
    assert "estimated" not in actual.err


@pytest.mark.parametrize(
    ("time", "rows"),
    [(None, slice(-3, None)), ("1970-01-01", slice(-1, None)), ("2999-01-01", slice(500, 620))],
)
def test_wrong_times_do_not_reorder_other_rows(cli, cluster, tmp_path, time, rows):
    url, series = cluster.create_topic("feed", 3), create_series(ROW_COUNT, True)
    for row in series[rows]:
        row["at"] = time
    cluster.produce("feed", series, RANDOM_PARTITIONS, BULK_TIMESTAMPS)
    reference = write_rows(tmp_path / "reference.jsonl", create_series(0, True))
    actual, expected = (
        cli("drift", reference, feed, "--stop-at-end", "--time-column=at")
        for feed in (url, write_rows(tmp_path / "feed.jsonl", series))
    )
    assert actual.out.splitlines()[-2:] == expected.out.splitlines()[-2:]


def test_partitions_that_were_loaded_in_turn_are_merged_across_a_restart(cli, cluster, tmp_path):
    url, rows, output = cluster.create_topic("feed", 3), create_series(ROW_COUNT, True), ""
    reference = write_rows(tmp_path / "reference.jsonl", create_series(0, True))
    options = "--json", "--stop-at-end", "--time-column=at"
    for start, stop in (0, 1990), (1990, ROW_COUNT):
        indices = start + RANDOM_PARTITIONS[start:stop].argsort(kind="stable")
        values = [rows[index] for index in indices]
        cluster.produce("feed", values, RANDOM_PARTITIONS[indices], range(start, stop))
        output += cli("drift", reference, url, *options, "--checkpoint", tmp_path / "state.sg").out
    assert output == cli("drift", reference, write_rows(tmp_path / "f", rows), *options).out != ""


def test_a_series_whose_order_is_lost_is_refused(cli, cluster, tmp_path):
    url = cluster.create_topic("feed", 3)
    cluster.produce("feed", create_series(ROW_COUNT, False), RANDOM_PARTITIONS, BULK_TIMESTAMPS)
    result, _ = run_drift_twice(cli, tmp_path, url, has_times=False)
    assert (result.status, result.out) == (2, "")
    assert "autocorrelated in 'a'" in result.err


def test_only_a_backlog_is_ordered_by_its_time_column():
    messages = Messages.from_values([b'{"At": 9}', b'{"At": 8}', b"{", b'{"At": "?"}'])
    key_function = KeyFunction(TimeFormat("at", is_required=True, is_aware=True))
    for start, expected in (0, [2, 3, 1, 0]), (10**13, [0, 1, 2, 3]):
        messages.fields[:, TIMESTAMP] = start + np.arange(4)
        assert key_function.compute_keys(messages).argsort().tolist() == expected
