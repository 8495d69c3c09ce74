"""Holdout evaluation."""

import numpy as np
import pytest
from sklearn.model_selection import KFold

import streamgauge as sg
from streamgauge.evaluate.holdout import split_folds
from streamgauge.learners import RLS, RunningMean

rng = np.random.default_rng(0)
X = rng.normal(size=(600, 3))
y = X @ [1.0, 2.0, 0.0] + rng.normal(size=600)


def test_folds_match_shuffled_kfold():
    expected = KFold(5, shuffle=True, random_state=42).split(np.zeros(103))
    np.testing.assert_equal(list(split_folds(103, 5, 42)), list(expected))


def test_scores_match_a_naive_loop_and_the_model_is_not_modified():
    errors = []
    for fold, (train, test) in enumerate(KFold(3, shuffle=True, random_state=7).split(X)):
        order = np.random.RandomState([7, fold]).permutation(train)
        errors += [np.mean((y[test] - y[order[:stop]].mean()) ** 2) for stop in range(20, 201, 20)]
    model = RunningMean()
    result = sg.holdout(model, X, y, folds=3, seeds=[7], batch_size=20)
    assert result.scores["mse"] == pytest.approx(np.mean(errors))
    assert not model.is_initialized


def test_too_few_rows_are_rejected():
    with pytest.raises(sg.InputError, match="too few"):
        sg.holdout(RLS(), X[:9], y[:9])
