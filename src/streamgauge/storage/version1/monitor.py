"""Migration of the version 1 drift monitor and drift events."""

import numpy as np

from streamgauge.drift.event import compute_event_id
from streamgauge.drift.monitor.checks.check_set import create_check_set
from streamgauge.drift.monitor.incidents import IncidentLog
from streamgauge.drift.monitor.reference.dependence import CALIBRATION_ROWS
from streamgauge.drift.monitor.roughness import create_roughness
from streamgauge.drift.monitor.settings import Settings, compute_digest
from streamgauge.drift.monitor.window_sums import ROW_COUNT, WindowSums
from streamgauge.storage.field_types import InvalidStateError, require
from streamgauge.storage.stored_type import State
from streamgauge.storage.version1.migration import Migration, create_instance

_NO_DEADLINE = 1 << 62
_MIN_STEP = 5.0  # in standard deviations: version 1 reported a second step only beyond the range


def _extract_engine(state: State) -> State:
    """Move a fitted monitor's feed attributes to an engine, and its deadlines to a schedule."""
    tasks = ("check_changes", "recalibrate", "relearn")
    deadlines = {task: state.pop(key) for task in tasks if (key := f"{task}_deadline") in state}
    keys = "schema", "notes", "state", "buffer", "processed_rows", "relearn_delay"
    fields = {key: state.pop(key) for key in keys if key in state}
    state = {"input_notes": (), "pending_columns": [], "engine": None} | state
    state |= {"time_column": None, "group_column": None, "partial_feed": False, "feed": None}
    if fields.get("schema") is None:
        return state
    pending = {task: row for task, row in deadlines.items() if row != _NO_DEADLINE}
    notes = fields.get("notes"), state["input_notes"]
    require(all(isinstance(value, tuple) for value in notes), "monitor: notes must be tuples")
    engine = create_instance(
        "monitor_engine",
        fields
        | {
            "settings": create_instance(
                "monitor_settings", {key: state.get(key) for key in Settings._fields}
            ),
            "namespace": "",
            "first_reference_rows": CALIBRATION_ROWS,  # keeps the thresholds of version 1
            "row_count": state.get("row_count"),
            "incidents": IncidentLog(),
            "notes": fields["notes"][len(state["input_notes"]) :],
            "schedule": create_instance("monitor_schedule", {"deadlines": pending}),
        },
    )
    engine.namespace = compute_digest(engine._state.reference, engine.schema, engine.settings)
    return state | {"engine": engine}


def _add_incident_fields(state: State) -> State:
    fields = {
        "event_id": "",
        "time": None,
        "group": None,
        "severity": "warning",
        "onset_time": None,
    }
    event = create_instance("drift_event", state | fields)
    return state | fields | {"event_id": compute_event_id("", event)}


def _get_length(state: State, key: str, axis: int = 0) -> int:
    array = state.get(key)
    if not isinstance(array, np.ndarray) or array.ndim <= axis:
        raise InvalidStateError(f"field {key!r}: expected an array")
    return int(array.shape[axis])


def _add_signal_fields(state: State) -> State:
    column_count = _get_length(state, "layout")
    return state | {
        "counts_missing_runs": np.zeros(column_count, dtype=np.bool_),
        "seasonal_means": np.zeros((0, column_count)),
    }


def _disable_studentization(state: State) -> State:
    return state | {"roughness": np.zeros(_get_length(state, "means"))}


def _add_window_fields(state: State) -> State:
    zeros = np.zeros(_get_length(state, "means"))
    return state | {
        "was_missing": np.zeros(_get_length(state, "previous_normal_scores"), dtype=np.bool_),
        "roughness": create_roughness(
            zeros, zeros.astype(np.int64), _get_length(state, "test_schedule")
        ),
    }


def _disable_checks(state: State) -> State:
    """Add checks of no columns, and a high minimum step. The next reference replaces them."""
    sums, start_row = state.get("window_sums"), state.get("start_row")
    if (
        not isinstance(sums, WindowSums)
        or not isinstance(start_row, int)
        or not 0 <= start_row < _NO_DEADLINE
    ):
        raise InvalidStateError("monitor_state: expected window_sums and a valid start_row")
    return state | {
        "min_step": _MIN_STEP,
        "deferred_changes": [],
        "checks": create_check_set([], start_row + int(sums.counters[ROW_COUNT])),
    }


MIGRATIONS = {
    "drift.clocks:Watched": Migration(
        "column_filter", {"ignored": "ignored", "kept": "included", "text": "categorical"}
    ),
    "drift.diagnosis:Suspect": Migration(
        "monitor_attribution", {"score": "score", "columns": "columns"}
    ),
    "drift.event:Change": Migration(
        "drift_change",
        {
            "after": "after",
            "before": "before",
            "category": "category",
            "columns": "columns",
            "kind": "kind",
        },
    ),
    "drift.event:Event": Migration(
        "drift_event",
        {
            "changes": "changes",
            "columns": "columns",
            "kind": "kind",
            "onset": "onset",
            "row": "row",
            "size": "size",
        },
        convert=_add_incident_fields,
    ),
    "drift.monitor:Monitor": Migration(
        "monitor",
        {
            "_capacity": None,
            "_check_at": "check_changes_deadline",
            "_due": None,
            "_first_notes": "input_notes",
            "_judged": "processed_rows",
            "_kept": None,
            "_learn_at": "relearn_deadline",
            "_relearn_rows": "relearn_delay",
            "_ring": "buffer",
            "_schema": "schema",
            "_sharpen_at": "recalibrate_deadline",
            "_stop": None,
            "_vigil": "state",
            "_watched": None,
            "drift_detected": "drift_detected",
            "false_alarm_every": "false_alarm_every",
            "min_size": "min_size",
            "notes": "notes",
            "period": "period",
            "relearn": "relearn",
            "rows": "row_count",
        },
        convert=_extract_engine,
    ),
    "drift.normal:Normal": Migration(
        "monitor_reference_model",
        {
            "signals": "signal_model",
            "scores": "scores",
            "rows": "row_count",
            "period": "period",
            "means": "means",
            "units": "unit_shifts",
            "windows": "window_lengths",
            "limits": "thresholds",
            "chance": "alphas",
            "phi": "phi",
            "runs": "autocorrelation_times",
            "modelled": "is_ar1_adequate",
        },
        convert=_disable_studentization,
    ),
    "drift.scores:Scores": Migration(
        "monitor_score_definitions",
        {
            "left": "left_signal",
            "right": "right_signal",
            "kind": "kind",
            "role": "role",
            "first": "first_column",
            "second": "second_column",
        },
    ),
    "drift.sharpening:Sharpener": Migration(
        "monitor_recalibrator",
        {
            "echo": "sums_of_lag_products",
            "first_limits": "initial_thresholds",
            "power": "sums_of_squares",
            "rows": "row_counts",
            "scores": "score_indices",
        },
    ),
    "drift.signals:Signals": Migration(
        "monitor_signal_model",
        {"layout": "layout", "numbers": "parameters", "slots": "category_lookup"},
        convert=_add_signal_fields,
    ),
    "drift.vigil:Away": Migration(
        "monitor_active_change",
        {
            "suspect": "attribution",
            "shift": "shift",
            "window": "window_length",
            "marked_at": "snapshot_row",
            "marked_total": "snapshot_total",
            "onset": "onset_row",
            "found_at": "detection_row",
        },
    ),
    "drift.vigil:Vigil": Migration(
        "monitor_state",
        {
            "away": "active_changes",
            "last_event": "last_event_row",
            "normal": "model",
            "reference": "reference",
            "sharpener": "recalibrator",
            "start": "start_row",
            "watch": "window_sums",
        },
        convert=_disable_checks,
    ),
    "drift.watch:Watch": Migration(
        "monitor_window_sums",
        {
            "left": "left_signal",
            "right": "right_signal",
            "means": "means",
            "limits": "thresholds",
            "margins": "margins",
            "looks": "test_schedule",
            "clock": "counters",
            "last": "previous_normal_scores",
            "signals": None,
            "totals": "totals",
            "snapshots": "snapshots",
            "shifts": "shifts",
            "strains": "threshold_ratios",
            "baselines": "baselines",
        },
        convert=_add_window_fields,
    ),
}
