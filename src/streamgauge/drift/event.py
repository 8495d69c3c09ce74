"""The events that drift detectors report."""

import hashlib
from collections.abc import Hashable
from dataclasses import asdict, dataclass
from datetime import date, datetime
from typing import Any, Literal

ChangeKind = Literal[
    "level",
    "spread",
    "correlation",
    "missing",
    "category",
    "stuck",
    "range",
    "spike",
    "new_column",
    "volume",
    "new_group",
]
Severity = Literal["info", "warning", "critical"]
ResolutionReason = Literal["recovered", "relearned", "ignored", "expired"]


@dataclass(frozen=True)
class Change:
    """The difference between one column, or one pair of columns, and its reference.

    Parameters
    ----------
    columns : tuple
        One column, or two for a correlation.
    kind : str
        The kind of change, which determines the statistic in ``before`` and ``after``:

        - "level": the mean.
        - "spread": the standard deviation.
        - "correlation": the rank correlation.
        - "missing": the fraction of missing values.
        - "category": the frequency of ``category``.
        - "stuck", "range", "spike": the mean before. After, respectively the repeated value, the
          mean of the values out of range, or the peak.
        - "new_column": 0 before and 1 after, for a key that the reference does not have.
        - "volume": the rate at which rows arrive.
        - "new_group": 0 before and 1 after, for a group that the reference does not have.
    before : float
        The statistic in the reference. For a seasonal feed, it may instead be computed at the same
        phase of the cycles before the onset.
    after : float
        The statistic from the onset to the alarm.
    category : str, optional
        The category whose frequency changed most.
    """

    columns: tuple[Hashable, ...]
    kind: ChangeKind
    before: float
    after: float
    category: str | None = None

    @property
    def size(self) -> float:
        """The difference ``after - before``, in the units of the statistic."""
        return self.after - self.before


@dataclass(frozen=True)
class Event:
    """One detected change in a stream. Row indices count from 0 within the feed.

    Parameters
    ----------
    row : int
        The row that raised the alarm.
    onset : int
        The estimated first row of the change.
    columns : tuple, default=()
        The changed columns, most significant first: names for data frames, indices for arrays.
        Empty for a univariate detector.
    kind : str, default="level"
        The `Change.kind` of the most significant change.
    size : float, default=nan
        The `Change.size` of the most significant change.
    changes : tuple of Change, default=()
        Every measured change, most significant first.
    event_id : str, optional
        By default, a hash of the event, so it is the same however a feed is split into batches or
        runs. A `Monitor` also hashes its reference and parameters.
    time : datetime, optional
        The time of ``row``, if the feed has a time column.
    group : hashable, optional
        The group that changed, if the feed has a group column and the change is not common to all.
    severity : {"info", "warning", "critical"}, default="warning"
        The highest severity among ``changes``, which depends on their kinds and sizes.
    onset_time : datetime, optional
        The time of ``onset``, if the feed has a time column.
    """

    row: int
    onset: int
    columns: tuple[Hashable, ...] = ()
    kind: ChangeKind = "level"
    size: float = float("nan")
    changes: tuple[Change, ...] = ()
    event_id: str = ""
    time: datetime | None = None
    group: Hashable = None
    severity: Severity = "warning"
    onset_time: datetime | None = None

    def __post_init__(self) -> None:
        if not self.event_id:
            object.__setattr__(self, "event_id", compute_event_id("", self))

    def to_dict(self) -> dict[str, Any]:
        """Return the event as a dictionary of built-in types, for JSON serialization."""
        changes = [
            {**asdict(change), "columns": list(change.columns), "size": change.size}
            for change in self.changes
        ]
        return _convert_fields(self) | {"columns": list(self.columns), "changes": changes}


@dataclass(frozen=True)
class Resolution:
    """The end of the incident that an event of a `Monitor` opened.

    Parameters
    ----------
    event_id : str
        The `Event.event_id` of that event.
    row : int
        The feed row at which the monitor closed the incident.
    reason : str
        - "recovered": the changed columns are like the reference again.
        - "relearned": the change has persisted, and is part of a new reference.
        - "ignored": the event reported a new column, which is not monitored.
        - "expired": the incident was the oldest of over 1,000 open ones.
    time : datetime, optional
        The time of ``row``, if the feed has a time column.
    group : hashable, optional
        The `Event.group` of the event.
    """

    event_id: str
    row: int
    reason: ResolutionReason
    time: datetime | None = None
    group: Hashable = None

    def to_dict(self) -> dict[str, Any]:
        """Return the resolution as a dictionary of built-in types, for JSON serialization."""
        return _convert_fields(self)


def compute_event_id(namespace: str, event: Event) -> str:
    """Return 16 hexadecimal digits that identify ``event`` among the feeds of ``namespace``."""
    names = list(map(str, (event.group, *event.columns)))
    content = namespace, int(event.row), int(event.onset), event.kind, names, f"{event.size:.4g}"
    return hashlib.sha256(ascii(content).encode()).hexdigest()[:16]


def _convert_fields(record: Event | Resolution) -> dict[str, Any]:
    fields = asdict(record).items()
    return {key: value.isoformat() if isinstance(value, date) else value for key, value in fields}
