"""Prequential evaluation."""

import pickle
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from river import evaluate, tree
from river import metrics as river_metrics
from sklearn import metrics
from sklearn.metrics import f1_score, roc_auc_score

import streamgauge as sg
from streamgauge.learners import RLS, SGD, LastValue, Softmax

rng = np.random.default_rng(0)
X = rng.normal(size=(600, 3))
y = X @ [1.0, 2.0, 0.0] + rng.normal(size=600)


def test_regression_scores_match_scikit_learn():
    result = sg.prequential(RLS(), X, y)
    assert result.scores == pytest.approx(
        {
            "mse": metrics.mean_squared_error(y[1:], result.predictions[1:]),
            "rmse": metrics.root_mean_squared_error(y[1:], result.predictions[1:]),
            "mae": metrics.mean_absolute_error(y[1:], result.predictions[1:]),
            "r2": metrics.r2_score(y[1:], result.predictions[1:]),
        }
    )


@given(st.integers(0, 30))
def test_label_is_learned_after_exactly_delay_rows(delay):
    result = sg.prequential(LastValue(), X[:40], y[:40], delay=delay)
    np.testing.assert_allclose(result.predictions[delay + 1 :], y[: 39 - delay])
    assert not result.predictions[: delay + 1].any()


def test_rows_with_missing_targets_are_skipped_and_counted():
    is_labeled = np.arange(600) % 10 != 3
    result = sg.prequential(RLS(), X, np.where(is_labeled, y, np.nan))
    assert (result.summary.rows, result.summary.missing_targets) == (539, 60)
    expected = sg.prequential(RLS(), X[is_labeled], y[is_labeled])
    assert result.scores == pytest.approx(expected.scores)
    assert repr(result).startswith("Evaluation(rows=539, mse=")
    assert repr(result).endswith(", missing_targets=60)")


def test_divergence_is_reported_with_its_row():
    result = sg.prequential(SGD(learning_rate=5, scale=False), X, y)
    row = result.summary.diverged_at
    assert np.abs(result.predictions[row]) > 1e6 * np.abs(y).max()
    assert np.abs(result.predictions[:row]).max() < 2e6 * np.abs(y).max()
    assert (result.scores["mse"], result.scores["r2"]) == (np.inf, -np.inf)


def test_rows_before_the_first_label_are_predicted_but_not_scored():
    result = sg.prequential(RLS(), X, y + 1000, delay=10)
    assert (len(result.predictions), result.summary.rows, result.summary.unscored) == (600, 589, 11)
    assert result.scores["mse"] == pytest.approx(np.mean((result.predictions - y - 1000)[11:] ** 2))
    assert sg.prequential(RLS().fit(X, y), X, y, delay=10, pretrained=True).summary.rows == 600


def test_warm_up_rows_are_not_scored():
    result = sg.prequential(Softmax(), X, y > 0, warm_up=200)
    assert result.probabilities.shape == (600, 2)
    assert result.scores["accuracy"] == pytest.approx(
        np.mean((result.predictions == (y > 0))[200:])
    )
    assert result.confusion_matrix.sum() == 400
    assert result.summary.curve_rows[0] > 200


def test_delayed_hoeffding_tree_scores_as_in_river(shared):
    features, labels = sg.data.read_dataset(next(shared.glob("*/elec2.csv.gz"))).load()
    rows = list(zip(features[:1000].records(), labels[:1000].tolist(), strict=True))
    # River counts a row itself in its delay.
    metric = evaluate.progressive_val_score(
        rows, tree.HoeffdingTreeClassifier(), river_metrics.Accuracy(), delay=101
    )
    result = sg.prequential(tree.HoeffdingTreeClassifier(), *zip(*rows, strict=True), delay=100)
    assert result.scores["accuracy"] == pytest.approx(metric.get())
    assert round(metric.get(), 3) == 0.702


class PlainModel:
    def learn_one(self, x, y):
        pass

    def predict_one(self, x):
        return int(x[0] > 0)


class ThresholdModel(PlainModel):
    def predict_proba_one(self, x):
        return {0: 0.7, 1: 0.3} if x[0] > 0 else {0: 0.9, 1: 0.1}


def test_task_of_a_plain_class_is_inferred_or_given():
    labels = (X[:, 0] > 0).astype(int)
    assert sg.prequential(PlainModel(), X, labels).scores["accuracy"] == 1
    assert sg.prequential(PlainModel(), X, labels, task="regression").scores["mse"] == 0
    assert "mse" in sg.prequential(PlainModel(), X, y).scores


def test_own_labels_of_a_classifier_are_scored():
    assert sg.prequential(ThresholdModel(), X, (X[:, 0] > 0).astype(int)).scores["f1"] == 1


def test_unknown_positive_label_is_rejected():
    with pytest.raises(sg.InputError, match="no class 'up'"):
        sg.prequential(Softmax(), X, np.where(y > 0, "UP", "DOWN"), positive_label="up")


@pytest.mark.parametrize("evaluate_model", [sg.prequential, sg.holdout])
@pytest.mark.parametrize(("model_class", "targets"), [(RLS, y), (Softmax, y > 0)])
def test_weight_zero_equals_removing_the_row(evaluate_model, model_class, targets):
    is_kept = np.arange(600) % 3 > 0
    features = np.where(is_kept[:, np.newaxis], X, 1e12)
    actual = evaluate_model(model_class(), features, targets, sample_weight=is_kept)
    expected = evaluate_model(model_class(), X[is_kept], targets[is_kept])
    assert actual.scores == pytest.approx(expected.scores, nan_ok=True)


def test_model_size_is_the_pickle_size():
    model = RLS()
    assert sg.prequential(model, X, y).model_size == len(pickle.dumps(model, protocol=5))
    assert sg.evaluate.measure_model_size(threading.Lock()) is None


def test_fractional_prediction_is_rejected_if_classification_is_inferred():
    class ConstantModel:
        def learn_one(self, x, y):
            pass

        def predict_one(self, x):
            return 0.5

    features, labels = np.zeros((20, 1)), [0, 1] * 10
    with pytest.raises(sg.InputError, match="set the task to 'regression'"):
        sg.prequential(ConstantModel(), features, labels)
    assert sg.prequential(ConstantModel(), features, labels, task="regression").scores["mae"] == 0.5


@pytest.mark.parametrize("options", [{"warm_up": 20}, {"sample_weight": np.arange(300) != 5}])
def test_class_of_only_unscored_rows_leaves_the_task_binary(options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = np.where(X[:, 0] + rng.normal(size=300) > 0, "yes", "no").astype(object)
    y[5] = "unknown"
    metrics = {"auc": roc_auc_score}
    result = sg.prequential(sg.learners.Softmax(), X, y, metrics=metrics, **options)
    targets, probabilities = y[result.is_scored], result.probabilities[result.is_scored]
    is_positive = targets == "yes"
    expected_f1 = f1_score(is_positive, result.predictions[result.is_scored] == "yes")
    expected_auc = roc_auc_score(is_positive, probabilities[:, result.classes.index("yes")])
    squared_errors = (probabilities - (targets[:, None] == np.array(result.classes))) ** 2
    assert result.positive_label == "yes"
    assert result.scores["f1"] == pytest.approx(expected_f1)
    assert [result.scores["roc_auc"], result.scores["auc"]] == pytest.approx([expected_auc] * 2)
    assert result.scores["brier_score"] == pytest.approx(squared_errors.sum(axis=1).mean() / 2)
    assert result.compute_curve(window=300).scores["f1"] == pytest.approx([expected_f1])
