import numpy as np
import pandas as pd
import polars as pl
import pytest

import streamgauge as sg
from streamgauge.performance.metric import METRICS
from tests.performance.logs import compute_metric, fit_estimator, generate_log

NAMES = np.array(["no", "yes"])
REFERENCE = generate_log("accuracy", 3000, seed=100)
FEED = generate_log("accuracy", 2000, shift=(0, 1, 0))


@pytest.mark.parametrize(
    "convert",
    [
        lambda p: p,
        lambda p: p.tolist(),
        lambda p: p[:, 1],
        lambda p: pd.Series(p[:, 0]),
        lambda p: p.max(axis=1).tolist(),
        lambda p: pd.DataFrame({"p_yes": p[:, 1], "p_no": p[:, 0]}),
        lambda p: pl.DataFrame({"yes": p[:, 1], "no": p[:, 0]}),
        lambda p: [{"yes": row[1], "no": row[0]} for row in p.tolist()],
        lambda p: np.where(np.arange(len(p))[:, None] % 20, p, np.nan),
        lambda p: None,
    ],
)
def test_each_form_of_probabilities_tracks_covariate_shift(convert):
    estimator = sg.PerformanceEstimator().fit(
        REFERENCE.X, NAMES[REFERENCE.y], NAMES[REFERENCE.predictions], convert(REFERENCE[3])
    )
    estimator.update_many(FEED.X, NAMES[FEED.predictions], convert(FEED.probabilities))
    truth = compute_metric("accuracy", FEED.y, FEED.predictions)
    estimate = estimator.estimate(2000)
    assert abs(estimate.value - truth) < 0.5 * abs(estimate.reference - truth)


def test_swapped_probability_columns_need_classes():
    arguments = *REFERENCE[:3], REFERENCE.probabilities[:, ::-1]
    with pytest.raises(sg.InputError, match="predictions indicate 1, 0"):
        sg.PerformanceEstimator().fit(*arguments)
    estimator = sg.PerformanceEstimator().fit(*arguments, classes=[1, 0])
    estimator.update_many(FEED.X, FEED.predictions, FEED.probabilities[:, ::-1])
    assert estimator.estimate(2000).value == pytest.approx(np.mean(FEED[1] == FEED[2]), abs=0.03)


def test_column_names_give_the_classes():
    frame = pd.DataFrame(REFERENCE.probabilities[:, ::-1], columns=["p1", "p0"])
    estimator = sg.PerformanceEstimator().fit(*REFERENCE[:3], frame)
    estimator.update_many(*FEED.inputs[:2], {"p0": FEED[3][:, 0], "p1": FEED[3][:, 1]})
    assert estimator.estimate(2000).value == pytest.approx(np.mean(FEED[1] == FEED[2]), abs=0.03)


def test_categories_and_missing_values_explain_the_error():
    rng = np.random.default_rng(0)

    def generate_frame(rate):
        site = np.where(rng.random(2000) < rate, "remote", "local")
        load = np.where(rng.random(2000) < rate, np.nan, rng.normal(size=2000))
        y = rng.normal(size=2000) * (1 + 2 * (site == "remote") + 2 * np.isnan(load))
        return pd.DataFrame({"site": site, "load": load}), y

    estimator = sg.PerformanceEstimator("mae").fit(*generate_frame(0.2), np.zeros(2000))
    frame, y = generate_frame(0.8)
    frame.loc[:5, "site"] = ["new", None] * 3
    estimator.update_many(frame[["load", "site"]], np.zeros(2000))
    assert estimator.estimate(2000).value == pytest.approx(np.abs(y).mean(), rel=0.15)


def test_classes_that_the_reference_lacks_are_scored_exactly():
    estimator, rng = fit_estimator("f1_macro", window=100), np.random.default_rng(0)
    estimator.update_many(*FEED.select(slice(150)).inputs, y=FEED.y[:150])
    y, predictions = rng.integers(5, size=(2, 350))
    estimator.update_many(FEED.X[:350], predictions, FEED.probabilities[:350])
    assert 0 < estimator.estimate().value < 1
    assert set(estimator.estimate().new_classes) == {2, 3, 4}
    estimator.label_many(range(150, 500), y)
    assert estimator.estimate(350).value == pytest.approx(
        compute_metric("f1_macro", y, predictions)
    )


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("noise", [0, 1])
def test_a_short_or_faultless_reference_gives_finite_estimates(metric, noise):
    estimator = sg.PerformanceEstimator(metric, window=50)
    estimator.fit(*generate_log(metric, 30, seed=1, noise=noise))
    feed = generate_log(metric, 220, noise=noise)
    assert estimator.update_many(*feed.inputs) + estimator.label_many(range(90), feed.y[:90]) == []
    for estimate in map(estimator.estimate, (1, 200)):
        assert 0 <= estimate.lower <= estimate.value <= estimate.upper < np.inf


def test_the_relevant_columns_of_a_wide_table_are_used():
    def widen(log):
        noise = np.random.default_rng(len(log.X)).normal(size=(len(log.X), 150))
        return log._replace(X=np.hstack([noise, log.X]))

    estimator = sg.PerformanceEstimator("mae").fit(*widen(generate_log("mae", 1500, seed=1)))
    estimator.update_many(*widen(generate_log("mae", 500, shift=(0, 1, 0))).inputs)
    assert estimator.estimate().value > 1.25 * estimator.estimate().reference


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda e, f: e.update_many(f.X, f.predictions), "had 2 columns in fit"),
        (lambda e, f: e.update_many(f.X, f.predictions[1:], f[3]), "must have 10 values"),
        (lambda e, f: e.update_many(f.X, f.predictions, 100 * f[3]), "between 0 and 1"),
        (lambda e, f: e.update_many(f.X, [None] * 10, f[3]), "missing value at index 0"),
        (lambda e, f: e.update_many(f.X, f[3][:, 1], f[3]), "looks continuous"),
        (lambda e, f: e.update_many(f.X[:, :2], [5] * 10, f[3]), "2 features"),
        (lambda e, f: e.update_many(*f.inputs, keys=[1]), "keys has 1"),
        (lambda e, f: e.update_many(*f.inputs, keys=[None] * 10), "needs a key"),
        (lambda e, f: e.label_many([0], ["1"]), "Convert it to the same type"),
        (lambda e, f: e.label_many("ab", [0, 1]), "keys must be a sequence"),
        (lambda e, f: e.label_many([0, 1], [1]), "must have 2 values"),
        (lambda e, f: e.estimate(0), "window must be"),
        (lambda e, f: e.estimate_effects(["age"]), "no column 'age'"),
        (lambda e, f: e.fit(*f), "at least 30 labelled rows"),
        (lambda e, f: e.fit(FEED.X, NAMES[FEED.y], FEED.predictions), "same values and type"),
        (lambda e, f: e.fit(*FEED[:3], np.ones((2000, 3)) / 3), "3 columns"),
        (lambda e, f: sg.PerformanceEstimator("mae").fit(*FEED), "is for classification"),
        (lambda e, f: sg.PerformanceEstimator("f1").fit(FEED.X, *[range(2000)] * 2), "classes"),
        (lambda e, f: sg.PerformanceEstimator("acuracy"), "Did you mean 'accuracy'"),
        (lambda e, f: sg.PerformanceEstimator(max_pending=10), "max_pending must be"),
        (lambda e, f: sg.PerformanceEstimator().estimate(), "not fitted"),
    ],
)
def test_invalid_input_is_rejected_and_changes_nothing(call, message):
    estimator, feed = sg.PerformanceEstimator(), FEED.select(slice(10))
    estimator.fit(*REFERENCE.select(slice(100))).update_many(*feed.inputs)
    expected = estimator.summarize()
    with pytest.raises(sg.InputError, match=message):
        call(estimator, feed)
    assert estimator.summarize() == expected
    assert estimator._state[0].class_count == 2
