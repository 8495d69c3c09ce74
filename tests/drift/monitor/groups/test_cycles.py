"""Daily and weekly cycles in a feed with a time column and a group column."""

import copy

import numpy as np
import pandas as pd
import pytest

import streamgauge as sg
from streamgauge.drift.monitor.groups.cycles import fit_cycles, subtract_cycles
from tests.drift.monitor.keyed_feeds import START, fit_monitor

DAY_STEPS, DEVICE_COUNT = 144, 4
SPLIT, ONSET_STEP = 5 * DAY_STEPS * DEVICE_COUNT, 6 * DAY_STEPS + 30


def create_frame(change=None):
    """Return 12 days of temperatures, whose daily amplitude is 10 times the noise."""
    steps, devices = np.divmod(np.arange(12 * DAY_STEPS * DEVICE_COUNT), DEVICE_COUNT)
    values = 20 + devices + 5 * np.sin(2 * np.pi * steps / DAY_STEPS + devices)
    values += np.random.default_rng(0).normal(0, 0.5, len(steps))
    if change:
        is_changed = (devices == 1) & (steps >= ONSET_STEP)
        values[is_changed] = change(values[is_changed])
    times = START + pd.to_timedelta(10 * steps, "min")
    return pd.DataFrame({"at": times, "device": devices, "celsius": values})


def fit_devices(frame):
    return fit_monitor(frame[:SPLIT], time_column="at", group_column="device")


@pytest.mark.parametrize(
    ("change", "kind", "reasons"),
    [
        (lambda values: values + 2, "level", ["relearned"]),
        (lambda values: values * 100, "range", []),
        (lambda values: values[0], "stuck", []),
    ],
)
def test_change_within_the_cycle_is_one_event(change, kind, reasons):
    frame = create_frame(change)
    monitor = fit_devices(frame)
    [event] = monitor.update_many(frame[SPLIT:])
    assert (event.group, event.kind) == (1, kind)
    assert 0 <= (SPLIT + event.row) // DEVICE_COUNT - ONSET_STEP <= 16
    assert [resolution.reason for resolution in monitor.pop_resolutions()] == reasons
    if kind == "stuck":
        assert event.changes[0].after == frame["celsius"].iloc[SPLIT + event.row]


def test_cycle_that_moves_by_an_hour_does_not_raise_an_event_every_day():
    frame = create_frame()
    frame.loc[SPLIT:, "at"] += pd.Timedelta(hours=1)
    events = fit_devices(frame).update_many(frame[SPLIT:])
    assert max(event.row for event in events) < DAY_STEPS * DEVICE_COUNT


def test_lost_rows_and_missing_times_raise_no_event_in_the_values():
    frame = create_frame()
    frame.loc[SPLIT::50, "at"] = None
    events = fit_devices(frame).update_many(frame[SPLIT:].drop(index=range(4000, 4300)))
    assert [event.columns for event in events] == [("at",)]


def test_results_do_not_depend_on_batches_or_saving(tmp_path):
    frame = create_frame(lambda values: values + 2)[: 8 * DAY_STEPS * DEVICE_COUNT]
    monitor = fit_devices(frame)
    expected = copy.deepcopy(monitor).update_many(frame[SPLIT:])
    events = list(filter(None, map(monitor.update, frame[SPLIT:4000].to_dict("records"))))
    sg.save(monitor, tmp_path / "monitor.sg")
    monitor = sg.load(tmp_path / "monitor.sg")
    assert events + monitor.update_many(frame[4000:]) == expected
    assert [resolution.reason for resolution in monitor.pop_resolutions()] == ["relearned"]


@pytest.mark.kernel
def test_offsets_are_hourly_means_of_the_other_days():
    hours = np.arange(4 * 24)
    values = np.random.default_rng(0).normal(5 * np.sin(hours * np.pi / 12))
    groups, days = np.zeros_like(hours), values.reshape(4, 24) - values.mean()
    cycles, residuals = fit_cycles(groups, values[:, None], 3600.0 * hours, [0])
    held_out = [np.delete(days, day, axis=0).mean(axis=0) for day in range(4)]
    assert residuals[:, 0] == pytest.approx(values - np.concatenate(held_out))
    residuals = subtract_cycles(cycles, groups, values[:, None], 3600.0 * hours)
    assert residuals[:, 0] == pytest.approx(values - np.tile(days.mean(axis=0), 4))
