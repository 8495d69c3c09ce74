"""The stored types of a monitor's times and groups."""

from collections.abc import Hashable

import numpy as np

from streamgauge.drift.event import Event
from streamgauge.drift.monitor.clock import arrivals as arr
from streamgauge.drift.monitor.clock.ticks import TickCounter
from streamgauge.drift.monitor.clock.time_index import RING_LENGTH, STRIDES, TimeIndex
from streamgauge.drift.monitor.clock.volume import VolumeMonitor
from streamgauge.drift.monitor.engine import Engine
from streamgauge.drift.monitor.groups import signals as sig
from streamgauge.drift.monitor.groups import state as st
from streamgauge.drift.monitor.groups import windows as win
from streamgauge.drift.monitor.groups.cycles import PREVIOUS_SIZE, GroupCycles
from streamgauge.drift.monitor.groups.engine import GroupEngine, Suspension
from streamgauge.drift.monitor.groups.fitting import MAX_GROUPS
from streamgauge.drift.monitor.groups.labels import GroupLabels
from streamgauge.drift.monitor.groups.membership import GroupedEngine
from streamgauge.drift.monitor.groups.runs import RUN_SIZE
from streamgauge.drift.monitor.incidents import IncidentLog
from streamgauge.drift.monitor.keyed_feed import KeyedFeed
from streamgauge.drift.monitor.time_units import HOURS_PER_WEEK
from streamgauge.storage.field_types import (
    MAX_COUNT,
    FieldType,
    collection_of,
    dict_of,
    float_array,
    int_array,
    optional,
    require,
    require_range,
)
from streamgauge.storage.stored_type import StoredType
from streamgauge.tabular.schema import Schema
from streamgauge.tabular.timestamps import TimeFormat

_ENGINE_FIELDS: dict[str, FieldType] = {
    "state": st.GroupState,
    "names": collection_of(Hashable),
    "relearn_rows": int,
    "namespace": str,
    "incidents": IncidentLog,
    "suspensions": collection_of(Suspension),
    "warm_ups": dict_of(int, dict_of(int, int)),
}


def _validate_group_state(state: st.GroupState) -> None:
    group_count, column_count = state.parameters.shape[:2]
    signal_count = sig.SIGNALS_PER_COLUMN * column_count
    require(group_count and column_count, "there must be a group and a column")
    require(
        state.history.shape[2] == column_count + 1
        and len(state.rounds) == signal_count
        and state.tests.series.shape[:2] == (group_count, signal_count)
        and state.common_tests.series.shape[:2] == (1, signal_count),
        "the arrays must match the groups and the columns",
    )
    require_range("column_types", state.column_types, 0, sig.INTERVAL + 1)
    require_range("row counts", state.cursors[:, st.ROW_COUNT], 0, MAX_COUNT)
    require_range("cursors", state.cursors, -MAX_COUNT, st.NEVER + 1)
    require_range("counters", state.counters[: st.SCAN_ROW], 0, MAX_COUNT)
    require_range("gap_alpha", state.gap_alpha, 0, 1)


def _validate_window_tests(tests: win.WindowTests) -> None:
    require_range("block_counts", tests.block_counts, 0, MAX_COUNT)
    require_range("reference_group_count", tests.reference_group_count, 1, len(tests.series) + 1)


def _validate_group_engine(engine: GroupEngine) -> None:
    group_count, column_count = engine.state.parameters.shape[:2]
    require(len(engine.names) == column_count, "names must have one element per column")
    require(isinstance(engine.suspensions, list), "suspensions must be a list")
    require_range("relearn_rows", engine.relearn_rows, 0, MAX_COUNT)
    for suspension in engine.suspensions:
        require(len(suspension.groups), "a suspension must have a group")
        require_range("suspended groups", suspension.groups, 0, group_count)
        require_range("suspended column", suspension.column, 0, column_count)
        require_range("suspended signal", suspension.role, 0, sig.SIGNALS_PER_COLUMN)
    require_range("groups of warm_ups", list(engine.warm_ups), 0, group_count)
    for starts in engine.warm_ups.values():
        require_range("columns of warm_ups", list(starts), 0, column_count)


def _validate_grouped_engine(engine: GroupedEngine) -> None:
    _validate_group_engine(engine)
    indices, group_count = engine.input_indices, len(engine.state.cursors)
    require(len(indices) == len(engine.names) - 1, "input_indices must match names")
    require(isinstance(indices, list) and indices == sorted({*indices}), "input_indices must rise")
    require_range("input_indices", indices, 0, engine.schema.column_count)
    require_range("max_count", engine.labels.max_count, group_count, MAX_GROUPS + 1)
    require_range("group count", len(engine.labels.values), 1, group_count + 1)
    if engine.cycles is not None:
        require(len(engine.cycles.profiles), "cycles must have a group")
        require_range("lengths of cycles", engine.cycles.lengths, 0, MAX_COUNT)
        require_range("columns of cycles", engine.cycles.columns, 0, len(indices))
    groups = [*engine.silent_groups, *engine.unreported_groups]
    require_range("silent and unreported groups", groups, 0, len(engine.labels.values))
    require(
        isinstance(engine.unreported_groups, set) and isinstance(engine.new_group_rows, list),
        "unreported_groups must be a set, and new_group_rows a list",
    )


def _validate_volume_monitor(monitor: VolumeMonitor) -> None:
    _validate_group_engine(monitor)
    require(len(monitor.names) == 1, "there must be one column")
    require(monitor.interval > 0, "interval must be positive")


def _validate_tick_counter(counter: TickCounter) -> None:
    require(0 < counter.step < np.inf and np.isfinite(counter.origin), "step must be positive")
    require_range("previous_tick", counter.previous_tick, -MAX_COUNT, MAX_COUNT)


def _validate_feed(feed: KeyedFeed) -> None:
    engine = feed.engine
    has_ticks = isinstance(engine, Engine) and engine.has_ticks
    require(has_ticks == (feed.ticks is not None), "the engine must have ticks if the feed does")
    require(feed.time_index or not (feed.ticks or feed.volume), "ticks and volume require times")
    require(feed.time_index or isinstance(engine, GroupedEngine), "a feed requires times or groups")
    require(isinstance(feed.delayed_events, list), "delayed_events must be a list")
    if feed.hour_column is not None:
        require_range("hour_column", feed.hour_column, 0, engine.schema.column_count)


FEED_TYPES = (
    StoredType(
        "monitor_keyed_feed",
        KeyedFeed,
        {
            "engine": (Engine, GroupedEngine),
            "input_columns": collection_of(Hashable),
            "time_index": optional(TimeIndex),
            "ticks": optional(TickCounter),
            "volume": optional(VolumeMonitor),
            "hour_column": optional(int),
            "delayed_events": collection_of(Event),
        },
        validate=_validate_feed,
    ),
    StoredType(
        "time_format",
        TimeFormat,
        {
            "name": Hashable,
            **dict.fromkeys(("is_required", "is_aware", "is_compact"), bool),
            "day_first": optional(bool),
        },
    ),
    StoredType(
        "time_index",
        TimeIndex,
        {"format": TimeFormat, "rows": int, "rings": float_array(len(STRIDES), RING_LENGTH, 2)},
    ),
    StoredType(
        "monitor_tick_counter",
        TickCounter,
        dict.fromkeys(("step", "origin", "previous_seconds"), float)
        | dict.fromkeys(("rows_per_day", "previous_tick"), int),
        validate=_validate_tick_counter,
    ),
    StoredType(
        "monitor_arrivals",
        arr.Arrivals,
        {
            "cumulative_profiles": float_array(2, HOURS_PER_WEEK + 1),
            "limits": float_array(arr.LIMIT_COUNT),
            "cursor": float_array(arr.CURSOR_SIZE),
        },
    ),
    StoredType(
        "monitor_volume",
        VolumeMonitor,
        {
            **_ENGINE_FIELDS,
            "arrivals": arr.Arrivals,
            "format": TimeFormat,
            "interval": float,
            "outage_id": str,
            "outage_row": int,
            "missing_id": str,
        },
        validate=_validate_volume_monitor,
    ),
    StoredType(
        "monitor_grouped_engine",
        GroupedEngine,
        {
            **_ENGINE_FIELDS,
            "labels": GroupLabels,
            "schema": Schema,
            "input_indices": collection_of(int),
            "reference_rows": int,
            "cycles": optional(GroupCycles),
            "silent_groups": dict_of(int, str),
            "new_group_alpha": float,
            "unreported_groups": collection_of(int),
            "new_group_rows": collection_of(int),
        },
        validate=_validate_grouped_engine,
    ),
    StoredType(
        "monitor_group_cycles",
        GroupCycles,
        {
            "columns": int_array("columns"),
            "lengths": int_array("columns"),
            "profiles": float_array("groups", "columns", HOURS_PER_WEEK),
            "previous": float_array("groups", "columns", PREVIOUS_SIZE),
        },
    ),
    StoredType(
        "monitor_group_labels",
        GroupLabels,
        {"column": Hashable, "max_count": int, "values": collection_of(Hashable), "is_full": bool},
    ),
    StoredType(
        "monitor_group_suspension",
        Suspension,
        {
            "event_id": str,
            "groups": int_array(None),
            **dict.fromkeys(("shift", "min_level", "max_level"), float),
            **dict.fromkeys(("column", "role", "onset", "check_row", "relearn_row"), int),
        },
    ),
    StoredType(
        "monitor_group_state",
        st.GroupState,
        {
            "column_types": int_array("columns"),
            "parameters": float_array("groups", "columns", sig.PARAMETER_COUNT),
            "runs": float_array("groups", "columns", RUN_SIZE),
            "history": float_array("groups", st.HISTORY_ROWS, None),
            "cursors": int_array("groups", st.CURSOR_SIZE),
            "gaps": float_array("groups", st.GAP_SIZE),
            "tests": win.WindowTests,
            "common_tests": win.WindowTests,
            "rounds": float_array("signals", st.HISTORY_ROWS),
            "block": float_array("signals", win.BLOCK_ROWS),
            "counters": int_array(st.COUNTER_COUNT),
            "gap_alpha": float,
        },
        validate=_validate_group_state,
    ),
    StoredType(
        "monitor_window_tests",
        win.WindowTests,
        {
            "series": float_array("groups", "signals", win.SERIES_SIZE),
            "snapshots": float_array("groups", "signals", win.LEVEL_COUNT, 2, win.SNAPSHOT_SIZE),
            "own": float_array("groups", "signals", win.LEVEL_COUNT, win.ESTIMATOR_SIZE),
            "block_counts": int_array("groups"),
            "pooled": float_array("signals", win.LEVEL_COUNT, win.ESTIMATOR_SIZE),
            "thresholds": float_array(win.LEVEL_COUNT, win.MAX_DEGREES_OF_FREEDOM + 1),
            "margins": float_array("signals", 2),
            "min_inflations": float_array("signals"),
            "alarms": float_array("signals", win.ALARM_SIZE),
            "residuals": float_array("signals", 2),
            "reference_group_count": int,
        },
        validate=_validate_window_tests,
    ),
)
