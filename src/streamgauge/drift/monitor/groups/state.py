"""The kernel that routes each row to its group, and stops when the engine has work to do.

A group's rows are tested in blocks, whose boundaries are staggered between the groups. A round is
a fixed number of blocks. Its mean deviation from the groups' baselines is one row of the common
series, which reveals a change that is too small to detect in any one group.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import compiled, inlined
from streamgauge.core.prefetch import prefetch_lines
from streamgauge.core.state_binding import load_state
from streamgauge.drift.monitor.groups.runs import RUN_LENGTH, RUN_SIZE, update_run
from streamgauge.drift.monitor.groups.signals import (
    LEVEL,
    PARAMETER_COUNT,
    REPEAT,
    SIGNALS_PER_COLUMN,
    write_signals,
)
from streamgauge.drift.monitor.groups.windows import (
    BLOCK_ROWS,
    WindowTests,
    add_block,
    create_window_tests,
    force_alarm,
    restart_windows,
)
from streamgauge.tabular.targets import MAX_MAGNITUDE

HISTORY_ROWS = 64
"""The number of recent rows that are kept for each group, and of recent rounds."""

NEVER = 1 << 60
"""A deadline that does not occur, and the last row of a group that is not expected to have rows."""

# Offsets into a row of `GroupState.cursors`. The deadline is a row count of the group.
ROW_COUNT, LAST_ROW, DEADLINE, GAP_LIMIT, CURSOR_SIZE = range(5)
# Offsets into a row of `GroupState.gaps`, which describes the distances between a group's rows.
GAP_COUNT, GAP_SUM, GAP_SQUARES, MAX_GAP, GAP_SIZE = range(5)
# Offsets into `GroupState.counters`. SCAN_ROW is the feed row of the next search for silent groups.
ROUND_BLOCKS, BLOCK_COUNT, ROUND_COUNT, SCAN_ROW, DEADLINE_ROW, FLAGS, COUNTER_COUNT = range(7)
# The bits of FLAGS, which give the reasons why the kernel stopped.
GROUP_ALARM, COMMON_ALARM, GROUP_DEADLINE, FEED_DEADLINE, SILENCE, ROUNDS_FULL = 1, 2, 4, 8, 16, 32

_MAX_GAP_COUNT = 512.0  # beyond this, earlier gaps are discounted
_MIN_GAP_FACTOR = 3.0  # times the longest gap
_MAX_SCAN_INTERVAL = 1024
_PREFETCH_ROWS = 6


class GroupState(NamedTuple):
    """The kernel state. The last column is an interval: given, or else measured in feed rows."""

    column_types: IntArray
    parameters: FloatArray  # (groups, columns, PARAMETER_COUNT)
    runs: FloatArray  # (groups, columns, RUN_SIZE)
    history: FloatArray  # (groups, HISTORY_ROWS, columns + 1): a ring; the last is the feed row
    cursors: IntArray  # (groups, CURSOR_SIZE)
    gaps: FloatArray  # (groups, GAP_SIZE)
    tests: WindowTests
    common_tests: WindowTests  # with one group
    rounds: FloatArray  # (signals, HISTORY_ROWS): a ring
    block: FloatArray  # (signals, BLOCK_ROWS): scratch space
    counters: IntArray
    gap_alpha: float  # the probability that a normal gap exceeds its limit


def create_group_state(
    column_types: list[int], group_count: int, margins: FloatArray, gap_alpha: float
) -> GroupState:
    """Return the state of ``group_count`` groups without rows."""
    return GroupState(
        column_types=np.array(column_types, dtype=np.int64),
        parameters=np.zeros((group_count, len(column_types), PARAMETER_COUNT)),
        runs=np.zeros((group_count, len(column_types), RUN_SIZE)),
        history=np.full((group_count, HISTORY_ROWS, len(column_types) + 1), np.nan),
        cursors=np.tile(np.array([0, NEVER, 1, NEVER], dtype=np.int64), (group_count, 1)),
        gaps=np.zeros((group_count, GAP_SIZE)),
        tests=create_window_tests(group_count, margins),
        common_tests=create_window_tests(1, np.zeros_like(margins)),
        rounds=np.full((len(margins), HISTORY_ROWS), np.nan),
        block=np.zeros((len(margins), BLOCK_ROWS)),
        counters=np.array([1, 0, 0, NEVER, NEVER, 0], dtype=np.int64),
        gap_alpha=gap_alpha,
    )


def add_groups(state: GroupState, count: int) -> GroupState:
    """Return a state with room for ``count`` more groups."""
    added = create_group_state(state.column_types.tolist(), count, state.tests.margins, 1.0)

    def extend_fields(old: Any, new: Any, *names: str) -> Any:
        return old._replace(
            **{name: np.concatenate([getattr(old, name), getattr(new, name)]) for name in names}
        )

    tests = extend_fields(state.tests, added.tests, "series", "snapshots", "own", "block_counts")
    extended: GroupState = extend_fields(
        state, added, "parameters", "runs", "history", "cursors", "gaps"
    )
    return extended._replace(tests=tests)


def get_history(state: GroupState, groups: IntArray, column: int) -> FloatArray:
    """Return a column's recent values in each of ``groups``, oldest first. Column -1 is the row."""
    indices = (state.cursors[groups, ROW_COUNT, None] + np.arange(HISTORY_ROWS)) % HISTORY_ROWS
    values: FloatArray = state.history[groups[:, None], indices, column]
    return values


@inlined
def _measure_gap(state: GroupState, group: int, row: int) -> float:
    """Return the distance from the group's previous row, and add it to its statistics."""
    gap, gaps = float(row - state.cursors[group, LAST_ROW]), state.gaps[group]
    state.cursors[group, LAST_ROW] = row
    if gap <= 0:
        return math.nan
    gaps[GAP_COUNT] += 1
    gaps[GAP_SUM] += gap
    gaps[GAP_SQUARES] += gap * gap
    gaps[MAX_GAP] = max(gaps[MAX_GAP], gap)
    if gaps[GAP_COUNT] > _MAX_GAP_COUNT:
        for k in range(MAX_GAP):
            gaps[k] *= 0.75
    return gap


@inlined
def _update_gap_limit(state: GroupState, group: int) -> None:
    """Set the limit to a predictive quantile of exponential gaps. Bursts count as single rows."""
    gaps = state.gaps[group]
    if gaps[GAP_COUNT] > 0:
        total = gaps[GAP_SUM]
        burst_count = min(gaps[GAP_COUNT], 2 * total * total / gaps[GAP_SQUARES])
        limit = total * math.expm1(min(-math.log(state.gap_alpha) / burst_count, 50.0))
        limit = max(limit, _MIN_GAP_FACTOR * gaps[MAX_GAP])
        state.cursors[group, GAP_LIMIT] = int(limit) if limit < NEVER else NEVER


@inlined
def _scan_groups(state: GroupState, row: int) -> int:
    """Schedule the next scan, and return SILENCE if a group's gap is at its limit."""
    due_row = row + _MAX_SCAN_INTERVAL
    for group in range(len(state.cursors)):
        due_row = min(due_row, state.cursors[group, LAST_ROW] + state.cursors[group, GAP_LIMIT])
    state.counters[SCAN_ROW] = max(due_row, row + 1 + state.counters[ROUND_BLOCKS] // 8)
    return SILENCE * (due_row <= row)


@inlined
def _prefetch_group(state: GroupState, group: int) -> None:
    """Prefetch the state that the group's next row reads, which is more if it ends a block."""
    row_count = state.cursors[group, ROW_COUNT]
    prefetch_lines(state.history[group, row_count & (HISTORY_ROWS - 1)], 2)
    if (row_count + 1 + group) & (BLOCK_ROWS - 1) == 0:
        start, column_count = max(row_count - BLOCK_ROWS, 0), len(state.column_types)
        prefetch_lines(state.history[group, start & (HISTORY_ROWS - 1)], column_count + 2)
        prefetch_lines(state.parameters[group], column_count)
        prefetch_lines(state.runs[group], 2)
        prefetch_lines(state.tests.series[group], SIGNALS_PER_COLUMN * column_count)


@inlined
def _write_block(state: GroupState, group: int, row_count: int) -> None:
    """Write the signals of the group's last rows to ``state.block``."""
    history, block, start = state.history[group], state.block, row_count - BLOCK_ROWS
    for j in range(len(state.column_types)):
        parameters, column_type = state.parameters[group, j], state.column_types[j]
        previous = history[(start - 1) & (HISTORY_ROWS - 1), j]
        out = block[SIGNALS_PER_COLUMN * j :]
        for i in range(BLOCK_ROWS):
            out[LEVEL, i] = history[(start + i) & (HISTORY_ROWS - 1), j]
        write_signals(parameters, column_type, previous, BLOCK_ROWS, out)
    for i in range(-start):  # a group's first block may be incomplete
        for signal in range(len(block)):
            block[signal, i] = math.nan


@inlined
def _check_runs(state: GroupState, group: int) -> bool:
    """Add ``state.block`` to the group's runs of equal values. Return whether one is an alarm."""
    is_alarm = False
    for j in range(len(state.column_types) - 1):
        run, signal = state.runs[group, j], SIGNALS_PER_COLUMN * j + REPEAT
        if update_run(run, state.block[signal]):
            is_alarm |= force_alarm(state.tests, group, signal, run[RUN_LENGTH])
    return is_alarm


@inlined
def _finish_round(state: GroupState) -> int:
    """Add the round's mean deviations to the common series, and return the resulting flags."""
    residuals, index = state.tests.residuals, state.counters[ROUND_COUNT] & (HISTORY_ROWS - 1)
    for signal in range(len(residuals)):
        count, total = residuals[signal, 0], residuals[signal, 1]
        state.rounds[signal, index] = total / count if count > 0 else math.nan
        residuals[signal, 0] = residuals[signal, 1] = 0.0
    state.counters[BLOCK_COUNT] = 0
    state.counters[ROUND_COUNT] += 1
    if (index + 1) % BLOCK_ROWS:
        return 0
    for signal in range(len(residuals)):
        for i in range(BLOCK_ROWS):
            state.block[signal, i] = state.rounds[signal, index + 1 - BLOCK_ROWS + i]
    flags = COMMON_ALARM * add_block(state.common_tests, 0, state.block)
    return int(flags + ROUNDS_FULL * (index == HISTORY_ROWS - 1))


def _process_rows(
    handle: Any, groups: IntArray, values: FloatArray, rows: IntArray, start: int
) -> int:
    """Process rows from index ``start`` up to the first that sets FLAGS. Return the next index.

    ``rows`` are feed rows. A row whose group is negative is skipped.
    """
    state = load_state(handle)
    counters, cursors, column_count = state.counters, state.cursors, len(state.column_types)
    for i in range(start, len(groups)):
        group, flags = groups[i], FEED_DEADLINE * (rows[i] >= counters[DEADLINE_ROW])
        later_group = groups[min(i + _PREFETCH_ROWS, len(groups) - 1)]
        if later_group >= 0:
            _prefetch_group(state, later_group)
        if group >= 0:
            row_count = cursors[group, ROW_COUNT] + 1
            entry = state.history[group, (row_count - 1) & (HISTORY_ROWS - 1)]
            for j in range(min(values.shape[1], column_count)):
                value = values[i, j]
                is_finite = math.isfinite(value)
                entry[j] = min(max(value, -MAX_MAGNITUDE), MAX_MAGNITUDE) if is_finite else math.nan
            if values.shape[1] < column_count:
                entry[column_count - 1] = _measure_gap(state, group, rows[i])
            entry[column_count], cursors[group, ROW_COUNT] = rows[i], row_count
            flags |= GROUP_DEADLINE * (row_count >= cursors[group, DEADLINE])
            if (row_count + group) & (BLOCK_ROWS - 1) == 0:
                _update_gap_limit(state, group)
                _write_block(state, group, row_count)
                flags |= GROUP_ALARM * add_block(state.tests, group, state.block)
                flags |= GROUP_ALARM * _check_runs(state, group)
                counters[BLOCK_COUNT] += 1
                if counters[BLOCK_COUNT] >= counters[ROUND_BLOCKS]:
                    flags |= _finish_round(state)
        if rows[i] >= counters[SCAN_ROW]:
            flags |= _scan_groups(state, rows[i])
        if flags:
            counters[FLAGS] = flags
            return i + 1
    counters[FLAGS] = 0
    return len(groups)


def _restart_series(tests: WindowTests, groups: IntArray, signals: IntArray) -> None:
    """Start the windows of ``signals`` in ``groups`` at their current totals."""
    for group in groups:
        for signal in signals:
            restart_windows(tests, group, signal)


process_rows = compiled(_process_rows, allocates=False)
restart_series = compiled(_restart_series, allocates=False)
