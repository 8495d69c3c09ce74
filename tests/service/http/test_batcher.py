import errno
import os

import pytest

from streamgauge.learners import RLS
from streamgauge.service.http import batcher
from tests.service.http.rows import fit_model, generate_rows


def create_requests(path, values):
    field = "features" if path == "/predict" else "label"
    return [(path, {"key": key, field: value}) for key, value in enumerate(values)]


@pytest.mark.parametrize("has_invalid_requests", [False, True])
def test_concurrent_requests_equal_serial_requests(start_server, has_invalid_requests):
    rows, y = generate_rows(8)
    concurrent, serial = start_server(fit_model(RLS())), start_server(fit_model(RLS()))
    for path, values, invalid in ("/predict", rows, {"a": "text"}), ("/label", y, "text"):
        requests = create_requests(path, values)
        requests[4:6] = (path, []), (path, [requests[4][1], requests[5][1], requests[0][1]])
        requests.append(requests[1])
        if has_invalid_requests:
            conflict = create_requests(path, values[1:2])[0]
            requests[2:2] = conflict, create_requests(path, [invalid] * 8)[7]
        expected = [serial.send_request("POST", *request) for request in requests]
        assert concurrent.post_concurrently(requests) == expected
        assert sum(response.status != 200 for response in expected) == 2 * has_invalid_requests
    assert (concurrent.store.sequence == 2) != has_invalid_requests
    expected_tables = serial.store.state.encode_tables()
    assert start_server(crashed=concurrent).store.state.encode_tables() == expected_tables


def test_no_concurrent_label_is_acknowledged_without_a_sync(start_server, monkeypatch):
    def fail_sync(descriptor):
        monkeypatch.undo()  # a second call reports success
        raise OSError(errno.EIO, "Input/output error")

    client, (rows, y) = start_server(fit_model(RLS())), generate_rows(3)
    client.post_concurrently(create_requests("/predict", rows))
    monkeypatch.setattr(os, "fsync", fail_sync)
    responses = client.post_concurrently(create_requests("/label", y))
    assert [response.status for response in responses] == [503] * 3


def test_labels_share_a_sync_while_requests_keep_arriving(start_server, monkeypatch):
    monkeypatch.setattr(batcher, "MAX_DELAY_SECONDS", 60)
    client, (rows, y) = start_server(fit_model(RLS())), generate_rows(8)
    client.post_concurrently(create_requests("/predict", rows))
    descriptors = []
    monkeypatch.setattr(os, "fsync", descriptors.append)
    responses = client.post_concurrently(create_requests("/label", y), iterations_apart=2)
    assert ([response.status for response in responses], len(descriptors)) == ([200] * 8, 1)
