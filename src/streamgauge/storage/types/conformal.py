"""Stored types of `ConformalRegressor`."""

import numpy as np

from streamgauge.estimators.introspection import is_learner
from streamgauge.learners.conformal.calibration import (
    CENTER,
    ISSUED_AT,
    KNOT_COUNT,
    MAX_LOG_FACTOR,
    MISS_EXCESS,
    STATISTIC_COUNT,
    TARGET,
    Calibration,
)
from streamgauge.learners.conformal.model import ConformalRegressor, Forecast
from streamgauge.storage.field_types import float_array, int_array, require, require_range
from streamgauge.storage.stored_type import StoredType


def _validate_calibration(calibration: Calibration) -> None:
    statistics = calibration.statistics
    require(np.isfinite(statistics).all(), "statistics must be finite")
    require_range(
        "counts, scales and spread", np.delete(statistics, [CENTER, MISS_EXCESS]), 0, np.inf
    )
    require(
        (np.abs(calibration.log_factors) <= MAX_LOG_FACTOR).all(),
        f"log_factors must be within ±{MAX_LOG_FACTOR}",
    )
    require(0 < calibration.miss_rate < 1, "miss_rate must be in (0, 1)")
    require_range("initial_factor", calibration.initial_factor, 0, np.inf)


def _validate_model(model: ConformalRegressor) -> None:
    learner = vars(model).get("regressor_")
    require(
        is_learner(learner) and learner.task == "regression"  # type: ignore[union-attr]
        if model.is_initialized
        else "regressor_" not in vars(model),
        "a fitted model must have both a trained regressor and a calibration",
    )
    if model._issued:
        records = model._issued.export_state()["issued_records"]
        require_range("issued label counts", records[:, ISSUED_AT], 0, np.inf)


TYPES = (
    StoredType(
        "conformal_regressor",
        ConformalRegressor,
        {
            "regressor": object,
            "coverage": float,
            "trained_regressor": object,
            "calibration": Calibration,
            "issued_keys": int_array("issued"),
            "issued_records": float_array("issued", TARGET),
            "issued_cursor": int,
        },
        attributes={"trained_regressor": "regressor_", "calibration": "calibration_"},
        optional_keys=(
            "trained_regressor",
            "calibration",
            "issued_keys",
            "issued_records",
            "issued_cursor",
        ),
        validate=_validate_model,
        has_user_attributes=True,
    ),
    StoredType(
        "conformal_calibration",
        Calibration,
        {
            "statistics": float_array(STATISTIC_COUNT),
            "log_factors": float_array(2, KNOT_COUNT + 1),
            "miss_rate": float,
            "initial_factor": float,
        },
        validate=_validate_calibration,
    ),
    StoredType(
        "conformal_forecast",
        Forecast,
        {"prediction": float, "lower": float, "upper": float, "label_count": int},
    ),
)
