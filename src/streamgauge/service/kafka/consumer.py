"""The consumer of one topic: assignment, fetching and commits. It joins no consumer group."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import compress
from operator import itemgetter, not_
from typing import NamedTuple

import numpy as np
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from streamgauge.errors import InputError
from streamgauge.service.console import print_note
from streamgauge.service.kafka.address import TopicAddress
from streamgauge.service.kafka.connection import CONNECT_TIMEOUT_SECONDS, Connection
from streamgauge.service.kafka.messages import OFFSET, PARTITION, TIMESTAMP, Messages
from streamgauge.service.kafka.settings import ClientSettings

CLOSE_TIMEOUT_SECONDS = 5.0

# Small calls keep the message objects in the CPU cache until they are converted to arrays.
_CALL_MESSAGES, _MAX_CALLS, _MAX_FETCH_BYTES = 1000, 32, 16 << 20
_FETCH_TIMEOUT_SECONDS = 0.1
_DEFAULTS = {
    "group.id": "streamgauge",
    "fetch.wait.max.ms": 100,  # a resumed partition waits for the current request
    "fetch.queue.backoff.ms": 10,  # the default of 1 s exceeds the time to drain the queue
    "reconnect.backoff.max.ms": 1000,
}
_OVERRIDES = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "error",
    "allow.auto.create.topics": False,
}


class FetchResult(NamedTuple):
    """The new messages by partition, and the partitions' events.

    Attributes
    ----------
    messages
        A tombstone has the size 0.
    end_offsets
        The end offset of each partition that was read to its end.
    out_of_range
        The partitions that stopped because the broker lacks their next offset.
    """

    messages: dict[int, Messages]
    end_offsets: dict[int, int]
    out_of_range: set[int]


class TopicConsumer:
    """Reads assigned partitions of the topic at ``address``. One thread may use it at a time."""

    def __init__(self, address: TopicAddress, settings: ClientSettings) -> None:
        overrides = _OVERRIDES | {"on_commit": self._report_commit_error}
        self.connection = Connection(Consumer, address, settings, _DEFAULTS, overrides)
        self._client, self._topic = self.connection.client, address.topic
        self._assigned: set[int] = set()
        self._paused: set[int] = set()
        self._has_commit_failed = False

    def fetch_offset_range(self, partition: int) -> tuple[int, int]:
        """Return the first offset that the broker has, and the offset after the last."""
        (topic_partition,) = self._name_partitions([partition])
        try:
            offsets = self._client.get_watermark_offsets(topic_partition, CONNECT_TIMEOUT_SECONDS)
        except KafkaException as error:
            raise self._create_read_error(partition, error.args[0]) from None
        if offsets is None:
            raise self.connection.create_unreachable_error()
        return offsets

    def get_end_offset(self, partition: int) -> int:
        """Return the end offset in the latest response, or a negative number before the first."""
        (topic_partition,) = self._name_partitions([partition])
        return self._client.get_watermark_offsets(topic_partition, cached=True)[1]

    def assign(self, offsets: Mapping[int, int]) -> None:
        """Fetch each partition from its offset on. Each will report when it reaches its end."""
        if reassigned := self._assigned & offsets.keys():
            self._client.incremental_unassign(self._name_partitions(reassigned))
        self._client.incremental_assign(self._name_offsets(offsets))
        self._assigned |= offsets.keys()

    def set_paused(self, partition: int, is_paused: bool) -> None:
        """Stop or continue the fetching of a partition."""
        if is_paused != (partition in self._paused):
            self._paused ^= {partition}
            apply_change = self._client.pause if is_paused else self._client.resume
            apply_change(self._name_partitions([partition]))

    def fetch_messages(self) -> FetchResult:
        """Return what arrives within a short timeout."""
        result, byte_count = FetchResult({}, {}, set()), 0
        parts = defaultdict[int, list[Messages]](list)
        for call_index in range(_MAX_CALLS):
            messages = self._consume(0 if call_index else _FETCH_TIMEOUT_SECONDS, result)
            for partition, part in _split_by_partition(messages):
                parts[partition].append(part)
            byte_count += len(messages.content)
            if len(messages) < _CALL_MESSAGES or byte_count > _MAX_FETCH_BYTES:
                break
        result.messages.update({key: Messages.concatenate(part) for key, part in parts.items()})
        return result

    def commit(self, offsets: Mapping[int, int]) -> None:
        """Start to commit ``offsets``. They serve lag monitoring only, so a failure is a note."""
        try:
            self._client.commit(offsets=self._name_offsets(offsets), asynchronous=True)
        except KafkaException as error:
            self._report_commit_error(error.args[0], [])

    def close(self) -> None:
        """Wait for outstanding commits, which without a broker would take a session timeout."""

        def close_client() -> None:
            with suppress(KafkaException):
                self._client.close()

        thread = threading.Thread(target=close_client, daemon=True)
        thread.start()
        thread.join(CLOSE_TIMEOUT_SECONDS)

    def _consume(self, timeout: float, result: FetchResult) -> Messages:
        try:
            messages = self._client.consume(_CALL_MESSAGES, timeout)
        except KafkaException as error:
            raise self._create_read_error(None, error.args[0]) from None
        if any(errors := list(map(Message.error, messages))):
            for message in compress(messages, errors):
                self._record_event(message, result)
            messages = list(compress(messages, map(not_, errors)))
        return _convert_messages(messages)

    def _record_event(self, message: Message, result: FetchResult) -> None:
        error, partition, offset = message.error(), message.partition(), message.offset()
        assert error is not None
        if error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
            self._report_commit_error(error, [])
        elif error.code() == KafkaError._PARTITION_EOF and partition is not None:
            result.end_offsets[partition] = offset or 0
        elif error.code() == KafkaError._AUTO_OFFSET_RESET and partition is not None:
            result.out_of_range.add(partition)
        else:  # librdkafka retries transient errors itself, and may skip data after the others
            raise self._create_read_error(partition, error)

    def _report_commit_error(self, error: KafkaError | None, offsets: list[TopicPartition]) -> None:
        error = error or next((entry.error for entry in offsets if entry.error), None)
        if error is not None and not self._has_commit_failed:
            self._has_commit_failed = True
            print_note(
                f"Cannot commit offsets: {self.connection.describe_error(error)}. Only the lag of "
                "the consumer group is affected."
            )

    def _create_read_error(self, partition: int | None, error: KafkaError) -> InputError:
        subject = "" if partition is None else f"partition {partition} of "
        cause = self.connection.describe_error(error)
        return InputError(f"Cannot read {subject}{self.connection.address}: {cause}.")

    def _name_partitions(self, partitions: Iterable[int]) -> list[TopicPartition]:
        return [TopicPartition(self._topic, partition) for partition in partitions]

    def _name_offsets(self, offsets: Mapping[int, int]) -> list[TopicPartition]:
        return [TopicPartition(self._topic, *entry) for entry in offsets.items()]


def _split_by_partition(messages: Messages) -> Iterator[tuple[int, Messages]]:
    if (np.diff(partitions := messages.fields[:, PARTITION]) < 0).any():
        messages = messages.take(partitions.argsort(kind="stable"))
    while len(messages):
        partitions = messages.fields[:, PARTITION]
        part, messages = messages.split(int(partitions.searchsorted(partitions[0], "right")))
        yield int(partitions[0]), part


def _convert_messages(messages: list[Message]) -> Messages:
    converted = Messages.from_values([value or b"" for value in map(Message.value, messages)])
    for column, values in (
        (PARTITION, map(Message.partition, messages)),
        (OFFSET, map(Message.offset, messages)),
        (TIMESTAMP, map(itemgetter(1), map(Message.timestamp, messages))),
    ):
        converted.fields[:, column] = np.fromiter(values, np.int64, len(messages))
    return converted
