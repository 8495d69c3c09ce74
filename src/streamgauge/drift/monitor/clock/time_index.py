"""The times of a feed's rows, in constant memory."""

from dataclasses import replace
from datetime import datetime

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.drift.event import Event
from streamgauge.tabular.timestamps import TimeFormat, Timestamp

MAX_CHUNK_ROWS = 4096
"""A row's events must be labeled before this many further rows are added."""

STRIDES = 1, 32, 1024
_SPAN = 4096  # the entries of each ring before the labeled row
RING_LENGTH = _SPAN + MAX_CHUNK_ROWS + 1


class TimeIndex:
    """Keeps the time of each recent row, and of every 32nd or 1,024th earlier one.

    A row without a time has that of the last row with one.
    """

    def __init__(self, time_format: TimeFormat) -> None:
        self.format, self.rows = time_format, 0
        self.rings = np.full((len(STRIDES), RING_LENGTH, 2), np.nan)

    def add_time(self, timestamp: Timestamp) -> None:
        """Add the time of the next row."""
        row, rings = self.rows, self.rings
        if timestamp[0] != timestamp[0]:
            timestamp = rings[0, (row - 1) % RING_LENGTH].tolist()
        for level, stride in enumerate(STRIDES):
            if row % stride:
                break
            index = row // stride % RING_LENGTH
            rings[level, index, 0], rings[level, index, 1] = timestamp
        self.rows = row + 1

    def add_times(self, times: FloatArray) -> None:
        """Add the times of at most `MAX_CHUNK_ROWS` rows."""
        if (is_missing := np.isnan(times[:, 0])).any():
            sources = np.maximum.accumulate(np.where(is_missing, 0, np.arange(1, len(times) + 1)))
            times = np.vstack([self.rings[0, (self.rows - 1) % RING_LENGTH], times])[sources]
        for ring, stride in zip(self.rings, STRIDES, strict=True):
            selected, start = times[-self.rows % stride :: stride], -(-self.rows // stride)
            head = ring[start % RING_LENGTH :][: len(selected)]
            head[:], ring[: len(selected) - len(head)] = np.split(selected, [len(head)])
        self.rows += len(times)

    def get_time(self, row: int, latest_row: int) -> datetime | None:
        """Return the time of ``row``, or of a row soon after it if ``latest_row`` is much later."""
        row = max(row, latest_row - (_SPAN - 1) * STRIDES[-1])
        level = sum(latest_row - row >= _SPAN * stride for stride in STRIDES[:-1])
        index = -(-row // STRIDES[level]) % RING_LENGTH
        return self.format.to_datetime(*self.rings[level, index].tolist())

    def label_event(self, event: Event) -> Event:
        """Return ``event`` with its time, and with that of its onset unless it has one."""
        onset_time = event.onset_time or self.get_time(event.onset, event.row)
        return replace(event, time=self.get_time(event.row, event.row), onset_time=onset_time)
