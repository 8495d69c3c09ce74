"""Monitor a Kafka topic, on the cluster that is built into the client. Needs the extra "kafka"."""

import json
import tempfile
from pathlib import Path

import numpy as np
from confluent_kafka import Producer

from streamgauge.cli import main

rng = np.random.default_rng(0)
reference, feed = rng.normal([20, 50], [1, 5], size=(2, 2000, 2))
feed[1200:, 0] += 3

with (
    Producer({"test.mock.num.brokers": 1, "log_level": 0}) as producer,
    tempfile.TemporaryDirectory() as directory,
):
    for index, (temperature, humidity) in enumerate(feed):
        value = json.dumps({"temperature": temperature, "humidity": humidity})
        timestamp = 1_700_000_000_000 + 1000 * index
        producer.produce("readings", value, key=f"device{index % 8}", timestamp=timestamp)
    producer.flush()
    (broker,) = producer.list_topics().brokers.values()

    path = Path(directory, "reference.csv")
    np.savetxt(path, reference, delimiter=",", header="temperature,humidity", comments="")
    main(["drift", str(path), f"kafka://{broker.host}:{broker.port}/readings", "--stop-at-end"])
