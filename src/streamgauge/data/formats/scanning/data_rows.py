"""Scanning of delimited text in which every line is a row of data."""

from dataclasses import replace
from itertools import repeat

import numpy as np

from streamgauge.data.formats.csv_syntax import CsvSyntax
from streamgauge.data.formats.decoding import decode_text
from streamgauge.data.formats.rows import TOTALS_LABEL
from streamgauge.data.formats.scanning.delimited import scan_delimited
from streamgauge.data.formats.source import BlockRequest, CellBlock
from streamgauge.data.parsing.cells import Cells, NumericCells, encode_cells
from streamgauge.data.parsing.values import NUMERIC_MISSING_MARKERS, clean_cells, parse_number


def scan_data_rows(
    chunk: bytes, line_numbers: range, request: BlockRequest, names: list[str], syntax: CsvSyntax
) -> CellBlock | None:
    """Parse ``chunk``, or return None if a line is irregular or `build_block` might skip it."""
    stop, separator = len(chunk), syntax.separator
    while stop and chunk[stop - 1] == ord("\n"):
        stop -= 1
    line_numbers = line_numbers[: len(line_numbers) - (len(chunk) - stop - 1)]
    last_line = decode_text(chunk[chunk.rfind(b"\n", 0, stop) + 1 : stop]).lstrip(separator + ' "')
    if TOTALS_LABEL.match(last_line.lstrip()) or (len(names) == 1 and b"```" in chunk):
        return None
    request = replace(request, missing_markers=request.missing_markers | NUMERIC_MISSING_MARKERS)
    shape = len(line_numbers), len(names)
    columns = scan_delimited(
        chunk, shape, request, separator, has_quotes=syntax.quotes is not False
    )
    if columns is None or _may_have_layout_row(columns, names, shape[0], request.decimal or "."):
        return None
    return CellBlock(columns, line_numbers)


def _may_have_layout_row(
    columns: dict[int, Cells], names: list[str], row_count: int, decimal: str
) -> bool:
    """Return whether the cells of a row are consistent with a blank row or a repeated header."""
    candidates = np.ones(row_count, np.bool_)
    parsed = {j: c.numbers if isinstance(c, NumericCells) else c for j, c in columns.items()}
    # Numeric columns are the cheapest to test.
    for j, cells in sorted(parsed.items(), key=lambda item: not isinstance(item[1], np.ndarray)):
        name = names[j].lstrip("# ")
        if isinstance(cells, np.ndarray):
            number = parse_number(name, decimal)
            candidates &= np.isnan(cells) if number is None else np.isnan(cells) | (cells == number)
        else:
            encoded = encode_cells(cells)
            strings = map(str.lstrip, clean_cells(encoded.strings), repeat("# "))
            candidates &= np.fromiter(map({"", name}.__contains__, strings), np.bool_)[
                encoded.codes
            ]
        if not candidates.any():
            return False
    return True
