"""The result of one learner on one dataset, and its aggregation over seeds."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from statistics import median_high
from typing import Any

import numpy as np

from streamgauge.evaluate.scoring import Summary


@dataclass(frozen=True)
class Outcome:
    """The result of one learner on one dataset.

    Attributes
    ----------
    summary : Summary or None
        Scores, learning curves and counts. None if the learner failed.
    seconds : float
        The time spent predicting and learning, excluding compilation.
    rows_run : int
        The number of rows processed in that time.
    chosen : str
        The parameters that a grid search selected. Empty without a grid.
    failure : str or None
        The reason why the learner has no score.
    model_size : int or None
        The size in bytes of the pickled model after a prequential run.
    metric_curve_rows : list of int
        The number of rows before each point of `metric_curves`.
    metric_curves : dict
        For each metric, its value at each point. Empty unless a metric curve was requested.
    encoding_reason : str or None
        The error that the model raised on the original values, if it was evaluated on encoded ones.
    raised_exception : bool
        Whether the failure is an exception, rather than a timeout or a crash.
    repeats : tuple of Outcome
        The outcome of each seed, if this one aggregates several. The store has a row for each.
    """

    summary: Summary | None = None
    seconds: float = 0.0
    rows_run: int = 0
    chosen: str = ""
    failure: str | None = None
    model_size: int | None = None
    metric_curve_rows: list[int] = field(default_factory=list)
    metric_curves: dict[str, list[float]] = field(default_factory=dict)
    encoding_reason: str | None = None
    raised_exception: bool = False
    repeats: tuple[Outcome, ...] = ()

    @property
    def diverged_at(self) -> int | None:
        """The index of the first row with a diverged prediction, if any."""
        return None if self.summary is None else self.summary.diverged_at

    @property
    def succeeded(self) -> bool:
        """Whether the learner neither failed nor diverged."""
        return self.failure is None and self.diverged_at is None

    @property
    def rows_per_second(self) -> float:
        """The throughput of predicting and learning. NaN after a failure."""
        return self.rows_run / self.seconds if self.seconds else math.nan

    def score(self, metric: str) -> float:
        """Return the score under a metric.

        Parameters
        ----------
        metric
            The name of a metric for the task, such as ``"mse"``.

        Returns
        -------
        float
            NaN after a failure, and the metric's worst infinity after divergence.
        """
        return math.nan if self.summary is None else self.summary.scores.get(metric, math.nan)

    def get_seed_scores(self, metric: str) -> list[float]:
        """Return the score of each seed.

        Parameters
        ----------
        metric
            The name of a metric for the task, such as ``"mse"``.
        """
        return [outcome.score(metric) for outcome in self.repeats or [self]]

    def get_metric_curve(self, metric: str, reference: Outcome) -> list[float]:
        """Return a metric's curve, with NaN where it has no point.

        Parameters
        ----------
        metric
            The name of a metric.
        reference
            The outcome whose ``metric_curve_rows`` select the points.
        """
        points = dict(zip(self.metric_curve_rows, self.metric_curves.get(metric, ()), strict=False))
        return [points.get(row, math.nan) for row in reference.metric_curve_rows]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields of the outcome and of its summary as built-in types."""
        return {
            "failure": self.failure,
            "chosen": self.chosen or None,
            "seconds": self.seconds,
            "rows_per_second": self.rows_per_second,
            "model_size": self.model_size,
            "encoding_reason": self.encoding_reason,
            "metric_curve_rows": self.metric_curve_rows,
            "metric_curves": self.metric_curves,
            "seed_scores": [o.summary and o.summary.scores for o in self.repeats or [self]],
            **({} if self.summary is None else asdict(self.summary)),
        }


def aggregate_seeds(outcomes: Sequence[Outcome]) -> Outcome:
    """Average the scores, curves and confusion matrices, and take the median of row counts.

    If any seed failed or diverged, return its outcome instead. A failure takes precedence.
    """
    summaries = [o.summary for o in outcomes if o.summary is not None and o.succeeded]
    if len(outcomes) == 1:
        return outcomes[0]
    if len(summaries) < len(outcomes):
        worst = min(outcomes, key=lambda outcome: (outcome.succeeded, outcome.failure is None))
        return replace(worst, repeats=tuple(outcomes))
    first = summaries[0]
    curves = {
        loss: [_resample_curve(s, s.curves[loss], first) for s in summaries]
        for loss in first.curves
    }
    classes, confusion = _average_confusion(summaries)
    sizes = [outcome.model_size for outcome in outcomes if outcome.model_size is not None]
    summary = replace(
        first,
        scores={
            metric: sum(s.scores.get(metric, math.nan) for s in summaries) / len(summaries)
            for metric in first.scores
        },
        abstained=max(s.abstained for s in summaries),
        curves={loss: np.mean(by_seed, axis=0).tolist() for loss, by_seed in curves.items()},
        bands={loss: _compute_band(summaries, loss) for loss in first.curves},
        classes=classes,
        confusion=confusion,
        rows_to_converge=compute_median_rows(s.rows_to_converge for s in summaries),
        recovery=[
            compute_median_rows(row_counts)
            for row_counts in zip(*(s.recovery for s in summaries), strict=True)
        ],
    )
    return Outcome(
        summary,
        seconds=sum(outcome.seconds for outcome in outcomes),
        rows_run=sum(outcome.rows_run for outcome in outcomes),
        chosen=" or ".join(dict.fromkeys(outcome.chosen for outcome in outcomes)),
        model_size=median_high(sizes) if sizes else None,
        metric_curve_rows=outcomes[0].metric_curve_rows,
        metric_curves={
            metric: np.mean([o.get_metric_curve(metric, outcomes[0]) for o in outcomes], 0).tolist()
            for metric in outcomes[0].metric_curves
        },
        encoding_reason=next(filter(None, (o.encoding_reason for o in outcomes)), None),
        repeats=tuple(outcomes),
    )


def compute_median_rows(row_counts: Iterable[int | None]) -> int | None:
    """Return the upper median of convergence or recovery times. None counts as infinity."""
    values = [math.inf if count is None else count for count in row_counts]
    median = median_high(values or [math.inf])
    return None if median == math.inf else int(median)


def _resample_curve(summary: Summary, curve: list[float], reference: Summary) -> list[float]:
    """Interpolate at the rows of ``reference``. The first scored row can depend on the seed."""
    if summary.curve_rows == reference.curve_rows:
        return curve
    if not curve:
        return [math.nan] * len(reference.curve_rows)
    return list(np.interp(reference.curve_rows, summary.curve_rows, curve).tolist())


def _average_confusion(summaries: Sequence[Summary]) -> tuple[list[str], list[list[float]]]:
    """Return the classes and the mean matrix. The order of the classes can depend on the seed."""
    classes = list(dict.fromkeys(label for summary in summaries for label in summary.classes))
    total = np.zeros((len(classes), len(classes)))
    for summary in summaries:
        if not summary.confusion:
            return classes, []
        indices = [classes.index(label) for label in summary.classes]
        total[np.ix_(indices, indices)] += summary.confusion
    return classes, (total / len(summaries)).tolist()


def _compute_band(summaries: Sequence[Summary], loss: str) -> tuple[list[float], list[float]]:
    """Return the pointwise minimum and maximum of the learning curves."""
    curves = [
        _resample_curve(summary, curve, summaries[0])
        for summary in summaries
        for curve in summary.bands.get(loss, [summary.curves[loss]])
    ]
    return np.min(curves, axis=0).tolist(), np.max(curves, axis=0).tolist()
