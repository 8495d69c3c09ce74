"""The results of a `PerformanceEstimator`. Row indices count from 0 within the feed."""

import hashlib
from collections.abc import Hashable
from dataclasses import asdict, dataclass
from typing import Any, Literal

from streamgauge.errors import format_names
from streamgauge.reportable import Reportable


@dataclass(frozen=True)
class Estimate:
    """The performance on the latest rows.

    Parameters
    ----------
    metric : str
        The name of the metric.
    value : float
        The metric over all ``row_count`` rows: realised for those with a label, and estimated for
        the others.
    lower, upper : float
        A 90% interval for the value that the metric will have once every label has arrived. It has
        zero width if they all have.
    realised : float or None
        The metric over the ``label_count`` labelled rows, or None if there are none.
    reference : float
        The metric over the reference.
    row_count, label_count : int
        The number of rows, and of those that have a label.
    label_age : int
        The number of rows after the latest labelled one, which may be in the reference.
    has_feed_labels : bool
        Whether any row after the reference has received a label.
    unmatched_label_count : int
        The number of labels so far whose key matches no retained row.
    new_classes : tuple
        The classes in the feed that the reference lacks, which may be misspelled labels.
    """

    metric: str
    value: float
    lower: float
    upper: float
    realised: float | None
    reference: float
    row_count: int
    label_count: int
    label_age: int
    has_feed_labels: bool
    unmatched_label_count: int
    new_classes: tuple[Hashable, ...]

    @property
    def is_realised(self) -> bool:
        """Whether every row has a label, so that ``value`` is exact."""
        return self.label_count == self.row_count

    @property
    def note(self) -> str:
        """The age of the latest label, and what the estimate cannot detect."""
        if not self.has_feed_labels:
            note = (
                f"No labels have arrived in the {self.label_age:,} rows since the reference, so a "
                "change in P(y|x) cannot be seen, and the interval does not allow for one."
            )
        else:
            note = f"The latest label is {self.label_age:,} rows old."
            note += " A change in P(y|x) since then cannot be seen." * (self.label_age > 0)
        if self.unmatched_label_count:
            note += f" Labels whose key matches no retained row: {self.unmatched_label_count:,}."
        if self.new_classes:
            note += f" Classes that the reference lacks: {format_names(self.new_classes)}."
        return note

    def to_dict(self) -> dict[str, Any]:
        """Return the estimate as a dictionary of built-in types, for JSON serialization."""
        return {**asdict(self), "new_classes": list(self.new_classes), "note": self.note}

    def format_value(self) -> str:
        """Return the value as text, with its interval unless it is realised."""
        if self.is_realised:
            return f"{self.value:.4g} (realised)"
        return (
            f"{self.value:.4g} (estimated, 90% interval {self.lower:.4g} to {self.upper:.4g}, "
            f"{self.label_count:,} labelled)"
        )

    def __str__(self) -> str:
        return (
            f"Latest {self.row_count:,} rows: {self.metric} {self.format_value()}; reference "
            f"{self.reference:.4g}. {self.note}"
        )


@dataclass(frozen=True)
class DegradationEvent:
    """The start of a period in which performance is worse than the reference's by the margin.

    Parameters
    ----------
    row : int
        The last row of the evidence. Its label may have arrived much later.
    onset : int
        The first row of the evidence.
    metric : str
        The name of the metric.
    value : float
        The metric over the evidence.
    reference : float
        The metric over the reference.
    threshold : float
        ``reference``, made worse by the margin.
    basis : {"realised", "estimated"}
        Whether the evidence is labels, or the intervals of consecutive windows without labels.
    label_count : int
        The number of labels in the evidence.
    """

    row: int
    onset: int
    metric: str
    value: float
    reference: float
    threshold: float
    basis: Literal["realised", "estimated"]
    label_count: int

    @property
    def kind(self) -> str:
        """The string ``"degradation"``, which distinguishes this from a drift event."""
        return "degradation"

    @property
    def event_id(self) -> str:
        """An identifier that is the same whenever the same reference and feed raise this event."""
        identity = self.metric, f"{self.reference:.9g}", self.basis, self.onset, self.row
        return hashlib.sha256(repr(identity).encode()).hexdigest()[:16]

    def to_dict(self) -> dict[str, Any]:
        """Return the event as a dictionary of built-in types, for JSON serialization."""
        return {"kind": self.kind, "event_id": self.event_id, **asdict(self)}

    def __str__(self) -> str:
        return (
            f"Degradation in rows {self.onset:,} to {self.row:,}: {self.basis} {self.metric} is "
            f"{self.value:.4g}, against {self.reference:.4g} in the reference (threshold "
            f"{self.threshold:.4g})."
        )


@dataclass(frozen=True)
class WindowResult:
    """The performance on one complete window.

    Parameters
    ----------
    start, stop : int
        The first row, and the row after the last.
    estimated, lower, upper : float
        The estimate and 90% interval when the window ended, made without its own labels.
    realised : float or None
        The metric over its labelled rows, or None if there are none.
    label_count : int
        The number of its rows that have a label.
    """

    start: int
    stop: int
    estimated: float
    lower: float
    upper: float
    realised: float | None
    label_count: int


@dataclass(frozen=True)
class ColumnEffect:
    """The estimated effect of one column's drift on the loss.

    Parameters
    ----------
    column : hashable
        The column's name, or its index in an array.
    effect : float
        The increase in the mean per-row loss (error rate, absolute error or squared error) that
        would be undone if the column had its reference distribution. It is an association, measured
        on surrogate models, and effects need not sum to the total change.
    distance : float
        The Kolmogorov-Smirnov distance between the column's recent and reference distributions, or
        the total variation distance for a categorical column.
    """

    column: Hashable
    effect: float
    distance: float


@dataclass(frozen=True)
class PerformanceSummary(Reportable):
    """Performance over time, with the drift that may explain it.

    Parameters
    ----------
    estimate : Estimate
        The performance on the latest window.
    threshold : float
        The value of the metric beyond which performance is degraded.
    is_degraded : bool
        Whether the latest degradation has not ended.
    row_count, label_count : int
        The number of rows in the feed, and of those that have received a label.
    history : tuple of WindowResult
        The latest complete windows.
    events : tuple of DegradationEvent
        The latest degradation events.
    drift_events : tuple of streamgauge.drift.Event
        A monitor's events on the same rows.
    effects : tuple of ColumnEffect
        The drifted columns, with the most harmful first.
    notes : tuple of str
        Counts of the rows and labels that were not used.
    """

    estimate: Estimate
    threshold: float
    is_degraded: bool
    row_count: int
    label_count: int
    history: tuple[WindowResult, ...]
    events: tuple[DegradationEvent, ...]
    drift_events: tuple[Any, ...]
    effects: tuple[ColumnEffect, ...]
    notes: tuple[str, ...]

    def describe_status(self) -> str:
        """Return one sentence on whether performance is degraded."""
        return describe_status(self.is_degraded, len(self.events), self.row_count, self.label_count)

    def __str__(self) -> str:
        return "\n".join(map(str, (self.describe_status(), *self.events[-1:], self.estimate)))


def describe_status(is_degraded: bool, event_count: int, row_count: int, label_count: int) -> str:
    """Summarize the degradation events of ``row_count`` rows.

    >>> describe_status(True, 1, 9000, 8000)
    'Performance is degraded: 1 degradation event in 9,000 rows, of which 8,000 are labelled.'
    """
    scope = f"in {row_count:,} rows, of which {label_count:,} are labelled."
    if not (event_count or label_count):
        return (
            f"None of the {row_count:,} rows is labelled, so degradation cannot be ruled out. "
            "The estimates show none."
        )
    if not event_count:
        return f"No degradation detected {scope}"
    status = "Performance is degraded" if is_degraded else "Performance has recovered"
    return f"{status}: {event_count:,} degradation event{'s' * (event_count > 1)} {scope}"
