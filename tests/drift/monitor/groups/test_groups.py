"""`Monitor` with a group column."""

import copy
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import streamgauge as sg
from streamgauge.drift import Monitor
from tests.drift.monitor.keyed_feeds import START, run_group_null, run_store_fault

GROUP_COUNT, STEP_COUNT, REFERENCE_STEPS = 20, 400, 150
SPLIT = GROUP_COUNT * REFERENCE_STEPS


def create_frame(seed=0, group_count=GROUP_COUNT):
    """Return hourly rows of devices with different levels. The index is the step."""
    rng, count = np.random.default_rng(seed), group_count * STEP_COUNT
    devices = np.tile(np.arange(group_count), STEP_COUNT)
    steps = np.arange(STEP_COUNT).repeat(group_count)
    columns = {
        "at": START + pd.to_timedelta(steps, "h"),
        "device": devices + 100,
        "load": rng.normal(50 + 10 * devices, 2 + devices / 10),
        "noise": rng.normal(size=count),
        "state": np.where(rng.random(count) < 0.9, "ok", "busy"),
    }
    return pd.DataFrame(columns, index=steps)


def run_monitor(frame, **parameters):
    monitor = Monitor(group_column="device", **parameters).fit(frame[frame.index < REFERENCE_STEPS])
    return monitor, monitor.update_many(frame[frame.index >= REFERENCE_STEPS])


def select_rows(frame, device=103, start=200, stop=STEP_COUNT):
    return (frame["device"] == device) & (frame.index >= start) & (frame.index < stop)


@pytest.fixture(scope="module")
def eventful_frame():
    frame = create_frame()
    frame.loc[select_rows(frame), "load"] += 20
    frame.loc[frame.index >= 260, "noise"] += 2
    frame.loc[select_rows(frame, 105, 300), "device"] = 7
    return frame[~select_rows(frame, 110, 220, 280)]


@pytest.mark.parametrize(
    ("column", "change", "kind"),
    [
        ("load", lambda values: values + 8, "level"),
        ("load", lambda values: values * 100, "range"),
        ("load", lambda values: values.iloc[0], "stuck"),
        ("load", lambda values: np.nan, "missing"),
        ("noise", lambda values: values * 4, "spread"),
        ("state", lambda values: "error", "category"),
    ],
)
def test_change_in_one_group_names_it(column, change, kind):
    frame = create_frame()
    rows = select_rows(frame)
    frame.loc[rows, column] = change(frame.loc[rows, column])
    _, [event] = run_monitor(frame)
    assert (event.group, event.columns, event.kind) == (103, (column,), kind)
    assert type(event.group) is int
    assert abs(event.onset - 50 * GROUP_COUNT) <= 10 * GROUP_COUNT
    assert 0 <= event.row - 50 * GROUP_COUNT <= 50 * GROUP_COUNT
    assert event.time == frame["at"].iloc[SPLIT + event.row]


@pytest.mark.parametrize("fault", ["halves", "stops"])
def test_one_of_50_stores_is_named_within_50_of_its_rows(fault):
    results = [run_store_fault("lognormal, 0.3", fault, seed, "random") for seed in range(5)]
    assert all(delay is not None and delay <= 50 for delay, _ in results)
    assert sum(other_count for _, other_count in results) == 0


@pytest.mark.parametrize("name", ["AR(1) 0.98"])
def test_budget_holds_for_1000_groups(name):
    events, row_count = run_group_null(name, 1, 1000, 40, 300)
    assert len(events) <= 2.5 * row_count / 100_000


@pytest.mark.parametrize("name", ["missing in runs of 10", "shared cycle of 24"])
def test_budget_holds_for_unequal_groups(name):
    events, row_count = run_group_null(name, 1, 30, 150, 6000, "unequal")
    assert len(events) <= 2.5 * row_count / 100_000


@pytest.mark.parametrize(("group_count", "shift"), [(2, 3), (5, 2), (50, 0.5), (50, 10), (300, 1)])
def test_common_change_is_one_event(group_count, shift):
    frame = create_frame(1, group_count)
    frame.loc[frame.index >= 200, "noise"] += shift
    monitor, [event] = run_monitor(frame)
    assert (event.group, event.columns) == (None, ("noise",))
    assert event.size == pytest.approx(shift, rel=0.4)
    assert [item.reason for item in monitor.pop_resolutions()] == ["relearned"]


def test_several_changed_groups_are_each_named():
    frame = create_frame()
    for device in (101, 107, 115):
        frame.loc[select_rows(frame, device), "noise"] += 4
    assert sorted(event.group for event in run_monitor(frame)[1]) == [101, 107, 115]


def test_silent_group_is_reported_and_recovers():
    frame = create_frame()
    monitor, [event] = run_monitor(frame[~select_rows(frame, stop=300)])
    assert (event.group, event.kind, event.severity) == (103, "volume", "critical")
    [resolution] = monitor.pop_resolutions()
    assert (resolution.event_id, resolution.reason) == (event.event_id, "recovered")
    assert resolution.time == START + pd.Timedelta(hours=300)
    assert monitor.open_incidents == monitor.changed == ()


def test_many_silent_groups_are_one_event():
    frame = create_frame()
    _, [event] = run_monitor(frame[(frame.index < 200) | (frame["device"] < 105)])
    assert (event.group, event.kind, len(event.changes)) == (None, "volume", 15)


def test_group_that_sends_fewer_rows_is_named():
    frame = create_frame()
    _, [event] = run_monitor(frame[~select_rows(frame) | (frame.index % 3 == 0)])
    assert (event.group, event.kind) == (103, "volume")


def test_new_group_is_reported_and_then_monitored():
    frame = create_frame()
    frame.loc[select_rows(frame, start=320), "load"] += 30
    _, events = run_monitor(frame[~select_rows(frame, start=0, stop=200)])
    assert [(event.group, event.kind) for event in events] == [(103, "new_group"), (103, "range")]


def test_many_new_groups_raise_a_bounded_number_of_events():
    frame = create_frame(group_count=60)
    _, events = run_monitor(frame[(frame.index >= 200) | (frame["device"] < 120)])
    assert [event.group for event in events] == [*range(120, 130), None]


def test_group_with_few_reference_rows_is_monitored():
    frame = create_frame()
    frame.loc[select_rows(frame, start=230), "load"] /= 2
    _, [event] = run_monitor(frame[~select_rows(frame, start=0, stop=REFERENCE_STEPS - 5)])
    assert event.group == 103


@pytest.mark.parametrize(("relearn", "reasons"), [(True, ["relearned"]), (False, [])])
def test_lasting_change_is_relearned_unless_the_reference_is_kept(relearn, reasons):
    frame = create_frame()
    frame.loc[select_rows(frame), "load"] += 10
    monitor, [event] = run_monitor(frame, relearn=relearn)
    assert [item.reason for item in monitor.pop_resolutions()] == reasons
    assert monitor.open_incidents == (() if relearn else (event,))


@pytest.mark.parametrize("start", range(200, 208, 3))
def test_column_stuck_far_from_its_level_is_not_relearned(start):
    frame = create_frame()
    frame.loc[select_rows(frame, start=start), "load"] = 0.0
    monitor, [event] = run_monitor(frame)
    assert monitor.open_incidents == (event,)


def test_coarse_sensor_that_freezes_is_stuck():
    frame = create_frame()
    frame["noise"] = (frame["noise"] / 2).round()  # half of the values repeat
    frame.loc[select_rows(frame), "noise"] = 0.0
    monitor, [event] = run_monitor(frame)
    assert (event.group, event.kind, monitor.open_incidents) == (103, "stuck", (event,))


def test_transient_change_recovers():
    frame = create_frame()
    frame.loc[select_rows(frame, stop=225), "load"] += 10
    monitor, [_] = run_monitor(frame)
    assert [item.reason for item in monitor.pop_resolutions()] == ["recovered"]


def test_partial_feed_has_no_silent_groups():
    frame = create_frame()
    frame = frame[(frame.index < REFERENCE_STEPS) | (frame["device"] < 105)]
    assert run_monitor(frame, time_column="at", partial_feed=True)[1] == []


def test_table_sorted_by_group_is_monitored_without_silence():
    frame = create_frame()
    frame.loc[select_rows(frame), "load"] += 10
    monitor, events = run_monitor(frame.sort_values("device", kind="stable"), time_column="at")
    assert [event.group for event in events] == [103]
    assert any("sorted by 'device'" in note for note in monitor.notes)


def test_counter_of_each_group_is_not_monitored():
    frame = create_frame()
    monitor, events = run_monitor(frame.assign(total=frame.index + frame["device"] % 7 * 1000))
    assert (monitor.columns[-3:], events) == (("load", "noise", "state"), [])


def test_results_do_not_depend_on_batches_or_saving(eventful_frame, tmp_path):
    monitor, expected = run_monitor(eventful_frame, time_column="at")
    resolutions, feed = monitor.pop_resolutions(), eventful_frame[SPLIT:]
    assert [event.group for event in expected] == [103, 110, None, 7, 105]
    fitted = Monitor(time_column="at", group_column="device").fit(eventful_frame[:SPLIT])

    monitor = copy.deepcopy(fitted)
    assert list(filter(None, map(monitor.update, feed.to_dict("records")))) == expected
    assert monitor.pop_resolutions() == resolutions

    monitor, events = fitted, []
    for start in range(0, len(feed), 777):
        sg.save(monitor, tmp_path / "monitor.sg")
        monitor = sg.load(tmp_path / "monitor.sg")
        events += monitor.update_many(feed[start : start + 777])
    assert (events, monitor.pop_resolutions()) == (expected, resolutions)


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda frame: frame.to_dict("records"),
        lambda frame: {name: frame[name].to_numpy() for name in frame},
        lambda frame: frame.astype({"device": "category"}),
    ],
)
def test_containers_agree(eventful_frame, convert):
    monitor = Monitor(time_column="at", group_column="device").fit(convert(eventful_frame[:SPLIT]))
    events = monitor.update_many(convert(eventful_frame[SPLIT:]))
    assert events == run_monitor(eventful_frame, time_column="at")[1]


def test_array_columns_keep_their_indices(eventful_frame):
    rows = eventful_frame[["device", "load"]].to_numpy()
    monitor = Monitor(group_column=0).fit(rows[:SPLIT])
    event = next(filter(None, map(copy.deepcopy(monitor).update, rows[SPLIT:])))
    assert (event.group, event.columns) == (103, (1,))
    assert monitor.update_many(rows[SPLIT:])[0] == event


def test_threads_lose_no_rows():
    frame = create_frame()
    monitor = Monitor(group_column="device").fit(frame[:SPLIT])
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(monitor.update, frame[SPLIT : SPLIT + 2000].to_dict("records")))
    assert monitor.rows == 2000
    assert monitor._engine.state.cursors[:, 0].sum() == SPLIT + 2000


def test_invalid_input_is_refused_and_changes_nothing():
    frame = create_frame()
    monitor = Monitor(time_column="at", group_column="device").fit(frame[:SPLIT])
    row = {"at": datetime(2025, 1, 1), "device": "new", "load": 1.0}
    for changes, message in [
        ({"device": [1]}, "group_column 'device' has a value of type list"),
        ({"at": "soon"}, "time_column 'at' has 'soon'"),
        ({"load": "high"}, "previously contained numbers"),
    ]:
        for update in (monitor.update, lambda row: monitor.update_many([row])):
            with pytest.raises(sg.InputError, match=message):
                update(row | changes)
    with pytest.raises(sg.InputError, match="lacks the column 'device'"):
        monitor.update_many(frame.drop(columns="device"))
    assert (monitor.rows, len(monitor.groups)) == (0, GROUP_COUNT)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (np.arange(60_000) % 30_000, "more than 20,000 groups"),
        (np.arange(100), "values that repeat"),
    ],
)
def test_too_many_groups_are_refused(groups, message):
    with pytest.raises(sg.InputError, match=message):
        Monitor(group_column="id").fit({"id": groups, "x": np.ones(len(groups))})


def test_unknown_column_is_refused():
    with pytest.raises(sg.InputError, match="Did you mean 'device'"):
        Monitor(group_column="devise").fit(create_frame())
