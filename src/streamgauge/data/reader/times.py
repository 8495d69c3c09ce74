"""Reading of a feed's time column, which is attached to each table instead of being a column."""

from collections.abc import Iterable

import numpy as np

from streamgauge.data.formats.source import CellBlock
from streamgauge.data.parsing.options import MISSING_MARKERS, ReadOptions
from streamgauge.data.parsing.values import NULL_CELL, format_cells
from streamgauge.data.reader.open_file import OpenFile
from streamgauge.errors import InputError
from streamgauge.tabular.timestamps import MISSING_TIME, TimeColumn, TimeFormat

_MISSING_CELLS = MISSING_MARKERS | {NULL_CELL, "NaT"}


def mask_missing_times(cells: Iterable[str | None], options: ReadOptions) -> list[str | None]:
    """Return ``cells`` with None for each marker of a missing value."""
    markers = _MISSING_CELLS | set(map(str, options.missing))
    return [None if cell in markers else cell for cell in cells]


def list_time_cells(block: CellBlock, j: int, options: ReadOptions) -> list[str | None]:
    """Return the text of column ``j`` for each row of ``block``, with None for a missing value."""
    cells = mask_missing_times(format_cells(block.get_cells(j)), options)
    if len(cells) == len(block.line_numbers):
        return cells
    by_row = dict(zip(block.get_rows(j), cells, strict=True))
    return list(map(by_row.get, range(len(block.line_numbers))))


def find_time_index(file: OpenFile, time_format: TimeFormat) -> int | None:
    """Return the index of a reference's time column in a feed, or None if it is optional."""
    indices = file.find_indices([time_format.name])
    j = min(indices) if indices else file.source.add_column(str(time_format.name))
    if j is None and time_format.is_required:
        raise InputError(f"The table lacks the time column {time_format.name!r}.")
    return j


def parse_time_cells(
    file: OpenFile, block: CellBlock, j: int, time_format: TimeFormat, options: ReadOptions
) -> TimeColumn:
    """Parse column ``j`` of ``block``, and report the invalid cells as bad rows."""
    cells = list_time_cells(block, j, options)
    try:
        return TimeColumn(time_format, time_format.parse_column(cells))
    except InputError:
        timestamps = []
    for cell, line_number in zip(cells, block.line_numbers, strict=True):
        try:
            timestamps.append(time_format.parse_value(cell))
        except InputError as error:
            timestamps.append(MISSING_TIME)
            message = f"In {file.source.row_label} {line_number}, {error}"
            file.source.bad_rows.report_rows(line_number, message, 1)
    return TimeColumn(time_format, np.array(timestamps))
