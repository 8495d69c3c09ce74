import numpy as np
import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families
from river import linear_model

import streamgauge as sg
from streamgauge.learners import RLS, Blend, ConformalRegressor, NaiveBayes
from streamgauge.pool import FixedPool
from streamgauge.service.http.limits import MAX_BATCH_ITEMS, MAX_BODY_BYTES
from streamgauge.service.training_columns import load_training_columns
from tests.service.http.rows import convert_targets, fit_model, generate_requests, generate_rows

ROW = {"a": 1.0, "b": 2.0}
MODELS = {
    "rls": RLS,
    "blend": Blend,
    "blend with delay": lambda: Blend(delay=20),
    "conformal": lambda: ConformalRegressor(Blend()),
    "naive bayes": NaiveBayes,
    "pool": lambda: sg.Pool(RLS()),
    "classifier pool": lambda: sg.Pool(NaiveBayes()),
}


def create_prediction(key, **features):
    return {"key": key, "features": ROW | features}


def get_state(client):
    state = client.store.state
    prediction = state.served.model.predict_batch([ROW]).values.tolist()
    return state.encode_tables(), client.store.log.path.read_bytes(), prediction


@pytest.mark.parametrize("name", MODELS)
def test_late_labels_give_the_results_of_a_delayed_stream_across_crashes(start_server, name):
    model, (rows, y) = fit_model(MODELS[name](), 400), generate_rows(400)
    labels = convert_targets(model, y)
    client, responses = start_server(model), []
    for index, (path, body) in enumerate(generate_requests(rows, labels, 20)):
        if index == 300:
            client.post("/snapshot")
        response = client.post(path, body)
        responses += [response] * (path == "/predict")
        if index in (150, 451, 452):
            client = start_server(crashed=client)
            assert client.post(path, body) == response or path == "/label"
    expected = model.stream(20).feed(rows, labels)
    predictions = [response["prediction"] for response in responses]
    assert predictions == expected.predictions.tolist()
    if expected.intervals is not None:
        bounds = [(response["lower"], response["upper"]) for response in responses]
        np.testing.assert_allclose(bounds, expected.intervals)
    if expected.classes is not None:
        values = [[r["probabilities"][label] for label in expected.classes] for r in responses]
        np.testing.assert_allclose(values, expected.values, atol=1e-12)
    status = client.get_status()
    assert (status["label_count"], status["pending_count"]) == (380, 20)
    if expected.classes is None:
        errors = np.abs(expected.values - y)[:380]
        assert status["scores"]["mae"] == pytest.approx(errors.mean())


@pytest.mark.parametrize(
    "create_model",
    [lambda: sg.ResetOnDrift(RLS()), RLS, linear_model.LinearRegression],
    ids=["reset", "untrained", "river"],
)
def test_other_models_follow_their_row_methods(start_server, create_model):
    model, (rows, y) = create_model(), generate_rows(30)
    client = start_server(model, allow_pickle=True)
    for index, (row, label) in enumerate(zip(rows, y, strict=True)):
        if index == 15:
            client = start_server(crashed=client, allow_pickle=True)
        response = client.post("/predict", {"key": index, "features": row})
        assert response == {"key": index, "prediction": model.predict_one(row)}
        client.post("/label", {"key": str(index), "label": label})
        model.learn_one(row, label)


def test_fixed_pool_routes_each_row(start_server):
    rows, y = generate_rows(900)
    concepts = {"low": (rows[:150], y[:150]), "high": (rows[150:300], y[150:300])}
    client = start_server(FixedPool(RLS()).fit(concepts))
    responses = client.post("/predict", [{"key": i, "features": rows[i]} for i in range(400, 500)])
    assert (responses[45]["member"], responses[-1]["member"]) == ("low", "high")
    client.post("/label", {"key": 499, "label": y[499]})
    assert start_server(crashed=client).get_status()["scores"]["mae"] < 0.5


def test_model_without_names_takes_a_list(start_server):
    model = RLS().fit([[1.0, 2.0], [2.0, 1.0], [4.0, 4.0]], [1, 2, 3])
    client = start_server(model)
    for key, features in enumerate([[1, 2], {"0": 1, "1": 2}]):
        response = client.post("/predict", {"key": key, "features": features})
        assert response["prediction"] == model.predict_one([1.0, 2.0])
    response = client.send_request("POST", "/predict", create_prediction("k"))
    assert "list of 2 values" in response.content["error"]


def test_retries_are_idempotent_and_conflicts_are_rejected(start_server):
    client = start_server(fit_model(RLS()))
    first, second = client.post("/predict", [create_prediction("k"), create_prediction("k")])
    assert first == second
    labels = [{"key": "k", "label": 50}, {"key": "k", "label": 50.0}]
    assert client.post("/label", labels) == {"learned_count": 1, "duplicate_count": 1}
    client.post("/predict", create_prediction("pending"))
    client = start_server(crashed=client)
    before = get_state(client)
    assert client.post("/predict", {"key": "k", "features": {"b": 2, "a": 1}}) == first
    assert client.post("/label", labels[0])["learned_count"] == 0
    for path, body in [
        ("/predict", create_prediction("k", a=3)),
        ("/predict", create_prediction("pending", a=3)),
        ("/predict", [create_prediction("new"), create_prediction("new", a=3)]),
        ("/label", {"key": "k", "label": 51}),
        ("/label", [{"key": "pending", "label": 1}, {"key": "pending", "label": 2}]),
    ]:
        assert client.send_request("POST", path, body).status == 409
    assert get_state(client) == before


BAD_ITEMS = [
    ("/predict", create_prediction("x", a=float("nan")), 400, "NaN"),
    ("/predict", create_prediction("\ud800"), 400, "JSON"),
    ("/predict", create_prediction("x", a=1e300), 422, "1e+20"),
    ("/predict", create_prediction("x", a=10**400), 422, "features"),
    ("/predict", create_prediction("x", a="text"), 422, "'a'"),
    ("/predict", create_prediction("x", a=[1]), 422, "array"),
    ("/predict", create_prediction("x", aa=1), 422, "Did you mean 'a'"),
    ("/predict", create_prediction("x" * 300), 422, "256"),
    ("/predict", create_prediction(None), 422, "key"),
    ("/predict", {"key": "x", "features": {}}, 422, "empty"),
    ("/predict", {"key": "x", "features": [1, 2, 3]}, 422, "3 features"),
    ("/predict", {"key": "x"}, 422, "features"),
    ("/label", {"key": "other", "label": 1}, 404, "'other'"),
    ("/label", {"key": "k2", "label": "1"}, 422, "number"),
    ("/label", {"key": "k2", "label": True}, 422, "number"),
    ("/label", {"key": "k2", "label": None}, 422, "null"),
    ("/label", {"key": "k2", "label": 1e100}, 422, "1e+20"),
    ("/label", {"key": "k2", "label": float("inf")}, 400, "JSON"),
]


@pytest.mark.parametrize("name", ["rls", "pool"])
def test_bad_item_rejects_its_batch_and_changes_nothing(start_server, name):
    client = start_server(fit_model(MODELS[name]()))
    client.post("/predict", [create_prediction("k1"), create_prediction("k2")])
    before = get_state(client)
    valid_items = {"/predict": create_prediction("k3"), "/label": {"key": "k1", "label": 9}}
    for path, item, status, cause in BAD_ITEMS:
        for body in item, [valid_items[path], item]:
            response = client.send_request("POST", path, body)
            assert (response.status, cause in response.content["error"]) == (status, True), response
    for body, status in [
        (b"", 400),
        (b'{"key": "\xff"}', 400),
        (b"[" * 100_000, 422),
        (b" " * (MAX_BODY_BYTES + 1), 413),
        ([create_prediction("k3")] * (MAX_BATCH_ITEMS + 1), 413),
    ]:
        assert client.send_request("POST", "/predict", body).status == status
    assert (client.post("/predict", []), client.post("/label", [])["learned_count"]) == ([], 0)
    assert get_state(client) == before


def test_label_that_makes_the_model_diverge_is_rolled_back(start_server):
    client = start_server(linear_model.LinearRegression(clip_gradient=np.inf), allow_pickle=True)
    client.post("/predict", [create_prediction(key, a=1e20) for key in range(20)])
    expected = client.get_status(), get_state(client)[2]
    response = client.send_request("POST", "/label", [{"key": k, "label": 1} for k in range(20)])
    assert (response.status, "diverges" in response.content["error"]) == (422, True)
    for current in client, start_server(crashed=client, allow_pickle=True):
        assert (current.get_status(), get_state(current)[2]) == expected


def test_classes_are_matched_and_limited(start_server):
    client = start_server(NaiveBayes().fit([ROW, ROW], [0, 1]), max_classes=3)
    client.post("/predict", [create_prediction(key) for key in range(5)])
    client.post("/label", [{"key": 0, "label": "1"}, {"key": 1, "label": 0.0}])
    for labels in ["cat"], [0.5], [2, 3]:
        items = [{"key": key, "label": label} for key, label in enumerate(labels, 2)]
        assert client.send_request("POST", "/label", items).status == 422
    client.post("/label", {"key": 2, "label": 2})
    assert list(client.post("/predict", create_prediction("k"))["probabilities"]) == ["0", "1", "2"]


def test_new_features_are_learned_if_allowed(start_server):
    client = start_server(fit_model(RLS()), allow_new_features=True)
    client.post("/predict", create_prediction("k", c=1.0))
    client.post("/label", {"key": "k", "label": 30})
    assert "c" in client.store.state.served.model.feature_names_in_
    start_server(crashed=client).post("/predict", create_prediction("later", c=2.0))


def test_columns_that_train_excluded_are_ignored_and_not_stored(start_server, cli, tmp_path):
    rows, y = generate_rows(60)
    extras = {"id": 1000, "date": "2024-05-01", "empty": None, "note": "private"}
    frame = pd.DataFrame(rows).assign(**extras, y=y).assign(id=range(1000, 1060))
    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    options = "--target", "y", "--learner", "rls", "--model", tmp_path / "model.sg"
    assert cli("train", path, *options, "--drop", "note").status == 0
    frame[["a", "b", "y"]].to_csv(path, index=False)
    assert cli("train", path, *options).status == 0
    expected = sg.load(tmp_path / "model.sg").predict_one(ROW)
    client = start_server(drop=("trace",))
    for _ in range(2):
        response = client.post("/predict", create_prediction("k", **extras, y=9.0, trace="x"))
        assert response["prediction"] == expected
        assert b"private" not in client.store.log.path.read_bytes()
        client = start_server(crashed=client, drop=("trace",))
    response = client.send_request("POST", "/predict", create_prediction("other", c=1))
    assert (response.status, "--drop" in response.content["error"]) == (422, True)
    client.post("/snapshot")
    columns = load_training_columns(client.store.directory / "updated-model.sg")
    assert (columns.target, columns.excluded) == ("y", tuple(extras))
    with pytest.raises(sg.InputError, match="'a', which the model uses"):
        start_server(drop=("a",))


def test_whitespace_is_stripped_as_in_a_training_file(start_server):
    model = NaiveBayes().fit([{"city": "Oslo"}, {"city": " Bern"}] * 9, ["yes", "no"] * 9)
    client = start_server(model)
    for key, (value, category) in enumerate([(" Oslo ", "Oslo"), (" Bern", " Bern"), ("x ", "x ")]):
        response = client.post("/predict", {"key": key, "features": {"city": value}})
        assert response["probabilities"] == model.predict_proba_one({"city": category})
    client.post("/label", {"key": 0, "label": " yes"})
    assert client.store.state.served.model.classes_.tolist() == model.classes_.tolist()


def test_label_outside_the_range_is_rejected(start_server):
    client = start_server(fit_model(RLS(scale=False)), min_label=-50, max_label=50)
    client.post("/predict", create_prediction("k"))
    before = get_state(client)
    for label in 1e15, -51:
        response = client.send_request("POST", "/label", {"key": "k", "label": label})
        assert (response.status, "--max-label 50" in response.content["error"]) == (422, True)
    assert get_state(client) == before
    client.post("/label", {"key": "k", "label": 50})
    with pytest.raises(sg.InputError, match="must be less"):
        start_server(min_label=float("nan"))


@pytest.mark.parametrize("model", [RLS(scale=False), linear_model.LinearRegression()])
def test_an_extreme_label_cannot_distort_a_model_that_does_not_clip(start_server, model):
    def send_label(client, key, label):
        client.post("/predict", create_prediction(key, a=0))
        return client.send_request("POST", "/label", {"key": key, "label": label}).status

    model.learn_one({"a": 0}, 3)
    client = start_server(model, allow_pickle=True, allow_new_features=True)
    assert [send_label(client, *item) for item in enumerate([1e9, 50, -4000])] == [422, 200, 200]
    client.post("/snapshot")
    client = start_server(crashed=client, allow_pickle=True, allow_new_features=True)
    assert [send_label(client, *item) for item in enumerate([-2e9, 1e8], 3)] == [422, 200]
    client = start_server(crashed=client, allow_pickle=True, allow_new_features=True, max_label=1e9)
    assert send_label(client, 0, 1e9) == 200


def test_rare_large_labels_are_learned_and_the_limit_narrows(start_server):
    labels = [0] * 200 + [5000] + [2] * 999 + [1e7]
    client = start_server(RLS(scale=False).fit([ROW], [3]))
    client.post("/predict", [create_prediction(key) for key in range(len(labels))])
    *valid, extreme = ({"key": key, "label": label} for key, label in enumerate(labels))
    assert client.post("/label", valid)["learned_count"] == len(valid)
    assert "over 999 times" in client.send_request("POST", "/label", extreme).content["error"]


def test_reset_on_drift_serves_the_intervals_of_its_learner(start_server):
    model = fit_model(sg.ResetOnDrift(ConformalRegressor(RLS())))
    response = start_server(model).post("/predict", create_prediction("k"))
    expected = model.predict_batch([ROW]).intervals[0]
    assert [response["lower"], response["upper"]] == pytest.approx(expected)


def test_model_of_another_library_that_was_fitted_on_an_array(start_server):
    model = ConformalRegressor(linear_model.LinearRegression()).fit(
        [[1.0, 2.0], [3.0, 1.0]], [1, 2]
    )
    client = start_server(model, allow_pickle=True)
    for key, features in enumerate([[1, 2], {"0": 1, "1": 2}]):
        response = client.post("/predict", {"key": key, "features": features})
        assert response["prediction"] == model.predict_one([1.0, 2.0])


@pytest.mark.parametrize("name", ["rls", "pool"])
def test_oldest_keys_expire(start_server, name):
    client = start_server(fit_model(MODELS[name]()), max_pending=3)
    client.post("/predict", [create_prediction(key) for key in range(5)])
    client = start_server(crashed=client, max_pending=10)
    assert client.send_request("POST", "/label", {"key": 1, "label": 1}).status == 404
    client.post("/label", {"key": 2, "label": 1})
    client.post("/predict", [create_prediction(key, a=5) for key in (0, 1, 7)])
    status = start_server(crashed=client, max_pending=10).get_status()
    assert (status["pending_count"], status["expired_count"], status["label_count"]) == (5, 2, 1)


def test_pending_rows_are_limited_in_size(start_server, monkeypatch):
    monkeypatch.setattr("streamgauge.service.http.state.MAX_TABLE_BYTES", 1000)
    client = start_server(fit_model(RLS()))
    client.post("/predict", [create_prediction(key) for key in range(100)])
    assert 5 < client.get_status()["pending_count"] < 20


def test_token_is_required_except_for_health(start_server):
    client = start_server(fit_model(RLS()), token=b"secret-token")
    for value in "", "Bearer ", "Bearer secret-toke", "Basic secret-token", "Bearer é":
        for method, path in ("POST", "/predict"), ("GET", "/status"), ("GET", "/metrics"):
            response = client.send_request(method, path, create_prediction(1), authorization=value)
            assert response.status == 401
    assert client.send_request("GET", "/healthz").status == 200
    headers = {"authorization": "Bearer secret-token", "host": "models.example"}
    assert client.send_request("POST", "/predict", create_prediction(1), **headers).status == 200


def test_web_page_cannot_use_a_server_without_a_token(start_server):
    client = start_server(fit_model(RLS()))
    for headers in {"origin": "null"}, {"host": "example.org"}, {"host": "127.0.0.1.example.org"}:
        response = client.send_request("POST", "/predict", create_prediction(1), **headers)
        assert response.status == 403
    for host in "localhost:8000", "[::1]:8000", "[::1]", "127.0.0.1":
        assert client.send_request("GET", "/status", host=host).content["prediction_count"] == 0


def test_metrics(start_server):
    client = start_server(fit_model(RLS()))
    response = client.post("/predict", [create_prediction(key) for key in range(3)])
    client.send_request("GET", "/metrics")
    client.post("/label", {"key": 0, "label": response[0]["prediction"] + 2})
    client.send_request("POST", "/label", b"{")
    families = text_string_to_metric_families(client.send_request("GET", "/metrics").content)
    values = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert values[("streamgauge_rows_total",)] == 3
    assert values[("streamgauge_labels_total",)] == 1
    assert values[("streamgauge_pending_labels",)] == 2
    assert values["streamgauge_score", "mae"] == pytest.approx(2)
    assert values["streamgauge_rejected_requests_total", "400"] == 1
    assert values["streamgauge_latency_seconds_count", "predict"] == 1
