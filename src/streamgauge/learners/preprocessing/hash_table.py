"""A hash table of bounded size that evicts stale keys, so that new ones can always be learned.

A slot stores its whole key. Unlike plain feature hashing, an unseen key therefore never inherits
the weight or the reduced step size of another.
"""

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import compiled, inlined
from streamgauge.learners.preprocessing.entries import extend_hash

# Columns of a table. A slot with STORED_KEY 0 is empty. The other two columns belong to the caller.
STORED_KEY, PRIORITY = range(2)
SLOT_LENGTH = 4
PROBE_COUNT = 8
INITIAL_SLOTS, MAX_SLOTS = 2**10, 2**18
# A key's priority is the last row in which it was learned, plus this if it occurred before.
REPEAT_BONUS = 2.0**20


def create_table(slot_count: int) -> FloatArray:
    return np.zeros((slot_count + PROBE_COUNT, SLOT_LENGTH))


@inlined
def get_slot_count(table: FloatArray) -> int:
    return len(table) - PROBE_COUNT


@inlined
def _get_first_slot(table: FloatArray, key: float) -> int:
    return int(extend_hash(int(key), 0) >> 8) & (get_slot_count(table) - 1)


@inlined
def find_slot(table: FloatArray, key: float) -> int:
    """Return the slot of ``key``, or -1."""
    first = _get_first_slot(table, key)
    for slot in range(first, first + PROBE_COUNT):
        if table[slot, STORED_KEY] == key + 1:
            return slot
        if table[slot, STORED_KEY] == 0:
            break
    return -1


@inlined
def insert_key(table: FloatArray, key: float, priority: float) -> int:
    """Store a new key in an empty slot, or else in that of the lowest priority, and return it."""
    first = selected = _get_first_slot(table, key)
    for slot in range(first, first + PROBE_COUNT):
        if table[slot, STORED_KEY] == 0:
            selected = slot
            break
        if table[slot, PRIORITY] < table[selected, PRIORITY]:
            selected = slot
    table[selected, STORED_KEY], table[selected, PRIORITY] = key + 1, priority
    return selected


@compiled
def copy_slots(source: FloatArray, destination: FloatArray) -> None:
    """Insert every key of ``source`` into ``destination``."""
    for i in range(len(source)):
        if source[i, STORED_KEY] != 0:
            slot = insert_key(destination, source[i, STORED_KEY] - 1, 0.0)
            for column in range(SLOT_LENGTH):
                destination[slot, column] = source[i, column]
