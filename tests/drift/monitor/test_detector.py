"""The public behavior of `Monitor`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamgauge as sg
from streamgauge.drift import Monitor, ShortReferenceWarning
from tests.drift.monitor.feeds import generate_ar1

pytestmark = pytest.mark.filterwarnings("error")


def generate_noise(row_count, column_count=3, seed=0):
    return np.random.default_rng(seed).normal(size=(row_count, column_count))


def detect_events(X, reference_rows=1000, **parameters):
    return Monitor(**parameters).fit(X[:reference_rows]).update_many(X[reference_rows:])


def generate_step():
    X = generate_noise(3000)
    X[2000:, 1] += 5
    return X


def generate_mixed_frame(row_count=3000, seed=1):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "x": rng.normal(size=row_count),
            "y": rng.exponential(size=row_count),
            "color": rng.choice(["red", "green", "blue"], row_count, p=[0.6, 0.3, 0.1]),
            "constant": 7.0,
        }
    )


def test_one_change_raises_one_event():
    [event] = detect_events(generate_step())
    assert (event.onset, event.columns, event.kind) == (1000, (1,), "level")
    assert event.row < 1020
    assert event.size == pytest.approx(5, abs=1)


@pytest.mark.parametrize(("scale", "offset"), [(0.001, 0), (1e12, 0), (1e-12, 0), (1, 1e9)])
def test_events_are_invariant_to_scale_and_offset(scale, offset):
    [expected], [event] = (
        detect_events(generate_step()),
        detect_events(generate_step() * scale + offset),
    )
    assert (event.row, event.onset, event.columns) == (
        expected.row,
        expected.onset,
        expected.columns,
    )
    assert event.size == pytest.approx(expected.size * scale, rel=1e-4)


@pytest.mark.parametrize("extreme_value", [np.nan, np.inf, -1e300])
def test_one_extreme_value_does_not_affect_other_events(extreme_value):
    X = generate_step()
    X[1500, 1] = extreme_value
    *spikes, event = detect_events(X)
    assert [event] == detect_events(generate_step())
    assert [spike.kind for spike in spikes] == ["spike"] * int(np.isfinite(extreme_value))
    X[10, 1], X[1500, 1] = extreme_value, 0
    assert [(event.onset, event.columns) for event in detect_events(X)] == [(1000, (1,))]


@pytest.mark.parametrize(
    ("column", "change", "kind", "size"),
    [
        ("x", lambda c: c.mask(c.index % 2 == 0), "missing", 0.5),
        ("color", lambda c: c.mask(c.index % 2 == 0), "missing", 0.5),
        ("color", lambda c: c.mask(c.index % 10 == 0, "pink"), "category", 0.1),
        ("constant", lambda c: c + 0.001, "level", 0.001),
        ("x", lambda c: c * 4, "spread", 3),
        ("x", lambda c: c / 20, "spread", -1),
    ],
)
def test_each_kind_of_change_is_measured(column, change, kind, size):
    frame = generate_mixed_frame()
    frame.loc[2000:, column] = change(frame.loc[2000:, column])
    [event] = detect_events(frame)
    assert (event.columns, event.kind) == ((column,), kind)
    assert abs(event.onset - 1000) < 15
    assert event.size == pytest.approx(size, rel=0.5)
    assert event.changes[0].category == ("pink" if kind == "category" else None)


@pytest.mark.parametrize("kind", ["category", "level", "missing"])
def test_rare_event_rate_is_measured_from_its_onset(kind):
    changes = []
    for seed in range(20):
        frame, uniform = (
            generate_mixed_frame(seed=seed),
            np.random.default_rng(seed + 50).random(3000),
        )
        is_affected = (frame.index >= 2000) & (uniform < 0.05)
        frame["rare"] = {
            "category": frame.pop("color").mask(is_affected, "pink"),
            "level": 1 * (is_affected | (uniform < 0.002)),
            "missing": frame.pop("y").mask(is_affected),
        }[kind]
        changes += [e.changes[0] for e in detect_events(frame, 2000) if e.columns == ("rare",)][:1]
    assert {(c.kind, c.category) for c in changes} == {
        (kind, "pink" if kind == "category" else None)
    }
    assert 0.04 < np.median([change.after for change in changes]) < 0.1


def test_subnormal_column_does_not_affect_the_others():
    X = generate_step()
    X[:, 0] = np.random.default_rng(0).integers(50, size=len(X)) * 5e-324
    assert [(event.onset, event.columns) for event in detect_events(X)] == [(1000, (1,))]


def test_three_percent_outliers_raise_an_event():
    X = generate_noise(4000)
    X[2000::33, 0] = 1e6
    *spikes, event = detect_events(X, 2000)
    assert [spike.kind for spike in spikes] == ["spike"]
    assert (event.columns, event.kind, event.row < 400) == ((0,), "spread", True)


def test_two_outliers_raise_only_a_spike():
    X = generate_noise(51_000, 1)
    X[50_500:50_502] = 1e6
    assert [event.kind for event in detect_events(X, 50_000)] == ["spike"]


@pytest.mark.parametrize("interval", [20, 300, 500])
@pytest.mark.parametrize("relearn", [True, False])
def test_second_step_in_a_changed_column_is_reported(interval, relearn):
    X = generate_noise(5000)
    X[2000:, 0] += 2
    X[2000 + interval :, 0] += 50
    X[4000:, 0] += 2
    _, second, *rest = detect_events(X, relearn=relearn)
    assert (second.onset, second.columns) == (1000 + interval, (0,))
    assert second.size == pytest.approx(50, abs=1)
    assert [round(event.onset, -1) for event in rest] == [3000]


def test_missing_values_in_a_changed_column_are_reported():
    X = generate_step()
    X[2300:, 1] = np.nan
    assert [(e.onset, e.kind) for e in detect_events(X)] == [(1000, "level"), (1300, "missing")]


def test_ramp_and_recovery_are_not_second_steps():
    X = generate_noise(3000)
    X[2000:, 0] += 0.1 * np.arange(1000)
    X[2000:2300, 1] += 50
    events = detect_events(X, relearn=False)
    assert sorted(column for event in events for column in event.columns) == [0, 1]


def test_simultaneous_smaller_step_in_another_column_is_named():
    for seed in range(10):
        X = generate_noise(3000, seed=seed)
        X[2000:, :2] += [3, 1]
        assert {j for event in detect_events(X) for j in event.columns} >= {0, 1}


def test_second_step_within_the_range_is_reported():
    for seed in range(10):
        X = generate_noise(3000, 1, seed)
        X[2000:] += 2
        X[2150:] += 4
        _, second = detect_events(X)
        assert abs(second.onset - 1150) <= 8
        assert second.size == pytest.approx(4, abs=1.5)


@pytest.mark.filterwarnings("ignore::streamgauge.drift.ShortReferenceWarning")
def test_collapse_of_many_categories_is_reported():
    frame = pd.DataFrame({"postcode": np.random.default_rng(0).integers(5000, size=8000)})
    frame["postcode"] = ("P" + frame.postcode.astype(str)).mask(frame.index >= 7000, "UNKNOWN")
    event = detect_events(frame, 6000)[0]
    assert (event.columns, event.kind, event.onset) == (("postcode",), "stuck", 1000)
    monitor = Monitor().fit(frame[:6000])
    assert next(filter(None, map(monitor.update, frame[6000:].to_dict("records")))) == event


def test_constant_has_standard_deviation_zero():
    X = np.full((2000, 1), 0.1)
    X[1500:] += generate_noise(500, 1)
    [event] = detect_events(X)
    assert (event.kind, event.changes[0].before) == ("spread", 0)


def test_durations_are_converted_to_seconds():
    seconds = np.random.default_rng(0).exponential(np.repeat([5, 500], [2000, 1000])).round(3)
    frame = pd.DataFrame({"latency": pd.to_timedelta(seconds, unit="s")})
    [event], [expected] = detect_events(frame), detect_events(seconds[:, None])
    assert (event.row, event.size) == (expected.row, pytest.approx(expected.size))
    monitor = Monitor().fit(frame[:1000])
    assert [*filter(None, map(monitor.update, frame[1000:].to_dict("records")))] == [event]


def test_correlation_change_reports_both_columns():
    X = generate_noise(3000)
    X[2000:, 2] = 0.8 * X[2000:, 0] + 0.6 * X[2000:, 2]
    [event] = detect_events(X)
    assert (event.columns, event.kind) == ((0, 2), "correlation")
    assert event.size == pytest.approx(0.8, abs=0.2)


def test_shift_is_not_attributed_to_correlated_columns():
    X = 0.3 * generate_noise(3000) + generate_noise(3000, 1, seed=5)
    X[2000:, 1] += 2
    assert [(event.columns, event.kind) for event in detect_events(X)] == [((1,), "level")]


def test_each_column_of_a_change_is_named_once():
    X = generate_noise(4000, 6)
    X[2000:, :4] += [3, 3, 0.5, 0.4]
    monitor = Monitor().fit(X[:1000])
    first, *others = monitor.update_many(X[1000:])
    assert {0, 1} <= set(first.columns)
    assert sorted(j for event in (first, *others) for j in event.columns) == [0, 1, 2, 3]
    assert len(others) <= 2


def test_index_columns_and_column_order_raise_no_event():
    frame = generate_mixed_frame(5000)
    times = pd.date_range("2024-01-01", periods=len(frame), freq="h")
    frame = frame.assign(
        row=range(len(frame)),
        unix=1.7e9 + 60 * frame.index + 200 * frame.x,
        when=times,
        day=times.strftime("%Y-%m-%d"),
        key=[f"k{i}" for i in frame.index],
        empty=np.nan,
    )
    monitor = Monitor().fit(frame[:2000])
    assert not monitor.update_many(frame[2000:][frame.columns[::-1]])
    assert "'row', 'unix', 'day', 'key'" in monitor.notes[0]
    assert "row" not in monitor.columns


def test_small_shift_is_measured_and_min_size_ignores_it():
    X = generate_noise(600_000, 1)
    X[100_000:] += 0.02
    [event] = detect_events(X, 100_000, false_alarm_every=10**7, min_size=0)
    assert event.size == pytest.approx(0.02, abs=0.012)
    assert not detect_events(X, 100_000, false_alarm_every=10**7)
    assert detect_events(generate_step(), min_size=1)


def test_other_columns_are_monitored_during_relearning():
    X = generate_noise(5000)
    X[2000:4000, 0] += 4
    X[2200:, 2] += 4
    monitor = Monitor().fit(X[:1000])
    events = monitor.update_many(X[1000:2100])
    assert (monitor.learning, monitor.changed) == (True, (0,))
    assert monitor.rows_to_learn == events[0].row + 1 + 532 - 1100
    events += monitor.update_many(X[2100:3000])
    assert (monitor.learning, monitor.changed, monitor.relearned) == (False, (), True)
    events += monitor.update_many(X[3000:])
    assert [(e.onset, e.columns) for e in events] == [(1000, (0,)), (1200, (2,)), (3000, (0,))]
    assert events[2].size == pytest.approx(-4, abs=1)


def test_transient_change_is_not_relearned():
    X = generate_noise(4000)
    X[2000:2040, 0] += 4
    monitor = Monitor().fit(X[:1000])
    assert len(monitor.update_many(X[1000:2400])) == 1
    assert (monitor.learning, monitor.changed, monitor.relearned) == (False, (), False)


def test_relearn_false_keeps_the_first_reference():
    X = generate_noise(9000)
    X[2000:5000, 0] += 3
    X[7000:, 0] += 3
    monitor = Monitor(relearn=False).fit(X[:1000])
    events = monitor.update_many(X[1000:4900])
    assert (monitor.learning, monitor.changed) == (False, (0,))
    events += monitor.update_many(X[4900:])
    assert [round(event.onset, -1) for event in events] == [1000, 6000]


@pytest.mark.parametrize("period", [None, 24])
def test_seasonal_step_is_measured_against_the_same_phase(period):
    X = 0.5 * generate_noise(4000) + 3 * np.sin(2 * np.pi * np.arange(4000) / 24)[:, None] * [
        1,
        0,
        0,
    ]
    X[3003:, 0] += 1.5
    monitor = Monitor(20_000, period).fit(X[:2400])
    [event] = monitor.update_many(X[2405:])  # the feed may start at any phase
    assert (monitor.period_, event.columns) == (24, (0,))
    assert abs(event.onset - 598) <= 3
    assert event.size == pytest.approx(1.5, abs=0.4)


def generate_three_changes():
    frame = generate_mixed_frame(4500)
    frame["x"] = generate_ar1(np.random.default_rng(2), 0.6, 1, 4500)
    frame.loc[1500:, "x"] += 3
    frame.loc[2600:2650, "y"] = np.nan
    frame.loc[3500::5, "color"] = "pink"
    return frame[:1000], frame[1000:]


@pytest.mark.parametrize(
    "parameters", [{}, {"relearn": False}, {"period": 13, "false_alarm_every": 10_000}]
)
def test_single_rows_batches_and_reloading_give_equal_events(parameters, tmp_path):
    reference, feed = generate_three_changes()
    batch_events = Monitor(**parameters).fit(reference).update_many(feed)
    assert len(batch_events) == 3
    monitor, row_events = Monitor(**parameters).fit(reference), []
    for i, row in enumerate(feed.to_dict("records")):
        event = monitor.update(row)
        assert monitor.drift_detected == (event is not None)
        row_events += [event] if event else []
        if i in (603, 1701):
            sg.save(monitor, tmp_path / "monitor")
            monitor = sg.load(tmp_path / "monitor")
    assert row_events == batch_events


@given(st.lists(st.integers(0, 9000), max_size=6), st.integers(0, 100))
def test_events_do_not_depend_on_batch_boundaries(boundaries, seed):
    X = generate_noise(10_000, 2, seed)
    X[7100:, 0] += 1
    monitor = Monitor().fit(X[:1000])
    batches = np.split(np.asfortranarray(X[1000:]), sorted(boundaries))
    assert (
        [event for batch in batches for event in monitor.update_many(batch)]
        == detect_events(X)
        != []
    )


def test_dict_rows_may_have_any_key_order():
    X, names = generate_step(), ["a", "b", "c"]
    monitor = Monitor().fit(pd.DataFrame(X[:1000], columns=names))
    events = [monitor.update(dict(zip(names[::-1], row[::-1], strict=True))) for row in X[1000:]]
    assert [(e.row, e.columns) for e in events if e] == [(detect_events(X)[0].row, ("b",))]


def test_dict_rows_match_batches_beyond_the_buffer_and_after_invalid_rows():
    X = generate_noise(9000)
    X[8000:, 1] += 1
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    frame.loc[::50, "a"] = np.nan
    monitor, events = Monitor().fit(frame[:1000]), []
    for i, row in enumerate(frame[1000:].to_dict("records")):
        if i % 500 == 100:
            with pytest.raises(sg.InputError):
                monitor.update({"a": 1e6, "b": 1e6, "c": "text"})
        events += filter(None, [monitor.update(row | {"a": None} if i % 100 == 0 else row)])
    assert events == detect_events(frame) != []


def test_memory_does_not_grow():
    monitor, sizes = Monitor().fit(generate_noise(500)), []
    for step in range(1, 41):
        assert monitor.update_many(generate_noise(2000, seed=step) + 5 * step)
        sizes.append(len(pickle.dumps(monitor)))
    assert sizes[-1] < 1.05 * sizes[3]


@pytest.mark.parametrize(
    ("reference", "parameters", "message"),
    [
        (generate_noise(100), {}, "supports about one in 20,000"),
        (generate_noise(2000), {"false_alarm_every": 10**7}, "10,000,000 rows"),
        (
            generate_noise(2000, 1).cumsum(axis=0),
            {},
            "0 is strongly autocorrelated",
        ),
        (generate_noise(1000), {"period": 300}, "the period is 300"),
    ],
)
def test_short_reference_warns(reference, parameters, message):
    with pytest.warns(ShortReferenceWarning, match=message):
        monitor = Monitor(**parameters).fit(reference)
    assert message in monitor.notes[-1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Monitor(false_alarm_every=0), "false_alarm_every"),
        (lambda: Monitor(period=2.5), "period"),
        (lambda: Monitor(min_size=-1), "min_size"),
        (lambda: Monitor(relearn=3), "relearn"),
        (lambda: Monitor().update([1.0]), "fit"),
        (lambda: Monitor().fit(generate_noise(10)), "at least 50 rows"),
        (lambda: Monitor().fit(generate_noise(60, 2001)), "2,000 columns"),
        (lambda: Monitor(period=400).fit(generate_noise(500)), "too short"),
        (lambda: Monitor().fit(np.arange(500.0)[:, None]), "no column to monitor"),
    ],
)
def test_invalid_input_raises(call, message):
    with pytest.raises(sg.InputError, match=message):
        call()


def test_invalid_input_leaves_the_monitor_unchanged():
    X = generate_step()
    monitor = Monitor().fit(X[:1000])
    for call, invalid_input in (
        (monitor.update, [1.0, 2.0]),
        (monitor.update, {0: 1.0, 1: 2.0, 2: "text"}),
        (monitor.update_many, generate_noise(5, 4)),
        (monitor.fit, generate_noise(5)),
    ):
        with pytest.raises(sg.InputError):
            call(invalid_input)
    assert monitor.update_many(X[1000:]) == detect_events(X)
