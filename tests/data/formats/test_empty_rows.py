"""Rows that contain only separators."""

import json

import numpy as np
import pytest

from streamgauge.data.formats.empty_rows import MIN_RUN_LENGTH, EmptyRowRun


def format_lines(row_count, seed):
    values = np.random.default_rng(seed).normal(size=(row_count, 3))
    return [",".join(f"{value:.4f}" for value in row) + "\n" for row in values]


@pytest.mark.parametrize("start", [50, 1000])
@pytest.mark.parametrize(("count", "remaining"), [(500, 500), (3, 500), (500, 0)])
def test_only_a_long_run_inside_a_feed_is_missing_data(cli, tmp_path, start, count, remaining):
    lines = [*format_lines(start, 1), *[",,\n"] * count, *format_lines(remaining, 2)]
    for name, rows in (("reference.csv", format_lines(1000, 0)), ("feed.csv", lines)):
        (tmp_path / name).write_text("a,b,c\n" + "".join(rows))
    result = cli("drift", tmp_path / "reference.csv", tmp_path / "feed.csv", "--json")
    events = [json.loads(line) for line in result.out.splitlines()]
    expected = [("missing", start, ["a", "b", "c"])] if count == remaining else []
    assert [(e["kind"], e["onset"], sorted(e["columns"])) for e in events] == expected


def test_live_feed_releases_a_long_run_before_it_ends():
    run = EmptyRowRun(is_live=True)
    counts = [len(run.add_row(line, ["", ""])) for line in range(MIN_RUN_LENGTH + 1)]
    assert counts == [0] * (MIN_RUN_LENGTH - 1) + [MIN_RUN_LENGTH, 1]
    assert run.end_run() == []
