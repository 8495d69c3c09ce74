"""The protocols, metrics, curves and prediction files of `compare`."""

import json
from dataclasses import fields
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from river import linear_model
from river import metrics as river_metrics
from sklearn import metrics as sklearn_metrics

import streamgauge as sg
from streamgauge.experiment.entrants import Grid
from streamgauge.experiment.execution import plan
from streamgauge.experiment.settings import Settings

ROW_COUNT = 400
TIMED = {"time_column": "at"}
PROTOCOLS = [
    {"labeled_fraction": 0.5},
    {"holdout_period": 50, "holdout_size": 10},
    {"lags": 2, "delay": 3},
    {"lags": [1, 24]},
    TIMED | {"calendar": True},
    TIMED | {"delay": timedelta(hours=5)},
    TIMED | {"label_time_column": "known"},
]


@pytest.fixture(autouse=True)
def small_partitions(monkeypatch):
    monkeypatch.setattr(plan, "MAX_PARTITION_ROWS", 70)


def generate_frame():
    rng = np.random.default_rng(0)
    times = pd.date_range("2024-01-01", periods=ROW_COUNT, freq="h")
    known = times + pd.to_timedelta(rng.integers(20, size=ROW_COUNT), unit="h")
    x, noise = rng.normal(size=(2, ROW_COUNT))
    return pd.DataFrame({"at": times, "known": known, "x": x, "y": x + times.hour / 6 + noise})


def generate_labels():
    x, noise = np.random.default_rng(0).normal(size=(2, ROW_COUNT))
    return x[:, None], (x + noise > 0.5).astype(int)


@pytest.mark.parametrize("options", PROTOCOLS, ids=lambda options: "-".join(options))
def test_protocol_matches_prequential_in_frames_and_files(options, tmp_path):
    frame = generate_frame()
    frame.to_csv(tmp_path / "data.csv", index=False)
    X = frame[[*(options[key] for key in options if key.endswith("column")), "x"]]
    expected = sg.prequential(sg.learners.RLS(), X, frame.y, **options).summary
    for source in ((X, frame.y), tmp_path / "data.csv"):
        result = sg.compare(["rls", "mean"], source, **options)
        assert result.scores["data"]["rls"] == pytest.approx(expected.scores["mse"])
        assert result.rows["data"] == result.race.rows == expected.rows


def test_derived_categories_are_encoded_as_in_prequential():
    frame, options = generate_frame(), TIMED | {"calendar": True}
    X, model = frame[["at", "x"]], linear_model.PARegressor()
    result = sg.compare({"river": model}, (X, frame.y), **options)
    expected = sg.prequential(model, X, frame.y, **options).scores["mse"]
    assert result.scores["data"]["river"] == pytest.approx(expected)


def test_every_setting_that_changes_a_run_is_in_the_cache_key(tmp_path):
    frame = generate_frame().assign(w=np.arange(ROW_COUNT) % 2)
    data = frame.drop(columns="y"), (frame.y > 2).astype(int)
    holdout = {"protocol": "holdout", "seeds": 1}
    variants = [
        *PROTOCOLS,
        {},
        TIMED,
        {"labeled_fraction": 0.5, "seeds": [7]},
        {"holdout_period": 50, "holdout_size": 20},
        {"warm_up": 30},
        {"tune": 40},
        {"weight": "w"},
        {"positive_label": 0},
        {"metrics": [river_metrics.FBeta(2)]},
        {"metrics": [river_metrics.FBeta(3)]},
        {"metric": river_metrics.MCC()},
        {"curve_window": 50},
        {"curve_window": 50, "curve_step": 7},
        {"curve_fading_factor": 0.9},
        {"curve_cumulative": True},
        holdout,
        holdout | {"folds": 3},
        holdout | {"batch_size": 5},
    ]
    for expected_count in (0, 1):
        reused = [sg.compare("last", data, out=tmp_path, **v).reused for v in variants]
        assert reused == [expected_count] * len(variants)
    untested = {field.name for field in fields(Settings)}.difference(*variants)
    analysis = {"posthoc", "alpha", "control", "decimals", "better", "time_limit"}
    assert untested == analysis | {"task", "suite", "suite_rows"}  # these change the dataset


def test_every_classification_metric_matches_prequential():
    X, y = generate_labels()
    expected = sg.prequential(sg.learners.NaiveBayes(), X, y, positive_label=0).summary
    result = sg.compare(["naive-bayes", "last"], (X, y), metric="f1", positive_label="0")
    run = result.to_dict()["runs"]["data"]["naive-bayes"]
    assert run["scores"] == pytest.approx(expected.scores)
    assert (run["classes"], run["confusion"]) == (expected.classes, expected.confusion)
    assert run["model_size"] > 100
    assert result.race is None
    assert sg.compare(["naive-bayes", "last"], (X, y), metric="kappa_m").race is not None


def test_user_defined_metrics_rank_and_need_a_cache_key(tmp_path):
    X, y = generate_labels()
    predictions = sg.prequential(sg.learners.NaiveBayes(), X, y).predictions[1:].astype(int)
    expected = sklearn_metrics.matthews_corrcoef(y[1:], predictions)
    for metric in (river_metrics.MCC(), "river.metrics.MCC", "sklearn.metrics.matthews_corrcoef"):
        result = sg.compare("naive-bayes", (X, y), metric=metric, better="higher")
        assert result.scores["data"]["naive-bayes"] == pytest.approx(expected)

    def compute_cost(y_true, y_pred):
        return (y_true != y_pred) * (1.0 + 4 * y_true)

    options = {"metric": compute_cost, "better": "lower", "out": tmp_path}
    datasets = {"forward": (X, y), "backward": (X[::-1], y[::-1])}
    for expected_counts in ([0, 0], [0, 4]):
        results = [sg.compare(["naive-bayes", "majority"], datasets, **options) for _ in range(2)]
        assert [result.reused for result in results] == expected_counts
        compute_cost.cache_key = "v1"
    result = results[1]
    assert result.verdict.mean_ranks == {"naive-bayes": 1, "majority": 2}
    expected = compute_cost(y[1:], predictions).mean()
    assert result.scores["forward"]["naive-bayes"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "sklearn.metrics.matthews_corrcoef"}, "--better"),
        ({"metric": "os.path.join", "better": "lower"}, "is not a metric"),
        ({"metric": "collections.Counter", "better": "lower"}, "is not a metric"),
        ({"metric": "f1", "better": "lower"}, "only to a user-defined metric"),
        ({"positive_label": "yes"}, "is not a class of 'data'"),
        ({"curve_window": 5, "curve_cumulative": True}, "exactly one of"),
        ({"lags": 2, "protocol": "holdout"}, "requires --protocol prequential"),
        ({"delay": "2 weeks"}, "such as 90s"),
        ({"holdout_period": 900, "holdout_size": 10}, "No row of 'data' was scored"),
        ({"suite_rows": 100}, "datasets are given"),
    ],
)
def test_invalid_settings_are_rejected(options, message):
    with pytest.raises(sg.InputError, match=message):
        sg.compare("last", generate_labels(), **options)


def test_undefined_metric_is_not_ranked():
    X = np.arange(90.0)[:, None]
    result = sg.compare(["last", "majority"], (X, np.array(["a", "b", "c"] * 30)), metric="f1")
    assert "use f1_macro or --positive-label" in " ".join(result.notes)


def test_conformal_learners_have_interval_metrics():
    frame = generate_frame()
    model = sg.learners.ConformalRegressor(sg.learners.RLS(), 0.8)
    expected = sg.prequential(model, frame[["x"]], frame.y).scores
    spec = "conformal:regressor=rls,coverage=0.8"
    result = sg.compare(spec, (frame[["x"]], frame.y), metric="interval_score")
    assert result.outcomes["data"][spec].summary.scores == pytest.approx(expected)
    assert {"coverage", "interval_width"} <= expected.keys()


def test_predictions_and_curves_are_consistent_with_the_scores(tmp_path):
    frame = generate_frame()
    learners = {"../a": "rls", "tuned": Grid("rls", {"forgetting": [0.9, 1.0]})}
    options = {"predictions": tmp_path / "predictions", "out": tmp_path, "curve_window": 60}
    for _ in range(2):  # a cached run has no predictions
        result = sg.compare(learners, (frame[["x"]], frame.y), **options)
    for name, stem in {"../a": "a", "tuned": "tuned"}.items():
        rows = pd.read_csv(tmp_path / "predictions" / f"data--{stem}.csv")
        assert (rows.row.tolist(), rows.scored.sum()) == (list(range(ROW_COUNT)), 360)
        errors = ((rows.target - rows.prediction) ** 2).where(rows.scored == 1)
        assert errors.mean() == pytest.approx(result.scores["data"][name])
        outcome = result.outcomes["data"][name]
        expected = [errors[max(row - 60, 0) : row].mean() for row in outcome.metric_curve_rows]
        assert outcome.metric_curves["mse"] == pytest.approx(expected)
    assert len(list((tmp_path / "predictions").glob("*.csv"))) == 2


def test_seeds_with_different_first_labels_are_aggregated():
    options = {"labeled_fraction": 0.05, "seeds": 4, "curve_cumulative": True}
    outcome = sg.compare("last", generate_labels(), **options).outcomes["data"]["last"]
    assert len({repeat.summary.rows for repeat in outcome.repeats}) > 1
    assert outcome.metric_curves["accuracy"][-1] == pytest.approx(outcome.score("accuracy"))


def test_command_line_and_experiment_file_agree(cli, tmp_path):
    generate_frame().assign(w=np.arange(ROW_COUNT) % 2).to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "study.toml").write_text("""
        datasets = [{path = "data.csv", target = "y", weight = "w"}]
        learners = ["rls"]
        metrics = "river.metrics.SMAPE"
        time_column = "at"
        delay = "90min"
        lags = [3, 24]
        calendar = true
        curve_window = 99
    """)
    options = "--target y --weight w --learner rls --extra-metric river.metrics.SMAPE --json "
    options += "--time-column at --delay 90min --lags 3,24 --calendar --curve-window 99"
    expected = json.loads(cli("compare", tmp_path / "data.csv", *options.split()).out)
    actual = json.loads(cli("compare", "--config", tmp_path / "study.toml", "--json").out)
    for key in ("scores", "metric_curves"):
        assert actual["runs"]["data"]["rls"][key] == expected["runs"]["data"]["rls"][key]
    assert actual["runs"]["data"]["rls"]["scores"]["SMAPE"] > 0
