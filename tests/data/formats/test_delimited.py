"""Quotes in delimited text, and agreement of the scanner with the csv module."""

import csv

import pandas as pd
import pytest

from streamgauge import InputError
from streamgauge.data import ReadOptions, read_table
from tests.data.large_tables import assert_table_equal, make_frame

SKIP_BAD_ROWS = ReadOptions(skip_bad_rows=True)
DITTO_MARKS = 'x,note,y\n1.5,ok,2.5\n2.5,",3.5\n0.5,ok,1.5\n4.5,ok,5.5\n3.5,",4.5\n1.25,ok,2.5\n'
STRAY_QUOTE_CASES = {
    "ditto marks": DITTO_MARKS,
    "tabs": DITTO_MARKS.replace(",", "\t"),
    "spaces": DITTO_MARKS.replace(",", " "),
    "before words": DITTO_MARKS.replace('"', '"big'),
    "in adjacent lines": 'x,note,y\n1,ok,2\n2,",3\n3,",4\n4,ok,5\n5,ok,6\n6,ok,7\n',
    "in the last column": 'x,y,note\n1,2,ok\n2,3,"\n3,4,ok\n4,5,"\n5,6,ok\n6,7,ok\n',
    "among words": 'a,b\nx,u\ny,"\nx,"\ny,v\nx,v\ny,u\n',
    "before a quoted cell": 'x,note,y\n1,ok,2\n2,"big,3\n3,"ok",4\n4,ok,5\n5,ok,6\n6,ok,7\n',
}


@pytest.mark.parametrize("case", STRAY_QUOTE_CASES)
def test_stray_quotes_never_merge_rows(write_file, case):
    path = write_file(STRAY_QUOTE_CASES[case])
    with pytest.raises(InputError, match=r"Line 3 has a quote.*--no-quotes"):
        read_table(path)
    assert len(read_table(path, ReadOptions(quotes=False))[0]) == 6
    assert len(read_table(path, SKIP_BAD_ROWS)[0]) == 6


def test_quotes_option_allows_a_cell_that_looks_like_rows(write_file):
    assert len(read_table(write_file(DITTO_MARKS), ReadOptions(quotes=True))[0]) == 3


@pytest.mark.parametrize("options", [ReadOptions(), SKIP_BAD_ROWS])
@pytest.mark.parametrize("cell", ["Main St, 5\nTown, ST", 'say "a"\n"b"\n', "1,2\n3,4\n5,6", "\n"])
@pytest.mark.parametrize("order", ["xty", "txy", "xyt"])
def test_multiline_cells_are_preserved(write_file, cell, order, options):
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5], "t": ["a", cell, "b"], "y": [4, 5, 6]})
    table, _ = read_table(write_file(frame[[*order]].to_csv(index=False)), options)
    assert table.column("x").tolist() == [1.5, 2.5, 3.5]


@pytest.mark.parametrize(
    "dialect",
    [
        {},
        {"sep": ";", "decimal": ",", "na_rep": "?", "lineterminator": "\r\n"},
        {"sep": "\t", "quoting": csv.QUOTE_ALL, "na_rep": "NA"},
    ],
)
def test_scanned_chunks_give_exact_values(write_file, small_chunks, dialect):
    assert_table_equal(
        read_table(write_file(make_frame().to_csv(index=False, **dialect)))[0], make_frame()
    )
    assert sum(small_chunks) > 3


def test_irregular_chunks_fall_back_to_the_csv_module(write_file, small_chunks):
    lines = make_frame().to_csv(index=False).splitlines(keepends=True)
    for index, extra in {8000: ",,,,\n", 6000: lines[0], 4000: "\n"}.items():
        lines.insert(index, extra)
    assert_table_equal(read_table(write_file("".join(lines) + "Total,1,,,2\n"))[0], make_frame())
    assert set(small_chunks) == {True, False}


def test_multiline_cells_can_span_chunks(write_file, small_chunks):
    expected = make_frame(words=("a\nb\nc\nd", "e\n\nf"))
    assert_table_equal(read_table(write_file(expected.to_csv(index=False)))[0], expected)


@pytest.mark.filterwarnings("error")
def test_error_in_a_later_chunk_names_its_line(write_file, small_chunks):
    lines = make_frame().to_csv(index=False).splitlines()
    lines[7776] = "oops,1,red,,2"
    with pytest.raises(InputError, match="line 7777, column 'x'"):
        read_table(write_file("\n".join(lines)))


def test_stray_quotes_in_a_later_chunk_are_rejected(write_file, small_chunks):
    lines = make_frame(words=("red", "blue")).to_csv(index=False).splitlines()
    lines[7000] = lines[7030] = '1.5,1,",,2'
    with pytest.raises(InputError, match="Line 7001 has a quote"):
        read_table(path := write_file("\n".join(lines)))
    assert len(read_table(path, ReadOptions(quotes=False))[0]) == 9_000


@pytest.mark.parametrize(
    "cell", ["2021_03", "+-1", "nan(1)", "1e", "0x10", " 1.", "-Inf", "٣", "(2)"]
)
def test_cell_means_the_same_at_every_row(write_file, small_chunks, cell):
    def read_cell(index):
        lines = ["0.5,a_1 (+-b)"] * 9000
        lines[index] = f"{cell},c"
        try:
            table, _ = read_table(write_file("x,t\n" + "\n".join(lines)))
        except InputError as error:
            return str(error).partition(f"line {index + 2}")[2] or pytest.fail(str(error))
        return table.column("x")[index], table.categories

    assert read_cell(3) == read_cell(8000)
    assert any(small_chunks)


def test_ambiguous_point_is_rejected_in_a_later_chunk(write_file, small_chunks):
    with pytest.raises(InputError, match=r"'1\.200'.*--decimal"):
        read_table(write_file("a\tb\n" + "950\t1\n" * 20_000 + "1.200\t1\n"))
    assert any(small_chunks)
