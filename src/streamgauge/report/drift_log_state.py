"""The stored form of a `FeedLog`, which is part of the ``drift`` command's checkpoint."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from streamgauge.drift.event import Event, Resolution
from streamgauge.drift.monitor.incidents import SEVERITIES
from streamgauge.errors import InputError, format_names
from streamgauge.report.drift_bins import GroupBins
from streamgauge.storage.field_types import (
    FieldType,
    InvalidStateError,
    check_field,
    collection_of,
    dict_of,
    float_array,
    optional,
    require,
    require_range,
    tuple_of,
)
from streamgauge.tabular.schema import OTHER_CATEGORY, Schema

STATE_VERSION = 2
"""The schema version. Version 1 was the log's attribute dictionary, without a version key."""

_FIELDS: dict[str, FieldType] = {
    "version": int,
    "schema": Schema,
    "first_row": int,
    "next_row": int,
    "events": collection_of(Event),
    "event_count": int,
    "resolutions": collection_of(Resolution),
    "bin_times": float_array(None, 2),
    "groups": optional(tuple_of(collection_of(Hashable), float_array(2, None, None, None), int)),
    "samples": collection_of(dict),
    "bin_width": int,
    "bins": float_array(2, None, "columns"),
    "most_frequent_codes": dict_of(int, int),
    "recent_rows": float_array(None, "columns"),
}
_SAMPLE_FIELDS: dict[str, FieldType] = {
    "event": Event,
    "column_indices": collection_of(int, "columns"),
    "before": float_array(None, "columns"),
    "after": float_array(None, "columns"),
}
_VERSION1_KEYS = {
    "rows": "next_row",
    "step": "bin_width",
    "_outline": "bins",
    "commonest": "most_frequent_codes",
    "_recent": "recent_rows",
}


def load_log_state(
    state: Any, schema: Schema, bin_count: int, group_bins: GroupBins | None
) -> dict[str, Any]:
    """Upgrade ``state``, and validate it for a log with this ``schema`` and ``bin_count``."""
    try:
        check_field(state, dict, {})
        if "version" not in state:
            state = _upgrade_version1(state)
            state |= {
                "resolutions": [],
                "bin_times": np.full((bin_count, 2), np.nan),
                "groups": None,
            }
        require(
            isinstance(state["version"], int) and state["version"] == STATE_VERSION,
            f"version is {state['version']!r}, but this release supports {STATE_VERSION}",
        )
        _check_fields(state, _FIELDS, {"columns": schema.column_count})
        require(state["schema"].columns == schema.columns, "its columns are not the reference's")
        _validate_timeline(state, bin_count)
        _validate_events(state)
        require(len(state["bin_times"]) == bin_count, f"bin_times must have length {bin_count}")
        if group_bins and state["groups"]:
            _, bins, bin_width = state["groups"]
            require(bins.shape == group_bins.bins.shape, "groups must match the reference")
            row_count = state["next_row"] - state["first_row"]
            require_range(
                "bin width of groups", bin_width, max(row_count / bins.shape[2], 1), 2**50
            )
    except InvalidStateError as error:
        raise InputError(f"Invalid FeedLog state: {error}.") from None
    return dict(state)


def _upgrade_version1(old_state: dict[str, Any]) -> dict[str, Any]:
    state = {_VERSION1_KEYS.get(key, key): value for key, value in old_state.items()}
    state.pop("_recent_rows", None)
    check_field(state.get("recent_rows"), collection_of(np.ndarray, 1), {})
    check_field(state.get("samples"), collection_of(dict), {})
    [recent_rows] = state["recent_rows"]
    samples = [
        {"column_indices" if key == "at" else key: value for key, value in sample.items()}
        for sample in state["samples"]
    ]
    return state | {"version": 2, "recent_rows": recent_rows, "samples": samples}


def _check_fields(
    state: dict[str, Any], fields: dict[str, FieldType], dimensions: dict[str, int]
) -> None:
    mismatched = sorted(state.keys() ^ fields.keys(), key=str)
    require(not mismatched, f"missing or unknown fields {format_names(mismatched)}")
    for key, field_type in fields.items():
        try:
            check_field(state[key], field_type, dimensions)
        except InvalidStateError as error:
            raise InvalidStateError(f"field {key!r}: {error}") from None


def _validate_timeline(state: dict[str, Any], bin_count: int) -> None:
    first_row, bin_width = state["first_row"], state["bin_width"]
    require(state["bins"].shape[1] == bin_count, f"bins must have length {bin_count}")
    require_range("first_row", first_row, -(2**53), 2**53)
    require_range("bin_width", bin_width, 1, 2**44)
    require_range("next_row", state["next_row"], first_row, first_row + bin_count * bin_width + 1)
    category_codes = state["schema"].category_codes
    for j, code in state["most_frequent_codes"].items():
        require(j in category_codes, f"column {j} in most_frequent_codes is not categorical")
        _validate_codes("most_frequent_codes", np.array([code], dtype=float))
    _validate_codes("recent_rows", state["recent_rows"][:, list(category_codes)])


def _validate_events(state: dict[str, Any]) -> None:
    schema = state["schema"]
    require_range("event_count", state["event_count"], len(state["events"]), np.inf)
    # An event may name a column that the schema lacks: the time, the group or a new key.
    severities = [event.severity for event in state["events"]]
    require(set(severities) <= set(SEVERITIES), "events have an unknown severity")
    for sample in state["samples"]:
        _check_fields(sample, _SAMPLE_FIELDS, {})
        indices = list(sample["column_indices"])
        require(len(indices) in (1, 2), "a sample must have 1 or 2 columns")
        require_range("column_indices", indices, 0, schema.column_count)
        is_categorical = [j in schema.category_codes for j in indices]
        for key in ("before", "after"):
            _validate_codes(key, sample[key][:, is_categorical])


def _validate_codes(name: str, codes: np.ndarray[Any, Any]) -> None:
    require_range(f"category codes in {name}", codes[np.isfinite(codes)], 0, OTHER_CATEGORY + 1)
