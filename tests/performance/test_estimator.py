import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import streamgauge as sg
from streamgauge.performance import stacking
from streamgauge.performance.metric import METRICS
from tests.performance.logs import compute_metric, fit_estimator, generate_log


@pytest.mark.parametrize("metric", METRICS)
def test_the_estimate_becomes_the_realised_metric_as_labels_arrive(metric):
    estimator, feed = fit_estimator(metric), generate_log(metric, 1300, shift=(0, 0.5, 0))
    estimator.update_many(*feed.inputs)
    truth, widths = compute_metric(metric, feed.y[-700:], feed.predictions[-700:]), []
    for rows in np.array_split(np.random.default_rng(0).permutation(1300), 3):
        estimate = estimator.estimate(window=700)
        assert estimate.lower < estimate.value < estimate.upper
        widths.append(estimate.upper - estimate.lower)
        assert abs(estimate.value - truth) < widths[-1]
        estimator.label_many(rows, feed.y[rows])
    estimate = estimator.estimate(window=700)
    assert widths[2] < widths[0]
    assert estimate.is_realised
    assert estimate.lower == estimate.value == estimate.upper == estimate.realised
    assert estimate.value == pytest.approx(truth)
    expected = compute_metric(metric, feed.y[500:1000], feed.predictions[500:1000])
    assert estimator.history[1].realised == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["accuracy", "f1", "mae"])
def test_intervals_cover_under_covariate_shift_without_labels(metric):
    estimator, feed = fit_estimator(metric), generate_log(metric, 20_000, shift=(0, 0.7, 0))
    estimator.update_many(*feed.inputs)
    history = estimator.history
    truths = [
        compute_metric(metric, feed.y[w.start : w.stop], feed.predictions[w.start : w.stop])
        for w in history
    ]
    assert np.mean([w.lower <= t <= w.upper for w, t in zip(history, truths, strict=True)]) >= 0.8
    error = np.abs(np.subtract([w.estimated for w in history], truths)).mean()
    assert error < 0.5 * np.abs(np.subtract(estimator.estimate().reference, truths)).mean()


@pytest.mark.parametrize("metric", ["accuracy", "f1_macro", "mae"])
@pytest.mark.parametrize("step", [1, 10])
def test_late_labels_correct_the_estimate_after_concept_drift(metric, step):
    estimator, feed = fit_estimator(metric), generate_log(metric, 8000, noise=4)
    for start in range(0, 8000, 500):
        estimator.update_many(*feed.select(slice(start, start + 500)).inputs)
        rows = np.arange(max(start - 1000, 0), start - 500, step)
        estimator.label_many(rows, feed.y[rows])
    estimate, truth = estimator.estimate(), compute_metric(metric, feed.y, feed.predictions)
    assert abs(estimate.value - truth) < 0.3 * abs(estimate.reference - truth)
    assert estimate.label_age == 999 + step


def test_an_estimate_states_the_age_of_the_latest_label():
    estimator, feed = fit_estimator("mae"), generate_log("mae", 900)
    estimator.update_many(*feed.inputs)
    estimate = estimator.estimate()
    assert (estimate.label_age, estimate.realised, estimate.has_feed_labels) == (900, None, False)
    assert "No labels have arrived" in str(estimate)
    assert "P(y|x) cannot be seen" in estimate.to_dict()["note"]
    estimator.label_many([599, 3, "unknown"], [0, 0, 0])
    assert "300 rows old" in estimator.estimate().note
    assert estimator.estimate().unmatched_label_count == 1


def replay(estimator, feed, chunk_size, start=0, stop=1200):
    """Alternate 300 rows with labels that are late, early and repeated."""
    events = []
    for offset in range(start, stop, 300):
        for rows in np.array_split(np.arange(offset, offset + 300), 300 // chunk_size):
            events += estimator.update_many(*feed.select(rows).inputs, keys=rows)
        keys = np.random.default_rng(offset).integers(offset - 300, offset + 350, 300) % 1200
        for rows in np.array_split(np.sort(keys), 300 // chunk_size):
            events += estimator.label_many(rows, feed.y[rows])
        if chunk_size < 300:
            estimator.estimate()
    return events


@pytest.mark.parametrize("metric", ["mae", "f1_macro"])
def test_results_do_not_depend_on_chunking_or_saving(metric, tmp_path):
    feed = generate_log(metric, 1200, noise=5)
    whole = fit_estimator(metric, window=70, max_pending=400)
    chunked = copy.deepcopy(whole)
    expected, events = replay(whole, feed, 300), replay(chunked, feed, 7, stop=600)
    sg.save(chunked, tmp_path / "estimator.sg")
    chunked = sg.load(tmp_path / "estimator.sg")
    assert events + replay(chunked, feed, 50, start=600) == expected != []
    assert chunked.summarize() == whole.summarize()


@pytest.mark.parametrize("call_count", [1, 40])
@pytest.mark.parametrize("order", ["newest first", "random delays"])
def test_the_order_of_labels_changes_neither_the_onset_nor_the_status(order, call_count):
    estimator = fit_estimator("mae")
    feed = generate_log("mae", 8000, noise=np.repeat([1, 2], [6000, 2000]))
    estimator.update_many(*feed.inputs)
    delays = np.random.default_rng(0).exponential(1500, 8000)
    keys = np.arange(8000)[::-1] if order == "newest first" else np.argsort(range(8000) + delays)
    for rows in np.array_split(keys, call_count):
        estimator.label_many(rows, feed.y[rows])
    (event,) = estimator.events
    assert event.onset > 5800
    assert event.value > 1.5 * event.reference
    assert estimator.is_degraded


def test_the_interval_stays_informative_after_an_abrupt_change():
    estimator, feed = fit_estimator("accuracy"), generate_log("accuracy", 8000, noise=8)
    for start in range(0, 8000, 500):
        estimator.update_many(*feed.select(slice(start, start + 500)).inputs)
        rows = np.arange(max(start - 1500, 0), start - 1000)
        estimator.label_many(rows, feed.y[rows])
    estimate = estimator.estimate()
    assert estimate.lower < np.mean(feed.y == feed.predictions) < estimate.upper
    assert estimate.upper < estimate.reference
    assert estimate.upper - estimate.lower < 0.5


def test_a_few_labels_in_each_window_reveal_a_persistent_bias():
    windows = np.zeros((12, stacking.COLUMN_COUNT))
    windows[:, stacking.INDEX] = range(12)
    windows[:, [stacking.ROW_COUNT, stacking.LABEL_COUNT, stacking.SQUARES]] = 500, 50, 49
    windows[:, stacking.LOSS] = 0.2  # 1.4 standard errors above the base expert's estimate
    assert stacking.score_windows(windows).gate > 0.7
    windows[::2, stacking.LOSS] *= -1
    assert stacking.score_windows(windows).gate == 0


def test_features_are_optional():
    reference, feed = generate_log("accuracy", 1000, seed=1), generate_log("accuracy", 600)
    estimator = sg.PerformanceEstimator().fit(None, *reference[1:])
    estimator.update_many(None, *feed.inputs[1:])
    estimator.update(None, 1, [0.2, 0.8])
    assert estimator.estimate().value == pytest.approx(
        np.mean(feed.y == feed.predictions), abs=0.05
    )
    assert str(estimator.summarize()).startswith("None of the 601 rows is labelled")


def test_single_rows_equal_a_batch():
    batch, feed = fit_estimator("accuracy", window=20), generate_log("accuracy", 50)
    single = copy.deepcopy(batch)
    batch.update_many(*feed.inputs)
    batch.label_many(range(10), feed.y[:10])
    for row in zip(*feed.inputs, strict=True):
        single.update(*row)
    for key in range(10):
        single.label(key, feed.y[key])
    assert single.estimate(50) == batch.estimate(50)


def test_labels_join_by_key():
    estimator = fit_estimator("mae")
    estimator.label_many(["early", "early"], [1.0, 50.0])
    estimator.update_many(np.zeros((4, 3)), np.zeros(4), keys=["early", 7, ("a", 1), "never"])
    estimator.label_many(["7", 7.0, ("a", 1), "never"], [2.0, 50.0, 6.0, None])
    assert estimator.estimate().realised == 3
    assert (estimator.label_count, estimator.pending_count) == (3, 1)
    assert estimator.list_pending_keys() == ["never"]
    assert estimator.summarize().notes == ("Repeated labels, which were ignored: 2.",)


def test_the_saved_size_is_flat_without_matching_labels(tmp_path):
    estimator, sizes = fit_estimator("accuracy", max_pending=2000), []
    for row_count in (3000, 27_000):
        feed, start = generate_log("accuracy", row_count), estimator.row_count
        estimator.update_many(*feed.inputs)
        estimator.label_many(-np.arange(start, start + row_count) - 1, feed.y)
        sg.save(estimator, tmp_path / "estimator.sg")
        sizes.append((tmp_path / "estimator.sg").stat().st_size)
    assert sizes[1] < 1.1 * sizes[0]
    assert estimator.pending_count == 2000
    estimator.label_many([27_999, 28_000], [0, 0])
    assert estimator.label_count == 1
    with pytest.raises(sg.InputError, match="max_pending"):
        estimator.estimate(2001)


def test_threads_lose_no_row_or_label():
    estimator, feed = fit_estimator("mae", window=100), generate_log("mae", 2000)

    def send(start):
        rows = np.arange(start, start + 50)
        estimator.label_many(rows[:25], feed.y[rows[:25]])
        estimator.update_many(*feed.select(rows).inputs, keys=rows)
        estimator.label_many(rows[25:], feed.y[rows[25:]])

    with ThreadPoolExecutor(4) as executor:
        list(executor.map(send, range(0, 2000, 50)))
    expected = compute_metric("mae", feed.y, feed.predictions)
    assert estimator.estimate(2000).value == pytest.approx(expected)
    assert estimator.label_count == 2000


@pytest.mark.parametrize("metric", ["accuracy", "mae"])
def test_effects_rank_harmful_drift_above_larger_harmless_drift(metric):
    estimator, feed = fit_estimator(metric), generate_log(metric, 2000, shift=(0, 1, 3))
    estimator.update_many(*feed.inputs)
    harmful, harmless = estimator.estimate_effects([1, 2])
    assert (harmful.column, harmless.column) == (1, 2)
    assert harmful.effect > 3 * abs(harmless.effect)
    assert harmful.distance < harmless.distance


@pytest.mark.parametrize("metric", ["accuracy", "mae"])
@pytest.mark.parametrize("unlabelled_count", [0, 2000])
def test_effects_find_a_column_whose_logged_values_are_offset(metric, unlabelled_count):
    estimator, feed = fit_estimator(metric), generate_log(metric, 2000, shift=(1, 0, 3))
    original = generate_log(metric, 2000)
    estimator.update_many(*feed.inputs, y=original.y)
    increase = abs(estimator.estimate(2000).value - estimator.estimate().reference)
    estimator.update_many(*feed.select(slice(unlabelled_count)).inputs)
    first = estimator.estimate_effects()[0]
    assert first.column == 0
    assert first.effect == pytest.approx(increase, rel=0.3)
