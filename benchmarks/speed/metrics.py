"""Every classification metric, compared with the metrics of River and scikit-learn."""

from functools import partial

import numpy as np
from river import metrics as river_metrics
from sklearn import metrics as sklearn_metrics

import streamgauge as sg
from benchmarks.timing import Timing, measure_seconds

ROW_COUNT, RIVER_ROW_COUNT = 200_000, 5_000


def generate_stream(class_count):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROW_COUNT, 8))
    logits = X @ rng.normal(size=(8, class_count)) + rng.gumbel(size=(ROW_COUNT, class_count))
    return X, logits.argmax(axis=1)


def score_batch(batch):
    scorer = sg.evaluate.Scorer("classification")
    scorer.add(batch)
    return scorer.compute_scores()


def score_with_river(rows):
    label_metrics = (
        river_metrics.Accuracy()
        + river_metrics.CohenKappa()
        + river_metrics.MacroF1()
        + river_metrics.BalancedAccuracy()
        + river_metrics.GeometricMean()
    )
    cross_entropy = river_metrics.CrossEntropy()
    for y_true, y_pred, probabilities in rows:
        label_metrics.update(y_true, y_pred)
        cross_entropy.update(y_true, probabilities)
    return label_metrics.get(), cross_entropy.get()


def score_with_sklearn(batch):
    y_true, y_pred = batch.y_true[1:].astype(int), batch.predicted_indices[1:]
    probabilities = batch.values[1:, 1] if len(batch.classes) == 2 else batch.values[1:]
    return (
        sklearn_metrics.cohen_kappa_score(y_true, y_pred),
        sklearn_metrics.precision_recall_fscore_support(y_true, y_pred, average="macro"),
        sklearn_metrics.log_loss(y_true, probabilities),
        sklearn_metrics.roc_auc_score(y_true, probabilities, multi_class="ovr"),
    )


def run():
    for class_count in (2, 10):
        X, y = generate_stream(class_count)
        batch = sg.prequential(sg.learners.Softmax(), X, y).forecasts
        work = f"All metrics, {class_count} classes"
        ours = measure_seconds(partial(score_batch, batch), per=ROW_COUNT)
        columns = batch.y_true, batch.predicted_indices, batch.values
        rows = [
            (int(y_true), y_pred, dict(enumerate(values)))
            for y_true, y_pred, values in zip(
                *(column[-RIVER_ROW_COUNT:].tolist() for column in columns), strict=True
            )
        ]
        theirs = measure_seconds(partial(score_with_river, rows), per=RIVER_ROW_COUNT)
        yield Timing(work, "River, six metrics without AUC", ours, theirs)
        theirs = measure_seconds(partial(score_with_sklearn, batch), per=ROW_COUNT, repeats=1)
        yield Timing(work, "scikit-learn, four functions", ours, theirs)
