"""Conversion of columns to times."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from streamgauge import InputError
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.timestamps import parse_times

TIMES = pd.date_range("2024-01-30 18:05:07", periods=5, freq="D", unit="us")
PATTERNS = ["%F %T", "%FT%TZ", "%d/%m/%Y %H.%M.%S", "%m/%d/%y %I:%M:%S %p", "%a, %d %b %Y %T"]


def convert_times(values, day_first=None):
    column = as_table({"at": values}).get_original_column("at")
    return parse_times("at", column, day_first).to_datetime64()


@pytest.mark.parametrize(
    "values",
    [
        TIMES,
        TIMES.to_numpy().astype("M8[ns]"),
        TIMES.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        pl.Series(TIMES.to_numpy()),
        *(TIMES.as_unit(unit).asi8 for unit in ("s", "ms", "us", "ns")),
        TIMES.strftime("%Y%m%d%H%M%S").astype(int),
        *(TIMES.strftime(pattern) for pattern in PATTERNS),
    ],
)
def test_every_representation_gives_the_same_times(values):
    np.testing.assert_array_equal(convert_times(values), TIMES)


def test_ambiguous_order_requires_day_first():
    values = ["01/02/2024", None]
    with pytest.raises(InputError, match="--day-first"):
        convert_times(values)
    for day_first, expected in ((True, "2024-02-01"), (False, "2024-01-02")):
        times = convert_times(values, day_first)
        np.testing.assert_array_equal(times, np.array([expected, "NaT"], "M8[us]"))


@pytest.mark.parametrize("values", [["13/01/2024", "01/13/2024"], ["18:00"], ["soon"], [1e30]])
def test_invalid_times_are_rejected(values):
    with pytest.raises(InputError, match="column 'at'"):
        convert_times(values)


@pytest.mark.parametrize("scale", [1, 1e3, 1e6, 1e9])
@pytest.mark.parametrize("dtype", [float, int])
def test_unix_times_are_equal_one_at_a_time_and_as_a_column(scale, dtype):
    values = (np.random.default_rng(0).uniform(1e9, 4e9, 200) * scale).astype(dtype)
    times = parse_times("at", values)
    np.testing.assert_array_equal(times.values, [*map(times.format.parse_value, values.tolist())])
