import json
import socket
import threading
import zipfile
from base64 import b64encode
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from streamgauge.errors import InputError
from streamgauge.service.sinks import outbox, webhook
from streamgauge.service.sinks.webhook import WebhookSink
from streamgauge.storage.field_types import InvalidStateError
from tests.service.feeds import create_rows, parse_lines, wait_until, write_rows

SECRET = "s3cret"
RECORDS = [{"event_id": str(index)} for index in range(3)]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        record = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers))
        if (status := self.server.get_status(record)) == 200:
            self.server.accepted.append(record)
        self.send_response(status, SECRET)
        self.send_header("Location", "/redirected")
        self.end_headers()

    def do_GET(self):
        self.server.requests.append((self.path, self.headers))

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    """A server that records requests, and responds with ``get_status(record)``."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.accepted, server.get_status = [], [], lambda _: 200
        server.url = f"http://user:{SECRET}@127.0.0.1:{server.server_port}/{SECRET}?key={SECRET}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def dead_url(monkeypatch):
    monkeypatch.setattr(outbox, "FINISH_TIMEOUT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://user:{SECRET}@127.0.0.1:{unused.getsockname()[1]}/{SECRET}?key={SECRET}"


@pytest.fixture(autouse=True)
def shorten_retries(monkeypatch):
    monkeypatch.setattr(outbox, "MIN_RETRY_SECONDS", 0.01)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def run_drift(cli, tmp_path):
    reference = write_rows(tmp_path / "reference.jsonl", create_rows(1000, seed=0))
    feed = write_rows(tmp_path / "feed.jsonl", create_rows(5000, [1000, 4000]))
    return lambda *options: cli("drift", reference, feed, "--json", *options)


def open_sink(url):
    return closing(WebhookSink(url, list, has_checkpoint=True))


def test_the_webhook_receives_each_printed_event(run_drift, receiver, monkeypatch):
    monkeypatch.setenv("ALERT_URL", receiver.url)
    result = run_drift("--webhook", "env:ALERT_URL")
    assert result.status == 0
    assert receiver.accepted == parse_lines(result.out) != []
    path, headers = receiver.requests[0]
    assert (path, headers["Content-Type"]) == (f"/{SECRET}?key={SECRET}", "application/json")
    assert headers["Authorization"] == f"Basic {b64encode(f'user:{SECRET}'.encode()).decode()}"


def test_a_dead_webhook_loses_nothing(run_drift, receiver, dead_url, tmp_path, monkeypatch):
    checkpoint = tmp_path / "state.sg"
    first = run_drift("--checkpoint", checkpoint, "--webhook", dead_url)
    assert first.status == 0
    assert "They are in the checkpoint" in first.err
    with zipfile.ZipFile(checkpoint) as archive:
        stored = b"".join(map(archive.read, archive.namelist()))
    assert SECRET.encode() not in stored + (first.out + first.err).encode()
    monkeypatch.setattr(outbox, "FINISH_TIMEOUT_SECONDS", 300)
    assert run_drift("--checkpoint", checkpoint).status == 0  # keeps the queue
    for _ in range(2):
        assert run_drift("--checkpoint", checkpoint, "--webhook", receiver.url).out == ""
        assert receiver.accepted == parse_lines(first.out) != []


def test_undelivered_events_without_a_checkpoint_are_an_error(run_drift, dead_url):
    result = run_drift("--webhook", dead_url)
    assert result.status == 2
    assert "Error: Records not delivered to the webhook" in result.err
    assert "--checkpoint" in result.err
    assert SECRET not in result.err


@pytest.mark.parametrize("status", [301, 307, 401, 429, 503])
def test_failures_are_retried_in_order_and_never_redirected(receiver, capsys, status):
    receiver.get_status = lambda _: status if len(receiver.requests) <= 3 else 200
    with open_sink(receiver.url) as sink:
        sink.write(RECORDS)
        wait_until(lambda: not sink.pending_count)
    assert receiver.accepted == RECORDS
    assert [path for path, _ in receiver.requests] == [f"/{SECRET}?key={SECRET}"] * 6
    notes = capsys.readouterr().err
    assert notes.count(f"HTTP status {status}") == 1
    assert SECRET not in notes


def test_a_rejected_record_is_kept_but_holds_back_no_other(receiver):
    receiver.get_status = lambda record: 400 if record == RECORDS[0] else 200
    with open_sink(receiver.url) as sink:
        sink.write(RECORDS)
        wait_until(lambda: sink.pending_count == 1)
        assert list(map(json.loads, sink.get_state()["undelivered"])) == RECORDS[:1]
    assert receiver.accepted == RECORDS[1:]


def test_a_slow_receiver_does_not_block_writes(monkeypatch, capsys):
    monkeypatch.setattr(webhook, "REQUEST_TIMEOUT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as unresponsive:
        url = f"http://127.0.0.1:{unresponsive.getsockname()[1]}/"
        with open_sink(url) as sink:
            for _ in range(5000):
                sink.write(RECORDS)
                sink.flush()
            wait_until(lambda: "no response within 0.1 s" in capsys.readouterr().err)
            assert sink.pending_count == 15_000


def test_a_tls_error_is_reported(receiver, capsys):
    with open_sink(receiver.url.replace("http", "https")) as sink:
        sink.write(RECORDS)
        wait_until(lambda: "Cannot deliver to the webhook" in capsys.readouterr().err)
    assert receiver.accepted == []


@pytest.mark.parametrize(
    "url",
    [
        SECRET,
        f"file:///{SECRET}",
        f"http:///{SECRET}",
        f"http://127.0.0.1:{SECRET}/",
        f"http://[{SECRET}",
    ],
)
def test_an_invalid_url_is_rejected_but_not_shown(url):
    with pytest.raises(InputError, match="--webhook must be") as caught:
        open_sink(url)
    assert SECRET not in str(caught.value)


def test_an_unset_variable_is_rejected(monkeypatch):
    monkeypatch.delenv("ALERT_URL", raising=False)
    with pytest.raises(InputError, match="ALERT_URL of --webhook is not set"):
        open_sink("env:ALERT_URL")


@pytest.mark.parametrize("state", [{}, {"undelivered": [1]}, {"undelivered": ["[]"]}])
def test_a_malformed_state_is_rejected(dead_url, state):
    with open_sink(dead_url) as sink, pytest.raises(InvalidStateError):
        sink.restore_state(state)
