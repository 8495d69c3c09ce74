"""Detection of the header in the first rows of delimited text or a workbook sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from operator import itemgetter

from streamgauge.data.parsing.column_types import infer_unit
from streamgauge.data.parsing.values import (
    BOOLEAN_VALUES,
    NUMERIC_MISSING_MARKERS,
    clean_cell,
    clean_cells,
    is_date,
    is_number,
    normalize_number,
    split_unit,
)
from streamgauge.errors import InputError, NoRowsError

NumberedRow = tuple[int, list[str]]
"""A line number and its cells. A malformed row that has been reported has no cells."""

MAX_COLUMNS = 20_000
HEADER_SEARCH_ROWS = 200
"""The number of initial rows that are searched for the header."""

COMMENT = re.compile(r"#+( |\w+:)")  # does not match a column name such as '#' or '#attr'

_HORIZONTAL_RULE = re.compile(r"[-–—:=]+")
_NUMBERED_HEADING = re.compile(r"\(\d\d?\)")  # more likely a name than an accounting negative


def check_column_count(column_count: int, limit: int = MAX_COLUMNS) -> None:
    """Raise `InputError` if ``column_count`` exceeds ``limit``."""
    if column_count > limit:
        raise InputError(f"The table has {column_count:,} columns, but the limit is {limit:,}.")


def split_header(
    rows: list[NumberedRow], has_header: bool | None, notes: list[str]
) -> tuple[list[str], list[NumberedRow]]:
    """Return the column names (all ``""`` without a header) and the data rows.

    ``has_header`` is inferred if it is None. Assumptions are appended to ``notes``.
    """
    if not rows:
        raise NoRowsError("The input is empty.")
    check_column_count(max(len(cells) for _, cells in rows))
    grid = [clean_cells(cells) for _, cells in rows[:HEADER_SEARCH_ROWS]]
    row_lengths = Counter(len(cells) for cells in reversed(grid) if cells)
    column_count = max(row_lengths, key=row_lengths.__getitem__, default=1)
    body = [cells for cells in grid[len(grid) // 2 :] if len(cells) == column_count]
    body_columns = list(zip(*body, strict=True))
    units = {
        j: unit
        for j, column in enumerate(body_columns)
        if (unit := _infer_column_unit(column)) is not None
    }
    data_index = next(
        (i for i, cells in enumerate(grid) if _is_data_row(cells, column_count, units)), None
    )
    if data_index is not None:
        _check_single_row_header(grid[:data_index], rows)
    start = _find_table_start(grid, data_index, body_columns, has_header)

    line_number = rows[start][0]
    if has_header is None:
        has_header = _is_header(grid[start], grid[start + 1 :], is_like_data=start == data_index)
        if has_header is None or (start and not has_header):
            raise InputError(
                f"Line {line_number} could be the header or data. Pass --header or --no-header"
                + (", or specify --separator." if start else ".")
            )
    if start:
        notes.append(f"Skipped the lines above the table, which starts at line {line_number}.")
    if not has_header:
        notes.append("The first row is data, so the columns are named 'column 1', 'column 2', ...")
        return [""] * column_count, rows[start:]
    if not (names := grid[start]):
        raise InputError(
            f"Line {line_number} is malformed, and --skip-bad-rows cannot skip the header. "
            "Correct it, or pass --no-quotes or --no-header."
        )
    # Above integers, "# " is part of the name, as in '# of rooms'.
    if not any(cells[0].replace(",", "").isdigit() for cells in body):
        names[0] = names[0].removeprefix("# ").lstrip()
    has_rule = len(grid) > start + 1 and _is_horizontal_rule(grid[start + 1], grid[start + 2 :])
    if has_rule:
        notes.append(f"Skipped the rule below the header, in line {rows[start + 1][0]}.")
    return names, rows[start + 1 + has_rule :]


def _is_horizontal_rule(cells: list[str], later_rows: list[list[str]]) -> bool:
    """Return whether a row consists of dashes that are not values of its columns."""
    if not _HORIZONTAL_RULE.fullmatch("".join(cells)):
        return False
    recurs = any(a and a == b for row in later_rows for a, b in zip(cells, row, strict=False))
    return not (recurs and max(map(len, cells)) == 1)


def is_single_text_cell(cells: list[str]) -> bool:
    """Return whether the first cell is text and all other cells are blank."""
    return bool(cells) and _is_text(clean_cell(cells[0])) and not any(map(str.strip, cells[1:]))


def _find_table_start(
    grid: list[list[str]],
    data_index: int | None,
    body_columns: Sequence[Sequence[str]],
    has_header: bool | None,
) -> int:
    """Return the index of the table's first row.

    A header is the row with the most text cells among the mostly filled rows above ``data_index``,
    the first row that looks like data.
    """
    filled_count = sum(map(any, body_columns))
    candidates = [
        i for i, cells in enumerate(grid[:data_index]) if _is_mostly_filled(cells, filled_count)
    ]
    if data_index is None:
        return min(candidates, default=0)
    comments = [i for i in candidates if grid[i] and COMMENT.match(grid[i][0])]
    candidates = [i for i in candidates if i not in comments]
    if has_header is False:
        return min(candidates, default=data_index)
    # numpy.savetxt writes the header as a comment. Accept one only if there is no other header.
    if not any(all(map(_is_text, filter(None, grid[i]))) for i in candidates):
        full_width_comments = [
            i
            for i in comments
            if len(grid[i]) == len(body_columns) or sum(map(bool, grid[i])) == filled_count
        ]
        candidates = full_width_comments[-1:] + candidates
    return max(candidates, key=lambda i: sum(map(_is_text, grid[i])), default=data_index)


def _is_text(cell: str) -> bool:
    """Return whether a cell is not missing, a number, a date or a boolean."""
    if is_number(cell):  # fast path
        return False
    cell = cell if _NUMBERED_HEADING.fullmatch(cell) else normalize_number(cell)[0]
    return not (
        cell in NUMERIC_MISSING_MARKERS
        or is_number(cell)
        or is_date(cell)
        or cell.lower() in BOOLEAN_VALUES
    )


def _infer_column_unit(column: Sequence[str]) -> str | None:
    """Return the unit of a numeric or date column ("" if it has none), or None for text."""
    present = [cell for cell in column if cell not in NUMERIC_MISSING_MARKERS][:15]
    if not present:
        return None
    unit = infer_unit(present)
    return "" if unit == "" or 2 * sum(map(is_date, present)) > len(present) else unit


def _is_mostly_filled(cells: list[str], filled_count: int) -> bool:
    """The first cell always counts as filled, because an index column is often unnamed."""
    return 2 * (1 + sum(map(bool, cells[1:]))) > filled_count


def _is_data_row(cells: list[str], column_count: int, units: dict[int, str]) -> bool:
    """Return whether a row has numbers or dates in the columns that are the keys of ``units``."""
    if len(cells) != column_count:
        return False
    present = [
        (cells[j], unit) for j, unit in units.items() if cells[j] not in NUMERIC_MISSING_MARKERS
    ]
    return bool(present) and all(
        not _is_text(cell) or (unit and split_unit(normalize_number(cell)[0])[1] == unit)
        for cell, unit in present
    )


def _is_header(cells: list[str], later_rows: list[list[str]], *, is_like_data: bool) -> bool | None:
    """Return whether the table's first row is a header, or None if that is ambiguous.

    ``is_like_data`` means that the row has numbers in all numeric columns.
    """
    later_rows = [row for row in later_rows if len(row) == len(cells) and row != cells]
    text_columns = [j for j, cell in enumerate(cells) if _is_text(cell)]
    recurring_count = sum(cells[j] in map(itemgetter(j), later_rows) for j in text_columns)
    if recurring_count and (is_like_data or 2 * recurring_count > len(text_columns)):
        return False
    numbers = {j: cell for j, cell in enumerate(cells) if is_number(cell)}
    if not is_like_data and len(numbers) <= len(text_columns):
        return True
    # Numeric names, such as years or pandas' 0, 1, 2, are increasing integers above non-integers.
    integers = [int(cell) for cell in numbers.values() if cell.isdecimal() and len(cell) < 10]
    is_increasing = len(integers) == len(numbers) > 1 and integers == sorted(set(integers))
    float_count = sum(
        all(not row[j].lstrip("-").isdigit() for row in later_rows[:9]) for j in numbers
    )
    if is_increasing and later_rows and (not is_like_data or float_count + len(text_columns) > 2):
        return True
    is_range = is_increasing and integers == list(range(len(integers)))
    return None if text_columns or (is_range and len(integers) + float_count > 2) else False


def _check_single_row_header(header_rows: list[list[str]], rows: list[NumberedRow]) -> None:
    """Reject a pandas MultiIndex header: one row per column level and one for the index name."""
    if len(header_rows) < 3 or not is_single_text_cell(header_rows[-1]):
        return
    groups = header_rows[0][1:]
    if all(groups) and len(set(groups)) < len(groups):
        raise InputError(
            f"Lines {rows[0][0]} to {rows[len(header_rows) - 1][0]} are a header of several rows. "
            f"Replace them with one row that starts with {header_rows[-1][0]!r}. In pandas, pass "
            "pivot_table one name as values, not a list."
        )
