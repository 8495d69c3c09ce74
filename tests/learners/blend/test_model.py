"""Blend against its oracle, and its documented accuracy and robustness."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import streamgauge as sg
from streamgauge.estimators.recording import predict_unrecorded
from streamgauge.learners import RLS, Blend, RunningMean
from tests.learners.blend.naive_blend import predict_naive_blend


class UnscaledBlend(Blend):
    scale = False


def generate_nonlinear_data(row_count=3000, column_count=5):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(row_count, column_count))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.1 * rng.normal(size=row_count)


def compute_second_half_mse(model, X, y, delay=0):
    return np.mean((sg.prequential(model, X, y, delay).predictions - y)[len(y) // 2 :] ** 2)


@pytest.mark.parametrize("delay", [0, 20])
@pytest.mark.parametrize(
    ("row_count", "column_count"),
    [(150, 5), (150, 12), pytest.param(50, 3, marks=pytest.mark.kernel)],
)
def test_kernel_matches_oracle(row_count, column_count, delay):
    X, y = generate_nonlinear_data(row_count, column_count)
    X = X.astype(np.float32).astype(float)  # the replay buffer stores float32
    actual = sg.prequential(UnscaledBlend(), X, y, delay).predictions
    np.testing.assert_allclose(actual, predict_naive_blend(X, y, delay), atol=1e-4)


def test_nonlinear_function_is_learned():
    X, y = generate_nonlinear_data()
    assert compute_second_half_mse(Blend(), X, y) < compute_second_half_mse(RLS(), X, y) / 10


def test_mse_is_competitive_with_rls_on_the_suite():
    datasets = [dataset.load() for dataset in sg.data.suite(rows=3000, seed=7)]
    ratios = [
        compute_second_half_mse(Blend(), X, y) / compute_second_half_mse(RLS(), X, y)
        for X, y in datasets
    ]
    assert max(ratios) < 1.1
    assert np.median(ratios) < 0.8


def test_predictions_are_equivariant_to_scale_and_offset():
    X, y = generate_nonlinear_data(500)
    expected = sg.prequential(Blend(), X, y).predictions
    scaled = sg.prequential(Blend(), X * 2.0 ** np.array([-40, 0, 40, 3, 9]), y * 2.0**60)
    np.testing.assert_allclose(scaled.predictions / 2.0**60, expected, atol=1e-9)
    shifted_mse = compute_second_half_mse(Blend(), X * 1e-3 + 1e4, y + 1e6)
    assert shifted_mse == pytest.approx(compute_second_half_mse(Blend(), X, y), rel=0.02)


def test_mse_is_close_to_least_squares_with_500_columns():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(2400, 500))
    y = X @ rng.normal(size=500) + 5 * rng.normal(size=2400)
    least_squares_mse = compute_second_half_mse(RLS(forgetting=1), X, y)
    assert compute_second_half_mse(Blend(), X, y) < 1.1 * least_squares_mse


def test_delayed_labels_do_not_cause_overfitting_to_autocorrelated_noise():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(8000, 3))
    y = X.sum(axis=1) + lfilter([1], [1, -0.95], rng.normal(size=8000))
    mse = compute_second_half_mse(Blend(), X, y, delay=200)
    assert mse < 1.1 * compute_second_half_mse(RLS(forgetting=1), X, y, delay=200)
    model, errors = Blend(), []
    for i, x in enumerate(X):  # without records, the labels look immediate
        errors.append(predict_unrecorded(model.predict_one, x) - y[i])
        if i >= 200:
            model.learn_one(X[i - 200], y[i - 200])
    assert mse < 0.7 * np.mean(np.square(errors[4000:]))


@pytest.mark.parametrize("batch_size", [1, 50])
def test_delay_of_served_rows_is_measured(batch_size):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(4000, 3))
    y = X.sum(axis=1) + lfilter([1], [1, -0.95], rng.normal(size=4000))
    model, predictions = Blend(), []
    for i in range(0, len(y), batch_size):
        predictions.extend(model.serve_batch(X[i : i + batch_size]).values)
        if (start := i - 200) >= 0:
            model.partial_fit(X[start : start + batch_size], y[start : start + batch_size])
    expected = compute_second_half_mse(Blend(), X, y, delay=200)
    assert np.mean((predictions - y)[2000:] ** 2) < 1.05 * expected


def test_pool_needs_no_delay_setting():
    rng = np.random.default_rng(8)
    X = rng.normal(size=(4000, 3))
    y = X.sum(axis=1) + lfilter([0.31], [1, -0.95], rng.normal(size=4000))
    pool, predictions = sg.Pool(Blend()), []
    for i, x in enumerate(X):
        predictions.append(pool.serve(i, x))
        if i >= 200:
            pool.label(i - 200, y[i - 200])
    expected = compute_second_half_mse(Blend(), X, y, delay=200)
    assert np.mean((predictions[2000:] - y[2000:]) ** 2) < 1.05 * expected


def test_stacker_adapts_again_when_labels_stop_being_late():
    X, y = generate_nonlinear_data(4000)
    model = Blend()
    sg.prequential(model, X[:1000], X[:1000, 4], delay=200)
    expected = compute_second_half_mse(Blend().fit(X[:1000], X[:1000, 4]), X[1000:], y[1000:])
    assert compute_second_half_mse(model, X[1000:], y[1000:]) < 1.2 * expected


def test_trees_learn_an_axis_aligned_interaction_among_many_columns():
    rng = np.random.default_rng(6)
    X = rng.normal(size=(4000, 20))
    y = (X[:, 17] > 0.3) * (X[:, 4] < 0.5) * (1 + (X[:, 9] > 0)) + 0.1 * rng.normal(size=4000)
    model = Blend()
    mse = compute_second_half_mse(model, X, y)
    assert mse < 0.5 * compute_second_half_mse(Blend(version=1), X, y)
    assert max(model.shares_, key=model.shares_.get) == "boosted trees"


def test_trees_use_categories_and_late_features():
    rng = np.random.default_rng(7)
    rows = [{"x": rng.normal(), "site": rng.choice(list("abcd")).item()} for _ in range(5000)]
    for row in rows[300:]:
        row["late"] = rng.normal()
    y = np.array([(row.get("late", 0) > 0.5) * (row["site"] in "ac") for row in rows], float)
    y += 0.05 * rng.normal(size=len(y))
    model = Blend()
    assert compute_second_half_mse(model, rows, y) < y.var() / 10
    used_features = set(model.state_.rule.trees.split_features.flat)
    assert used_features & {2, 3, 4, 5}, "no tree uses a one-hot feature"
    assert 6 in used_features, "no tree uses the late feature"


@pytest.mark.parametrize("shift", [1000, -1000])
def test_level_shift_beyond_the_clipping_limit_is_followed(shift):
    X, y = generate_nonlinear_data(600)
    y[300:] += shift
    errors = sg.prequential(Blend(), X, y).predictions - y
    assert np.abs(errors[303:350]).max() < 20


def test_two_consecutive_outliers_are_not_a_level_shift():
    X, y = generate_nonlinear_data(600)
    y[300:302] = 1e9
    assert np.abs(sg.prequential(Blend(), X, y).predictions).max() < 20


def test_late_labels_of_single_rows_match_the_prequential_delay():
    X, y = generate_nonlinear_data(300)
    model, predictions = Blend(), []
    for i, x in enumerate(X):
        predictions.append(model.predict_one(x))
        if i >= 40:
            model.learn_one(X[i - 40], y[i - 40])
    assert predictions == sg.prequential(Blend(), X, y, delay=40).predictions.tolist()


def test_linear_function_is_extrapolated():
    x = np.random.default_rng(4).random((500, 1))
    y, x[100] = 2 * x[:, 0], np.nan
    assert Blend().fit(x, y).predict_one([3]) == pytest.approx(6, rel=0.05)


def test_outliers_have_no_lasting_effect():
    X, y = generate_nonlinear_data(6000)
    clean_mse = compute_second_half_mse(Blend(), X, y)
    X[200, 0], X[300, 1], y[400] = 1e140, np.inf, 1e9
    assert compute_second_half_mse(Blend(), X, y) < 1.5 * clean_mse


def test_learning_resumes_after_a_long_constant_segment():
    model = Blend().fit(np.ones((100_000, 5)), np.full(100_000, 7.0))
    assert model.predict_one(np.ones(5)) == pytest.approx(7)
    X, y = generate_nonlinear_data(6000)
    assert compute_second_half_mse(model, X, y) < compute_second_half_mse(RunningMean(), X, y) / 4


def test_category_that_appears_late_is_learned():
    rng = np.random.default_rng(5)
    frame = pd.DataFrame({"x": rng.normal(size=5500), "site": rng.choice(["a", "b"], 5500)})
    frame.loc[5000::3, "site"] = "c"
    model = Blend().fit(frame, frame.x + frame.site.map({"a": 0, "b": 2, "c": -3}))
    assert model.predict_one({"x": 1, "site": "c"}) == pytest.approx(-2, abs=0.2)
    assert sum(model.shares_.values()) == pytest.approx(1)


@pytest.mark.parametrize(("name", "value"), [("delay", -1), ("version", 0), ("version", 3)])
def test_invalid_parameter_is_rejected(name, value):
    with pytest.raises(sg.InputError, match=name):
        Blend(**{name: value}).fit(*generate_nonlinear_data(10))
