"""Sliding-window tests of a feed's scores at many window lengths, in constant memory.

A window's sum is the running total minus a snapshot of it. The window's mean is compared with a
baseline: the mean of the reference and, optionally, of the feed's rows before the window.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import BoolArray, FloatArray, IntArray
from streamgauge.core.jit import compiled, inlined
from streamgauge.core.state_binding import bind_state, load_state
from streamgauge.drift.monitor.checks.check_set import HAS_PENDING, CheckSet, update_checks
from streamgauge.drift.monitor.reference.model import ReferenceModel
from streamgauge.drift.monitor.reference.signals import (
    SignalModel,
    create_signal_block,
    write_signals,
)
from streamgauge.drift.monitor.reference.thresholds import (
    MAX_TESTS_PER_WINDOW,
    MIN_TEST_INTERVAL,
)
from streamgauge.drift.monitor.roughness import (
    Roughness,
    compute_threshold_factor,
    create_roughness,
    update_roughness,
)

# Offsets into a row of `WindowSums.test_schedule`.
LENGTH, SLOT_COUNT, SNAPSHOT_COUNT, DUE_ROW = range(4)
# Offsets into `WindowSums.counters`. ALARM_WINDOW is the window of the last row's alarm.
ROW_COUNT, NEXT_TEST_ROW, REFERENCE_ROW_COUNT, UPDATES_BASELINE, ALARM_WINDOW = range(5)
NO_ALARM, FAULT_ALARM = -1, -2  # its values if no window did

_BLOCK_ROWS = 72  # an odd number of cache lines, so that the signals share no cache set


class WindowSums(NamedTuple):
    """The kernel state of a monitor. The last three fields describe the latest alarm."""

    left_signal: NDArray[np.uint32]  # unsigned, which avoids the check for negative indices
    right_signal: NDArray[np.uint32]
    means: FloatArray
    thresholds: FloatArray  # infinite for a suspended score
    margins: FloatArray  # per score, the shift that corresponds to min_size
    test_schedule: IntArray  # one row per window
    counters: IntArray
    previous_normal_scores: FloatArray
    was_missing: BoolArray
    roughness: Roughness
    totals: FloatArray
    snapshots: FloatArray  # (windows, slots, scores)
    shifts: FloatArray  # per score, the window mean minus the baseline
    threshold_ratios: FloatArray  # the absolute shift divided by its threshold
    baselines: FloatArray  # relative to `means`


def create_window_sums(
    model: ReferenceModel, min_size: float, updates_baseline: bool
) -> WindowSums:
    """Return the state before the first row of the feed."""
    lengths, score_count = model.window_lengths, len(model.means)
    slot_counts = np.clip(lengths // MIN_TEST_INTERVAL, 1, MAX_TESTS_PER_WINDOW)
    due_rows = lengths // slot_counts
    due_rows -= np.where(lengths % MIN_TEST_INTERVAL, 0, due_rows % MIN_TEST_INTERVAL)
    return WindowSums(
        left_signal=model.scores.left_signal.astype(np.uint32),
        right_signal=model.scores.right_signal.astype(np.uint32),
        means=model.means.copy(),
        thresholds=np.array(model.thresholds, order="C"),
        margins=min_size * model.unit_shifts,
        test_schedule=np.column_stack([lengths, slot_counts, np.ones_like(lengths), due_rows]),
        counters=np.array([0, due_rows.min(), model.row_count, updates_baseline, NO_ALARM]),
        previous_normal_scores=np.full(len(model.signal_model.layout), np.nan),
        was_missing=np.zeros(len(model.signal_model.layout), dtype=np.bool_),
        roughness=create_roughness(model.roughness, model.scores.left_signal, len(lengths)),
        totals=np.zeros(score_count),
        snapshots=np.zeros((len(lengths), MAX_TESTS_PER_WINDOW, score_count)),
        shifts=np.zeros(score_count),
        threshold_ratios=np.zeros(score_count),
        baselines=np.zeros(score_count),
    )


@inlined
def _compute_weights(sums: WindowSums, window: int) -> tuple[float, float, float]:
    """Return the weights of a window row and a baseline row, and the thresholds' inflation."""
    length, counters = sums.test_schedule[window, LENGTH], sums.counters
    updates_baseline = counters[UPDATES_BASELINE]
    baseline_rows = counters[REFERENCE_ROW_COUNT] + updates_baseline * (
        counters[ROW_COUNT] - length
    )
    return 1 / length, updates_baseline / baseline_rows, math.sqrt(1 + length / baseline_rows)


@inlined
def _exceeds_bound(sums: WindowSums, window: int, snapshot: FloatArray, bounds: FloatArray) -> bool:
    """Return whether any score's absolute shift exceeds its lower bound on the thresholds."""
    window_weight, baseline_weight, _ = _compute_weights(sums, window)
    totals, snapshot_weight, count = sums.totals, window_weight + baseline_weight, 0
    for k in range(len(totals)):  # branch-free, so that it vectorizes
        count += abs(totals[k] * window_weight - snapshot[k] * snapshot_weight) > bounds[k]
    return count > 0


@inlined
def _compute_max_ratio(sums: WindowSums, window: int, slot: Any, record: bool) -> float:
    """Return a window's highest threshold ratio. With ``record``, store every score's result."""
    window_weight, baseline_weight, inflation = _compute_weights(sums, window)
    max_ratio, snapshot = 0.0, sums.snapshots[window, slot]
    length = sums.test_schedule[window, LENGTH]
    for k in range(len(snapshot)):
        shift = (sums.totals[k] - snapshot[k]) * window_weight - snapshot[k] * baseline_weight
        factor = inflation * compute_threshold_factor(sums.roughness, k, window, slot, length)
        threshold = sums.thresholds[int(shift < 0), window, k] * factor + sums.margins[k]
        ratio = abs(shift) / threshold
        max_ratio = max(max_ratio, ratio)
        if record:
            sums.shifts[k], sums.threshold_ratios[k] = shift, ratio
            sums.baselines[k] = snapshot[k] * baseline_weight
    return max_ratio


@inlined
def _test_due_windows(sums: WindowSums, bounds: FloatArray) -> bool:
    """Test and snapshot the windows that are due. Return whether any raised an alarm."""
    schedule, row_count, totals = sums.test_schedule, sums.counters[ROW_COUNT], sums.totals
    max_ratio, next_test_row = 1.0, 1 << 62
    for window in range(len(schedule)):
        if schedule[window, DUE_ROW] == row_count:
            length, slot_count = schedule[window, LENGTH], schedule[window, SLOT_COUNT]
            snapshot_count = schedule[window, SNAPSHOT_COUNT]
            slot = np.uint64(snapshot_count) % np.uint64(slot_count)
            snapshot = sums.snapshots[window, slot]
            is_alarm = snapshot_count >= slot_count and _exceeds_bound(
                sums, window, snapshot, bounds[window]
            )
            if is_alarm and _compute_max_ratio(sums, window, slot, False) > max_ratio:
                max_ratio = _compute_max_ratio(sums, window, slot, True)
                sums.counters[ALARM_WINDOW] = window
            for k in range(len(totals)):
                snapshot[k] = totals[k]
            roughness_snapshot = sums.roughness.snapshots[window, slot]
            for k in range(len(roughness_snapshot)):
                roughness_snapshot[k] = sums.roughness.totals[k]
            due_row = np.int64(np.uint64((snapshot_count + 1) * length) // np.uint64(slot_count))
            # Aligned tests allow single rows to be buffered and processed in one call.
            if length % MIN_TEST_INTERVAL == 0:
                due_row -= due_row % MIN_TEST_INTERVAL
            schedule[window, SNAPSHOT_COUNT] = snapshot_count + 1
            schedule[window, DUE_ROW] = due_row
        next_test_row = min(next_test_row, schedule[window, DUE_ROW])
        if schedule[window, LENGTH] > 2 * MAX_TESTS_PER_WINDOW * next_test_row:
            break  # the longer windows are not yet due for their first snapshot
    sums.counters[NEXT_TEST_ROW] = next_test_row
    return max_ratio > 1


@inlined
def _add_scores(sums: WindowSums, signals: FloatArray, start: int, count: int) -> None:
    """Add ``count`` rows one by one, so that rounding does not depend on how a feed is split."""
    for k in range(len(sums.totals)):
        left, right = signals[sums.left_signal[k]], signals[sums.right_signal[k]]
        total, mean = sums.totals[k], sums.means[k]
        if sums.right_signal[k]:
            for i in range(count):
                total += left[np.uint64(start + i)] * right[np.uint64(start + i)] - mean
        else:  # the constant 1
            for i in range(count):
                total += left[np.uint64(start + i)] - mean
        sums.totals[k] = total


def _update_until_alarm(handle: Any, start: int, stop: int) -> int:
    model, sums, bounds, checks, block, rows = load_state(handle)
    counters = sums.counters
    counters[ALARM_WINDOW] = NO_ALARM
    while start < stop and counters[ALARM_WINDOW] == NO_ALARM:
        row_count, i = min(stop - start, _BLOCK_ROWS), 0
        for j in range(len(sums.was_missing)):
            block.previous[j, 0] = sums.previous_normal_scores[j]
        write_signals(model, rows[start : start + row_count], sums.was_missing, block)
        while i < row_count and counters[ALARM_WINDOW] == NO_ALARM:
            # A loaded schedule may be inconsistent, and must not make the count negative.
            count = min(row_count - i, max(counters[NEXT_TEST_ROW] - counters[ROW_COUNT], 1))
            if count >= MIN_TEST_INTERVAL:  # a constant count unrolls the loops
                count = MIN_TEST_INTERVAL
                _add_scores(sums, block.signals, i, MIN_TEST_INTERVAL)
                update_roughness(sums.roughness, block.signals, i, MIN_TEST_INTERVAL)
            else:
                _add_scores(sums, block.signals, i, count)
                update_roughness(sums.roughness, block.signals, i, count)
            update_checks(checks, block.values, i, count)
            i += count
            counters[ROW_COUNT] += count
            # A fault waits for a window test, so that single rows can be buffered until then.
            is_due = counters[ROW_COUNT] == counters[NEXT_TEST_ROW]
            if is_due and not _test_due_windows(sums, bounds) and checks.counters[HAS_PENDING]:
                counters[ALARM_WINDOW] = FAULT_ALARM
        for j in range(len(sums.was_missing)):
            sums.previous_normal_scores[j] = block.previous[j, i]
            sums.was_missing[j] = not math.isfinite(block.values[j, i - 1])
        start += i
    if counters[ALARM_WINDOW] != NO_ALARM:
        return 0
    remaining_count: int = counters[NEXT_TEST_ROW] - counters[ROW_COUNT]
    return remaining_count


_kernel = compiled(_update_until_alarm, allocates=False)


def bind_kernel(
    model: SignalModel, sums: WindowSums, checks: CheckSet, rows: FloatArray
) -> Callable[[int, int], int]:
    """Return a function that processes C-ordered ``rows[start:stop]`` up to the first alarm.

    It returns 0 after an alarm, and otherwise the number of rows until the next window test.
    Bind again after changing ``sums.thresholds``.
    """
    block = create_signal_block(model, _BLOCK_ROWS)
    bounds = sums.thresholds.min(axis=0) + sums.margins
    return bind_state(_kernel, (model, sums, bounds, checks, block, rows), 0, 0)
