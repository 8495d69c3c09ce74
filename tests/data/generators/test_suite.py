"""The built-in suite of regression streams."""

from itertools import pairwise

import numpy as np
import pytest

from streamgauge.data import suite
from tests.data.generators.least_squares import compute_mse, fit_weights

SUITE = {dataset.name: dataset for dataset in suite()}


def test_suite_is_reproducible_and_varied():
    fingerprints = [[dataset.fingerprint for dataset in suite(200, seed)] for seed in (0, 0, 1)]
    assert fingerprints[0] == fingerprints[1]
    assert len({*fingerprints[0], *fingerprints[2]}) == 2 * len(SUITE) >= 32
    assert all(d.generated and d.task == "regression" for d in SUITE.values())
    tables = [dataset.load()[0] for dataset in SUITE.values()]
    assert len({len(table.names) for table in tables}) >= 12
    assert any(table.categories for table in tables)
    assert any(np.isnan(table.values).any() for table in tables)


@pytest.mark.parametrize("name", SUITE)
def test_fitted_model_degrades_only_at_change_points(name):
    X, y = SUITE[name].load()
    X = np.nan_to_num(X.values)
    if name.startswith("stationary"):
        assert SUITE[name].change_points == ()
        weights = fit_weights(X[:2500], y[:2500])
        early, late = np.median(np.abs(X @ weights[:-1] + weights[-1] - y).reshape(2, -1), axis=1)
        assert late < 1.2 * early
        return
    edges = [0, *SUITE[name].change_points, len(y)]
    ends = [slice(end - (end - start) // 3, end) for start, end in pairwise(edges)]
    assert len(ends) > 1
    for before, after in pairwise(ends):
        previous_fit, current_fit = (
            fit_weights(X[rows][::2], y[rows][::2]) for rows in (before, after)
        )
        holdout = X[after][1::2], y[after][1::2]
        assert compute_mse(previous_fit, *holdout) > 1.3 * compute_mse(current_fit, *holdout)


def test_abrupt_change_is_at_the_declared_row():
    X, y = SUITE["abrupt-weights"].load()
    old, new = fit_weights(X.values[:2000], y[:2000]), fit_weights(X.values[3000:], y[3000:])
    gain = (X.values @ old[:-1] - y) ** 2 - (X.values @ new[:-1] - y) ** 2
    assert abs(np.cumsum(gain).argmin() + 1 - SUITE["abrupt-weights"].change_points[0]) <= 1


def test_gradual_changes_have_intervals():
    assert SUITE["gradual-mixture"].change_intervals == ((2500, 4000),)
    assert SUITE["abrupt-weights"].change_intervals == ((2500, 2500),)
    for stream in suite(rows=1003):
        edges = [*np.ravel(stream.change_intervals), stream.rows]
        assert edges == sorted(edges)
