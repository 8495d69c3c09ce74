"""`Monitor` with a time column."""

import copy
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest

import streamgauge as sg
from streamgauge.core.state_binding import bind_state
from streamgauge.drift.monitor.clock import arrivals as arr
from streamgauge.drift.monitor.clock.time_index import TimeIndex
from streamgauge.tabular.timestamps import TimeFormat
from tests.drift.monitor.keyed_feeds import ARRIVALS, START, fit_monitor, run_arrivals


def create_frame(row_count=2000):
    """Return hourly rows whose load steps at row 1,500."""
    load = np.random.default_rng(0).normal(size=row_count) + 5 * (np.arange(row_count) >= 1500)
    return pd.DataFrame({"at": pd.date_range(START, periods=row_count, freq="h"), "load": load})


def convert_times(convert):
    return lambda frame: frame.assign(at=convert(frame["at"]))


def count_seconds(times):
    return (times - pd.Timestamp(0)) // pd.Timedelta(seconds=1)


CONTAINERS = {
    "pandas": (lambda frame: frame, False),
    "pandas, aware": (
        convert_times(lambda at: at.dt.tz_localize("UTC").dt.tz_convert("CET")),
        True,
    ),
    "polars": (pl.from_pandas, False),
    "polars, aware": (lambda f: pl.from_pandas(f.assign(at=f["at"].dt.tz_localize("UTC"))), True),
    "NumPy": (lambda frame: {name: frame[name].to_numpy() for name in frame}, False),
    "datetimes": (lambda frame: frame.to_dict("records"), False),
    "ISO": (lambda frame: frame.astype({"at": str}).to_dict("records"), False),
    "ISO, aware": (convert_times(lambda at: at.dt.strftime("%Y-%m-%dT%H:%M:%SZ")), True),
    "day first": (convert_times(lambda at: at.dt.strftime("%d/%m/%Y %H:%M")), False),
    "seconds": (convert_times(count_seconds), True),
    "milliseconds": (convert_times(lambda at: 1000 * count_seconds(at)), True),
}


@pytest.mark.parametrize("time_column", ["at", None])
@pytest.mark.parametrize("name", CONTAINERS)
def test_events_carry_times(name, time_column):
    (convert, is_aware), frame = CONTAINERS[name], create_frame()
    monitor = fit_monitor(convert(frame[:1000]), time_column=time_column)
    [event] = monitor.update_many(convert(frame[1000:]))
    start = datetime(2024, 1, 1, tzinfo=UTC if is_aware else None) + timedelta(hours=1000)
    assert event.time == start + timedelta(hours=event.row)
    assert event.onset_time == start + timedelta(hours=500)
    assert monitor.open_incidents == (event,)


def test_unnamed_time_column_is_optional():
    frame = create_frame().astype({"at": str})
    monitor = fit_monitor(frame[:1000])
    [event] = monitor.update_many(frame[1000:].assign(at="unknown"))
    assert event.time is None


def test_time_zone_must_be_like_that_of_the_reference():
    monitor = fit_monitor(create_frame()[:1000], time_column="at")
    with pytest.raises(sg.InputError, match="have no time zone"):
        monitor.update({"at": datetime(2025, 1, 1, tzinfo=UTC), "load": 0.0})


def test_hole_of_307_days_is_a_volume_event():
    frame = create_frame(1400)
    frame.loc[1200:, "at"] += pd.Timedelta(days=307)
    monitor = fit_monitor(frame[:1000], time_column="at")
    [event] = monitor.update_many(frame[1000:])
    assert (event.row, event.kind, event.columns, event.size) == (200, "volume", ("at",), -1)
    assert (event.onset_time, event.time) == tuple(frame["at"][1199:1201])
    assert [item.reason for item in monitor.pop_resolutions()] == ["recovered"]


def test_hole_in_the_reference_does_not_hide_an_outage():
    frame = create_frame(1400)
    frame.loc[300:, "at"] += pd.Timedelta(days=307)
    frame.loc[1200:, "at"] += pd.Timedelta(hours=8)
    events = fit_monitor(frame[:1000], time_column="at").update_many(frame[1000:])
    assert [(event.row, event.kind) for event in events] == [(200, "volume")]


@pytest.mark.parametrize("name", ARRIVALS)
def test_stationary_arrivals_raise_no_volume_event(name):
    assert run_arrivals(name, 0, 2000, 4000) == []


@pytest.mark.parametrize("name", ["hourly, 10% lost", "Poisson, office hours", "office hours"])
def test_outage_is_one_event(name):
    events = run_arrivals(name, 0, 2000, 1000, lambda _, count: np.arange(count) // 100 != 5)
    assert [event.row for event in events] == [500]


@pytest.mark.parametrize("factor", [0.1, 0.5, 2, 10])
@pytest.mark.parametrize("is_regular", [True, False])
def test_change_of_rate_is_reported_and_relearned(is_regular, factor):
    rng = np.random.default_rng(0)
    gaps = np.full(5000, 60.0) if is_regular else rng.exponential(60, 5000)
    gaps[3000:] /= factor
    frame = pd.DataFrame({"at": 1.7e9 + np.cumsum(gaps), "load": rng.normal(size=5000)})
    monitor = fit_monitor(frame[:2000], time_column="at")
    *outages, event = monitor.update_many(frame[2000:])
    assert len(outages) <= 2 * (factor < 0.25)  # a long gap is an outage until the rate is known
    assert (event.kind, event.size > 0) == ("volume", factor > 1)
    assert 1000 <= event.row < 1700
    reasons = {item.event_id: item.reason for item in monitor.pop_resolutions()}
    assert (reasons[event.event_id], monitor.open_incidents) == ("relearned", ())


def test_one_wrong_time_does_not_disable_the_volume_check():
    frame = create_frame(1400)
    frame.loc[1050, "at"] += pd.Timedelta(days=9000)
    frame.loc[1300:, "at"] += pd.Timedelta(days=1)
    events = fit_monitor(frame[:1000], time_column="at").update_many(frame[1000:])
    assert [event.row for event in events] == [50, 300]


def test_run_of_missing_times_is_reported():
    frame = create_frame(1400)
    frame.loc[1100:1200, "at"] = None
    monitor = fit_monitor(frame[:1000], time_column="at")
    [event] = monitor.update_many(frame[1000:])
    assert (event.kind, event.columns, event.onset) == ("missing", ("at",), 100)
    assert monitor.open_incidents == ()


def test_silence_is_reported_once_and_not_on_a_weekend():
    times = ARRIVALS["office hours"](None, 1000)
    frame = pd.DataFrame({"at": times, "load": create_frame(1000)["load"]})
    monitor = fit_monitor(frame[:700], time_column="at")
    monitor.update_many(frame[700:720])  # until Friday evening
    assert monitor.check_silence(60 * 3600) is None
    event = monitor.check_silence(70 * 3600)
    assert (event.kind, event.onset_time) == ("volume", times[719])
    assert event.time == times[719] + timedelta(hours=70)
    assert monitor.check_silence(80 * 3600) is None
    assert (monitor.update_many(frame[800:]), monitor.open_incidents) == ([], ())
    assert fit_monitor(frame[:700]).check_silence(1e9) is None


def create_seasonal_frame(rng):
    times = pd.date_range(START, periods=9000, freq="h")
    cycle = 5 * np.sin(times.hour * np.pi / 12) - 4 * (times.day_of_week > 4)
    frame = pd.DataFrame({"at": times, "load": cycle + rng.normal(size=len(times))})
    return frame[rng.random(len(frame)) > 0.2].reset_index(drop=True)


def test_lost_rows_do_not_hide_the_weekly_cycle():
    frame = create_seasonal_frame(np.random.default_rng(0))
    frame.loc[5000:, "load"] += 1.5
    monitor = fit_monitor(frame[:2000], time_column="at")
    assert monitor.period_ == 168
    [event] = monitor.update_many(frame[2000:])
    assert 3000 < event.row < 3400


def test_calendar_columns_raise_nothing():
    frame = create_seasonal_frame(np.random.default_rng(1))
    at = frame["at"].dt
    frame = frame.assign(
        a=at.year, b=at.month, c=at.hour, d=at.day_name(), season=at.month // 3, n=frame.index
    )
    monitor = fit_monitor(frame[:1500], time_column="at")
    assert monitor.columns == ("load",)
    assert monitor.update_many(frame[1500:]) == []


def test_dates_with_several_rows_have_a_daily_cycle():
    frame = create_frame(1400)
    frame["load"] += 4 * np.sin(np.arange(1400) * np.pi / 12)
    frame = frame.assign(at=frame["at"].dt.date).drop(index=[30, 31, 500])
    monitor = fit_monitor(frame[:1000], time_column="at")
    assert (monitor.period_, monitor.update_many(frame[1000:])) == (24, [])


def test_bike_sharing_names_demand_and_no_calendar_column(shared):
    frame = pd.read_csv(shared / "regression" / "bike_sharing_hourly.csv.gz")
    split = int(0.3 * len(frame))
    monitor = fit_monitor(frame[:split], time_column="dteday")
    assert monitor.period_ == 168
    assert monitor.columns == ("weathersit", "temp", "atemp", "hum", "windspeed", "cnt")
    assert ("cnt",) in [event.columns for event in monitor.update_many(frame[split:])]


def test_results_do_not_depend_on_batches_or_saving(tmp_path):
    frame = create_seasonal_frame(np.random.default_rng(2))[:4000]
    frame.loc[2500:, "load"] += 30
    frame.loc[2300:2303, "at"] = None
    frame = frame.drop(index=[*range(2100, 2200), *range(3000, 4000, 2)])
    fitted, feed = fit_monitor(frame[:2000], time_column="at"), frame[2000:]
    monitor = copy.deepcopy(fitted)
    expected = monitor.update_many(feed), monitor.pop_resolutions()
    assert [event.kind == "volume" for event in expected[0]][:2] == [True, False]

    monitor = copy.deepcopy(fitted)
    events = list(filter(None, map(monitor.update, feed.to_dict("records"))))
    assert (events, monitor.pop_resolutions()) == expected

    monitor, events = fitted, []
    for start in range(0, len(feed), 333):
        sg.save(monitor, tmp_path / "monitor.sg")
        monitor = sg.load(tmp_path / "monitor.sg")
        events += monitor.update_many(feed[start : start + 333])
    assert (events, monitor.pop_resolutions()) == expected


def test_time_index_has_recent_rows_exactly_and_earlier_ones_approximately():
    index = TimeIndex(TimeFormat("at", True))
    for start in range(0, 300_000, 3000):
        index.add_times(np.column_stack([np.arange(start, start + 3000.0), np.zeros(3000)]))
    for row, tolerance in [(299_000, 0), (200_001, 31), (1001, 1023)]:
        seconds = (index.get_time(row, 299_999) - datetime(1970, 1, 1)).total_seconds()
        assert row <= seconds <= row + tolerance


@pytest.mark.kernel
def test_gaps_match_a_sum_over_minutes():
    rng = np.random.default_rng(0)
    profile, minutes = rng.random(168), 60 + np.cumsum(rng.integers(1, 9000, 20))
    times, out = np.column_stack([60.0 * minutes, np.zeros(20)]), np.empty((20, arr.OUTPUT_SIZE))
    bind_state(arr.measure_arrivals, arr.create_arrivals(profile, 0, 4), times, out)(times, out)
    expected = [
        min(
            60 * profile[(np.arange(start, stop) // 60 + shift) % 168].sum() for shift in (-1, 0, 1)
        )
        for start, stop in pairwise(minutes)
    ]
    assert out[1:, arr.GAP] == pytest.approx(expected)
