"""Inference of a column's type from a sample of its cells."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from streamgauge.data.parsing.cells import Cells
from streamgauge.data.parsing.units import KNOWN_UNITS
from streamgauge.data.parsing.values import (
    BOOLEAN_VALUES,
    MAX_EXACT_DIGITS,
    NULL_CELL,
    NUMERIC_MISSING_MARKERS,
    is_number,
    normalize_number,
    parse_number,
    parse_plain_floats,
    split_unit,
)
from streamgauge.tabular.index_columns import LOW_CARDINALITY

_PADDED_CELL = re.compile(r"\n(0\d+)")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def infer_unit(cells: Sequence[str]) -> str | None:
    """Return the unit of a numeric column ("" if it has none), or None for a text column.

    A numeric column with a few non-numeric cells stays numeric, so that those cells are reported
    as errors.

    >>> infer_unit(["1", "2", "oops"]), infer_unit(["3 kg", "4.5 kg"]), infer_unit(["4wd", "fwd"])
    ('', 'kg', None)
    """
    if all(map(str.isdecimal, cells)) or parse_plain_floats(cells) is not None:
        return ""
    if all(map(_ISO_DATE.match, cells)):  # fast path: none is a number
        return None
    present = Counter(cell for cell in cells if cell not in NUMERIC_MISSING_MARKERS)
    are_tuples = all(cell.startswith("(") and "." not in cell for cell in present)
    counts = Counter[str]()
    for cell, count in present.items():
        counts[cell if are_tuples else normalize_number(cell)[0]] += count
    if all(cell.lower() in BOOLEAN_VALUES for cell in counts):
        return ""
    numbers = {cell for cell in counts if is_number(cell)}
    is_mostly_numeric = 2 * sum(counts[cell] for cell in numbers) > counts.total()
    decimal_count = sum("." in cell or "," in cell for cell in numbers)
    if (
        is_mostly_numeric
        or 2 * decimal_count >= len(counts)
        or 2 * len(numbers) > max(len(counts), LOW_CARDINALITY)
    ):
        return ""
    if all(re.fullmatch(r"\d[A-Z]", cell) for cell in counts):  # such as 4G, 2A or 3D
        return None
    units = Counter(split_unit(cell)[1] for cell in counts if cell not in numbers)
    unit, count = units.most_common(1)[0]
    if KNOWN_UNITS.issuperset(units):
        return unit
    if unit and (count == len(counts) > 1 or 2 * count > max(len(counts), LOW_CARDINALITY)):
        return unit
    return None


def find_repeated_label(cells: Cells, missing_markers: frozenset[str]) -> str | None:
    """Return a non-numeric cell, such as '5+', that repeats and so is unlikely to be a typo."""
    counts = Counter(() if isinstance(cells, np.ndarray) else map(str.strip, cells))
    markers = missing_markers | NUMERIC_MISSING_MARKERS | {NULL_CELL}
    repeated = (cell for cell, count in counts.items() if count > 1 and cell not in markers)
    return next(
        (cell for cell in repeated if not is_number(cell) and cell.lower() not in BOOLEAN_VALUES),
        None,
    )


def find_padded_code(cells: Sequence[str]) -> str | None:
    """Return a cell with a leading zero if the non-missing ``cells`` are codes, such as 007.

    >>> find_padded_code(["019", "120"]), find_padded_code(["0", "12"])
    ('019', None)
    """
    if not all(map(str.isdecimal, cells)):
        return None
    if not (padded := _PADDED_CELL.findall("\n" + "\n".join(cells))):
        return None
    is_systematic = len(set(map(len, cells))) == 1 or 20 * len(padded) > len(cells)
    return str(padded[0]) if is_systematic else None


def find_merged_codes(cells: Sequence[str]) -> tuple[str, str] | None:
    """Return two cells that would be equal as numbers, and do not differ by a zero fraction only.

    >>> find_merged_codes(["3.1", "3.9", "3.10"]), find_merged_codes(["3", "3.0"])
    (('3.1', '3.10'), None)
    """
    first_by_value: dict[float, str] = {}
    for cell in dict.fromkeys(re.sub(r"\.0*$", "", cell) for cell in cells):
        value = parse_number(cell, ".")
        if value is not None and first_by_value.setdefault(value, cell) != cell:
            return first_by_value[value], cell
    return None


def find_long_code(cells: Sequence[str]) -> str | None:
    """Return a cell if all are integers, and rounding to float64 would merge two of them."""
    if not all(map(str.isdecimal, cells)) or max(map(len, cells), default=0) <= MAX_EXACT_DIGITS:
        return None
    merged = find_merged_codes([cell for cell in cells if len(cell) > MAX_EXACT_DIGITS])
    return merged[0] if merged else None


def is_split_decimal(integer_cells: Cells, digit_cells: Cells) -> bool:
    """Return whether two columns look like one that was split at a decimal comma.

    The value 4,1 becomes the cells "4" and "1", and the value 4 becomes "4" and "".
    """
    if isinstance(integer_cells, np.ndarray) or isinstance(digit_cells, np.ndarray):
        return False
    return (
        all(len(cell) <= 1 for cell in digit_cells[:10])
        and set(digit_cells) == {"", *"123456789"}
        and 0.03 < digit_cells.count("") / len(digit_cells) < 0.25
        and all(cell.lstrip("-").isdigit() for cell in integer_cells)
    )
