"""Migrations of the version 1 univariate and window detectors."""

from streamgauge.storage.stored_type import State
from streamgauge.storage.version1.migration import Migration


def _add_drift_flag(state: State) -> State:
    """Add ``drift_detected``, which version 1 did not record for window detectors."""
    return state | {"drift_detected": False}


MIGRATIONS = {
    "drift.adwin:ADWIN": Migration(
        "adwin",
        {
            "_state": "state",
            "clock": "clock",
            "delta": "delta",
            "drift_detected": "drift_detected",
        },
    ),
    "drift.ddal:DDAL": Migration(
        "ddal",
        {
            "highest": "max_density",
            "lowest": "min_density",
            "margin": "margin",
            "threshold": "threshold",
        },
        convert=lambda state: _add_drift_flag(state) | {"batch_count": 0},
    ),
    "drift.ddm:DDM": Migration(
        "ddm",
        {
            "_state": "state",
            "drift_detected": "drift_detected",
            "drift_threshold": "drift_threshold",
            "min_rows": "min_rows",
            "warning_threshold": "warning_threshold",
        },
    ),
    "drift.page_hinkley:PageHinkley": Migration(
        "page_hinkley",
        {
            "_state": "state",
            "delta": "delta",
            "direction": "direction",
            "drift_detected": "drift_detected",
            "min_rows": "min_rows",
            "threshold": "threshold",
        },
    ),
    "drift.pcdd:PCDD": Migration(
        "pcdd",
        {
            "_buffer": "buffer",
            "_c": "critical_factor",
            "_failing": "failed_columns",
            "_watched": "column_filter",
            "attribute_threshold": "attribute_threshold",
            "attributes_first": "attributes_first",
            "columns": "columns",
            "ignore": "ignore",
            "member": "member",
            "members": "members",
            "notes": "notes",
            "pending": "pending_count",
            "printed_t": "printed_t",
            "record_threshold": "record_threshold",
            "rows": "row_count",
            "schema": "schema",
            "window": "window",
        },
        convert=_add_drift_flag,
    ),
    "drift.rank_scores:RankScores": Migration(
        "rank_scores",
        {
            "features": "feature_count",
            "knots": "knots",
            "levels": "categories",
            "sources": "source_columns",
        },
    ),
    "drift.resampling:Resampler": Migration(
        "resampler",
        {
            "centre": "block_mean",
            "cut": "z_threshold",
            "dependent": "dependent",
            "fences": "range_limits",
            "g": "blocks_per_window",
            "held": "block_indices",
            "least_p": "min_p_value",
            "length": "block_length",
            "margin": "safety_factor",
            "scale": "scale",
            "scores": "scores",
            "sets": "calibration_sums",
            "share": "window_fraction",
            "starts": "block_offsets",
            "whitener": "whitener",
            "window": "window",
        },
    ),
    "drift.similarity:TrainingSet": Migration(
        "pcdd_training_set",
        {
            "bands": "band_offsets",
            "before": "cumulative_moment_counts",
            "below": "cumulative_value_counts",
            "points": "moments",
            "starts": "column_offsets",
            "values": "values",
            "variances": "band_variance_ranges",
        },
    ),
    "drift.window:WindowTest": Migration(
        "window_test",
        {
            "_blamed": "reported_columns",
            "_buffer": "buffer",
            "_previous": "previous_window",
            "_watched": "column_filter",
            "alarms": "alarm_count",
            "alpha": "alpha",
            "columns": "columns",
            "dependent": "dependent",
            "ignore": "ignore",
            "notes": "notes",
            "pairs": "pairs",
            "pending": "pending_count",
            "resampler": "resampler",
            "rows": "row_count",
            "schema": "schema",
            "seed": "seed",
            "window": "window",
            "windows": "window_count",
        },
        convert=_add_drift_flag,
    ),
}
