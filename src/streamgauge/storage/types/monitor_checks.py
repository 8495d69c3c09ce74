"""Stored types of the drift monitor's checks."""

from streamgauge.drift.monitor.checks import check_set, missing_run, out_of_range, spike, stuck
from streamgauge.drift.monitor.checks.base import NO_ONSET
from streamgauge.storage.field_types import float_array, int_array, require, require_range
from streamgauge.storage.stored_type import StoredType


def _validate_check_set(checks: check_set.CheckSet) -> None:
    states = checks.missing_runs, checks.ranges, checks.stuck_runs, checks.spikes
    require(
        all(len(state[0]) == len(checks.input_indices) for state in states),
        "each check must have one row per column",
    )
    row_count = int(checks.counters[check_set.FEED_ROW])
    for onsets in (
        checks.onsets,
        checks.ranges.onsets,
        checks.stuck_runs.run_onsets,
        checks.spikes.counters[:, spike.ONSET],
    ):
        require_range("onsets", onsets, NO_ONSET, max(row_count, 1))
    require_range("missing run lengths", checks.missing_runs.run_lengths, 0, row_count + 1)


CHECK_TYPES = (
    StoredType(
        "monitor_check_set",
        check_set.CheckSet,
        {
            "input_indices": int_array("columns"),
            "missing_runs": missing_run.MissingRunCheck,
            "ranges": out_of_range.RangeCheck,
            "stuck_runs": stuck.StuckCheck,
            "spikes": spike.SpikeCheck,
            "onsets": int_array("columns", check_set.CHECK_COUNT, check_set.ONSET_COUNT),
            "counters": int_array(check_set.HAS_PENDING + 1),
        },
        validate=_validate_check_set,
    ),
    StoredType(
        "monitor_missing_run_check",
        missing_run.MissingRunCheck,
        {
            "statistics": float_array("columns", missing_run.STATISTIC_COUNT),
            "run_lengths": int_array("columns"),
        },
    ),
    StoredType(
        "monitor_range_check",
        out_of_range.RangeCheck,
        {
            "bounds": float_array("columns", 2),
            "counts": int_array("columns"),
            "onsets": int_array("columns"),
        },
    ),
    StoredType(
        "monitor_stuck_check",
        stuck.StuckCheck,
        {
            "limits": int_array("columns"),
            "point_masses": float_array("columns", stuck.MAX_POINT_MASSES),
            "point_mass_limits": int_array("columns", stuck.MAX_POINT_MASSES),
            "run_values": float_array("columns"),
            "run_lengths": int_array("columns"),
            "run_onsets": int_array("columns"),
        },
    ),
    StoredType(
        "monitor_spike_check",
        spike.SpikeCheck,
        {
            "parameters": float_array("columns", spike.PARAMETER_COUNT),
            "records": float_array("columns", spike.TEST_COUNT),
            "factors": float_array("columns", spike.TEST_COUNT),
            "totals": float_array("columns", 2 * spike.WINDOW_LENGTH),
            "counters": int_array("columns", spike.COUNTER_COUNT),
        },
    ),
)
