"""Encoding detection and standard input."""

import io
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from streamgauge.data import Reader, ReadOptions, read_table
from streamgauge.tabular.conversion import as_table


@pytest.mark.parametrize(
    "writes",
    [
        [b"at,a\n10:00,1.5\n", b"10:01,2\n10:02,?\n10:0", b"3,4\n"],
        [b"at;a\r\n10:00;1,5\r\n", b"10:01;2\r\n10:02;\r\n10:0", b"3;4\r\n"],
        [b'{"a": 1.5}\n', b'{"a": 2, "new": 1}\n{}\n{"a"', b": 4}\n"],
    ],
)
def test_available_rows_are_yielded_immediately_as_one_chunk(stdin_pipe, writes):
    def read_chunks():
        yield from Reader("-", like=as_table({"a": [0.0]}))

    chunks = read_chunks()
    with ThreadPoolExecutor(1) as executor, stdin_pipe:
        for data, expected in zip(writes, [[1.5], [2, np.nan], [4]], strict=True):
            stdin_pipe.write(data)
            table = executor.submit(next, chunks).result(timeout=20)
            np.testing.assert_array_equal(table.column("a"), expected)
    assert list(chunks) == []


def test_row_truncated_inside_quotes_does_not_block_a_feed(stdin_pipe):
    stdin_pipe.write(b"a,b\n1.5,x\n")
    chunks = iter(Reader("-", ReadOptions(skip_bad_rows=True), like=as_table({"a": [0.0]})))
    next(chunks)
    with ThreadPoolExecutor(1) as executor, stdin_pipe:
        for data, expected in ((b'2.5,"x\n', np.nan), (b'3.5,"x\ny"\n', 3.5)):
            stdin_pipe.write(data)
            table = executor.submit(next, chunks).result(timeout=20)
            np.testing.assert_array_equal(table.column("a"), [expected])


def test_read_table_from_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a b\n1 2\n3 4")))
    assert read_table("-", ReadOptions(separator="space"))[0].values.tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("symbol", "±€é")
def test_encoding_is_detected_from_a_single_symbol(write_file, symbol, encoding):
    table, _ = read_table(write_file(f"a,b\n{symbol},1\n".encode(encoding)))
    assert table.categories == {0: (symbol,)}
