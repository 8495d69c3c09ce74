"""Fixtures for reading files and standard input."""

import os
import sys

import pytest

from streamgauge.data import spool
from streamgauge.data.formats import delimited, parquet, source, text


@pytest.fixture
def small_chunks(monkeypatch):
    """Read small files like large ones. Returns whether each scan of delimited text succeeded."""
    monkeypatch.setattr(text, "CHUNK_BYTES", 40_000)
    monkeypatch.setattr(text, "_HEAD_BYTES", 10_000)
    monkeypatch.setattr(source, "MIN_SCANNED_INPUT_LENGTH", 0)
    monkeypatch.setattr(delimited, "MIN_SCANNED_CHUNK_LENGTH", 0)
    monkeypatch.setattr(parquet, "BLOCK_CELLS", 1)
    monkeypatch.setattr(spool, "MAX_MEMORY_BYTES", 1000)
    successes, parse = [], delimited.scan_data_rows

    def record_parse(*arguments):
        block = parse(*arguments)
        successes.append(block is not None)
        return block

    monkeypatch.setattr(delimited, "scan_data_rows", record_parse)
    return successes


@pytest.fixture
def stdin_pipe(monkeypatch):
    """The write end of a pipe that replaces standard input."""
    read_fd, write_fd = os.pipe()
    with os.fdopen(read_fd) as stdin, os.fdopen(write_fd, "wb", buffering=0) as writer:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield writer


@pytest.fixture
def write_file(tmp_path):
    """A function that writes text or bytes to a temporary file and returns its path."""

    def write_content(content, name="file.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content
