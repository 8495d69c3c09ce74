import csv
import errno
import json
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import numpy as np
import pytest

import streamgauge as sg
from tests.experiment.fixtures import PRINTING_MODULE, write_regression_files

# The model blocks on a dataset with the column "blocked" while a file named "block" exists.
BLOCKING_MODULE = """
import os, time

class BlockingModel:
    cache_key = "v1"
    last = 0.0
    def predict_one(self, x):
        return self.last
    def learn_one(self, x, y):
        self.last = y
        while "blocked" in x and os.path.exists("block"):
            time.sleep(0.02)
"""


@pytest.fixture
def files(tmp_path):
    return write_regression_files(tmp_path)


def count_stored_runs(directory):
    with suppress(sqlite3.Error):
        uri = f"{(directory / 'results.sqlite').as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True)) as database:
            return database.execute("SELECT count(*) FROM cells").fetchone()[0]
    return 0


def test_all_real_regression_files(shared, cli):
    with (shared / "catalog.csv").open() as file:
        entries = [row for row in csv.DictReader(file) if row["file"].startswith("regression/")]
    targets = [part for entry in entries for part in ("--target", entry["target"])]
    run = cli("compare", *(shared / entry["file"] for entry in entries), *targets, "--json")
    result = json.loads(run.out)
    assert result["verdict"]["datasets"] == 13
    for scores in result["scores"].values():
        assert all(score < 2 * scores["mean"] for name, score in scores.items() if name != "last")
    assert "wine_quality_red: The target is 'quality'" in run.err


def test_diverged_learner_ranks_last_and_is_null_in_json(files, cli):
    unstable = "sgd:learning_rate=9,scale=false"
    result = json.loads(
        cli("compare", *files, "--learner", unstable, "--learner", "mean", "--json").out
    )
    assert result["scores"]["set0"][unstable] is None
    assert result["verdict"]["mean_ranks"] == {"mean": 1, unstable: 2}
    assert f"{unstable} diverged on 'set0' at row" in result["notes"][0]


def test_classification_is_inferred_and_reported(cli, tmp_path):
    x = np.random.default_rng(0).normal(size=400)
    (tmp_path / "c.csv").write_text(
        "x,y\n" + "".join(f"{v},{'up' if v > 0 else 'no'}\n" for v in x)
    )
    run = cli("compare", tmp_path / "c.csv", "--json")
    scores = json.loads(run.out)["scores"]["c"]
    assert scores["softmax"] > 0.9 > 0.6 > max(scores["majority"], scores["last"])
    assert "classification" in run.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--learner", "rsl"], "Did you mean 'rls'"),
        (["--learner", "rls:forgetting=2"], "forgetting must be"),
        (["--target", "yy"], "Did you mean 'y'"),
        (["--metric", "mes"], "Did you mean 'mse'"),
        (["--posthoc", "nemeny"], "Did you mean 'nemenyi'"),
        (["--folds", "3"], "--protocol holdout"),
        (["--delay", "300"], "delay=300 must be less than the row count of 'set0' (300)"),
        (["--jobs", "0"], "jobs must be"),
        (["absent.csv"], "absent.csv"),
    ],
)
def test_invalid_input_exits_with_a_message(files, cli, options, message):
    run = cli("compare", *files, *options)
    assert (run.status, run.out) == (2, "")
    assert message in run.err


def test_generated_suite_writes_a_report_with_recovery(cli, tmp_path):
    run = cli("compare", "--learner", "rls", "--learner", "sgd", "--out", tmp_path)
    assert "generated" in run.out
    written = {path.name for path in tmp_path.iterdir()}
    assert {
        "report.html",
        "scores.csv",
        "scores.tex",
        "recovery.csv",
        "learning-curves.pdf",
    } <= written
    ranked = json.loads(cli("rank", tmp_path / "scores.csv", "--better", "lower", "--json").out)
    assert ranked["datasets"] >= 16


@pytest.mark.parametrize("subcommand", ["compare", "race"])
def test_model_output_does_not_corrupt_json(files, tmp_path, subcommand):
    (tmp_path / "printing.py").write_text(PRINTING_MODULE)
    command = [sys.executable, "-m", "streamgauge", subcommand, files[0], "--json"]
    command += ["--learner", "printing.PrintingModel", "--learner", "mean"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert json.loads(run.stdout)
    assert all(word in run.stderr for word in ("importing", "native", "constructing", "learning"))


def test_baselines_have_no_convergence_or_recovery(files, cli):
    config = files[0].with_name("study.toml")
    config.write_text('datasets = [{path = "set0.csv", change_points = 150}]')
    out = cli("compare", "--config", config, "--learner", "rls", "--learner", "mean").out
    table_lines = out[
        out.index("Median throughput") : out.index("Convergence and recovery are")
    ].splitlines()
    value_counts = {
        words[0]: sum(word[0].isdigit() or word == "never" for word in words)
        for words in map(str.split, table_lines)
        if words
    }
    assert (value_counts["rls"], value_counts["mean"]) == (4, 2)  # with the model size


def test_rerun_removes_stale_outputs_and_skips_report_tables(files, tmp_path, cli):
    options = ["--learner", "rls", "--learner", "mean", "--out", tmp_path, "--json"]
    cli("compare", tmp_path, *options)
    assert (tmp_path / "ranks.csv").exists()
    for file in files[1:]:
        file.unlink()
    assert list(json.loads(cli("compare", tmp_path, *options).out)["scores"]) == ["set0"]
    assert not [*tmp_path.glob("ranks.*"), *tmp_path.glob("critical-difference.*")]


def test_config_accepts_a_directory_a_scalar_and_a_local_module(files, cli, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    config = files[0].with_name("study.toml")
    config.with_name("local_models.py").write_text(PRINTING_MODULE)
    config.write_text("""
        protocol = "holdout"
        folds = 3
        datasets = [{path = ".", drop = "b"}]
        learners = ["local_models.PrintingModel"]
    """)
    run = cli("compare", "--config", config, "--protocol", "prequential", "--warm-up", 10, "--json")
    assert json.loads(run.out)["rows"] == {"set0": 290, "set1": 290, "set2": 290}
    config.write_text("folds = 2\nseeds = 1\ndatasets = ['set0.csv']\nlearners = ['mean']")
    assert cli("compare", "--config", config, "--protocol", "holdout").status == 0
    config.write_text("datasets = [{path = 'set0.csv', drop = 3}]")
    assert "[[datasets]] 'set0.csv': drop=3 is invalid" in cli("compare", "--config", config).err


def test_config_defines_settings_datasets_and_learners(files, cli):
    config = files[0].with_name("study.toml")
    config.write_text("""
        metric = "mae"
        datasets = ["set0.csv", {path = "set1.csv", target = "a", drop = ["b"], name = "x"}]
        learners = ["mean", {spec = "rls", grid = {forgetting = [0.9, 1.0]}}]
    """)
    result = json.loads(cli("compare", "--config", config, "--json").out)
    assert (result["metric"], result["rows"]) == ("mae", {"set0": 270, "x": 270})
    assert list(result["scores"]["x"]) == ["mean", "rls (tuned)"]
    assert result["datasets"]["x"]["target"] == "a"
    config.write_text("metrik = 'mae'")
    assert "Did you mean 'metric'" in cli("compare", "--config", config).err


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_interrupted_comparison_resumes(files, tmp_path, signal_number):
    files[2].write_text(files[2].read_text().replace("a,b", "blocked,b"))
    (tmp_path / "blocking.py").write_text(BLOCKING_MODULE)
    (tmp_path / "block").touch()
    command = [sys.executable, "-m", "streamgauge", "compare", *files, "--json", "--jobs", "2"]
    command += ["--learner", "blocking.BlockingModel", "--learner", "mean", "--out", "out"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        deadline = time.monotonic() + 120
        while count_stored_runs(tmp_path / "out") < 8 and time.monotonic() < deadline:
            time.sleep(0.05)
        process.send_signal(signal_number)
        assert "Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == (130 if signal_number == signal.SIGINT else -signal_number)
    (tmp_path / "block").unlink()
    result = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert (result["ran"], result["reused"]) == (1, 5)
    for name, scores in sg.compare(["last", "mean"], files).scores.items():
        assert list(result["scores"][name].values()) == pytest.approx(list(scores.values()))


def test_edited_model_is_reused_only_under_the_same_cache_key(files, tmp_path):
    command = [sys.executable, "-B", "-m", "streamgauge", "compare", files[0], "--json"]
    command += ["--out", "out", "--learner", "blocking.BlockingModel"]
    edited = BLOCKING_MODULE.replace("self.last = y", "self.last = y / 2")
    scores = []
    for source in (BLOCKING_MODULE, edited, edited.replace("v1", "v2")):
        (tmp_path / "blocking.py").write_text(source)
        output = subprocess.check_output(command, cwd=tmp_path)
        scores.append(json.loads(output)["scores"]["set0"]["blocking.BlockingModel"])
    assert scores[0] == scores[1] > scores[2]


def test_report_write_error_is_reported(files, tmp_path, cli, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", raise_disk_full)
    run = cli("compare", *files, "--learner", "mean", "--out", tmp_path / "out")
    assert run.status == 2
    assert "No space left on device" in run.err
    assert not list((tmp_path / "out").glob("*.part"))


def test_fresh_recomputes_every_run(files, tmp_path, cli):
    command = ["compare", *files, "--learner", "mean", "--out", tmp_path / "out", "--json"]
    sg.compare("mean", files, out=tmp_path / "out")
    assert json.loads(cli(*command, "--fresh").out)["ran"] == 3
    assert sg.compare("mean", files, out=tmp_path / "out").ran == 0


def test_race_and_compare_report_the_same_divergence_row(files, cli):
    unstable = "sgd:learning_rate=9,scale=false"
    row = sg.compare(unstable, files[0]).outcomes["set0"][unstable].diverged_at
    run = cli("race", files[0], "--learner", unstable, "--learner", "mean")
    assert f"diverged at row {row}." in " ".join(run.err.split())
