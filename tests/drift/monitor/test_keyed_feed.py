"""Feeds with only keys, and timestamp columns that are not named."""

import copy
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from streamgauge.drift import Monitor
from tests.drift.monitor.keyed_feeds import START, fit_monitor

SPLIT = 600
KEY_CASES = [
    ({"time_column": "at"}, ["at"], [None]),
    ({"time_column": "at"}, ["at", "request_id"], [None]),
    ({"group_column": "host"}, ["host"], ["b"]),
    ({"time_column": "at", "group_column": "host"}, ["host", "at"], [None, "b"]),
]


def create_requests():
    """Return one request a minute, with an outage, after which host "b" soon stops."""
    rows = np.arange(1500)
    hosts = np.where((rows % 3 == 1) & (rows < 1200), "b", np.where(rows % 2, "a", "c"))
    times = START + pd.to_timedelta(rows + 300 * (rows >= 900), "min")
    return pd.DataFrame({"at": times, "host": hosts, "request_id": rows})


@pytest.mark.parametrize(("parameters", "columns", "groups"), KEY_CASES)
def test_volume_is_monitored_without_other_columns(parameters, columns, groups):
    frame = create_requests()[columns]
    fitted, feed = fit_monitor(frame[:SPLIT], **parameters), frame[SPLIT:]
    events, records = copy.deepcopy(fitted).update_many(feed), feed.to_dict("records")
    assert [(event.kind, event.group) for event in events] == [("volume", x) for x in groups]
    assert copy.deepcopy(fitted).update_many(pl.from_pandas(feed)) == events
    assert copy.deepcopy(fitted).update_many(records) == events
    assert list(filter(None, map(fitted.update, records))) == events


@pytest.mark.parametrize(("parameters", "columns", "groups"), KEY_CASES)
def test_command_monitors_volume_without_other_columns(cli, tmp_path, parameters, columns, groups):
    frame, paths = create_requests()[columns], [tmp_path / "reference.csv", tmp_path / "feed.csv"]
    frame[:SPLIT].to_csv(paths[0], index=False)
    frame[SPLIT:].to_csv(paths[1], index=False)
    options = [f"--{name.replace('_', '-')}={value}" for name, value in parameters.items()]
    result = cli("drift", *paths, "--json", "--checkpoint", tmp_path / "state.sg", *options)
    assert [json.loads(line)["group"] for line in result.out.splitlines()] == groups


def test_evident_datetime_column_is_not_monitored():
    assert fit_monitor(create_requests()[["at", "host"]][:SPLIT]).columns == ("host",)


def test_evident_times_exclude_calendar_columns_but_raise_no_volume_event(shared):
    frame = pd.read_csv(shared / "regression" / "bike_sharing_hourly.csv.gz")
    split = int(0.3 * len(frame))
    monitor = fit_monitor(frame[:split])
    events = monitor.update_many(frame[split:].drop(index=range(6000, 6500)))
    assert "yr" not in monitor.columns
    assert ("cnt",) in [event.columns for event in events]
    assert "volume" not in [event.kind for event in events]


@pytest.mark.parametrize(
    ("name", "is_noted"), [("device_id", True), ("Store", True), ("color", False)]
)
def test_a_likely_group_column_is_noted(name, is_noted):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.choice([*"abc"], 300), "load": rng.normal(size=300)})
    assert ("group_column" in " ".join(Monitor().fit(frame).notes)) == is_noted
    assert not Monitor(group_column=name).fit(frame).notes
