import numpy as np
import pytest

import streamgauge as sg
from streamgauge.data import recurring_regimes


@pytest.mark.kernel
def test_routing_follows_the_nearest_profile_with_a_switch_cost():
    X, y = recurring_regimes(order="ABCABCA", separation=1).load()
    engine = sg.Pool(sg.learners.Softmax()).partial_fit(X[:4000], y[:4000])._engine
    state, rows = engine.tracker.state, X.values[4000:6500]
    discriminant = state.profiles.discriminant
    scores = engine.tracker.score_map.sum_blocks(rows)[:, state.profiles.score_indices]
    residuals = (scores[:, np.newaxis] - discriminant.means[:3]) @ discriminant.whitener.T
    totals, expected = state.path_costs[:3].copy(), []
    for distances in (residuals**2).sum(axis=2):
        totals = np.minimum(totals, totals.min() + 8) + distances / 2
        expected.append(totals.argmin())
    assert engine.route_rows(rows)[0].tolist() == expected
