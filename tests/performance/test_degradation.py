import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import ndtr

from streamgauge.performance.degradation import DegradationTest
from streamgauge.performance.metric import Metric
from streamgauge.performance.reference_loss import estimate_dependence
from tests.performance.logs import fit_estimator, generate_log


def generate_losses(rng, row_count, correlation):
    noise = rng.normal(size=row_count)
    return np.abs(lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], noise))[:, np.newaxis]


@pytest.mark.parametrize("correlation", [0, 0.95])
def test_an_unchanged_stream_stays_within_the_budget_without_a_margin(correlation):
    metric, alarm_count = Metric("mae"), 0
    for seed in range(30):
        losses = generate_losses(np.random.default_rng(seed), 23_000, correlation)
        test = DegradationTest(metric, losses[:3000], 0, 500, 50_000)
        alarm_count += len(test.update(metric, np.arange(20_000), losses[3000:]))
    assert alarm_count <= 30 * 20_000 / 50_000


def find_alarms(errors, reference_rows):
    metric, losses = Metric("accuracy"), 1.0 * errors[:, np.newaxis]
    test = DegradationTest(metric, losses[:reference_rows], 0.1, 500, 100_000)
    return test.update(metric, np.arange(len(losses) - reference_rows), losses[reference_rows:])


def test_rare_bursts_of_errors_after_a_short_reference_stay_within_the_budget():
    alarm_count = 0
    for seed in range(20):
        losses = generate_losses(np.random.default_rng(seed), 51_000, 0.95)[:, 0]
        alarm_count += len(find_alarms(2 * ndtr(-losses) < 0.02, 1000))
    assert alarm_count <= 20 * 50_000 / 100_000


def test_a_doubling_of_a_rare_error_is_usually_reported_within_two_windows():
    rates = np.repeat([0.02, 0.04], [20_000, 1000])
    samples = (np.random.default_rng(seed).random(len(rates)) < rates for seed in range(100))
    assert sum(bool(find_alarms(errors, 20_000)) for errors in samples) >= 70


@pytest.mark.parametrize("seed", range(3))
def test_a_sustained_increase_is_reported_after_a_reference_with_a_level_shift(seed):
    rates = np.repeat([0.1, 0.6, 0.55], [3500, 1500, 5000])
    (alarm,) = find_alarms(np.random.default_rng(seed).random(len(rates)) < rates, 5000)
    assert alarm.onset == 0
    assert alarm.label_count == alarm.row + 1 <= 4000
    assert alarm.loss == pytest.approx(0.55, abs=0.03)


def test_the_seasonal_peaks_of_the_reference_raise_no_alarm_when_they_recur():
    rates = np.tile(np.repeat([0.02, 0.5], [9000, 4000]), 5)
    assert find_alarms(np.random.default_rng(0).random(len(rates)) < rates, 26_000) == []


def test_the_variance_inflation_of_an_autoregression():
    values = lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=100_000))
    assert estimate_dependence(values)[0] == pytest.approx(1.8 / 0.2, rel=0.2)


@pytest.mark.parametrize(
    ("metric", "noise"), [("accuracy", 2.4), ("f1", 2.4), ("mae", 2), ("rmse", 2)]
)
def test_a_doubled_error_raises_one_event_and_a_recovery_ends_it(metric, noise):
    estimator = fit_estimator(metric)
    normal, worse = generate_log(metric, 2000), generate_log(metric, 4000, seed=1, noise=noise)
    assert estimator.update_many(*normal.inputs, y=normal.y) == []
    assert estimator.update_many(*worse.inputs) == []
    (event,) = estimator.label_many(range(2000, 3000), worse.y[:1000])
    assert event.basis == "realised"
    assert abs(event.onset - 2000) <= 250
    assert abs(event.value - event.reference) > abs(event.threshold - event.reference)
    assert estimator.label_many(range(3000, 6000), worse.y[1000:]) == []
    assert estimator.is_degraded
    better = generate_log(metric, 4000, seed=2, noise=0.8)
    assert estimator.update_many(*better.inputs, y=better.y) == []
    assert not estimator.is_degraded
    assert len(estimator.update_many(*worse.inputs, y=worse.y)) == 1


@pytest.mark.parametrize("metric", ["accuracy", "f1_macro", "mae"])
def test_an_improvement_and_pending_labels_raise_no_event(metric):
    estimator = fit_estimator(metric, margin=0)
    better = generate_log(metric, 3000, shift=(0, -1, 0), noise=0.3)
    estimator.update_many(*generate_log(metric, 10_000).inputs)
    estimator.update_many(*better.inputs, y=better.y)
    assert estimator.events == ()


def test_an_increase_within_the_margin_raises_no_event():
    feed = generate_log("mae", 10_000, noise=1.4)
    assert fit_estimator("mae", margin=0.5).update_many(*feed.inputs, y=feed.y) == []
    assert len(fit_estimator("mae", margin=0.1).update_many(*feed.inputs, y=feed.y)) == 1


def test_one_outlier_raises_no_event():
    feed = generate_log("mse", 3000)
    feed.y[1500] = 1e6
    assert fit_estimator("mse").update_many(*feed.inputs, y=feed.y) == []


def test_harmful_covariate_shift_raises_an_event_before_any_label():
    feed = generate_log("accuracy", 4000, shift=(0, 2, 0))
    (event,) = fit_estimator("accuracy").update_many(*feed.inputs)
    assert (event.basis, event.row, event.label_count) == ("estimated", 999, 0)
