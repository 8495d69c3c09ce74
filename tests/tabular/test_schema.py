import csv
from collections import namedtuple
from decimal import Decimal
from enum import Enum
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamgauge.errors import InputError
from streamgauge.tabular.column_set import MAX_NEW_COLUMNS
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.overflow import extract_overflow, restore_table
from streamgauge.tabular.schema import MAX_CATEGORIES, OTHER_CATEGORY, Schema, convert_row
from streamgauge.tabular.table import Table


@given(
    st.lists(
        st.fixed_dictionaries(
            {"n": st.none() | st.floats(-9, 9), "t": st.none() | st.sampled_from("abc")}
        ),
        min_size=2,
        max_size=12,
    )
)
def test_rows_and_batches_get_the_same_codes(rows):
    row_schema, batch_schema = Schema(convert_row(rows[0])), Schema(as_table(rows))
    by_row = [row_schema.encode_row(dict(reversed(row.items())), grow=True) for row in rows]
    np.testing.assert_array_equal(by_row, batch_schema.encode(rows, grow=True))


def test_categories_are_bounded_and_predicting_adds_none():
    schema = Schema(convert_row({"t": "first"}))
    assert schema.encode_row({"t": "unseen"})[0] == OTHER_CATEGORY
    assert len(schema.category_codes[0]) == 1
    codes = schema.encode({"t": [str(n) for n in range(2000)]}, grow=True)
    assert (len(schema.category_codes[0]), codes[-1, 0]) == (MAX_CATEGORIES, OTHER_CATEGORY)


class Color(Enum):
    RED = 1


@pytest.mark.parametrize("first", [1.0, 1, np.float64(1)])
@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (np.timedelta64(50 * 10**9, "ns"), 50),
        (np.timedelta64(50_000, "ms"), 50),
        (pd.Timedelta(seconds=50), 50),
        (np.datetime64(10**18, "ns"), np.nan),
        (np.ma.masked, np.nan),
        (pd.NA, np.nan),
        (Decimal("0.5"), 0.5),
        (np.True_, 1),
    ],
    ids=repr,
)
def test_number_in_a_row_equals_that_in_a_batch(first, value, expected):
    schema, row = Schema(as_table({"a": [1.0, 2.0], "b": [3.0, 4.0]})), {"a": first, "b": value}
    stored = np.zeros((1, 2))
    schema.store_row(row, stored, 0)
    for actual in (schema.encode_row(row), schema.encode_row([first, value]), stored[0]):
        np.testing.assert_array_equal(actual, [1, expected])
    np.testing.assert_array_equal(schema.encode([row]), [[1, expected]])


def test_masked_and_duration_vectors():
    schema = Schema(as_table(np.ones((2, 2))))
    row = np.ma.masked_equal([2.0, -999.0], -999)
    np.testing.assert_array_equal(schema.encode_row(row), [2, np.nan])
    assert Schema(convert_row(row)).untyped_columns == [1]
    assert schema.encode_row(np.array([10**9, 2 * 10**9], "m8[ns]")).tolist() == [1, 2]


@pytest.mark.parametrize("value", [b"red", UUID(int=7), Color.RED, np.str_("red")], ids=repr)
def test_category_in_a_row_equals_that_in_a_batch(value):
    schema = Schema(as_table([{"c": "other"}, {"c": value}]))
    assert schema.encode_row({"c": value}).tolist() == [1]


@pytest.mark.parametrize("categories", [[10, 20, 10], [1.5, 2.5, 1.5], [True, False, True]])
def test_declared_categories_match_the_frames_own_rows(categories):
    frame = pd.DataFrame({"store": pd.Categorical(categories), "x": [1.0, 2.0, 3.0]})
    schema, records = Schema(as_table(frame)), frame.to_dict("records")
    expected = [[0, 1], [1, 2], [0, 3]]
    assert [schema.encode_row(row).tolist() for row in records] == expected
    assert schema.encode_row(frame.iloc[1]).tolist() == expected[1]
    for batch in (frame, records, frame.to_numpy()):
        assert schema.encode(batch).tolist() == expected


def test_number_in_a_text_column_is_rejected():
    schema = Schema(convert_row({"c": "red"}))
    with pytest.raises(InputError, match="previously contained text"):
        schema.encode_row({"c": 3})
    with pytest.raises(InputError, match="previously contained text"):
        schema.encode([{"c": 3}])


def test_unparsed_decimal_strings_are_rejected_unless_declared():
    rows = list(csv.DictReader(["x", "10", "10.50"]))
    with pytest.raises(InputError, match=r"'x'.*'10\.50'.*float\(\)"):
        Schema(as_table([row | {"z": 1} for row in rows]))
    schema = Schema(as_table(pd.DataFrame(rows[:1])))
    for row in (rows[1], {"x": "10", "y": "0.5"}):
        with pytest.raises(InputError, match="looks like a number"):
            schema.encode_row(row, grow=True)
        with pytest.raises(InputError, match="looks like a number"):
            schema.encode([row], grow=True)
    assert Schema(as_table(pd.DataFrame(rows))).encode_row(rows[1]).tolist() == [1]


def test_integer_strings_are_categories_with_a_warning_if_the_first_row_has_only_strings():
    rows = [{"user": "17", "item": "204", "city": "Oslo"}, {"user": "18", "item": "B"}]
    with pytest.warns(UserWarning, match=r"'user', 'item' are read as categories.*float"):
        schema = Schema(convert_row(rows[0]))
    assert schema.encode(rows, grow=True)[:, :2].tolist() == [[0, 0], [1, 1]]


def test_stream_of_categories_accepts_digits_at_any_row():
    schema = Schema(convert_row({"id": "17", "city": "Oslo", "floor": None}))
    row = {"id": "18", "city": "1", "floor": "3", "room": "12"}
    assert schema.encode_row(row, grow=True).tolist() == [1, 1, 0]
    assert schema.encode([row | {"desk": "5"}], grow=True).tolist() == [[1, 1, 0]]


@pytest.mark.parametrize(
    "rows",
    [[{"x": "007"}, {"x": "120"}], [{"x": "A"}, {"x": "1"}], [{"x": s, "z": 0.5} for s in "12"]],
)
def test_integer_strings_that_are_evidently_codes_are_categories(rows):
    schema = Schema(convert_row(rows[0]))
    assert [schema.encode_row(row, grow=True)[0] for row in rows] == [0, 1]
    assert Schema(as_table(rows)).encode(rows)[:, 0].tolist() == [0, 1]


def test_changed_unit_is_rejected():
    values = np.ones((2, 1))
    schema = Schema(Table(values, ("latency",), units={"latency": "ms"}))
    assert schema.encode(Table(values, ("latency",))).tolist() == [[1], [1]]
    with pytest.raises(InputError, match=r"'latency'.*'ms'.*'s'"):
        schema.encode(Table(values, ("latency",), units={"latency": "s"}))


def test_absent_keys_are_missing_and_new_keys_are_reported():
    schema = Schema(as_table({"a": [1.0, 2.0], "b": ["x", "y"]}))
    rows = [{"a": 3.0, "c": "new"}, {"b": "y", "d": 1}]
    expected = [[3, np.nan], [np.nan, 1]]
    np.testing.assert_array_equal(schema.encode(rows), expected)
    np.testing.assert_array_equal([schema.encode_row(row) for row in rows], expected)
    assert (schema.find_new_columns(as_table(rows)), schema.new_columns) == (["c", "d"], {})
    schema.encode(rows, grow=True)
    assert schema.new_columns == {"c": True, "d": False}
    with pytest.raises(InputError, match="'d' previously contained numbers"):
        schema.encode_row({"a": 1, "d": "text"})


@pytest.mark.parametrize("row_count", [3, 40])
def test_row_of_another_table_is_rejected(row_count):
    rows = [{"a": i + 0.5, "b": 2.0} for i in range(row_count)] + [{"x": 1, "y": 2}]
    schema = Schema(convert_row(rows[0]))
    with pytest.raises(InputError, match="another table"):
        schema.encode(rows, grow=True)
    for row in rows[:-1]:
        schema.encode_row(row, grow=True)
    with pytest.raises(InputError, match="another table"):
        schema.encode_row(rows[-1], grow=True)
    assert not schema.new_columns


@pytest.mark.parametrize("columns", [["a"], ["a", "b", "c"], ["a", "c"]])
def test_frame_with_other_columns_is_rejected(columns):
    with pytest.raises(InputError, match="columns differ"):
        Schema(convert_row({"a": 1.0, "b": 2.0})).encode(pd.DataFrame(1.0, [0], columns))


def test_new_columns_are_bounded():
    rows = [{f"word{i}": 1} for i in range(2 * MAX_NEW_COLUMNS)]
    schema = Schema(convert_row(rows[0]))
    schema.encode(rows, grow=True)
    assert len(schema.new_columns) == MAX_NEW_COLUMNS


def test_overflow_restores_new_keys_and_uncoded_categories():
    rows = [{"id": f"id{i}", "x": 0.5} for i in range(MAX_CATEGORIES + 2)]
    rows[5] |= {"late": "a", "count": 2.0}
    schema, table = Schema(convert_row(rows[0])), as_table(rows)
    encoded = schema.encode(table, grow=True)
    restored = restore_table(schema, encoded, extract_overflow(schema, table))
    assert list(restored.iterate_original_rows()) == rows


def test_named_tuple_is_matched_by_name():
    frame = pd.DataFrame({"a": [1.0], "b": [2.0]})
    row = next(frame[["b", "a"]].itertuples(index=False))
    schema = Schema(as_table(frame))
    assert schema.encode_row(row).tolist() == [1, 2]
    assert schema.encode([row, *frame.itertuples(index=False)]).tolist() == [[1, 2], [1, 2]]
    assert Schema(convert_row(row)).encode(frame).tolist() == [[2, 1]]
    other = namedtuple("Row", "b c")(1, 2)
    for encode, data in ((schema.encode, [other]), (schema.encode_row, other)):
        with pytest.raises(InputError, match="columns differ"):
            encode(data)
    with pytest.raises(InputError, match="another named tuple"):
        as_table([row, other])


@pytest.mark.parametrize("first_input", [np.zeros((1, 2)), {"a": [0], "b": [0]}])
def test_named_tuple_without_a_known_field_is_matched_by_position(first_input):
    schema, row = Schema(as_table(first_input)), namedtuple("Row", "q p")(1, 2)
    assert schema.encode([row]).tolist() == [schema.encode_row(row).tolist()] == [[1, 2]]
    assert schema.encode([row, (3, 4)]).tolist() == [[1, 2], [3, 4]]


def test_named_tuple_with_renamed_fields_is_matched_by_position():
    frame = pd.DataFrame({"wind speed": [1.0], "b": [2.0]})
    schema, rows = Schema(as_table(frame)), list(frame.itertuples(index=False))
    assert schema.encode(rows).tolist() == [schema.encode_row(rows[0]).tolist()] == [[1, 2]]
