"""Parquet files, read with pyarrow."""

import base64
import json
import os
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

lazy import pyarrow as pa
lazy from pyarrow.parquet import ParquetFile

from streamgauge.data.formats.header import check_column_count
from streamgauge.data.formats.parquet_types import Conversion, choose_conversion
from streamgauge.data.formats.source import (
    BLOCK_CELLS,
    SAMPLE_ROWS,
    BlockRequest,
    CellBlock,
    DeclaredType,
    TableSource,
)
from streamgauge.data.parsing.options import ReadOptions
from streamgauge.errors import InputError

_BUFFER_BYTES = 1 << 18  # per column; without a buffer, a whole row group is read at once
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


class ParquetSource(TableSource):
    """A Parquet file, read one block of rows at a time."""

    row_label = "row"
    has_exact_strings = True

    def __init__(self, path: Path, options: ReadOptions, stack: ExitStack) -> None:
        super().__init__(options)
        with _translate_errors():
            self._file = ParquetFile(
                stack.enter_context(pa.OSFile(os.fsencode(path))),
                buffer_size=_BUFFER_BYTES,
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",  # nanoseconds overflow outside 1677 to 2262
            )
            schema = self._file.schema_arrow  # converted from the Parquet schema on each access
            self._stored_names = names = schema.names
            check_column_count(len(names))
            metadata = self._file.metadata.metadata or {}
            conversions = _choose_conversions(self._file, schema, metadata.get(b"ARROW:schema"))
        index_names, pandas_types = _parse_pandas_metadata(metadata.get(b"pandas"))
        # pandas stores its index last, where it would become the default target. Move it first.
        index_names += filter(_UNNAMED_INDEX.fullmatch, names)
        order = sorted(range(len(names)), key=lambda j: names[j] not in index_names)
        self.names = ["" if _UNNAMED_INDEX.fullmatch(names[j]) else names[j].strip() for j in order]
        self._stored_indices = order
        self._converters = [conversions[j].convert for j in order]
        self._types = {
            index: pandas_types.get(names[j], conversions[j].declared_type)
            for index, j in enumerate(order)
        }
        with closing(self._read_blocks(range(len(names)), 0, SAMPLE_ROWS)) as blocks:
            empty_block = CellBlock(dict.fromkeys(self._types, ()), (), self._types)
            self.first_block = next(blocks, empty_block)

    def read_remaining_blocks(
        self, get_request: Callable[[], BlockRequest]
    ) -> Generator[CellBlock]:
        columns = get_request().columns
        if self._file.metadata.num_rows > SAMPLE_ROWS:
            block_rows = max(SAMPLE_ROWS, BLOCK_CELLS // len(columns))
            yield from self._read_blocks(columns, SAMPLE_ROWS, block_rows)

    def _read_blocks(
        self, columns: Sequence[int], start: int, block_rows: int
    ) -> Generator[CellBlock]:
        """Yield the rows from index ``start``, in blocks of at most ``block_rows``."""
        names = self._stored_names
        is_unique = len(set(names)) == len(names)  # pyarrow selects columns only by name
        keys = [names[i] if is_unique else i for i in (self._stored_indices[j] for j in columns)]
        with _translate_errors():
            batches = self._file.iter_batches(
                block_rows, columns=keys if is_unique else None, use_threads=False
            )
            for first_row, table in _group_batches(batches, start, block_rows):
                cells = {
                    j: self._converters[j](table.column(key).combine_chunks())
                    for j, key in zip(columns, keys, strict=True)
                }
                row_numbers = range(first_row + 1, first_row + 1 + len(table))
                yield CellBlock(cells, row_numbers, self._types)


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"The file cannot be read as Parquet: {cause}") from None


def _group_batches(batches: Iterator[Any], start: int, row_count: int) -> Iterator[tuple[int, Any]]:
    """Yield tables of up to ``row_count`` rows from index ``start``, each with its first index.

    A file with a dictionary column ends a batch at each row group, however small that is.
    """
    pending: list[Any] = []
    stop = 0
    for batch in batches:
        pending.append(batch.slice(max(start - stop, 0)))
        stop += len(batch)
        if stop - start >= row_count:
            table = pa.Table.from_batches(pending)
            yield start, table.slice(0, row_count)
            pending, start = table.slice(row_count).to_batches(), start + row_count
    if stop > start:
        yield start, pa.Table.from_batches(pending)


def _choose_conversions(file: Any, schema: Any, encoded_schema: bytes | None) -> list[Conversion]:
    """Return each column's conversion. ``encoded_schema`` has the writer's Arrow types."""
    types = written_types = schema.types
    if encoded_schema:
        # pyarrow restores a dictionary type only if its values are strings.
        written_types = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(encoded_schema))).types
    if len(written_types) != len(types):
        written_types = types
    interval_names = {leaf.path for leaf in file.schema if leaf.converted_type == "INTERVAL"}
    return [
        choose_conversion(data_type, pa.types.is_dictionary(written), name in interval_names)
        for name, data_type, written in zip(schema.names, types, written_types, strict=True)
    ]


def _parse_pandas_metadata(encoded: bytes | None) -> tuple[list[Any], dict[str, DeclaredType]]:
    """Return the names of the index columns, and the types that only pandas records."""
    try:
        metadata = json.loads(encoded or b"")
        periods = (c for c in metadata["columns"] if str(c["numpy_type"]).startswith("period["))
        return list(metadata["index_columns"]), {c["field_name"]: "time" for c in periods}
    except LookupError, TypeError, ValueError, RecursionError:  # not written by pandas
        return [], {}
