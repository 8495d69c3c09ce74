"""Conversion of parsed rows to a block, without repeated headers, titles and totals."""

import re
from itertools import pairwise

from streamgauge.data.formats.header import NumberedRow, is_single_text_cell
from streamgauge.data.formats.source import CellBlock, TableSource
from streamgauge.data.parsing.values import clean_cell

TOTALS_LABEL = re.compile(r"\b((grand )?totals?|sum)\b:?", re.I)


def build_block(rows: list[NumberedRow], source: TableSource, *, is_last: bool) -> CellBlock:
    """Transpose the data rows into a block. Only the last block can end with a totals row."""
    column_count = len(source.names)
    if any(source.names):
        rows = _remove_repeated_headers(rows, source)
    if is_last and _ends_with_totals(rows):
        source.notes.append(f"Skipped the totals in line {rows[-1][0]}.")
        rows = rows[:-1]
    grid = [
        cells if len(cells) == column_count else _resize_row(line_number, cells, source)
        for line_number, cells in rows
    ]
    columns = zip(*grid, strict=True) if grid else [()] * column_count
    return CellBlock(dict(enumerate(columns)), [line_number for line_number, _ in rows])


def is_blank_row(cells: list[str]) -> bool:
    """Return whether a row is empty or is a Markdown code fence."""
    return not any(map(str.strip, cells)) or (len(cells) == 1 and cells[0].startswith("```"))


def matches_header(cells: list[str], names: list[str]) -> bool:
    """Return whether a row has one cell per name, ignoring trailing separators in either."""
    if len(cells) == len(names):
        return True
    has_unmatched = any(map(str.strip, cells[len(names) :])) or any(names[len(cells) :])
    return any(names) and not has_unmatched


def _remove_repeated_headers(rows: list[NumberedRow], source: TableSource) -> list[NumberedRow]:
    """Remove each repeated header, and a title between it and a preceding blank line."""
    names = source.names
    skipped = {line_number for line_number, cells in rows if _is_repeated_header(cells, names)}
    if not skipped:
        return rows
    source.repeated_header_line = source.repeated_header_line or min(skipped)
    titles = {
        line_number
        for (previous_number, _), (line_number, cells) in pairwise(rows)
        if line_number + 1 in skipped
        and previous_number < line_number - 1
        and is_single_text_cell(cells)
    }
    if titles and len(names) > 1:
        source.notes.append(f"Skipped titles above repeated headers, from line {min(titles)}.")
        skipped |= titles
    return [row for row in rows if row[0] not in skipped]


def _is_repeated_header(cells: list[str], names: list[str]) -> bool:
    first_cell = clean_cell(cells[0]) if cells else None
    if first_cell and first_cell[0] == "#":
        return " ".join(map(clean_cell, cells)).lstrip("# ") == " ".join(names).lstrip("# ")
    return first_cell == names[0] and [clean_cell(cell) for cell in cells] == names


def _ends_with_totals(rows: list[NumberedRow]) -> bool:
    if len(rows) < 3:
        return False
    j, label = next(((j, cell) for j, cell in enumerate(rows[-1][1]) if cell.strip()), (0, ""))
    earlier_cells = (cells[j : j + 1] for _, cells in rows[:-1])
    return bool(TOTALS_LABEL.fullmatch(label.strip())) and [label] not in earlier_cells


def _resize_row(line_number: int, cells: list[str], source: TableSource) -> list[str]:
    """Pad or truncate a row to the column count. A malformed row is reported and left blank."""
    column_count = len(source.names)
    if cells and not matches_header(cells, source.names):
        advice = ", or specify --separator" if len(cells) > 1 else ""
        source.bad_rows.report_rows(
            line_number,
            f"Line {line_number} has {len(cells)} cell{'s' * (len(cells) != 1)} but the table has "
            f"{column_count} columns. Correct or remove that line{advice}.",
        )
        cells = []
    return (cells + [""] * column_count)[:column_count]
