"""Matching of alarms to known changes, and the scores that result."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

import numpy as np

from streamgauge.array_types import IntArray
from streamgauge.evaluate.detection.known_changes import Interval
from streamgauge.evaluate.metrics import divide

type AlarmKind = Literal["detection", "repeat", "false"]

TIMER_PHASE_COUNT = 200


@dataclass(frozen=True)
class Detection:
    """The scores of one detector on one stream, or on several streams combined.

    The counts are integers, except for the timer baseline, where they are expected values.

    Attributes
    ----------
    rows
        The number of feed rows.
    found
        The number of changes with an alarm within the tolerance.
    misses
        The number of changes without one.
    false_alarms
        The number of other alarms, except repeats inside a gradual change.
    gradual_rows
        The number of rows inside gradual changes, where no alarm is false.
    total_delay
        The sum, over detected changes, of the rows from the start of the change to its alarm.
    total_missed_delay
        The sum, over missed changes, of the smallest delay that no longer counts as a detection.
    """

    rows: int
    found: float
    misses: float
    false_alarms: float
    gradual_rows: int
    total_delay: float
    total_missed_delay: float

    @property
    def delay(self) -> float:
        """The mean time to detection, in rows. NaN if no change is detected."""
        return divide(self.total_delay, self.found)

    @property
    def penalized_delay(self) -> float:
        """The mean delay with each miss at its maximum, so that missing changes cannot lower it."""
        return divide(self.total_delay + self.total_missed_delay, self.found + self.misses)

    @property
    def rows_between_false_alarms(self) -> float:
        """The mean time between false alarms, outside gradual changes. NaN if there is none."""
        return divide(self.rows - self.gradual_rows, self.false_alarms)

    @property
    def miss_rate(self) -> float:
        """The fraction of changes that are missed. NaN if there are no changes."""
        return divide(self.misses, self.found + self.misses)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall, or 1 if there are no changes and no alarms."""
        denominator = 2 * self.found + self.misses + self.false_alarms
        return 2 * self.found / denominator if denominator else 1.0

    def to_dict(self) -> dict[str, Any]:
        """Return the counts and scores by name, with None for an undefined score."""
        names = ("delay", "penalized_delay", "rows_between_false_alarms", "miss_rate", "f1")
        values = asdict(self) | {name: getattr(self, name) for name in names}
        return {name: None if math.isnan(value) else value for name, value in values.items()}


def score_alarms(
    alarms: Sequence[int] | IntArray,
    intervals: Sequence[Interval],
    row_count: int,
    tolerance: int,
    label_delay: int = 0,
) -> Detection:
    """Score alarms against changes, as `classify_alarms` matches them.

    >>> result = score_alarms([40, 110, 130], [(100, 100), (500, 500)], 1000, tolerance=50)
    >>> result.found, result.misses, result.false_alarms, result.delay
    (1, 1, 2, 10.0)
    """
    starts, stops, deadlines = _compute_windows(intervals, row_count, tolerance, label_delay)
    rows = np.sort(np.asarray(alarms, dtype=np.int64))
    kinds = np.array(classify_alarms(rows, intervals, row_count, tolerance, label_delay), dtype=str)
    detections = rows[kinds == "detection"]
    detected = np.searchsorted(starts, detections, side="right") - 1
    return Detection(
        rows=row_count,
        found=len(detections),
        misses=len(starts) - len(detections),
        false_alarms=int((kinds == "false").sum()),
        gradual_rows=int((stops - starts).sum()),
        total_delay=int((detections - starts[detected] + label_delay).sum()),
        total_missed_delay=int(np.delete(deadlines - starts + label_delay, detected).sum()),
    )


def classify_alarms(
    alarms: Sequence[int] | IntArray,
    intervals: Sequence[Interval],
    row_count: int,
    tolerance: int,
    label_delay: int = 0,
) -> list[AlarmKind]:
    """Classify sorted alarms.

    A change is detected by its first alarm before both ``stop + tolerance`` and the next change.
    Later alarms before ``stop`` are repeats. All other alarms are false. ``label_delay`` shifts the
    changes, because a change has no effect on a detector until its labels arrive.

    >>> classify_alarms([40, 110, 130, 210], [(100, 200)], 1000, tolerance=50)
    ['false', 'detection', 'repeat', 'false']
    """
    starts, stops, deadlines = _compute_windows(intervals, row_count, tolerance, label_delay)
    rows = np.asarray(alarms, dtype=np.int64)
    changes = np.searchsorted(starts, rows, side="right") - 1  # -1 selects the appended 0
    is_detection = (rows < np.append(deadlines, 0)[changes]) & (np.diff(changes, prepend=-1) > 0)
    is_repeat = rows < np.append(stops, 0)[changes]
    kinds = np.select([is_detection, is_repeat], ["detection", "repeat"], "false")
    return list(kinds.tolist())


def score_timer(
    intervals: Sequence[Interval], row_count: int, tolerance: int, label_delay: int = 0
) -> Detection:
    """Return the expected scores of evenly spaced alarms with a uniformly random phase.

    The timer raises one alarm per change, and at least one.
    """
    alarm_count = max(len(intervals), 1)
    phases = (np.arange(TIMER_PHASE_COUNT)[:, None] + 0.5) / TIMER_PHASE_COUNT
    alarms = ((np.arange(alarm_count) + phases) * row_count / alarm_count).astype(np.int64)
    runs = [score_alarms(rows, intervals, row_count, tolerance, label_delay) for rows in alarms]
    means: dict[str, Any] = {
        name: total / TIMER_PHASE_COUNT for name, total in asdict(sum_detections(runs)).items()
    }
    return Detection(**means | {"rows": row_count, "gradual_rows": runs[0].gradual_rows})


def sum_detections(detections: Iterable[Detection]) -> Detection:
    """Combine the scores of several streams."""
    runs = list(detections)
    return Detection(
        *(sum(getattr(run, field.name) for run in runs) for field in fields(Detection))
    )


def _compute_windows(
    intervals: Sequence[Interval], row_count: int, tolerance: int, label_delay: int
) -> tuple[IntArray, IntArray, IntArray]:
    """Return each change's start, stop and detection deadline, as rows at which labels arrive."""
    bounds = np.array(intervals, dtype=np.int64).reshape(-1, 2) + label_delay
    starts, stops = np.minimum(bounds, row_count).T
    next_starts = np.append(starts, row_count)[1:]
    return starts, stops, np.minimum(stops + min(tolerance, row_count), next_starts)
