"""``streamgauge drift``."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from streamgauge.cli.options import FeedArgument, ReadOptionsGroup, RuntimeOptionsGroup
from streamgauge.core.deferred_import import defer_numpy_submodules
from streamgauge.data.parsing.options import DEFAULT_READ_OPTIONS
from streamgauge.service.options import DEFAULT_RUNTIME_OPTIONS
lazy from streamgauge.service.detector_factory import DetectorOptions
lazy from streamgauge.service.drift import monitor_feed

EXIT_DRIFT = 1


def drift(
    reference: Annotated[Path, Parameter(allow_leading_hyphen=True)],
    feed: FeedArgument,
    /,
    *,
    method: Literal["monitor", "window", "pcdd"] = "monitor",
    time_column: str | None = None,
    group_column: str | None = None,
    false_alarm_every: int | None = None,
    period: int | None = None,
    min_size: float | None = None,
    relearn_rows: int | None = None,
    keep_reference: bool = False,
    window: int | None = None,
    fail_on_drift: bool = False,
    json: bool = False,
    resolution_file: Path | None = None,
    send_resolutions: bool = False,
    runtime_options: RuntimeOptionsGroup = DEFAULT_RUNTIME_OPTIONS,
    read_options: ReadOptionsGroup = DEFAULT_READ_OPTIONS,
) -> int:
    """Monitor a feed for drift from a reference, and print each event when it is detected.

    Parameters
    ----------
    reference
        A file of rows without drift, in time order.
    feed
        The file to monitor, - for standard input, or kafka://HOST:PORT/TOPIC.
    method
        monitor controls one false-alarm rate over the whole feed. window tests each window against
        the reference. pcdd is the published method, which does not control false alarms.
    time_column
        The column with each row's time. Cycles then follow the clock, outages and changes of rate
        are reported, and calendar columns are excluded.
    group_column
        The column that identifies each row's device, store or other group. Each group is compared
        with its own history, within the one budget.
    false_alarm_every
        Allow at most about one false alarm in this many rows. The default is 100,000 for monitor,
        and 100 windows for window.
    period
        The longest seasonal period in rows, such as 168 for hourly data. Detected by default.
    min_size
        Ignore changes smaller than this many standard deviations. The default is 0.1.
    relearn_rows
        The number of rows from which a new reference is learned after an event. By default it is
        estimated from the reference.
    keep_reference
        Never learn a new reference. A column stays changed until it returns to the reference.
    window
        The window size in rows, for window (default 200) and pcdd (default 50).
    fail_on_drift
        Exit with status 1 if there was an event, or if a column is still changed at the end.
    json
        Print each event as a line of JSON.
    resolution_file
        Append a line of JSON to this file when the incident of an event ends.
    send_resolutions
        Also send those resolutions to --webhook and --output-topic.
    """
    defer_numpy_submodules()
    options = DetectorOptions(
        method,
        false_alarm_every,
        period,
        min_size,
        relearn_rows,
        keep_reference,
        window,
        time_column,
        group_column,
    )
    has_drift = monitor_feed(
        reference,
        feed,
        options,
        read_options=read_options,
        runtime_options=runtime_options,
        as_json=json,
        resolution_path=resolution_file,
        sends_resolutions=send_resolutions,
    )
    return EXIT_DRIFT if fail_on_drift and has_drift else 0
