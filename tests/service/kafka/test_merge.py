import math
from collections import defaultdict
from fractions import Fraction
from itertools import groupby

import numpy as np
import pytest

from streamgauge.service.kafka import merge, partition_buffer
from streamgauge.service.kafka.merge import merge_partitions
from streamgauge.service.kafka.messages import OFFSET, PARTITION, TIMESTAMP, Messages
from streamgauge.service.kafka.partition_buffer import LOOKAHEAD, PartitionBuffer
from streamgauge.service.kafka.position import PartitionPosition, find_last_positions
from streamgauge.service.kafka.sort_keys import KeyFunction


def append_messages(buffers, partition, start, timestamps, release_time=0.0):
    offsets = range(start, start + len(timestamps))
    messages = Messages.from_values([f"{partition} {offset}".encode() for offset in offsets])
    messages.fields[:, PARTITION], messages.fields[:, OFFSET] = partition, offsets
    messages.fields[:, TIMESTAMP] = timestamps
    buffers[partition].append(messages, KeyFunction().compute_keys(messages), release_time)


def list_offsets(batches):
    messages = Messages.concatenate(batches)
    offsets = list(map(tuple, messages.fields[:, [PARTITION, OFFSET]].tolist()))
    assert messages.content.tobytes().decode() == "".join(f"{p} {i}\n" for p, i in offsets)
    return offsets


def merge_at(buffers, now):
    for buffer in buffers:
        buffer.release_messages(now)
    parts = []
    while len(merged := merge_partitions(buffers).messages):
        parts.append(merged)
    return parts


def merge_naively(logs):
    """Collect the offsets of each tie by partition, and order the ties one at a time."""
    ties = defaultdict(lambda: defaultdict(list))
    for partition, log in enumerate(logs):
        key, rank = -math.inf, 0
        for offset, timestamp in enumerate(log):
            later = log[offset + 1 :][:LOOKAHEAD]
            if timestamp > key and 2 * sum(other < timestamp for other in later) <= len(later) + 1:
                key, rank = timestamp, 0
            ties[key, rank // partition_buffer.MAX_RUN_LENGTH][partition].append(offset)
            rank += 1
    return [entry for key in sorted(ties) for entry in order_tie(ties[key], logs)]


def order_tie(runs, logs):
    entries = sorted(((p, i) for p in runs for i in runs[p]), key=lambda entry: entry[::-1])
    indices = [i * len(runs) + list(runs).index(p) for p, i in entries]
    if indices == list(range(indices[0], indices[-1] + 1)):
        return entries
    before = {p: [-math.inf, *logs[p]][run[0]] for p, run in runs.items()}
    after = {p: [*logs[p], math.inf][run[-1] + 1] for p, run in runs.items()}
    first, *others = sorted(runs, key=before.get, reverse=True)
    if len(others) == 1 and before[first] > before[others[0]] and after[first] > after[others[0]]:
        return sorted(entries, key=lambda entry: entry[0] != first)
    fractions = {(p, i): Fraction(2 * (i - runs[p][0]) + 1, 2 * len(runs[p])) for p, i in entries}
    return sorted(entries, key=lambda entry: (fractions[entry], entry))


def merge_in_random_fetches(logs, rng, positions=frozendict()):
    """Return the merged batches."""
    starts = [positions.get(p, PartitionPosition(0)) for p in range(len(logs))]
    buffers = [PartitionBuffer(start.timestamp) for start in starts]
    offsets, parts = [start.offset for start in starts], []
    while unfinished := [p for p, buffer in enumerate(buffers) if not buffer.is_drained]:
        p = int(rng.choice(unfinished))
        fetched = logs[p][offsets[p] :][: rng.integers(1, 120)]
        append_messages(buffers, p, offsets[p], fetched)
        offsets[p] += len(fetched)
        buffers[p].is_drained = not fetched
        parts += merge_at(buffers, 0.0)
    return parts


def merge_logs(logs):
    return list_offsets(merge_in_random_fetches(logs, np.random.default_rng(0)))


def create_drained_buffers(count):
    buffers = [PartitionBuffer() for _ in range(count)]
    for buffer in buffers:
        buffer.is_drained = True
    return buffers


def create_logs(rng):
    row_count, rows_per_timestamp = 600, rng.choice([1, 7, 150, 1000])
    timestamps = 1000 + np.arange(row_count) // rows_per_timestamp
    timestamps += rng.choice([0, 3]) * rng.integers(0, 3, row_count)
    timestamps[rng.integers(row_count, size=2)] += rng.choice([0, -500, 10**6], 2)
    partitions = rng.choice(4, row_count, p=[0.6, 0.3, 0.1, 0])
    return [timestamps[partitions == p].tolist() for p in range(4)]


@pytest.mark.parametrize("seed", range(30))
def test_the_order_depends_on_neither_fetches_nor_restarts(seed, monkeypatch):
    monkeypatch.setattr(partition_buffer, "MAX_RUN_LENGTH", 100)
    monkeypatch.setattr(merge, "_MERGE_MESSAGES", 0)
    monkeypatch.setattr(merge, "_MIN_PARTITION_MESSAGES", 20)
    rng = np.random.default_rng(seed)
    logs = create_logs(rng)
    expected, merged = merge_naively(logs), merge_in_random_fetches(logs, rng)
    assert list_offsets(merged) == expected
    processed = Messages.concatenate(merged[: rng.integers(1, len(merged) + 1)])
    resumed = merge_in_random_fetches(logs, rng, find_last_positions(processed))
    assert list_offsets(resumed) == expected[len(processed) :]


@pytest.mark.kernel
def test_equal_timestamps_alternate_in_proportion():
    partitions = np.array(merge_logs([[5] * 300, [5] * 100]))[:, 0]
    assert partitions.reshape(-1, 4).sum(axis=1).tolist() == [1] * 100


@pytest.mark.parametrize("rows_per_timestamp", [2, 30])
@pytest.mark.parametrize("partitioner", ["rotating", "rotating in three", "sticky"])
def test_the_order_of_a_bulk_load_is_recovered(partitioner, rows_per_timestamp):
    rng, indices = np.random.default_rng(1), np.arange(2000)
    timestamps = np.cumsum(rng.random(2000) < 1 / rows_per_timestamp)
    partitions = {
        "rotating": indices % 4,
        "rotating in three": indices % 3,
        "sticky": rng.integers(4, size=2000)[indices // (10 * rows_per_timestamp)],
    }[partitioner]
    merged = merge_logs([timestamps[partitions == p].tolist() for p in range(4)])
    assert [partition for partition, _ in merged] == partitions.tolist()


@pytest.mark.parametrize("outliers", [{10: 10**9}, dict.fromkeys(range(0, 200, 4), 0)])
def test_a_wrong_clock_does_not_move_its_partition(outliers):
    logs = [[outliers.get(i, 1000 + 2 * i) for i in range(200)], list(range(1001, 1400, 2))]
    partitions = [partition for partition, _ in merge_logs(logs)]
    assert max(len(list(run)) for _, run in groupby(partitions)) <= 3


def test_a_live_message_waits_for_earlier_ones_of_a_drained_partition():
    buffers = create_drained_buffers(3)
    append_messages(buffers, 0, 0, [10, 30], 1.0)
    assert list_offsets(merge_at(buffers, 0.5)) == []
    append_messages(buffers, 1, 0, [20], 1.5)
    assert list_offsets(merge_at(buffers, 1.0)) == [(0, 0)]
    assert list_offsets(merge_at(buffers, 1.5)) == [(1, 0), (0, 1)]


def test_a_constant_timestamp_does_not_hold_live_messages():
    buffers, merged = create_drained_buffers(2), []
    for index in range(100):
        append_messages(buffers, index % 2, index // 2, [5], index + 10)
        merged += list_offsets(merge_at(buffers, index))
    assert len(merged) > 80
