"""Reading of a topic's partitions as one sequence of messages, from given positions."""

import math
import time
import zlib
from dataclasses import dataclass

import numpy as np

from streamgauge.errors import InputError, format_names
from streamgauge.service.console import print_note
from streamgauge.service.kafka.consumer import TopicConsumer
from streamgauge.service.kafka.merge import MergeResult, merge_partitions
from streamgauge.service.kafka.messages import OFFSET, SIZE, Messages
from streamgauge.service.kafka.partition_buffer import PartitionBuffer
from streamgauge.service.kafka.position import PartitionPosition, Positions
from streamgauge.service.kafka.sort_keys import KeyFunction

HOLD_SECONDS = 1.0
"""How long a new message waits for earlier ones in other partitions."""

METADATA_INTERVAL_SECONDS = 30.0
STALL_TIMEOUT_SECONDS = 30.0
"""With ``stop_at_end``, the time without any message after which the broker counts as lost."""

BUFFER_BYTES, MIN_PARTITION_BYTES = 128 << 20, 4 << 20
"""A partition that is ahead of the others is paused beyond its share of the buffer."""


@dataclass
class _Partition:
    """A partition's position at the start, its end offset then, and its unmerged messages."""

    start: PartitionPosition
    initial_end: int
    next_offset: int
    buffer: PartitionBuffer


class TopicReader:
    """Fetches and merges the partitions in ``selection``, or all if it is None.

    Parameters
    ----------
    consumer, selection
        The topic and its partitions.
    positions
        Where to continue. If it is empty, each partition starts at its earliest offset.
    key_function
        The order of the messages.
    stop_at_end
        Whether to ignore the messages that are written after the start.
    skip_deleted
        Whether unread offsets that retention has deleted cause a note instead of an error.

    Attributes
    ----------
    tombstone_count
        The number of messages without a value, which are not rows.
    """

    def __init__(
        self,
        consumer: TopicConsumer,
        selection: tuple[int, ...] | None,
        positions: Positions,
        key_function: KeyFunction,
        *,
        stop_at_end: bool,
        skip_deleted: bool,
    ) -> None:
        self._consumer, self._connection = consumer, consumer.connection
        self._stop_at_end, self._skip_deleted = stop_at_end, skip_deleted
        self._key_function = key_function
        self._adds_partitions = selection is None and not stop_at_end
        self._partitions: dict[int, _Partition] = {}
        self.tombstone_count, self._is_disconnected = 0, False
        available = self._connection.wait_for_partitions()
        if absent := sorted({*(selection or ()), *positions} - {*available}):
            origin = "--partitions" if selection else "the checkpoint"
            raise InputError(
                f"{self._connection.address} has partitions 0 to {available[-1]}, but {origin} "
                f"has {format_names(absent)}."
            )
        new_start = PartitionPosition(0) if positions else None
        self._add_partitions({p: positions.get(p, new_start) for p in selection or available})
        self._idle_start_time, self._last_metadata_time = math.inf, time.monotonic()

    @property
    def is_finished(self) -> bool:
        """Whether ``stop_at_end`` is set and all messages have been returned."""
        return all(self._is_fetched(p) and not len(p.buffer) for p in self._partitions.values())

    def get_start_positions(self) -> Positions:
        """Return the position at which each partition started."""
        return {index: partition.start for index, partition in self._partitions.items()}

    def get_idle_offsets(self) -> dict[int, int]:
        """Return the next offset of each partition that has no unreturned message."""
        return {i: p.next_offset for i, p in self._partitions.items() if not len(p.buffer)}

    def count_backlog(self) -> int:
        """Return the number of messages that have not been returned, including unfetched ones."""
        return sum(
            len(p.buffer) + max(self._consumer.get_end_offset(i), p.initial_end, p.next_offset)
            for i, p in self._partitions.items()
        ) - sum(p.next_offset for p in self._partitions.values())

    def read_messages(self) -> MergeResult:
        """Return the next messages in merge order, or fetch more and return none."""
        merged = merge_partitions([p.buffer for _, p in sorted(self._partitions.items())])
        if len(merged.messages):
            self._idle_start_time = math.inf
        else:
            self._fill_buffers()
        return merged

    def _fill_buffers(self) -> None:
        self._limit_buffers()
        result, now = self._consumer.fetch_messages(), time.monotonic()
        for index, messages in result.messages.items():
            self._add_messages(index, messages, now)
        for index, end_offset in result.end_offsets.items():
            partition = self._partitions[index]
            if end_offset >= partition.next_offset:  # no message followed the event
                partition.buffer.is_drained = True
                partition.initial_end = min(partition.initial_end, end_offset)
                limit = partition.initial_end if self._stop_at_end else end_offset
                partition.next_offset = max(partition.next_offset, limit)
        for index in result.out_of_range:
            self._skip_to_retained(index, *self._consumer.fetch_offset_range(index))
            self._consumer.assign({index: self._partitions[index].next_offset})
        is_idle = not (result.messages or result.end_offsets)
        self._idle_start_time = min(self._idle_start_time, now) if is_idle else math.inf
        self._check_cluster(now)
        for partition in self._partitions.values():
            partition.buffer.release_messages(now)

    def _add_partitions(self, starts: dict[int, PartitionPosition | None]) -> None:
        offsets = {}
        for index, saved in starts.items():
            low, high = self._consumer.fetch_offset_range(index)
            start = saved or PartitionPosition(low)
            if saved is None and low:
                print_note(f"Partition {index} starts at offset {low:,}, its earliest retained.")
            buffer = PartitionBuffer(start.timestamp)
            partition = self._partitions[index] = _Partition(start, high, start.offset, buffer)
            self._skip_to_retained(index, low, high)
            is_verifiable = start.last_offset >= low
            offsets[index] = start.last_offset if is_verifiable else partition.next_offset
        self._consumer.assign(offsets)

    def _skip_to_retained(self, index: int, low: int, high: int) -> None:
        """Check the next offset against the broker's range, from ``low`` to ``high``."""
        partition = self._partitions[index]
        if partition.next_offset > high:
            raise self._create_recreated_error(
                index, f"ends at offset {high:,}, before the position {partition.next_offset:,}"
            )
        if partition.next_offset < low:
            problem = (
                f"Offsets {partition.next_offset:,} to {low - 1:,} of partition {index} of "
                f"{self._connection.address} were deleted before they were read."
            )
            if not self._skip_deleted:
                raise InputError(f"{problem} To continue after them, pass --skip-deleted-offsets.")
            print_note(f"{problem} Continuing after them.")
            partition.next_offset = low
        partition.buffer.is_drained = False

    def _add_messages(self, index: int, messages: Messages, now: float) -> None:
        partition, fields = self._partitions[index], messages.fields
        offsets, start = fields[:, OFFSET], partition.start
        is_verifiable = offsets[0] == start.last_offset and fields[0, SIZE]
        if is_verifiable and zlib.crc32(messages.content[: fields[0, SIZE]].data) != start.checksum:
            raise self._create_recreated_error(
                index, f"has another message at offset {offsets[0]:,} than the checkpoint"
            )
        stop = partition.initial_end if self._stop_at_end else int(offsets[-1]) + 1
        is_new = (offsets >= partition.next_offset) & (offsets < stop)
        is_row = is_new & (fields[:, SIZE] > 0)
        self.tombstone_count += int(np.count_nonzero(is_new & ~is_row))
        if not is_row.all():
            messages = messages.take(np.flatnonzero(is_row))
        # A sole partition needs no merge, so its messages never wait for later ones.
        is_sole = len(self._partitions) == 1
        keys = (KeyFunction() if is_sole else self._key_function).compute_keys(messages)
        is_held = not is_sole and stop > partition.initial_end
        partition.buffer.append(messages, keys, now + HOLD_SECONDS * is_held)
        partition.next_offset = max(partition.next_offset, min(int(offsets[-1]) + 1, stop))
        partition.buffer.is_drained = is_sole or self._is_at_end(partition)

    def _is_at_end(self, partition: _Partition) -> bool:
        return self._stop_at_end and partition.next_offset >= partition.initial_end

    def _is_fetched(self, partition: _Partition) -> bool:
        return self._is_at_end(partition) and partition.buffer.is_drained

    def _limit_buffers(self) -> None:
        limit = max(BUFFER_BYTES // len(self._partitions), MIN_PARTITION_BYTES)
        for index, partition in self._partitions.items():
            buffer = partition.buffer
            size = buffer.byte_count
            if self._is_fetched(partition) or (size > limit and buffer.has_complete_run):
                self._consumer.set_paused(index, True)
            elif size < limit // 2 or not buffer.has_complete_run:
                self._consumer.set_paused(index, False)

    def _check_cluster(self, now: float) -> None:
        """Report the loss and the return of the brokers, and add new partitions."""
        connection = self._connection
        if self._stop_at_end and now - self._idle_start_time > STALL_TIMEOUT_SECONDS:
            raise connection.create_unreachable_error()
        if not connection.is_down and now - self._last_metadata_time < METADATA_INTERVAL_SECONDS:
            return
        self._last_metadata_time = now
        if not (available := connection.fetch_partitions()):
            if connection.is_down and not self._is_disconnected:
                print_note(f"Lost {connection.address}: {connection.last_error}. Retrying.")
                self._is_disconnected = True
            return
        if self._is_disconnected:
            print_note(f"Reconnected to {connection.address}.")
            # Any partition may now have a backlog, so each must report its end again.
            offsets = {i: p.next_offset for i, p in self._partitions.items()}
            self._consumer.assign(offsets)
            for partition in self._partitions.values():
                partition.buffer.is_drained = self._is_fetched(partition)
        connection.is_down = self._is_disconnected = False
        if self._adds_partitions and (added := sorted({*available} - self._partitions.keys())):
            print_note(f"Reading the new partitions {format_names(added)}.")
            self._add_partitions(dict.fromkeys(added, PartitionPosition(0)))

    def _create_recreated_error(self, index: int, symptom: str) -> InputError:
        return InputError(
            f"Partition {index} of {self._connection.address} {symptom}, so the topic was "
            "recreated or truncated. Delete the checkpoint to start over."
        )
