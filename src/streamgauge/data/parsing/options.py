"""User overrides for the inferred layout and column types of a file."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal, Self

from streamgauge.errors import InputError
from streamgauge.tabular.column_names import find_column

MISSING_MARKERS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N"}
)
"""Strings that denote a missing value in a column of any type."""


@dataclass(frozen=True)
class ReadOptions:
    """Options for reading a file. Unspecified settings are inferred from its first rows.

    Parameters
    ----------
    drop
        A column to exclude. Can be repeated.
    keep
        A column to use although it looks like a date, a row number or an identifier; for rank, a
        model or dataset that would be excluded. Also a category, such as NA, that would be read
        as a missing value.
    categories
        A column to read as categorical, even if its values look like numbers.
    missing
        An additional marker for missing values, such as -200.
    decimal
        The decimal mark: a point or a comma.
    separator
        The character between cells, or 'tab' or 'space'.
    header
        Whether the first row contains the column names.
    quotes
        Whether quotation marks enclose cells, or are ordinary characters.
    sheet
        The name of the workbook sheet to read.
    encoding
        The text encoding, if it is not UTF-8, UTF-16 or cp1252.
    skip_bad_rows
        Read malformed rows and cells as missing values and count them, instead of stopping.
    day_first
        Whether a date such as 01/02/2024 starts with the day.
    numbers
        A column to read as numeric, even if it is stored as text or has leading zeros.

    Examples
    --------
    >>> ReadOptions(drop="id", missing=[-200]).drop
    ('id',)
    """

    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    missing: tuple[str | float, ...] = ()
    decimal: Literal[".", ","] | None = None
    separator: str | None = None
    header: bool | None = None
    quotes: bool | None = None
    sheet: str | None = None
    encoding: str | None = None
    skip_bad_rows: bool = False
    day_first: bool | None = None
    numbers: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("drop", "keep", "categories", "numbers", "missing"):
            value = getattr(self, name)
            values = (value,) if isinstance(value, str | int | float) else tuple(value)
            object.__setattr__(self, name, values)
        if self.decimal not in (".", ",", None):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.separator is not None:
            character = {"tab": "\t", "\\t": "\t", "space": " "}.get(self.separator, self.separator)
            if len(character) != 1 or character in '"\r\n':
                raise InputError(
                    f"separator must be one character, 'tab' or 'space', not {self.separator!r}."
                )
            object.__setattr__(self, "separator", character)

    @property
    def columns(self) -> tuple[str, ...]:
        """All column names in ``drop``, ``keep``, ``categories`` and ``numbers``."""
        return (
            *self.drop,
            *(name for name in self.keep if name not in MISSING_MARKERS),
            *self.categories,
            *self.numbers,
        )

    def restrict_to_columns(self, names: Collection[str]) -> Self:
        """Return a copy that refers only to existing columns.

        Parameters
        ----------
        names : collection of str
            The column names of a file.

        Returns
        -------
        ReadOptions
            These options without the columns that are not in ``names``.
        """
        absent = {name for name in self.columns if not find_column(name, names)}
        drop, keep, categories, numbers = (
            tuple(name for name in option_names if name not in absent)
            for option_names in (self.drop, self.keep, self.categories, self.numbers)
        )
        return replace(self, drop=drop, keep=keep, categories=categories, numbers=numbers)


DEFAULT_READ_OPTIONS = ReadOptions()
