"""Stored types of `ResetOnDrift`."""

from streamgauge.estimators.introspection import is_learner
from streamgauge.evaluate.detection.reset.error_signal import (
    CALIBRATION_ROWS,
    ErrorSignal,
    check_univariate_detector,
)
from streamgauge.evaluate.detection.reset.learner import ResetOnDrift
from streamgauge.storage.field_types import (
    MAX_COUNT,
    collection_of,
    float_array,
    optional,
    require,
)
from streamgauge.storage.stored_type import StoredType
from streamgauge.tabular.targets import LabelEncoder


def _validate_signal(signal: ErrorSignal) -> None:
    require(
        len(signal.calibration_errors) < CALIBRATION_ROWS,
        f"calibration_errors must have fewer than {CALIBRATION_ROWS} elements",
    )
    require(signal.threshold is None or signal.threshold >= 0, "threshold must be at least 0")


def _validate_wrapper(wrapper: ResetOnDrift) -> None:
    require(
        is_learner(wrapper._model) and wrapper._model.task == wrapper.task,
        f"model must be a learner for {wrapper.task}",
    )
    wrapper._construct(wrapper._get_constructor_arguments())
    check_univariate_detector(wrapper._signal.detector)
    require(
        0 <= wrapper.rows_learned <= wrapper.rows < MAX_COUNT, "rows_learned must be in [0, rows]"
    )
    require(
        isinstance(wrapper.resets, list) and all(0 <= row < wrapper.rows for row in wrapper.resets),
        "resets must be a list of indices below rows",
    )


TYPES = (
    StoredType(
        "reset_on_drift",
        ResetOnDrift,
        {
            "learner": object,
            "detector": object,
            "direction": str,
            "error_threshold": optional(float),
            "task": str,
            "rows": int,
            "rows_learned": int,
            "resets": collection_of(int),
            "model": object,
            "labels": LabelEncoder,
            "signal": ErrorSignal,
        },
        attributes={"model": "_model", "labels": "_labels", "signal": "_signal"},
        validate=_validate_wrapper,
        has_user_attributes=True,
    ),
    StoredType(
        "error_signal",
        ErrorSignal,
        {
            "detector": object,
            "threshold": optional(float),
            "ignores_decreases": bool,
            "calibration_errors": float_array(None),
        },
        validate=_validate_signal,
    ),
)
