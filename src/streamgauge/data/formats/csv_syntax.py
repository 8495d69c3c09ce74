"""The separator and quoting of delimited text, as the csv module applies them."""

import csv
from collections.abc import Iterable
from typing import Any, NamedTuple

from streamgauge.data.formats.rows import matches_header
from streamgauge.data.parsing.values import (
    NUMERIC_MISSING_MARKERS,
    clean_cell,
    is_number,
)

QUOTE = '"'


class CsvSyntax(NamedTuple):
    """A ``separator``, and ``quotes`` as in `ReadOptions`."""

    separator: str
    quotes: bool | None

    def create_reader(self, lines: Iterable[str]) -> Any:
        """Return a `csv.reader` of ``lines``."""
        return csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_NONE if self.quotes is False else csv.QUOTE_MINIMAL,
            skipinitialspace=True,
        )

    def split_lines(self, chunk: str) -> list[str]:
        """Return the lines of ``chunk``, each with a line feed."""
        if self.separator == " ":
            return [line.strip() + "\n" for line in chunk.split("\n")]
        return [line + "\n" for line in chunk.split("\n")]

    def has_stray_quote(self, lines: list[str], cells: list[str], names: list[str]) -> bool:
        """Return whether a stray quote, not a multiline cell, joined ``lines`` into one row."""
        if QUOTE not in lines[-1] or (names and not matches_header(cells, names)):
            return True
        if self.quotes:
            return False
        if lines[-1].count(QUOTE) % 2 == 0:  # closed by the opening quote of another cell
            return True
        separator_count = min(lines[0].count(self.separator), lines[-1].count(self.separator))
        if not 1 < len(cells) <= separator_count + 1:
            return False
        # Two ditto marks are balanced quotes, but the lines between them are valid rows.
        numeric_columns = [j for j, cell in enumerate(cells) if is_number(clean_cell(cell))]
        separator = None if self.separator == " " else self.separator
        rows = [[*map(clean_cell, line.split(separator))] for line in lines if line.strip()]
        valid_rows = [
            row
            for row in rows
            if len(row) == len(cells)
            and all(row[j] in NUMERIC_MISSING_MARKERS or is_number(row[j]) for j in numeric_columns)
        ]
        # Without numeric columns, two such lines could be one cell, such as a postal address.
        is_conclusive = (
            bool(numeric_columns) or len(valid_rows) > 2 or any(QUOTE in row for row in valid_rows)
        )
        return is_conclusive and len(valid_rows) > max(1, 0.8 * len(rows))

    def find_incomplete_row(self, chunk: str) -> str:
        """Return the last row if ``chunk`` ends inside it, otherwise ``""``."""
        reader = self.create_reader(self.split_lines(chunk + "end"))
        try:
            row_ends = [0, *(reader.line_num for _ in reader)]
        except csv.Error:
            return ""
        return chunk.split("\n", row_ends[-2])[-1]
