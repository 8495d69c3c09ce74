"""ADWIN: adaptive windowing over an exponential histogram of a series."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from operator import length_hint
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import compiled, inlined
from streamgauge.core.state_binding import bind_state, load_state
from streamgauge.drift.event import Event
from streamgauge.drift.series import HEAD, ONSET, ROWS, SIZE, SeriesDetector, loops
from streamgauge.errors import check_count, check_number

MAX_BUCKETS = 5  # per tier; M in the paper
TIER_COUNT = 48  # a bucket of tier t covers 2**t values, so no stream can fill the last tier
TIER_STRIDE = MAX_BUCKETS + 1
MIN_SUBWINDOW = 5  # values on each side of a split
_BUFFER_SIZE = 128
_INDEX_RANGES = tuple(map(range, range(_BUFFER_SIZE)))
_BUFFER_ATTRIBUTES = ("_buffer", "_free_indices", "_test_index", "_process_buffer")

# State offsets. ORIGIN, the window's first value, is subtracted from all values to keep precision.
DELTA, CLOCK, COUNT, TICKS, ORIGIN, SUM, SUM_OF_SQUARES, BUCKET_COUNTS = range(HEAD, HEAD + 8)
BUCKET_SUMS = BUCKET_COUNTS + TIER_COUNT
BUCKET_START_ROWS = BUCKET_SUMS + TIER_COUNT * TIER_STRIDE
STATE_SIZE = BUCKET_START_ROWS + TIER_COUNT * TIER_STRIDE


@inlined
def _insert_bucket(state: FloatArray, bucket_sum: float) -> None:
    """Add a bucket of one value. A tier that overflows merges its two oldest into the next."""
    start_row = state[ROWS]
    for tier in range(TIER_COUNT):
        sums, start_rows = BUCKET_SUMS + tier * TIER_STRIDE, BUCKET_START_ROWS + tier * TIER_STRIDE
        bucket_count = state[BUCKET_COUNTS + tier]
        if bucket_count < MAX_BUCKETS:
            # A tier that has overflowed has at most one free slot, and a constant index is faster.
            slot = MAX_BUCKETS - 1 if bucket_count == MAX_BUCKETS - 1 else int(bucket_count)
            state[sums + slot], state[start_rows + slot] = bucket_sum, start_row
            state[BUCKET_COUNTS + tier] = bucket_count + 1
            return
        merged = state[sums] + state[sums + 1], state[start_rows]
        for offset, newest in ((sums, bucket_sum), (start_rows, start_row)):
            for i in range(MAX_BUCKETS - 2):
                state[offset + i] = state[offset + i + 2]
            state[offset + MAX_BUCKETS - 2] = newest
        bucket_sum, start_row = merged
        state[BUCKET_COUNTS + tier] = MAX_BUCKETS - 1


@inlined
def _has_candidate_split(state: FloatArray, variance_bound: float) -> bool:
    """Test a necessary condition for a significant split, with no division per bucket.

    It follows from Eq. 3.1 by dropping the range term, and because 1/m >= n / (n0 n1).
    """
    n, n1, deviation, bucket_size = state[COUNT], 0.0, 0.0, 1.0
    mean, bound, is_candidate = state[SUM] / n, variance_bound / n, False
    for tier in range(TIER_COUNT):
        if n1 >= n:
            break
        for i in range(MAX_BUCKETS - 1, -1, -1):  # branch-free: the bucket counts are unpredictable
            weight = 1.0 * (i < state[BUCKET_COUNTS + tier])
            n1 += weight * bucket_size
            deviation += weight * (state[BUCKET_SUMS + tier * TIER_STRIDE + i] - mean * bucket_size)
            is_candidate |= (deviation * deviation > bound * (n - n1) * n1) & (n1 < n)
        bucket_size *= 2
    return is_candidate


@inlined
def _test_splits(state: FloatArray) -> bool:
    """Return whether the means of any two subwindows differ by more than the bound of Eq. 3.1.

    ``ONSET`` and ``SIZE`` are set from the split with the largest between-group sum of squares.
    """
    n = state[COUNT]
    variance = max(state[SUM_OF_SQUARES] / n - (state[SUM] / n) ** 2, 0.0)
    log_term = math.log(2 * math.log(n) / state[DELTA])
    if not _has_candidate_split(state, 2 * variance * log_term):
        return False
    n1, sum1, max_separation, is_significant = 0.0, 0.0, 0.0, False
    for tier in range(TIER_COUNT):
        for i in range(int(state[BUCKET_COUNTS + tier]) - 1, -1, -1):
            bucket = tier * TIER_STRIDE + i
            n1 += 1 << tier
            sum1 += state[BUCKET_SUMS + bucket]
            n0 = n - n1
            if n0 < MIN_SUBWINDOW:
                return is_significant
            if n1 < MIN_SUBWINDOW:
                continue
            difference = sum1 / n1 - (state[SUM] - sum1) / n0
            inverse_m = 1 / (n0 - MIN_SUBWINDOW + 1) + 1 / (n1 - MIN_SUBWINDOW + 1)
            excess = abs(difference) - 2 / 3 * inverse_m * log_term
            if excess > 0 and excess * excess > 2 * inverse_m * variance * log_term:
                is_significant = True
            separation = difference * difference * n0 * n1
            if separation > max_separation:
                max_separation = separation
                state[ONSET], state[SIZE] = state[BUCKET_START_ROWS + bucket], difference
    return is_significant


@inlined
def _update_state(state: FloatArray, value: float) -> bool:
    if state[COUNT] == 0:
        state[ORIGIN] = value
    value -= state[ORIGIN]
    state[COUNT] += 1
    state[SUM] += value
    state[SUM_OF_SQUARES] += value * value
    _insert_bucket(state, value)
    state[TICKS] += 1
    if state[TICKS] < state[CLOCK]:
        return False
    state[TICKS] = 0
    if state[COUNT] <= 2 * MIN_SUBWINDOW or not _test_splits(state):
        return False
    for offset in range(COUNT, BUCKET_SUMS):
        state[offset] = 0
    return True


@partial(compiled, nogil=False, allocates=False)
def _process_buffer(handle: Any, count: int) -> int:
    """Process ``count`` values, of which only the last may be tested.

    Return -1 after an alarm, and otherwise the number of values that can be buffered next.
    """
    state, values = load_state(handle)
    is_alarm = False
    for i in range(count):
        is_alarm = math.isfinite(values[i]) and _update_state(state, values[i])
        state[ROWS] += 1
    untested_count = state[CLOCK] - state[TICKS] - 1
    return -1 if is_alarm else int(min(untested_count, _BUFFER_SIZE - 1)) * (untested_count > 0)


class ADWIN(SeriesDetector):
    """Adaptive windowing: detects different means in the older and newer parts of a window.

    The window grows until an alarm and is then cleared. The bound assumes independent values in
    [0, 1], such as a classifier's 0-1 losses.

    Parameters
    ----------
    delta
        The significance parameter of the bound. Smaller values give fewer false alarms and longer
        detection delays.
    clock
        The number of values between tests for a change.

    Attributes
    ----------
    drift_detected
        Whether the latest row raised an event.

    References
    ----------
    Bifet and Gavaldà (2007), Learning from time-changing data with adaptive windowing.

    Examples
    --------
    >>> [event] = ADWIN().update_many([0] * 500 + [1] * 500)
    >>> event.row, event.onset, event.size
    (511, 500, 1.0)
    """

    _loops = loops(_update_state)
    _buffer: Any  # a memoryview of float64, which is faster to write to than an array
    _test_index: int  # the index in the buffer of the next value that may be tested
    _free_indices: Iterator[int]  # the unwritten indices before it; faster than a counter
    _process_buffer: Callable[[int], int]

    def __init__(self, delta: float = 0.002, clock: int = 32) -> None:
        self.delta = check_number("delta", delta, above=0, below=1)
        self.clock = check_count("clock", clock)
        super().__init__(STATE_SIZE, delta, clock)
        self._create_buffer()

    @property
    def rows(self) -> int:
        """The number of rows processed."""
        return int(self._state[ROWS]) + self._count_buffered_values()

    def update(self, value: float | None) -> Event | None:
        """Process one value.

        Parameters
        ----------
        value
            The next value of the series. None or NaN is a missing value.

        Returns
        -------
        Event or None
            The event that the value raised, if any.
        """
        # No alarm is possible between two tests, so those values share one call to the kernel.
        try:
            for index in self._free_indices:
                self._buffer[index] = value
                return None
            index = self._test_index
            self._buffer[index] = value
        except TypeError, ValueError, OverflowError:
            self._free_indices = iter(range(index, self._test_index))
            return self.update(self._convert_value(value))
        index = self._process_buffer(index + 1)
        if index < 0:
            self._test_index, self.drift_detected = 0, True
            return self._create_event()
        self._test_index, self.drift_detected = index, False
        self._free_indices = iter(_INDEX_RANGES[index])
        return None

    def update_many(self, values: Any) -> list[Event]:
        """Process values in order, as repeated calls to `update` would.

        Parameters
        ----------
        values
            An array-like of shape (n_rows,) or (n_rows, 1).

        Returns
        -------
        list of Event
            The events that the values raised.
        """
        self._flush_buffer()
        return super().update_many(values)

    def __getstate__(self) -> dict[str, Any]:
        self._flush_buffer()
        return {name: value for name, value in vars(self).items() if name not in _BUFFER_ATTRIBUTES}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)
        self._state = np.array(self._state)  # a memory-mapped array is read-only
        self._create_buffer()

    def _create_buffer(self) -> None:
        self._buffer = np.empty(_BUFFER_SIZE).data
        self._test_index, self._free_indices = 0, iter(range(0))
        self._process_buffer = self._bind_kernel

    def _bind_kernel(self, count: int) -> int:
        """Replace this method with the kernel, which compiles on its first use, and call it."""
        self._process_buffer = bind_state(_process_buffer, (self._state, self._buffer.obj), 0)
        return int(self._process_buffer(count))

    def _count_buffered_values(self) -> int:
        return self._test_index - length_hint(self._free_indices)

    def _flush_buffer(self) -> None:
        if count := self._count_buffered_values():
            self._process_buffer(count)
        self._test_index, self._free_indices = 0, iter(range(0))
