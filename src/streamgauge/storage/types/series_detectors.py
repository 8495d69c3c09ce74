"""Stored types of the univariate detectors."""

from streamgauge.drift.series import ONSET, ROWS, SeriesDetector
from streamgauge.drift.univariate import adwin, ddm, page_hinkley
from streamgauge.storage.field_types import (
    MAX_COUNT,
    float_array,
    require,
    require_range,
)
from streamgauge.storage.stored_type import StoredType


def _validate_series_detector(detector: SeriesDetector) -> None:
    require_range("the row count and onset", detector._state[[ROWS, ONSET]], 0, MAX_COUNT)


def _validate_adwin(detector: adwin.ADWIN) -> None:
    _validate_series_detector(detector)
    bucket_counts = detector._state[adwin.BUCKET_COUNTS : adwin.BUCKET_SUMS]
    require_range("bucket counts", bucket_counts, 0, adwin.MAX_BUCKETS + 1)
    require_range("bucket start rows", detector._state[adwin.BUCKET_START_ROWS :], 0, MAX_COUNT)


def _validate_page_hinkley(detector: page_hinkley.PageHinkley) -> None:
    _validate_series_detector(detector)
    require(
        detector._state[page_hinkley.DIRECTION_MASK] in page_hinkley.DIRECTION_MASKS.values(),
        "the direction mask must be 1, 2 or 3",
    )


TYPES = (
    StoredType(
        "adwin",
        adwin.ADWIN,
        {
            "delta": float,
            "clock": int,
            "drift_detected": bool,
            "state": float_array(adwin.STATE_SIZE),
        },
        attributes={"state": "_state"},
        validate=_validate_adwin,
        has_user_attributes=True,
    ),
    StoredType(
        "ddm",
        ddm.DDM,
        {
            "warning_threshold": float,
            "drift_threshold": float,
            "min_rows": int,
            "drift_detected": bool,
            "state": float_array(ddm.STATE_SIZE),
        },
        attributes={"state": "_state"},
        validate=_validate_series_detector,
        has_user_attributes=True,
    ),
    StoredType(
        "page_hinkley",
        page_hinkley.PageHinkley,
        {
            "delta": float,
            "threshold": float,
            "min_rows": int,
            "direction": str,
            "drift_detected": bool,
            "state": float_array(page_hinkley.STATE_SIZE),
        },
        attributes={"state": "_state"},
        validate=_validate_page_hinkley,
        has_user_attributes=True,
    ),
)
