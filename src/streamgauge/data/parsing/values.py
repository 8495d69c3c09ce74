"""Parsing of single cells: missing values, numbers, units and dates."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence, Set
from datetime import date, time, timedelta

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.data.parsing.cells import Cells, EncodedCells
from streamgauge.data.parsing.durations import format_duration_as_seconds
from streamgauge.data.parsing.options import MISSING_MARKERS

NULL_CELL = "\0"
"""The string for a value that the file format itself marks as missing."""

MAX_EXACT_INTEGER, MAX_EXACT_DIGITS = 2.0**53, 15

NUMERIC_MISSING_MARKERS = MISSING_MARKERS | {
    "None",
    "none",
    "na",
    "Null",
    "NaT",
    "-",
    "--",
    "–",
    "—",
    ".",
}
NUMERIC_MISSING_MARKERS |= {"#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"}
"""Missing in a numeric column. In a text column, 'None' or '-' can be a category."""

BOOLEAN_VALUES = {"true": 1.0, "false": 0.0}

_UNGROUPED_FRACTION = re.compile(r"-?[0-9]+\.(?:[0-9]{4,}|[0-9][0-9]?)")
_WORD = re.compile(r"(?!inf|nan)[a-z][ -~]*", re.I | re.A)
_GROUPED_NUMBER = {
    mark: re.compile(
        rf"[-+]?[1-9]\d{{0,2}}([{other} '\u2019])"
        rf"(\d{{3}}(\1\d{{3}})*|(?<=,)(?<!\d{{3}},)(\d\d,)+\d{{3}})(\{mark}\d*)?"  # or 1,00,000
    )
    for mark, other in (".,", ",.")
}
_NUMBER_WITH_UNIT = re.compile(
    r"(?P<sign>[-+]?)(?P<before>[$€£¥₹]?) ?(?P<number>[-+]?[\d.,' ]*\d([eE][-+]?\d+)?)"
    r"(?P<after> ?[%$€£¥₹]| ?°\w?| ?[^\W\d_][^\s\d]{0,9}[23]?)?"
)
_ACCOUNTING_NEGATIVE = re.compile(r"([$€£¥₹]?) ?\( ?([^-+()]+?) ?\)|()(\d[\d.,]*[.,]\d+)-")
_NUMBER_WITH_UNCERTAINTY = re.compile(
    r"(.*?\d ?%?) ?\(?(?:±|\+/?-|\$?\\pm\$?) ?[\d.,][-+\d.,eE]* ?%?\)?"
    r"|([-+−]?\d*[.,]\d+ ?%?) ?\([\d.,]+ ?%?\)"
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}(:\d\d(:\d\d([.,]\d+)?)?|\.\d\d\.\d\d) ?([ap]m)? ?(z|[a-z]{3,4}|[-+][\d:]{2,5})?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)|(19|20)\d\d[-/](\d\d|w\d\d|q\d)"
    rf"|(\d\d?[-/ ]?)?{_MONTH}[-/ ]?\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_DATE = re.compile(
    rf"([a-z]{{3,9}},? )?({_DAY})(,?[ t_:]+({_TIME}|\d\d))?|{_TIME}|\d{{8}}t\d{{4,6}}z?", re.I
)


def clean_cell(cell: str) -> str:
    """Normalize to NFC, and strip whitespace and invisible characters."""
    return unicodedata.normalize("NFC", cell).strip().strip("\0\ufeff\u200b")


def clean_cells(cells: Sequence[str]) -> list[str]:
    """Apply `clean_cell` to each cell."""
    text = "".join(cells)
    return [*map(str.strip if text.isascii() and NULL_CELL not in text else clean_cell, cells)]


def format_cell(value: object) -> str:
    """Format a workbook or JSON value as it would appear in a CSV file."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return str(value.total_seconds())
    return "" if value is None else str(value)


def format_cells(cells: Cells) -> Sequence[str]:
    """Return ``cells`` as strings."""
    if not isinstance(cells, np.ndarray):
        return cells
    return [NULL_CELL if math.isnan(value) else format_cell(value) for value in cells.tolist()]


def parse_number(cell: str, decimal: str) -> float | None:
    """Parse a number with the decimal mark ``decimal``. Return None if it is invalid.

    >>> parse_number("1,234.5", "."), parse_number("1 234,5", ","), parse_number("1,5", ".")
    (1234.5, 1234.5, None)
    """
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("∞", "inf")
    if grouped := _GROUPED_NUMBER[decimal].fullmatch(cell):
        cell = cell.replace(grouped[1], "")
    if "_" in cell or (decimal == "," and "." in cell):
        return None
    try:
        return float(cell.replace(decimal, "."))
    except ValueError:
        return None


def parse_plain_floats(cells: Sequence[str], markers: Set[str] = frozenset()) -> FloatArray | None:
    """Fast path: parse with `float`, and ``markers`` as NaN. Return None if a cell needs more."""
    if isinstance(cells, EncodedCells):
        distinct = parse_plain_floats(cells.strings, markers)
        return None if distinct is None else distinct[cells.codes]
    try:
        values = np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        if not markers:
            return None
        return parse_plain_floats(
            [*map(dict.fromkeys(markers, "nan").get, cells, cells, strict=True)]
        )
    return None if "_" in "".join(cells) else values  # float("1_2") is 12


def is_number(cell: str) -> bool:
    """Return whether a cell is a number under either decimal mark."""
    if _WORD.fullmatch(cell):  # fast path
        return False
    return parse_number(cell, ".") is not None or parse_number(cell, ",") is not None


def is_date(cell: str) -> bool:
    """Return whether a cell is a date, a time of day, or both."""
    return _DATE.fullmatch(cell) is not None


def split_unit(cell: str) -> tuple[str, str]:
    """Split a cell into a number and its unit or currency. Other cells have the unit ``""``.

    >>> split_unit("-$1,200"), split_unit("3.5 kWh"), split_unit("red")
    (('-1,200', '$'), ('3.5', 'kWh'), ('red', ''))
    """
    match = _NUMBER_WITH_UNIT.fullmatch(unicodedata.normalize("NFKC", cell))
    if match is None or not is_number(number := match["sign"] + match["number"]):
        return cell, ""
    return number, match["before"] + (match["after"] or "").strip()


def normalize_number(cell: str) -> tuple[str, str]:
    """Rewrite an accounting negative, a mean with its uncertainty, or a duration as a plain number.

    Return the new cell and a description of the rewrite, which is empty if there was none.

    >>> cells = "($1,200)", "0.5-", "0.81 ± 0.01", "0.81 (0.01)", "(a)"
    >>> [normalize_number(cell)[0] for cell in cells]
    ['-$1,200', '-0.5', '0.81', '0.81', '(a)']
    """
    if match := _ACCOUNTING_NEGATIVE.fullmatch(cell):
        normalized, description = "-" + "".join(match.groups("")), "as negative"
    elif match := _NUMBER_WITH_UNCERTAINTY.fullmatch(cell):
        normalized, description = "".join(match.groups("")).strip(), "as their first number"
    elif seconds := format_duration_as_seconds(cell):
        normalized, description = seconds, "as seconds"
    else:
        return cell, ""
    return (normalized, description) if is_number(split_unit(normalized)[0]) else (cell, "")


def count_decimal_marks(cells: Iterable[str]) -> tuple[int, int, list[str]]:
    """Return the counts of decimal-point and decimal-comma cells, and the ambiguous cells.

    >>> count_decimal_marks(["0.125", "7", "1,234"])
    (1, 0, ['1,234'])
    """
    point_count, comma_count, ambiguous = 0, 0, []
    for cell in cells:
        if _UNGROUPED_FRACTION.fullmatch(cell):  # fast path
            point_count += 1
        elif "." in cell or "," in cell:
            as_point, as_comma = parse_number(cell, "."), parse_number(cell, ",")
            if as_point is not None and as_comma is not None:
                ambiguous.append(cell)
            else:
                point_count += as_point is not None
                comma_count += as_comma is not None
    return point_count, comma_count, ambiguous
