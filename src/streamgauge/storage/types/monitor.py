"""The stored type of the public drift monitor."""

from collections.abc import Hashable

from streamgauge.drift.monitor.detector import Monitor
from streamgauge.drift.monitor.engine import Engine
from streamgauge.drift.monitor.groups.membership import GroupedEngine
from streamgauge.drift.monitor.keyed_feed import KeyedFeed
from streamgauge.errors import InputError
from streamgauge.storage.field_types import (
    InvalidStateError,
    collection_of,
    optional,
    require,
    require_range,
    tuple_of,
)
from streamgauge.storage.stored_type import StoredType
from streamgauge.storage.types.drift_events import EVENT_TYPES
from streamgauge.storage.types.monitor_checks import CHECK_TYPES
from streamgauge.storage.types.monitor_engine import ENGINE_TYPES
from streamgauge.storage.types.monitor_feed import FEED_TYPES
from streamgauge.storage.types.monitor_model import MODEL_TYPES


def _validate_monitor(monitor: Monitor) -> None:
    try:
        Monitor(
            monitor.false_alarm_every,
            monitor.period,
            min_size=monitor.min_size,
            relearn=monitor.relearn,
            time_column=monitor.time_column,
            group_column=monitor.group_column,
        )
    except InputError as error:
        raise InvalidStateError(str(error)) from None
    engine, feed = monitor._engine, monitor._feed
    require_range("row_count", monitor.rows, 0, 2**53 if engine else 1)
    if isinstance(engine, Engine):
        require(monitor.rows == engine.rows, "rows must be those of the engine")
    if feed is None:
        is_plain = engine is None or (isinstance(engine, Engine) and not engine.has_ticks)
        require(is_plain, "an engine with ticks or groups requires a feed")
    else:
        require(feed.engine is engine, "the feed must have the monitor's engine")
        index = feed.time_index
        require(index is None or index.rows == monitor.rows, "rows must be those of time_index")
    require(isinstance(monitor._pending_columns, list), "pending_columns must be a list")


TYPES = (
    *EVENT_TYPES,
    *CHECK_TYPES,
    *MODEL_TYPES,
    *ENGINE_TYPES,
    *FEED_TYPES,
    StoredType(
        "monitor",
        Monitor,
        {
            "false_alarm_every": float,
            "period": optional(int),
            "min_size": float,
            "relearn": (bool, int),
            "row_count": int,
            "drift_detected": bool,
            "time_column": Hashable,
            "group_column": Hashable,
            "partial_feed": bool,
            "engine": optional((Engine, GroupedEngine)),
            "feed": optional(KeyedFeed),
            "input_notes": collection_of(str),
            "pending_columns": collection_of(tuple_of(int, Hashable)),
        },
        attributes={"row_count": "rows"}
        | {key: f"_{key}" for key in ("engine", "feed", "input_notes", "pending_columns")},
        validate=_validate_monitor,
        has_user_attributes=True,
    ),
)
