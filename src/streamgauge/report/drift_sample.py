"""The values that a drift report plots before and after each change."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.drift.event import Event

# The limits per event reserve samples for later events.
_MAX_SAMPLES, _MAX_FIRST_EVENT_SAMPLES, _MAX_EVENT_SAMPLES = 12, 8, 4
_SAMPLE_ROWS, _MIN_BASELINE_ROWS = 500, 50
_HISTORY_ROWS = 4096


@dataclass
class ChangeSample:
    """Values of one changed column, or one pair, before and after the onset of an event."""

    event: Event
    column_indices: list[int]
    before: FloatArray  # (rows, columns), as is `after`
    after: FloatArray


class ChangeSampler:
    """Collects a bounded number of `ChangeSample` objects from a feed's encoded rows."""

    def __init__(self, reference: FloatArray) -> None:
        self.samples: list[ChangeSample] = []
        self._reference = reference[:: max(len(reference) // _HISTORY_ROWS, 1)].copy()
        self.set_recent_rows(reference[:0])

    def get_recent_rows(self) -> FloatArray:
        """Return the stored rows of the feed."""
        return np.vstack(self._recent_batches)

    def set_recent_rows(self, rows: FloatArray) -> None:
        """Replace the stored rows of the feed."""
        self._recent_batches, self._recent_row_count = [rows.copy()], len(rows)

    def add_rows(self, rows: FloatArray) -> None:
        """Store the next rows, and extend the incomplete samples with them."""
        for sample in self.samples:
            if (capacity := _SAMPLE_ROWS - len(sample.after)) > 0:
                sample.after = np.vstack([sample.after, rows[:capacity, sample.column_indices]])
        self._recent_batches.append(rows.copy())
        self._recent_row_count += len(rows)

    def discard_old_rows(self) -> None:
        """Bound the stored rows. Call it after `add_event` for the events of the last batch."""
        if self._recent_row_count > 2 * _HISTORY_ROWS:
            self.set_recent_rows(self.get_recent_rows()[-_HISTORY_ROWS:])

    def add_event(self, event: Event, columns: Sequence[Hashable], next_row: int) -> None:
        """Start the samples of ``event``. ``next_row`` is the index after the last row added."""
        groups: list[tuple[Hashable, ...]] = [change.columns for change in event.changes]
        groups = groups or [(name,) for name in event.columns]
        is_pooled = event.group is None and event.kind not in ("new_group", "volume")
        if not (is_pooled and {*event.columns} <= {*columns}):
            return
        event_limit = _MAX_EVENT_SAMPLES if self.samples else _MAX_FIRST_EVENT_SAMPLES
        capacity = min(_MAX_SAMPLES - len(self.samples), event_limit)
        if capacity <= 0:
            return
        recent_rows = self.get_recent_rows()
        offset = next_row - len(recent_rows)
        onset = max(event.onset - offset, 0)
        # After an earlier event, the reference no longer represents the rows before this onset.
        alarms = [sample.event.row for sample in self.samples if sample.event.row < event.onset]
        start = max(alarms[-1] - offset, onset - 2 * _SAMPLE_ROWS, 0) if alarms else onset
        before = (
            recent_rows[start:onset] if onset - start >= _MIN_BASELINE_ROWS else self._reference
        )
        after = recent_rows[onset : max(onset + _SAMPLE_ROWS, event.row + 1 - offset)]
        for names in groups[:capacity]:
            indices = [columns.index(name) for name in names]
            self.samples.append(ChangeSample(event, indices, before[:, indices], after[:, indices]))
