"""Stored types of the performance estimator."""

from collections.abc import Hashable

import numpy as np

from streamgauge.learners.blend.tree_fitting import LEAF_COUNT
from streamgauge.performance.base_expert import BaseExpert
from streamgauge.performance.boosting import TREE_COUNT, BoostedModel
from streamgauge.performance.degradation import MAX_SPAN, TOTALS, DegradationTest
from streamgauge.performance.encoding import RowEncoder
from streamgauge.performance.estimator import MAX_PENDING, MIN_WINDOW, PerformanceEstimator
from streamgauge.performance.features import MAX_INPUT, InputScaler
from streamgauge.performance.metric import METRICS, Metric
from streamgauge.performance.reference_loss import ReferenceLoss
from streamgauge.performance.results import DegradationEvent
from streamgauge.performance.row_log import RowLog
from streamgauge.performance.rows import Rows
from streamgauge.performance.stacking import COLUMN_COUNT, INDEX, LABEL_COUNT, ROW_COUNT
from streamgauge.performance.sustained_increase import SustainedIncreaseTest
from streamgauge.performance.tracker import Tracker
from streamgauge.performance.windows import WindowTable
from streamgauge.storage.field_types import (
    MAX_COUNT,
    array_of,
    bool_array,
    collection_of,
    dict_of,
    float_array,
    int_array,
    optional,
    require,
    require_range,
    tuple_of,
)
from streamgauge.storage.stored_type import StoredType
from streamgauge.tabular.schema import Schema
from streamgauge.tabular.targets import LabelEncoder


def _validate_metric(metric: Metric) -> None:
    require(metric.name in METRICS, f"name must be one of {METRICS}")


def _validate_rows(rows: Rows) -> None:
    require_range("inputs", rows.inputs, -MAX_INPUT - 1, MAX_INPUT + 1)
    require(np.isfinite(rows.predictions).all(), "predictions must be finite")
    require_range("base_outcomes", rows.base_outcomes, 0, np.inf)


def _validate_encoder(encoder: RowEncoder) -> None:
    scaler, is_classification = encoder.scaler, encoder.classes is not None
    require(is_classification == encoder.metric.is_classification, "classes must match the metric")
    require_range("positive_code", encoder.metric.positive_code, 0, max(encoder.class_count, 1))
    require_range("probability_count", encoder.probability_count, 0, encoder.class_count + 1)
    require_range("the scaler's columns", scaler.columns, 0, encoder.schema.column_count)
    require_range("the scaler's indicated columns", scaler.indicated, 0, len(scaler.columns))
    input_count = len(scaler.columns) + len(scaler.indicated) + 1 + bool(encoder.probability_count)
    require(len(scaler.means) == input_count, f"the scaler must have {input_count} inputs")


def _validate_log(log: RowLog) -> None:
    require_range("capacity", log.capacity, MIN_WINDOW, 2 * MAX_PENDING)
    require_range("row_count", log.row_count, 0, MAX_COUNT)
    indices = np.arange(log.row_count - len(log.keys), log.row_count)
    require(
        len(log.keys) == log.buffer.row_count == min(log.row_count, log.capacity)
        and np.array_equal(log.get_rows(indices).indices, indices),
        "keys and buffer must have the latest rows",
    )


def _validate_test(test: DegradationTest) -> None:
    require_range("batch_size", test.batch_size, max(len(test.remainder) + 1, 3), MAX_PENDING)
    require_range("the reference's row_count", test.reference.row_count, 1, MAX_COUNT)
    require_range("recovery_span", test.recovery_span, 0, MAX_SPAN + 1)
    for array in (test.batches, test.remainder):
        require(array.shape[1] >= TOTALS + len(test.reference.gradient), "too few statistics")


def _validate_sustained_test(test: SustainedIncreaseTest) -> None:
    require_range("block_size", test.block_size, 1, MAX_PENDING + 1)
    require_range("label_count", test.label_count, 0, MAX_COUNT)
    require(test.level > 0, "level must be positive")


def _validate_windows(tracker: Tracker) -> None:
    table, log, window = tracker.windows.table, tracker.log, tracker.window
    require(
        window >= MIN_WINDOW and tracker.windows.totals.shape[1] * window == log.capacity,
        "the log's capacity must be the window times the slot count",
    )
    require(np.isfinite(table).all() and table[:, LABEL_COUNT].any(), "invalid table of windows")
    require_range("row counts", table[:, ROW_COUNT], 1, MAX_COUNT)
    require_range("label counts", table[:, LABEL_COUNT], 0, MAX_COUNT)
    require(np.all(np.diff(table[:, INDEX]) > 0), "the windows must be in order")
    require(
        table[-1, INDEX] == log.row_count // window - 1
        and np.isin(np.arange(log.first_index // window, table[-1, INDEX]), table[:, INDEX]).all(),
        "the table must have each complete window of the log",
    )


def _validate_estimator(estimator: PerformanceEstimator) -> None:
    if estimator._state is None:
        return
    encoder, tracker = estimator._state
    expert, input_count = tracker.base_expert, len(encoder.scaler.means)
    require(
        (tracker.metric, tracker.class_count) == (encoder.metric, encoder.class_count),
        "the tracker and the encoder must have the same metric and classes",
    )
    _validate_windows(tracker)
    base_class_count = expert.confusion.shape[1]
    require_range(
        "the base expert's class count",
        base_class_count,
        bool(encoder.class_count),
        encoder.class_count + 1,
    )
    require(
        len(expert.confusion) == base_class_count + 1
        and encoder.probability_count in (0, 1, base_class_count)
        and (expert.loss_model is None) == bool(encoder.probability_count)
        and len(expert.curves) == (base_class_count if encoder.probability_count else 0)
        and all(curve.size for curve in expert.curves),
        "the base expert must match the classes and probabilities",
    )
    if expert.loss_model is not None:
        require_range("split features", expert.loss_model.features, 0, input_count)
    require(isinstance(tracker.training, list) and tracker.training, "training must be a list")
    require(tracker.reference_sample.row_count, "reference_sample must have rows")
    widths = input_count, encoder.probability_count, max(base_class_count, 1)
    for rows in (tracker.log.buffer, tracker.reference_sample, *tracker.training):
        found = rows.inputs.shape[1], rows.probabilities.shape[1], rows.base_outcomes.shape[1]
        require(found == widths, f"the arrays of rows must have the widths {widths}")
        labels = rows.labels[~np.isnan(rows.labels)] if rows is tracker.log.buffer else rows.labels
        bounds = (0, encoder.class_count) if encoder.class_count else (-np.inf, np.inf)
        require_range("labels and predictions", np.append(labels, rows.predictions), *bounds)


TYPES = (
    StoredType(
        "performance_estimator",
        PerformanceEstimator,
        {
            "metric": str,
            "positive_label": Hashable,
            "window": int,
            "margin": float,
            "false_alarm_every": float,
            "max_pending": int,
            "state": optional(tuple_of(RowEncoder, Tracker)),
        },
        attributes={"state": "_state"},
        validate=_validate_estimator,
        has_user_attributes=True,
    ),
    StoredType(
        "performance_metric", Metric, {"name": str, "positive_code": int}, validate=_validate_metric
    ),
    StoredType(
        "performance_encoder",
        RowEncoder,
        {
            "metric": Metric,
            "classes": optional(LabelEncoder),
            "probability_count": int,
            "probability_names": optional(collection_of(Hashable)),
            "schema": Schema,
            "scaler": InputScaler,
        },
        validate=_validate_encoder,
    ),
    StoredType(
        "performance_scaler",
        InputScaler,
        {
            "columns": int_array("columns"),
            "indicated": int_array(None),
            "is_categorical": bool_array("columns"),
            "means": float_array("inputs"),
            "scales": float_array("inputs"),
        },
    ),
    StoredType(
        "performance_tracker",
        Tracker,
        {
            "metric": Metric,
            "class_count": int,
            "window": int,
            "base_expert": BaseExpert,
            "log": RowLog,
            "windows": WindowTable,
            "test": DegradationTest,
            "reference_sample": Rows,
            "training": collection_of(Rows),
            "label_count": int,
            "latest_labelled_index": int,
            "is_estimated_degraded": bool,
            "events": collection_of(DegradationEvent),
        },
    ),
    StoredType(
        "performance_rows",
        Rows,
        {
            "indices": int_array("rows"),
            "inputs": array_of(np.float32, "rows", None),
            "predictions": float_array("rows"),
            "labels": float_array("rows"),
            "probabilities": array_of(np.float32, "rows", None),
            "base_outcomes": float_array("rows", None),
        },
        validate=_validate_rows,
    ),
    StoredType(
        "performance_base_expert",
        BaseExpert,
        {
            "loss_model": optional(BoostedModel),
            "curves": collection_of(float_array(2, None)),
            "confusion": float_array(None, None),
        },
    ),
    StoredType(
        "performance_boosted_model",
        BoostedModel,
        {
            "intercept": float,
            "features": int_array(TREE_COUNT, LEAF_COUNT),
            "thresholds": float_array(TREE_COUNT, LEAF_COUNT),
            "leaf_values": float_array(TREE_COUNT, LEAF_COUNT),
        },
    ),
    StoredType(
        "performance_log",
        RowLog,
        {
            "capacity": int,
            "row_count": int,
            "buffer": Rows,
            "keys": collection_of(str),
            "early_labels": dict_of(str, float),
            "duplicate_label_count": int,
            "discarded_label_count": int,
            "expired_row_count": int,
        },
        validate=_validate_log,
    ),
    StoredType(
        "performance_windows",
        WindowTable,
        {"table": float_array(None, COLUMN_COUNT), "totals": float_array(3, None, None)},
    ),
    StoredType(
        "performance_degradation_test",
        DegradationTest,
        {
            "reference": ReferenceLoss,
            "threshold": float,
            "batch_size": int,
            "critical_values": float_array(MAX_SPAN),
            "sustained_test": SustainedIncreaseTest,
            "batches": float_array(None, None),
            "remainder": float_array(None, None),
            "recovery_span": int,
            "alarm_row": int,
        },
        validate=_validate_test,
    ),
    StoredType(
        "performance_sustained_test",
        SustainedIncreaseTest,
        dict.fromkeys(("level", "limit", "cusum"), float)
        | dict.fromkeys(("block_size", "label_count", "onset"), int)
        | {"totals": float_array(2, None)},
        validate=_validate_sustained_test,
    ),
    StoredType(
        "performance_reference_loss",
        ReferenceLoss,
        dict.fromkeys(ReferenceLoss._fields, float)
        | {"row_count": int, "gradient": float_array(None)},
    ),
    StoredType(
        "degradation_event",
        DegradationEvent,
        {
            "row": int,
            "onset": int,
            "metric": str,
            "value": float,
            "reference": float,
            "threshold": float,
            "basis": str,
            "label_count": int,
        },
    ),
)
