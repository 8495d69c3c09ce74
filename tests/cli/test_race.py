"""``streamgauge race``."""

import json

import numpy as np
import pandas as pd
import pytest

import streamgauge as sg


@pytest.fixture
def stream_path(tmp_path):
    x = np.random.default_rng(1).normal(size=1000)
    frame = pd.DataFrame({"x": x, "kind": np.where(x > 0, "up", "down"), "y": 3 * x + 1})
    frame.to_csv(tmp_path / "stream.csv", index=False)
    return tmp_path / "stream.csv"


def test_logged_losses_are_compared_and_names_are_escaped(cli, tmp_path):
    names = ["<b>x</b> $x$", "=1+1 [red]"]
    losses = np.random.default_rng(0).normal(size=(1500, 2)) ** 2 * [2, 1]
    pd.DataFrame(losses, columns=names).assign(note="n").to_csv(tmp_path / "log.csv")
    arguments = ["race", tmp_path / "log.csv", "--loss", names[0], "--loss", names[1]]
    result = cli(*arguments, "--out", tmp_path / "out")
    assert f"Leader after 1,500 rows: {names[1]!r}" in result.out
    assert "<b>x" not in (tmp_path / "out" / "report.html").read_text()
    assert (tmp_path / "out" / "race.png").exists()
    standing = json.loads(cli(*arguments, "--json").out)
    assert list(standing["mean_losses"].values()) == pytest.approx(losses.mean(axis=0))
    assert "long-run" in standing["about"]["leader"]


def test_learners_are_compared_on_prequential_losses(cli, stream_path):
    options = "--learner", "mean", "--learner", "rls", "--metric", "mae", "--delay", 5, "--json"
    standing, frame = json.loads(cli("race", stream_path, *options).out), pd.read_csv(stream_path)
    expected = sg.prequential(sg.learners.RLS(), frame[["x", "kind"]], frame.y, delay=5)
    assert (standing["leader"], standing["loss"]) == ("rls", "absolute error")
    assert standing["mean_losses"]["rls"] == pytest.approx(expected.scores["mae"])


@pytest.mark.parametrize(("warm_up", "row_count"), [(0, 979), (10, 979), (100, 900)])
def test_rows_before_the_first_label_are_not_scored(cli, stream_path, warm_up, row_count):
    options = "--learner", "mean", "--learner", "last", "--delay", 20, "--warm-up", warm_up
    output = cli("race", stream_path, *options).out
    assert f"after {row_count} rows" in output
    assert "missing value" not in output


def test_classifiers_are_compared(cli, stream_path):
    options = "--target", "kind", "--learner", "softmax", "--learner", "last"
    result = cli("race", stream_path, *options)
    assert "Leader after 999 rows: 'softmax'" in result.out
    assert "classification" in result.err


def test_diverging_learner_loses(cli, stream_path):
    unstable = "sgd:learning_rate=50,scale=false"
    result = cli("race", stream_path, "--learner", unstable, "--learner", "mean", "--json")
    assert json.loads(result.out)["leader"] == "mean"
    assert "diverged at row" in result.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "either"),
        ("--learner rls", "2 to 64"),
        ("--learner rls --learner rls", "'rls' is given twice"),
        ("--learner rls --learner rsl", "Did you mean"),
        ("--learner rls --learner rls:forgetting=7", "forgetting"),
        ("--learner rls --learner softmax", "classification"),
        ("--learner rls --learner sgd --warm-up 5000", "No row"),
        ("--learner softmax --learner last --target kind --metric kappa", "kappa"),
        ("--loss x --loss z", "'z'"),
        ("--loss x --loss X", "same column"),
        ("--loss x --loss kind", "text"),
        ("--loss x --loss y --delay 3", "apply to --learner"),
    ],
)
def test_invalid_input_exits_with_a_message(cli, stream_path, options, message):
    result = cli("race", stream_path, *options.split())
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_learners_accept_display_names(cli, stream_path):
    options = "--learner", "Fast RLS=rls:forgetting=0.9", "--learner", "mean", "--json"
    assert json.loads(cli("race", stream_path, *options).out)["leader"] == "Fast RLS"


def test_text_is_encoded_for_a_learner_that_rejects_it(cli, stream_path):
    learners = ["tree=river.tree.HoeffdingTreeRegressor", "mean"]
    run = cli("race", stream_path, "--learner", learners[0], "--learner", learners[1], "--json")
    assert "'tree' cannot take the original values" in " ".join(run.err.split())
    expected = sg.compare(learners, stream_path).scores["stream"]
    assert json.loads(run.out)["mean_losses"] == pytest.approx(expected)
