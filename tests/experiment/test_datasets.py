"""Containers, weights and original values as datasets of `compare`."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from river import compose, datasets, linear_model, preprocessing, tree
from scipy import sparse

import streamgauge as sg
from streamgauge.experiment.execution import plan

ROW_COUNT = 300


def generate_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROW_COUNT, 2))
    return X, X @ [1, 2] + rng.normal(size=ROW_COUNT), rng.integers(3, size=ROW_COUNT)


def compute_river_mse(model, rows):
    """Evaluate a model directly, without scoring the first row."""
    errors = []
    for x, y in rows:
        errors.append((model.predict_one(x) - y) ** 2)
        model.learn_one(x, y)
    return np.mean(errors[1:])


def test_weights_are_equal_in_every_container(tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "MAX_PARTITION_ROWS", 70)
    X, y, weights = generate_rows()
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "w": weights})
    frame.assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    rows = [({"a": a, "b": b}, t, {"w": w}) for (a, b), t, w in zip(X, y, weights, strict=True)]
    expected = sg.prequential(sg.learners.RunningMean(), X, y, sample_weight=weights).scores["mse"]
    assert expected != pytest.approx(sg.compare("mean", (X, y)).scores["data"]["mean"])
    sources = [((X, y, weights), None), (iter(rows), None), ((frame, y), "w")]
    for source, weight in [*sources, (tmp_path / "data.csv", "w")]:
        result = sg.compare(["mean", "last"], source, weight=weight)
        assert result.scores["data"]["mean"] == pytest.approx(expected)
        assert result.race.rows == result.rows["data"] == np.count_nonzero(weights) - 1


def test_river_rows_are_accepted_and_validated():
    result = sg.compare("last", datasets.Phishing().take(50), task="classification")
    assert result.rows == {"data": 49}
    with pytest.raises(sg.InputError, match="Row 1 is invalid"):
        sg.compare("mean", [({"a": 1}, 2.5), ({"a": 2}, 1.5, {"t": 3})])


def test_sparse_matrix_scores_as_its_dense_form(monkeypatch):
    monkeypatch.setattr(plan, "MAX_PARTITION_ROWS", 70)
    X, y, weights = generate_rows()
    X[weights == 0] = 0
    scores = sg.compare("rls", {"sparse": (sparse.csr_array(X), y), "dense": (X, y)}).scores
    assert scores["sparse"] == pytest.approx(scores["dense"])


def test_third_party_models_receive_original_rows_in_every_partition(monkeypatch):
    monkeypatch.setattr(plan, "MAX_PARTITION_ROWS", 70)
    X, y, counts = generate_rows()
    times = [datetime(2024, 1, 1) + timedelta(hours=index) for index in range(ROW_COUNT)]
    y += [time.hour / 6 for time in times]
    features = [
        {"t": time, "count": int(count)} | ({"a": a} if count else {})
        for time, count, a in zip(times, counts, X[:, 0], strict=True)
    ]

    def extract_features(x):
        return {"hour": x["t"].hour, "bits": x["count"].bit_length(), "a": x.get("a", -1.0)}

    def create_pipeline():
        extractor = compose.FuncTransformer(extract_features)
        return extractor | preprocessing.StandardScaler() | linear_model.LinearRegression()

    rows = list(zip(features, y, strict=True))
    result = sg.compare({"river": create_pipeline}, rows)
    assert result.scores["data"]["river"] == pytest.approx(
        compute_river_mse(create_pipeline(), rows)
    )


def test_features_are_encoded_only_for_a_model_that_rejects_text(tmp_path):
    X, y, codes = generate_rows()
    frame = pd.DataFrame({"a": X[:, 0], "color": np.array(["red", "green", "blue"])[codes]})
    learners = {
        "tree": tree.HoeffdingTreeRegressor(),
        "encoder": preprocessing.OneHotEncoder() | linear_model.LinearRegression(),
        "broken": compose.Renamer({"a": "b"}) | compose.FuncTransformer(len) | tree.SGTRegressor(),
        "mean": "mean",
    }
    data = frame, y + 5 * codes
    for result in [sg.compare(learners, data, out=tmp_path) for _ in range(2)]:
        assert result.scores["data"]["tree"] < result.scores["data"]["mean"]
        (note,) = [note for note in result.notes if "one-hot" in note]
        assert note.startswith("tree cannot take the original values of 'data' (TypeError")
        assert result.outcomes["data"]["broken"].failure
    assert result.reused == 3
