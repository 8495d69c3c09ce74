"""Dictionary encoding of cells, so that Python handles each distinct string of a column once."""

from itertools import islice
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from streamgauge.core.jit import not_inlined
from streamgauge.data.formats.scanning.byte_access import Bytes, get_byte, has_prefix, slice_bytes

_COLUMN, _START, _STOP, _CODE = range(4)
_HASH_MULTIPLIER, _HASH_MASK = 0x5BD1E995, 2**32 - 1


class StringTable(NamedTuple):
    """A hash table of the distinct byte strings of each column, with linear probing.

    Attributes
    ----------
    slots
        One-based indices into ``entries``, or 0. The length is a power of two.
    entries
        The column, start, stop and code of each string, in order of first appearance.
    counts
        The number of strings in each column, followed by their total.
    """

    slots: NDArray[np.int32]
    entries: NDArray[np.int32]
    counts: NDArray[np.int32]

    @classmethod
    def create(cls, capacity: int, column_count: int) -> Self:
        """Create an empty table for up to ``capacity`` strings in all columns together."""
        return cls(
            np.zeros(1 << (3 * capacity // 2).bit_length(), np.int32),
            np.empty((capacity, 4), np.int32),
            np.zeros(column_count + 1, np.int32),
        )

    def list_strings(self, content: bytes) -> dict[int, list[bytes]]:
        """Return the strings in order of their codes, for each column that has any."""
        entries = self.entries[: self.counts[-1]]
        spans = entries[np.argsort(entries[:, _COLUMN], kind="stable"), _START : _STOP + 1]
        strings = iter(slice_bytes(content, *spans.T))
        counts = enumerate(self.counts[:-1].tolist())
        return {j: [*islice(strings, count)] for j, count in counts if count}


@not_inlined
def intern_string(table: StringTable, column: int, data: Bytes, start: int, stop: int) -> int:
    """Return the code of ``data[start:stop]`` in ``column``, adding the string if it is new."""
    slots, entries, counts = table
    digest = column * _HASH_MULTIPLIER & _HASH_MASK
    for position in range(start, stop):
        digest = (digest ^ get_byte(data, position)) * _HASH_MULTIPLIER & _HASH_MASK
    slot = (digest ^ (digest >> 15)) & (len(slots) - 1)
    while slots[slot]:
        index = slots[slot] - 1
        other_start, other_stop = entries[index, _START], entries[index, _STOP]
        if (
            entries[index, _COLUMN] == column
            and other_stop - other_start == stop - start
            and has_prefix(data, start, data, other_start, other_stop)
        ):
            return int(entries[index, _CODE])
        slot = (slot + 1) & (len(slots) - 1)
    index = counts[-1]
    entries[index, _COLUMN], entries[index, _CODE] = column, counts[column]
    entries[index, _START], entries[index, _STOP] = start, stop
    slots[slot] = counts[-1] = index + 1
    counts[column] += 1
    return int(entries[index, _CODE])
