import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm

from streamgauge.learners import NaiveBayes
from tests.learners.datasets import generate_blobs

pytestmark = pytest.mark.kernel


def test_probabilities_match_gaussian_densities_without_missing_values():
    X, y = generate_blobs(column_count=20)
    X[10::6, 1] = np.nan
    logits = np.zeros((len(X), 3))
    for k in range(3):
        class_rows = X[y == k]
        smoothing = np.nanvar(X, axis=0) / np.isfinite(class_rows).sum(axis=0)
        std = np.sqrt(np.nanvar(class_rows, axis=0) + smoothing)
        log_densities = norm.logpdf(X, np.nanmean(class_rows, axis=0), std)
        logits[:, k] = np.log(len(class_rows)) + np.nansum(log_densities, axis=1)
    actual = NaiveBayes().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(actual, softmax(logits, axis=1), atol=1e-9)


def test_categorical_column_uses_smoothed_counts():
    X = {"color": ["red"] * 2 + ["blue"] * 2 + ["red"] * 8 + ["blue"] * 8}
    model = NaiveBayes().fit(X, ["a", "a", "b", "b"] + ["a"] * 8 + ["b"] * 8)
    assert model.predict_proba_one({"color": "red"})["a"] == pytest.approx(8.5 / 9)
    assert model.predict_proba_one({"color": "unseen"})["a"] == pytest.approx(0.5)
