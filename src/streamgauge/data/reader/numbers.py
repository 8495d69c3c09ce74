"""Parsing of a numeric column's cells, in one unit."""

import math
from collections.abc import Iterator

from streamgauge.data.parsing.units import convert_unit
from streamgauge.data.parsing.values import (
    BOOLEAN_VALUES,
    NUMERIC_MISSING_MARKERS,
    clean_cell,
    is_number,
    normalize_number,
    parse_number,
    split_unit,
)
from streamgauge.data.reader.notation import Notation

_INVALID_CELL_ADVICE = (
    "Correct the cell, declare it with --missing, or pass the column to --categories or --drop."
)


class NumberParser:
    """Parses the cells of one column.

    Attributes
    ----------
    unit
        The column's unit: ``""`` if it has none, and None until it is known.
    is_unit_from_reference
        Whether the unit is that of the reference table.
    """

    def __init__(self, notation: Notation, unit: str | None = None) -> None:
        self.unit, self.is_unit_from_reference = unit, unit is not None
        self._notation = notation
        self._examples: dict[str, str] = {}

    def parse_cell(self, cell: str) -> float:
        """Return the value of ``cell``, or NaN. Raise `ValueError` with the problem."""
        cell = clean_cell(cell)
        if cell in NUMERIC_MISSING_MARKERS or cell in self._notation.missing_markers:
            return math.nan
        decimal, expected_unit = self._notation.decimal or ".", self.unit or ""
        if not expected_unit and (number := parse_number(cell, decimal)) is not None:
            return number
        normalized, description = normalize_number(cell)
        digits, unit = split_unit(normalized)
        if (number := parse_number(digits, decimal)) is None:
            if not expected_unit and cell.lower() in BOOLEAN_VALUES:
                return BOOLEAN_VALUES[cell.lower()]
            if is_number(digits):
                raise ValueError(
                    f"contains {cell!r}, but the file's decimal mark is {decimal!r}. "
                    "Correct the cell, or specify --decimal."
                )
            raise ValueError(f"is numeric, but contains {cell[:60]!r}. {_INVALID_CELL_ADVICE}")
        if description:
            self._examples.setdefault(description, cell)
        if unit == expected_unit or (
            not unit and (number == 0 or number in self._notation.missing_numbers)
        ):
            return number
        if (converted := convert_unit(number, unit, expected_unit)) is None:
            unit_text = f"the unit {expected_unit!r}" if expected_unit else "no unit"
            origin = " in the reference" if self.is_unit_from_reference else ""
            raise ValueError(
                f"has {unit_text}{origin}, but contains {cell[:60]!r}. {_INVALID_CELL_ADVICE}"
            )
        self._examples.setdefault(f"converted to {expected_unit!r}", cell)
        return converted

    def generate_notes(self, name: str) -> Iterator[str]:
        """Yield the assumptions made about the column ``name``."""
        if self.unit:
            yield f"Read {name!r} as numbers in {self.unit!r} (--categories overrides)."
        for description, cell in self._examples.items():
            yield f"In {name!r}, read cells such as {cell!r} {description}."
