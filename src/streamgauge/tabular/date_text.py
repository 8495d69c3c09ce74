"""Parsing of a date in text."""

import re
from collections.abc import Hashable, Iterable
from datetime import datetime

lazy from dateutil import parser as date_parser

from streamgauge.errors import InputError

_DAY_AND_MONTH = re.compile(r"(?:[A-Za-z]+,? )?(\d\d?)([-/.])(\d\d?)\2(?:\d{4}|\d\d)\b")
_DOTTED_TIME = re.compile(r"(?<=\d[ T])(\d\d?)\.(\d\d)\.(\d\d)$")
_DEFAULT_DATES = datetime(2000, 1, 1), datetime(2004, 1, 1)


def infer_day_first(strings: Iterable[str], column: Hashable) -> bool | None:
    """Return whether the day precedes the month, or None if no string depends on the order."""
    ambiguous = None
    for match in filter(None, map(_DAY_AND_MONTH.match, strings)):
        first, second = int(match[1]), int(match[3])
        if max(first, second) > 12:
            return first > 12
        if first != second:
            ambiguous = ambiguous or match.string
    if ambiguous:
        raise InputError(
            f"In column {column!r}, {ambiguous!r} could start with the day or the month. Pass "
            "--day-first or --no-day-first (day_first= in Python), or write dates as 2024-01-31."
        )
    return None


def parse_datetime(text: str, day_first: bool | None) -> datetime | None:
    """Parse a date with an optional time. Return None if it is invalid or in the other order."""
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        text = _DOTTED_TIME.sub(r"\1:\2:\3", text)
    match = _DAY_AND_MONTH.match(text)
    try:
        parsed = date_parser.parse(
            text, default=_DEFAULT_DATES[0], dayfirst=bool(match and day_first)
        )
        if parsed.year == 2000 and date_parser.parse(text, default=_DEFAULT_DATES[1]).year != 2000:
            return None  # the text has no year
    except ValueError, OverflowError:
        return None
    # dateutil swaps the day and the month if the requested order is invalid.
    if match and parsed.day != int(match[1 if day_first else 3]):
        return None
    return parsed
