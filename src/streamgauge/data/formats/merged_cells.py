"""Merged cells of a workbook, whose value fills their range."""

from collections.abc import Iterable
from typing import NamedTuple

from streamgauge.data.formats.header import NumberedRow
from streamgauge.data.formats.rows import is_blank_row


class _Range(NamedTuple):
    first_row: int
    last_row: int
    columns: range


class MergedCells:
    """Fills merged ranges in rows that arrive in order.

    Ranges are filled across only in data rows, because a filled title would resemble a header.

    Parameters
    ----------
    ranges
        The zero-based row and column of each range's first and last cell.
    first_column
        The sheet column of the first cell in each row.
    """

    def __init__(
        self, ranges: Iterable[tuple[tuple[int, int], tuple[int, int]]], first_column: int = 0
    ) -> None:
        self._pending = [
            _Range(top + 1, bottom + 1, range(left - first_column, right + 1 - first_column))
            for (top, left), (bottom, right) in sorted(ranges, reverse=True)
            if left >= first_column
        ]
        self._active: list[tuple[_Range, str]] = []
        self._spans_by_row: dict[int, list[range]] = {}

    def fill_down(self, row_number: int, cells: list[str]) -> list[str]:
        """Return ``cells`` with the value of each range in its first column."""
        while self._pending and self._pending[-1].first_row <= row_number:
            merged = self._pending.pop()
            if merged.first_row == row_number and merged.columns.start < len(cells):
                self._active.append((merged, cells[merged.columns.start]))
        self._active = [item for item in self._active if item[0].last_row >= row_number]
        for merged, value in self._active:
            cells[merged.columns.start] = value
            if len(merged.columns) > 1:
                span = merged.columns[: len(cells) - merged.columns.start]
                self._spans_by_row.setdefault(row_number, []).append(span)
        return cells

    def fill_across(self, rows: list[NumberedRow]) -> None:
        """Copy each range's value to its other columns, unless it is alone in its row."""
        for row_number, cells in rows if self._spans_by_row else ():
            if sum(map(bool, cells)) > 1:
                self._fill_row(row_number, cells)

    def join_group_names(
        self, names: list[str], head: list[NumberedRow], rows: list[NumberedRow]
    ) -> tuple[list[str], list[NumberedRow]]:
        """Prefix duplicate ``names`` with the merged cells above them, as in a pandas MultiIndex.

        ``head`` is the first rows of the sheet, which end with the data ``rows``.
        """
        grouped: set[int] = set()
        for row_number, cells in reversed(head[: max(len(head) - len(rows) - 1, 0)]):
            present = [name for name in names if name]
            if len(set(present)) == len(present) or row_number not in self._spans_by_row:
                break
            grouped.update(*self._spans_by_row[row_number])
            groups = self._fill_row(row_number, cells)
            names = [
                name if not name or group == name else f"{group} {name}".strip()
                for group, name in zip(groups, names, strict=True)
            ]
        # pandas writes the names of the index in a row of their own.
        if grouped and rows and is_blank_row([rows[0][1][j] for j in grouped]):
            return [new or old for new, old in zip(rows[0][1], names, strict=True)], rows[1:]
        return names, rows

    def _fill_row(self, row_number: int, cells: list[str]) -> list[str]:
        for span in self._spans_by_row.pop(row_number, ()):
            cells[span.start : span.stop] = [cells[span.start]] * len(span)
        return cells
