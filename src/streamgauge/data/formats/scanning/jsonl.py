"""A scanner for JSON Lines whose objects are flat and have known keys."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import compiled, inlined
from streamgauge.data.formats.scanning.byte_access import Bytes, get_byte, has_prefix, skip_spaces
from streamgauge.data.formats.scanning.decimals import MINUS, NINE, ZERO, scan_decimal
from streamgauge.data.formats.scanning.interning import StringTable, intern_string
from streamgauge.data.formats.source import CellBlock, DeclaredType, is_sparse
from streamgauge.data.parsing.cells import Cells, EncodedCells
from streamgauge.data.parsing.values import MAX_EXACT_INTEGER, NULL_CELL

# Bit flags for the types of a column's values.
_INVALID, _NULL, _BOOLEAN, _INTEGER, _FLOAT, _STRING = 0, 1, 2, 4, 8, 16
_QUOTE, _BACKSLASH, _LINE_FEED, _POINT, _COLON, _COMMA, _OPEN, _CLOSE = b'"\\\n.:,{}'

_LITERALS = np.frombuffer(b"nulltruefalseNaN", np.uint8)
_LITERAL_OFFSETS = np.array([0, 4, 8, 13, 16])
_LITERAL_VALUES = np.array([np.nan, 1, 0, np.nan])
_LITERAL_TYPES = np.array([_NULL, _BOOLEAN, _BOOLEAN, _FLOAT])


class _Keys(NamedTuple):
    """The quoted keys. That of column ``j`` is ``data[offsets[j] : offsets[j + 1]]``."""

    data: Bytes
    offsets: IntArray


class JsonScanner:
    """Parses chunks whose keys are all in ``names``."""

    def __init__(self, names: Sequence[str]) -> None:
        keys = [json.dumps(n, ensure_ascii=False).encode(errors="surrogatepass") for n in names]
        self.column_count = len(keys)
        self._keys = _Keys(np.frombuffer(b"".join(keys), np.uint8), np.cumsum([0, *map(len, keys)]))

    def scan_chunk(self, content: bytes, line_numbers: range) -> tuple[CellBlock, int] | None:
        """Return the rows and their number of keys, or None if they are irregular or sparse."""
        row_count, column_count = len(line_numbers), self.column_count
        if not (content.endswith(b"\n") and 0 < row_count * column_count <= len(content)):
            return None
        values = np.full((column_count, row_count), np.nan)
        flags, last_rows = np.zeros(column_count, np.int64), np.full(column_count, -1, np.int64)
        table, data = (
            StringTable.create(values.size, column_count),
            np.frombuffer(content, np.uint8),
        )
        cell_count = _scan_rows(data, self._keys, values, flags, last_rows, table)
        present = np.flatnonzero(flags).tolist()
        if cell_count < 0 or is_sparse(row_count, len(present), cell_count):
            return None
        columns: dict[int, Cells] = {j: values[j] for j in present}
        types = {j: _get_declared_type(int(flags[j])) for j in present}
        for j, literals in table.list_strings(content).items():
            if flags[j] & ~(_STRING | _NULL):
                return None
            try:
                strings = msgspec.json.decode(b"[" + b",".join(literals) + b"]")
            except msgspec.DecodeError:
                return None
            if (is_null := np.isnan(values[j])).any():
                values[j, is_null] = len(strings)
                strings.append(NULL_CELL)
            columns[j] = EncodedCells(strings, values[j].astype(np.intp))
        return CellBlock(columns, line_numbers, types), cell_count


def _get_declared_type(flags: int) -> DeclaredType:
    if flags & _STRING:
        return "string"
    return "number" if flags & _FLOAT else "integer" if flags & _INTEGER else "boolean"


@inlined
def _find_key(data: Bytes, position: int, keys: _Keys, j: int) -> int:
    """Return the column of the key at ``position``, searching from column ``j``, or -1."""
    column_count = len(keys.offsets) - 1
    for _ in range(column_count):
        j = j if j < column_count else 0
        if has_prefix(data, position, keys.data, keys.offsets[j], keys.offsets[j + 1]):
            return j
        j += 1
    return -1


@inlined
def _scan_number(data: Bytes, start: int) -> tuple[float, int, int]:
    """Apply the rules in which JSON is stricter than `scan_decimal`."""
    value, stop, is_integer = scan_decimal(data, start, _POINT)
    first = position = start + (get_byte(data, start) == MINUS)
    while ZERO <= get_byte(data, position) <= NINE:
        position += 1
    if (
        value != value
        or position == first
        or (position > first + 1 and get_byte(data, first) == ZERO)
        or (get_byte(data, position) == _POINT and not ZERO <= get_byte(data, position + 1) <= NINE)
        or (is_integer and abs(value) >= MAX_EXACT_INTEGER)
    ):
        return value, stop, _INVALID
    return (value + 0.0, stop, _INTEGER) if is_integer else (value, stop, _FLOAT)  # -0 is 0


@inlined
def _scan_value(data: Bytes, start: int, table: StringTable, j: int) -> tuple[float, int, int]:
    """Return the number or string code at ``start``, the position after it, and its type."""
    first = get_byte(data, start)
    if first == _QUOTE:
        position, is_escaped = start + 1, False
        while is_escaped or get_byte(data, position) != _QUOTE:
            if get_byte(data, position) == _LINE_FEED:
                return np.nan, position, _INVALID
            is_escaped = not is_escaped and get_byte(data, position) == _BACKSLASH
            position += 1
        return float(intern_string(table, j, data, start, position + 1)), position + 1, _STRING
    if first <= NINE:
        return _scan_number(data, start)
    for k in range(len(_LITERAL_VALUES)):
        offset, next_offset = _LITERAL_OFFSETS[k], _LITERAL_OFFSETS[k + 1]
        if has_prefix(data, start, _LITERALS, offset, next_offset):
            return _LITERAL_VALUES[k], start + next_offset - offset, _LITERAL_TYPES[k]
    return np.nan, start, _INVALID


def _scan_rows_uncompiled(
    data: Bytes,
    keys: _Keys,
    values: FloatArray,
    flags: IntArray,
    last_rows: IntArray,
    table: StringTable,
) -> int:
    """Write to ``values[column, row]``. Return the number of keys, or -1 for an irregular line."""
    position = cell_count = 0
    for row in range(values.shape[1]):
        if position == len(data) or get_byte(data, position) != _OPEN:
            return -1
        j = -1
        while j < 0 or get_byte(data, position) == _COMMA:
            position = skip_spaces(data, position + 1)
            j = _find_key(data, position, keys, j + 1)
            if j < 0 or last_rows[j] == row:
                return -1
            position = skip_spaces(data, position + keys.offsets[j + 1] - keys.offsets[j])
            if get_byte(data, position) != _COLON:
                return -1
            value, position, flag = _scan_value(data, skip_spaces(data, position + 1), table, j)
            if flag == _INVALID:
                return -1
            values[j, row], last_rows[j] = value, row
            flags[j] |= flag
            position, cell_count = skip_spaces(data, position), cell_count + 1
        if get_byte(data, position) != _CLOSE:
            return -1
        position = skip_spaces(data, position + 1) + 1
        if get_byte(data, position - 1) != _LINE_FEED:
            return -1
    return cell_count


_scan_rows = compiled(_scan_rows_uncompiled, allocates=False)
