"""librdkafka's built-in cluster, which speaks the Kafka protocol on loopback.

``Producer({"test.mock.num.brokers": 1})`` starts the same cluster, but only the C interface can
stop a broker or set a partition count. Each partition retains about 5 MB.
"""

import ctypes
import json
from ctypes import c_char_p, c_int, c_size_t, c_void_p

from confluent_kafka import Consumer, Producer, TopicPartition, cimpl

START_TIMESTAMP = 1_700_000_000_000
_PRODUCER, _BROKER_ID = 0, 1
_LIBRARY = ctypes.CDLL(cimpl.__file__)  # symbol lookup includes its dependency librdkafka


def _call(name, result_type, *arguments):
    function = getattr(_LIBRARY, f"rd_kafka_{name}")
    function.restype = result_type
    return function(*arguments)


class MockCluster:
    """A cluster of one broker, and a producer with the given settings."""

    def __init__(self, producer_settings=frozendict()):
        settings = c_void_p(_call("conf_new", c_void_p))
        _call("conf_set", c_int, settings, b"log_level", b"0", None, c_size_t())
        self._handle = c_void_p(_call("new", c_void_p, _PRODUCER, settings, None, c_size_t()))
        self._cluster = c_void_p(_call("mock_cluster_new", c_void_p, self._handle, 1))
        self.address = _call("mock_cluster_bootstraps", c_char_p, self._cluster).decode()
        self.settings = {"bootstrap.servers": self.address, "log_level": 0}
        self.producer = Producer(self.settings | dict(producer_settings))

    def close(self):
        self.producer.close()
        _call("mock_cluster_destroy", None, self._cluster)
        _call("destroy", None, self._handle)

    def create_topic(self, topic, partition_count=1):
        """Create a topic, and return its URL."""
        name = topic.encode()
        assert not _call("mock_topic_create", c_int, self._cluster, name, partition_count, 1)
        return f"kafka://{self.address}/{topic}"

    def stop_broker(self):
        assert not _call("mock_broker_set_down", c_int, self._cluster, _BROKER_ID)

    def start_broker(self):
        assert not _call("mock_broker_set_up", c_int, self._cluster, _BROKER_ID)

    def produce(self, topic, values, partitions=None, timestamps=None):
        """Write dictionaries as JSON, and other values unchanged. The default partition is 0."""
        for index, value in enumerate(values):
            self.producer.produce(
                topic,
                json.dumps(value) if isinstance(value, dict) else value,
                partition=0 if partitions is None else int(partitions[index]),
                timestamp=0 if timestamps is None else START_TIMESTAMP + int(timestamps[index]),
            )
        assert not self.producer.flush(60)

    def read_messages(self, topic):
        """Return the messages of partition 0."""
        with Consumer(self.settings | {"group.id": "test", "enable.partition.eof": True}) as client:
            client.assign([TopicPartition(topic, 0, 0)])
            messages = []
            while not (message := client.poll(60)).error():
                messages.append(message)
            return messages

    def fetch_committed_offsets(self, topic, partition_count=1, group="streamgauge"):
        with Consumer(self.settings | {"group.id": group}) as client:
            partitions = [TopicPartition(topic, index) for index in range(partition_count)]
            return [entry.offset for entry in client.committed(partitions, 60)]
