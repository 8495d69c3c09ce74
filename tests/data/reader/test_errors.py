"""Malformed or ambiguous files raise an error that names the cause."""

import gzip

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamgauge import InputError
from streamgauge.data import ReadOptions, read_dataset, read_table

LONG_CSV = "a,b\n" + "1.5,2\n" * 3000
CASES = {
    "empty": ("\n\n", "empty"),
    "header only": ("a,b\n", "no rows"),
    "invalid number": ("a,b\n1,2\n\nabout 3,4\n5,6\n", "line 4, column 'a'.*'about 3'.*--missing"),
    "late invalid number": (LONG_CSV + "1.5,oops\n", "line 3002, column 'b'.*'oops'"),
    "word in most cells": ("a,b\n" + "".join(f"{i}.5,1\nlow,1\nlow,1\n" for i in range(30)), "low"),
    "word, then numbers": (
        "a,b\n" + "off,1\n" * 3000 + "".join(f"{i}.5,1\n" for i in range(99)),
        "'off'.*--missing",
    ),
    "failed runs": ("a,b\n1,0.9\n2,OOM\n3,OOM\n4,OOM\n", "line 3.*'OOM'"),
    "units row": ("a,b\nkg,m\n1,2\n3,4\n5,6\n", "line 2, column 'a'.*'kg'"),
    "mixed units": ("a,b\n" + "".join(f"{i}%,1\n" for i in range(30)) + "0.5,1\n", "line 32.*'%'"),
    "comma ambiguous": ('a,b\n"1,234",2\n"5,678",3\n', "'1,234'.*--decimal"),
    "point ambiguous": ("a;b\n1.234;2\n900;3\n", "'1.234'.*--decimal"),
    "both marks": ("a;b\n1,5;2\n2,5;3\n0.5;4\n", "line 4.*'0.5'.*--decimal"),
    "late other mark": ("a\tb\n" + "1.234\t2\n" * 3000 + "1,5\t2\n", "line 3002.*--decimal"),
    "short row": ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "Line 3 has 2 cells"),
    "split decimals": ("a,b\n1,2,5\n3,4,5\n", "Line 2 has 3 cells"),
    "split decimals, padded": ("a,b,\n1,2,5\n3,4,5\n", "Column 3 has values but no name"),
    "one column of decimal commas": ("a\n1,5\n2,5\n", "--separator"),
    "open quote": ('a,b\n1,x\n2,"y\n3,z\n', "Line 3 has a quote"),
    "header or data": ("iris,0.9,0.8\nwine,0.7,0.6\n", "--header or --no-header"),
    "duplicate name": ("a,a\n1,2\n", "More than one column is named 'a'"),
    "late encoding": (LONG_CSV.encode() * 80 + b"\xe9,1\n", "Line 240081 .*--encoding"),
    "truncated gzip": (gzip.compress(LONG_CSV.encode())[:-12], "gzip"),
    "truncated parquet": (b"PAR1" + bytes(50), "Parquet"),
    "truncated workbook": (b"PK\x03\x04" + bytes(50), "workbook"),
    "binary": (bytes(range(256)) * 9, "not UTF-8"),
    "json array": ('[{"a": 1}]', "JSON Lines"),
    "truncated json": ('{"a": 1}\n{"a": \n', "Line 2 is not"),
    "json in a code fence": ('```json\n{"a":1,"b":2}\n{"a":3,"b":4}\n```\n', "Line 1 is not"),
    "json after a comment": ('// export\n{"a":1,"b":2}\n{"a":3,"b":4}\n', "Line 1 is not"),
    "deep json objects": ('{"a":' * 2000 + "1" + "}" * 2000, "Line 1 .*limit of 100 levels"),
    "deep json arrays": ('{"a":' + "[" * 10**5 + "]" * 10**5 + "}", "limit of 100 levels"),
    "json surrogate": ('{"a": "\\ud800"}', "Line 1 is not"),
    "json numbers as text": ('{"a": "3.1"}\n{"a": "3.10"}', "'3.1'.*--numbers or --categories"),
    "corrupt utf-8": ("a,b\nZürich,1\n".encode() + b"x\xe9,2\n", "Line 3 is not utf-8"),
    "undefined byte": (b"a,b\nx,1\n\x81,2\n", "Line 3 is not UTF-8"),
    "too wide": (",".join(f"c{j}" for j in range(20_001)) + "\n", "limit is 20,000"),
    "line too long": ("a,b\n" + "1" * 10_000_000, "Line 2 is longer"),
}


@pytest.mark.parametrize("case", CASES)
def test_error_names_the_file_and_the_cause(write_file, case):
    content, message = CASES[case]
    with pytest.raises(InputError, match=rf"file\.csv: .*{message}"):
        read_table(write_file(content))


@pytest.mark.parametrize(
    ("case", "options", "first_column"),
    [
        ("comma ambiguous", {"decimal": ","}, [1.234, 5.678]),
        ("comma ambiguous", {"decimal": "."}, [1234, 5678]),
        ("point ambiguous", {"decimal": ","}, [1234, 900]),
        ("one column of decimal commas", {"separator": ";"}, [1.5, 2.5]),
        ("header or data", {"header": False}, ["iris", "wine"]),
        ("header or data", {"header": True}, ["wine"]),
        ("invalid number", {"categories": "a"}, ["1", "about 3", "5"]),
        ("invalid number", {"drop": "a"}, [2, 4, 6]),
    ],
)
def test_suggested_option_resolves_the_error(write_file, case, options, first_column):
    table, _ = read_table(write_file(CASES[case][0]), ReadOptions(**options))
    assert table.column(table.names[0]).tolist() == first_column


def test_unknown_names_and_missing_files_are_rejected(write_file, tmp_path):
    path = write_file("speed,price\n1,2\n")
    with pytest.raises(InputError, match="Did you mean 'speed'"):
        read_table(path, ReadOptions(drop="sped"))
    with pytest.raises(InputError, match="Did you mean 'price'"):
        read_dataset(path, ["other", "prize"])
    with pytest.raises(InputError, match="not a known text encoding"):
        read_table(path, ReadOptions(encoding="hex"))
    for absent in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(InputError, match="cannot be opened"):
            read_table(absent)


FRAGMENTS = [
    *',;\t\n\n\n" ?{}-é%\0',
    "a",
    "b",
    "1",
    "2.5",
    "1,5",
    "1e999",
    "sep=",
    "Total",
    '{"a":1}',
]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join), st.booleans())
def test_arbitrary_text_is_read_or_raises_input_error(tmp_path_factory, content, skip_bad_rows):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(content.encode())
    try:
        dataset = read_dataset(path, options=ReadOptions(skip_bad_rows=skip_bad_rows))
    except InputError:
        return
    X, y = dataset.load()
    assert len(X) == len(y) == dataset.rows > 0


@pytest.mark.parametrize(
    ("name", "method", "location"),
    [
        ("a.csv", "to_csv", "line 3"),
        ("a.xlsx", "to_excel", "row 3"),
        ("a.parquet", "to_parquet", "row 2"),
    ],
)
def test_error_location_is_a_line_for_text_and_a_row_otherwise(tmp_path, name, method, location):
    frame = pd.DataFrame({"a": ["1.5", "oops", "2.5", "3.5"], "b": 1})
    getattr(frame, method)(tmp_path / name, index=False)
    with pytest.raises(InputError, match=f"In {location}, column 'a'"):
        read_table(tmp_path / name, ReadOptions(numbers="a"))
