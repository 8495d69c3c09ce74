import os
import random
import re
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import httpx
import pytest

import streamgauge as sg
from streamgauge.learners import RLS
from tests.service.http.rows import fit_model, generate_requests, generate_rows

TOKEN = "token-for-this-test"


@pytest.fixture
def arguments(tmp_path, monkeypatch):
    monkeypatch.delenv("STREAMGAUGE_TOKEN", raising=False)
    sg.save(fit_model(RLS()), tmp_path / "model.sg")
    return ["serve", str(tmp_path / "model.sg"), "--state", str(tmp_path / "state")]


@contextmanager
def run_server(arguments):
    command = [sys.executable, "-m", "streamgauge", *arguments, "--port", "0"]
    environment = os.environ | {"STREAMGAUGE_TOKEN": TOKEN}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
            options = {"headers": {"Authorization": f"Bearer {TOKEN}"}, "trust_env": False}
            with httpx.Client(base_url=url, timeout=120, verify=False, **options) as client:
                yield process, client
        finally:
            process.kill()


def test_kills_lose_and_repeat_nothing(arguments, tmp_path):
    rng, (rows, y) = random.Random(0), generate_rows(200)
    requests, responses = list(generate_requests(rows, y, 10)), []
    for kill_index in rng.randrange(50, 150), rng.randrange(200, 300), None:
        with run_server(arguments) as (process, client), suppress(httpx.TransportError):
            while len(responses) < len(requests):
                if len(responses) == kill_index:
                    threading.Timer(rng.uniform(0, 0.003), process.kill).start()
                path, body = requests[len(responses)]
                responses.append(client.post(path, json=body).raise_for_status().json())
            status = client.get("/status").json()
            if kill_index is None:
                process.terminate()
                assert (TOKEN in process.stderr.read(), process.wait()) == (False, 0)
    model = fit_model(RLS())
    expected = model.stream(10).feed(rows, y).values.tolist()
    assert [r["prediction"] for r in responses if "prediction" in r] == expected
    assert (status["label_count"], status["pending_count"]) == (190, 10)
    updated = sg.load(tmp_path / "state" / "updated-model.sg")
    assert updated.predict(rows).tolist() == model.predict(rows).tolist()


def test_other_address_requires_a_token(cli, arguments, tmp_path):
    result = cli(*arguments, "--host", "0.0.0.0")
    assert (result.status, "STREAMGAUGE_TOKEN" in result.err) == (2, True)
    assert not (tmp_path / "state").exists()


def test_port_in_use_is_reported(cli, arguments):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = cli(*arguments, "--port", listener.getsockname()[1])
    assert (result.status, "another --port" in result.err) == (2, True)
