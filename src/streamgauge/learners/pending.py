"""The outputs of an ensemble's experts for the rows whose labels have not arrived.

A stacker must be trained on what the experts predicted when the row was served. Their outputs at
the time of the label are based on later labels, and so overrate the experts that adapt fastest.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined

CAPACITY = 2048
DELAY_RATE = 0.02
OVERWRITE_PERIOD = 16
# A mean delay below this, in rows, is treated as none.
MIN_DELAY = 0.5
# Rows of `PendingOutputs.entries`. SERVED_AT is 0 for a free entry.
KEY, SERVED_AT = range(2)
# Offsets into `PendingOutputs.counts`. RECALLED is the entry of the row being learned, plus 1.
SERVED_COUNT, PENDING_COUNT, WRITE_INDEX, READ_INDEX, RECALLED, MAX_DELAY, DROPPED_AT = range(7)


class PendingOutputs(NamedTuple):
    entries: IntArray
    outputs: NDArray[np.float32]  # entry, expert, output
    counts: IntArray
    delay: FloatArray  # one element: the moving average of the delay, in served rows


def create_pending_outputs(expert_count: int, output_count: int) -> PendingOutputs:
    return PendingOutputs(
        np.zeros((SERVED_AT + 1, CAPACITY), np.int64),
        np.zeros((CAPACITY, expert_count, output_count), np.float32),
        np.zeros(DROPPED_AT + 1, np.int64),
        np.zeros(1),
    )


@inlined
def add_entry(pending: PendingOutputs, key: int) -> int:
    """Return the index in ``outputs`` for a served row, or -1 if the row is not recorded.

    A full buffer keeps an entry until its age is twice the longest recent delay, so a delay longer
    than `CAPACITY` records a sample of the rows. Every `OVERWRITE_PERIOD`-th row is recorded
    regardless, so that rows which never get a label cannot block the buffer.
    """
    counts, entries = pending.counts, pending.entries
    counts[SERVED_COUNT] += 1
    index = counts[WRITE_INDEX]
    if entries[SERVED_AT, index]:
        age = counts[SERVED_COUNT] - entries[SERVED_AT, index]
        is_expired = 0 < 2 * counts[MAX_DELAY] < age
        if counts[SERVED_COUNT] % OVERWRITE_PERIOD and not is_expired:
            counts[DROPPED_AT] = counts[SERVED_COUNT]
            return -1
    else:
        counts[PENDING_COUNT] += 1
    entries[KEY, index], entries[SERVED_AT, index] = key, counts[SERVED_COUNT]
    counts[WRITE_INDEX] = (index + 1) % CAPACITY
    return int(index)


@inlined
def _find_entry(pending: PendingOutputs, key: int) -> int:
    """Return the index of the entry with this key, or -1.

    The circular search starts after the previous match. Equal rows are therefore matched in order,
    and the entries of earlier rows that got no label are tried last.
    """
    counts, entries = pending.counts, pending.entries
    for offset in range(CAPACITY if counts[PENDING_COUNT] > 0 else 0):
        index = (counts[READ_INDEX] + offset) % CAPACITY
        if entries[KEY, index] == key and entries[SERVED_AT, index]:
            return int(index)
    return -1


@inlined
def recall_entry(pending: PendingOutputs, key: int) -> None:
    """Find and free the entry with this key, for `take_recalled`, and measure its delay."""
    counts, entries, index = pending.counts, pending.entries, _find_entry(pending, key)
    counts[RECALLED] = index + 1
    if index >= 0:
        delay = max(counts[SERVED_COUNT] - entries[SERVED_AT, index], 0)
        rate = DELAY_RATE if counts[MAX_DELAY] else 1.0
        pending.delay[0] += rate * (delay - pending.delay[0])
        counts[MAX_DELAY] = max(counts[MAX_DELAY] - 1, delay + 1)
        counts[PENDING_COUNT] -= 1
        counts[READ_INDEX], entries[SERVED_AT, index] = (index + 1) % CAPACITY, 0
    elif counts[DROPPED_AT] and counts[SERVED_COUNT] - counts[DROPPED_AT] <= 2 * counts[MAX_DELAY]:
        counts[RECALLED] = -1
        counts[DROPPED_AT] -= 1  # the assumption expires even if no other row is served


@inlined
def take_recalled(pending: PendingOutputs) -> int:
    """Return the index in ``outputs`` of the row being learned.

    Return -1 if the row was not served or labels have no delay, and -2 if it was probably served
    but not recorded.
    """
    index, delay = int(pending.counts[RECALLED]) - 1, pending.delay[0]
    pending.counts[RECALLED] = 0
    if index == -1:  # the measured delay may be obsolete
        pending.delay[0] = (1 - DELAY_RATE) * delay if delay >= MIN_DELAY else 0.0
    return index if delay >= MIN_DELAY else -1
