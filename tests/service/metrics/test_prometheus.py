"""The real Prometheus server and promtool accept the metrics and the example rules."""

import json
import os
import re
import shutil
import socket
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest

from tests.service.feeds import TIMEOUT_SECONDS, create_rows, start_command, wait_until, write_rows
from tests.service.kafka.cluster import MockCluster

RULES = Path(__file__).resolve().parents[3] / "examples" / "alerts.yml"


@pytest.fixture(autouse=True)
def require_prometheus():
    if not (shutil.which("prometheus") and shutil.which("promtool")):
        skip_or_fail = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        skip_or_fail("needs prometheus and promtool, from Debian's package prometheus")


def run_promtool(*arguments, **options):
    result = subprocess.run(["promtool", *arguments], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


@contextmanager
def start_prometheus(directory, target):
    """Scrape ``target``, and yield a function that returns the values of a query."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
    configuration = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(RULES)],
        "scrape_configs": [{"job_name": "streamgauge", "static_configs": [{"targets": [target]}]}],
    }
    (directory / "prometheus.yml").write_text(json.dumps(configuration))
    log_path = directory / "prometheus.log"
    command = [
        "prometheus",
        f"--config.file={directory / 'prometheus.yml'}",
        f"--storage.tsdb.path={directory / 'tsdb'}",
        f"--web.listen-address={address}",
    ]

    def run_query(query):
        url = f"http://{address}/api/v1/query?{urlencode({'query': query})}"
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            return [float(entry["value"][1]) for entry in json.load(response)["data"]["result"]]

    with log_path.open("w") as log, subprocess.Popen(command, stderr=log) as server:
        try:
            wait_until(lambda: "ready to receive" in log_path.read_text() or server.poll())
            assert server.poll() is None, log_path.read_text()
            yield run_query
        finally:
            server.kill()


def test_promtool_accepts_the_rules():
    run_promtool("check", "rules", RULES)
    run_promtool("test", "rules", Path(__file__).with_name("alerts_test.yml"))


def test_prometheus_scrapes_a_running_command(tmp_path):
    name = 'a "quoted" \\ é'
    reference_rows, rows = (
        [{name: row["a"], "b": row["b"]} for row in rows]
        for rows in (create_rows(1000, seed=0), create_rows(1000, [800]))
    )
    reference = write_rows(tmp_path / "reference.jsonl", reference_rows)
    options = "--metrics-port=0", "--skip-bad-rows", "--keep-reference"
    with closing(MockCluster()) as cluster:
        arguments = reference, cluster.create_topic("feed"), "--checkpoint", tmp_path / "state.sg"
        cluster.produce("feed", ["not JSON", *rows])
        with start_command("drift", *arguments, *options, stderr=subprocess.PIPE) as process:
            matches = (re.search(r"http://(127.0.0.1:\d+)/metrics", s) for s in process.stderr)
            url, target = next(filter(None, matches)).group(0, 1)
            with start_prometheus(tmp_path, target) as run_query:
                wait_until(lambda: run_query('ALERTS{alertname="StreamgaugeIncidentOpen"}'))
                wait_until(lambda: run_query("streamgauge_rows_total") == [1001])
                assert run_query("streamgauge_bad_rows_total") == [1]
                assert run_query("streamgauge_lag_messages") == [0]
                assert run_query("streamgauge_open_incidents") == [1]
                assert run_query("sum(streamgauge_events_total)") == [1]
                selector = f"{{column={json.dumps(name)}}}"
                assert run_query(f"streamgauge_column_events_total{selector}") == [1]
                assert run_query("streamgauge_latency_seconds_count")[0] >= 1
                for metric in set(re.findall(r"streamgauge_(?!group)\w+", RULES.read_text())):
                    assert run_query(metric), metric
            with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
                run_promtool("check", "metrics", input=response.read().decode())
