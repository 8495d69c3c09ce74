"""JSON Lines: one object per line."""

from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, Protocol

import numpy as np

from streamgauge.data.formats.decoding import encode_text
from streamgauge.data.formats.json_records import JsonRecord, parse_records
from streamgauge.data.formats.source import (
    MAX_SPARSE_COLUMNS,
    BlockRequest,
    CellBlock,
    DeclaredType,
    TableSource,
    is_sparse,
)
from streamgauge.data.parsing.cells import Cells
from streamgauge.data.parsing.options import ReadOptions
from streamgauge.data.parsing.values import MAX_EXACT_INTEGER, NULL_CELL, format_cell
from streamgauge.errors import InputError
lazy from streamgauge.data.formats.scanning.jsonl import JsonScanner

_MAX_SCANNED_COLUMNS = 1000  # the scanner searches the keys linearly


class LineInput(Protocol):
    """Chunks of complete lines, as from `TextInput`. ``line_number`` is that of the next line."""

    line_number: int

    def read_head(self) -> str:
        """Read the first lines."""

    def read_chunk(self) -> str:
        """Read the next lines. Return ``""`` at the end of the input."""


class JsonLinesSource(TableSource):
    """Records whose keys are the columns. An absent key is a missing value."""

    is_open = True
    has_exact_strings = True

    def __init__(self, text: LineInput, options: ReadOptions) -> None:
        super().__init__(options)
        self.names = []
        self._text, self._index_by_name = text, dict[str, int]()
        self._is_closed = False
        self._scanner: JsonScanner | None = None
        self.first_block = self._parse_chunk(text.line_number, text.read_head())

    def add_column(self, name: str) -> int:
        if name not in self._index_by_name:
            self._index_by_name[name] = len(self.names)
            self.names.append(name)
        return self._index_by_name[name]

    def read_remaining_blocks(
        self, get_request: Callable[[], BlockRequest]
    ) -> Generator[CellBlock]:
        self._is_closed = not get_request().reads_new_columns
        while True:
            first_line, chunk = self._text.line_number, self._text.read_chunk()
            if not chunk:
                return
            line_numbers = range(first_line, self._text.line_number)
            block = self._scan_chunk(chunk, line_numbers) if self.should_scan(chunk) else None
            yield block or self._parse_chunk(first_line, chunk)

    def _scan_chunk(self, chunk: str, line_numbers: range) -> CellBlock | None:
        """Fast path. Return None if ``chunk`` has a new key, or needs `parse_records`."""
        if len(self.names) > _MAX_SCANNED_COLUMNS:
            return None
        if self._scanner is None or self._scanner.column_count < len(self.names):
            self._scanner = JsonScanner(self.names)
        content = encode_text(chunk)
        if (result := self._scanner.scan_chunk(content, line_numbers)) is None:
            return None
        block, cell_count = result
        self.has_absent_keys |= cell_count < len(line_numbers) * len(self.names)
        return block

    def _parse_chunk(self, first_line: int, chunk: str) -> CellBlock:
        records, line_numbers = parse_records(first_line, chunk, self.bad_rows)
        keys = dict.fromkeys(chain.from_iterable(records))
        had_columns, cell_count = bool(self.names), sum(map(len, records))
        if records and not had_columns:
            self.nullable_names = tuple(k for k, v in records[0].items() if v is None or v != v)
        for key in [key for key in keys if key not in self._index_by_name]:
            self.has_absent_keys |= had_columns
            if len(self.names) < MAX_SPARSE_COLUMNS:
                self.add_column(key)
            elif self._is_closed:  # the key would be ignored anyway
                del keys[key]
            else:
                line_number = next(
                    n for n, r in zip(line_numbers, records, strict=True) if key in r
                )
                raise InputError(
                    f"The key {key[:60]!r} in line {line_number} exceeds the limit of "
                    f"{MAX_SPARSE_COLUMNS:,} distinct keys. Write identifiers as values, not keys."
                )
        self.has_absent_keys |= cell_count < len(records) * len(self.names)
        if is_sparse(len(records), len(keys), cell_count):
            return self._build_sparse_block(records, line_numbers)
        columns, types = {}, {}
        for key in keys:
            j = self._index_by_name[key]
            columns[j], types[j] = _convert_values([record.get(key) for record in records])
        return CellBlock(columns, line_numbers, types)

    def _build_sparse_block(
        self, records: list[JsonRecord], line_numbers: Sequence[int]
    ) -> CellBlock:
        rows_by_key = defaultdict(list)
        for index, record in enumerate(records):
            for key in record:
                rows_by_key[key].append(index)
        columns, types, row_indices = {}, {}, {}
        for key, rows in rows_by_key.items():
            if (j := self._index_by_name.get(key)) is not None:
                columns[j], types[j] = _convert_values([records[index][key] for index in rows])
                row_indices[j] = rows
        return CellBlock(columns, line_numbers, types, row_indices)


def _convert_values(values: list[Any]) -> tuple[Cells, DeclaredType | None]:
    """Return the cells of one column, and its type unless the values have several."""
    types = set(map(type, values)) - {type(None)}
    declared: DeclaredType | None = "string" if types == {str} else None
    if types <= {int, float, bool}:
        declared = "number" if float in types else "integer" if int in types else "boolean"
        with suppress(OverflowError):
            numbers = np.array(values, dtype=np.float64)
            # Large integers remain strings, because rounding could merge identifiers.
            if declared != "integer" or not (abs(numbers) >= MAX_EXACT_INTEGER).any():
                return numbers, declared
    if declared == "string":
        return [NULL_CELL if value is None else value for value in values], declared
    return [NULL_CELL if v is None or v != v else format_cell(v) for v in values], declared
