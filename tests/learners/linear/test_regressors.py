"""The linear regressors' update rules, against reference values and NumPy oracles."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamgauge as sg
from streamgauge.learners import (
    LMS,
    OLRWA,
    RLS,
    SGD,
    MiniBatchGD,
    OnlineLasso,
    OnlineRidge,
    PassiveAggressive,
)
from tests.learners.linear import naive_rules as naive

# Two features and the target.
REFERENCE_ROWS = np.array(
    [[1, 2, 3], [2, 0, 5], [0, 1, 0], [3, 1, 6], [-1, 2, -2], [2, -1, 7], [1, 1, 2], [0, -2, 4]]
)
ORACLES = [
    (SGD(0.004), partial(naive.fit_sgd, rate=0.004)),
    (SGD(), partial(naive.fit_normalized_sgd, final_gain=0.04)),
    (LMS(), partial(naive.fit_normalized_sgd, final_gain=0.25)),
    (OnlineRidge(0.004, 0.3), partial(naive.fit_sgd, rate=0.004, l2=0.3)),
    (OnlineLasso(0.004, 0.3), partial(naive.fit_sgd, rate=0.004, l1=0.3)),
    (MiniBatchGD(0.02, 7), partial(naive.fit_mini_batch, rate=0.02, batch_size=7)),
    (RLS(1, 0.01), partial(naive.fit_weighted_ridge, forgetting=1, penalty=0.01)),
    (
        RLS(0.98, 5, intercept=False),
        partial(naive.fit_weighted_ridge, forgetting=0.98, penalty=5, intercept=False),
    ),
    (OLRWA(90, 0.7), partial(naive.fit_olr_wa, batch_size=90, base_weight=0.7)),
    *[
        (
            PassiveAggressive(0.05, 0.2, variant),
            partial(naive.fit_passive_aggressive, C=0.05, epsilon=0.2, variant=variant),
        )
        for variant in ("pa", "pa-i", "pa-ii")
    ],
]
parametrize_oracles = pytest.mark.parametrize(
    ("model", "oracle"), ORACLES, ids=[repr(model) for model, _ in ORACLES]
)


def fit_unscaled_weights(model, X, y):
    model.set_params(scale=False).fit(X, y)
    return np.r_[model.intercept_, model.coef_]


def assert_matches_oracle(model, oracle, seed, column_count):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, column_count))
    y = X @ rng.normal(size=column_count) + 1 + rng.normal(size=200)
    actual = fit_unscaled_weights(model, X, y)
    np.testing.assert_allclose(actual, oracle(X, y), rtol=1e-7, atol=1e-9)


@pytest.mark.filterwarnings("ignore:OLRWA's batch_size")
@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (SGD(0.05), [0.9679376, 2.324466, -0.8164272]),
        (LMS(0.05), [0.9679376, 2.324466, -0.8164272]),
        (MiniBatchGD(0.05, 4), [0.55125, 1.11375, -0.141875]),
        (OnlineRidge(0.05, 0.1), [0.978143207, 2.244706141, -0.818856574]),
        (OnlineLasso(0.05, 0.1), [0.9735118, 2.302613, -0.8159096]),
        (RLS(0.99, 100, intercept=False), [0, 0.423763683, -0.057379949]),
        (PassiveAggressive(0.1, 0.1, intercept=False), [0, 2.4366, -0.930888889]),
        (OLRWA(4, 0.5), [1.154702188, 1.905201493, -0.562866134]),
        (OLRWA(4, 0.9), [0.628040043, 1.981460265, -0.110079675]),
    ],
    ids=repr,
)
def test_weights_match_reference_values(model, expected):
    actual = fit_unscaled_weights(model, REFERENCE_ROWS[:, :2], REFERENCE_ROWS[:, 2])
    assert actual == pytest.approx(expected, abs=1e-8)


@pytest.mark.kernel
@parametrize_oracles
def test_kernel_matches_oracle(model, oracle):
    assert_matches_oracle(model, oracle, seed=0, column_count=5)


@parametrize_oracles
@given(seed=st.integers(0, 1000), column_count=st.integers(1, 40))
def test_kernel_matches_oracle_for_any_column_count(model, oracle, seed, column_count):
    assert_matches_oracle(model, oracle, seed, column_count)


@pytest.mark.kernel
def test_olr_wa_uses_the_minimum_norm_fit_for_collinear_columns():
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    X, y = np.column_stack([x, x, np.ones(60), np.zeros(60)]), 4 * x + rng.normal(size=60)
    actual = fit_unscaled_weights(OLRWA(20), X, y)
    np.testing.assert_allclose(actual, naive.fit_olr_wa(X, y, 20, 0.5), atol=1e-9)


def test_olr_wa_warns_about_a_small_batch_size():
    with pytest.warns(UserWarning, match=r"batch_size=5 is less than twice .* weights \(6\)"):
        OLRWA(batch_size=5).fit(np.eye(5), np.arange(5))


@pytest.mark.kernel
def test_rls_covariance_is_bounded_for_a_zero_column():
    x = np.random.default_rng(0).normal(size=100)
    model = RLS(0.5, scale=False).fit(np.column_stack([x, np.zeros(100)]), 3 * x)
    assert model.state_.rule.covariance.max() <= 2e8  # it would be 2**100 with windup
    assert model.coef_ == pytest.approx([3, 0])


@pytest.mark.parametrize("magnitude", [1e-4, 1, 1e5])
@pytest.mark.parametrize("scale", [False, True])
def test_rls_is_stable_over_a_million_rows_with_collinear_columns(magnitude, scale):
    rng, row_count = np.random.default_rng(2), 1_000_000
    informative, flag = rng.normal(size=(row_count, 3)), rng.integers(2, size=row_count)
    y = informative @ [1, -2, 0.5] * np.where(np.arange(row_count) < 900_000, 1, -1)
    y += rng.normal(0, 0.1, row_count)
    redundant = [np.zeros(row_count), np.full(row_count, 7.0), informative[:, 0], flag, 1 - flag]
    X = np.column_stack([informative, *redundant]) * magnitude
    losses = (sg.prequential(RLS(0.99, scale=scale), X, y).predictions - y) ** 2
    assert losses[10_000:900_000].mean() < 0.0115
    assert losses[905_000:].mean() < 0.0115


def test_coefficients_are_in_the_original_units():
    rng = np.random.default_rng(5)
    X = rng.normal([50, -3], [10, 0.01], size=(5000, 2))
    model = SGD().fit(X, 7 + X @ [2, 300])
    assert model.coef_ == pytest.approx([2, 300], rel=0.03)
    np.testing.assert_allclose(model.predict(X), model.intercept_ + X @ model.coef_)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SGD(-1), "learning_rate must be a number above 0"),
        (SGD("fast"), "learning_rate must be a number"),
        (SGD(scale="no"), "scale must be True or False"),
        (RLS(1.5), "forgetting must be a number above 0 and at most 1"),
        (MiniBatchGD(batch_size=2.5), "batch_size must be a whole number"),
        (PassiveAggressive(variant="pa-iii"), "Did you mean 'pa-ii'"),
        (OLRWA(10**9), "limit"),
    ],
    ids=repr,
)
def test_invalid_parameter_is_named(model, message):
    with pytest.raises(sg.InputError, match=message):
        model.learn_one({"x": 1.0}, 1.0)
    assert not model.is_initialized
