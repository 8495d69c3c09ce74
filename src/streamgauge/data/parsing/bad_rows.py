"""Handling of malformed rows: stop before the first, or count them and continue."""

from typing import NamedTuple

from streamgauge.errors import InputError


class RowError(NamedTuple):
    """A malformed row. Errors are ordered by their lines."""

    line_number: int
    message: str


class BadRowHandler:
    """Records the malformed rows, which the parsers fill with missing values.

    Attributes
    ----------
    skip
        Whether reading continues after a malformed row.
    count
        The number of rows that were skipped.
    fatal_error
        The earliest row at which reading must stop. The reader yields the rows before it, and then
        calls `raise_fatal_error`.
    """

    def __init__(self, skip: bool) -> None:
        self.skip = skip
        self.count = 0
        self.fatal_error: RowError | None = None
        self._first_skipped: RowError | None = None

    def report_rows(self, line_number: int, message: str, row_count: int = 1) -> None:
        """Report ``row_count`` rows, of which the first is in ``line_number``."""
        if self.skip:
            self.count += row_count
            error = RowError(line_number, message)
            self._first_skipped = min(self._first_skipped or error, error)
        else:
            advice = "With --skip-bad-rows, it is read as missing values."
            self.report_fatal_error(line_number, f"{message} {advice}")

    def report_fatal_error(self, line_number: int, message: str) -> None:
        """Report a row that cannot be skipped."""
        if self.fatal_error is None or line_number < self.fatal_error.line_number:
            self.fatal_error = RowError(line_number, message)

    def raise_fatal_error(self) -> None:
        """Raise `InputError` if there is a `fatal_error`."""
        if self.fatal_error is not None:
            raise InputError(self.fatal_error.message) from None

    @property
    def notes(self) -> list[str]:
        """A note with the number of skipped rows and the first error, if there were any."""
        if self._first_skipped is None:
            return []
        message = self._first_skipped.message
        return [f"Bad rows, read with missing values: {self.count:,}. The first: {message}"]
