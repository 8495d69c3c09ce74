"""The fetched messages of one partition, until they are merged with those of the others."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from streamgauge.service.kafka.messages import SIZE, TIMESTAMP, ByteArray, Messages
from streamgauge.service.kafka.sort_keys import MAX_KEY, MIN_KEY, KeyArray

LOOKAHEAD = 32
"""A key that exceeds most of this many after it is ignored, as it would stall its partition."""

MAX_RUN_LENGTH = 10_000
"""A longer run of equal keys is merged in pieces of this length."""


class Segment(NamedTuple):
    """Consecutive messages of a partition, and the timestamps of the two that are adjacent."""

    messages: Messages
    keys: KeyArray
    previous_timestamp: float
    next_timestamp: float


class PartitionBuffer:
    """A queue of messages after one with ``previous_timestamp``, which is negative if none exists.

    Attributes
    ----------
    keys
        The final, non-decreasing keys of the messages that are ready to be merged.
    is_drained
        Whether the broker had no message after those that were appended.
    """

    def __init__(self, previous_timestamp: int = -1) -> None:
        self.keys: KeyArray = np.empty(0, np.complex128)
        self.is_drained = False
        self._pending_keys, self._previous_timestamp = self.keys, previous_timestamp
        # The content stays in the appended chunks, as copying it would dominate the merge.
        self._fields, self._chunks = Messages.from_values().fields, deque[ByteArray]()
        # The release time and the length of each appended sequence that is still held.
        self._holds: deque[tuple[float, int]] = deque()

    def __len__(self) -> int:
        return len(self._fields)

    @property
    def byte_count(self) -> int:
        """The memory that the messages occupy."""
        return sum(map(len, self._chunks)) + self._fields.nbytes + self.keys.itemsize * len(self)

    @property
    def has_complete_run(self) -> bool:
        """Whether the first run of equal keys can be merged without further messages."""
        return len(self.keys) > MAX_RUN_LENGTH or bool((self.keys[:1] < self.get_bound()).any())

    def append(self, messages: Messages, keys: KeyArray, release_time: float) -> None:
        """Add messages, which are not ready before ``release_time``."""
        if len(messages):
            self._fields = np.concatenate([self._fields, messages.fields])
            self._pending_keys = np.concatenate([self._pending_keys, keys])
            self._chunks.append(messages.content)
            self._holds.append((release_time, len(messages)))

    def release_messages(self, now: float) -> None:
        """Move to ``keys`` each key that is no longer held, and that no later one can change."""
        while self._holds and self._holds[0][0] <= now:
            self._holds.popleft()
        pending = self._pending_keys
        available_count = len(pending) - (0 if self.is_drained else LOOKAHEAD)
        if available_count <= 0:
            return
        keys = _make_monotonic(pending, self.keys[-1:])[:available_count]
        count = min(len(pending) - sum(length for _, length in self._holds), available_count)
        # A run of equal keys is released as a whole, so that a constant key cannot hold it forever.
        last_keys = keys[:count][-1:] if count > 0 else self.keys[-1:]
        if count := int(keys.searchsorted(last_keys, "right").sum()):
            self.keys = np.concatenate([self.keys, keys[:count]])
            self._pending_keys = pending[count:]

    def get_bound(self) -> complex:
        """Return the least key that a message outside ``keys`` is expected to have."""
        last_key = complex(self.keys[-1]) if len(self.keys) else MIN_KEY
        if not self.is_drained:
            return last_key
        held = self._pending_keys[:LOOKAHEAD]
        return complex(np.max([last_key, held.min()])) if len(held) else MAX_KEY

    def pop(self, count: int) -> Segment:
        """Remove and return the first ``count`` messages, which must be ready."""
        fields, self._fields = self._fields[:count], self._fields[count:]
        keys, self.keys = self.keys[:count], self.keys[count:]
        pieces, length = [], int(fields[:, SIZE].sum()) + count
        while length:
            chunk = self._chunks.popleft()
            if len(chunk) > length:
                self._chunks.appendleft(chunk[length:])
            pieces.append(chunk[:length])
            length -= len(pieces[-1])
        messages = Messages(pieces[0] if len(pieces) == 1 else np.concatenate(pieces), fields)
        previous, self._previous_timestamp = self._previous_timestamp, int(fields[-1, TIMESTAMP])
        following = self._fields[0, TIMESTAMP] if len(self) else math.inf
        return Segment(messages, keys, previous if previous >= 0 else -math.inf, following)


def _make_monotonic(keys: KeyArray, previous: KeyArray) -> KeyArray:
    """Give an outlier the key of its predecessor. ``previous`` has the last final key, if any."""
    if (keys[1:] >= keys[:-1]).all() and (previous <= keys[0]).all():
        return keys
    votes, has_time = np.zeros(len(keys), np.int64), keys.real > -math.inf
    for lag in range(1, LOOKAHEAD + 1):
        votes[:-lag] += np.where(keys[lag:] < keys[:-lag], 1, -1) * has_time[lag:]
    # One vote is not enough: at the end of a partition, the lower key may be the wrong one.
    keys = np.concatenate([previous, np.where(votes > 1, MIN_KEY, keys)])
    return np.maximum.accumulate(keys)[len(previous) :]
