import enum
import pickle
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from streamgauge import InputError
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.schema import Schema, convert_row
from streamgauge.tabular.sparse import SparseTable
from streamgauge.tabular.targets import LabelEncoder, convert_target, convert_targets
from streamgauge.tabular.values import check_not_numeric_strings
from streamgauge.tabular.weights import convert_weight, convert_weights

NAN = np.nan
Color = enum.Enum("Color", "RED BLUE")


def convert_to_records(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


CONTAINERS = {
    "columns": dict,
    "records": convert_to_records,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "lazy polars": pl.LazyFrame,
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
    "series": lambda columns: {name: pl.Series(values) for name, values in columns.items()},
    "arrow arrays": lambda columns: {name: pa.array(values) for name, values in columns.items()},
}
COLUMNS = {
    "float": ([1.5, None, 3.0], [1.5, NAN, 3]),
    "integer": ([1, None, 3], [1, NAN, 3]),
    "boolean": ([True, None, False], [1, NAN, 0]),
    "decimal": ([Decimal("1.5"), None, Decimal("2.0")], [1.5, NAN, 2]),
    "duration": ([timedelta(seconds=50), None, timedelta(milliseconds=1)], [50, NAN, 0.001]),
    "datetime": ([datetime(2024, 1, 1, 7), None, datetime(2024, 1, 2, 8)], [NAN, NAN, NAN]),
    "string": (["007", None, "7"], ["007", None, "7"]),
    "bytes": ([b"a", None, b"b"], ["a", None, "b"]),
    "empty": ([None, None, None], [NAN, NAN, NAN]),
}


@pytest.mark.parametrize("column_type", COLUMNS)
@pytest.mark.parametrize("container", CONTAINERS)
def test_value_has_one_meaning_in_every_container(container, column_type):
    values, expected = COLUMNS[column_type]
    table = as_table(CONTAINERS[container]({"x": values, "load": [1.0, 2.0, 3.0]}))
    assert table.names == ("x", "load")
    np.testing.assert_equal(table.column("x").tolist(), expected)
    assert table.column("load").tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ([{"x": np.timedelta64(50 * 10**9, "ns")}], [50]),
        ([[np.timedelta64(50 * 10**9, "ns"), 7]], [50]),
        (np.array([[50_000]], dtype="m8[ms]"), [50]),
        (np.ma.masked_equal([[1], [-999]], -999), [1, NAN]),
        (list(np.ma.masked_equal([[1], [-999]], -999)), [1, NAN]),
        (np.ma.masked_equal([["a"], ["?"]], "?"), ["a", None]),
        ({"x": np.ma.masked_equal([1, -999], -999)}, [1, NAN]),
        (np.array([(1.0, "a")], dtype=[("x", float), ("y", "U1")]), [1]),
        (pd.DataFrame({"x": pd.Categorical([3, None, 1])}), ["3", None, "1"]),
        ({"x": pd.Categorical([3, 1])}, ["3", "1"]),
        (pa.table({"x": pa.array([3, None, 1]).dictionary_encode()}), ["3", None, "1"]),
        (pd.DataFrame({"x": pd.array([1, None], dtype="Int64"), "y": 1.0}), [1, NAN]),
        (pd.DataFrame({"x": pd.array(["a", None], dtype="string")}), ["a", None]),
        (pd.DataFrame({"x": pd.period_range("2024-01", periods=1, freq="M")}), [NAN]),
        (pd.DataFrame({"x": [UUID(int=1)]}), [str(UUID(int=1))]),
        ([{"x": Color.RED}, {"x": pd.NA}], ["RED", None]),
        (sparse.coo_array(([1.0, 2.0], ([0, 0], [0, 0])), shape=(2, 1)), [3, 0]),
    ],
)
def test_first_column_is_converted(data, expected):
    table = as_table(data)
    np.testing.assert_equal(table.column(table.columns[0]).tolist(), expected)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([1.0, 2.0], "2D"),
        (pd.Series([1.0]), "2D"),
        ([[1.0], [1.0, 2.0]], "different lengths"),
        ({"a": 1.0}, "single row"),
        ([{"a": 1}, [1]], "row 1 is a list"),
        ({"a": [1, "x"]}, "mixes text"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "More than one column"),
        (pl.DataFrame({"v": np.ones((2, 3)), "load": [1, 2]}), "'v' has a value of type list"),
        (pa.table({"v": [{"a": 1}]}), "'v' has a value of type dict"),
        ([{"v": {"a": 1}}], "'v' has a value of type dict"),
        ([{"v": "a"}, {"v": np.ones(2)}], "'v' has a value of type ndarray"),
        ([{"v": 10**400}], "'v' has an integer beyond"),
        ([{"v": np.timedelta64(1, "M")}], "no fixed length"),
        ([[1j]], "Complex"),
        ("data.csv", "read_dataset"),
        (iter([[1.0]]), "iterator"),
    ],
)
def test_invalid_input_is_rejected_with_its_cause(data, message):
    with pytest.raises(InputError, match=message):
        as_table(data)


@pytest.mark.parametrize("row_count", [3, 400])
def test_absent_key_is_missing_in_dense_and_sparse_storage(row_count):
    rows = [{f"word {i}": i, "kind": None if i % 2 else "even"} for i in range(row_count)]
    table = as_table(rows)
    assert isinstance(table, SparseTable) == (row_count == 400)
    assert table.is_open
    np.testing.assert_equal(table[1:3].select(["word 2", "kind"]).values, [[NAN, NAN], [2, 0]])
    assert np.isfinite(table.values).sum() == row_count + (row_count + 1) // 2
    assert list(table[1:3].iterate_original_rows()) == rows[1:3]


def test_oversized_sparse_matrix_is_not_made_dense():
    table = as_table(sparse.eye_array(100_000))
    assert list(table[5:6].records()) == [{5: 1.0}]
    with pytest.raises(InputError, match="requires dense input"):
        _ = table.values


@pytest.mark.parametrize("container", CONTAINERS)
def test_original_values_survive_selection_and_pickling(container):
    times = [datetime(2024, 1, 1, hour, tzinfo=UTC) for hour in range(4)]
    columns = {"id": [2**60 + i for i in range(4)], "at": times, "flag": [True] * 4}
    table = as_table(CONTAINERS[container](columns))[1:][np.array([2, 0])]
    table = pickle.loads(pickle.dumps(table.select(["id", "at"])))
    assert list(table.iterate_original_rows()) == [
        {"id": 2**60 + 3, "at": times[3]},
        {"id": 2**60 + 1, "at": times[1]},
    ]
    assert table.get_original_column("at") == [times[3], times[1]]


@pytest.mark.parametrize(
    "y",
    [
        np.ma.masked_equal([50, -999], -999),
        np.array([50 * 10**9, "NaT"], dtype="m8[ns]"),
        [np.timedelta64(50 * 10**9, "ns"), None],
        [timedelta(seconds=50), pd.NA],
        pd.Series([50, None], dtype="Int64"),
        pl.Series([timedelta(seconds=50), None]),
        pa.array([50, None]),
    ],
)
def test_target_has_one_meaning_in_every_container(y):
    np.testing.assert_equal(convert_targets(y, 2), [50, NAN])


@pytest.mark.parametrize("y", ["5", b"5", np.datetime64(5, "ns"), {"a": 1}, np.inf])
def test_non_numeric_regression_target_is_rejected(y):
    with pytest.raises(InputError, match="regression target must be a number"):
        convert_target(y)


def test_masked_label_is_missing_and_unhashable_label_is_rejected():
    np.testing.assert_equal(LabelEncoder().encode(np.ma.masked_equal([7, -9], -9), 2), [0, NAN])
    with pytest.raises(InputError, match="class label"):
        LabelEncoder().encode_one({"a": 1})


def test_only_unparsed_decimal_numbers_are_rejected():
    check_not_numeric_strings(["007", "12"], "code")
    check_not_numeric_strings(["small", "2.5"], "size")
    with pytest.raises(InputError, match=r"'x' has the string '10\.50'"):
        check_not_numeric_strings(["", "10", "10.50"], "x")


@pytest.mark.parametrize(
    "cells", [["?", "2.75"], ["N/A", "2.75"], ["7", "1,5"], ["1,200.50"], ["1.5%"], ["$4.99"]]
)
def test_formatted_numeric_strings_are_rejected_in_rows_and_batches(cells):
    rows = [{"x": cell} for cell in cells]
    with pytest.raises(InputError, match="looks like a number"):
        Schema(as_table(rows))
    schema = Schema(convert_row({"x": None}))
    with pytest.raises(InputError, match="looks like a number"):
        [schema.encode_row(row, grow=True) for row in rows]


def test_types_without_numpy_equivalents_are_converted():
    wide_integers = pl.DataFrame({"x": pl.Series([1, None], dtype=pl.Int128)})
    for data in (wide_integers, [{"x": Decimal(1)}, {"x": Decimal("sNaN")}]):
        np.testing.assert_array_equal(as_table(data).values, [[1], [np.nan]])
    table = as_table(pa.table({"x": pa.array(["a", "b"], pa.string_view())}))
    assert list(table[1:].iterate_original_rows()) == [{"x": "b"}]


def test_weight_has_one_meaning_in_rows_and_batches():
    for weight in (Decimal(2), np.timedelta64(2 * 10**9, "ns"), np.int8(2)):
        assert convert_weight(weight) == convert_weights([weight], 1)[0] == 2
    for weight in (10**400, "2", 2j, np.datetime64("2024-05-01")):
        with pytest.raises(InputError):
            convert_weight(weight)
        with pytest.raises(InputError):
            convert_weights([weight], 1)


@pytest.mark.parametrize("frame_type", [pd.DataFrame, pl.DataFrame])
def test_frame_is_not_read_as_a_row_of_missing_values(frame_type):
    frame = frame_type({"a": [1.5], "b": [2.5]})
    with pytest.raises(InputError, match="Series"):
        Schema(as_table(frame)).encode_row(frame)
    with pytest.raises(InputError, match="Series"):
        Schema(convert_row({"a": frame["a"]}))
    with pytest.raises(InputError, match="regression target"):
        convert_target(frame["a"])
