"""The built-in suite of classification streams."""

from itertools import pairwise

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from streamgauge import InputError
from streamgauge.data import classification_suite, friedman_drift, suite

SUITE = {dataset.name: dataset for dataset in classification_suite()}


def test_suite_is_reproducible_and_varied():
    fingerprints = [[d.fingerprint for d in classification_suite(100, seed)] for seed in (0, 0, 1)]
    assert fingerprints[0] == fingerprints[1]
    assert len({*fingerprints[0], *fingerprints[2]}) == 2 * len(SUITE) >= 24
    assert all(d.generated and d.task == "classification" for d in SUITE.values())
    assert not SUITE.keys() & {dataset.name for dataset in suite(100)}


@pytest.mark.parametrize("name", [name for name, d in SUITE.items() if d.change_points])
def test_fitted_model_degrades_after_each_change(name):
    X, y = SUITE[name].load()
    edges = [0, *np.ravel(SUITE[name].change_intervals), len(y)]
    segments = [slice(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]
    for previous, current in pairwise(segments):
        previous_accuracy, current_accuracy = (
            DecisionTreeClassifier(min_samples_leaf=15, random_state=0)
            .fit(X.values[rows][::2], y[rows][::2])
            .score(X.values[current][1::2], y[current][1::2])
            for rows in (previous, current)
        )
        assert previous_accuracy < current_accuracy


def test_friedman_drift_rejects_an_unknown_kind():
    with pytest.raises(InputError, match="no kind 'abrupt'"):
        friedman_drift("abrupt")
