"""Rows that contain only separators: a few are layout, and a long run is missing data."""

from streamgauge.data.formats.header import NumberedRow

MIN_RUN_LENGTH = 8


class EmptyRowRun:
    """The current run of empty rows, which may span chunks.

    A run at the end of a file is a spreadsheet's padding, so its rows are released only when a row
    with values follows. A live feed releases them at once, so that an outage is seen as it happens.
    """

    def __init__(self, is_live: bool) -> None:
        self.count, self._is_live, self._rows = 0, is_live, list[NumberedRow]()

    def add_row(self, line_number: int, cells: list[str]) -> list[NumberedRow]:
        """Add an empty row, and return the rows that are now known to be data."""
        self.count += 1
        self._rows.append((line_number, cells))
        return self._release_rows() if self._is_live and self.count >= MIN_RUN_LENGTH else []

    def end_run(self) -> list[NumberedRow]:
        """Return the remaining rows of the run if it was long, given that values follow it."""
        rows, count, self.count = self._release_rows(), self.count, 0
        return rows if count >= MIN_RUN_LENGTH else []

    def _release_rows(self) -> list[NumberedRow]:
        rows, self._rows = self._rows, []
        return rows
