"""The sink that sends results to a Kafka topic."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice

import msgspec
from confluent_kafka import KafkaError, KafkaException, Message, Producer

from streamgauge.service.kafka.address import TopicAddress
from streamgauge.service.kafka.connection import Connection
from streamgauge.service.kafka.settings import ClientSettings
from streamgauge.service.protocol import Record
from streamgauge.service.sinks.outbox import OutboxSink

MAX_PENDING_RECORDS = 100_000

_BATCH_RECORDS = 10_000
_FLUSH_TIMEOUT_SECONDS = 0.1
_DEFAULTS = {"message.timeout.ms": 30_000, "reconnect.backoff.max.ms": 1000}
# Idempotence implies acknowledgment by all replicas, and keeps the order across retries.
_OVERRIDES = {"enable.idempotence": True, "delivery.report.only.error": False}


class _RecordKey(msgspec.Struct):
    event_id: str | None = None


class KafkaSink[Result](OutboxSink[Result]):
    """Sends each record to the topic at ``address``.

    The key is the record's ``event_id``, so a resolution follows its event in one partition.
    """

    def __init__(
        self,
        address: TopicAddress,
        settings: ClientSettings,
        to_records: Callable[[Result], Sequence[Record]],
        *,
        has_checkpoint: bool,
    ) -> None:
        self._connection = Connection(Producer, address, settings, _DEFAULTS, _OVERRIDES)
        self._connection.wait_for_partitions()
        self._delivery_error: str | None = None
        super().__init__(
            str(address), to_records, has_checkpoint=has_checkpoint, capacity=MAX_PENDING_RECORDS
        )

    def send(self, records: Mapping[int, str]) -> str | None:
        producer, self._delivery_error = self._connection.client, None
        for index, text in islice(records.items(), _BATCH_RECORDS):
            key = msgspec.json.decode(text, type=_RecordKey).event_id or None
            on_delivery = partial(self._handle_report, index)
            try:
                producer.produce(self._connection.address.topic, text, key, on_delivery=on_delivery)
            except KafkaException as error:
                self._delivery_error = self._connection.describe_error(error.args[0])
            except BufferError:
                break
        try:
            while producer.flush(_FLUSH_TIMEOUT_SECONDS):
                if self._connection.is_down:
                    self.report_failure(self._connection.last_error)
                if self.is_stopped:
                    producer.purge()
        except KafkaException as error:
            return self._connection.describe_error(error.args[0])
        return self._delivery_error

    def _handle_report(self, index: int, error: KafkaError | None, _: Message) -> None:
        if error is None:
            self._connection.is_down = False
            self.acknowledge(index)
        elif not self.is_stopped:
            self._delivery_error = self._connection.describe_error(error)
