"""``streamgauge race`` on logged predictions, and on predictions passed as losses."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

ROW_COUNT = 2000
PREDICTION_OPTIONS = "--target", "y", "--prediction", "a", "--prediction", "b"


@pytest.fixture
def write_log(tmp_path):
    def write(**columns):
        pd.DataFrame(columns).to_csv(tmp_path / "log.csv", index=False)
        return tmp_path / "log.csv"

    return write


def generate_regression_log():
    """Model b predicts lower values than model a, and is worse."""
    y, noise_a, noise_b = np.random.default_rng(0).normal(size=(3, ROW_COUNT))
    return {"y": 10 + 2 * y, "a": 10 + 2 * y + noise_a, "b": 8 + 2 * y + noise_b}


def generate_probability_log():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=ROW_COUNT)
    logits = (2 * y - 1) * np.array([[2.0], [0.5]]) + rng.normal(size=(2, ROW_COUNT))
    return y, *(1 / (1 + np.exp(-logits)))


@pytest.mark.parametrize(
    ("metric", "oracle"),
    [("mse", metrics.mean_squared_error), ("mae", metrics.mean_absolute_error)],
)
def test_regression_predictions_are_scored(cli, write_log, metric, oracle):
    log = generate_regression_log()
    path = write_log(**log, comment="text")
    result = json.loads(cli("race", path, *PREDICTION_OPTIONS, "--metric", metric, "--json").out)
    assert result["leader"] == "a"
    assert result["mean_losses"] == pytest.approx({n: oracle(log["y"], log[n]) for n in "ab"})


@pytest.mark.parametrize("labels", [["cat", "dog", "eel"], [0, 1, 2], [True, False]])
def test_predicted_labels_are_scored(cli, write_log, labels):
    rng = np.random.default_rng(0)
    y, guesses = rng.choice(labels, size=(2, ROW_COUNT))
    a, b = (np.where(rng.random(ROW_COUNT) < rate, y, guesses) for rate in (0.8, 0.3))
    result = json.loads(cli("race", write_log(b=b, a=a, y=y), *PREDICTION_OPTIONS, "--json").out)
    assert (result["leader"], result["loss"]) == ("a", "error rate")
    assert result["mean_losses"] == pytest.approx({"a": np.mean(a != y), "b": np.mean(b != y)})


def test_probabilities_are_scored(cli, write_log):
    y, a, b = generate_probability_log()
    run = cli("race", write_log(y=y, a=a, b=b), *PREDICTION_OPTIONS, "--json")
    assert json.loads(run.out)["mean_losses"]["b"] == pytest.approx(np.mean((b > 0.5) != y))
    assert "probability of '1'" in run.err
    options = *PREDICTION_OPTIONS, "--metric", "log_loss", "--json"
    path = write_log(y=np.where(y, "spam", "ham"), a=a, b=b)
    assert "--positive-label" in cli("race", path, *options).err
    result = json.loads(cli("race", path, *options, "--positive-label", "spam").out)
    assert result["mean_losses"]["a"] == pytest.approx(metrics.log_loss(y, a))


def test_fractional_predictions_of_integers_are_regression(cli, write_log):
    y = np.arange(ROW_COUNT) % 4
    run = cli("race", write_log(y=y, a=y + 0.25, b=y - 0.5), *PREDICTION_OPTIONS, "--json")
    assert json.loads(run.out)["mean_losses"] == {"a": 0.0625, "b": 0.25}


def test_missing_values_are_skipped_and_infinite_predictions_are_not(cli, write_log):
    log = generate_regression_log()
    log["y"][5], log["a"][6], log["b"][7] = np.nan, np.nan, np.inf
    result = json.loads(cli("race", write_log(**log), *PREDICTION_OPTIONS, "--json").out)
    assert (result["rows"], result["mean_losses"]["b"]) == (ROW_COUNT - 2, None)
    assert "Rows skipped for a missing target or prediction: 2." in result["notes"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--prediction a --prediction b", "requires --target"),
        ("--target y --prediction a --prediction y", "same column"),
        ("--target y --prediction a --prediction c", "'c'"),
        ("--target y --prediction a --prediction b", "none of the labels of 'y'"),
        ("--target y --prediction a --prediction b --metric kappa", "kappa"),
        ("--target y --prediction a --prediction b --metric log_loss", "'a' cannot be scored"),
        ("--target b --prediction a --prediction y --metric mse", "'a' contains text"),
        ("--target y --prediction a --loss b", "either"),
    ],
)
def test_invalid_prediction_options_are_rejected(cli, write_log, options, message):
    path = write_log(y=["no", "yes"] * 50, a=["no"] * 100, b=[0, 1] * 50)
    run = cli("race", path, *options.split())
    assert (run.status, run.out) == (2, "")
    assert message in " ".join(run.err.split())


def test_predictions_passed_as_losses_are_rejected_or_reported(cli, write_log):
    log, options = generate_regression_log(), ("--loss", "a", "--loss", "b")
    run = cli("race", write_log(**log), *options)
    assert (run.status, run.out) == (2, "")
    assert "--target y and --prediction" in " ".join(run.err.split())
    assert cli("race", write_log(**log), *options, "--no-check-losses").status == 0
    run = cli("race", write_log(sales=log["y"], a=log["a"], b=log["b"]), *options)
    assert "Warning: 'a' follows the column 'sales'" in run.err
    path = write_log(pred_a=log["a"], pred_b=log["b"])
    assert cli("race", path, "--loss", "pred_a", "--loss", "pred_b").status == 2


def test_losses_next_to_their_target_are_accepted(cli, write_log):
    log = generate_regression_log()
    losses = {name: (log[name] - log["y"]) ** 2 for name in "ab"}
    run = cli("race", write_log(y=log["y"], **losses), "--loss", "a", "--loss", "b", "--json")
    assert (json.loads(run.out)["leader"], run.err) == ("a", "")
