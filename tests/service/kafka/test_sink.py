import json
from contextlib import closing

import pytest

from streamgauge.errors import InputError
from streamgauge.service.kafka import sink as sink_module
from streamgauge.service.kafka.address import parse_address
from streamgauge.service.kafka.settings import ClientSettings
from streamgauge.service.kafka.sink import KafkaSink
from streamgauge.service.sinks import outbox
from tests.service.feeds import create_rows, parse_lines, wait_until, write_rows

RECORDS = [{"event_id": str(index)} for index in range(5)]


def open_sink(url):
    address = parse_address(url, "--output-topic")
    return closing(KafkaSink(address, ClientSettings(None), list, has_checkpoint=True))


def read_records(cluster):
    return [json.loads(message.value()) for message in cluster.read_messages("events")]


def test_the_topic_receives_each_printed_event(cluster, run_drift, tmp_path):
    feed = write_rows(tmp_path / "feed.jsonl", create_rows(1000, [500]))
    result = run_drift(feed, "--output-topic", cluster.create_topic("events"))
    assert result.status == 0
    assert read_records(cluster) == parse_lines(result.out) != []


def test_records_outlast_a_broker_outage(cluster, capsys):
    with open_sink(cluster.create_topic("events")) as sink:
        cluster.stop_broker()
        sink.write(RECORDS)
        wait_until(lambda: "Cannot deliver to kafka://" in capsys.readouterr().err)
        cluster.start_broker()
        wait_until(lambda: not sink.pending_count)
    assert read_records(cluster) == RECORDS
    assert [message.key() for message in cluster.read_messages("events")][:2] == [b"0", b"1"]


def test_a_restart_sends_what_a_lost_broker_did_not_accept(cluster, monkeypatch):
    monkeypatch.setattr(sink_module, "MAX_PENDING_RECORDS", 3)
    monkeypatch.setattr(outbox, "FULL_TIMEOUT_SECONDS", 0.01)
    url = cluster.create_topic("events")
    with open_sink(url) as sink:
        cluster.stop_broker()
        sink.write(RECORDS)
        with pytest.raises(InputError, match="more than 3 are waiting"):
            sink.write(RECORDS)
        state = sink.get_state()
    cluster.start_broker()
    with open_sink(url) as sink:
        sink.restore_state(state)
        wait_until(lambda: not sink.pending_count)
    assert read_records(cluster) == RECORDS
