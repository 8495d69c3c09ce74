"""Parquet files."""

import os
from datetime import time, timedelta
from decimal import Decimal
from uuid import UUID

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamgauge import InputError
from streamgauge.data import Reader, ReadOptions, read_dataset, read_table
from tests.data.large_tables import assert_table_equal, make_frame


@pytest.mark.parametrize("keys", [["customer"], ["customer", "region"]])
def test_pandas_index_is_not_the_default_target(tmp_path, keys):
    frame = pd.DataFrame({"customer": [7, 3, 5], "region": 1, "x": 1.5, "y": [0.5, 1.5, 2.5]})
    frame.set_index(keys).to_parquet(tmp_path / "a.parquet")
    assert read_dataset(tmp_path / "a.parquet").target == "y"


@pytest.mark.usefixtures("small_chunks")
def test_file_is_read_in_chunks(tmp_path):
    expected, path = make_frame().round(3), tmp_path / "a.parquet"
    expected.to_parquet(path, row_group_size=1500)
    assert len(list(Reader(path))) > 3
    assert_table_equal(read_table(path)[0], expected)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_durations_are_seconds(tmp_path, unit):
    table = pa.table({"d": pa.array([timedelta(seconds=50), None], pa.duration(unit))})
    pq.write_table(table, tmp_path / "arrow.parquet")
    pl.from_arrow(table).write_parquet(tmp_path / "polars.parquet")
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_table(path)[0].column("d"), [50, np.nan])


def test_declared_types_are_trusted(write_file):
    columns = {"a": ["1", "2", "3"], "A": ["NA", "", None], "raw": [b"\xc3\xa9"] * 3}
    frame = pd.DataFrame(columns | {"y": pd.Categorical([10, 25, 70])})
    frame.insert(0, "month", pd.period_range("2024-01", periods=3, freq="M"))
    dataset = read_dataset(write_file(frame.to_parquet()))
    assert dataset.task == "classification"
    assert_table_equal(dataset.load()[0], columns)


@pytest.mark.usefixtures("small_chunks")
def test_repeated_name_can_be_dropped_and_row_groups_can_be_small(tmp_path):
    numbers = np.arange(5000) * 19 % 9973
    codes = pa.array(np.where(numbers % 3, "x", "y")).dictionary_encode()
    table = pa.table([codes, numbers, codes, codes], names=["a", "b", "a", "a.b"])
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=300)
    actual = read_table(tmp_path / "a.parquet", ReadOptions(drop="a"))[0]
    np.testing.assert_array_equal(actual.column("b"), numbers)
    assert actual.get_original_column("a.b") == codes.to_pylist()


@pytest.mark.parametrize(
    ("data_type", "stored", "expected"),
    [
        (pa.string_view(), "a", "a"),
        (pa.binary(2), b"\xff1", "\\xff1"),
        (pa.decimal128(30, 10), Decimal("0.123"), 0.123),
        (pa.float16(), 1.5, 1.5),
        (pa.bool_(), True, True),
        (pa.uuid(), UUID(int=1).bytes, str(UUID(int=1))),
        (pa.time64("us"), time(10, 0, 20, 500_000), "10:00:20.5"),
    ],
    ids=str,
)
def test_value_and_null_of_each_type(tmp_path, data_type, stored, expected):
    pq.write_table(pa.table({"a": pa.array([None, stored], data_type)}), tmp_path / "a.parquet")
    missing, actual = read_table(tmp_path / "a.parquet")[0].get_original_column("a")
    assert pd.isna(missing)
    assert actual == expected


def test_large_identifiers_stay_distinct_as_in_other_formats(write_file):
    frame = pd.DataFrame({"a": [2**60 + 1, 2**60 + 2] * 5})
    json_lines = frame.to_json(orient="records", lines=True)
    for content in (frame.to_parquet(), json_lines, frame.to_csv(index=False)):
        assert_table_equal(read_table(write_file(content))[0], frame.astype(str))


def test_intervals_are_seconds(tmp_path):
    rows = "VALUES (INTERVAL '1 month 2 days 3.5 seconds'), (NULL)"
    duckdb.sql(rows).write_parquet(str(tmp_path / "a.parquet"))
    actual = read_table(tmp_path / "a.parquet")[0].values[:, 0]
    np.testing.assert_array_equal(actual, [32 * 86_400 + 3.5, np.nan])


def test_corrupt_file_is_read_or_rejected(write_file):
    content, rng, rejected_count = make_frame(50).to_parquet(), np.random.default_rng(0), 0
    for index in rng.integers(4, len(content), 200):
        corrupt = content[:index] + rng.bytes(1) + content[index + 1 :]
        try:
            read_table(write_file(corrupt))
        except InputError:
            rejected_count += 1
    assert rejected_count > 0


@pytest.mark.parametrize("value", [[1, 2], {"b": 1}])
def test_nested_column_is_rejected(write_file, value):
    path = write_file(pd.DataFrame({"a": [value], "x": 1.5}).to_parquet())
    with pytest.raises(InputError, match=r"'a' are lists or structures.*--drop"):
        read_table(path)
    assert read_table(path, ReadOptions(drop="a"))[0].names == ("x",)


@pytest.mark.parametrize("name", ["a [1]*?.parquet", "s3:a.parquet"])
def test_file_name_is_neither_a_pattern_nor_a_uri(write_file, name):
    expected = make_frame(50).drop(columns="late")
    assert_table_equal(read_table(write_file(expected.to_parquet(), name))[0], expected)


def test_replaced_file_is_read_again(write_file):
    for value in (1.5, 2.5):
        path = write_file(pd.DataFrame({"x": [value]}).to_parquet())
        assert read_table(path)[0].values.tolist() == [[value]]


def test_file_name_can_be_latin_1(write_file):
    path = write_file(make_frame(50).to_parquet(), os.fsdecode(b"caf\xe9.parquet"))
    assert read_dataset(path).name == "café"


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "+05:30"])
def test_timestamps_keep_their_time_zone(tmp_path, zone):
    times = pd.date_range("2024-03-09", periods=4, freq="D", tz="UTC").insert(4, pd.NaT)
    column = pa.array(times).cast(pa.timestamp("us", zone))
    pq.write_table(pa.table({"at": column}), tmp_path / "a.parquet")
    actual = read_table(tmp_path / "a.parquet")[0].get_original_column("at")
    assert list(map(str, actual)) == list(map(str, column.to_pylist()))
