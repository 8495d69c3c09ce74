"""The Page-Hinkley test for a change in the mean of a series."""

from typing import Literal

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined
from streamgauge.drift.series import HEAD, ONSET, ROWS, SIZE, SeriesDetector, loops
from streamgauge.errors import check_count, check_number, create_unknown_name_error

DELTA, THRESHOLD, MIN_ROWS, DIRECTION_MASK, COUNT, MEAN, SIDES = range(HEAD, HEAD + 7)
# Offsets within each side, upward and then downward: the cumulative sum and, from the latest row
# at which it was zero, the next row index, COUNT and MEAN.
CUMULATIVE_SUM, START_ROW, START_COUNT, START_MEAN, SIDE_STRIDE = range(5)
STATE_SIZE = SIDES + 2 * SIDE_STRIDE

DIRECTION_MASKS = {"up": 0b01, "down": 0b10, "both": 0b11}


@inlined
def _update_state(state: FloatArray, value: float) -> bool:
    state[COUNT] += 1
    state[MEAN] += (value - state[MEAN]) / state[COUNT]
    for side in range(2):
        base = SIDES + side * SIDE_STRIDE
        deviation = (1 - 2 * side) * (value - state[MEAN])
        cumulative_sum = state[base + CUMULATIVE_SUM] + deviation - state[DELTA]
        state[base + CUMULATIVE_SUM] = max(cumulative_sum, 0.0)
        if cumulative_sum <= 0:
            state[base + START_ROW] = state[ROWS] + 1
            state[base + START_COUNT] = state[COUNT]
            state[base + START_MEAN] = state[MEAN]
        elif (
            cumulative_sum > state[THRESHOLD]
            and state[COUNT] >= state[MIN_ROWS]
            and int(state[DIRECTION_MASK]) >> side & 1
        ):
            fraction_after_onset = 1 - state[base + START_COUNT] / state[COUNT]
            state[SIZE] = (state[MEAN] - state[base + START_MEAN]) / fraction_after_onset
            state[ONSET] = state[base + START_ROW]
            for offset in range(COUNT, STATE_SIZE):
                state[offset] = 0
            return True
    return False


class PageHinkley(SeriesDetector):
    """Page-Hinkley test: detects a large cumulative deviation from the running mean.

    Parameters
    ----------
    delta
        The tolerated deviation per row, in the units of the series.
    threshold
        The cumulative deviation above which an alarm is raised, in the units of the series.
    min_rows
        The minimum number of values from a reset to an alarm.
    direction
        Whether to detect an increase of the mean, a decrease or both.

    Attributes
    ----------
    drift_detected
        Whether the latest row raised an event.

    References
    ----------
    Page (1954), Continuous inspection schemes.

    Hinkley (1971), Inference about the change-point from cumulative sum tests.

    Examples
    --------
    >>> PageHinkley().update_many([0] * 500 + [1] * 500)[0].onset
    500
    """

    _loops = loops(_update_state)

    def __init__(
        self,
        delta: float = 0.005,
        threshold: float = 50.0,
        min_rows: int = 30,
        direction: Literal["up", "down", "both"] = "both",
    ) -> None:
        if direction not in DIRECTION_MASKS:
            raise create_unknown_name_error("direction", direction, DIRECTION_MASKS)
        self.delta = check_number("delta", delta, minimum=0)
        self.threshold = check_number("threshold", threshold, above=0)
        self.min_rows = check_count("min_rows", min_rows)
        self.direction = direction
        super().__init__(STATE_SIZE, delta, threshold, min_rows, DIRECTION_MASKS[direction])
