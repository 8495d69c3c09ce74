"""The rows before a malformed row are yielded, whatever is wrong with it and wherever it is."""

import gzip

import pytest

import streamgauge as sg
from streamgauge.data import Reader
from streamgauge.data.formats import text
from streamgauge.tabular.conversion import as_table

TEMPLATE = as_table({"a": [0.5], "b": [0.5]})
FORMATS = {
    "csv": ("a,b,\u00e9\n".encode(), b"%d.5,1,x\n"),
    "jsonl": (b"\n", '{"a": %d.5, "b": 1, "\u00e9": 0}\n'.encode()),
    "arff": (b"@relation r\n@attribute a real\n@attribute b real\n@data\n", b"%d.5,1\n"),
}


def read_until_error(path):
    values = []
    with pytest.raises(sg.InputError) as error:  # noqa: PT012
        for chunk in Reader(path, like=TEMPLATE):
            values += chunk.values[:, 0].tolist()
    return values, str(error.value)


@pytest.mark.parametrize("row_count", [3, 2500])
@pytest.mark.parametrize(
    ("name", "bad_line"),
    [
        ("csv", b"ERR,1,x\n"),
        ("csv", b"1,ERR,x\nERR,1,x\n"),
        ("csv", b"1,ERR,x\n1,2,3,4,5\n"),
        ("csv", b"1\n"),
        ("csv", b'1,"2,x\n'),
        ("csv", b"1,2,\xff\n"),
        ("jsonl", b'{"a": "ERR"}\n'),
        ("jsonl", b'{"a": 1,\n'),
        ("jsonl", b'{"a": "\xff"}\n'),
        ("arff", b"1,2,3\n"),
    ],
)
def test_rows_before_a_bad_line(tmp_path, name, bad_line, row_count):
    header, line = FORMATS[name]
    valid = header + b"".join(line % index for index in range(row_count))
    (tmp_path / "feed").write_bytes(valid + bad_line + line % 0 * 5)
    values, message = read_until_error(tmp_path / "feed")
    assert values == [index + 0.5 for index in range(row_count)]
    assert f"line {len(valid.splitlines()) + 1}" in message.lower()


@pytest.mark.parametrize("bad_line", [b"1,2,\xff\n", b"1" * 9000 + b"\n"], ids=["byte", "length"])
def test_chunks_that_were_read_ahead_are_yielded(tmp_path, monkeypatch, bad_line):
    for name in ("CHUNK_BYTES", "_HEAD_BYTES", "MAX_LINE_LENGTH"):
        monkeypatch.setattr(text, name, 2000)
    header, line = FORMATS["csv"]
    (tmp_path / "feed").write_bytes(header + line % 0 * 5000 + bad_line + line % 0)
    values, message = read_until_error(tmp_path / "feed")
    assert (len(values), "Line 5002" in message) == (5000, True)


def test_rows_of_a_truncated_gzip_file(tmp_path):
    header, line = FORMATS["csv"]
    content = gzip.compress(header + b"".join(line % index for index in range(5000)))
    (tmp_path / "feed").write_bytes(content[: len(content) // 2])
    values, message = read_until_error(tmp_path / "feed")
    assert values == [index + 0.5 for index in range(max(len(values), 2000))]
    assert "truncated" in message
