"""Entries: the hashed values of a row that do not fit a fixed set of columns.

An entry has a key, a value and a kind. Its key is a hash of the column and, for text, of the string
or of one word. Hashes are the same in every process, because saved models contain them.
"""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import compiled, inlined
from streamgauge.errors import InputError

# Columns of an array of entries. An item, from which entries are built, also has a row index.
KEY, VALUE, KIND, ROW = range(4)
# The kinds of the entries of a new key. Those of an input column have its index as their kind.
WORD, CATEGORY, NUMBER = range(-3, 0)
MAX_ENTRIES = 4096
MAX_WORDS = 512
# A string with more words is probably unique, so only its words get entries.
MAX_PHRASE_WORDS = 4
KEY_MODULUS = 2**41 - 21  # a prime small enough that hashing cannot overflow int64
_SEPARATOR = 0xFF  # never occurs in UTF-8

NO_ENTRIES = np.empty((0, KIND + 1))


@lru_cache(maxsize=4096)
def hash_name(name: Hashable) -> int:
    """Return the key of a column name."""
    is_number = isinstance(name, int | float | np.number) and float(name).is_integer()
    text = f"#{int(name)}" if is_number else f"'{name}"  # type: ignore[call-overload]
    digest = blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest) % KEY_MODULUS


@inlined
def extend_hash(key: Any, value: Any) -> Any:
    """Return the hash of ``key`` followed by ``value``. It also accepts arrays."""
    return (key + value + 1) * 1_000_003 % KEY_MODULUS


@inlined
def _write_entry(entries: FloatArray, index: int, key: float, value: float, kind: float) -> int:
    entries[index, KEY], entries[index, VALUE], entries[index, KIND] = key, value, kind
    return index + 1


@inlined
def _write_text(text: NDArray[np.uint8], item: FloatArray, entries: FloatArray, start: int) -> int:
    """Write the entries of one string from index ``start``, and return the next index.

    A string without whitespace is an identifier. Any other is split into words at each ASCII
    character that is not a letter or a digit, and ASCII letters are converted to lower case.
    """
    column_key, end, has_space = int(item[KEY]), start, False
    for i in range(len(text)):
        has_space |= text[i] <= 32
    if has_space:
        key, length, kind = column_key, 0, item[KIND] if item[KIND] >= 0 else WORD
        for i in range(len(text) + 1):
            byte = int(text[i]) if i < len(text) else 0
            byte += 32 if 65 <= byte <= 90 else 0
            if 97 <= byte <= 122 or 48 <= byte <= 57 or byte >= 128:
                key, length = extend_hash(key, byte), length + 1
            elif length and end - start < MAX_WORDS:
                end = _write_entry(entries, end, key, 1.0, kind)
                key, length = column_key, 0
    if end - start > MAX_PHRASE_WORDS:
        return end
    key = column_key
    for i in range(len(text)):
        key = extend_hash(key, int(text[i]))
    is_duplicate = end > start and entries[start, KEY] == key
    return end if is_duplicate else _write_entry(entries, end, key, 1.0, item[KIND])


@compiled
def _expand_items(
    items: FloatArray, data: NDArray[np.uint8], string_count: int, row_count: int
) -> tuple[IntArray, FloatArray]:
    bounds, count = np.zeros(string_count + 1, np.int64), 0
    for i in range(len(data)):
        if data[i] == _SEPARATOR:
            count += 1
            bounds[count] = i + 1
    counts, entries, end = np.zeros(row_count, np.int64), np.empty((len(items), KIND + 1)), 0
    for k in range(len(items)):
        item, required = items[k], 1
        text = data[:0]
        if item[KIND] != NUMBER:
            text = data[bounds[int(item[VALUE])] : bounds[int(item[VALUE]) + 1] - 1]
            required += min(len(text), MAX_WORDS)
        if end + required > len(entries):
            previous, entries = entries, np.empty((2 * (end + required), KIND + 1))
            for i in range(end):
                _write_entry(entries, i, previous[i, KEY], previous[i, VALUE], previous[i, KIND])
        start = end
        if item[KIND] == NUMBER:
            end = _write_entry(entries, end, item[KEY], item[VALUE], NUMBER)
        else:
            end = _write_text(text, item, entries, end)
        counts[int(item[ROW])] += end - start
    return counts, entries[:end]


def build_entries(
    items: FloatArray, strings: Sequence[str], row_count: int
) -> tuple[IntArray, FloatArray]:
    """Return the number of entries of each row, and the entries.

    ``items`` is sorted by row. An item's key is that of its column. Unless its kind is `NUMBER`,
    its value is an index into ``strings``.
    """
    parts = [text.encode("utf-8", "surrogatepass") for text in strings]
    data = np.frombuffer(bytes([_SEPARATOR]).join([*parts, b""]), np.uint8)
    counts, entries = _expand_items(items, data, len(parts), row_count)
    if len(entries) > MAX_ENTRIES:
        check_entry_count(int(counts.max()))
    return counts, entries


def check_entry_count(count: int) -> None:
    """Reject a row with more than `MAX_ENTRIES` entries."""
    if count > MAX_ENTRIES:
        raise InputError(
            f"A row has {count:,} new keys, words and sparse values, but the limit is "
            f"{MAX_ENTRIES:,}. Use fewer, or pass the columns as a dense array or a data frame."
        )
