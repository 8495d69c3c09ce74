"""Stream generation and detection metrics for the PCDD study."""

from dataclasses import dataclass

import numpy as np

from streamgauge.array_types import BoolArray, FloatArray, IntArray

SCENARIOS = ("sudden", "gradual", "recurring")
SEGMENT_COUNT = 60
NO_MEMBER = -1


@dataclass(frozen=True, eq=False)
class WindowStream:
    """An array of shape (n_windows, n_rows, n_columns), and each window's majority cluster."""

    windows: FloatArray
    y_true: IntArray


@dataclass(frozen=True)
class Rates:
    """Detection metrics on one stream. Alarms in the first window, which has no drift, are ignored.

    Attributes
    ----------
    detection_rate, error_rate
        Eq. 2 and 3 of the paper: the fractions of alarms in windows with and without a change.
        Without any alarm they are 0 and 1, so that never alarming gets the worst score.
    false_alarm_rate
        The fraction of windows without a change that have an alarm.
    miss_rate
        The fraction of changes without an alarm in the same window.
    selection_rate
        The fraction of all windows for which the correct member is selected.
    unmatched_rate
        The fraction of all windows reported to match no member, which is always wrong here.
    """

    detection_rate: float
    error_rate: float
    false_alarm_rate: float
    miss_rate: float
    selection_rate: float
    unmatched_rate: float


def generate_stream(
    clusters: list[FloatArray], scenario: str, window: int, rng: np.random.Generator
) -> WindowStream:
    """Generate 60 segments, each from a different cluster than the previous one.

    A ``sudden`` segment has three windows. So does a ``gradual`` one, but a quarter of each window
    is from the previous cluster. A ``recurring`` segment has two to five windows, and the stream
    returns to the first cluster with probability 0.7.
    """

    def sample_rows(cluster: int, count: int) -> FloatArray:
        return clusters[cluster][rng.choice(len(clusters[cluster]), count, replace=False)]

    first = current = previous = int(rng.integers(len(clusters)))
    windows, y_true = [], []
    is_recurring = scenario == "recurring"
    previous_row_count = window // 4 if scenario == "gradual" else 0
    for _ in range(SEGMENT_COUNT):
        for _ in range(rng.integers(2, 6) if is_recurring else 3):
            current_rows = sample_rows(current, window - previous_row_count)
            rows = np.vstack([current_rows, sample_rows(previous, previous_row_count)])
            windows.append(rng.permutation(rows))
            y_true.append(current)
        previous = current
        if is_recurring and current != first and rng.random() < 0.7:
            current = first
        else:
            excluded = {previous, first} if is_recurring else {previous}
            current = int(rng.choice([c for c in range(len(clusters)) if c not in excluded]))
    return WindowStream(np.array(windows), np.array(y_true))


def compute_rates(y_true: IntArray, selected: IntArray, alarms: BoolArray | None = None) -> Rates:
    """Score the selected member of each window. By default, each change of member is an alarm."""
    is_change = y_true[1:] != y_true[:-1]
    is_alarm = selected[1:] != selected[:-1] if alarms is None else alarms[1:]
    detection_rate = float(is_change[is_alarm].mean()) if is_alarm.any() else 0.0
    return Rates(
        detection_rate=detection_rate,
        error_rate=1 - detection_rate,
        false_alarm_rate=float(is_alarm[~is_change].mean()),
        miss_rate=float(1 - is_alarm[is_change].mean()),
        selection_rate=float((selected == y_true).mean()),
        unmatched_rate=float((selected == NO_MEMBER).mean()),
    )
