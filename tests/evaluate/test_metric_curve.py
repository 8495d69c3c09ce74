"""Metric curves, and the CSV output of curves and predictions."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import streamgauge as sg
from streamgauge.estimators.protocol import PredictionBatch
from streamgauge.learners import RLS, Softmax

rng = np.random.default_rng(0)
X = rng.normal(size=(1050, 2))
y = X[:, 0] + rng.normal(size=1050)
labels = (y > 0).astype(int)
MODES = [{}, {"window": 250}, {"window": 40}, {"fading_factor": 0.99}]


def compute_weights(stop, window=np.inf, fading_factor=1.0):
    ages = stop - 1 - np.arange(stop)
    return (ages < window) * fading_factor**ages * (np.arange(stop) >= 150)


@pytest.mark.parametrize("mode", MODES)
def test_each_point_matches_scikit_learn(mode):
    classification = sg.prequential(Softmax(), X, labels, warm_up=150)
    regression = sg.prequential(RLS(), X, y, warm_up=150, metrics=[metrics.mean_absolute_error])
    positive_scores = classification.probabilities[:, classification.classes.index(1)]
    for result, name, function, y_true, y_pred in [
        (classification, "f1", metrics.f1_score, labels, classification.predictions == 1),
        (classification, "roc_auc", metrics.roc_auc_score, labels, positive_scores),
        (regression, "r2", metrics.r2_score, y, regression.predictions),
        (regression, "mean_absolute_error", metrics.mean_absolute_error, y, regression.predictions),
    ]:
        curve = result.compute_curve(step=100, **mode)
        assert curve.rows == [*range(200, 1001, 100), 1050]
        expected = [
            function(y_true[:stop], y_pred[:stop], sample_weight=compute_weights(stop, **mode))
            for stop in curve.rows
        ]
        assert curve.scores[name] == pytest.approx(expected)


@pytest.mark.parametrize("mode", MODES)
def test_curve_is_independent_of_batch_boundaries(mode):
    result = sg.prequential(Softmax(), X, labels)
    batch = result.forecasts
    recorder = sg.evaluate.CurveRecorder("classification", step=100, **mode)
    for rows in np.split(np.arange(1050), [1, 100, 100, 333]):
        part = PredictionBatch(batch.y_true[rows], batch.values[rows], batch.classes)
        recorder.add(part, is_scored=rows > 0)
    for name, expected in result.compute_curve(step=100, **mode).scores.items():
        assert recorder.build_curve().scores[name] == pytest.approx(expected)


def test_csv_files_round_trip_and_escape_formulas(tmp_path):
    text = np.array(["=1+1", 'a,"b', None], dtype=object)[np.where(np.arange(1050) == 5, 2, labels)]
    result = sg.prequential(Softmax(), X, text)
    result.write_predictions(tmp_path / "predictions.csv")
    frame = pd.read_csv(tmp_path / "predictions.csv")
    assert set(frame.target.dropna()) == set(frame.prediction.dropna()) == {"'=1+1", 'a,"b'}
    assert frame.row[frame.scored == 0].tolist() == [0, 5]
    scored = frame[frame.scored == 1]
    assert (scored.target == scored.prediction).mean() == pytest.approx(result.scores["accuracy"])
    np.testing.assert_allclose(frame.iloc[:, 4:], result.probabilities)
    curve = result.compute_curve(window=500)
    curve.write_csv(tmp_path / "curve.csv")
    frame = pd.read_csv(tmp_path / "curve.csv")
    assert frame.rows.tolist() == [500, 1000, 1050]
    assert frame.kappa.tolist() == pytest.approx(curve.scores["kappa"])


def test_invalid_options_are_rejected(tmp_path):
    result = sg.prequential(RLS(), X, y)
    with pytest.raises(sg.InputError, match="either window or fading_factor"):
        result.compute_curve(window=10, fading_factor=0.9)
    with pytest.raises(sg.InputError, match="Cannot write"):
        result.write_predictions(tmp_path / "absent" / "predictions.csv")
