"""The representations of drift events and routed predictions."""

import csv
import io
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

from streamgauge.escaping import escape_csv_text, escape_single_line
from streamgauge.service.console import encode_json_lines
from streamgauge.service.protocol import Record, ResultFormat
lazy from streamgauge.drift.event import Event, Resolution
lazy from streamgauge.pool.fixed.results import RoutedBatch
lazy from streamgauge.report.drift_text import event_line

CSV_HEADER = b"row,prediction,member,verdict\n"


type DriftResult = Event | Resolution


class RouteResult(NamedTuple):
    """Routed rows, if there are any, and an alert for each novel segment that starts in them."""

    batch: RoutedBatch | None
    alerts: list[Record]


def create_event_format(
    *, as_json: bool, encoding: str, sends_resolutions: bool
) -> ResultFormat[DriftResult]:
    """Return the format of drift events: a line of JSON, or of text in ``encoding``, for each.

    A resolution has no line. With ``sends_resolutions``, it has a record.
    """

    def encode_event(result: DriftResult) -> bytes:
        if isinstance(result, Resolution):
            return b""
        if as_json:
            return encode_json_lines([result.to_dict()])
        return f"{event_line(result)}\n".encode(encoding, errors="backslashreplace")

    def convert_result(result: DriftResult) -> list[Record]:
        if isinstance(result, Resolution):
            return [{"type": "resolution", **result.to_dict()}] if sends_resolutions else []
        return [result.to_dict()]

    return ResultFormat(encode_event, convert_result, convert_result)


def create_resolution_format() -> ResultFormat[DriftResult]:
    """Return the format with a line of JSON for each resolution, and none for an event."""

    def convert_result(result: DriftResult) -> list[Record]:
        return [result.to_dict()] if isinstance(result, Resolution) else []

    return ResultFormat(
        lambda result: encode_json_lines(convert_result(result)), convert_result, convert_result
    )


def create_prediction_format(*, as_json: bool, is_terminal: bool) -> ResultFormat[RouteResult]:
    """Return the format of routed rows: CSV, or JSON with the window's weights and columns."""
    if as_json:
        return ResultFormat(_encode_json_rows, _convert_rows, attrgetter("alerts"))
    encode_rows = partial(_encode_csv_rows, is_terminal=is_terminal)
    return ResultFormat(encode_rows, _convert_rows, attrgetter("alerts"), CSV_HEADER)


def _convert_rows(result: RouteResult) -> list[Record]:
    if (batch := result.batch) is None:
        return []
    predictions, members = batch.predictions.tolist(), batch.members.tolist()
    return [
        {
            "row": row,
            "prediction": predictions[row - batch.start],
            "member": members[row - batch.start],
            "verdict": window.verdict,
            "weights": window.weights,
            "columns": window.columns,
        }
        for window in batch.windows
        for row in range(window.start, window.stop)
    ]


def _encode_json_rows(result: RouteResult) -> bytes:
    return encode_json_lines(_convert_rows(result))


def _encode_csv_rows(result: RouteResult, is_terminal: bool) -> bytes:
    if (batch := result.batch) is None:
        return b""
    text = io.StringIO()
    rows = zip(
        range(batch.start, batch.start + len(batch)),
        escape_strings(batch.predictions.tolist(), is_terminal),
        escape_strings(batch.members.tolist(), is_terminal),
        batch.verdicts,
        strict=True,
    )
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def escape_strings(values: list[Any], is_terminal: bool) -> list[Any]:
    """Escape formulas and control characters; the latter in a pipe too, as it may be displayed."""
    escaped = {
        text: escape_csv_text(escape_single_line(text) if is_terminal else text)
        for text in {value for value in values if isinstance(value, str)}
    }
    return [escaped[value] if isinstance(value, str) else value for value in values]
