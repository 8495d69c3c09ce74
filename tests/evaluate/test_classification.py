"""Classification metrics, compared with scikit-learn, River and naive baselines."""

import math
from collections import Counter

import numpy as np
import pytest
from river import metrics as river_metrics
from sklearn import metrics

from streamgauge.estimators.protocol import PredictionBatch
from streamgauge.evaluate.metrics import METRICS, compute_row_losses
from streamgauge.evaluate.prequential import prequential
from streamgauge.evaluate.scoring import Scorer
from streamgauge.learners import Majority


def generate_batch(class_count, seed=0, row_count=900):
    rng = np.random.default_rng(seed)
    y = np.repeat(np.random.default_rng(0).integers(class_count, size=row_count // 3), 3)
    logits = rng.normal(size=(row_count, class_count)) + rng.normal(size=class_count)
    logits[np.arange(row_count), y] += rng.uniform(0.5, 2)
    probabilities = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    return PredictionBatch(y.astype(float), probabilities, tuple(range(class_count)))


def compute_scores(batch, weights=None, is_scored=None, **options):
    scorer = Scorer("classification", **options)
    scorer.add(batch, weights, is_scored)
    return scorer.compute_scores()


def create_label_batch(y_true, y_pred, classes):
    indices = [[classes.index(label) for label in labels] for labels in (y_true, y_pred)]
    return PredictionBatch(np.array(indices[0], float), np.eye(len(classes))[indices[1]], classes)


@pytest.mark.kernel
@pytest.mark.parametrize("class_count", [2, 5])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_scores_match_scikit_learn_and_river(class_count, is_weighted):
    batch = generate_batch(class_count)
    weights = np.random.default_rng(1).choice([0, 0.5, 3], size=900) if is_weighted else None
    labels = batch.y_true.astype(int), batch.predicted_indices
    scores = labels[0], batch.values[:, 1] if class_count == 2 else batch.values
    options = {"sample_weight": weights}
    g_mean = river_metrics.GeometricMean()
    for row in zip(*labels, np.ones(900) if weights is None else weights, strict=True):
        g_mean.update(*row)
    expected = {
        "accuracy": metrics.accuracy_score(*labels, **options),
        "kappa": metrics.cohen_kappa_score(*labels, **options),
        "balanced_accuracy": metrics.balanced_accuracy_score(*labels, **options),
        "g_mean": g_mean.get(),
        "log_loss": metrics.log_loss(*scores, **options),
        "brier_score": metrics.brier_score_loss(*scores, **options),
        "roc_auc": metrics.roc_auc_score(*scores, multi_class="ovr", **options),
    }
    for name in ("precision", "recall", "f1"):
        function = getattr(metrics, f"{name}_score")
        expected[f"{name}_macro"] = function(*labels, average="macro", **options)
        expected[name] = function(*labels, **options) if class_count == 2 else math.nan
    scorer = Scorer("classification")
    scorer.add(batch, weights)
    summary = scorer.compute_summary()
    assert {name: summary.scores[name] for name in expected} == pytest.approx(expected, nan_ok=True)
    np.testing.assert_allclose(summary.confusion, metrics.confusion_matrix(*labels, **options))


@pytest.mark.kernel
def test_stream_kappas_match_naive_baselines():
    batch, weights = generate_batch(3), np.random.default_rng(2).choice([0, 0.7, 1.9], size=900)
    counts, previous, majority, hits = Counter(), None, None, []
    for label, weight in zip(batch.y_true, weights, strict=True):
        hits.append((label == previous, label == majority))
        if weight:
            counts[label] += weight
            previous, majority = label, label if counts[label] > counts[majority] else majority
    scores = compute_scores(batch, weights, np.arange(900) >= 100)
    baselines = np.average(hits[100:], axis=0, weights=weights[100:])
    expected = (scores["accuracy"] - baselines) / (1 - baselines)
    assert [scores["kappa_temporal"], scores["kappa_m"]] == pytest.approx(expected)


def test_scores_are_independent_of_batches_and_of_their_class_order():
    batch, scorer = generate_batch(4), Scorer("classification")
    for seed, rows in enumerate(np.split(np.arange(900), [1, 1, 50, 400])):
        order = np.random.default_rng(seed).permutation(4)
        y_true = np.argsort(order)[batch.y_true[rows].astype(int)].astype(float)
        values = np.ascontiguousarray(batch.values[rows][:, order])
        scorer.add(PredictionBatch(y_true, values, tuple(order.tolist())))
    assert scorer.compute_scores() == pytest.approx(compute_scores(batch), nan_ok=True)


def test_class_that_appears_late_has_probability_zero_before():
    first, second = generate_batch(2), generate_batch(3)
    scorer = Scorer("classification")
    scorer.add(first)
    scorer.add(second)
    values = np.vstack([np.pad(first.values, [(0, 0), (0, 1)]), second.values])
    expected = metrics.roc_auc_score([*first.y_true, *second.y_true], values, multi_class="ovr")
    assert scorer.compute_scores()["roc_auc"] == pytest.approx(expected)


@pytest.mark.parametrize(("requested", "recall"), [(None, 0.5), ("DOWN", 1.0)])
@pytest.mark.parametrize("classes", [("UP", "DOWN"), ("DOWN", "UP")])
def test_positive_class_is_the_greater_label_by_default(requested, recall, classes):
    scorer = Scorer("classification", positive_label=requested)
    scorer.add(create_label_batch(["UP", "UP", "DOWN"], ["UP", "DOWN", "DOWN"], classes))
    assert scorer.compute_scores()["recall"] == recall
    assert scorer.compute_summary().positive_label == (requested or "UP")


@pytest.mark.parametrize(
    ("y_true", "y_pred", "undefined"),
    [
        ([0, 1, 0], [0, 0, 0], {"precision"}),
        ([0, 0, 0], [0, 1, 0], {"recall", "roc_auc", "kappa_temporal", "kappa_m"}),
        ([1, 1, 1], [1, 1, 1], {"kappa", "roc_auc", "kappa_temporal", "kappa_m"}),
    ],
)
def test_undefined_metrics_are_nan(y_true, y_pred, undefined):
    scores = compute_scores(create_label_batch(y_true, y_pred, (0, 1)), None, np.arange(3) > 0)
    assert {name for name, score in scores.items() if math.isnan(score)} == undefined


def test_every_metric_is_nan_without_scored_rows():
    assert np.isnan(list(compute_scores(generate_batch(2), np.zeros(900)).values())).all()


@pytest.mark.parametrize(
    "metric", [m for m in METRICS.values() if m.task == "classification" and m.loss]
)
def test_loss_orders_models_as_its_metric_does(metric):
    batches = [generate_batch(3, seed) for seed in range(20)]
    sign = 1 if metric.better == "lower" else -1
    scores = [sign * compute_scores(batch)[metric.name] for batch in batches]
    losses = [compute_row_losses(batch, metric.loss).mean() for batch in batches]
    assert np.corrcoef(scores, losses)[0, 1] == pytest.approx(1)


def test_kappa_of_a_baseline_against_itself_is_exactly_zero():
    for seed in range(10):
        y = np.random.default_rng(seed).random(253) < 0.1
        X = np.zeros((len(y), 1))
        assert prequential(Majority(), X, y, warm_up=50).scores["kappa_m"] == 0
