"""`ConformalRegressor` around each kind of regressor."""

import pickle
from collections import deque

import numpy as np
import pandas as pd
import pytest
from river import linear_model, preprocessing
from scipy.signal import lfilter
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, SGDRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import streamgauge as sg
from streamgauge.learners import RLS, SGD, ConformalRegressor, Softmax
from streamgauge.learners.conformal.issued import CAPACITY

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 2)), columns=["a", "b"])
Y = (3 * X["a"] + RNG.normal(size=300)).to_numpy(copy=True)
FITTED_REGRESSOR = LinearRegression().fit(X, Y)
Y[7::40] = np.nan
REGRESSORS = {
    "streamgauge": RLS,
    "river": lambda: preprocessing.StandardScaler() | linear_model.LinearRegression(),
    "scikit-learn": lambda: SGDRegressor(random_state=0),
    "batch": lambda: FITTED_REGRESSOR,
}


@pytest.fixture(params=REGRESSORS)
def create_model(request):
    return lambda: ConformalRegressor(REGRESSORS[request.param]())


@pytest.mark.parametrize("delay", [0, 15])
def test_rows_with_forecasts_equal_a_chunked_stream(create_model, delay):
    row_model, stream_model, pending, forecasts = create_model(), create_model(), deque(), []
    for x, y in zip(X[:120].to_dict("records"), Y, strict=False):
        forecasts.append(row_model.forecast_one(x))
        pending.append((x, y, forecasts[-1]))
        if len(pending) > delay:
            x, y, forecast = pending.popleft()
            row_model.learn_one(x, y, forecast=list(forecast) if delay else None)
    for x, y, forecast in pending:
        row_model.learn_one(x, y, forecast=forecast)

    stream = stream_model.stream(delay)
    batches = [stream.feed(X[a:b], Y[a:b]) for a, b in [(0, 4), (4, 9), (9, 70), (70, 120)]]
    stream.finish()
    actual = np.concatenate([np.column_stack([b.values, b.intervals]) for b in batches])
    np.testing.assert_allclose(actual, np.array(forecasts)[:, :3], atol=1e-9)
    assert np.isinf(actual[: delay + 1, 1:]).all()
    assert np.isfinite(actual[delay + 1 :]).all()
    expected = [row_model.predict_interval_one(x) for x in X[120:130].to_dict("records")]
    np.testing.assert_allclose(stream_model.predict_interval(X[120:130]), expected, atol=1e-9)


def test_per_row_delays_and_zero_weights_equal_the_row_methods():
    delays, weights = np.resize([0, 7, 2, np.inf, 1], 100), np.resize([1, 2, 0], 100)
    row_model, model = (ConformalRegressor(FITTED_REGRESSOR) for _ in range(2))
    rows, forecasts = X[:100].to_dict("records"), []
    for index, x in enumerate(rows):
        forecasts.append(row_model.forecast_one(x))
        for due in np.flatnonzero(np.arange(100) + delays == index):
            row_model.learn_one(rows[due], Y[due], weights[due], forecast=forecasts[due])
    stream = model.stream()
    batches = [stream.feed(X[s], Y[s], weights[s], delays[s]) for s in (slice(33), slice(33, 100))]
    actual = np.concatenate([batch.intervals for batch in batches])
    np.testing.assert_allclose(actual, np.array(forecasts)[:, 1:3], atol=1e-9)
    stream.finish()
    assert model.rows_learned == np.count_nonzero(weights * ~np.isnan(Y[:100]))


def test_predictions_are_those_of_the_regressor():
    expected = sg.prequential(RLS(), X, Y, delay=10).predictions
    actual = sg.prequential(ConformalRegressor(RLS()), X, Y, delay=10).predictions
    np.testing.assert_array_equal(actual, expected)


def test_save_and_load_continue_identically(create_model, tmp_path):
    model = create_model().partial_fit(X[:100], Y[:100])
    allow_pickle = not isinstance(model.regressor, RLS)
    saved = model, model.forecast_one({"a": 1.0, "b": 2.0})
    sg.save(saved, tmp_path / "model.sg", allow_pickle=allow_pickle)
    loaded, forecast = sg.load(tmp_path / "model.sg", allow_pickle=allow_pickle)
    assert forecast == saved[1]
    actual, expected = (m.stream(5).feed(X[100:150], Y[100:150]) for m in (loaded, model))
    np.testing.assert_array_equal(actual.intervals, expected.intervals)


def test_fit_and_clone_discard_training_and_leave_the_parameter_unchanged(create_model):
    model = create_model()
    parameter = pickle.dumps(model.regressor)
    expected = model.partial_fit(X[:50], Y[:50]).predict_interval(X)
    assert pickle.dumps(model.regressor) == parameter
    for other in (clone(model).partial_fit(X[:50], Y[:50]), model.fit(X[:50], Y[:50])):
        np.testing.assert_array_equal(other.predict_interval(X), expected)


def test_pretrained_regressor_is_continued_but_not_cloned():
    regressor, x = linear_model.LinearRegression(), {"a": 1.0}
    regressor.learn_one(x, 100.0)
    model = ConformalRegressor(regressor)
    assert model.predict_one(x) == regressor.predict_one(x) != 0
    assert clone(model).predict_one(x) == 0
    for learner in (model, regressor):
        learner.learn_one(x, 50.0)
    assert model.predict_one(x) == regressor.predict_one(x)


def test_batch_pipeline_receives_its_named_columns():
    frame = X.assign(kind=np.resize(["u", "v"], len(X)))
    encoder = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    pipeline = make_pipeline(encoder, LinearRegression()).fit(frame, np.nan_to_num(Y))
    model = ConformalRegressor(pipeline).fit(frame[frame.columns[::-1]], Y)
    np.testing.assert_allclose(model.predict(frame), pipeline.predict(frame))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"coverage": 90}, "coverage must be"),
        ({"coverage": 1}, "coverage must be"),
        ({"regressor": Softmax()}, "must predict numbers"),
        ({"regressor": RLS}, "is a class"),
        ({"regressor": "rls"}, "learn_one"),
        ({"regressor": LinearRegression()}, "must be fitted first"),
    ],
)
def test_invalid_parameter_leaves_the_model_unfitted(parameters, message):
    model = ConformalRegressor(**parameters)
    with pytest.raises(sg.InputError, match=message):
        model.partial_fit(X, Y)
    with pytest.raises(NotFittedError):
        model.predict_interval(X)


@pytest.mark.parametrize("forecast", [(0, 1), 3.0, (0, 1, -1, 5), (0, -1, 1, -5), "abcd"])
def test_invalid_forecast_changes_nothing(forecast):
    model = ConformalRegressor(RLS()).fit(X, Y)
    before = pickle.dumps(model)
    with pytest.raises(sg.InputError, match="forecast_one"):
        model.learn_one({"a": 1.0, "b": 2.0}, 1.0, forecast=forecast)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("delay", [0, 100])
@pytest.mark.parametrize("name", ["bike_sharing_hourly", "air_quality"])
def test_coverage_on_real_streams(shared, name, delay):
    target = {"bike_sharing_hourly": "cnt", "air_quality": "CO(GT)"}[name]
    features, y = sg.data.read_dataset(shared / f"regression/{name}.csv.gz", target=target).load()
    lower, upper = ConformalRegressor(SGD()).stream(delay).feed(features, y).intervals.T
    assert 0.88 < ((lower <= y) & (y <= upper))[200:][~np.isnan(y[200:])].mean() < 0.92


def generate_autocorrelated_rows():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=6000), "shift": rng.choice(["day", "night"], 6000)})
    frame.loc[::9, "shift"] = None
    return frame, frame["a"].to_numpy() + lfilter([1], [1, -0.98], rng.normal(size=6000))


@pytest.mark.parametrize("predicts_batches", [False, True])
@pytest.mark.parametrize("learns_batches", [False, True])
def test_late_labels_are_matched_with_their_intervals(predicts_batches, learns_batches):
    """Predicting each row again when its label arrives would cover about half of the targets."""
    frame, y = generate_autocorrelated_rows()
    rows, intervals = frame[["shift", "a"]].to_dict("records"), []
    model = ConformalRegressor(sg.learners.LMS()).fit(frame[:100], y[:100])
    for start in range(100, len(y), 100):
        batch = slice(start, start + 100)
        if predicts_batches:
            intervals += model.predict_interval(frame[batch]).tolist()
        else:
            intervals += map(model.predict_interval_one, rows[batch])
        if learns_batches:
            model.partial_fit(frame[batch], y[batch])
        else:
            for row, target in zip(rows[batch], y[batch], strict=True):
                model.learn_one(row, target)
    lower, upper = np.transpose(intervals)
    assert np.mean((lower <= y[100:]) & (y[100:] <= upper)) == pytest.approx(0.9, abs=0.04)
    assert not model._issued


@pytest.mark.parametrize("value_count", [1, 3])
def test_equal_rows_are_matched_in_order_also_after_loading(value_count, tmp_path):
    x = np.random.default_rng(0).integers(value_count, size=(len(Y), 1)).astype(float)
    model, intervals, y = ConformalRegressor(RLS()), [], np.nan_to_num(Y)
    for i, row in enumerate(x):
        intervals.append(model.predict_interval_one(row))
        if i >= 20:
            model.learn_one(x[i - 20], y[i - 20])
        if i in (10, 100):
            sg.save(model, tmp_path / "model.sg")
            model = sg.load(tmp_path / "model.sg")
    expected = ConformalRegressor(RLS()).stream(20).feed(x, y).intervals
    np.testing.assert_allclose(intervals, expected)


def test_intervals_from_early_in_training_are_not_learned():
    x = np.random.default_rng(0).normal(size=(3000, 2))
    y = 5 * x[:, 0] + np.random.default_rng(1).normal(size=3000)
    model, expected = (ConformalRegressor(RLS()).fit(x[:3], y[:3]) for _ in range(2))
    model.predict_interval(x[2000:])
    np.testing.assert_array_equal(
        *(each.partial_fit(x[3:], y[3:]).predict_interval(x[:5]) for each in (model, expected))
    )


def test_issued_intervals_are_saved_and_bounded(tmp_path):
    model = ConformalRegressor(RLS()).fit(X[:100], Y[:100])
    model.predict_interval(X[100:])
    sg.save(model, tmp_path / "model.sg")
    loaded = sg.load(tmp_path / "model.sg").partial_fit(X[100:], Y[100:])
    expected = model.partial_fit(X[100:], Y[100:]).predict_interval(X)
    np.testing.assert_array_equal(loaded.predict_interval(X), expected)
    model.predict_interval(np.arange(4.0 * CAPACITY).reshape(-1, 2))
    assert len(model._issued) == CAPACITY


def test_row_that_changes_after_its_interval_is_predicted_again():
    models = [ConformalRegressor(RLS()).fit(X, Y) for _ in range(2)]
    row = {"a": 5.0, "b": 0.0}
    models[0].predict_interval_one(row)
    row["a"] = -5.0
    intervals = []
    for model in models:
        model.learn_one(row, -15.0)
        intervals.append(model.predict_interval_one(row))
    assert intervals[0] == intervals[1]
