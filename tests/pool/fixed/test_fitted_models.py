import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import compose, linear_model, preprocessing, tree
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import streamgauge as sg
from streamgauge.learners import RLS
from streamgauge.pool import FixedPool


def generate_frame(mean, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "size": rng.normal(mean, 1, 400),
            "count": rng.integers(5, size=400),
            "color": pd.Categorical(rng.choice(["red", "blue"], 400), ["red", "green", "blue"]),
            "city": rng.choice(["Oslo", "Rome"], 400),
            "is_open": rng.random(400) < 0.5,
            "at": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(999, size=400), "h"),
        }
    )


COLD, WARM = generate_frame(0, 0), generate_frame(8, 1)
NUMERIC = ["count", "size"]


class HourExtractor(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return np.c_[X["at"].dt.hour, X["color"].cat.codes, X["size"]]


class RecordingModel:
    frames = ()

    def predict(self, X):
        type(self).frames += (X,)
        return np.zeros(len(X))


class MatrixModel:
    def predict(self, X):
        return X[:, 1]


def fit_river_model(model, X, y):
    for x, target in zip(X[NUMERIC].to_dict("records"), y.tolist(), strict=True):
        model.learn_one(x, target)
    return model


def predict_directly(model, X):
    if not hasattr(model, "predict"):
        return [model.predict_one(x) for x in X[NUMERIC].to_dict("records")]
    return model.predict(X[list(getattr(model, "feature_names_in_", X))]).tolist()


def create_one_hot_pipeline():
    selector = make_column_selector(dtype_include=["category", "str"])
    encoder = make_column_transformer((OneHotEncoder(), selector), ("passthrough", NUMERIC))
    return make_pipeline(encoder, LogisticRegression())


FITTERS = {
    "ours": lambda X, y: RLS().fit(X[NUMERIC], y),
    "online sklearn": lambda X, y: SGDRegressor().fit(X[NUMERIC], y),
    "category dtype": lambda X, y: HistGradientBoostingRegressor(max_iter=3).fit(
        X[["color", "size"]], y
    ),
    "pipeline": lambda X, y: create_one_hot_pipeline().fit(
        X, np.where(y > y.median(), "up", "down")
    ),
    "custom step": lambda X, y: make_pipeline(HourExtractor(), LinearRegression()).fit(X, y),
    "river pipeline": lambda X, y: fit_river_model(
        compose.Select(*NUMERIC)
        | preprocessing.StandardScaler()
        | linear_model.LogisticRegression(),
        X,
        y > y.median(),
    ),
    "river tree": lambda X, y: fit_river_model(
        compose.Select(*NUMERIC) | tree.HoeffdingTreeRegressor(), X, y
    ),
}


@pytest.mark.parametrize("kind", FITTERS)
def test_fitted_models_are_used_as_they_are(kind, tmp_path):
    frames = {"cold": COLD, "warm": WARM}
    models = {
        k: FITTERS[kind](X, X["size"] + X["count"] + X["color"].cat.codes)
        for k, X in frames.items()
    }
    expected = [value for k, X in frames.items() for value in predict_directly(models[k], X)]
    pickled, feed = pickle.dumps(models), pd.concat([COLD, WARM])
    sg.save(FixedPool(models).fit(frames), tmp_path / "pool.sg", allow_pickle=kind != "ours")
    pool = sg.load(tmp_path / "pool.sg", allow_pickle=kind != "ours")
    assert pool.predict(feed).tolist() == pytest.approx(expected)
    assert pool.predict(feed.iloc[:, ::-1].to_dict("records")).tolist() == pytest.approx(expected)

    other_targets = np.arange(400) % 2
    single = FixedPool(models["cold"]).fit({k: (X, other_targets) for k, X in frames.items()})
    assert single.predict(feed).tolist() == pytest.approx(predict_directly(models["cold"], feed))
    assert "already fitted" in single.trained.notes[0]
    assert pickle.dumps(models) == pickled


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas], ids=["pandas", "polars"])
def test_model_receives_the_dtypes_of_its_concept(convert, monkeypatch):
    monkeypatch.setattr(RecordingModel, "frames", ())
    pool = FixedPool(RecordingModel()).fit({"cold": convert(COLD)})
    rows = COLD[:3].to_dict("records")
    pool.predict(rows)
    pool.predict([rows[0] | {"count": 1.5, "color": "pink", "is_open": None}])
    *_, exact, irregular = RecordingModel.frames
    assert exact.equals(convert(COLD[:3]))
    assert list(exact.dtypes) == list(convert(COLD).dtypes)
    assert (irregular["count"][0], irregular["color"][0]) == (1.5, "pink")
    assert irregular["is_open"][0] is None


def test_model_fitted_on_an_array_receives_the_column_order_of_its_concept():
    X = COLD[NUMERIC]
    model = LinearRegression().fit(X.values, X["size"])
    predictions = (
        FixedPool({"cold": model}).fit({"cold": X}).predict(X.iloc[:, ::-1].to_dict("records"))
    )
    np.testing.assert_allclose(predictions, X["size"])
    np.testing.assert_allclose(FixedPool(MatrixModel()).fit({"cold": X}).predict(X), X["size"])
    np.testing.assert_allclose(
        FixedPool(model).fit({"cold": X.values}).predict(X.values), X["size"]
    )


@pytest.mark.parametrize("learner", [RLS(), SGDRegressor(), linear_model.LinearRegression()])
def test_unfitted_learner_is_trained(learner):
    X = COLD[NUMERIC]
    pool = FixedPool(learner).fit({"cold": (X, X["size"])})
    assert np.corrcoef(pool.predict(X), X["size"])[0, 1] > 0.9
    with pytest.raises(sg.InputError, match="not fitted"):
        FixedPool({"cold": learner}).fit({"cold": X})
    with pytest.raises(sg.InputError, match=r"must be \(X, y\)"):
        FixedPool(learner).fit({"cold": X})


def test_mismatched_models_are_rejected():
    X, y = COLD[NUMERIC], COLD["size"]
    regressor, classifier = LinearRegression().fit(X, y), LogisticRegression().fit(X, y > 0)
    for models, concepts, message in [
        ({"cold": regressor}, {"warm": X}, "one fitted model for each concept"),
        ({"cold": regressor}, {"cold": X[["size"]]}, "'count'"),
        ({"cold": RLS().fit(X, y)}, {"cold": X[["size"]]}, "'count'"),
        ({"cold": LinearRegression().fit(X.values, y)}, {"cold": X[["size"]]}, "2 features"),
        ({"a": regressor, "b": classifier}, {"a": X, "b": X}, "is for classification"),
    ]:
        with pytest.raises(sg.InputError, match=message):
            FixedPool(models).fit(concepts)


@pytest.mark.parametrize("method", ["rank", "pcdd"])
def test_state_saved_at_any_row_resumes_exactly(method, tmp_path):
    frames = {"cold": COLD[NUMERIC], "warm": WARM[NUMERIC]}
    models = {name: LinearRegression().fit(X, X["size"] ** 2) for name, X in frames.items()}
    feed = pd.concat([COLD[:230], WARM[:170], COLD[230:].assign(size=30.0), WARM[170:]])[NUMERIC]
    pool, batches = FixedPool(models, method=method).fit(frames), []
    expected = pool.route(feed)
    for rows in np.split(np.arange(len(feed)), [1, 99, 100, 149, 150, 233, 401, 650, 799]):
        batches.append(pool.feed(feed.iloc[rows]))
        sg.save(pool.progress, tmp_path / "progress.sg")
        pool.progress = sg.load(tmp_path / "progress.sg")
    batches.append(pool.finish())
    for name in ("predictions", "members", "verdicts"):
        actual = np.concatenate([getattr(batch, name) for batch in batches])
        np.testing.assert_array_equal(actual, getattr(expected, name))
    assert sum((batch.windows for batch in batches), ()) == expected.windows


def test_concurrent_feeds_serve_each_row_once():
    X = COLD[NUMERIC].to_numpy()
    pool = FixedPool(LinearRegression()).fit({"cold": (X, X[:, 1])})
    with ThreadPoolExecutor(4) as executor:
        batches = [*executor.map(pool.feed, [X[:70]] * 40), pool.finish()]
    batches.sort(key=lambda batch: batch.start)
    predictions = np.concatenate([batch.predictions for batch in batches])
    np.testing.assert_allclose(predictions, np.tile(X[:70, 1], 40))
