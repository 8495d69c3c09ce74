import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import streamgauge as sg
from streamgauge.drift import WindowTest
from tests.drift.streams import generate_autoregressive_rows, generate_mixed_rows

STATIONARY_GENERATORS = {
    "mixed": generate_mixed_rows,
    "autoregressive": generate_autoregressive_rows,
    "cauchy": lambda rng, n: rng.standard_cauchy((n, 3)) * [1, 1e3, 1e9],
    "correlated": lambda rng, n: rng.normal(size=(n, 4)) + 2 * rng.normal(size=(n, 1)),
    "sparse_and_constant": lambda rng, n: np.c_[rng.random(n) < 0.02, np.ones(n)],
}


def generate_frame(rng, row_count):
    columns = {name: rng.normal(size=row_count) for name in "ab"}
    return pd.DataFrame({**columns, "site": rng.choice([*"xyz"], row_count), "constant": 1.0})


@pytest.mark.parametrize("generate", STATIONARY_GENERATORS.values(), ids=STATIONARY_GENERATORS)
def test_false_alarm_rate_is_at_most_alpha(generate):
    rng, alarm_count = np.random.default_rng(3), 0
    for seed in range(80):
        detector = WindowTest(100, 0.05, seed=seed).fit(generate(rng, 3000))
        detector.update_many(generate(rng, 1000))
        alarm_count += detector.alarms
    assert alarm_count <= binom.ppf(0.999, 800, 0.05)


def test_false_alarm_rate_under_strong_autocorrelation():
    rng, alarm_count = np.random.default_rng(3), 0
    for _ in range(200):
        reference, feed = np.split(generate_autoregressive_rows(rng, 5000, 0.99), [4000])
        detector = WindowTest().fit(reference)
        detector.update_many(feed)
        alarm_count += detector.alarms
    assert alarm_count <= binom.ppf(0.999, 1000, 0.01)


def test_out_of_range_shift_is_detected_under_strong_autocorrelation():
    rng = np.random.default_rng(10)
    for _ in range(20):
        reference, window = np.split(generate_autoregressive_rows(rng, 4200, 0.99), [4000])
        window[:, 2] -= 8 * reference[:, 2].std()
        assert WindowTest().fit(reference).test(window).columns[:1] == (2,)


@pytest.mark.parametrize("scale", [1, 0.001])
@pytest.mark.parametrize("has_missing_value", [False, True])
def test_one_change_raises_one_event(scale, has_missing_value):
    reference, feed = np.random.default_rng(4).normal(size=(2, 2000, 4))
    feed[1030:, 2] += 5
    feed[500, 2] = np.nan if has_missing_value else 0
    (event,) = WindowTest().fit(reference * scale).update_many(feed * scale)
    assert (event.row, event.columns, event.kind) == (1199, (2,), "level")
    assert abs(event.onset - 1030) <= 5


@pytest.mark.parametrize(
    ("apply_change", "columns", "kind"),
    [
        (lambda f: f.assign(a=f.a.where(f.index % 2 == 0)), ("a",), "missing"),
        (lambda f: f.assign(site=f.site.where(f.index % 5 > 0, "new")), ("site",), "category"),
        (lambda f: f.assign(constant=2.0), ("constant",), "level"),
        (lambda f: f.assign(b=2 * f.b), ("b",), "spread"),
        (lambda f: f.assign(b=0.8 * f.a + 0.6 * f.b), ("a", "b"), "correlation"),
    ],
)
def test_event_reports_the_columns_and_kind_of_change(apply_change, columns, kind):
    rng = np.random.default_rng(5)
    detector = WindowTest().fit(generate_frame(rng, 3000))
    assert detector.update_many(generate_frame(rng, 400).iloc[:, ::-1]) == []
    (event,) = detector.update_many(apply_change(generate_frame(rng, 600)))
    assert (event.columns, event.kind) == (columns, kind)


def test_change_in_a_second_column_raises_a_second_event():
    reference, feed = np.random.default_rng(6).normal(size=(2, 2000, 3))
    feed[400:, 0] += 2
    feed[1200:, 1] += 2
    events = WindowTest().fit(reference).update_many(feed)
    assert [(event.row, event.columns) for event in events] == [(599, (0,)), (1399, (1,))]


def test_rejected_input_leaves_the_detector_unchanged():
    rng = np.random.default_rng(8)
    detector = WindowTest().fit(rng.normal(size=(1000, 4)))
    window = rng.normal(size=(200, 4))
    expected = detector.test(window)
    with pytest.raises(sg.InputError, match="at least 400 rows, got 200"):
        detector.fit(window)
    with pytest.raises(sg.InputError, match="800 rows cannot give a significant result"):
        detector.fit(generate_autoregressive_rows(rng, 800))
    with pytest.raises(sg.InputError, match="at most 1,000 columns"):
        detector.fit(np.zeros((400, 1001)))
    with pytest.raises(sg.InputError, match="3 features"):
        detector.update_many(window[:, :3])
    with pytest.raises(sg.InputError, match="window=200 rows, got 50"):
        detector.test(window[:50])
    assert (detector.test(window), detector.rows) == (expected, 0)


def test_column_with_only_missing_values_is_monitored():
    reference = np.c_[np.random.default_rng(9).normal(size=1000), np.full(1000, np.nan)]
    detector = WindowTest().fit(reference)
    assert not detector.test(reference[:200]).alarm
    assert detector.test(np.nan_to_num(reference[:200])).columns == (1,)
