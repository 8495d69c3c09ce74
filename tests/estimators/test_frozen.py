import json
import pickle

import numpy as np
import pandas as pd
import pytest
from river import linear_model
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, SGDRegressor
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import streamgauge as sg


@pytest.fixture(scope="module")
def frame():
    """The slope of ``sales`` changes sign after the 500 training rows."""
    random = np.random.default_rng(0)
    price, store = random.normal(size=3000), random.choice(["north", "south"], 3000)
    sales = np.where(np.arange(3000) < 500, 2, -2) * price + (store == "north")
    sales += random.normal(size=3000)
    trend = np.where(sales > 0, "up", "down")
    return pd.DataFrame({"price": price, "store": store, "sales": sales, "trend": trend})


def fit_pipeline(frame, model, target):
    encoder = make_column_transformer((OneHotEncoder(), ["store"]), remainder="passthrough")
    return make_pipeline(encoder, model).fit(frame[["price", "store"]][:500], frame[target][:500])


def test_a_fitted_classifier_is_scored_on_its_own_predictions(frame):
    model = fit_pipeline(frame, DecisionTreeClassifier(min_samples_leaf=100), "trend")
    X, y = frame[["store", "price"]][500:], frame["trend"][500:]
    result = sg.prequential(model, X, y, pretrained=True)
    expected = model.predict(X[["price", "store"]])
    assert result.predictions.tolist() == expected.tolist()
    assert result.scores["accuracy"] == pytest.approx(np.mean(expected == y))
    expected_loss = log_loss(y, model.predict_proba(X[["price", "store"]]))
    assert result.scores["log_loss"] == pytest.approx(expected_loss)
    assert sg.FrozenModel(model).predict_one(X.iloc[0].to_dict()) == expected[0]


def test_compare_keeps_a_batch_model_fitted(frame):
    model = fit_pipeline(frame, LinearRegression(), "sales")
    X, y = frame[["price", "store"]][500:], frame["sales"][500:]
    result = sg.compare({"deployed": model, "online": "rls"}, {"sales": (X, y)}, metric="mse")
    deployed, online = result.scores["sales"].values()
    assert deployed == pytest.approx(np.mean((model.predict(X) - y)[1:] ** 2))
    assert online < deployed / 5


@pytest.mark.parametrize("freeze", [sg.FrozenModel, FrozenEstimator])
def test_a_frozen_online_model_does_not_learn(frame, freeze):
    X, y = frame[["price"]].to_numpy(), frame["sales"].to_numpy()
    model = SGDRegressor().fit(X[:500], y[:500])
    expected = model.predict(X)
    assert np.array_equal(sg.prequential(freeze(model), X, y).predictions, expected)


def test_a_frozen_river_model_does_not_learn(frame):
    model, rows = linear_model.LinearRegression(), frame[["price"]].to_dict("records")
    model.learn_one({"price": 1.0}, 5.0)
    expected = [model.predict_one(row) for row in rows]
    assert (
        sg.prequential(sg.FrozenModel(model), rows, frame["sales"]).predictions.tolist() == expected
    )


def test_the_key_order_of_later_rows_does_not_matter():
    frozen = sg.FrozenModel(LinearRegression().fit(np.eye(3)[:, :2], [1, 10, 0]))
    assert frozen.predict_one({"a": 1, "b": 0}) == frozen.predict_one({"b": 0, "a": 1})


def test_invalid_input_names_its_cause(frame):
    X = frame[["price", "store"]]
    with pytest.raises(sg.InputError, match="must be fitted first"):
        sg.FrozenModel(LinearRegression())
    with pytest.raises(sg.InputError, match="'store', which are not among the features"):
        sg.prequential(
            fit_pipeline(frame, LinearRegression(), "sales"), X[["price"]], frame["sales"]
        )
    with pytest.raises(sg.InputError, match="predicts the classes 'down', 'up', but the target"):
        sg.prequential(fit_pipeline(frame, DecisionTreeClassifier(), "trend"), X, X["price"] > 0)


def test_a_saved_model_enters_race_and_compare(frame, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame[500:].drop(columns="trend").to_csv("feed.csv", index=False)
    sg.save(sg.learners.RLS().fit(frame[["price", "store"]][:500], frame["sales"][:500]), "old.sg")
    (tmp_path / "old.pkl").write_bytes(
        pickle.dumps(fit_pipeline(frame, LinearRegression(), "sales"))
    )
    for spec in ("frozen:old.sg", "frozen:file=old.pkl,allow_pickle=true"):
        for command in ("race", "compare"):
            result = cli(
                command, "feed.csv", "--learner", f"old={spec}", "--learner", "rls", "--json"
            )
            document = json.loads(result.out)
            assert document.get("race", document)["leader"] == "rls"
    refused = cli("race", "feed.csv", "--learner", "frozen:old.pkl", "--learner", "rls")
    assert refused.status == 2
    assert "allow_pickle=true" in refused.err
