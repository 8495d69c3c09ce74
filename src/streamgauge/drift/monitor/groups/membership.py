"""The engine of a feed with a group column, which also reports groups that appear or go silent."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.drift.event import Change, Event
from streamgauge.drift.monitor.groups import state as st
from streamgauge.drift.monitor.groups.alarms import Finding
from streamgauge.drift.monitor.groups.cycles import GroupCycles, subtract_cycles
from streamgauge.drift.monitor.groups.diagnosis import MAX_NAMED_GROUPS
from streamgauge.drift.monitor.groups.engine import GroupEngine
from streamgauge.drift.monitor.groups.labels import GroupLabels
from streamgauge.drift.monitor.groups.row_input import NOT_READ, RowKernel
from streamgauge.tabular.schema import Schema
from streamgauge.tabular.values import format_category

_MIN_COUPLED_SHARE = 0.1  # a change in the rate of such groups changes the others' shares
_MIN_NEW_GROUP_SPAN = 1024  # in feed rows


class GroupedEngine(GroupEngine):
    """Monitors the columns ``input_indices`` of ``schema`` in each group of ``labels``.

    Attributes
    ----------
    cycles
        The cycles that are subtracted from the monitored columns, if any.
    silent_groups
        The identifier of each silent group's event, which may be shared.
    new_group_alpha
        The significance level at which a group is new, given that the reference lacks it. It is 1
        unless the reference has rare groups, which suggest that it lacks others.
    unreported_groups
        The new groups that are not significant yet.
    new_group_rows
        The rows of the latest events for new groups, which limit the number of further ones.
    """

    _row_kernel: RowKernel | None = None

    def __init__(
        self,
        state: st.GroupState,
        labels: GroupLabels,
        schema: Schema,
        input_indices: list[int],
        relearn_rows: int,
        namespace: str,
    ) -> None:
        names = [*(schema.columns[j] for j in input_indices), labels.column]
        super().__init__(state, names, relearn_rows, namespace)
        self.labels, self.schema, self.input_indices = labels, schema, input_indices
        self.reference_rows = int(state.cursors[:, st.ROW_COUNT].sum())
        self.cycles: GroupCycles | None = None
        self.silent_groups: dict[int, str] = {}
        self.new_group_alpha = 1.0
        self.unreported_groups: set[int] = set()
        self.new_group_rows: list[int] = []

    @property
    def columns(self) -> tuple[Hashable, ...]:
        """The monitored columns."""
        return self.names[:-1]

    @property
    def changed(self) -> tuple[Hashable, ...]:
        """The columns that are suspended in some group, and the group column if one is silent."""
        columns = [self.names[item.column] for item in self.suspensions if item.event_id]
        return tuple(dict.fromkeys(columns + [self.labels.column] * bool(self.silent_groups)))

    @property
    def notes(self) -> tuple[str, ...]:
        """A message if some groups are not monitored."""
        if not self.labels.is_full:
            return ()
        return (f"Only the first {self.labels.max_count:,} groups are monitored.",)

    def add_grouped_rows(
        self, groups: IntArray, rows: FloatArray, seconds: FloatArray, start_row: int
    ) -> list[Event]:
        """Process encoded ``rows``, with their indices in ``labels`` and wall-clock ``seconds``."""
        self._grow_state()
        if len(self.input_indices) < rows.shape[1]:
            rows = np.take(rows, self.input_indices, axis=1)
        feed_rows = np.arange(start_row, start_row + len(rows))
        if self.cycles is None:
            return self.add_rows(groups, rows, feed_rows)
        events = self.add_rows(
            groups, subtract_cycles(self.cycles, groups, rows, seconds), feed_rows
        )
        return [self._restore_stuck_values(event, rows[event.row - start_row]) for event in events]

    def add_row(self, group: int, vector: FloatArray, seconds: float, row: int) -> list[Event]:
        """Process one encoded row, as `add_grouped_rows` would."""
        if self.cycles:
            return self.add_grouped_rows(np.array([group]), vector[None], np.array([seconds]), row)
        self._grow_state()
        kernel = self._row_kernel or self._bind_row_kernel()
        kernel.vector[:] = vector
        flags = kernel.process_row(0, group, row)
        return self._run_tasks(flags, group, row) if flags else []

    def add_dict(self, x: Any, row: int) -> list[Event] | None:
        """Process a dict of a known group, without a time. Return None for any other row."""
        kernel, labels = self._row_kernel or self._bind_row_kernel(), self.labels
        if type(x) is not dict or not kernel.reads_dicts:
            return None
        try:
            group = labels.indices[x[labels.column]]
        except KeyError, TypeError:
            return None
        if not (flags := kernel.process_row(id(x), group, row)):
            return []
        return None if flags == NOT_READ else self._run_tasks(flags, group, row)

    def _bind_row_kernel(self) -> RowKernel:
        self._row_kernel = RowKernel(
            self.state, self.schema, self.input_indices, self.labels.column
        )
        return self._row_kernel

    def _grow_state(self) -> None:
        """Make room for the groups of ``labels``."""
        capacity, count = len(self.state.cursors), len(self.labels.values)
        if count > capacity:
            new_capacity = min(max(count, capacity + capacity // 4 + 8), self.labels.max_count)
            self.state = st.add_groups(self.state, new_capacity - capacity)
            self._process_rows = self._row_kernel = None

    def _restore_stuck_values(self, event: Event, row: FloatArray) -> Event:
        """Return ``event`` with the stuck values of its ``row``, which include the cycle."""
        changes = list(event.changes)
        for i, change in enumerate(changes):
            if change.kind == "stuck":
                value = row.item(self.names.index(change.columns[0]))
                changes[i] = replace(change, after=value) if math.isfinite(value) else change
        return replace(event, changes=(*changes,), size=changes[0].size)

    def _get_label(self, group: int) -> Hashable:
        return self.labels.values[group]

    def _get_categories(self, column: int) -> Sequence[str]:
        index = self.input_indices[column] if column < len(self.input_indices) else -1
        return list(self.schema.category_codes.get(index, ()))

    def _get_cycle_length(self, column: int) -> int:
        return int(self.cycles.lengths[self.cycles.columns == column].sum()) if self.cycles else 0

    def _is_reported(self, finding: Finding, change: Change, row: int) -> bool:
        """A group's share of the rows also changes when other groups start, stop or slow down."""
        if change.kind != "volume":
            return True
        is_cause = self._find_overdue_groups(row, 0.25)
        is_cause[list(self.silent_groups)] = True
        is_cause[self.state.tests.reference_group_count :] |= change.size < 0
        for suspension in self.suspensions[:-1]:
            is_cause[suspension.groups] |= suspension.column == finding.column
        is_cause[finding.recent.groups] = False
        return not finding.is_common and self._get_shares()[is_cause].sum() < _MIN_COUPLED_SHARE

    def _run_tasks(self, flags: int, group: int, row: int) -> list[Event]:
        events = []
        if flags & st.GROUP_DEADLINE:
            events += self._check_membership(group, row)
        if flags & st.SILENCE:
            events += self._report_silence(row)
        return events + super()._run_tasks(flags, group, row)

    def _update_deadlines(self, group: int) -> None:
        super()._update_deadlines(group)
        if group in self.unreported_groups or group in self.silent_groups:
            self.state.cursors[group, st.DEADLINE] = 0

    def _check_membership(self, group: int, row: int) -> list[Event]:
        """Handle a row of a group that is new or was silent."""
        row_count = self.state.cursors.item(group, st.ROW_COUNT)
        event_id = self.silent_groups.pop(group, None)
        if event_id and event_id not in self.silent_groups.values():
            self._resolve_incident(event_id, row, "recovered")
        if row_count == 1:
            self.warm_ups[group] = dict.fromkeys(range(len(self.names)), 0)
            self.unreported_groups.add(group)
        feed_fraction = (row + 1) / (row + 1 + self.reference_rows)
        is_significant = feed_fraction**row_count <= self.new_group_alpha
        if group not in self.unreported_groups:
            return []
        if is_significant or row_count >= st.HISTORY_ROWS:
            self.unreported_groups.remove(group)
            return self._report_new_group(group, row)
        return []

    def _report_new_group(self, group: int, row: int) -> list[Event]:
        """Name up to `MAX_NAMED_GROUPS` groups that appear together. One event covers the rest."""
        span = max(_MIN_NEW_GROUP_SPAN, st.HISTORY_ROWS * self.state.tests.reference_group_count)
        if self.new_group_rows and row - self.new_group_rows[-1] > span:
            self.new_group_rows = []
        count = len(self.new_group_rows)
        if count > MAX_NAMED_GROUPS:
            return []
        self.new_group_rows.append(row)
        label = self._get_label(group) if count < MAX_NAMED_GROUPS else None
        change = Change((self.labels.column,), "new_group", 0.0, 1.0, format_category(label))
        onset = int(np.nanmin(self.state.history[group, :, -1]))
        event = self._open_incident(row, onset, [change], label, "info")
        self._resolve_incident(event.event_id, row, "relearned")
        return [event]

    def _report_silence(self, row: int) -> list[Event]:
        """Report each group at its limit, or many groups that are overdue as one event."""
        cursors, shares = self.state.cursors, self._get_shares()
        overdue = np.flatnonzero(self._find_overdue_groups(row, 0.6)).tolist()
        due = np.flatnonzero(self._find_overdue_groups(row, 1.0)).tolist()
        events = []
        for groups in [overdue] if len(overdue) > MAX_NAMED_GROUPS else [[group] for group in due]:
            onset = max(int(cursors[groups, st.LAST_ROW].min()) + 1, 0)
            event_id = self._find_common_silence(int(cursors[groups, st.LAST_ROW].max()))
            if event_id is None:
                changes = [
                    Change((self.labels.column,), "volume", shares.item(group), 0.0, text)
                    for group in groups
                    for text in [format_category(self._get_label(group))]
                ]
                label = self._get_label(groups[0]) if len(groups) == 1 else None
                events.append(self._open_incident(row, onset, changes, label, "critical"))
                event_id = events[-1].event_id
            self.silent_groups |= dict.fromkeys(groups, event_id)
            cursors[groups, st.LAST_ROW], cursors[groups, st.DEADLINE] = st.NEVER, 0
        return events

    def _find_common_silence(self, last_row: int) -> str | None:
        """Return an open event of many silent groups that was raised after ``last_row``."""
        silent_ids = set(self.silent_groups.values())
        for event in self.incidents.open_events:
            if event.group is None and event.event_id in silent_ids and last_row <= event.row:
                return event.event_id
        return None

    def _find_overdue_groups(self, row: int, fraction: float) -> np.ndarray:
        """Return a mask of the groups whose current gap is at least a ``fraction`` of its limit."""
        cursors = self.state.cursors
        mask: np.ndarray = row - cursors[:, st.LAST_ROW] >= fraction * cursors[:, st.GAP_LIMIT]
        return mask

    def _get_shares(self) -> FloatArray:
        """Return each group's recent fraction of the rows, or 0 if it is unknown."""
        gaps = self.state.gaps
        shares: FloatArray = gaps[:, st.GAP_COUNT] / np.maximum(gaps[:, st.GAP_SUM], 1)
        return shares
