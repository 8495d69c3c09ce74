"""The MessagePack encoding of an `Outcome` in the result store.

The tables map stored keys to attributes. The keys are part of format version 1: after renaming an
attribute, change only the right side. A key that an earlier release did not write takes the
attribute's default, and one that is no longer used is ignored.
"""

from collections.abc import Mapping
from typing import Any

import msgspec

from streamgauge.experiment.cache.outcome import Outcome

_OUTCOME_ATTRIBUTES = {
    "seconds": "seconds",
    "rows_run": "rows_run",
    "chosen": "chosen",
    "failure": "failure",
    "model_size": "model_size",
    "metric_curve_rows": "metric_curve_rows",
    "metric_curves": "metric_curves",
    "encoding_reason": "encoding_reason",
}
_SUMMARY_ATTRIBUTES = {
    "scores": "scores",
    "rows": "rows",
    "missing_targets": "missing_targets",
    "missing_cells": "missing_cells",
    "abstained": "abstained",
    "diverged_at": "diverged_at",
    "curve_rows": "curve_rows",
    "curves": "curves",
    "rows_to_converge": "rows_to_converge",
    "recovery": "recovery",
    "bands": "bands",
    "unscored": "unscored",
    "classes": "classes",
    "confusion": "confusion",
    "positive_label": "positive_label",
}


def encode_outcome(outcome: Outcome) -> bytes:
    """Encode an outcome under the stored keys."""
    summary = None if outcome.summary is None else _to_record(outcome.summary, _SUMMARY_ATTRIBUTES)
    return msgspec.msgpack.encode({"summary": summary} | _to_record(outcome, _OUTCOME_ATTRIBUTES))


def decode_outcome(encoded: bytes) -> Outcome | None:
    """Decode an outcome. Return None if a required key is missing or a value is invalid."""
    try:
        record = msgspec.msgpack.decode(encoded)
        fields = _to_fields(record, _OUTCOME_ATTRIBUTES)
        if record["summary"] is not None:
            fields["summary"] = _to_fields(record["summary"], _SUMMARY_ATTRIBUTES)
        return msgspec.convert(fields, Outcome)
    except msgspec.DecodeError, KeyError, TypeError, ValueError:
        return None


def _to_record(obj: object, attributes: Mapping[str, str]) -> dict[str, Any]:
    return {key: getattr(obj, attribute) for key, attribute in attributes.items()}


def _to_fields(record: Mapping[str, Any], attributes: Mapping[str, str]) -> dict[str, Any]:
    return {attribute: record[key] for key, attribute in attributes.items() if key in record}
