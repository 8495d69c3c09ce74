import math
import socket
from urllib.request import urlopen

import pytest
from prometheus_client.parser import text_string_to_metric_families

from streamgauge.errors import InputError
from streamgauge.service.metrics.instruments import Metrics
from streamgauge.service.metrics.labels import MAX_LABEL_LENGTH, MAX_LABEL_VALUES, OVERFLOW_LABEL
from streamgauge.service.metrics.server import serve_metrics


def get_samples(metrics, name):
    families = text_string_to_metric_families(metrics.render_text().decode())
    samples = [s for family in families for s in family.samples if s.name == f"streamgauge_{name}"]
    return {next(iter(sample.labels.values()), None): sample.value for sample in samples}


def test_every_metric_has_the_prefix():
    metrics = Metrics()
    metrics.record_event("level", ["a"], "device")
    metrics.latency.labels("batch").observe(0.1)
    families = list(text_string_to_metric_families(metrics.render_text().decode()))
    assert families
    assert all(family.name.startswith("streamgauge_") for family in families)


def test_a_gauge_is_absent_until_it_is_set():
    metrics = Metrics()
    assert get_samples(metrics, "lag_messages") == {}
    metrics.set_gauge("lag_messages", 3)
    metrics.set_gauge("lag_messages", 2)
    assert get_samples(metrics, "lag_messages") == {None: 2}


def test_an_undefined_score_is_nan():
    metrics = Metrics()
    metrics.set_scores({"mae": 0.5, "r2": None})
    scores = get_samples(metrics, "score")
    assert scores["mae"] == 0.5
    assert math.isnan(scores["r2"])


def test_series_are_bounded_and_no_event_is_uncounted():
    metrics = Metrics()
    for index in [*range(1000), 0]:
        metrics.record_event("level", [f"column{index}"], index)
    for name, first_label in (("column_events_total", "column0"), ("group_events_total", "0")):
        samples = get_samples(metrics, name)
        assert len(samples) == MAX_LABEL_VALUES + 1
        assert (samples[first_label], samples[OVERFLOW_LABEL]) == (2, 1000 - MAX_LABEL_VALUES)


def test_names_cannot_inject_series():
    metrics = Metrics()
    injection = 'a"} 1 streamgauge_rows_total{b="\\'
    metrics.record_event("level", [injection, "x\nstreamgauge_rows_total 9", "\ud800", "é" * 999])
    labels = get_samples(metrics, "column_events_total")
    assert len(labels) == 4
    assert {injection, "é" * MAX_LABEL_LENGTH} <= labels.keys()
    assert get_samples(metrics, "rows_total") == {None: 0}


def test_the_server_exports_current_values():
    metrics = Metrics()
    with serve_metrics(metrics, "127.0.0.1", 0) as url:
        metrics.rows.inc(7)
        with urlopen(url, timeout=60) as response:
            assert b"streamgauge_rows_total 7.0" in response.read()


def test_a_port_in_use_is_reported():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        with (
            pytest.raises(InputError, match=f"Port {port} .* already in use.*--metrics-port"),
            serve_metrics(Metrics(), "127.0.0.1", port),
        ):
            pass


@pytest.mark.parametrize("port", [-1, 65_536])
def test_an_invalid_port_is_rejected(port):
    with pytest.raises(InputError, match="0 to 65535"), serve_metrics(Metrics(), "127.0.0.1", port):
        pass
