"""Incidents: the identifier and severity of an event, and the log of its resolution."""

import math
from collections.abc import Callable

from streamgauge.drift.event import Change, Event, Resolution, ResolutionReason, Severity

MAX_OPEN_INCIDENTS, MAX_RESOLUTIONS = 1000, 10_000

SEVERITIES: tuple[Severity, ...] = ("info", "warning", "critical")

# The effect sizes from which a change is a warning, and from which it is critical.
_SEVERITY_THRESHOLDS = {
    "level": (0.5, 3.0),  # in standard deviations of the reference
    "spread": (1.25, 3.0),  # the ratio of the larger standard deviation to the smaller
    "volume": (1.25, 3.0),  # the ratio of the larger rate to the smaller
    "missing": (0.05, 0.5),  # this and the following: the absolute difference
    "category": (0.05, 0.5),
    "correlation": (0.2, math.inf),
    "new_column": (math.inf, math.inf),
    "new_group": (math.inf, math.inf),
    "spike": (0.0, math.inf),
    "stuck": (0.0, 0.0),
    "range": (0.0, 0.0),
}


def compute_severity(change: Change, deviation: float = 0.0) -> Severity:
    """Return the severity of ``change``. A level change requires its column's ``deviation``.

    >>> compute_severity(Change(("load",), "level", 10.0, 12.0), deviation=1.0)
    'warning'
    """
    size, scale = abs(change.size), deviation if change.kind == "level" else 1.0
    if change.kind in ("spread", "volume"):
        scale, size = sorted((change.before, change.after))
    effect = size / scale if scale > 0 else math.inf
    return SEVERITIES[sum(not effect < limit for limit in _SEVERITY_THRESHOLDS[change.kind])]


class IncidentLog:
    """The events whose changes have not ended, and the resolutions that have not been read."""

    def __init__(self) -> None:
        self.open_events: list[Event] = []
        self.resolutions: list[Resolution] = []

    def open_incident(self, event: Event) -> None:
        """Add ``event``. Beyond `MAX_OPEN_INCIDENTS`, the oldest incident expires."""
        self.open_events.append(event)
        if len(self.open_events) > MAX_OPEN_INCIDENTS:
            oldest = self.open_events[0]
            self.resolve_incidents(event.row, "expired", lambda other: other is oldest)

    def resolve_incidents(
        self, row: int, reason: ResolutionReason, has_ended: Callable[[Event], bool]
    ) -> None:
        """Resolve, at feed row ``row``, the open incidents for which ``has_ended`` is true."""
        events, self.open_events = self.open_events, []
        for event in events:
            if has_ended(event):
                self.add_resolution(Resolution(event.event_id, row, reason, group=event.group))
            else:
                self.open_events.append(event)

    def add_resolution(self, resolution: Resolution) -> None:
        """Add ``resolution``. Beyond `MAX_RESOLUTIONS`, the oldest unread one is dropped."""
        self.resolutions.append(resolution)
        del self.resolutions[:-MAX_RESOLUTIONS]

    def pop_resolutions(self) -> list[Resolution]:
        """Remove the unread resolutions, and return them in the order of their rows."""
        resolutions, self.resolutions = self.resolutions, []
        return sorted(resolutions, key=lambda item: (item.row, item.event_id))
