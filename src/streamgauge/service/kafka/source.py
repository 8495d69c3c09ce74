"""The source for a Kafka topic."""

from collections.abc import Iterator

from streamgauge.errors import InputError, format_names
from streamgauge.service.console import print_note
from streamgauge.service.feed import Feed
from streamgauge.service.kafka.address import TopicAddress, parse_partitions
from streamgauge.service.kafka.consumer import TopicConsumer
from streamgauge.service.kafka.decoder import MessageDecoder
from streamgauge.service.kafka.messages import Messages
from streamgauge.service.kafka.position import (
    PartitionPosition,
    Positions,
    encode_position,
    find_last_positions,
    parse_position,
)
from streamgauge.service.kafka.settings import ClientSettings
from streamgauge.service.kafka.sort_keys import KeyFunction
from streamgauge.service.kafka.topic_reader import TopicReader
from streamgauge.service.options import RuntimeOptions
from streamgauge.service.protocol import Source, SourceBatch
from streamgauge.service.shutdown import ShutdownGuard
from streamgauge.storage.stored_type import State

MAX_ESTIMATED_MESSAGES = 100
"""The number of messages with an estimated order from which that is reported."""


class KafkaSource(Source):
    """A `Source` that reads one JSON object from each message of the topic at ``address``.

    The checkpoint alone determines where it starts. Offsets are committed for lag monitoring, and
    never read back.
    """

    def __init__(self, address: TopicAddress, feed: Feed, options: RuntimeOptions) -> None:
        self._address, self._feed, self._options = address, feed, options
        partitions = options.partitions
        self._selection = None if partitions is None else parse_partitions(partitions)
        self._decoder = MessageDecoder(feed)
        self._consumer = TopicConsumer(self._address, ClientSettings(options.kafka_config))
        self._positions: Positions = {}
        self._reader: TopicReader | None = None
        self._lag: int | None = None
        self._estimated_count = 0
        self._acknowledged: State | None = None
        self._committed: State | None = None

    @property
    def notes(self) -> list[str]:
        """The reader's messages about the rows so far, and the number of tombstones."""
        notes = self._decoder.get_notes()
        if self._reader is not None and (count := self._reader.tombstone_count):
            notes.append(f"Skipped messages without a value (tombstones): {count:,}.")
        return notes

    @property
    def bad_row_count(self) -> int:
        """The number of malformed messages so far."""
        return self._decoder.bad_row_count

    @property
    def lag(self) -> int | None:
        """The number of unprocessed messages, as of the broker's latest response."""
        return self._lag

    @property
    def is_live(self) -> bool:
        """Whether the source is connected, has no backlog and waits for new messages."""
        is_connected = self._lag is not None and not self._consumer.connection.is_down
        return is_connected and not self._lag and not self._options.stop_at_end

    def resume(self, position: State | None) -> None:
        """Continue after the offsets in ``position``."""
        if position is not None:
            self._positions = parse_position(position, self._address.topic, self._selection)
            self._decoder.is_resumed = bool(self._positions)

    def read_batches(self, guard: ShutdownGuard) -> Iterator[SourceBatch]:
        """Yield the rows of the topic."""
        return guard.iterate(self._read_batches())

    def commit(self, position: State) -> None:
        """Leave the commit to the reading thread, which has the consumer."""
        self._acknowledged = position

    def close(self) -> None:
        """Commit the last acknowledged position, and disconnect."""
        self._commit_offsets()
        self._consumer.close()

    def _read_batches(self) -> Iterator[SourceBatch]:
        times = self._feed.template.times
        self._reader = reader = TopicReader(
            self._consumer,
            self._selection,
            self._positions,
            KeyFunction(times and times.format),
            stop_at_end=self._options.stop_at_end,
            skip_deleted=self._options.skip_deleted_offsets,
        )
        while not reader.is_finished:
            messages, estimated_count = reader.read_messages()
            self._lag = reader.count_backlog() + len(messages)
            self._check_order(estimated_count, len(messages))
            yield from self._decode(messages)
            if self._advance_idle_partitions(reader.get_idle_offsets()):
                yield SourceBatch(self._feed.template[:0], self._encode_position())
            self._commit_offsets()

    def _check_order(self, estimated_count: int, message_count: int) -> None:
        """Refuse a time series whose order is lost. Once rows are processed, print one note."""
        if self._estimated_count >= MAX_ESTIMATED_MESSAGES:
            return
        self._estimated_count += estimated_count
        if self._estimated_count < MAX_ESTIMATED_MESSAGES:
            return
        problem = "Messages in different partitions have equal timestamps"
        remedy = "Give them one key, distinct timestamps or a time column"
        is_first_batch = all(position.last_offset < 0 for position in self._positions.values())
        if (
            (names := self._feed.serial_columns)
            and is_first_batch
            and 2 * estimated_count > message_count
        ):
            raise InputError(
                f"{problem}, so their order is unknown. The reference is autocorrelated in "
                f"{format_names(names)}, so a wrong order would cause false events. {remedy}, or "
                "pass --group-column if each key is its own series."
            )
        print_note(f"{problem}, so their order is estimated. {remedy} if they form one series.")

    def _decode(self, messages: Messages) -> Iterator[SourceBatch]:
        for table in self._decoder.decode(messages):
            decoded, messages = messages.split(len(table))
            self._positions |= find_last_positions(decoded)
            self._lag = self._lag and self._lag - len(table)
            yield SourceBatch(table, self._encode_position())

    def _advance_idle_partitions(self, offsets: dict[int, int]) -> bool:
        """Move past tombstones and transaction markers. Return whether any position changed."""
        has_changed = False
        for partition, offset in offsets.items():
            position = self._positions.get(partition, PartitionPosition(0))
            if position.offset < offset:
                self._positions[partition], has_changed = position._replace(offset=offset), True
        return has_changed

    def _encode_position(self) -> State:
        assert self._reader is not None
        positions = self._reader.get_start_positions() | self._positions
        return encode_position(self._address.topic, self._selection, positions)

    def _commit_offsets(self) -> None:
        position = self._acknowledged
        if position is not None and position is not self._committed and "topic" in position:
            self._committed = position
            self._consumer.commit({key: entry[0] for key, entry in position["partitions"].items()})
