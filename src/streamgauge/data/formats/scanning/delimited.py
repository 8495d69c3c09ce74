"""A scanner for delimited text that has one row per line."""

import csv
from collections.abc import Set
from functools import partial

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import compiled, inlined, not_inlined
from streamgauge.data.formats.decoding import decode_text
from streamgauge.data.formats.scanning.byte_access import Bytes, get_byte, skip_spaces, slice_bytes
from streamgauge.data.formats.scanning.decimals import ZERO, scan_decimal
from streamgauge.data.formats.scanning.interning import StringTable, intern_string
from streamgauge.data.formats.source import BlockRequest
from streamgauge.data.parsing.cells import Cells, EncodedCells, NumericCells
from streamgauge.data.parsing.values import MAX_EXACT_DIGITS

_SKIPPED, _TEXT, _NUMBER = range(3)
_QUOTE, _LINE_FEED = b'"\n'
_NO_BYTE = -1
_MAX_MARKER_COUNT = 16  # a numeric column with this many distinct other cells is read as strings


def scan_delimited(
    content: bytes,
    shape: tuple[int, int],
    request: BlockRequest,
    separator: str = ",",
    *,
    has_quotes: bool = True,
) -> dict[int, Cells] | None:
    """Return the requested columns of the first ``shape[0]`` lines, or None if any is irregular.

    A numeric column is returned as strings if it has a cell that is neither a plain number nor one
    of ``request.missing_markers``. Otherwise it is an array or, with ``request.keeps_text``,
    `NumericCells`.
    """
    row_count, column_count = shape
    is_supported = separator.isascii() and not separator.isalnum() and separator not in ' "+-.'
    if not (is_supported and content.endswith(b"\n") and row_count * column_count <= len(content)):
        return None
    kinds = np.full(column_count, _SKIPPED, np.int64)
    kinds[request.columns] = [
        _NUMBER if j in request.numeric_columns else _TEXT for j in request.columns
    ]
    offsets = np.empty((row_count if request.keeps_text else 0, column_count + 1), np.int32)
    is_integer = np.ones(column_count, np.bool_)
    mark = _NO_BYTE if request.decimal in (None, separator) else ord(request.decimal or ".")
    syntax = ord(separator), _QUOTE if has_quotes else _NO_BYTE, mark, csv.field_size_limit()
    data, values = np.frombuffer(content, np.uint8), np.empty((column_count, row_count))
    while True:
        capacity = row_count * int((kinds == _TEXT).sum()) + _MAX_MARKER_COUNT * column_count
        table = StringTable.create(capacity, column_count)
        if not _scan_rows(data, syntax, kinds, values, table, offsets, is_integer):
            return None
        strings = {j: _decode_cells(c, has_quotes) for j, c in table.list_strings(content).items()}
        if not (irregular := _find_irregular_columns(strings, kinds, request.missing_markers)):
            break
        kinds[irregular] = _TEXT
    columns: dict[int, Cells] = {}
    for j in request.columns:
        if kinds[j] == _TEXT:
            columns[j] = EncodedCells(strings[j], values[j].astype(np.intp))
        elif request.keeps_text:
            get_text = partial(_read_cells, content, offsets[:, j : j + 2], has_quotes)
            columns[j] = NumericCells(values[j], bool(is_integer[j]), get_text)
        else:
            columns[j] = values[j]
    return columns


def _read_cells(
    content: bytes, offsets: NDArray[np.int32], has_quotes: bool, rows: slice
) -> list[str]:
    """Return the text of ``rows``. ``offsets`` has the starts of each cell and of the next one."""
    cells = slice_bytes(content, offsets[rows, 0], offsets[rows, 1] - 1)
    return _decode_cells([cell.lstrip(b" ") for cell in cells], has_quotes) if cells else []


def _find_irregular_columns(
    strings: dict[int, list[str]], kinds: IntArray, markers: Set[str]
) -> list[int]:
    return [
        j
        for j, cells in strings.items()
        if kinds[j] == _NUMBER and (len(cells) >= _MAX_MARKER_COUNT or not markers >= {*cells})
    ]


def _decode_cells(cells: list[bytes], has_quotes: bool) -> list[str]:
    text = decode_text(b"\n".join(cells))
    if not (has_quotes and '"' in text):
        return text.split("\n")
    return [s[1:-1].replace('""', '"') if s[:1] == '"' else s for s in text.split("\n")]


@inlined
def _find_cell_stop(data: Bytes, position: int, separator: int, quote: int) -> int:
    """Return the position after the cell at ``position``, or -1 if its quote is not closed."""
    if get_byte(data, position) != quote:
        while get_byte(data, position) != separator and get_byte(data, position) != _LINE_FEED:
            position += 1
        return position
    while get_byte(data, position) == quote:  # a doubled quote continues the cell
        position += 1
        while get_byte(data, position) != quote:
            if get_byte(data, position) == _LINE_FEED:
                return -1
            position += 1
        position += 1
    return position


@not_inlined
def _scan_enclosed_number(data: Bytes, start: int, stop: int, quote: int, mark: int) -> float:
    """Return the number in ``data[start:stop]``, in quotes or before spaces, or else NaN."""
    is_quoted = get_byte(data, start) == quote
    value, position, _ = scan_decimal(data, start + is_quoted, mark)
    return value if (position + 1 if is_quoted else skip_spaces(data, position)) == stop else np.nan


def _scan_rows_uncompiled(
    data: Bytes,
    syntax: tuple[int, int, int, int],
    kinds: IntArray,
    values: FloatArray,
    table: StringTable,
    offsets: NDArray[np.int32],
    is_integer: NDArray[np.bool_],
) -> bool:
    """Write numbers and string codes to ``values[column, row]``. Return whether rows are regular.

    In a numeric column, any other cell is written as NaN, and the first few are added to ``table``.
    If ``offsets`` has rows, also write the start of each cell and of the next line to them, and
    clear ``is_integer`` as `NumericCells` defines it.
    """
    separator, quote, mark, max_cell_length = syntax
    column_count, row_count = values.shape
    position, keeps_text = 0, len(offsets) > 0
    for row in range(row_count):
        if position == len(data):
            return False
        for j in range(column_count):
            terminator = separator if j < column_count - 1 else _LINE_FEED
            kind, start, value, is_digits = kinds[j], position, np.nan, False
            if kind == _NUMBER:
                value, position, is_digits = scan_decimal(data, start, mark)
            if value != value or get_byte(data, position) != terminator:
                text_start, value, is_digits = skip_spaces(data, start), np.nan, False
                position = _find_cell_stop(data, text_start, separator, quote)
                if position < 0 or get_byte(data, position) != terminator:
                    return False
                if kind == _NUMBER:
                    value = _scan_enclosed_number(data, text_start, position, quote, mark)
                is_marker = kind == _NUMBER and value != value
                if kind == _TEXT or (is_marker and table.counts[j] < _MAX_MARKER_COUNT):
                    code = intern_string(table, j, data, text_start, position)
                    value = np.nan if is_marker else code
            if position - start > max_cell_length:
                return False
            if kind != _SKIPPED:
                values[j, row] = value
            if keeps_text:
                offsets[row, j], offsets[row, j + 1] = start, position + 1
                max_length = 1 if get_byte(data, start) == ZERO else MAX_EXACT_DIGITS
                is_integer[j] &= value != value or (is_digits and position - start <= max_length)
            position += 1
    return True


_scan_rows = compiled(_scan_rows_uncompiled, allocates=False)
