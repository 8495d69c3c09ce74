"""Matching, normalization and tokenization of column names."""

import re
import unicodedata
from collections.abc import Collection, Hashable, Iterable


def find_column(name: Hashable, names: Collection[str]) -> str | None:
    """Return the exact match, or else the only match ignoring case, spaces and underscores.

    >>> find_column("wind_speed", ["Wind Speed", "Rain"])
    'Wind Speed'
    """
    if name in names:
        return str(name)
    key = _get_match_key(str(name))
    matches = [other for other in names if _get_match_key(other) == key]
    return matches[0] if len(matches) == 1 else None


def split_words(name: Hashable) -> list[str]:
    """Split a name into lower-case words.

    >>> split_words("customerID"), split_words("event_time (UTC)")
    (['customer', 'id'], ['event', 'time', 'utc'])
    """
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).casefold())


def get_default_name(index: int) -> str:
    """Return the name of an unnamed column."""
    return f"column {index + 1}"


def get_field_names(row: object) -> tuple[str, ...]:
    """Return the fields of a named tuple, or ``()`` for a row that is matched by position.

    That includes a named tuple in which a name that is not an identifier has become ``_1``.
    """
    fields: tuple[str, ...] = getattr(type(row), "_fields", ())
    return () if any(name.startswith("_") for name in fields) else fields


def filter_names(pattern: str, names: Iterable[Hashable]) -> list[Hashable]:
    """Return the names whose `normalize_name` form matches the regular expression ``pattern``."""
    return [name for name in names if re.fullmatch(pattern, normalize_name(name))]


def normalize_name(name: Hashable) -> str:
    """Return ``name`` in lower case, without spaces and punctuation."""
    return re.sub(r"[\s_.:#-]", "", str(name).casefold())


def _get_match_key(name: str) -> str:
    return re.sub(r"^# |[\s_]", "", unicodedata.normalize("NFKC", name)).casefold()
