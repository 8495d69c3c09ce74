"""DDM: the drift detection method for a classifier's error rate."""

import math

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined
from streamgauge.drift.series import HEAD, ONSET, ROWS, SIZE, SeriesDetector, loops
from streamgauge.errors import check_count, check_number

WARNING_THRESHOLD, DRIFT_THRESHOLD, MIN_ROWS, COUNT, ERRORS, P_MIN, S_MIN = range(HEAD, HEAD + 7)
# The values of COUNT and ERRORS at the latest row below the warning threshold.
STABLE_COUNT, STABLE_ERRORS, STATE_SIZE = range(S_MIN + 1, S_MIN + 4)


@inlined
def _update_state(state: FloatArray, value: float) -> bool:
    state[COUNT] += 1
    state[ERRORS] += value
    n = state[COUNT]
    # Laplace smoothing. Without it, an error-free start gives s_min = 0 and the first error alarms.
    p = (state[ERRORS] + 1) / (n + 2)
    s = math.sqrt(p * (1 - p) / n)
    if n <= state[MIN_ROWS] or p + s <= state[P_MIN] + state[S_MIN]:
        state[P_MIN], state[S_MIN] = p, s
    if p + s > state[P_MIN] + state[DRIFT_THRESHOLD] * state[S_MIN]:
        recent_rate = (state[ERRORS] - state[STABLE_ERRORS]) / (n - state[STABLE_COUNT])
        state[SIZE] = recent_rate - state[STABLE_ERRORS] / state[STABLE_COUNT]
        for offset in range(COUNT, STATE_SIZE):
            state[offset] = 0
        return True
    if p + s <= state[P_MIN] + state[WARNING_THRESHOLD] * state[S_MIN]:
        state[STABLE_COUNT], state[STABLE_ERRORS] = n, state[ERRORS]
        state[ONSET] = state[ROWS] + 1
    return False


class DDM(SeriesDetector):
    """Drift detection method: detects a rise of a classifier's error rate above its minimum.

    The input is the 0-1 loss: 1 for a misclassification and 0 for a correct prediction. The onset
    of an event is the first row of the warning period.

    Parameters
    ----------
    warning_threshold
        The number of standard errors above the minimum error rate that sets `warning_detected`.
    drift_threshold
        The number of standard errors above the minimum error rate that raises an alarm.
    min_rows
        The number of values after each reset during which there is no alarm.

    Attributes
    ----------
    drift_detected
        Whether the latest row raised an event.

    References
    ----------
    Gama, Medas, Castillo and Rodrigues (2004), Learning with drift detection.

    Examples
    --------
    >>> [event.row for event in DDM().update_many([0, 0, 0, 1] * 100 + [1] * 50)]
    [423]
    """

    _loops = loops(_update_state)
    _requires_unit_interval = True

    def __init__(
        self, warning_threshold: float = 2.0, drift_threshold: float = 3.0, min_rows: int = 30
    ) -> None:
        self.warning_threshold = check_number("warning_threshold", warning_threshold, minimum=1)
        self.drift_threshold = check_number(
            "drift_threshold", drift_threshold, minimum=warning_threshold
        )
        self.min_rows = check_count("min_rows", min_rows)
        super().__init__(STATE_SIZE, warning_threshold, drift_threshold, min_rows)

    @property
    def warning_detected(self) -> bool:
        """Whether the error rate is between the warning and drift thresholds."""
        return bool(self._state[STABLE_COUNT] < self._state[COUNT])
