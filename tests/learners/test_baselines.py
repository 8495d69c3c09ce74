import numpy as np
import pytest

import streamgauge as sg
from streamgauge.learners import LastLabel, LastValue, Majority, RunningMean

pytestmark = pytest.mark.kernel


def test_regression_baselines():
    X, y = np.zeros((4, 1)), np.array([4.0, np.nan, 2.0, 9.0])
    assert sg.prequential(RunningMean(), X, y).predictions.tolist() == [0, 4, 4, 3]
    assert sg.prequential(LastValue(), X, y).predictions.tolist() == [0, 4, 4, 2]


def test_classification_baselines():
    X, y = np.arange(8.0)[:, None], list("aabbbcab")
    assert sg.prequential(LastLabel(), X, y).predictions.tolist() == [None, *y[:-1]]
    assert sg.prequential(Majority(), X, y).predictions.tolist() == [None, *"aaaabba"]
    assert LastLabel().fit(X, y).predict_proba_one([0])["b"] == pytest.approx(3.5 / 8)
