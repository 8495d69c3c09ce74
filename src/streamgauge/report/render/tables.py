"""Report tables, and their export to CSV and Markdown with all text escaped."""

import csv
import io
import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from streamgauge.escaping import (
    escape_csv_text,
    escape_single_line,
    wrap_text,
)

_MIN_HEADER_WIDTH, MAX_TEXT_WIDTH = 14, 24  # in characters


@dataclass(frozen=True)
class NumberCell:
    """A number that is displayed with a fixed precision. CSV has its full precision.

    Parameters
    ----------
    value
        The number, such as a mean score.
    decimals
        The number of decimals, or None for scientific notation.
    deviation
        The standard deviation, which is displayed after a plus-minus sign.
    """

    value: float
    decimals: int | None
    deviation: float | None = None

    def __str__(self) -> str:
        format_spec = ".2e" if self.decimals is None else f"z,.{self.decimals}f"
        numbers = [self.value] if self.deviation is None else [self.value, self.deviation]
        return " ± ".join(format(number, format_spec) for number in numbers)


Cell = str | int | float | NumberCell | None


@dataclass(frozen=True)
class ReportTable:
    """A table in a report.

    Parameters
    ----------
    name
        The stem of the exported files. It must not come from user input.
    caption
        The text above the table.
    header
        The column names.
    rows
        The values, one sequence per row. None and NaN are displayed as empty cells.
    bold
        The (row, column) indices of the cells to print in bold, such as each dataset's best score.
    footer_row_count
        The number of final rows that summarize the others. CSV omits them.
    """

    name: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    bold: Collection[tuple[int, int]] = ()
    footer_row_count: int = 0

    @property
    def numeric_mask(self) -> list[bool]:
        """For each column, whether it contains numbers and is therefore right-aligned."""
        return [
            any(isinstance(row[j], int | float | NumberCell) for row in self.rows)
            for j in range(len(self.header))
        ]

    @property
    def key_column_count(self) -> int:
        """The number of leading columns that identify a row: two for a pair of names, else one."""
        return 2 if self.numeric_mask[:3] == [False, False, True] else 1

    @property
    def body_row_count(self) -> int:
        """The number of rows above the footer."""
        return len(self.rows) - self.footer_row_count

    @property
    def has_deviations(self) -> bool:
        """Whether any cell has a standard deviation."""
        cells = (cell for row in self.rows for cell in row)
        return any(isinstance(cell, NumberCell) and cell.deviation is not None for cell in cells)

    def wrap_header(self) -> list[list[str]]:
        """Return the lines of each column name, wrapped to about the width of the column."""
        header = []
        for j, name in enumerate(self.header):
            width = max((len(format_table_cell(row[j])) for row in self.rows), default=0)
            width = min(max(width, _MIN_HEADER_WIDTH), MAX_TEXT_WIDTH)
            header.append(wrap_text(format_table_cell(name), width) or [""])
        return header


def format_table_cell(cell: Cell) -> str:
    """Format a value for display.

    >>> [format_table_cell(cell) for cell in (0.123456, 12345.678, 20000, None, "a")]
    ['0.1235', '12,346', '20,000', '', 'a']
    """
    if isinstance(cell, NumberCell):
        return str(cell)
    if cell is None or isinstance(cell, str):
        return escape_single_line(cell or "")
    if isinstance(cell, int) or 9_999 < abs(cell) < 1e9:
        return f"{cell:,.0f}"
    return "" if math.isnan(cell) else f"{cell:.4g}"


def render_csv(table: ReportTable, attribute: str = "value") -> str:
    """Return the table's body as CSV, with ``attribute`` of each `NumberCell` at full precision."""

    def convert_cell(cell: Cell) -> object:
        if isinstance(cell, NumberCell):
            return getattr(cell, attribute)
        return escape_csv_text(cell) if isinstance(cell, str) else cell

    buffer = io.StringIO()
    csv.writer(buffer).writerows(
        map(convert_cell, row) for row in (table.header, *table.rows[: table.body_row_count])
    )
    return buffer.getvalue()


def render_markdown(table: ReportTable) -> str:
    """Return the table as a Markdown pipe table."""
    lines = [
        [_format_markdown_cell(name, is_bold=False) for name in table.header],
        ["---:" if is_numeric else "---" for is_numeric in table.numeric_mask],
        *(
            [_format_markdown_cell(cell, (i, j) in table.bold) for j, cell in enumerate(row)]
            for i, row in enumerate(table.rows)
        ),
    ]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def split_columns(widths: Sequence[float], max_width: float, key_count: int = 1) -> list[list[int]]:
    """Split column indices into groups that fit ``max_width``. Each repeats the key columns.

    >>> split_columns([2, 4, 4, 4], 10)
    [[0, 1, 2], [0, 3]]
    """
    groups = [[*range(key_count)]]
    for j in range(key_count, len(widths)):
        if len(groups[-1]) > key_count and sum(widths[k] for k in [*groups[-1], j]) > max_width:
            groups.append([*range(key_count)])
        groups[-1].append(j)
    return groups


def _format_markdown_cell(cell: Cell, is_bold: bool) -> str:
    text = re.sub(r"[\\`*_\[\]<>|$&~]", r"\\\g<0>", format_table_cell(cell))
    return f"**{text}**" if is_bold else text
