import numpy as np
import pytest
from scipy.special import softmax

import streamgauge as sg
from streamgauge.learners.ensemble.stacking import (
    convert_to_features,
    create_stacker,
    pool_experts,
    update_stacker,
)


def test_stacker_matches_the_oracle():
    rng, stacker, log_odds = np.random.default_rng(0), create_stacker(4, 3), 0.0
    weights, covariances = np.full((2, 4), 0.25), [0.05 * np.eye(4)] * 2
    for label in rng.integers(3, size=50):
        outputs, actual = rng.dirichlet(np.ones(3), size=4), np.empty(3)
        logs = np.log(outputs + 0.01)
        convert_to_features(outputs, 3)
        pool_experts(stacker, outputs, actual)
        probabilities = softmax(weights @ logs, axis=1)
        np.testing.assert_allclose(actual, softmax([0, log_odds]) @ probabilities)
        update_stacker(stacker, outputs, 3, label, 1.0, 1.0)
        log_odds = 0.998 * log_odds + np.diff(np.log(probabilities[:, label] + 0.001))[0]
        for i, (p, process_noise) in enumerate(zip(probabilities, (0, 3e-4), strict=True)):
            r = 1 - p[label]
            v = logs[:, label] - np.delete(logs, label, 1) @ np.delete(p, label) / r
            precision = np.linalg.inv(covariances[i]) + r * max(1 - r, 0.25) * np.outer(v, v)
            covariance = np.linalg.inv(precision)
            weights[i] += r * covariance @ v
            covariances[i] = covariance + np.diag(process_noise * (np.diag(covariance) < 0.05))


def test_interaction_is_learned_despite_irrelevant_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 6))
    true_probability = np.where(X[:, 0] * X[:, 1] > 0, 0.85, 0.25)
    y = rng.random(12_000) < true_probability
    model = sg.learners.BlendClassifier().fit(X[:8000], y[:8000])
    predicted = model.predict_proba(X[8000:])[:, 1]
    assert np.mean(np.abs(predicted - true_probability[8000:])) < 0.12  # a constant gives 0.3
    log_weights = model.state_.rule.neighbors.metric[0]
    assert log_weights[:2].min() > log_weights[2:].max()


@pytest.mark.parametrize("delay", [60, 3000])
def test_delay_is_measured_so_that_label_history_is_not_overrated(delay):
    rng = np.random.default_rng(0)
    y = np.repeat(rng.integers(2, size=400), 30)  # the last label is useful only without a delay
    X = y[:, None] + rng.normal(scale=0.5, size=(len(y), 1))
    predictions = sg.prequential(sg.learners.BlendClassifier(), X, y, delay=delay).predictions
    assert np.mean((predictions == y)[-4000:]) > 0.82  # the optimum without history is 0.84


def test_label_history_predicts_a_cycle():
    X, y = np.random.default_rng(0).normal(size=(1000, 2)), np.arange(1000) % 5
    accuracies = [
        sg.prequential(sg.learners.BlendClassifier(label_history), X, y).scores["accuracy"]
        for label_history in (True, False)
    ]
    assert accuracies[0] > 0.95 > accuracies[1]


def test_rows_served_before_the_first_label_add_no_transition():
    model = sg.learners.BlendClassifier()
    sg.prequential(model, np.arange(20.0)[:, None], [0] + [1] * 19, delay=20)
    assert not model.state_.rule.labels.transitions.any()


def test_class_that_was_unknown_at_prediction_time_does_not_train_the_stacker():
    y = np.repeat([0, 1], [150, 100])
    model = sg.learners.BlendClassifier()
    sg.prequential(model, y[:, None] + np.linspace(0, 0.1, 250)[:, None], y, delay=100)
    assert model.state_.rule.stacker.weights.min() > 0
