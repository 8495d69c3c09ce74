"""The deadlines of a monitor's periodic tasks."""

import sys
from typing import Literal

type MonitorTask = Literal["check_changes", "recalibrate", "relearn"]


class Schedule:
    """The feed row count at which each pending task is due.

    Attributes
    ----------
    deadlines
        The row count for each pending task.
    next_deadline
        The earliest of them. Batches are split there.
    flush_row
        Rows may be buffered until this row count, since no task or window test is due earlier.
    """

    def __init__(self) -> None:
        self.__setstate__({"deadlines": {}})

    def set_deadline(self, task: MonitorTask, row_count: int) -> None:
        """Schedule or reschedule ``task``."""
        self.deadlines[task] = row_count
        self._update_cache()

    def cancel_task(self, task: MonitorTask) -> None:
        """Remove ``task`` if it is pending."""
        self.deadlines.pop(task, None)
        self._update_cache()

    def is_due(self, task: MonitorTask, row_count: int) -> bool:
        """Return whether ``task`` is due at ``row_count``."""
        return self.deadlines.get(task) == row_count

    def _update_cache(self) -> None:
        self.next_deadline: int = min(self.deadlines.values(), default=sys.maxsize)
        self.flush_row = 0

    def __getstate__(self) -> dict[str, dict[MonitorTask, int]]:
        return {"deadlines": self.deadlines}

    def __setstate__(self, state: dict[str, dict[MonitorTask, int]]) -> None:
        self.deadlines = dict(state["deadlines"])
        self._update_cache()
