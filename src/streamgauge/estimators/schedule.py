"""The order in which a stream's rows are predicted and their delayed labels are learned."""

from typing import Any

import numpy as np

from streamgauge.array_types import BoolArray, IntArray
from streamgauge.errors import InputError, check_count


class LabelSchedule:
    """Tracks when each pending label is due, over the chunks of one stream.

    The label of a row with delay ``d`` is learned after the row ``d`` positions later has been
    predicted. Labels that are due together are learned in row order.

    The caller keeps the pending rows. All indices refer to those, followed by the new chunk.
    Step ``2 * i`` predicts row ``i``, and step ``2 * i + 1`` learns it.

    Parameters
    ----------
    delay
        The default delay, in rows.

    Examples
    --------
    >>> steps, pending = LabelSchedule(1).add_rows(np.array([True, False, True]))
    >>> steps.tolist(), pending.tolist()
    ([0, 2, 1, 4], [2])
    """

    def __init__(self, delay: int) -> None:
        self.delay = check_count("delay", delay, 0)
        self._due_rows = np.empty(0, np.int64)  # relative to the start of the next chunk

    @property
    def pending_count(self) -> int:
        """The number of labels that are not due yet."""
        return len(self._due_rows)

    def add_rows(
        self, is_labeled: BoolArray, delays: IntArray | None = None
    ) -> tuple[IntArray, IntArray]:
        """Return the steps for a chunk, and the indices of the rows that remain pending.

        ``is_labeled`` marks the rows to learn. ``delays``, from `convert_delays`, overrides the
        default delay for each row.
        """
        row_count, offset = len(is_labeled), self.pending_count
        rows = np.arange(row_count)
        new_due_rows = rows + (min(self.delay, _NEVER) if delays is None else delays)
        due_rows = np.concatenate([self._due_rows, new_due_rows[is_labeled]])
        indices = np.concatenate([np.arange(offset), offset + rows[is_labeled]])
        is_due = due_rows < row_count
        steps = np.concatenate([2 * (offset + rows), 2 * indices[is_due] + 1])
        order = np.argsort(np.concatenate([rows, due_rows[is_due]]), kind="stable")
        self._due_rows = due_rows[~is_due] - row_count
        return steps[order], indices[~is_due]

    def finish(self) -> IntArray:
        """Return the steps that learn every pending label, in order of arrival."""
        order = np.argsort(self._due_rows, kind="stable")
        self._due_rows = self._due_rows[:0]
        return 2 * order + 1


_NEVER = 2**62


def convert_delays(delays: Any, row_count: int) -> IntArray | None:
    """Validate one delay for each row. Infinity means after the end of the stream."""
    if delays is None:
        return None
    try:
        values = np.asarray(delays, dtype=np.float64)
    except TypeError, ValueError:
        raise InputError("delays must be numbers of rows.") from None
    if values.shape != (row_count,):
        raise InputError(f"delays must have shape ({row_count},), not {values.shape}.")
    for index in np.flatnonzero(~((values >= 0) & (values == np.floor(values))))[:1]:
        raise InputError(
            f"A delay must be a whole number of at least 0, not {values[index]} (row {index})."
        )
    return np.minimum(values, _NEVER).astype(np.int64)
