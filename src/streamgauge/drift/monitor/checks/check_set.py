"""All checks of a monitor, and the faults that they have found but not yet reported."""

import math
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined
from streamgauge.drift.monitor.checks import missing_run, out_of_range, spike, stuck
from streamgauge.drift.monitor.checks.base import NO_ONSET, Check
from streamgauge.drift.monitor.checks.missing_run import update_missing_run
from streamgauge.drift.monitor.checks.out_of_range import update_range
from streamgauge.drift.monitor.checks.spike import update_spike
from streamgauge.drift.monitor.checks.stuck import update_stuck
from streamgauge.drift.monitor.reference import signals as sig
from streamgauge.drift.monitor.reference.budget import allocate_rate

# The checks, most specific first.
MISSING_RUN, RANGE, STUCK, SPIKE, CHECK_COUNT = range(5)
# Offsets into the last axis of `CheckSet.onsets`: the fault at the latest value, the latest fault
# that the kernel or another alarm has claimed, and the fault that awaits its event.
CURRENT, CLAIMED, PENDING, ONSET_COUNT = range(4)
# Offsets into `CheckSet.counters`.
FEED_ROW, HAS_PENDING = range(2)


class Fault(NamedTuple):
    """A fault that ``check`` has found in the monitored ``column``, from feed row ``onset``."""

    check: int
    column: int
    onset: int


class CheckSet(NamedTuple):
    """The kernel state of the checks. With no ``input_indices``, they are all disabled."""

    input_indices: IntArray
    missing_runs: missing_run.MissingRunCheck
    ranges: out_of_range.RangeCheck
    stuck_runs: stuck.StuckCheck
    spikes: spike.SpikeCheck
    onsets: IntArray  # (columns, CHECK_COUNT, ONSET_COUNT)
    counters: IntArray

    def get_check(self, index: int) -> Check:
        """Return the check with this index."""
        checks: tuple[Check, ...] = self.missing_runs, self.ranges, self.stuck_runs, self.spikes
        return checks[index]

    def has_fault(self, column: int) -> bool:
        """Return whether ``column`` is still missing, out of range or stuck."""
        return bool((self.onsets[column : column + 1, :SPIKE, CURRENT] != NO_ONSET).any())

    def claim_early_fault(self, column: int, min_length: int) -> None:
        """Make a likely fault of at least ``min_length`` rows pending, to explain another alarm."""
        row_count = int(self.counters[FEED_ROW])
        for index in range(CHECK_COUNT) if len(self.onsets) else ():
            onset = self.get_check(index).find_early_onset(column, row_count)
            is_new = onset not in (NO_ONSET, self.onsets[column, index, CLAIMED])
            if is_new and row_count - onset >= min_length:
                self.onsets[column, index, [CLAIMED, PENDING]] = onset

    def pop_faults(self) -> dict[int, Fault]:
        """Clear the pending faults, and return the most specific one of each column."""
        pending, faults = self.onsets[:, :, PENDING], dict[int, Fault]()
        for index, column in np.argwhere(pending.T != NO_ONSET).tolist():
            faults.setdefault(column, Fault(index, column, int(pending[column, index])))
        pending[:], self.counters[HAS_PENDING] = NO_ONSET, 0
        return faults


@inlined
def _record_onset(checks: CheckSet, j: int, index: int, onset: int) -> None:
    checks.onsets[j, index, CURRENT] = onset
    if onset != NO_ONSET and onset != checks.onsets[j, index, CLAIMED]:
        checks.onsets[j, index, CLAIMED] = checks.onsets[j, index, PENDING] = onset
        checks.counters[HAS_PENDING] = 1


@inlined
def _is_ordinary(checks: CheckSet, j: int, values: FloatArray) -> bool:
    """Return whether ``values`` are finite, in range and not repeated, as the last one was."""
    lower, upper = checks.ranges.bounds[j, 0], checks.ranges.bounds[j, 1]
    previous = checks.stuck_runs.run_values[j]
    if checks.missing_runs.run_lengths[j] or checks.ranges.counts[j]:
        return False
    for i in range(len(values)):
        if not lower < values[i] < upper or values[i] == previous:
            return False
        previous = values[i]
    is_short: bool = checks.stuck_runs.run_lengths[j] == 1
    return is_short


@inlined
def update_checks(checks: CheckSet, columns: FloatArray, start: int, count: int) -> None:
    """Process the next feed rows, which are ``columns[:, start : start + count]``."""
    first_row = checks.counters[FEED_ROW]
    for j in range(len(checks.input_indices)):
        values = columns[j][start : start + count]
        onset = update_spike(checks.spikes, j, values, first_row)
        if onset != NO_ONSET:
            _record_onset(checks, j, SPIKE, onset)
        if _is_ordinary(checks, j, values):
            checks.stuck_runs.run_values[j] = values[np.uint64(count - 1)]
            checks.stuck_runs.run_onsets[j] = first_row + count - 1
            continue
        for i in range(count):
            value, row = values[np.uint64(i)], first_row + i
            onset = update_missing_run(checks.missing_runs, j, value, row)
            _record_onset(checks, j, MISSING_RUN, onset)
            if math.isfinite(value):
                _record_onset(checks, j, RANGE, update_range(checks.ranges, j, value, row))
                _record_onset(checks, j, STUCK, update_stuck(checks.stuck_runs, j, value, row))
    checks.counters[FEED_ROW] = first_row + count


def create_check_set(input_indices: list[int], start_row: int) -> CheckSet:
    """Return disabled checks of the columns ``input_indices``, from feed row ``start_row``."""
    count = len(input_indices)
    return CheckSet(
        input_indices=np.array(input_indices, dtype=np.int64),
        missing_runs=missing_run.create_missing_run_check(count),
        ranges=out_of_range.create_range_check(count),
        stuck_runs=stuck.create_stuck_check(count),
        spikes=spike.create_spike_check(count),
        onsets=np.full((count, CHECK_COUNT, ONSET_COUNT), NO_ONSET, dtype=np.int64),
        counters=np.array([start_row, 0], dtype=np.int64),
    )


def fit_check_set(
    model: sig.SignalModel,
    reference: FloatArray,
    false_alarm_every: float,
    start_row: int,
    previous: CheckSet | None = None,
) -> CheckSet:
    """Fit the checks on ``reference``. The checks of runs continue from a ``previous`` set."""
    checks = create_check_set(model.layout[:, sig.COLUMN].tolist(), start_row)
    count = len(checks.input_indices)
    if previous is None or not len(previous.input_indices):
        previous = create_check_set(checks.input_indices.tolist(), start_row)
    checks = previous._replace(ranges=checks.ranges, spikes=checks.spikes)
    missing_rate = allocate_rate("missing_run", false_alarm_every, count)
    stuck_rate = allocate_rate("stuck", false_alarm_every, count)
    spike_rate = allocate_rate("spike", false_alarm_every, count)
    for j, column in enumerate(np.ascontiguousarray(reference[:, checks.input_indices].T)):
        rate = missing_rate * model.counts_missing_runs[j]
        missing_run.fit_missing_runs(checks.missing_runs, j, column, rate)
        if model.layout[j, sig.LOOKUP_ROW] < 0:
            out_of_range.fit_range_bounds(checks.ranges, j, column)
            spike.fit_spike_thresholds(checks.spikes, j, column, spike_rate)
        stuck.fit_stuck_limits(checks.stuck_runs, j, column, stuck_rate)
    spike.inherit_records(checks.spikes, previous.spikes)
    return checks
