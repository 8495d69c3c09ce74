"""Reading files

The reader infers column types, validates each cell and returns matrices; a dataset is also hashed
and written to a temporary file. The peers only parse.
"""

import tempfile
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from river import stream

from benchmarks.timing import Timing, measure_seconds, prepare_python_process
from streamgauge.data import Reader, read_dataset, read_table

ROW_COUNT = 500_000
FILES = [  # workload, file name, rows, columns
    ("CSV", "plain.csv", ROW_COUNT, 20),
    ("CSV with times, text and missing values", "mixed.csv", ROW_COUNT, 20),
    ("CSV", "narrow.csv", 2_000_000, 3),
    ("CSV", "wide.csv", 10_000, 500),
    ("CSV", "medium.csv", 20_000, 12),
    ("CSV", "small.csv", 100, 10),
    ("CSV with identifiers and many categories", "text.csv", 300_000, 6),
    ("Gzipped CSV", "compressed.csv.gz", 100_000, 20),
    ("Parquet", "plain.parquet", ROW_COUNT, 20),
    ("Parquet with times, text and missing values", "mixed.parquet", ROW_COUNT, 20),
    ("JSON Lines", "plain.jsonl", 100_000, 20),
    ("JSON Lines with times, text and missing values", "mixed.jsonl", 100_000, 20),
]
INTERFACES = {
    "in chunks": lambda path: consume_iterator(Reader(path, features=True)),
    "as a table": partial(read_table, features=True),
    "as a dataset": read_dataset,
}
READER_PIPE_SCRIPT = "from streamgauge.data import Reader\nfor chunk in Reader('-'): pass"
PANDAS_PIPE_SCRIPT = (
    "import sys, pandas\nfor chunk in pandas.read_csv(sys.stdin, chunksize=50_000): pass"
)


def write_random_table(path, row_count, column_count, *, is_mixed=False):
    """Write random numbers. With ``is_mixed``, include timestamps, text and missing values."""
    columns = [f"round(random() * 10 - 5, 6) AS x{j}" for j in range(column_count)]
    if is_mixed:
        columns[:3] = [
            "TIMESTAMP '2024-01-01' + to_seconds(range) AS time",
            "'site ' || range % 12 AS site",
            "CASE WHEN random() > 0.1 THEN round(random(), 6) END AS incomplete",
        ]
    if path.stem == "text":
        columns[:4] = [
            "'u' || md5(range::VARCHAR)[:12] AS id",
            *(f"'name ' || hash(range + {n}) % {n} AS one_of_{n}" for n in (3, 200, 5000)),
        ]
    duckdb.execute(f"COPY (SELECT {', '.join(columns)} FROM range({row_count})) TO '{path}'")
    return path


def consume_iterator(chunks):
    for _ in chunks:
        pass


def read_with_duckdb(path):
    """Load the whole file into a matrix by the fastest available method."""
    columns = duckdb.sql(f"FROM '{path}'").fetchnumpy().values()
    return np.column_stack([column for column in columns if column.dtype.kind == "f"])


def compare_times(workload, peer, read_streamgauge, read_peer, row_count):
    seconds = (measure_seconds(read, per=row_count) for read in (read_streamgauge, read_peer))
    return Timing(workload, peer, *seconds)


def run():
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        for workload, file_name, row_count, column_count in FILES:
            path = write_random_table(
                directory / file_name, row_count, column_count, is_mixed="mixed" in file_name
            )
            is_csv = ".csv" in path.suffixes
            peer = "pandas.read_csv" if is_csv else "DuckDB, whole file"
            peer_seconds = measure_seconds(
                partial(pd.read_csv if is_csv else read_with_duckdb, path), per=row_count
            )
            for interface, read in INTERFACES.items():
                yield Timing(
                    f"{workload}, {row_count:,} x {column_count}, {interface}",
                    peer,
                    measure_seconds(partial(read, path), per=row_count),
                    peer_seconds,
                    target=1,
                )

        plain_path = directory / "plain.csv"
        compressed_path, converters = (
            directory / "compressed.csv.gz",
            {f"x{j}": float for j in range(20)},
        )
        yield compare_times(
            "Gzipped CSV, 100,000 x 20, whole",
            "River's iter_csv",
            lambda: read_table(compressed_path),
            lambda: consume_iterator(stream.iter_csv(compressed_path, converters=converters)),
            100_000,
        )
        content = plain_path.read_bytes()
        yield compare_times(
            "CSV through a pipe, 500,000 x 20, whole process",
            "pandas.read_csv in chunks",
            prepare_python_process("-c", READER_PIPE_SCRIPT, input=content),
            prepare_python_process("-c", PANDAS_PIPE_SCRIPT, input=content),
            ROW_COUNT,
        )
