"""The results of ``streamgauge performance``, as JSON records and as lines of text."""

from dataclasses import asdict
from typing import NamedTuple

from streamgauge.performance.estimator import PerformanceEstimator
from streamgauge.performance.results import DegradationEvent, Estimate, describe_status
from streamgauge.service.console import encode_json_lines
from streamgauge.service.protocol import Record, ResultFormat


class PerformanceResult(NamedTuple):
    """A window, a degradation event or the summary of a run, as JSON and as a line of text."""

    record: Record
    line: str

    @property
    def alerts(self) -> list[Record]:
        """The record if it is an event."""
        return [self.record] if self.record["type"] == "event" else []


def create_format(as_json: bool) -> ResultFormat[PerformanceResult]:
    """Return the format of JSON lines, or of lines of text."""

    def encode_result(result: PerformanceResult) -> bytes:
        return encode_json_lines([result.record]) if as_json else f"{result.line}\n".encode()

    return ResultFormat(
        encode_result,
        lambda result: [result.record],
        lambda result: result.alerts,
        needs_save=lambda result: result.record["type"] != "window",
    )


def describe_window(estimate: Estimate, stop: int, start_time: str | None) -> PerformanceResult:
    """Return the result for the window that ends before the row ``stop``."""
    start, suffix = stop - estimate.row_count, f", from {start_time}" if start_time else ""
    line = f"Rows {start:,} to {stop - 1:,}{suffix}: {estimate.metric} {estimate.format_value()}"
    if not estimate.is_realised:
        line += f"; label age {estimate.label_age:,} rows"
    record = {"type": "window", "start": start, "stop": stop, "start_time": start_time}
    return PerformanceResult(record | estimate.to_dict(), line)


def describe_event(event: DegradationEvent, window_time: str | None) -> PerformanceResult:
    """Return the result for an event whose onset is in the window from ``window_time``."""
    suffix = f" It starts in the window from {window_time}." if window_time else ""
    record = {"type": "event", **event.to_dict(), "onset_window_time": window_time}
    return PerformanceResult(record, f"{event}{suffix}")


def describe_run(
    estimator: PerformanceEstimator, new_event_count: int, event_lines: list[str]
) -> PerformanceResult:
    """Return the summary of a run, which repeats ``event_lines``."""
    estimate = estimator.estimate()
    counts = len(estimator.events), estimator.row_count, estimator.label_count
    lines = [str(estimate), describe_status(estimator.is_degraded, *counts)]
    lines += [f"Latest event: {line}" for line in event_lines]
    latest = next((w for w in reversed(estimator.history) if w.label_count), None)
    if latest is not None and not estimate.is_realised:
        lines.insert(
            0,
            f"Latest labelled window, rows {latest.start:,} to {latest.stop - 1:,}: realised "
            f"{estimate.metric} {latest.realised:.4g} on {latest.label_count:,} labels.",
        )
    record = {
        "type": "summary",
        **estimate.to_dict(),
        "threshold": estimator.threshold,
        "is_degraded": estimator.is_degraded,
        "event_count": new_event_count,
        "total_row_count": estimator.row_count,
        "total_label_count": estimator.label_count,
        "latest_labelled_window": latest and asdict(latest),
    }
    return PerformanceResult(record, "\n".join(lines))
