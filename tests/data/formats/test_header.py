"""Header detection, including the conventions of NumPy, R and pandas."""

import pytest

from streamgauge import InputError
from streamgauge.data import ReadOptions, read_table

BODY = "0.5,1.5,2.5\n1.5,0.25,3.5\n2.5,4.5,0.5\n"
SPACE_SEPARATED_BODY = BODY.replace(",", " ")
COMMENT_CASES = {
    "savetxt": "# a b y\n" + SPACE_SEPARATED_BODY,
    "savetxt with commas": "# a,b,y\n" + BODY,
    "savetxt with comments": "# made by me\n# on a day in May\n# a b y\n" + SPACE_SEPARATED_BODY,
    "comment of equal width": "# logger, v2\n# units: m, s, kg\na,b,y\n" + BODY,
    "a wider comment": "#units: m, s, kg, and so on\na,b,y\n" + BODY,
    "comments among spaces": "# two words\n# and three more\na b y\n" + SPACE_SEPARATED_BODY,
}


@pytest.mark.parametrize("case", COMMENT_CASES)
def test_comments_and_commented_headers(write_file, case):
    table, _ = read_table(write_file(COMMENT_CASES[case]))
    assert (table.names, table.values.shape) == (("a", "b", "y"), (3, 3))


@pytest.mark.parametrize("case", ["savetxt", "savetxt with commas"])
def test_commented_header_can_repeat_or_be_disabled(write_file, case):
    assert len(read_table(write_file(COMMENT_CASES[case] * 2))[0]) == 6
    assert len(read_table(write_file(COMMENT_CASES[case]), ReadOptions(header=False))[0]) == 3


@pytest.mark.parametrize("header", ["#inst,#attr", "#,name", "# of rooms,price", "# price"])
def test_leading_hash_in_a_name_is_preserved(write_file, header):
    separator = "," if "," in header else " "
    table, _ = read_table(write_file(f"{header}\n" + "1,5\n2,3\n4,4\n".replace(",", separator)))
    assert separator.join(table.names) == header


@pytest.mark.parametrize("separator", " \t;")
def test_r_row_names_become_the_first_column(write_file, separator):
    content = '"a","y"\n"1",0.5,"x y"\n"2",1.5,"z"\n"3",2.5,"z"\n'.replace(",", separator)
    table, _ = read_table(write_file(content))
    assert table.names == ("column 1", "a", "y")
    assert table.column("a").tolist() == [0.5, 1.5, 2.5]


@pytest.mark.parametrize("model", ["None", "tree"])
def test_multirow_header_is_rejected(write_file, model):
    content = f",score,score\nmodel,{model},forest\ndataset,,\niris,0.5,0.6\nwine,0.7,0.8\n"
    with pytest.raises(InputError, match="Lines 1 to 3 are a header of several rows"):
        read_table(write_file(content))


@pytest.mark.parametrize("title", ["South", "South,,"])
def test_title_above_a_repeated_header_is_skipped(write_file, title):
    table, notes = read_table(write_file(f"a,b,y\n{BODY}\n{title}\na,b,y\n{BODY}"))
    assert len(table) == 6
    assert "from line 6" in notes[0]


def test_truncated_row_above_a_repeated_header_is_rejected(write_file):
    with pytest.raises(InputError, match=r"Line 5 has 1 cell .* remove that line\."):
        read_table(write_file(f"a,b,y\n{BODY}0.7\na,b,y\n{BODY}"))


@pytest.mark.parametrize(
    ("content", "names", "row_count"),
    [
        (
            "2024-05-01,Oslo,0.5,1200\n2024-05-02,Bern,,45000\n2024-05-03,Oslo,-12.25,7\n",
            ("column 1", "column 2", "column 3", "column 4"),
            3,
        ),
        ("1.5,,\n2.5,1,2\n3.5,2,2\n4,2,1\n", ("column 1", "column 2", "column 3"), 4),
        ("x,s\ny,t\nx,t\ny,s\n", ("column 1", "column 2"), 4),
        ("1,5;2,5\n3,5;4,5\n", ("column 1", "column 2"), 2),
        (" 1.5   2\n10.5   4\n", ("column 1", "column 2"), 2),
        ("cap,gill\ny,t\nx,t\n", ("cap", "gill"), 2),
        ("0,1,2\n0.5,0.1,0.7\n0.2,0.3,0.9\n", ("0", "1", "2"), 2),
        ("data,10,50\na,0.1,0.2\nb,0.3,0.4\n", ("data", "10", "50"), 2),
        ("data,1NN,3NN\na,0.1,0.2\nb,0.3,0.4\n", ("data", "1NN", "3NN"), 2),
        (",A,B\na,0.1,0.2\nb,0.3,0.4\n", ("column 1", "A", "B"), 2),
        ('level\n1.5\n""\n2.5\n', ("level",), 3),
        ('a,b\n1,"two\nlines"\n2,5" disk\n', ("a", "b"), 2),
        ("data,A\nx,1\ny,2\nmean,3\n", ("data", "A"), 3),
    ],
)
def test_header_presence_is_inferred(write_file, content, names, row_count):
    table, _ = read_table(write_file(content))
    assert (table.names, len(table)) == (names, row_count)
