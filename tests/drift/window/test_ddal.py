import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier

import streamgauge as sg
from streamgauge.drift import DDAL
from streamgauge.drift.window.ddal import compute_boosted_probabilities


def test_matches_naive_implementation():
    batches = np.random.default_rng(6).dirichlet([0.3] * 3, size=(200, 37))
    densities, expected = [], []
    for batch in batches:
        densities.append(sum(max(row) < 0.8 for row in batch) / 37)
        expected.append(max(densities) - min(densities) > 0.2)
        densities = [] if expected[-1] else densities
    assert 10 < sum(expected) < 100
    ddal = DDAL(0.8, 0.2)
    assert [ddal.update(batch) for batch in batches] == expected


def test_event_has_the_batch_index_and_the_signed_change_in_density():
    uncertain_counts = [2, 3, 5, 8, 9, 6]
    batches = [[[0.6, 0.4]] * n + [[1.0, 0.0]] * (10 - n) for n in uncertain_counts]
    events = DDAL(threshold=0.2).update_many(iter(batches))
    assert [(event.row, event.onset) for event in events] == [(2, 2), (5, 5)]
    assert [event.size for event in events] == pytest.approx([0.3, -0.3])


def test_margin_is_exclusive():
    assert DDAL(0.75).compute_density([[0.75, 0.25], [0.3, 0.7]]) == 0.5


def test_nan_is_rejected():
    with pytest.raises(sg.InputError, match=r"probabilities must be in \[0, 1\], got nan"):
        DDAL().update([[np.nan, 0.5]])
    with pytest.raises(sg.InputError, match="density"):
        DDAL().update_density(np.nan)


def test_boosted_probabilities_use_the_unnormalized_vote():
    X = np.random.default_rng(7).normal(size=(300, 3))
    model = AdaBoostClassifier(n_estimators=15, random_state=0).fit(X, X.sum(axis=1) > 0)
    stumps = zip(model.estimator_weights_, model.estimators_, strict=True)
    vote = sum(weight * (2 * stump.predict(X) - 1) for weight, stump in stumps)
    probabilities = compute_boosted_probabilities(model, X)
    assert probabilities[:, 1] == pytest.approx(1 / (1 + np.exp(-vote)))
    assert model.predict_proba(X).max() < 0.881 < 0.95 < probabilities.max()
