"""Reading malformed rows as missing values."""

import numpy as np
import pytest

from streamgauge import InputError
from streamgauge.data import ReadOptions, read_table
from streamgauge.tabular.conversion import as_table

SKIP_BAD_ROWS = ReadOptions(skip_bad_rows=True)


@pytest.mark.parametrize("valid_count", [3, 3000])
@pytest.mark.parametrize(
    ("bad_line", "expected"),
    [
        (b"oops,x,nope\n", [np.nan, 0, np.nan]),
        (b"1.5,\xff\xfe,2\n", [1.5, np.nan, 2]),
        (b"1.5\n", [np.nan] * 3),
        (b"1.5,x,2,7\n", [np.nan] * 3),
        (b'1.5,"x\n', [np.nan] * 3),
    ],
)
def test_bad_row_keeps_its_index(write_file, valid_count, bad_line, expected):
    path = write_file(b"a,t,b\n" + b"1.5,x,2\n" * valid_count + bad_line + b"3.5,x,4\n" * 3)
    table, notes = read_table(path, ReadOptions(skip_bad_rows=True, encoding="utf-8"))
    np.testing.assert_array_equal(table.values[valid_count:], [expected, *[[3.5, 0, 4]] * 3])
    assert notes[0].startswith("Bad rows, read with missing values: 1.")
    assert f"ine {valid_count + 2}" in notes[0]


def test_two_truncated_rows_are_not_merged(write_file):
    path = write_file('a,t,u\n1,x,y\n2,"x\n3,x,y\n4,x,"y\n5,x,y\n6,x,y\n')
    table, notes = read_table(path, SKIP_BAD_ROWS)
    np.testing.assert_array_equal(table.column("a"), [1, np.nan, 3, np.nan, 5, 6])
    assert "missing values: 2." in notes[0]


def test_malformed_json_records_are_read_as_missing(write_file):
    path, like = write_file('{"a": 1}\n{"a": \n{"a": "oops"}\n{"a": 4}\n'), as_table({"a": [0.0]})
    with pytest.raises(InputError, match="--skip-bad-rows"):
        read_table(path, like=like)
    table, notes = read_table(path, SKIP_BAD_ROWS, like=like)
    np.testing.assert_array_equal(table.column("a"), [1, np.nan, np.nan, 4])
    assert "missing values: 2. The first: Line 2" in notes[0]


@pytest.mark.parametrize("content", ['a,b,"', '"\nx\ny\nx\n'])
def test_malformed_header_is_rejected(write_file, content):
    with pytest.raises(InputError, match=r"Line 1 is malformed.*--no-quotes"):
        read_table(write_file(content), SKIP_BAD_ROWS)


def test_malformed_row_below_a_single_column_header(write_file):
    table, _ = read_table(write_file('a\n"\n2\n0.25\n3\n'), SKIP_BAD_ROWS)
    np.testing.assert_array_equal(table.column("a"), [np.nan, 2, 0.25, 3])
