"""Creation of Kafka clients, and diagnosis of their connection to the cluster."""

import logging
import time
from collections.abc import Callable, Mapping
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer

from streamgauge.errors import InputError
from streamgauge.service.kafka.address import TopicAddress
from streamgauge.service.kafka.settings import ClientSettings

CONNECT_TIMEOUT_SECONDS = 10.0
# Once every broker has refused the connection, waiting for the full timeout rarely helps.
REFUSED_TIMEOUT_SECONDS = 2.0

_METADATA_TIMEOUT_SECONDS = 1.0
# librdkafka's own log is discarded, because it is not redacted. Errors arrive through `error_cb`.
_NULL_LOGGER = logging.Logger(__name__, logging.CRITICAL + 1)


class Connection[Client: (Consumer, Producer)]:
    """A client for one topic.

    Parameters
    ----------
    create_client
        `Consumer` or `Producer`.
    address, settings
        The topic, and the user's properties.
    defaults, overrides
        Properties with lower and with higher precedence than the user's.

    Attributes
    ----------
    last_error
        The client's latest error message, redacted.
    is_down
        Set when the client reports that all brokers are down. The owner resets it.
    """

    def __init__(
        self,
        create_client: Callable[[dict[str, Any]], Client],
        address: TopicAddress,
        settings: ClientSettings,
        defaults: Mapping[str, Any],
        overrides: Mapping[str, Any],
    ) -> None:
        self.address, self._settings = address, settings
        self.last_error, self.is_down = "no response", False
        properties = {"client.id": "streamgauge", **defaults, **settings.values, **overrides}
        properties.pop("metadata.broker.list", None)  # an alias of bootstrap.servers
        properties |= {
            "bootstrap.servers": address.brokers,
            "error_cb": self._record_error,
            "logger": _NULL_LOGGER,
            "log_level": 0,
        }
        try:
            self.client: Client = create_client(properties)
        except KafkaException as error:
            raise settings.create_error(error.args[0].str()) from None
        except (TypeError, ValueError) as error:  # a property that must be a Python object
            raise settings.create_error(str(error)) from None

    def describe_error(self, error: KafkaError) -> str:
        """Return the message of ``error`` without credentials."""
        return self._settings.redact(error.str())

    def wait_for_partitions(self) -> list[int]:
        """Return the topic's partitions. Raises `InputError` if it is absent or unreachable."""
        start_time = time.monotonic()
        while not (partitions := self.fetch_partitions()):
            self.client.poll(0.1)  # serves `error_cb`
            timeout = REFUSED_TIMEOUT_SECONDS if self.is_down else CONNECT_TIMEOUT_SECONDS
            if time.monotonic() - start_time > timeout:
                raise self.create_unreachable_error()
        self.is_down = False
        return partitions

    def fetch_partitions(self) -> list[int]:
        """Return the topic's partitions, or none if the cluster does not answer in time."""
        brokers, topic = self.address
        try:
            metadata = self.client.list_topics(topic, _METADATA_TIMEOUT_SECONDS).topics[topic]
        except KafkaException:
            return []
        if (error := metadata.error) is None or error.code() == KafkaError.LEADER_NOT_AVAILABLE:
            return sorted(metadata.partitions)
        if error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
            raise InputError(f"The topic {topic!r} does not exist on {brokers}.")
        raise InputError(f"Cannot use {self.address}: {self.describe_error(error)}.")

    def create_unreachable_error(self) -> InputError:
        """Return the error for a cluster that does not answer."""
        return InputError(
            f"Cannot reach the Kafka broker {self.address.brokers}: {self.last_error}. Check the "
            "address, and the TLS and SASL settings of --kafka-config."
        )

    def _record_error(self, error: KafkaError) -> None:
        if error.code() == KafkaError._ALL_BROKERS_DOWN:
            self.is_down = True
        else:
            self.last_error = self.describe_error(error)
