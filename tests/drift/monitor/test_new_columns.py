"""Feeds whose keys, units or categories differ from those of the reference."""

import json
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import streamgauge as sg
from streamgauge.drift import Monitor

REFERENCE_ROWS = 1000


def generate_rows(row_count=2500):
    values = np.random.default_rng(0).normal(size=(row_count, 2)).round(4).tolist()
    return [{"a": a, "b": b} for a, b in values]


def write_json_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def summarize_events(events):
    return [(event.row, event.onset, event.kind, event.columns) for event in events]


def test_absent_key_is_a_missing_value():
    rows = generate_rows()
    with_none = [row | {"b": None} if i >= 1500 else row for i, row in enumerate(rows)]
    for row in rows[1500:]:
        del row["b"]
    [event] = Monitor().fit(rows[:REFERENCE_ROWS]).update_many(rows[REFERENCE_ROWS:])
    assert (event.onset, event.kind, event.columns) == (500, "missing", ("b",))
    assert [event] == Monitor().fit(rows[:REFERENCE_ROWS]).update_many(with_none[REFERENCE_ROWS:])


@pytest.mark.parametrize("batch_size", [1, 8, 704, 1500])
def test_new_key_is_reported_once_at_a_row_without_another_event(batch_size, tmp_path):
    reference, feed = (rows := generate_rows())[:REFERENCE_ROWS], rows[REFERENCE_ROWS:]
    for i, row in enumerate(feed):
        row["a"] += 6 * (i >= 696)
        row |= {"c": "text"} if i >= 703 else {"c": None}
        row |= {"d": 1.5, "e": 2} if i in (100, 900) else {}
    monitor, events = Monitor().fit(reference), []
    for start in range(0, len(feed), batch_size):
        if batch_size == 1:
            events += filter(None, [monitor.update(feed[start])])
        else:
            events += monitor.update_many(feed[start : start + batch_size])
        assert monitor.drift_detected == (monitor.rows - 1 in (100, 703, 704))
        if monitor.rows == 704:
            sg.save(monitor, tmp_path / "monitor.sg")
            monitor = sg.load(tmp_path / "monitor.sg")
    assert summarize_events(events) == [
        (100, 100, "new_column", ("d", "e")),
        (703, 696, "level", ("a",)),
        (704, 703, "new_column", ("c",)),
    ]


def test_command_reports_a_new_key_once_across_runs(cli, tmp_path):
    rows = [row | {"id": i} for i, row in enumerate(generate_rows())]
    for row in rows[1700:]:
        row["tags"] = ["nested", 1]
    reference = write_json_lines(tmp_path / "reference.jsonl", rows[:REFERENCE_ROWS])
    options = ("--json", "--checkpoint", tmp_path / "state.sg", "--out", tmp_path / "out")
    outputs = []
    for stop in (2000, 2500):
        feed = write_json_lines(tmp_path / "feed.jsonl", rows[REFERENCE_ROWS:stop])
        outputs += cli("drift", reference, feed, *options).out.splitlines()
    [event] = map(json.loads, outputs)
    assert (event["row"], event["kind"], event["columns"]) == (700, "new_column", ["tags"])
    assert "is a new column" in (tmp_path / "out" / "report.html").read_text()


def test_command_converts_another_unit_and_reports_the_change(cli, tmp_path):
    values = np.random.default_rng(0).integers(400, 600, 600)
    for unit in ("ms", "s"):
        lines = "".join(f"{value} {unit},{value % 7}\n" for value in values)
        (tmp_path / f"{unit}.csv").write_text("latency,load\n" + lines)
    result = cli("drift", tmp_path / "ms.csv", tmp_path / "s.csv")
    assert "since about row 0: 'latency'" in result.out
    assert "converted to 'ms'" in result.err


def test_duration_resolution_of_parquet_files_is_not_drift(cli, tmp_path):
    microseconds = np.random.default_rng(0).integers(10**5, 10**6, 1000)
    for unit, values in (("ns", microseconds * 1000), ("us", microseconds)):
        table = pa.table({"latency": pa.array(values, pa.duration(unit))})
        pq.write_table(table, tmp_path / f"{unit}.parquet")
    assert "No drift" in cli("drift", tmp_path / "ns.parquet", tmp_path / "us.parquet").out


def test_state_is_bounded_if_every_category_is_new():
    rng = np.random.default_rng(0)
    monitor = Monitor().fit(pd.DataFrame({"sku": rng.choice(["x", "y"], REFERENCE_ROWS)}))
    sizes = []
    for start in range(0, 50_000, 5000):
        monitor.update_many(pd.DataFrame({"sku": [f"k{i}" for i in range(start, start + 5000)]}))
        sizes.append(len(pickle.dumps(monitor)))
    assert sizes[-1] < 1.01 * sizes[1]
