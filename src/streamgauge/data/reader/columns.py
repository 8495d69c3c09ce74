"""The type of a column, and conversion of its cells to numbers or category codes."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import filterfalse, islice
from typing import Literal

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.data.file_originals import OriginalType
from streamgauge.data.formats.source import SAMPLE_ROWS, DeclaredType
from streamgauge.data.parsing.cells import Cells, NumericCells, encode_cells
from streamgauge.data.parsing.column_types import (
    find_long_code,
    find_merged_codes,
    find_padded_code,
    infer_unit,
)
from streamgauge.data.parsing.values import (
    BOOLEAN_VALUES,
    NULL_CELL,
    NUMERIC_MISSING_MARKERS,
    clean_cells,
    count_decimal_marks,
    format_cells,
    is_date,
    is_number,
    normalize_number,
    parse_plain_floats,
    split_unit,
)
from streamgauge.data.reader.categories import CategoryEncoder, InvalidColumnError
from streamgauge.data.reader.notation import Notation
from streamgauge.data.reader.numbers import NumberParser
from streamgauge.errors import InputError
from streamgauge.tabular.date_text import infer_day_first
from streamgauge.tabular.index_columns import is_identifier_name

ColumnType = Literal["number", "text"]

_DECIMAL_SAMPLE_SIZE = 200


class ConversionError(Exception):
    """Cells of a block that cannot be converted. The reader adds the line number.

    Attributes
    ----------
    cell_indices
        Indices of the invalid cells.
    message
        The error for the first invalid cell.
    values
        The converted column with NaN for the invalid cells, or None if the error is not
        recoverable.
    """

    def __init__(
        self, cell_indices: list[int], message: str, values: FloatArray | None = None
    ) -> None:
        self.cell_indices, self.message, self.values = cell_indices, message, values


class ColumnConverter:
    """Converts the cells of one column, consistently across blocks.

    Attributes
    ----------
    column_type
        None until an option, the reference, the file's schema or a non-missing cell determines it.
    is_declared_category
        Whether an option or the file declares categories, which are never dates or identifiers.
    original_type
        The Python type of the cells, if it is not ``float`` or ``str``.
    reference_strings
        The reference's categories, which may determine the order of day and month.
    """

    def __init__(
        self, name: str, notation: Notation, column_type: ColumnType | None = None
    ) -> None:
        self.name, self.column_type = name, column_type
        self.is_declared_category = False
        self.original_type: OriginalType | None = None
        self.reference_strings: Sequence[str] = ()
        self.numbers, self.encoder = NumberParser(notation), CategoryEncoder(notation)
        self._notation = notation
        self._has_seen_values = False
        self._type_note: str | None = None
        self._markers = notation.missing_markers | NUMERIC_MISSING_MARKERS | {NULL_CELL}
        self._parsed: tuple[Cells, FloatArray | None] | None = None

    def infer_type(self, cells: Cells, declared: DeclaredType | None) -> None:
        """Determine the type from the first block that has a value, or from ``declared``."""
        if self._has_seen_values:
            return
        if self.column_type is None and declared in ("text", "category", "time"):
            self.column_type, self.is_declared_category = "text", declared == "category"
            if declared == "text" and self._is_numeric_text(sample := self.sample_cells(cells)):
                self._note_text(sample[0], "the file stores it as text")
        if isinstance(cells, np.ndarray):
            self._has_seen_values = not np.isnan(cells).all()
            if self._has_seen_values and self.column_type != "text":
                self.column_type, self.numbers.unit = "number", self.numbers.unit or ""
                self.original_type = declared if declared in ("integer", "boolean") else None
        elif declared is None and self.column_type != "text" and self._is_evidently_numeric(cells):
            self._has_seen_values = True
            self.original_type = "integer" if _is_known_integer(cells) else None
            self.column_type, self.numbers.unit = "number", self.numbers.unit or ""
        elif sample := self.sample_cells(cells):
            self._has_seen_values = True
            if declared == "number" or (declared == "integer" and not find_long_code(sample)):
                self.column_type = self.column_type or "number"
            if self.column_type != "text":
                self._infer_text_type(sample, is_string=declared == "string")
            if self.column_type == "number":
                self.original_type = self._infer_number_type(sample, declared)
            elif not self.is_declared_category and declared != "text" and is_date(sample[0]):
                self.original_type = self._infer_date_type(sample)
        elif self.column_type is None and declared == "string" and self._notation.has_exact_strings:
            # Strings such as NA are categories here, although the sample omits them.
            categories = set(cells) - {"", NULL_CELL, *self._notation.user_markers}
            if categories:
                self.column_type, self.encoder.rejects_numbers = "text", True

    def sample_cells(self, cells: Cells) -> list[str]:
        """Return the first `SAMPLE_ROWS` non-missing cells, stripped."""
        stripped = map(str.strip, format_cells(cells))
        return [*islice(filterfalse(self._markers.__contains__, stripped), SAMPLE_ROWS)]

    def sample_numbers(self, cells: Cells) -> list[str]:
        """Return numbers without their units, from which to infer the decimal mark."""
        if self.column_type != "number" or isinstance(cells, np.ndarray):
            return []
        if _is_known_integer(cells):
            return []
        marked = [*islice((c for c in cells if "." in c or "," in c), _DECIMAL_SAMPLE_SIZE)]
        needs_integers = marked and self._notation.may_group_with_points
        unmarked = (c for c in cells if "." not in c and "," not in c) if needs_integers else ()
        sample = clean_cells([*marked, *islice(unmarked, _DECIMAL_SAMPLE_SIZE)])
        if self._parse_plain_cells(cells) is not None:
            return sample
        normalized = (normalize_number(cell)[0] for cell in sample)
        return [split_unit(cell)[0] if self.numbers.unit else cell for cell in normalized]

    def convert_cells(self, cells: Cells) -> FloatArray:
        """Return numbers or category codes, with NaN for missing values."""
        if self.column_type == "text":
            self.encoder.start_block()
            return self._convert_distinct(format_cells(cells), self.encoder.encode_cell)
        if isinstance(cells, np.ndarray) and not self.numbers.unit:
            return self._mask_missing_numbers(cells)
        cells = format_cells(cells)
        values, self._parsed = self._parse_plain_cells(cells), None
        return self._convert_distinct(cells, self.numbers.parse_cell) if values is None else values

    def convert_sample(self, cells: Cells) -> FloatArray:
        """Return the numbers of the first `SAMPLE_ROWS` cells."""
        values = None if isinstance(cells, np.ndarray) else self._parse_plain_cells(cells)
        return self.convert_cells(cells[:SAMPLE_ROWS]) if values is None else values[:SAMPLE_ROWS]

    def generate_notes(self) -> Iterator[str]:
        """Yield the assumptions made about the cells converted so far."""
        if self._type_note:
            yield self._type_note
        yield from self.numbers.generate_notes(self.name)
        yield from self.encoder.generate_notes(self.name)

    def _parse_plain_cells(self, cells: Sequence[str]) -> FloatArray | None:
        """Apply `parse_plain_floats`, whose result for a block is kept until it is converted."""
        if self.numbers.unit or self._notation.decimal == ",":
            return None
        if isinstance(cells, NumericCells):
            return self._mask_missing_numbers(cells.numbers)
        if self._parsed is None or self._parsed[0] is not cells:
            self._parsed = cells, parse_plain_floats(cells, self._markers)
        return None if (values := self._parsed[1]) is None else self._mask_missing_numbers(values)

    def _is_evidently_numeric(self, cells: Sequence[str]) -> bool:
        """Return whether the cells are plain numbers that cannot be codes."""
        if (values := self._parse_plain_cells(cells)) is None:
            return False
        if _is_known_integer(cells):
            return not np.isnan(values).all()
        sample = values[:SAMPLE_ROWS]
        return bool((np.floor(sample) < sample).any())

    def _infer_text_type(self, sample: list[str], *, is_string: bool) -> None:
        """``is_string`` means that the format distinguishes strings from numbers."""
        unit = infer_unit(sample)
        if self.column_type == "number":
            if self.numbers.unit is None:
                self.numbers.unit = unit or split_unit(normalize_number(sample[0])[0])[1]
        elif unit is None:
            self.column_type, self.encoder.rejects_numbers = "text", True
        elif code := find_padded_code(sample):
            self._note_text(code, "it has leading zeros")
        elif code := find_long_code(sample):
            self._note_text(code, "it has too many digits for float64")
        elif is_string and not unit and not self._notation.parses_strings:
            self._infer_numeric_string_type(sample)
        else:
            self.column_type, self.numbers.unit = "number", unit

    def _infer_numeric_string_type(self, sample: list[str]) -> None:
        """Determine the type of numbers that a workbook or JSON stores as strings."""
        point_count, _, ambiguous = count_decimal_marks(sample)
        has_marks = any("." in cell or "," in cell for cell in sample)
        is_code = self._notation.has_typed_numbers or is_identifier_name(self.name)
        is_code = is_code or not all(map(is_number, sample))
        if self._notation.has_exact_strings and is_code and not has_marks:
            self._note_text(sample[0], "the file stores it as text")
            return
        if merged := find_merged_codes(sample):
            raise InputError(
                f"Column {self.name!r} stores {merged[0]!r} and {merged[1]!r} as text, which are "
                "equal as numbers. Pass it to --numbers or --categories."
            )
        if not point_count and (cell := next((c for c in ambiguous if "," in c), None)):
            raise InputError(
                f"Column {self.name!r} stores {cell!r} as text, whose comma could be a decimal "
                "mark or a thousands separator. Specify --decimal . or --decimal ,"
            )
        self.column_type, self.numbers.unit = "number", ""
        if is_number(sample[0]):
            self._type_note = (
                f"Read {self.name!r} as numbers, although the file stores it as text "
                "(--categories overrides)."
            )

    @staticmethod
    def _is_numeric_text(sample: list[str]) -> bool:
        return bool(sample) and all(is_number(split_unit(cell)[0]) for cell in sample)

    def _note_text(self, example: str, reason: str) -> None:
        self.column_type = "text"
        self._type_note = (
            f"Read {self.name!r} as categories such as {example[:60]!r}, because {reason} "
            "(--numbers overrides)."
        )

    def _infer_number_type(
        self, sample: list[str], declared: DeclaredType | None
    ) -> OriginalType | None:
        if declared in ("number", "integer"):
            return "integer" if declared == "integer" else None
        if all(cell.lower() in BOOLEAN_VALUES for cell in sample):
            return "boolean"
        unchecked = filterfalse(str.isdecimal, sample)
        return "integer" if all(cell.lstrip("+-").isdecimal() for cell in unchecked) else None

    def _infer_date_type(self, sample: list[str]) -> OriginalType | None:
        day_first = self._notation.day_first
        try:
            if day_first is None:
                day_first = infer_day_first([*self.reference_strings, *sample], self.name)
        except InputError:  # the cells remain strings, which parse_times rejects as ambiguous
            return None
        if (
            day_first is None
            and not sample[0][:4].isdecimal()
            and not any(map(str.isalpha, sample[0]))
        ):
            return None  # a later cell may depend on the order
        return "day-first datetime" if day_first else "datetime"

    def _convert_distinct(
        self, cells: Sequence[str], convert_cell: Callable[[str], float]
    ) -> FloatArray:
        """Convert ``cells``, calling ``convert_cell`` once for each distinct string."""
        encoded, converted, errors = encode_cells(cells), [], {}
        for cell in encoded.strings:
            try:
                converted.append(convert_cell(cell))
            except InvalidColumnError as error:
                message = f"column {self.name!r} {error}"
                raise ConversionError([cells.index(cell)], message) from None
            except ValueError as error:
                converted.append(math.nan)
                errors[cell] = f"column {self.name!r} {error}"
        values = np.array(converted, np.float64)[encoded.codes]
        if self.column_type != "text":
            values = self._mask_missing_numbers(values)
        if errors:
            cell_indices = [i for i, cell in enumerate(cells) if cell in errors]
            raise ConversionError(cell_indices, errors[cells[cell_indices[0]]], values)
        return values

    def _mask_missing_numbers(self, values: FloatArray) -> FloatArray:
        markers = self._notation.missing_numbers
        return np.where(np.isin(values, markers), np.nan, values) if markers else values


def _is_known_integer(cells: Cells) -> bool:
    return isinstance(cells, NumericCells) and cells.is_integer
