"""The decimal mark and missing-value markers of one file."""

from collections.abc import Iterable, Sequence

from streamgauge.data.formats.source import TableSource
from streamgauge.data.parsing.options import MISSING_MARKERS, ReadOptions
from streamgauge.data.parsing.values import (
    clean_cell,
    count_decimal_marks,
    format_cell,
    parse_number,
)
from streamgauge.errors import InputError

_CONCLUSIVE_CELL_COUNT = 500


class Notation:
    """Parsing conventions shared by all columns of a file.

    Attributes
    ----------
    decimal
        The decimal mark, or None until it has been inferred.
    missing_markers, missing_numbers
        The strings and the numbers that denote a missing value.
    user_markers
        The missing-value markers of ``options.missing``.
    may_group_with_points
        As in `TableSource`.
    has_exact_strings
        Whether strings are read verbatim, so that only ``user_markers`` apply to categories.
    parses_strings
        Whether numbers that the file stores as text are parsed even if they may be codes.
    has_typed_numbers
        Whether the file declares numbers or Booleans, so that a string of digits is a code.
    day_first
        Whether a date starts with the day, or None if that is inferred.
    replaces_invalid_bytes
        Whether undecodable bytes have been replaced with U+FFFD.
    """

    def __init__(self, source: TableSource, options: ReadOptions) -> None:
        self.decimal = source.decimal or options.decimal
        self._default_decimal = source.default_decimal
        self.may_group_with_points = source.may_group_with_points
        self.has_exact_strings = source.has_exact_strings
        self.parses_strings, self.day_first = options.decimal is not None, options.day_first
        declared_types = source.first_block.types.values()
        self.has_typed_numbers = not {"number", "integer", "boolean"}.isdisjoint(declared_types)
        self.replaces_invalid_bytes = options.skip_bad_rows
        user_markers = {clean_cell(format_cell(marker)) for marker in options.missing}
        self.missing_markers = MISSING_MARKERS.difference(options.keep) | user_markers
        self.user_markers = frozenset(user_markers)
        numbers = (parse_number(marker.replace(",", "."), ".") for marker in user_markers)
        self.missing_numbers = [number for number in numbers if number is not None]

    def infer_decimal(self, columns: Iterable[Sequence[str]]) -> None:
        """Set an unknown decimal mark if the cells of the numeric ``columns`` determine it."""
        if self.decimal is not None:
            return
        point_count, comma_count, ambiguous, unresolved = 0, 0, list[str](), list[str]()
        for cells in columns:
            points, commas, column_ambiguous = count_decimal_marks(cells)
            point_count, comma_count = point_count + points, comma_count + commas
            ambiguous += column_ambiguous
            may_be_grouped = self.may_group_with_points and _has_only_short_integers(cells)
            is_unsafe = self._default_decimal is None or may_be_grouped
            unresolved += [cell for cell in column_ambiguous if is_unsafe or "," in cell]
            if abs(point_count - comma_count) >= _CONCLUSIVE_CELL_COUNT:
                break
        if point_count or comma_count:
            self.decimal = "." if point_count >= comma_count else ","
        elif unresolved:
            raise InputError(
                f"The mark in {unresolved[0]!r} could be a decimal mark or a thousands separator. "
                "Specify the decimal mark: --decimal . or --decimal ,"
            )
        elif ambiguous:
            self.decimal = self._default_decimal


def _has_only_short_integers(cells: Sequence[str]) -> bool:
    """Return whether there are integers, all below 1,000, which suggests thousands separators.

    A writer of three decimals would give ``950.000``, and one that groups would not give ``1500``.
    """
    digits = (cell.lstrip("+-") for cell in cells)
    return 0 < max((len(cell) for cell in digits if cell.isdecimal()), default=0) <= 3
