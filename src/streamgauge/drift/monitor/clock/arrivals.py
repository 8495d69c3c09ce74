"""The gaps between a feed's rows, in active time: seconds weighted by the weekly profile.

Gaps are measured on the watermark, which is the latest time so far, so duplicate and slightly
unordered times have no effect. If many consecutive rows are far behind it, the clock has been set
back or the watermark was a wrong time, and the watermark is reset.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import compiled, inlined
from streamgauge.core.state_binding import load_state
from streamgauge.drift.monitor.clock.profile import mask_unstable_hours
from streamgauge.drift.monitor.time_units import HOUR, HOURS_PER_WEEK

GAP_PROFILE, RATE_PROFILE = range(2)
# Offsets into `Arrivals.limits`.
MAX_LATENESS, MIN_BLOCK_ROWS, MAX_BLOCK_ROWS, MAX_GAP, MAX_MISSING_ROWS, LIMIT_COUNT = range(6)
# Offsets into `Arrivals.cursor`.
WATERMARK, OFFSET, LATE_ROWS, MISSING_ROWS, BLOCK_ROWS, BLOCK_TIME, CURSOR_SIZE = range(7)
# The columns of the kernel's output, which are NaN in most rows. INTERVAL is the mean active time
# per row of a block that ends, and MISSING_RUN the length of a run of missing times.
GAP, GAP_START, INTERVAL, MISSING_RUN, OUTPUT_SIZE = range(5)

_MAX_LATE_ROWS = 16


class Arrivals(NamedTuple):
    """The kernel state."""

    cumulative_profiles: FloatArray  # (2, HOURS_PER_WEEK + 1), in hours
    limits: FloatArray
    cursor: FloatArray


def create_arrivals(profile: FloatArray, max_lateness: float, min_block_rows: int) -> Arrivals:
    """Return a state without rows, which outputs every gap."""
    profiles = np.stack([profile, mask_unstable_hours(profile)])
    cumulative = np.pad(np.cumsum(profiles, axis=1), [(0, 0), (1, 0)])
    limits = np.array([max_lateness, min_block_rows, np.inf, 0.0, 1.0])
    return Arrivals(cumulative, limits, np.array([np.nan, *[0.0] * (CURSOR_SIZE - 1)]))


@inlined
def _integrate_profile(cumulative: FloatArray, start: float, duration: float) -> float:
    """Return the active seconds in ``duration`` seconds from the wall-clock time ``start``."""
    position, total = start / HOUR % HOURS_PER_WEEK, 0.0
    for sign in (-1.0, 1.0):
        weeks, hours = divmod(position, HOURS_PER_WEEK)
        hour = int(hours) if 0 <= hours < HOURS_PER_WEEK else 0
        partial = (hours - hour) * (cumulative[hour + 1] - cumulative[hour])
        total += sign * (weeks * cumulative[HOURS_PER_WEEK] + cumulative[hour] + partial)
        position += duration / HOUR
    return total * HOUR


@inlined
def measure_gap(arrivals: Arrivals, start: float, duration: float) -> float:
    """Return a gap's active seconds, at the least if the profile has shifted by an hour."""
    cumulative, gap = arrivals.cumulative_profiles[GAP_PROFILE], math.inf
    for shift in (-HOUR, 0.0, HOUR):
        gap = min(gap, _integrate_profile(cumulative, start + shift, duration))
    return gap


def _measure_arrivals(handle: Any, times: FloatArray, out: FloatArray) -> int:
    """Process timestamps, and write ``out``. Return the number of outputs that are not NaN."""
    arrivals = load_state(handle)
    cursor, limits, count = arrivals.cursor, arrivals.limits, 0
    rates = arrivals.cumulative_profiles[RATE_PROFILE]
    for i in range(len(times)):
        for k in range(OUTPUT_SIZE):
            out[i, k] = math.nan
        seconds, offset = times[i, 0], times[i, 1]
        start, duration = cursor[WATERMARK] + cursor[OFFSET], seconds - cursor[WATERMARK]
        if math.isnan(seconds):
            cursor[MISSING_ROWS] += 1
            if cursor[MISSING_ROWS] == limits[MAX_MISSING_ROWS]:
                out[i, MISSING_RUN], count = cursor[MISSING_ROWS], count + 1
            continue
        missing_rows, cursor[MISSING_ROWS] = cursor[MISSING_ROWS], 0.0
        if missing_rows >= limits[MAX_MISSING_ROWS]:
            out[i, MISSING_RUN], count = -missing_rows, count + 1
        is_late = duration < -limits[MAX_LATENESS]
        cursor[LATE_ROWS] = cursor[LATE_ROWS] + 1 if is_late else 0.0
        if math.isnan(duration) or cursor[LATE_ROWS] >= _MAX_LATE_ROWS:
            cursor[WATERMARK], cursor[OFFSET], cursor[BLOCK_ROWS] = seconds, offset, 0.0
            cursor[BLOCK_TIME] = 0.0
        elif is_late:
            continue
        if duration > 0:
            # Rows without a time have arrived during the gap.
            gap = measure_gap(arrivals, start, duration) / (1 + missing_rows)
            if gap > limits[MAX_GAP]:
                out[i, GAP], out[i, GAP_START], count = gap, cursor[WATERMARK], count + 1
            cursor[BLOCK_TIME] += _integrate_profile(rates, start, duration)
            cursor[WATERMARK], cursor[OFFSET] = seconds, offset
        is_counted = _integrate_profile(rates, seconds + offset, 1.0) > 0
        cursor[BLOCK_ROWS] += missing_rows * is_counted
        # A block does not end between equal times, unless the clock has stopped.
        if cursor[BLOCK_ROWS] >= limits[MIN_BLOCK_ROWS if duration > 0 else MAX_BLOCK_ROWS]:
            out[i, INTERVAL], count = cursor[BLOCK_TIME] / cursor[BLOCK_ROWS], count + 1
            cursor[BLOCK_ROWS] = cursor[BLOCK_TIME] = 0.0
        cursor[BLOCK_ROWS] += is_counted
    return count


measure_arrivals = compiled(_measure_arrivals, allocates=False)
