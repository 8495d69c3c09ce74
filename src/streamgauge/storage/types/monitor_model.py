"""Stored types of the drift monitor's reference model and window sums."""

import numpy as np

from streamgauge.drift.monitor import window_sums as ws
from streamgauge.drift.monitor.reference import signals as sig
from streamgauge.drift.monitor.reference.model import ReferenceModel
from streamgauge.drift.monitor.reference.recalibration import Recalibrator
from streamgauge.drift.monitor.reference.scores import CHANGE_KINDS, ScoreDefinitions
from streamgauge.drift.monitor.reference.thresholds import MAX_TESTS_PER_WINDOW
from streamgauge.drift.monitor.reference.validation import MIN_REFERENCE_ROWS
from streamgauge.drift.monitor.roughness import Roughness
from streamgauge.storage.field_types import (
    MAX_COUNT,
    array_of,
    bool_array,
    float_array,
    int_array,
    optional,
    require,
    require_range,
)
from streamgauge.storage.stored_type import StoredType


def _validate_signal_model(model: sig.SignalModel) -> None:
    layout = model.layout
    widths, lookup_rows = layout[:, sig.WIDTH], layout[:, sig.LOOKUP_ROW]
    require(len(layout), "layout must not be empty")
    require_range("columns", layout[:, sig.COLUMN], 0, np.inf)
    require((np.diff(layout[:, sig.COLUMN]) > 0).all(), "columns must be increasing")
    require(
        np.isin(layout[:, sig.PREDICTOR], layout[:, sig.COLUMN]).all(),
        "predictors must be monitored columns",
    )
    max_width = sig.FIRST_CATEGORY + sig.MAX_MONITORED_CATEGORIES + 1
    require_range("widths", widths, sig.FIRST_CATEGORY, max_width + 1)
    require(
        np.array_equal(layout[:, sig.OFFSET], 1 + np.cumsum(widths) - widths),
        "offsets must be the cumulative widths",
    )
    require_range("lookup rows", lookup_rows, -1, len(model.category_lookup))
    for width, lookup_row in zip(widths, lookup_rows, strict=True):
        if lookup_row < 0:
            require(width == sig.NUMERIC_SIGNAL_COUNT, f"a numeric column has width {width}")
        else:
            require_range("category_lookup", model.category_lookup[lookup_row], 1, width)


def _validate_reference_model(model: ReferenceModel) -> None:
    scores, column_count = model.scores, len(model.signal_model.layout)
    require(len(scores.kind) == len(model.means), "means must have one element per score")
    require(
        len(model.autocorrelation_times) == column_count,
        "autocorrelation_times must have one element per column",
    )
    signal_count = model.signal_model.signal_count
    require_range("signal indices", [scores.left_signal, scores.right_signal], 0, signal_count)
    require_range("column indices", [scores.first_column, scores.second_column], 0, column_count)
    require_range("kind", scores.kind, 0, len(CHANGE_KINDS))
    require_range("row_count", model.row_count, MIN_REFERENCE_ROWS, MAX_COUNT)
    require(len(model.window_lengths), "window_lengths must not be empty")
    require_range("window_lengths", model.window_lengths, 1, MAX_COUNT)
    if model.period is not None:
        require_range("period", model.period, 2, MAX_COUNT)


def _validate_window_sums(sums: ws.WindowSums) -> None:
    schedule, counters = sums.test_schedule, sums.counters
    require_range("slot counts", schedule[:, ws.SLOT_COUNT], 1, MAX_TESTS_PER_WINDOW + 1)
    require_range("snapshot counts", schedule[:, ws.SNAPSHOT_COUNT], 1, MAX_COUNT)
    require_range("row count", counters[ws.ROW_COUNT], 0, MAX_COUNT)
    due_rows = [*schedule[:, ws.DUE_ROW], counters[ws.NEXT_TEST_ROW]]
    require_range("due rows", due_rows, counters[ws.ROW_COUNT] + 1, MAX_COUNT)
    require_range("baseline flag", counters[ws.UPDATES_BASELINE], 0, 2)
    require_range("alarm window", counters[ws.ALARM_WINDOW], ws.FAULT_ALARM, len(schedule))
    roughness = sums.roughness
    require(
        len(roughness.positions) == len(sums.means) and len(roughness.snapshots) == len(schedule),
        "roughness must match the scores and windows",
    )
    require_range("roughness positions", roughness.positions, -1, len(roughness.totals))


MODEL_TYPES = (
    StoredType(
        "monitor_signal_model",
        sig.SignalModel,
        {
            "layout": int_array("columns", sig.LAYOUT_SIZE),
            "parameters": float_array("columns", sig.PARAMETER_COUNT),
            "category_lookup": int_array(None, sig.OTHER_CODE + 1),
            "counts_missing_runs": bool_array("columns"),
            "seasonal_means": float_array(None, "columns"),
        },
        validate=_validate_signal_model,
    ),
    StoredType(
        "monitor_score_definitions",
        ScoreDefinitions,
        {
            "left_signal": int_array("scores"),
            "right_signal": int_array("scores"),
            "kind": int_array("scores"),
            "role": int_array("scores"),
            "first_column": int_array("scores"),
            "second_column": int_array("scores"),
        },
    ),
    StoredType(
        "monitor_reference_model",
        ReferenceModel,
        {
            "signal_model": sig.SignalModel,
            "scores": ScoreDefinitions,
            "row_count": int,
            "period": optional(int),
            "means": float_array("scores"),
            "unit_shifts": float_array("scores"),
            "roughness": float_array("scores"),
            "window_lengths": int_array("windows"),
            "thresholds": float_array(2, "windows", "scores"),
            "alphas": float_array("windows", "scores"),
            "phi": float_array("scores"),
            "autocorrelation_times": float_array(None),
            "is_ar1_adequate": bool,
        },
        validate=_validate_reference_model,
    ),
    StoredType(
        "monitor_recalibrator",
        Recalibrator,
        {
            "score_indices": int_array("scores"),
            "row_counts": float_array("scores"),
            "sums_of_squares": float_array("scores"),
            "sums_of_lag_products": float_array("scores"),
            "initial_thresholds": float_array(2, None, "scores"),
        },
    ),
    StoredType(
        "monitor_window_sums",
        ws.WindowSums,
        {
            "left_signal": array_of(np.uint32, "scores"),
            "right_signal": array_of(np.uint32, "scores"),
            "means": float_array("scores"),
            "thresholds": float_array(2, "windows", "scores"),
            "margins": float_array("scores"),
            "test_schedule": int_array("windows", ws.DUE_ROW + 1),
            "counters": int_array(ws.ALARM_WINDOW + 1),
            "previous_normal_scores": float_array("columns"),
            "was_missing": bool_array("columns"),
            "roughness": Roughness,
            "totals": float_array("scores"),
            "snapshots": float_array("windows", MAX_TESTS_PER_WINDOW, "scores"),
            "shifts": float_array("scores"),
            "threshold_ratios": float_array("scores"),
            "baselines": float_array("scores"),
        },
        validate=_validate_window_sums,
    ),
    StoredType(
        "monitor_roughness",
        Roughness,
        {
            "positions": int_array(None),
            "signal_indices": array_of(np.uint32, "scores"),
            "reference": float_array("scores"),
            "previous_signals": float_array("scores"),
            "totals": float_array("scores"),
            "snapshots": float_array(None, MAX_TESTS_PER_WINDOW, "scores"),
        },
    ),
)
