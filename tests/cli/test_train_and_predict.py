import csv
import io
import json
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import streamgauge as sg
from streamgauge.learners import RLS, ConformalRegressor, NaiveBayes
from streamgauge.pool import FixedPool
from streamgauge.service.lock import lock_state


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 2)).round(4), columns=["a", "b"])
    frame["color"] = rng.choice(["red", "7", "blue"], 300)
    frame["y"] = (2 * frame.a - frame.b + 3 * (frame.color == "7")).round(4)
    frame.to_csv("all.csv", index=False)
    return frame


def run_training(cli, path="all.csv", *options, learner="rls"):
    return cli("train", path, "--target", "y", "--learner", learner, "--model", "m.sg", *options)


def read_columns(result):
    assert result.status == 0, result.err
    header, *rows = csv.reader(io.StringIO(result.out))
    return dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))


def read_predictions(result):
    return list(map(float, read_columns(result)["prediction"]))


def test_commands_equal_the_library(cli, frame):
    X = frame.drop(columns="y")
    expected = RLS().fit(X, frame.y).predict(X).tolist()
    assert run_training(cli).status == 0
    assert sg.load("m.sg").predict(X).tolist() == expected
    assert read_predictions(cli("predict", "m.sg", "all.csv")) == expected


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_columns_are_matched_by_name_and_typed_as_in_training(cli, frame, suffix):
    model = RLS().fit(frame.drop(columns="y"), frame.y)
    sg.save(model, "m.sg")
    rows = frame.loc[frame.color == "7", ["color", "b", "a"]].assign(other="text")
    {
        "csv": lambda path: rows.to_csv(path, index=False),
        "jsonl": lambda path: rows.to_json(path, orient="records", lines=True),
        "parquet": lambda path: rows.to_parquet(path, index=False),
    }[suffix](f"new.{suffix}")
    result = cli("predict", "m.sg", f"new.{suffix}")
    assert read_predictions(result) == model.predict(rows.drop(columns="other")).tolist()
    assert "does not use: 'other'" in result.err


def test_unseen_category_is_noted(cli, frame):
    run_training(cli)
    assert "new to the model" not in cli("predict", "m.sg", "all.csv").err
    frame.replace("red", "RED").to_csv("new.csv", index=False)
    assert "new to the model, such as 'RED'" in cli("predict", "m.sg", "new.csv").err


def test_absent_column_is_named(cli, frame):
    run_training(cli)
    frame.drop(columns="b").to_csv("new.csv", index=False)
    result = cli("predict", "m.sg", "new.csv")
    assert (result.status, result.out) == (2, "")
    assert "lacks the model's columns 'b'" in result.err


def test_key_is_copied_as_written_and_is_not_a_feature(cli, frame):
    keys = ["007", "12345678901234567891", "1.50", "NA", " x, y ", "1e3", "-5", "é"]
    frame.assign(order=[1, 2, 3] * 100).to_csv("keyed.csv", index=False)
    run_training(cli, "keyed.csv", "--key", "order")
    assert sg.load("m.sg").feature_names_in_.tolist() == ["a", "b", "color"]
    frame[: len(keys)].assign(order=keys).to_csv("new.csv", index=False)
    assert read_columns(cli("predict", "m.sg", "new.csv", "--key", "order"))["order"] == keys


def test_key_stays_text_in_later_blocks_even_if_the_model_uses_it(cli, tmp_path):
    sg.save(RLS().fit({"a": [1.0, 2.0, 3.0]}, [1, 2, 3]), "m.sg")
    keys = [f"{index:09}.50" for index in range(60_000)]
    (tmp_path / "new.csv").write_text("a,b\n" + "".join(f"{key},1.5\n" for key in keys))
    assert read_columns(cli("predict", "m.sg", "new.csv", "--key", "a"))["a"] == keys


@pytest.mark.parametrize(
    "classes", [("007", "8"), ("True", "False"), ("0", "1"), ("1.0", "2.0"), ("+1", "-1")]
)
def test_class_labels_keep_their_spelling_and_continue(cli, frame, classes):
    labels = np.where(frame.a > 0, *classes)
    frame.assign(y=labels).to_csv("all.csv", index=False)
    for _ in range(2):
        assert run_training(cli, learner="naive-bayes").status == 0
    columns = read_columns(cli("predict", "m.sg", "all.csv"))
    assert np.mean(labels == columns.pop("prediction")) > 0.9
    assert set(columns) == {"row", *(f"probability_{label}" for label in classes)}


def test_csv_escapes_formulas_and_json_does_not(cli, frame):
    frame.assign(y=np.where(frame.a > 0, "=1+1", "b"), id="@SUM(A1)").to_csv("all.csv", index=False)
    run_training(cli, "all.csv", "--key", "id", learner="naive-bayes")
    columns = read_columns(cli("predict", "m.sg", "all.csv", "--key", "id"))
    assert (set(columns["id"]), set(columns["prediction"])) == ({"'@SUM(A1)"}, {"'=1+1", "b"})
    row = json.loads(cli("predict", "m.sg", "all.csv", "--key", "id", "--json").out.split("\n")[0])
    assert (row["id"], row["prediction"]) == ("@SUM(A1)", "=1+1")
    assert sum(row["probabilities"].values()) == pytest.approx(1)


def test_continuing_equals_one_pass(cli, frame, monkeypatch):
    frame[:100].to_csv("first.csv", index=False)
    run_training(cli, "first.csv")
    rest = frame[100:][["y", "color", "b", "a"]].to_csv(index=False).encode()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(rest))))
    assert "Continuing" in cli("train", "-", "--target", "y", "--model", "m.sg").err
    X = frame.drop(columns="y")
    assert sg.load("m.sg").predict(X).tolist() == RLS().fit(X, frame.y).predict(X).tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["all.csv", "--target", "y", "--learner", "sgd"], "--overwrite"),
        (["all.csv", "--target", "y", "--learner", "rls:forgetting=0.9"], "--overwrite"),
        (["all.csv", "--target", "y", "--task", "classification"], "for regression"),
        (["all.csv", "--target", "a"], "predicts 'y', but --target is 'a'"),
        (["all.csv", "--target", "z"], "no column 'z'"),
        (["bad.csv", "--target", "y"], "line 302"),
    ],
)
def test_rejected_training_keeps_the_saved_model(cli, frame, tmp_path, arguments, message):
    run_training(cli)
    (tmp_path / "bad.csv").write_text((tmp_path / "all.csv").read_text() + "oops,1,red,2\n")
    before = (tmp_path / "m.sg").read_bytes()
    result = cli("train", *arguments, "--model", "m.sg")
    assert (result.status, (tmp_path / "m.sg").read_bytes()) == (2, before)
    assert message in result.err


@pytest.mark.parametrize("learner", ["pool:rls", "conformal:rls", "reset:rls"])
def test_wrapper_continues_under_the_same_spec(cli, frame, learner):
    frame.drop(columns="color").to_csv("all.csv", index=False)
    run_training(cli, learner=learner)
    result = run_training(cli, learner=learner)
    assert (result.status, "Continuing" in result.err) == (0, True)
    assert run_training(cli, learner=f"{learner}:forgetting=0.9").status == 2


def test_arff_weights_are_used(cli, tmp_path):
    header = "@relation r\n@attribute a numeric\n@attribute y numeric\n@data\n"
    (tmp_path / "rows.arff").write_text(header + "1.5,0.5,{3}\n0.5,8.5\n")
    for _ in range(2):
        run_training(cli, "rows.arff", learner="mean")
        assert sg.load("m.sg").predict_one({"a": 1.0}) == pytest.approx(2.5)


def test_model_from_python_records_its_target_when_it_continues(cli, frame):
    sg.save(RLS().fit(frame[["a"]], frame.y), "m.sg")
    assert "is a feature" in cli("train", "all.csv", "--target", "a", "--model", "m.sg").err
    assert run_training(cli).status == 0
    result = cli("train", "all.csv", "--target", "b", "--model", "m.sg")
    assert (result.status, "predicts 'y'" in result.err) == (2, True)
    assert cli("train", "all.csv", "--target", "y", "--model", "m.pkl").status == 2


def test_only_overwrite_replaces_a_file(cli, frame, tmp_path):
    (tmp_path / "m.sg").write_text("notes")
    assert run_training(cli).status == 2
    assert (tmp_path / "m.sg").read_text() == "notes"
    for _ in range(2):
        assert run_training(cli, "all.csv", "--overwrite").status == 0
    assert sg.load("m.sg").rows_learned == 300


def test_two_runs_cannot_train_one_model(cli, frame, tmp_path):
    with lock_state(tmp_path / "m.sg", "The model"):
        assert "in use by another process" in run_training(cli).err


def test_intervals_are_printed(cli, frame):
    run_training(cli, learner="conformal:rls")
    X, columns = frame.drop(columns="y"), read_columns(cli("predict", "m.sg", "all.csv"))
    bounds = np.array([columns["lower"], columns["upper"]], float).T
    assert bounds.tolist() == ConformalRegressor(RLS()).fit(X, frame.y).predict_interval(X).tolist()


def test_model_without_names_gets_the_columns_in_order(cli, frame):
    X = frame[["a", "b"]].to_numpy()
    model = RLS().fit(X, frame.y)
    sg.save(model, "m.sg")
    assert "--drop" in cli("predict", "m.sg", "all.csv").err
    result = cli("predict", "m.sg", "all.csv", "--drop", "y", "--key", "color")
    assert read_predictions(result) == model.predict(X).tolist()


def test_json_keys_that_appear_late_are_used(cli, frame, tmp_path):
    rows = [{"a": a, "b": b} if i % 3 else {"a": a} for i, (a, b) in enumerate(frame.values[:, :2])]
    lines = (json.dumps(row | {"y": y}) + "\n" for row, y in zip(rows, frame.y, strict=True))
    (tmp_path / "rows.jsonl").write_text("".join(lines))
    run_training(cli, "rows.jsonl")
    expected = RLS().fit(rows, frame.y).predict(rows).tolist()
    assert read_predictions(cli("predict", "m.sg", "rows.jsonl")) == expected


def test_pools_predict_as_in_python(cli, frame):
    X = frame[["a", "b"]]
    concepts = {"low": (X, frame.y), "high": (X + 5, -frame.y)}
    for pool in sg.Pool(RLS()).fit(X, frame.y), FixedPool(RLS()).fit(concepts):
        sg.save(pool, "m.sg")
        assert read_predictions(cli("predict", "m.sg", "all.csv")) == pool.predict(X).tolist()


def test_pool_routes_across_chunks(cli, monkeypatch):
    rng = np.random.default_rng(0)
    concepts = np.arange(3400) // 300 % 2
    X = pd.DataFrame(rng.normal(size=(3400, 2)) + 3 * concepts[:, None], columns=["a", "b"])
    pool = sg.Pool(RLS()).fit(X[:3000], (X.a * (1 - 2 * concepts))[:3000])
    sg.save(pool, "m.sg")
    X[3000:].to_csv("new.csv", index=False)
    monkeypatch.setattr("streamgauge.service.predict._MAX_OUTPUT_ROWS", 7)
    assert read_predictions(cli("predict", "m.sg", "new.csv")) == pool.predict(X[3000:]).tolist()


def test_model_of_another_library_requires_allow_pickle(cli, frame):
    learner = "sklearn.naive_bayes.BernoulliNB"
    frame.assign(y=np.where(frame.a > 0, "p", "q"))[:40].to_csv("few.csv", index=False)
    assert "--allow-pickle" in run_training(cli, "few.csv", learner=learner).err
    assert run_training(cli, "few.csv", "--allow-pickle", learner=learner).status == 0
    assert "--allow-pickle" in cli("predict", "m.sg", "all.csv").err
    columns = read_columns(cli("predict", "m.sg", "all.csv", "--allow-pickle"))
    assert np.mean(np.where(frame.a > 0, "p", "q") == columns["prediction"]) > 0.9


def test_fitted_scikit_learn_model_predicts_and_is_not_retrained(cli, frame):
    model = LinearRegression().fit(frame[["b", "a"]], frame.y)
    sg.save(model, "m.sg", allow_pickle=True)
    predictions = read_predictions(cli("predict", "m.sg", "all.csv", "--allow-pickle"))
    assert predictions == pytest.approx(model.predict(frame[["b", "a"]]))
    assert "does not learn online" in run_training(cli, "all.csv", "--allow-pickle").err


@pytest.mark.parametrize(
    ("model", "message"), [(NaiveBayes(), "is untrained"), (sg.drift.ADWIN(), "not a learner")]
)
def test_unusable_model_is_rejected(cli, frame, model, message):
    sg.save(model, "m.sg")
    result = cli("predict", "m.sg", "all.csv")
    assert (result.status, result.out) == (2, "")
    assert message in result.err
