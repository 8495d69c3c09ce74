import errno
import os
import resource
import shutil
from contextlib import contextmanager

import joblib
import pytest
from sklearn.linear_model import Ridge

import streamgauge as sg
from streamgauge.learners import RLS
from streamgauge.service.http.limits import Limits
from streamgauge.service.http.log import WriteAheadLog
from streamgauge.service.http.messages import PredictItem
from streamgauge.service.http.store import LOG_NAME, MODEL_NAME, SNAPSHOT_NAME, open_store
from streamgauge.service.model_options import ModelOptions
from tests.service.http.rows import fit_model, generate_requests, generate_rows

PREDICTION = {"key": "new", "features": {"a": 1.0, "b": 2.0}}
LABEL = {"key": "k9", "label": 1.0}


@pytest.fixture
def client(start_server):
    """A server with 10 predictions and 8 labels. Its last request is a label."""
    client = start_server(fit_model(RLS()))
    for path, body in generate_requests(*generate_rows(10), 2):
        client.post(path, body)
    return client


def replace_log(content):
    return lambda directory: (directory / LOG_NAME).write_bytes(content)


@contextmanager
def limit_file_size(size):
    """Make writes beyond ``size`` partial and then fail, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_torn_last_record_is_removed(start_server, client):
    content = client.store.log.path.read_bytes()
    for torn in content[:-1], content[:-30], content[:-9] + bytes(500):
        resumed = start_server(crashed=client, edit=replace_log(torn))
        assert resumed.get_status()["label_count"] == 7
        resumed.post("/label", LABEL)
        assert start_server(crashed=resumed).get_status()["label_count"] == 8


def test_damaged_or_incomplete_directory_is_rejected(start_server, client):
    content = client.store.log.path.read_bytes()
    lines = content.splitlines(keepends=True)
    for edit, message in [
        (replace_log(content.replace(b'"k3"', b'"k4"', 1)), "Line 6 of"),
        (replace_log(b"".join(lines[:2] + lines[3:])), "continues at request 3"),
        (replace_log(content.replace(b"log 1", b"log 2")), "later release"),
        (lambda directory: (directory / LOG_NAME).unlink(), "lacks requests.log"),
        (lambda directory: (directory / SNAPSHOT_NAME).unlink(), "lacks snapshot.sg"),
        (lambda directory: (directory / SNAPSHOT_NAME).write_bytes(b"x"), "damaged"),
    ]:
        with pytest.raises(sg.InputError, match=message):
            start_server(crashed=client, edit=edit)


def test_crash_between_snapshot_and_truncation_repeats_nothing(start_server, client):
    content = client.store.log.path.read_bytes()
    client.post("/snapshot")
    resumed = start_server(crashed=client, edit=replace_log(content))
    assert resumed.get_status() == client.get_status()
    resumed.post("/label", LABEL)
    assert start_server(crashed=resumed).store.state.served.model.rows_learned == 109


def test_last_record_that_the_model_rejects_is_discarded(start_server, client):
    def append_record(directory):
        log = WriteAheadLog(directory / LOG_NAME)
        log.append_record(19, b"predict", b'[{"key":1,"features":[1,2]},{"key":2,"features":[1]}]')
        log.close()

    assert start_server(crashed=client, edit=append_record).get_status() == client.get_status()


def test_full_disk_acknowledges_nothing_and_recovers(start_server, client, capsys):
    before = client.get_status()
    with limit_file_size(client.store.log.size + 10):
        requests = ("/predict", PREDICTION), ("/label", LABEL), ("/snapshot", b"")
        statuses = [client.send_request("POST", *request).status for request in requests]
    assert statuses == [507] * 3
    assert capsys.readouterr().err.count("Cannot write") == 1
    assert client.get_status() == start_server(crashed=client).get_status() == before
    client.post("/label", LABEL)
    assert start_server(crashed=client).get_status()["label_count"] == 9


def test_label_is_not_acknowledged_without_a_sync(client, monkeypatch):
    def fail_sync(descriptor):
        raise OSError(errno.EIO, "Input/output error")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail_sync)
        assert client.send_request("POST", "/label", LABEL).status == 503
    assert client.send_request("POST", "/label", LABEL).status == 503
    assert client.send_request("GET", "/healthz").status == 503


def test_long_log_is_replaced_by_a_snapshot(client, monkeypatch):
    monkeypatch.setattr("streamgauge.service.http.store.MAX_LOG_BYTES", 500)
    client.app.run_maintenance()
    assert client.store.log.path.read_bytes().count(b"\n") == 1
    assert sg.load(client.store.directory / MODEL_NAME).rows_learned == 108


def test_pickled_model_is_served_and_resumed(tmp_path):
    joblib.dump(Ridge().fit([[0.0], [1.0]], [0, 1]), path := tmp_path / "model.joblib")
    for expected_count in 0, 1:
        with open_store(tmp_path / "state", path, Limits(), ModelOptions(True)) as store:
            assert store.state.prediction_count == expected_count
            assert store.predict_rows([PredictItem("k", [0.5])]) == [
                b'{"key":"k","prediction":0.5}'
            ]


def test_directory_has_one_process_and_one_model(start_server, client, tmp_path):
    store = open_store(client.store.directory, tmp_path / "model.sg", Limits(), ModelOptions())
    with pytest.raises(sg.InputError, match="in use by another process"), store:
        pass
    assert start_server(fit_model(RLS()), crashed=client).get_status()["label_count"] == 8
    with pytest.raises(sg.InputError, match="another model"):
        start_server(fit_model(RLS(), 50), crashed=client)


def test_directory_resumes_without_its_first_model(start_server, client, tmp_path):
    directory = shutil.copytree(client.store.directory, tmp_path / "copy")
    for path in directory / "updated-model.sg", tmp_path / "model.sg":
        with open_store(directory, path, Limits(), ModelOptions()) as store:
            assert store.state.encode_tables() == client.store.state.encode_tables()
            store.save_snapshot()


def test_model_written_over_the_updated_one_is_neither_ignored_nor_replaced(start_server, client):
    path = client.store.directory / MODEL_NAME
    sg.save(fit_model(RLS(), 50), path)
    client.store.save_snapshot()
    assert sg.load(path).rows_learned == 50
    with pytest.raises(sg.InputError, match="Another program has written"):
        start_server(crashed=client)
