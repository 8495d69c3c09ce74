"""Stored types of drift events and of their incidents."""

from collections.abc import Hashable
from datetime import datetime

from streamgauge.drift.event import Change, Event, Resolution
from streamgauge.drift.monitor.incidents import IncidentLog
from streamgauge.storage.field_types import (
    collection_of,
    optional,
    require,
)
from streamgauge.storage.stored_type import StoredType


def _validate_incident_log(log: IncidentLog) -> None:
    require(
        isinstance(log.open_events, list) and isinstance(log.resolutions, list),
        "open_events and resolutions must be lists",
    )


EVENT_TYPES = (
    StoredType(
        "drift_change",
        Change,
        {
            "columns": collection_of(Hashable),
            "kind": str,
            "before": float,
            "after": float,
            "category": optional(str),
        },
        has_user_attributes=True,
    ),
    StoredType(
        "drift_event",
        Event,
        {
            "row": int,
            "onset": int,
            "columns": collection_of(Hashable),
            "kind": str,
            "size": float,
            "changes": collection_of(Change),
            "event_id": str,
            "time": optional(datetime),
            "group": Hashable,
            "severity": str,
            "onset_time": optional(datetime),
        },
        has_user_attributes=True,
    ),
    StoredType(
        "drift_resolution",
        Resolution,
        {"event_id": str, "row": int, "reason": str, "time": optional(datetime), "group": Hashable},
        has_user_attributes=True,
    ),
    StoredType(
        "monitor_incident_log",
        IncidentLog,
        {"open_events": collection_of(Event), "resolutions": collection_of(Resolution)},
        validate=_validate_incident_log,
    ),
)
