"""The checks for stuck, out-of-range, spiking and missing values."""

from itertools import groupby

import numpy as np
import pandas as pd
import pytest

import streamgauge as sg
from streamgauge.drift import Monitor
from streamgauge.drift.monitor.checks import missing_run, out_of_range, spike, stuck
from streamgauge.drift.monitor.checks.base import NO_ONSET
from streamgauge.report.drift_text import event_line
from tests.drift.monitor import feeds
from tests.drift.monitor.feeds import detect_events, iterate_generators

pytestmark = pytest.mark.filterwarnings("ignore::streamgauge.drift.ShortReferenceWarning")

FAULT_ROW = 1003


def generate_sensors(phi, seed=0):
    return 20 + feeds.generate_ar1(np.random.default_rng(seed), phi, 3, 4000)


def run_kernel(update, check, values):
    return [update(check, 0, value, row) for row, value in enumerate(values)]


@pytest.mark.parametrize("phi", [0, 0.99])
@pytest.mark.parametrize(
    ("inject_fault", "kind"),
    [
        (lambda x: x[0], "stuck"),
        (lambda x: 20.0, "stuck"),
        (lambda x: 100 * x, "range"),
        (lambda x: np.nan, "missing"),
    ],
)
def test_sensor_fault_raises_one_event_of_its_kind(phi, inject_fault, kind):
    X = generate_sensors(phi)
    X[2000 + FAULT_ROW :, 1] = inject_fault(X[2000 + FAULT_ROW :, 1])
    [event] = detect_events(X)
    assert (event.onset, event.columns, event.kind) == (FAULT_ROW, (1,), kind)
    assert event.row < FAULT_ROW + 24


def test_fault_in_a_suspended_column_is_reported():
    X = generate_sensors(0)
    X[2800:, 1] += 3
    X[3000:, 1] = X[3000, 1]
    assert [event.kind for event in detect_events(X)] == ["level", "stuck"]


def test_each_freeze_is_reported_and_not_relearned():
    X = generate_sensors(0.5)
    X[2300:2400, 0], X[3300:3400, 0] = X[2300, 0], X[3300, 0]
    monitor = Monitor().fit(X[:2000])
    events = monitor.update_many(X[2000:])
    assert [(e.onset, e.kind) for e in events] == [(300, "stuck"), (1300, "stuck")]
    assert (monitor.changed, monitor.relearned) == ((), False)


def test_point_mass_has_its_own_limit():
    X = generate_sensors(0)
    X[np.arange(4000) % 200 < 100, 0] = 0
    assert not detect_events(X)
    X[3110:3150, 0] = X[3110, 0]
    assert [(e.onset, e.kind) for e in detect_events(X)] == [(1110, "stuck")]


def test_change_of_unit_is_reported_in_a_column_of_mostly_zeros():
    X = generate_sensors(0.99)
    X[np.random.default_rng(1).random(4000) < 0.8, 0] = 0
    X[3000:, 0] *= 100
    assert "range" in [event.kind for event in detect_events(X[:3100])]


def test_range_bounds_allow_for_a_heavy_tail_but_not_for_one_outlier():
    def fit_upper_bound(values):
        out_of_range.fit_range_bounds(check := out_of_range.create_range_check(1), 0, values)
        return check.bounds[0, 1]

    values = np.linspace(-1, 1, 2000)
    bounds = [fit_upper_bound(np.append(values, extreme)) for extreme in (1, 3, 1e9)]
    assert bounds == pytest.approx([4, 9, 12], rel=0.01)


def test_stuck_category_is_named():
    frame = pd.DataFrame({"color": np.random.default_rng(0).choice(list("abcdefgh"), 3000)})
    frame.loc[2500:, "color"] = "c"
    event = detect_events(frame, 2000)[-1]
    assert event_line(event).endswith("'color' stuck at category 'c' [critical]")


@pytest.mark.parametrize("phi", [0, 0.99])
def test_spike_is_reported_and_suspends_nothing(phi):
    X = generate_sensors(phi)
    X[2000 + FAULT_ROW, 2] = 5
    monitor = Monitor().fit(X[:2000])
    [event] = monitor.update_many(X[2000:3050])
    assert (event.onset, event.columns, event.kind) == (FAULT_ROW, (2,), "spike")
    assert (event.changes[0].after, monitor.changed, monitor.learning) == (5, (), False)
    assert not monitor.update_many(X[3050:])


def test_huge_spike_does_not_hide_a_later_one():
    X = generate_sensors(0)
    X[2300, 0], X[3300, 0] = 1e300, 120
    assert [(e.onset, e.kind) for e in detect_events(X)] == [(300, "spike"), (1300, "spike")]


def test_spike_threshold_grows_with_the_tail_and_the_budget():
    def fit_factor(values, rate):
        spike.fit_spike_thresholds(check := spike.create_spike_check(1), 0, values, rate)
        return check.factors[0, spike.UPPER_VALUE]

    rng = np.random.default_rng(0)
    normal, heavy = rng.normal(size=2000), rng.standard_t(2, 2000)
    assert fit_factor(normal, 1e-6) < fit_factor(normal, 1e-9) < 5 < fit_factor(heavy, 1e-6)


@pytest.mark.parametrize("name", [*feeds.HEAVY_TAILED_FEEDS])
def test_heavy_tails_meet_the_budget(name):
    """The budget is one alarm per feed, so that 12 seeds suffice to estimate the rate."""
    datasets = map(feeds.HEAVY_TAILED_FEEDS[name], iterate_generators(12))
    assert feeds.count_events(datasets, false_alarm_every=5000) <= 1.5 * 12


def test_only_the_first_of_similar_gaps_is_reported():
    X = generate_sensors(0)
    for start in (2200, 2700, 3400):
        X[start : start + 40, 0] = np.nan
    assert [(e.onset, e.kind) for e in detect_events(X)] == [(200, "missing")]


@pytest.mark.parametrize(("fraction", "max_delay"), [(0.25, 100), (1, 508)])
def test_missing_values_are_detected_despite_gaps_in_the_reference(fraction, max_delay):
    rng = np.random.default_rng(1)
    X = feeds.generate_markov_gaps(rng, 1 / 400, 1 / 20)
    X[4000:, 0][rng.random(3000) < fraction] = np.nan
    event = detect_events(X)[0]
    assert (event.columns, event.kind) == ((0,), "missing")
    assert 0 <= event.row - 2000 < max_delay


def test_rows_batches_and_reloading_give_equal_faults(tmp_path):
    X = generate_sensors(0.9)
    X[2101, 0], X[2300:2360, 1], X[2500:2540, 0], X[2803:, 2] = 90, 20, np.nan, 100 * X[2803:, 2]
    expected = detect_events(X)
    assert [event.kind for event in expected] == ["spike", "stuck", "missing", "range"]
    monitor, events = Monitor().fit(X[:2000]), []
    for i, row in enumerate(X[2000:]):
        events += filter(None, [monitor.update(row)])
        if i in (110, 118, 310, 503, 806):
            sg.save(monitor, tmp_path / "monitor.sg")
            monitor = sg.load(tmp_path / "monitor.sg")
    assert events == expected


def test_stuck_kernel_matches_direct_run_lengths():
    rng, check = np.random.default_rng(0), stuck.create_stuck_check(1)
    values = np.repeat(rng.integers(3, size=40), rng.integers(1, 15, 40)).astype(float)
    check.limits[0], check.point_masses[0, 0], check.point_mass_limits[0, 0] = 10, 0.0, 20
    expected, limits = [], {0.0: 20, 1.0: 10, 2.0: 10}
    for value, run in groupby(values):
        onset, length = len(expected), len(list(run))
        expected += [onset if n >= limits[value] else NO_ONSET for n in range(1, length + 1)]
        if length >= limits[value]:
            limits[value] = 2 * length
    assert run_kernel(stuck.update_stuck, check, values) == expected
    assert len(set(expected)) > 2


def test_range_kernel_counts_net_values_outside_and_recovers():
    check = out_of_range.create_range_check(1)
    check.bounds[0] = -1, 1
    values = [5, 1, 1, *[5] * 6, 1, *[-5] * 3, *[0] * out_of_range.RECOVERY_COUNT]
    expected = [NO_ONSET] * 12 + [3] * out_of_range.RECOVERY_COUNT + [NO_ONSET]
    assert run_kernel(out_of_range.update_range, check, values) == expected


def test_missing_run_limit_matches_its_formula():
    lengths, check = np.array([3, 10, 7, 12, 5, 9]), missing_run.create_missing_run_check(1)
    reference = np.concatenate([[*[np.nan] * length, *[0.0] * 100] for length in lengths])
    missing_run.fit_missing_runs(check, 0, reference, 1e-5)
    mean = (lengths**2).sum() / lengths.sum()
    limit = 6 * mean * ((6 / (len(reference) * 1e-5)) ** (1 / 6) - 1)
    onsets = run_kernel(missing_run.update_missing_run, check, [np.nan] * 500)
    assert onsets.index(0) + 1 == np.ceil(limit)


def test_spike_records_match_direct_extremes():
    values, check = np.random.default_rng(0).normal(size=1000), spike.create_spike_check(1)
    spike.fit_spike_thresholds(check, 0, values[:100], 1e-6)
    assert spike.update_spike(check, 0, values[100:], 0) == NO_ONSET
    deviations = values - np.median(values[:100])
    clipped = deviations.clip(*np.quantile(deviations[:100], [0.01, 0.99]))
    means = np.convolve(clipped[:-8] - clipped[:100].mean(), np.ones(8) / 8, "valid")
    expected = deviations.max(), -deviations.min(), means.max(), -means.min()
    assert check.records[0] == pytest.approx(expected)


@pytest.mark.parametrize("reference_count", [4, 5, 8])
def test_rare_nonzero_values_are_not_out_of_range(reference_count):
    X = np.zeros((20_000, 1))
    X[100 :: 2000 // reference_count] = 1
    assert detect_events(X, 2000) == []
