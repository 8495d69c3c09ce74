"""The result of a drift study."""

import math
from dataclasses import dataclass
from statistics import fmean, geometric_mean
from typing import Any

from streamgauge.evaluate.detection.known_changes import Interval
from streamgauge.evaluate.detection.scoring import Detection, sum_detections
from streamgauge.evaluate.metrics import Metric
from streamgauge.reportable import Reportable
from streamgauge.stats.verdict import Verdict

TIMER_NAME = "timer"
NEVER_RESET_NAME = "never reset"


@dataclass(frozen=True, eq=False)
class LearnerScores:
    """The prequential scores of a learner with each detector, and without one.

    Attributes
    ----------
    name
        The name of the learner.
    delay
        The number of rows between a prediction and the arrival of its label.
    metric
        The metric that reports show.
    scores
        Every metric, by stream name, then by detector name or ``"never reset"``.
    """

    name: str
    delay: int
    metric: Metric
    scores: dict[str, dict[str, dict[str, float]]]

    @property
    def table(self) -> dict[str, dict[str, float]]:
        """The value of ``metric`` by stream name and detector name."""
        return {
            stream_name: {name: scores[self.metric.name] for name, scores in row.items()}
            for stream_name, row in self.scores.items()
        }

    @property
    def is_relative(self) -> bool:
        """Whether `totals` are ratios, because the streams' targets have different units."""
        is_error = self.metric.task == "regression" and self.metric.better == "lower"
        return is_error and len(self.scores) > 1

    @property
    def label(self) -> str:
        """A description of `totals`."""
        if self.is_relative:
            return f"relative {self.metric.name}"
        return self.metric.name if len(self.scores) == 1 else f"mean {self.metric.name}"

    @property
    def totals(self) -> dict[str, float]:
        """Each detector's mean over the streams, or its geometric mean ratio to never resetting.

        A stream is omitted if the score without resets is not finite, or is 0 in a ratio.
        """
        table = self.table
        names = next(iter(table.values()))
        rows = [row for row in table.values() if math.isfinite(row[NEVER_RESET_NAME])]
        if self.is_relative:
            rows = [row for row in rows if row[NEVER_RESET_NAME] > 0]
            rows = [{name: row[name] / row[NEVER_RESET_NAME] for name in names} for row in rows]
        average: Any = geometric_mean if self.is_relative else fmean
        return {name: average([row[name] for row in rows]) if rows else math.nan for name in names}

    def to_dict(self) -> dict[str, Any]:
        """Return the scores as JSON-serializable values, with None for a non-finite score."""

        def convert_scores(scores: dict[str, float]) -> dict[str, float | None]:
            return {name: value if math.isfinite(value) else None for name, value in scores.items()}

        return {
            "name": self.name,
            "delay": self.delay,
            "metric": self.metric.name,
            "totals_label": self.label,
            "totals": convert_scores(self.totals),
            "scores": {
                stream_name: {name: convert_scores(scores) for name, scores in row.items()}
                for stream_name, row in self.scores.items()
            },
        }


@dataclass(frozen=True, eq=False, repr=False)
class Judgement(Reportable):
    """The result of `judge_detectors`. It prints as a summary, and as a report in a notebook.

    Attributes
    ----------
    results
        A `Detection` by stream name and detector name, including the ``"timer"`` baseline.
    alarms
        The rows of the alarms, by stream name and detector name.
    changes
        The ``(start, stop)`` of each change, by stream name.
    metric
        The metric by which detectors are ranked.
    tolerance
        The number of rows after a change within which an alarm counts as a detection.
    learner
        The learner's scores, or None if the study has no learner.
    verdict
        The ranking by ``metric``, or None if there are fewer than two streams or two entries.
    notes
        Caveats for interpreting the results.
    """

    results: dict[str, dict[str, Detection]]
    alarms: dict[str, dict[str, list[int]]]
    changes: dict[str, tuple[Interval, ...]]
    metric: str
    tolerance: int
    learner: LearnerScores | None
    verdict: Verdict | None = None
    notes: tuple[str, ...] = ()

    @property
    def totals(self) -> dict[str, Detection]:
        """The scores of each detector over all streams."""
        rows = list(self.results.values())
        return {name: sum_detections(row[name] for row in rows) for name in rows[0]}

    def to_dict(self) -> dict[str, Any]:
        """Return the results as JSON-serializable values, with None for an undefined score."""
        return {
            "totals": {name: total.to_dict() for name, total in self.totals.items()},
            "results": {
                stream_name: {name: result.to_dict() for name, result in results.items()}
                for stream_name, results in self.results.items()
            },
            "alarms": self.alarms,
            "changes": {name: [*map(list, changes)] for name, changes in self.changes.items()},
            "metric": self.metric,
            "tolerance": self.tolerance,
            "learner": self.learner and self.learner.to_dict(),
            "verdict": self.verdict and self.verdict.to_dict(),
            "notes": [*self.notes],
        }

    def __repr__(self) -> str:
        parts: dict[str, list[str]] = {}
        for name, total in self.totals.items():
            precision = ".1f" if name == TIMER_NAME else "d"
            parts[name] = [
                f"found {total.found:{precision}} of {total.found + total.misses:.0f}",
                f"{total.false_alarms:{precision}} false alarms",
                *([f"delay {total.delay:.0f} rows"] if total.found else []),
            ]
        if self.learner is not None:
            for name, score in self.learner.totals.items():
                parts.setdefault(name, []).append(f"{self.learner.label} {score:#.3g}")
        lines = [f"{name}: {', '.join(texts)}" for name, texts in parts.items()]
        return "\n".join([*lines, *self.notes])
