import json
import math

import numpy as np
import pytest
import river.drift

import streamgauge as sg
from streamgauge.evaluate.detection.streams import generate_drift_suite
from streamgauge.learners import RLS, NaiveBayes


def generate_stream(seed):
    X = np.random.default_rng(seed).normal(size=(4000, 2))
    X[1400 + 50 * seed :, 0] += 1.5
    return sg.KnownChanges(X[1000:], [400 + 50 * seed], reference=X[:1000])


def test_built_in_and_river_detectors_are_ranked_and_reported(tmp_path):
    detectors = {
        "Monitor": sg.drift.Monitor(),
        "ADWIN": sg.drift.ADWIN(),
        "River": river.drift.ADWIN(),
    }
    judgement = sg.judge_detectors(detectors, {f"stream {i}": generate_stream(i) for i in range(8)})
    assert judgement.totals["Monitor"].f1 == 1
    assert judgement.totals["ADWIN"] == judgement.totals["River"]
    assert set(judgement.verdict.mean_ranks) == set(detectors)
    assert detectors["ADWIN"].rows == detectors["Monitor"].rows == 0
    assert json.loads(json.dumps(judgement.to_dict(), allow_nan=False))["metric"] == "f1"
    assert "Ranked by f1" in judgement.write(tmp_path).read_text(encoding="utf-8")
    assert "timer" in (tmp_path / "detectors.csv").read_text()


def test_notes_warn_when_the_baseline_detects_frequent_changes():
    series = np.repeat(np.arange(20) % 2, 100) * 0.1
    stream = sg.KnownChanges(series, range(100, 2000, 100))
    judgement = sg.judge_detectors({"ADWIN": sg.drift.ADWIN()}, {"frequent": stream})
    assert judgement.totals["timer"].f1 > 0.9
    assert judgement.verdict is None
    assert "ignores the data: ADWIN" in repr(judgement)
    assert "too frequent" in repr(judgement)


@pytest.mark.parametrize(
    ("detectors", "message"),
    [
        ({"monitor": sg.drift.Monitor()}, "monitor on stream: .* requires a reference"),
        ({"timer": sg.drift.ADWIN()}, "reserved"),
        ({"class": sg.drift.ADWIN}, "instance such as ADWIN"),
        ({"ddal": sg.drift.DDAL()}, "probabilities"),
        ({}, "detectors must be a non-empty dict"),
    ],
)
def test_invalid_detectors_are_rejected(detectors, message):
    with pytest.raises(sg.InputError, match=message):
        sg.judge_detectors(detectors, {"stream": sg.KnownChanges([0.0] * 10, [5])})


def test_timer_is_not_aligned_with_a_change_at_the_midpoint():
    streams = {str(i): sg.KnownChanges([0] * 2000 + [1] * 2000, [2000]) for i in range(6)}
    judgement = sg.judge_detectors({"ADWIN": sg.drift.ADWIN()}, streams)
    assert judgement.totals["ADWIN"].delay == 15
    assert judgement.totals["timer"].f1 == pytest.approx(500 / 4000)
    assert (judgement.notes, judgement.verdict) == ((), None)


def test_silent_detector_has_no_mean_delay_and_ranks_last_by_delay():
    streams = {str(i): sg.KnownChanges([0] * 2000 + [1] * 2000, [2000]) for i in range(3)}
    detectors = {"silent": river.drift.NoDrift(), "ADWIN": sg.drift.ADWIN()}
    judgement = sg.judge_detectors(detectors, streams, metric="delay")
    assert math.isnan(judgement.totals["silent"].delay)
    assert judgement.to_dict()["totals"]["silent"]["delay"] is None
    assert repr(judgement).startswith("silent: found 0 of 3, 0 false alarms\n")
    assert judgement.verdict.mean_ranks == {"ADWIN": 1, "silent": 2}


@pytest.mark.parametrize("delay", [0, 700])
def test_learner_scores_equal_prequential_and_include_the_baseline(delay):
    datasets = [d for d in sg.data.classification_suite(8000) if d.name.startswith("sine")]
    learner = NaiveBayes()
    judgement = sg.judge_detectors(
        {"ADWIN": sg.drift.ADWIN()}, datasets, learner=learner, delay=delay
    )
    X, y = datasets[0].load()
    wrapper, scores = sg.ResetOnDrift(learner), judgement.learner.table["sine-abrupt"]
    assert scores == {
        "ADWIN": sg.prequential(wrapper, X, y, delay).scores["accuracy"],
        "never reset": sg.prequential(NaiveBayes(), X, y, delay).scores["accuracy"],
    }
    assert scores["ADWIN"] > scores["never reset"] + 0.05
    assert judgement.alarms["sine-abrupt"]["ADWIN"] == wrapper.resets
    result = judgement.results["sine-abrupt"]["ADWIN"]
    assert result.found == 3
    assert delay < result.delay < delay + 100
    assert not learner.is_initialized


def test_regression_totals_are_ratios_and_the_baseline_is_ranked():
    datasets = [d for d in generate_drift_suite("regression", 4000) if "abrupt" in d.name]
    judgement = sg.judge_detectors(
        {"ADWIN": sg.drift.ADWIN()}, datasets, learner=RLS(forgetting=1), metric="mae"
    )
    ratios = [row["ADWIN"] / row["never reset"] for row in judgement.learner.table.values()]
    expected = {"ADWIN": np.exp(np.log(ratios).mean()), "never reset": 1}
    assert judgement.learner.totals == pytest.approx(expected)
    assert list(judgement.verdict.mean_ranks) == ["ADWIN", "never reset"]


def test_default_suites_omit_streams_that_drift_on_every_row():
    names = [dataset.name for dataset in generate_drift_suite("classification", 100)]
    assert len(names) >= 12
    assert not any("incremental" in name for name in names)


@pytest.mark.parametrize(
    ("streams", "options", "message"),
    [
        ({"s": sg.KnownChanges([0.0] * 10)}, {"learner": RLS()}, "requires targets"),
        ({"s": sg.KnownChanges([0.0] * 10)}, {"delay": 3}, "learner is None"),
        ({"s": sg.KnownChanges([0.0] * 10)}, {"metric": "accuracy"}, "no metric 'accuracy'"),
        (sg.data.friedman_drift(rows=100), {}, "requires a learner"),
        (sg.data.friedman_drift(rows=100), {"learner": NaiveBayes()}, "is for classification"),
        ([sg.data.friedman_drift(rows=100)] * 2, {"learner": RLS()}, "Several datasets"),
        (None, {}, "streams must be"),
    ],
)
def test_invalid_study_is_rejected(streams, options, message):
    with pytest.raises(sg.InputError, match=message):
        sg.judge_detectors({"ADWIN": sg.drift.ADWIN()}, streams, **options)
