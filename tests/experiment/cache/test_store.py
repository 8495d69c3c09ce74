import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import fields, replace
from pathlib import Path

import msgspec
import pytest

import streamgauge as sg
from streamgauge.experiment.cache.record import decode_outcome, encode_outcome
from streamgauge.experiment.cache.store import open_store
from streamgauge.experiment.execution import plan

VERSION_1_STORE = Path(__file__).parents[1] / "store-1.sqlite"


def test_only_missing_runs_are_computed(files, tmp_path, monkeypatch):
    def count_runs(learners, **settings):
        result = sg.compare(learners, files, out=tmp_path / "out", **settings)
        return result.ran, result.reused

    assert count_runs(["rls", "sgd"]) == (6, 0)
    assert count_runs(["rls", "sgd"], metric="mae") == (0, 6)
    assert count_runs(["rls", "sgd", "pa"]) == (3, 6)
    assert count_runs(["rls:forgetting=0.9", "sgd"]) == (3, 3)
    assert count_runs(["rls", "sgd"], delay=1) == (6, 0)
    files[0].write_text(files[0].read_text() + "1,2,3\n")
    assert count_runs(["rls", "sgd"]) == (2, 4)
    monkeypatch.setattr(plan, "compute_environment_digest", lambda: "another release")
    assert count_runs(["rls", "sgd"]) == (6, 0)


def test_concurrent_comparisons_share_a_directory(files, tmp_path):
    with ThreadPoolExecutor() as threads:
        futures = [
            threads.submit(sg.compare, ["rls", "sgd"], files, out=tmp_path) for _ in range(2)
        ]
    repeated = sg.compare(["rls", "sgd"], files, out=tmp_path)
    assert (repeated.ran, repeated.scores, repeated.scores) == (
        0,
        *(future.result().scores for future in futures),
    )


def test_full_disk_is_reported_and_the_store_stays_readable(files, tmp_path, monkeypatch):
    first = sg.compare(["rls"], files, out=tmp_path)
    connect = sqlite3.connect

    def connect_with_size_limit(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA main.max_page_count = 1")  # SQLite raises it to the current size
        return database

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", connect_with_size_limit)
        with pytest.raises(OSError, match="disk is full"):
            sg.compare(["sgd", "pa", "lms"], files, out=tmp_path)
    repeated = sg.compare(["rls"], files, out=tmp_path)
    assert (repeated.ran, repeated.scores) == (0, first.scores)


def test_unrelated_file_and_newer_store_are_rejected(files, tmp_path):
    path = tmp_path / "results.sqlite"
    path.write_text("my own notes, long enough to be read as a header")
    with pytest.raises(sg.InputError, match="was not modified"):
        sg.compare("mean", files, out=tmp_path)
    assert path.read_text().startswith("my own notes")
    path.unlink()
    sg.compare("mean", files, out=tmp_path)
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(sg.InputError, match="format version 99"):
        sg.compare("mean", files, out=tmp_path)


def test_version_1_store_is_read_without_loss(tmp_path):
    path = shutil.copy(VERSION_1_STORE, tmp_path / "results.sqlite")
    with closing(sqlite3.connect(path)) as database:
        rows = database.execute("SELECT learner, key, outcome FROM cells").fetchall()
    keys = {learner: key for learner, key, _ in rows}
    with open_store(tmp_path) as store:
        # The targets were 1 to 4, and both baselines predict 0 for the first row.
        assert store.find_losses(keys["mean"], "squared error", 0) == pytest.approx([1, 1, 2.25, 4])
        assert store.find_outcome(keys["last"]).score("mse") == 1
        for _, key, encoded in rows:
            stored = msgspec.msgpack.decode(encoded)
            del stored["summary"]["blind_shares"]  # those rows are no longer scored
            decoded = msgspec.msgpack.decode(encode_outcome(store.find_outcome(key)))
            assert stored.pop("summary").items() <= decoded["summary"].items()
            assert stored.items() <= decoded.items()


def test_every_field_is_stored(files):
    result = sg.compare("rls", files[0], protocol="holdout", folds=2, seeds=2)
    outcome = result.outcomes["set0"]["rls"]
    summary = replace(outcome.summary, unscored=3, confusion=[[1.0]], classes=["a"])
    outcome = replace(outcome, summary=summary, chosen="penalty=2", failure="error", repeats=())
    outcome = replace(outcome, model_size=9, encoding_reason="TypeError")
    outcome = replace(outcome, metric_curve_rows=[5], metric_curves={"mse": [0.5]})
    encoded = encode_outcome(outcome)
    assert decode_outcome(encoded) == outcome
    record = msgspec.msgpack.decode(encoded)
    unstored = {field.name for field in fields(outcome)} - record.keys()
    assert unstored == {"raised_exception", "repeats"}
    assert len(record["summary"]) == len(fields(summary))


@pytest.mark.parametrize("encoded", [b"", b"\xc1", b"\x80", b"\x01", "text"])
def test_corrupt_outcome_is_recomputed(files, tmp_path, encoded):
    expected = sg.compare("rls", files[0], out=tmp_path).scores
    with closing(sqlite3.connect(tmp_path / "results.sqlite")) as database, database:
        database.execute("UPDATE cells SET outcome = ?", (encoded,))
    result = sg.compare("rls", files[0], out=tmp_path)
    assert (result.ran, result.scores) == (1, expected)
