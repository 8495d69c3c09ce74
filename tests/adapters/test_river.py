import numpy as np
import pytest
from river import checks, datasets, evaluate, metrics, preprocessing

import streamgauge as sg


@pytest.mark.parametrize("name", ["RLS", "Softmax"])
def test_river_estimator_checks(name):
    checks.check_estimator(sg.adapters.to_river(getattr(sg.learners, name)()))


def test_progressive_validation_matches_prequential_and_trains_a_copy():
    learner = sg.learners.RLS()
    metric = evaluate.progressive_val_score(
        datasets.ChickWeights(), sg.adapters.to_river(learner), metrics.MSE()
    )
    assert not learner.is_initialized
    expected = sg.prequential(learner, *zip(*datasets.ChickWeights(), strict=True), pretrained=True)
    assert metric.get() == pytest.approx(expected.scores["mse"])


def test_classifier_in_a_pipeline():
    model = preprocessing.MinMaxScaler() | sg.adapters.to_river(sg.learners.Softmax())
    assert evaluate.progressive_val_score(datasets.Phishing(), model, metrics.ROCAUC()).get() > 0.9


def test_clone_is_unfitted():
    model = sg.adapters.to_river(sg.learners.RunningMean())
    model.learn_one({"x": 1.0}, 5.0)
    assert (model.predict_one({"x": 1.0}), model.clone().predict_one({"x": 1.0})) == (5.0, 0.0)


def test_other_objects_are_rejected():
    with pytest.raises(sg.InputError, match="must be a streamgauge learner"):
        sg.adapters.to_river(np.zeros(3))


def test_weighted_rows():
    rows = [({"x": 1.0}, y, {"w": w}) for y, w in [(1.0, 1), (100.0, 0), (5.0, 3)]]
    model = sg.adapters.to_river(sg.learners.RunningMean())
    evaluate.progressive_val_score(rows, model, metrics.MAE())
    assert model.predict_one({"x": 1.0}) == 4
