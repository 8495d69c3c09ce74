"""Stored types of the window detectors."""

from collections.abc import Hashable, Mapping

import numpy as np

from streamgauge.array_types import IntArray
from streamgauge.drift.index_columns import ColumnFilter
from streamgauge.drift.rank_scores import KNOT_COUNT, MAX_FEATURES, SCORES_PER_FEATURE, RankScores
from streamgauge.drift.window.base import WindowDetector
from streamgauge.drift.window.ddal import DDAL
from streamgauge.drift.window.pcdd import MIN_PCDD_WINDOW, PCDD
from streamgauge.drift.window.rank_window import WindowTest
from streamgauge.drift.window.resampling import MIN_ALPHA, MIN_WINDOW, Resampler
from streamgauge.drift.window.similarity import TrainingSet
from streamgauge.errors import format_names
from streamgauge.storage.field_types import (
    MAX_COUNT,
    FieldType,
    collection_of,
    dict_of,
    float_array,
    int_array,
    length_of,
    optional,
    require,
    require_range,
)
from streamgauge.storage.stored_type import StoredType
from streamgauge.tabular.schema import Schema

# Boolean parameters are stored as passed, which may be 0, 1 or None.
_FLAG = optional((bool, int))

_WINDOW_FIELDS: Mapping[str, FieldType] = {
    "window": int,
    "ignore": optional(collection_of(Hashable)),
    "notes": collection_of(str),
    "schema": optional(Schema),
    "row_count": int,
    "pending_count": int,
    "drift_detected": bool,
    "buffer": float_array(None, None),
    "columns": collection_of(Hashable, "columns"),
    "column_filter": ColumnFilter,
}
_WINDOW_ATTRIBUTES = {
    "row_count": "rows",
    "pending_count": "pending",
    "buffer": "_buffer",
    "column_filter": "_column_filter",
}

# The attribute of each key that only a fitted detector has.
_FITTED_WINDOW_ATTRIBUTES = {"columns": "columns", "column_filter": "_column_filter"}
_FITTED_WINDOW_TEST_ATTRIBUTES = _FITTED_WINDOW_ATTRIBUTES | {
    "resampler": "resampler",
    "window_count": "windows",
    "alarm_count": "alarms",
    "reported_columns": "_reported_columns",
    "previous_window": "_previous_window",
}
_FITTED_PCDD_ATTRIBUTES = _FITTED_WINDOW_ATTRIBUTES | {
    "critical_factor": "_critical_factor",
    "failed_columns": "_failed_columns",
}


def _require_offsets(name: str, offsets: IntArray, segment_count: int, total: int) -> None:
    """Require that ``offsets`` split ``range(total)`` into ``segment_count`` segments."""
    require(len(offsets) == segment_count + 1, f"{name} must have length {segment_count + 1}")
    require(
        len(offsets) and offsets[0] == 0 and offsets[-1] == total,
        f"{name} must start at 0 and end at {total}",
    )
    require((offsets[:-1] <= offsets[1:]).all(), f"{name} must be non-decreasing")


def _validate_column_filter(columns: ColumnFilter) -> None:
    indices = sorted([*columns.included, *columns.ignored])
    require(indices == list(range(len(indices))), "included and ignored must partition the columns")
    require(len(columns.included), "included must not be empty")
    require_range("categorical", list(columns.categorical), 0, len(columns.included))


def _validate_rank_scores(scores: RankScores) -> None:
    d = scores.feature_count
    require_range("feature_count", d, 1, MAX_FEATURES + 1)
    # A finite last knot would allow a rank beyond the end of the score table.
    require(np.isnan(scores.knots[:, -1]).all(), "the last knot of each feature must be NaN")
    require(
        len(scores) - SCORES_PER_FEATURE * d in (0, d * (d - 1) // 2),
        "source_columns must have a row for each marginal score, and for all pairs or none",
    )
    require_range("the keys of categories", list(scores.categories), 0, scores.column_count)
    require_range("source_columns", scores.source_columns, 0, scores.column_count)


def _validate_resampler(resampler: Resampler) -> None:
    d, score_count = resampler.scores.feature_count, len(resampler.scores)
    require_range("window", resampler.window, MIN_WINDOW, MAX_COUNT)
    require_range("block_length", resampler.block_length, 1, resampler.window + 1)
    require(
        resampler.blocks_per_window == resampler.window // resampler.block_length,
        "blocks_per_window must equal window // block_length",
    )
    require(len(resampler.scale) == score_count, f"scale must have length {score_count}")
    require(len(resampler.whitener) == d, f"whitener must have shape ({d}, {d})")
    resample_count, size = resampler.calibration_sums.shape
    require(size == score_count + d, f"calibration_sums must have {score_count + d} columns")
    _require_offsets(
        "block_offsets", resampler.block_offsets, resample_count, len(resampler.block_indices)
    )
    require_range("block_indices", resampler.block_indices, 0, resampler.blocks_per_window)


def _validate_training_set(training_set: TrainingSet) -> None:
    value_count, moment_count = len(training_set.values), training_set.moments.shape[1]
    for name, counts, length in (
        ("cumulative_value_counts", training_set.cumulative_value_counts, value_count),
        ("cumulative_moment_counts", training_set.cumulative_moment_counts, moment_count),
    ):
        _require_offsets(name, counts, length, int(counts.max(initial=0)))
    column_count = len(training_set.column_offsets) - 1
    _require_offsets("column_offsets", training_set.column_offsets, column_count, value_count)
    band_count = len(training_set.band_variance_ranges)
    _require_offsets("band_offsets", training_set.band_offsets, band_count, moment_count)


def _validate_window_detector(
    detector: WindowDetector, min_window: int, fitted_attributes: Mapping[str, str]
) -> None:
    require_range("window", detector.window, min_window, MAX_COUNT)
    require_range("row_count", detector.rows, 0, MAX_COUNT)
    require_range("pending_count", detector.pending, 0, detector.window)
    is_fitted = detector.schema is not None
    require(
        all(hasattr(detector, name) == is_fitted for name in fitted_attributes.values()),
        f"{format_names(fitted_attributes)} must be present exactly if there is a schema",
    )
    if detector.schema is None:
        return
    shape = detector.window, detector.schema.column_count
    require(detector._buffer.shape == shape, f"buffer must have shape {shape}")
    included, ignored = detector._column_filter.included, detector._column_filter.ignored
    require(
        sorted([*included, *ignored]) == list(range(detector.schema.column_count)),
        "column_filter must partition the columns of the schema",
    )
    require(len(detector.columns) == len(included), f"columns must have length {len(included)}")


def _validate_window_test(detector: WindowTest) -> None:
    _validate_window_detector(detector, MIN_WINDOW, _FITTED_WINDOW_TEST_ATTRIBUTES)
    require_range("alpha", detector.alpha, MIN_ALPHA, 1)
    require(detector.seed >= 0, "seed must be non-negative")
    if detector.schema is None:
        return
    column_count = len(detector.columns)
    require(detector.resampler.window == detector.window, "resampler must have the same window")
    require(
        detector.resampler.scores.column_count == column_count,
        f"resampler must have {column_count} columns",
    )
    require(isinstance(detector._reported_columns, set), "reported_columns must be a set")
    require_range("reported_columns", list(detector._reported_columns), 0, column_count)
    require(
        len(detector._previous_window) in (0, detector.window),
        f"previous_window must have 0 or {detector.window} rows",
    )


def _validate_pcdd(detector: PCDD) -> None:
    _validate_window_detector(detector, MIN_PCDD_WINDOW, _FITTED_PCDD_ATTRIBUTES)
    require(isinstance(detector.members, list), "members must be a list")
    require(
        bool(detector.members) == (detector.schema is not None),
        "members must be non-empty exactly if there is a schema",
    )
    if detector.member is not None:
        require_range("member", detector.member, 0, max(len(detector.members), 1))
    for member in detector.members:
        require(
            len(member.column_offsets) - 1 == len(detector.columns),
            f"each member must have {len(detector.columns)} columns",
        )


TYPES = (
    StoredType(
        "column_filter",
        ColumnFilter,
        dict.fromkeys(("included", "ignored", "categorical"), collection_of(int)),
        validate=_validate_column_filter,
    ),
    StoredType(
        "ddal",
        DDAL,
        {
            "margin": float,
            "threshold": float,
            "min_density": float,
            "max_density": float,
            "batch_count": int,
            "drift_detected": bool,
        },
        attributes={"min_density": "lowest", "max_density": "highest", "batch_count": "rows"},
        validate=lambda detector: require_range("batch_count", detector.rows, 0, MAX_COUNT),
        has_user_attributes=True,
    ),
    StoredType(
        "rank_scores",
        RankScores,
        {
            "feature_count": length_of("features"),
            "categories": dict_of(int, float_array(None)),
            "source_columns": int_array(None, 2),
            "knots": float_array("features", KNOT_COUNT + 1),
        },
        validate=_validate_rank_scores,
    ),
    StoredType(
        "resampler",
        Resampler,
        {
            "scores": RankScores,
            "window": int,
            "block_length": int,
            "blocks_per_window": int,
            "dependent": _FLAG,
            "block_mean": float_array("scores"),
            "scale": float_array("scores"),
            "whitener": float_array("features", "features"),
            "calibration_sums": float_array(None, None),
            "block_offsets": int_array(None),
            "block_indices": int_array(None),
            "window_fraction": float,
            "safety_factor": float,
            "min_p_value": float,
            "z_threshold": float,
            "range_limits": optional(float_array(2, "features")),
        },
        validate=_validate_resampler,
    ),
    StoredType(
        "window_test",
        WindowTest,
        {
            **_WINDOW_FIELDS,
            "alpha": float,
            "dependent": _FLAG,
            "pairs": _FLAG,
            "seed": int,
            "resampler": Resampler,
            "window_count": int,
            "alarm_count": int,
            "reported_columns": collection_of(int),
            "previous_window": float_array(None, "columns"),
        },
        attributes=_WINDOW_ATTRIBUTES | _FITTED_WINDOW_TEST_ATTRIBUTES,
        optional_keys=_FITTED_WINDOW_TEST_ATTRIBUTES.keys(),
        validate=_validate_window_test,
        has_user_attributes=True,
    ),
    StoredType(
        "pcdd_training_set",
        TrainingSet,
        {
            "values": float_array(None),
            "cumulative_value_counts": int_array(None),
            "column_offsets": int_array(None),
            "moments": float_array(2, None),
            "cumulative_moment_counts": int_array(None),
            "band_offsets": int_array(None),
            "band_variance_ranges": float_array(None, 2),
        },
        validate=_validate_training_set,
    ),
    StoredType(
        "pcdd",
        PCDD,
        {
            **_WINDOW_FIELDS,
            "attribute_threshold": float,
            "record_threshold": float,
            "printed_t": _FLAG,
            "attributes_first": _FLAG,
            "members": collection_of(TrainingSet),
            "member": optional(int),
            "critical_factor": float,
            "failed_columns": collection_of(Hashable),
        },
        attributes=_WINDOW_ATTRIBUTES | _FITTED_PCDD_ATTRIBUTES,
        optional_keys=_FITTED_PCDD_ATTRIBUTES.keys(),
        validate=_validate_pcdd,
        has_user_attributes=True,
    ),
)
