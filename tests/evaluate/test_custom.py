"""User-defined metrics."""

from functools import partial

import numpy as np
import pytest
from river import metrics as river_metrics
from river import utils
from sklearn import metrics

import streamgauge as sg
from streamgauge.learners import RLS, Softmax

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 2))
y = X[:, 0] + rng.normal(size=400)


def test_functions_and_river_objects_match_built_in_regression_metrics():
    river_metric = river_metrics.MAE()
    custom = {"river": river_metric, "rows": lambda y_true, y_pred: abs(y_true - y_pred)}
    scores = sg.prequential(RLS(), X, y, 3, metrics=custom | {"all": metrics.r2_score}).scores
    assert [scores["river"], scores["rows"]] == pytest.approx([scores["mae"]] * 2)
    assert scores["all"] == pytest.approx(scores["r2"])
    assert river_metric.get() == 0


@pytest.mark.parametrize("labels", [y > 0, (y > 0).astype(int), np.where(y > 0, "yes", "no")])
def test_metrics_receive_labels_probabilities_and_weights(labels):
    batch = sg.prequential(Softmax(), X, labels).forecasts
    auc = sg.evaluate.create_metric(metrics.roc_auc_score, uses_probabilities=True)
    custom = [auc, metrics.cohen_kappa_score, river_metrics.MacroF1(), river_metrics.CrossEntropy()]
    scorer = sg.evaluate.Scorer("classification", metrics=custom)
    scorer.add(batch, np.resize([0, 0.5, 1, 2], 400), np.arange(400) > 20)
    scores = scorer.compute_scores()
    actual = [scores[n] for n in ("roc_auc_score", "cohen_kappa_score", "MacroF1", "CrossEntropy")]
    expected = [scores[name] for name in ("roc_auc", "kappa", "f1_macro", "log_loss")]
    assert actual == pytest.approx(expected)


def test_binary_river_metric_accepts_a_named_positive_class():
    labels, metric = np.where(y > 0, "yes", "no"), river_metrics.F1(pos_val="no")
    scores = sg.prequential(Softmax(), X, labels, metrics=metric, positive_label="no").scores
    assert scores["F1"] == pytest.approx(scores["f1"])


def test_function_with_a_score_parameter_receives_probabilities():
    custom = {"auc": metrics.roc_auc_score, "loss": partial(metrics.log_loss, normalize=True)}
    scores = sg.prequential(Softmax(), X, y > 0, warm_up=20, metrics=custom).scores
    assert [scores["auc"], scores["loss"]] == pytest.approx([scores["roc_auc"], scores["log_loss"]])


def test_rolling_binary_river_metric_keeps_its_window():
    metric = utils.Rolling(river_metrics.F1, window_size=50, pos_val="yes")
    result = sg.prequential(Softmax(), X, np.where(y > 0, "yes", "no"), metrics={"rolling": metric})
    expected = metrics.f1_score(y[-50:] > 0, result.predictions[-50:] == "yes")
    assert result.scores["rolling"] == pytest.approx(expected)


def test_earlier_updates_of_a_river_metric_are_not_scored():
    metric = river_metrics.MAE()
    metric.update(0, 1e6)
    scores = sg.prequential(RLS(), X, y, metrics=metric).scores
    assert scores["MAE"] == pytest.approx(scores["mae"])


def test_classification_metric_is_rejected_for_regression():
    with pytest.raises(sg.InputError, match="'Accuracy' applies to classification"):
        sg.prequential(RLS(), X, y, metrics=river_metrics.Accuracy())


def test_direction_follows_river():
    assert sg.evaluate.create_metric(river_metrics.MAE()).better == "lower"
    assert sg.evaluate.create_metric(river_metrics.F1()).better == "higher"


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        (river_metrics.MAE, "an instance"),
        ("f1", "always computed"),
        ({"f1": metrics.f1_score}, "Two metrics are named 'f1'"),
        (lambda y_true, y_pred: 1 if y_true == y_pred else 0, "receives arrays"),
        (lambda y_true, y_pred: np.zeros(2), "expected a number or shape"),
        (river_metrics.F1(), "pos_val=True"),
    ],
)
def test_invalid_metric_is_rejected(metric, message):
    with pytest.raises(sg.InputError, match=message):
        sg.prequential(Softmax(), X, np.where(y > 0, "yes", "no"), metrics=metric).scores  # noqa: B018
