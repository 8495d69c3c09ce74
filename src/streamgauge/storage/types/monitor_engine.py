"""Stored types of the drift monitor's engine."""

from typing import get_args

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.drift.event import Change
from streamgauge.drift.monitor import window_sums as ws
from streamgauge.drift.monitor.active_change import ActiveChange
from streamgauge.drift.monitor.attribution import Attribution
from streamgauge.drift.monitor.checks.check_set import FEED_ROW, CheckSet
from streamgauge.drift.monitor.engine import CHUNK_ROWS, Engine
from streamgauge.drift.monitor.incidents import IncidentLog
from streamgauge.drift.monitor.reference import signals as sig
from streamgauge.drift.monitor.reference.model import ReferenceModel
from streamgauge.drift.monitor.reference.recalibration import Recalibrator
from streamgauge.drift.monitor.reference.validation import MIN_REFERENCE_ROWS
from streamgauge.drift.monitor.repeated_change import MIN_STEP_DURATION
from streamgauge.drift.monitor.schedule import MonitorTask, Schedule
from streamgauge.drift.monitor.settings import Settings
from streamgauge.drift.monitor.state import MonitorState
from streamgauge.storage.field_types import (
    MAX_COUNT,
    collection_of,
    dict_of,
    float_array,
    optional,
    require,
    require_range,
    tuple_of,
)
from streamgauge.storage.stored_type import StoredType
from streamgauge.tabular.schema import Schema

_MAX_PERIOD = 2**24


def _validate_category_codes(name: str, codes: FloatArray) -> None:
    """The signal kernel uses each finite value of a categorical column as an index."""
    require_range(f"category codes in {name}", codes[np.isfinite(codes)], 0, sig.OTHER_CODE + 1)


def _get_categorical_columns(model: ReferenceModel) -> list[int]:
    layout = model.signal_model.layout
    return [int(index) for index in layout[layout[:, sig.LOOKUP_ROW] >= 0, sig.COLUMN]]


def _validate_reference(model: ReferenceModel, rows: FloatArray, checks: CheckSet) -> None:
    columns = model.signal_model.layout[:, sig.COLUMN].tolist()
    require(len(rows) == model.row_count, "reference must have model.row_count rows")
    require_range("monitored columns", columns, 0, rows.shape[1])
    _validate_category_codes("reference", rows[:, _get_categorical_columns(model)])
    require(checks.input_indices.tolist() in ([], columns), "checks must match the columns")


def _validate_schema(model: ReferenceModel, rows: FloatArray, schema: Schema) -> None:
    tick_count = rows.shape[1] - schema.column_count
    require_range("tick columns", tick_count, min(len(model.signal_model.seasonal_means), 1), 2)
    require(np.isfinite(rows[:, schema.column_count :]).all(), "ticks must be finite")
    require_range("columns", model.signal_model.layout[:, sig.COLUMN], 0, schema.column_count)
    require(
        schema.category_codes.keys() >= set(_get_categorical_columns(model)),
        "the model's categorical columns must be categorical in the schema",
    )


def _validate_state(state: MonitorState) -> None:
    model, sums, recalibrator = state.model, state.window_sums, state.recalibrator
    score_count, column_count = len(model.means), len(model.signal_model.layout)
    require(
        sums.thresholds.shape == model.thresholds.shape
        and len(sums.previous_normal_scores) == column_count
        and np.array_equal(sums.test_schedule[:, ws.LENGTH], model.window_lengths)
        and sums.counters[ws.REFERENCE_ROW_COUNT] == model.row_count,
        "window_sums must match model",
    )
    for indices in (sums.left_signal, sums.right_signal, sums.roughness.signal_indices):
        require_range("signal indices", indices, 0, model.signal_model.signal_count)
    _validate_reference(model, state.reference, state.checks)
    require(
        state.checks.counters[FEED_ROW] == state.start_row + state.row_count,
        "checks must match the row count",
    )
    require_range("start_row", state.start_row, 0, MAX_COUNT)
    require_range("last_event_row", state.last_event_row, -1, state.start_row + state.row_count)

    require_range("recalibrated scores", recalibrator.score_indices, 0, score_count)
    require(
        recalibrator.initial_thresholds.shape[1] == len(model.window_lengths),
        "initial_thresholds must have one row per window",
    )
    for active in state.active_changes:
        score, columns = active.attribution
        require(isinstance(columns, tuple) and len(columns) in (1, 2), "expected 1 or 2 columns")
        require_range("attributed score", score, 0, score_count)
        require_range("attributed columns", columns, 0, column_count)
        require_range("window_length", active.window_length, 1, MAX_COUNT)
        rows = active.snapshot_row, active.onset_row, active.detection_row
        require_range("rows of an active change", rows, 0, state.row_count + 1)


def _validate_schedule(schedule: Schedule) -> None:
    unknown = schedule.deadlines.keys() - get_args(MonitorTask.__value__)
    require(not unknown, f"unknown tasks {sorted(unknown)}")


def _validate_settings(settings: Settings) -> None:
    require_range("false_alarm_every", settings.false_alarm_every, 1, np.inf)
    require_range("period", 2 if settings.period is None else settings.period, 2, _MAX_PERIOD)
    require_range("min_size", settings.min_size, 0, np.inf)
    if not isinstance(settings.relearn, bool):
        require_range("relearn", settings.relearn, MIN_REFERENCE_ROWS, MAX_COUNT)


def _validate_engine(engine: Engine) -> None:
    state, buffer, processed_rows = engine._state, engine._buffer, engine._processed_rows
    require(buffer.shape[1] == state.reference.shape[1], "buffer must have the reference's columns")
    for rows in (state.reference, buffer):
        _validate_schema(state.model, rows, engine.schema)
    capacity = engine.history_rows + CHUNK_ROWS
    require_range("buffer length", len(buffer), min(max(engine.rows, 1), capacity), capacity + 1)
    _validate_category_codes("buffer", buffer[:, list(engine.schema.category_codes)])

    require(processed_rows == state.start_row + state.row_count, "processed_rows must match state")
    require_range("rows", engine.rows, processed_rows, processed_rows + CHUNK_ROWS)
    # Processing stops at each deadline, so it could never pass one that is overdue.
    deadlines = engine.schedule.deadlines
    require_range("deadlines", list(deadlines.values()), processed_rows + 1, MAX_COUNT)
    # The kernels that fit a new reference require its minimum row count.
    min_delay = MIN_REFERENCE_ROWS + MIN_STEP_DURATION
    require_range("relearn_delay", engine._relearn_delay, min_delay, MAX_COUNT)
    require_range("relearn deadline", deadlines.get("relearn", min_delay), min_delay, np.inf)


ENGINE_TYPES = (
    StoredType(
        "monitor_settings",
        Settings,
        {
            "false_alarm_every": float,
            "period": optional(int),
            "min_size": float,
            "relearn": (bool, int),
        },
        validate=_validate_settings,
    ),
    StoredType(
        "monitor_engine",
        Engine,
        {
            "settings": Settings,
            "schema": Schema,
            "namespace": str,
            "row_count": int,
            "incidents": IncidentLog,
            "notes": collection_of(str),
            "state": MonitorState,
            "schedule": Schedule,
            "buffer": float_array(None, None),
            "processed_rows": int,
            "relearn_delay": int,
            "first_reference_rows": int,
        },
        attributes={"row_count": "rows"}
        | {
            key: f"_{key}"
            for key in (
                "state",
                "buffer",
                "processed_rows",
                "relearn_delay",
                "first_reference_rows",
            )
        },
        validate=_validate_engine,
    ),
    StoredType(
        "monitor_schedule", Schedule, {"deadlines": dict_of(str, int)}, validate=_validate_schedule
    ),
    StoredType(
        "monitor_state",
        MonitorState,
        {
            "model": ReferenceModel,
            "checks": CheckSet,
            "reference": float_array(None, None),
            "min_step": float,
            "start_row": int,
            "window_sums": ws.WindowSums,
            "recalibrator": Recalibrator,
            "active_changes": collection_of(ActiveChange),
            "last_event_row": int,
            "deferred_changes": collection_of(tuple_of(int, Change)),
        },
        validate=_validate_state,
    ),
    StoredType(
        "monitor_active_change",
        ActiveChange,
        {
            "attribution": Attribution,
            "shift": float,
            "window_length": int,
            "snapshot_row": int,
            "snapshot_total": float,
            "onset_row": int,
            "detection_row": int,
        },
    ),
    StoredType("monitor_attribution", Attribution, {"score": int, "columns": collection_of(int)}),
)
