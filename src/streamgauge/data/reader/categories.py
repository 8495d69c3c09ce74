"""Encoding of a column's strings as category codes, in bounded memory."""

import math
import re
import unicodedata
from collections.abc import Iterator
from itertools import filterfalse

from streamgauge.data.parsing.values import NULL_CELL, clean_cell, is_number
from streamgauge.data.reader.notation import Notation
from streamgauge.errors import format_names
from streamgauge.tabular.targets import MAX_CLASSES
from streamgauge.tabular.values import Categories

MAX_SHARED_CATEGORIES = MAX_CLASSES
"""A column with more categories than this has separate codes in each later block."""

_MAX_UNREPORTED_NUMERIC_CATEGORIES = 20
_ZERO_FRACTION = re.compile(r"(-?\d+)[.,]0+")


class InvalidColumnError(ValueError):
    """An error of the whole column, which replacing cells with NaN would only hide."""


class CategoryEncoder:
    """Assigns codes in order of first appearance.

    Attributes
    ----------
    is_raw
        Whether only blank cells and the user's markers are missing, and ``3.0`` is not ``3``.
    rejects_numbers
        Whether the type is a guess, which many numeric cells disprove.
    """

    def __init__(self, notation: Notation, *, is_raw: bool = False) -> None:
        self.is_raw, self.rejects_numbers = is_raw, False
        self._notation = notation
        self._codes: dict[str, float] = {}
        self._categories: Categories = ()
        self._is_shared = True
        self._numeric_count = 0
        self._has_na_marker = False

    @property
    def categories(self) -> Categories:
        """The strings that the codes of the latest block index."""
        if len(self._categories) < len(self._codes):
            self._categories = tuple(self._codes)
        return self._categories

    def start_block(self) -> None:
        """Discard the codes if there are too many to list in every block."""
        if not self._is_shared or len(self._codes) > MAX_SHARED_CATEGORIES:
            self._codes, self._categories = {}, ()
            self._is_shared = self.rejects_numbers = False

    def encode_cell(self, cell: str) -> float:
        """Return the code of ``cell``, or NaN. Raise `ValueError` with the problem."""
        notation = self._notation
        if self.is_raw or not notation.has_exact_strings:
            cell = clean_cell(cell) or NULL_CELL
        if cell == NULL_CELL or cell in notation.user_markers:
            return math.nan
        if not (self.is_raw or notation.has_exact_strings):
            if cell[-1] == "0" and (match := _ZERO_FRACTION.fullmatch(cell)):
                cell = match[1]  # pandas writes 3 as 3.0 in a column with missing values
            if cell in notation.missing_markers:
                self._has_na_marker |= cell == "NA"
                return math.nan
        if cell not in self._codes:
            self._check_new_category(cell)
        return self._codes.setdefault(cell, float(len(self._codes)))

    def generate_notes(self, name: str) -> Iterator[str]:
        """Yield the assumptions made about the column ``name``."""
        codes = self._codes
        if self._has_na_marker and codes and all(map(str.isupper, codes)):
            yield f"In {name!r}, read 'NA' as a missing value (--keep NA makes it a category)."
        if near_duplicates := self._find_near_duplicates():
            yield f"In {name!r}, {format_names(near_duplicates)} are distinct categories."
        if self._numeric_count > _MAX_UNREPORTED_NUMERIC_CATEGORIES:
            example = next(filterfalse(is_number, codes), "")
            yield (
                f"Read {name!r} as categories, although many are numbers, because it has cells "
                f"such as {example[:60]!r}."
            )

    def _find_near_duplicates(self) -> list[str]:
        """Return two categories that differ only in case, spacing or a trailing period."""
        first_by_key: dict[str, str] = {}
        for category in self._codes:
            key = unicodedata.normalize("NFKC", category).casefold().strip().rstrip(".")
            if len(key) > 1 and first_by_key.setdefault(key, category) != category:
                return [first_by_key[key], category]
        return []

    def _check_new_category(self, cell: str) -> None:
        if self._notation.replaces_invalid_bytes and "\ufffd" in cell:
            raise ValueError(f"has undecodable bytes in {cell[:60]!r}. Check --encoding.")
        if not self.rejects_numbers:
            return
        self._numeric_count += is_number(cell)
        if self._numeric_count > 50 + 10 * (len(self._codes) - self._numeric_count):
            raise InvalidColumnError(
                f"starts with text, such as {next(iter(self._codes))!r}, but continues with "
                "numbers. Declare that text with --missing, or pass the column to --categories."
            )
