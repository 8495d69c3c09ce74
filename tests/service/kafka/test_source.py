import json
import threading
from contextlib import closing, contextmanager
from itertools import count

import numpy as np
import pytest
from confluent_kafka import Producer

from streamgauge.data import Reader, ReadOptions, read_table
from streamgauge.errors import InputError
from streamgauge.service.feed import Feed
from streamgauge.service.kafka import connection, consumer, topic_reader
from streamgauge.service.kafka.address import parse_address
from streamgauge.service.kafka.position import parse_position
from streamgauge.service.kafka.sort_keys import KeyFunction
from streamgauge.service.kafka.source import KafkaSource
from streamgauge.service.options import RuntimeOptions
from streamgauge.service.shutdown import ShutdownGuard
from streamgauge.storage.field_types import InvalidStateError
from tests.service.feeds import TIMEOUT_SECONDS, create_rows, parse_lines, write_rows


@contextmanager
def open_source(url, reference, position=None, **options):
    """Yield a source and its batches."""
    template, _ = read_table(reference)
    address = parse_address(url, "FEED")
    source = KafkaSource(address, Feed(url, ReadOptions(), template), RuntimeOptions(**options))
    with closing(source), ShutdownGuard() as guard:
        source.resume(position)
        yield source, source.read_batches(guard)


def read_column(batches, row_count):
    values = []
    while len(values) < row_count:
        values += next(batches).table.values[:, 0].tolist()
    return values


def create_numbered_rows(start, stop):
    return [{"a": index, "b": 0.5} for index in range(start, stop)]


def create_device_rows(row_count, seed):
    """Return stationary rows of devices with different levels and rates, and their devices."""
    rng = np.random.default_rng(seed)
    devices = rng.choice(4, row_count, p=[0.5, 0.3, 0.15, 0.05])
    values = rng.normal(size=(row_count, 2)) + 5 * devices[:, None]
    return [{"a": a, "b": b} for a, b in values.round(3).tolist()], devices


def test_a_topic_gives_the_events_of_a_file(run_drift, tmp_path):
    rows = create_rows(3000, [1500])
    with Producer({"test.mock.num.brokers": 1, "log_level": 0}) as producer:
        for row in rows:
            producer.produce("feed", json.dumps(row), key="one device")
        assert not producer.flush(TIMEOUT_SECONDS)
        (broker,) = producer.list_topics(timeout=TIMEOUT_SECONDS).brokers.values()
        result = run_drift(f"kafka://{broker.host}:{broker.port}/feed")
    assert result.status == 0
    assert result.out == run_drift(write_rows(tmp_path / "feed.jsonl", rows)).out != ""


def test_values_are_typed_as_in_json_lines(cluster, tmp_path):
    first = {"n": 1.5, "flag": True, "zip": "01234", "size": "3 kg", "deep": {"x": 1}}
    other = {"n": 2, "flag": False, "zip": "NA", "size": "5 kg", "deep": {"x": 2}}
    rows = [first, other, {"n": None, "zip": "new\n"}, {"n": float("nan"), "zip": 7, "extra": 1}]
    reference, url = write_rows(tmp_path / "r.jsonl", [first, other]), cluster.create_topic("feed")
    cluster.produce("feed", [json.dumps(row, indent=1) + "\r\n" for row in rows])
    (expected,) = Reader(write_rows(tmp_path / "f.jsonl", rows), like=read_table(reference)[0])
    with open_source(url, reference, stop_at_end=True) as (_, batches):
        (actual,) = [batch.table for batch in batches]
    np.testing.assert_array_equal(actual.values, expected.values)
    assert (actual.names, actual.categories) == (expected.names, expected.categories)


@pytest.mark.parametrize("rows_per_timestamp", [1, 1000])
def test_a_keyed_backlog_raises_no_event(cluster, cli, tmp_path, rows_per_timestamp):
    reference = write_rows(tmp_path / "devices.jsonl", create_device_rows(2000, seed=0)[0])
    url, (rows, devices) = cluster.create_topic("feed", 5), create_device_rows(12_000, seed=1)
    cluster.produce("feed", rows, devices, np.arange(len(rows)) // rows_per_timestamp)
    result = cli("drift", reference, url, "--stop-at-end", "--json")
    assert (result.status, result.out) == (0, "")
    assert "12,000 rows" in result.err
    assert result.err.count("their order is estimated") == (rows_per_timestamp > 1)


def test_restarts_give_the_results_of_one_run(cluster, run_drift, tmp_path):
    url, rows = cluster.create_topic("feed", 3), create_rows(6000, [1500, 4500])
    partitions, output = np.random.default_rng(0).integers(3, size=6000), ""
    for start, stop in ((0, 1490), (1490, 1490), (1490, 4503), (4503, 6000)):
        cluster.produce("feed", rows[start:stop], partitions[start:stop], range(start, stop))
        output += run_drift(url, "--checkpoint", tmp_path / "state.sg").out
    assert cluster.fetch_committed_offsets("feed", 3) == np.bincount(partitions).tolist()
    assert output == run_drift(url).out == run_drift(write_rows(tmp_path / "f.jsonl", rows)).out
    assert len(parse_lines(output)) >= 2


def test_paused_partitions_lose_no_message(cluster, reference, monkeypatch):
    monkeypatch.setattr(topic_reader, "BUFFER_BYTES", 0)
    monkeypatch.setattr(topic_reader, "MIN_PARTITION_BYTES", 10_000)
    monkeypatch.setattr(consumer, "_CALL_MESSAGES", 10)
    url, partitions = cluster.create_topic("feed", 2), np.arange(3000) % 2
    cluster.produce("feed", create_numbered_rows(0, 3000), partitions, range(3000))
    with open_source(url, reference, stop_at_end=True) as (_, batches):
        assert read_column(batches, 3000) == list(range(3000))


def test_processes_split_the_partitions(cluster, run_drift, tmp_path):
    url, checkpoint = cluster.create_topic("feed", 3), tmp_path / "state.sg"
    cluster.produce("feed", create_rows(900), np.arange(900) % 3)
    assert "600 rows" in run_drift(url, "--partitions", "0-1", "--checkpoint", checkpoint).err
    notes = run_drift(url, "--partitions", "2").err
    assert "300 rows" in notes
    assert "pass --group-column" in notes
    assert cluster.fetch_committed_offsets("feed", 3) == [300] * 3
    result = run_drift(url, "--partitions", "2", "--checkpoint", checkpoint)
    assert result.status == 2
    assert "partitions 0,1 of 'feed', but this run reads partitions 2" in result.err
    assert "has partitions 0 to 2, but --partitions has 3" in run_drift(url, "--partitions=3").err


@pytest.mark.parametrize(
    "poison", [b"{oops", b"[1]", b" \n", b'{"a": "\xff"}', b'{"a": 1}\n{"a": 2}', b'{"a": "ERR"}']
)
def test_a_bad_message_is_named_and_can_be_passed(cluster, run_drift, tmp_path, poison):
    url, rows = cluster.create_topic("feed", 2), create_rows(1500, [500])
    cluster.produce("feed", [*rows, poison], [1] * 1501)
    arguments = url, "--checkpoint", tmp_path / "state.sg"
    first, second = run_drift(*arguments), run_drift(*arguments)
    assert parse_lines(first.out)[0]["columns"] == ["a"]
    for result in (first, second):
        assert result.status == 2
        assert "message at partition 1, offset 1500" in result.err
        assert "--skip-bad-rows" in result.err
    result = run_drift(*arguments, "--skip-bad-rows")
    assert (result.status, result.out) == (0, "")
    assert "message at partition 1, offset 1500" in result.err
    assert cluster.fetch_committed_offsets("feed", 2)[1] == 1501


def test_tombstones_and_transaction_markers_are_not_rows(cluster, run_drift):
    url = cluster.create_topic("feed")
    cluster.producer = Producer(cluster.settings | {"transactional.id": "test"})
    cluster.producer.init_transactions(TIMEOUT_SECONDS)
    for _ in range(2):
        cluster.producer.begin_transaction()
        cluster.produce("feed", [None, *create_rows(100), b""])
        cluster.producer.commit_transaction(TIMEOUT_SECONDS)
    result = run_drift(url)
    assert (result.status, result.out) == (0, "")
    assert "200 rows" in result.err
    assert "(tombstones): 4." in result.err
    assert cluster.fetch_committed_offsets("feed") == [206]


def exceed_retention(cluster):
    for _ in range(7):
        cluster.produce("feed", ['{"a": 0.5, "b": 0.5' + " " * 900_000 + "}"])


def test_deleted_offsets_stop_the_run(cluster, run_drift, tmp_path):
    arguments = cluster.create_topic("feed"), "--checkpoint", tmp_path / "state.sg"
    cluster.produce("feed", create_rows(10))
    assert run_drift(*arguments).status == 0
    exceed_retention(cluster)
    refused, accepted = run_drift(*arguments), run_drift(*arguments, "--skip-deleted-offsets")
    assert (refused.status, accepted.status) == (2, 0)
    assert "--skip-deleted-offsets" in refused.err
    assert all("Offsets 10 to 11 of partition 0" in result.err for result in (refused, accepted))
    assert run_drift(*arguments).status == 0
    assert "Partition 0 starts at offset 12" in run_drift(arguments[0]).err


@pytest.mark.parametrize("skips", [False, True])
def test_offsets_deleted_during_the_run_are_reported(cluster, skips, capsys):
    address = parse_address(cluster.create_topic("feed"), "FEED")
    with closing(consumer.TopicConsumer(address, connection.ClientSettings(None))) as client:
        reader = topic_reader.TopicReader(
            client, None, {}, KeyFunction(), stop_at_end=False, skip_deleted=skips
        )
        client.set_paused(0, True)
        cluster.stop_broker()  # cancels the fetch in progress
        cluster.start_broker()
        exceed_retention(cluster)
        try:
            while not len(reader.read_messages().messages):
                pass
            report = capsys.readouterr().err
        except InputError as error:
            report = str(error)
    assert "Offsets 0 to 1 of partition 0" in report
    assert ("Continuing" in report) == skips


@pytest.mark.parametrize("row_count", [5, 20])
def test_a_recreated_topic_is_refused(cluster, reference, row_count):
    urls = cluster.create_topic("old"), cluster.create_topic("new")
    cluster.produce("old", create_rows(10))
    cluster.produce("new", create_rows(row_count, seed=2))
    with open_source(urls[0], reference) as (_, batches):
        position = next(batches).position | {"topic": "new"}
    with (
        pytest.raises(InputError, match="recreated or truncated"),
        open_source(urls[1], reference, position) as (_, batches),
    ):
        next(batches)


def test_broker_loss_loses_nothing(cluster, reference, capsys, monkeypatch):
    url, partitions = cluster.create_topic("feed", 3), np.arange(500) % 2
    cluster.produce("feed", create_numbered_rows(0, 500), partitions, range(500))
    is_lost, print_note = threading.Event(), topic_reader.print_note
    monkeypatch.setattr(topic_reader, "print_note", lambda text: (is_lost.set(), print_note(text)))

    def restore_broker():
        is_lost.wait(TIMEOUT_SECONDS)
        liveness.append(source.is_live)
        cluster.start_broker()
        cluster.produce("feed", create_numbered_rows(500, 1000), partitions, range(500, 1000))

    with open_source(url, reference) as (source, batches):
        liveness = [source.is_live]
        values = read_column(batches, 500)
        liveness.append(source.is_live)
        cluster.stop_broker()
        (thread := threading.Thread(target=restore_broker)).start()
        values += read_column(batches, 500)
        thread.join()
        assert source.lag == 0
    assert liveness == [False, True, False]
    assert sorted(values) == list(range(1000))
    assert f"Lost {url}" in (notes := capsys.readouterr().err)
    assert "Reconnected" in notes


def test_stop_at_end_gives_up_on_a_lost_broker(cluster, monkeypatch):
    monkeypatch.setattr(topic_reader, "STALL_TIMEOUT_SECONDS", 0.1)
    address = parse_address(cluster.create_topic("feed"), "FEED")
    with closing(consumer.TopicConsumer(address, connection.ClientSettings(None))) as client:
        monkeypatch.setattr(client, "assign", lambda _: cluster.stop_broker())
        reader = topic_reader.TopicReader(
            client, None, {}, KeyFunction(), stop_at_end=True, skip_deleted=False
        )
        with pytest.raises(InputError, match="Cannot reach the Kafka broker"):
            all(len(reader.read_messages().messages) == 0 for _ in count())


def test_stop_at_end_ignores_later_messages_and_reports_lag(cluster, reference, monkeypatch):
    monkeypatch.setattr(consumer, "_CALL_MESSAGES", 5)
    url = cluster.create_topic("feed")
    cluster.produce("feed", create_rows(1000))
    with open_source(url, reference, stop_at_end=True) as (source, batches):
        row_count = len(next(batches).table)
        assert source.lag == 1000 - row_count > 0
        cluster.produce("feed", create_rows(50))
        assert row_count + sum(len(batch.table) for batch in batches) == 1000


@pytest.mark.parametrize(
    "partitions",
    [{0: (1, 2)}, {0: (-1, -1, 0, 0)}, {0: (2**70, 0, 0, 0)}, {-1: (1, 0, 0, 0)}, []],
)
def test_a_malformed_position_is_rejected(partitions):
    with pytest.raises(InvalidStateError):
        parse_position({"topic": "t", "selection": None, "partitions": partitions}, "t", None)


def test_a_partition_that_is_added_later_is_read(cluster, reference, monkeypatch):
    url = cluster.create_topic("feed", 3)
    cluster.produce("feed", create_numbered_rows(0, 30), np.arange(30) // 10, range(30))
    # The cluster cannot add partitions, so the first metadata omits one.
    monkeypatch.setattr(connection.Connection, "wait_for_partitions", lambda _: [0, 1])
    monkeypatch.setattr(topic_reader, "METADATA_INTERVAL_SECONDS", 0)
    with open_source(url, reference) as (_, batches):
        assert sorted(read_column(batches, 30)) == list(range(30))


def test_a_topic_does_not_discard_the_partial_line_of_a_file():
    assert parse_position({"partial_line": None}, "t", None) == {}
    with pytest.raises(InputError, match="--finish"):
        parse_position({"partial_line": ("a\n", "1", True)}, "t", None)
