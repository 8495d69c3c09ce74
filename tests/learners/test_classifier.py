"""New classes and robustness to unscaled or corrupted features, for the classifiers."""

import numpy as np
import pytest

import streamgauge as sg
from streamgauge.learners import LastLabel, Majority, NaiveBayes, Softmax
from tests.learners.datasets import generate_blobs


@pytest.mark.kernel
@pytest.mark.parametrize("learner_class", [Softmax, NaiveBayes, Majority, LastLabel])
def test_growing_the_state_equals_allocating_all_classes_at_once(learner_class):
    X = np.random.default_rng(0).normal(size=(54, 2))
    y = np.arange(54) // 6  # nine classes, so the row-wise model grows three times
    model = learner_class()
    for x, label in zip(X, y, strict=True):
        model.learn_one(x, label)
    expected = learner_class().fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(model.predict_proba(X), expected)


class CautiousSoftmax(Softmax):
    def predict_proba_one(self, x):
        return super().predict_proba_one(x) | {"unknown": 2.0}


def test_predict_one_uses_an_overridden_predict_proba_one():
    model, pool = CautiousSoftmax(), sg.Pool(CautiousSoftmax())
    for key in range(20):
        x = {"a": float(key % 2)}
        assert model.predict_one(x) == pool.serve(key, x) == "unknown"
        model.learn_one(x, key % 2)
        pool.label(key, key % 2)


def test_failed_growth_adds_no_class():
    model = Softmax().fit([[0], [1]], ["a", "b"]).set_params(drift=-1)
    with pytest.raises(sg.InputError, match="drift"):
        model.learn_one([2], "c")
    assert model.classes_.tolist() == ["a", "b"]
    model.set_params(drift=0).learn_one([2], "c")
    assert model.predict_proba_one([2])["c"] > 0


def test_refit_resets_the_classes():
    X, y = generate_blobs(column_count=9, class_count=9)
    model = Softmax().fit(X, y).fit(X[:2], y[:2]).partial_fit(X[2:], y[2:])
    np.testing.assert_array_equal(model.predict_proba(X), Softmax().fit(X, y).predict_proba(X))


@pytest.mark.parametrize("learner_class", [Softmax, NaiveBayes])
class TestRobustness:
    def test_class_that_appears_late_is_learned(self, learner_class):
        X, y = generate_blobs(3000, column_count=5, class_count=5)
        mask = (y < 2) | (np.arange(3000) > 1500)
        result = sg.prequential(learner_class(), X[mask], y[mask])
        assert np.mean(result.predictions[-500:] == y[mask][-500:]) > 0.72
        np.testing.assert_allclose(result.probabilities[1:].sum(axis=1), 1)
        assert not result.probabilities[:500, 2:].any()

    def test_probabilities_are_invariant_to_scale_and_offset(self, learner_class):
        X, y = generate_blobs()
        expected = sg.prequential(learner_class(), X, y).probabilities
        result = sg.prequential(learner_class(), X * [1e-9, 1, 1e9, 3] + [0, 1e4, 0, 1], y)
        np.testing.assert_allclose(result.probabilities, expected, atol=1e-6)

    def test_outliers_and_a_constant_column_barely_reduce_accuracy(self, learner_class):
        X, y = generate_blobs(2000)
        clean_accuracy = sg.prequential(learner_class(), X, y).scores["accuracy"]
        X[300, 0], X[400, 1], X[500, 2], X[:, 3] = 1e12, np.inf, -1e140, 7
        result = sg.prequential(learner_class(), X, y)
        assert np.isfinite(result.probabilities).all()
        assert result.scores["accuracy"] > clean_accuracy - 0.05

    @pytest.mark.parametrize("row_index", [0, 1, 5, 31, 32])
    def test_early_outlier_has_no_lasting_effect(self, learner_class, row_index):
        X, y = generate_blobs(3000)
        X[row_index, 0] = -9999
        predictions = sg.prequential(learner_class(), X, y).predictions
        assert np.mean(predictions[2000:] == y[2000:]) > 0.83

    def test_100_rows_give_nearly_optimal_accuracy(self, learner_class):
        X, y = generate_blobs(3000)
        assert learner_class().fit(X[:100], y[:100]).score(X, y) > 0.82  # Bayes accuracy: 0.866
