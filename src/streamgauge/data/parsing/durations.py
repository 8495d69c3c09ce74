"""Durations as pandas and polars write them to CSV and JSON."""

import re
from decimal import Decimal

_SECONDS = r"(\d{1,12}(?:\.\d{1,9})?)"
_DAYS_AND_TIME = re.compile(rf"()(-?\d{{1,9}}) days?,? \+?(\d\d?):(\d\d):{_SECONDS}")
_ISO_DURATION = re.compile(
    rf"(-?)P(?=T?\d)(?:(\d{{1,9}})D)?(?:T(?:(\d{{1,9}})H)?(?:(\d{{1,9}})M)?(?:{_SECONDS}S)?)?"
)


def format_duration_as_seconds(cell: str) -> str | None:
    """Return a duration's seconds without a decimal mark, or None if ``cell`` is not a duration.

    >>> [format_duration_as_seconds(cell) for cell in ("0 days 00:01:10", "-PT1.5S", "P1")]
    ['70000000000e-9', '-1500000000e-9', None]
    """
    match = _DAYS_AND_TIME.fullmatch(cell) or _ISO_DURATION.fullmatch(cell)
    if match is None:
        return None
    days, hours, minutes, seconds = map(Decimal, match.groups("0")[1:])
    total_seconds = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    return f"{match[1]}{int(total_seconds * 10**9)}e-9"
