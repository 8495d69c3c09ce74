"""A merge of partitions in the order of their keys. It depends on the log, not on the fetches.

A broker returns a backlog in large blocks of one partition each, which would look like drift.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from streamgauge.array_types import BoolArray, FloatArray, IntArray
from streamgauge.service.kafka import partition_buffer
from streamgauge.service.kafka.messages import OFFSET, TIMESTAMP, Messages
from streamgauge.service.kafka.partition_buffer import PartitionBuffer, Segment

# A merge of about this many messages stays in the CPU cache.
_MERGE_MESSAGES, _MIN_PARTITION_MESSAGES = 8192, 512


class MergeResult(NamedTuple):
    """Ordered messages, and the number of them whose order among equal keys is only estimated."""

    messages: Messages
    estimated_count: int = 0


def merge_partitions(buffers: Sequence[PartitionBuffer]) -> MergeResult:
    """Remove and return the next messages that none can precede. ``buffers`` is in index order."""
    max_count = max(_MERGE_MESSAGES // len(buffers), _MIN_PARTITION_MESSAGES)
    stop = np.min(
        [b.keys[max_count] if len(b.keys) > max_count else b.get_bound() for b in buffers]
    )
    counts = [int(buffer.keys.searchsorted(stop)) for buffer in buffers]
    if not any(counts) and all(b.has_complete_run or b.get_bound() > stop for b in buffers):
        limit = partition_buffer.MAX_RUN_LENGTH
        counts = [min(int(buffer.keys.searchsorted(stop, "right")), limit) for buffer in buffers]
    segments = [buffer.pop(count) for buffer, count in zip(buffers, counts, strict=True) if count]
    messages = Messages.concatenate([segment.messages for segment in segments])
    if len(segments) <= 1:
        return MergeResult(messages)
    order, estimated_count = _compute_order(segments, messages.fields[:, OFFSET])
    return MergeResult(messages.take(order), estimated_count)


def _compute_order(segments: list[Segment], offsets: IntArray) -> tuple[IntArray, int]:
    """Return the indices that sort the messages, and `MergeResult.estimated_count`.

    A timestamp has a resolution of 1 ms, in which a bulk load writes hundreds of messages. The
    runs of one key in several partitions form a tie. Its order is recovered if the producer chose
    partitions in rotation, or switched once. Otherwise, its runs alternate in proportion.
    """
    keys = np.concatenate([segment.keys for segment in segments])
    is_start = np.append(True, keys[1:] != keys[:-1])
    is_start[np.cumsum([len(segment.keys) for segment in segments[:-1]])] = True
    starts = np.flatnonzero(is_start)
    lengths = np.diff(starts, append=len(keys))
    ties = np.unique(keys[starts], return_inverse=True)[1]
    run_counts = np.bincount(ties)[ties]

    # Under rotation, reading a tie's runs by offset and then by partition leaves no gap.
    first_offsets, by_tie = offsets[starts], ties.argsort(kind="stable")
    first_indices = first_offsets * run_counts
    first_indices[by_tie] += np.arange(len(ties)) - ties[by_tie].searchsorted(ties[by_tie])
    min_index = _compute_range(first_indices, ties)[0]
    max_index = _compute_range(first_indices + (lengths - 1) * run_counts, ties)[1]
    message_counts = np.bincount(ties, lengths)[ties]
    is_rotation = max_index - min_index + 1 == message_counts
    is_ending, is_starting = _find_switches(segments, starts, lengths, ties)
    is_switch = (run_counts == 2) & (is_ending | is_starting) & ~is_rotation

    # A run's messages get equally spaced positions, within the interval from its tie to the next.
    cases = [is_switch, is_rotation]
    denominators = np.select(cases, [2 * lengths, message_counts / run_counts], lengths)
    numerators = np.select(
        cases, [is_starting * lengths, (first_indices - min_index) / run_counts], 0.5
    )
    ranks = np.arange(len(keys)) - np.repeat(starts, lengths) + np.repeat(numerators, lengths)
    positions = np.repeat(ties, lengths) + ranks / np.repeat(denominators, lengths)
    is_estimated = ~(is_switch | is_rotation)
    return positions.argsort(kind="stable"), int(lengths[is_estimated].sum())


def _find_switches(
    segments: list[Segment], starts: IntArray, lengths: IntArray, ties: IntArray
) -> tuple[BoolArray, BoolArray]:
    """Return the runs that a sticky partitioner switched from, and those that it switched to.

    The first partition has the later previous message, and the second the earlier next message.
    """
    before, after = list[Any](), list[Any]()
    for messages, _, previous_timestamp, next_timestamp in segments:
        before += [[previous_timestamp], messages.fields[:-1, TIMESTAMP]]
        after += [messages.fields[1:, TIMESTAMP], [next_timestamp]]
    previous, following = (
        np.concatenate(before)[starts],
        np.concatenate(after)[starts + lengths - 1],
    )
    min_previous, max_previous = _compute_range(previous, ties)
    min_following, max_following = _compute_range(following, ties)
    is_ending = (previous > min_previous) & (following > min_following)
    return is_ending, (previous < max_previous) & (following < max_following)


def _compute_range(values: FloatArray | IntArray, ties: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return, for each run, the minimum and the maximum of ``values`` in its tie."""
    minima, maxima = np.full(len(ties), np.inf), np.full(len(ties), -np.inf)
    np.minimum.at(minima, ties, values.astype(float))
    np.maximum.at(maxima, ties, values.astype(float))
    return minima[ties], maxima[ties]
