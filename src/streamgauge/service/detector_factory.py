"""Construction of a detector from the options of ``streamgauge drift``."""

import warnings
from collections.abc import Hashable
from typing import Any, NamedTuple, Protocol, Self

from streamgauge import drift
from streamgauge.drift.protocol import Detector
from streamgauge.errors import InputError, check_count
from streamgauge.tabular.table import Table

DEFAULT_WINDOW = 200
MAX_WINDOWS_PER_FALSE_ALARM = 10_000

_SUPPORTED_OPTIONS = {
    "monitor": {"false_alarm_every", "period", "min_size", "relearn_rows", "keep_reference"}
    | {"time_column", "group_column", "partial_feed"},
    "window": {"false_alarm_every", "window"},
    "pcdd": {"window"},
}


class TableDetector(Detector, Protocol):
    """A detector that compares the columns of a feed with a reference."""

    @property
    def changed(self) -> tuple[Hashable, ...]:
        """The columns that currently differ from the reference."""

    @property
    def notes(self) -> tuple[str, ...]:
        """Messages about the reference, such as the columns that are excluded."""

    def fit(self, reference: Any) -> Self:
        """Learn the reference."""


class DetectorOptions(NamedTuple):
    """The options that define the detector. None and False mean that an option is unset."""

    method: str
    false_alarm_every: int | None
    period: int | None
    min_size: float | None
    relearn_rows: int | None
    keep_reference: bool
    window: int | None
    time_column: str | None = None
    group_column: str | None = None
    partial_feed: bool = False

    def to_dict(self) -> dict[str, Any]:
        """Return the options that are set. Checkpoints store these names."""
        return {
            name: value
            for name, value in self._asdict().items()
            if value is not None and value is not False
        }


def build_detector(options: DetectorOptions) -> TableDetector:
    """Return an unfitted detector. An option that its method would ignore is an error."""
    parameters = options.to_dict()
    method = parameters.pop("method")
    if unsupported := sorted(parameters.keys() - _SUPPORTED_OPTIONS[method]):
        flag = unsupported[0].replace("_", "-")
        raise InputError(f"--{flag} does not apply to --method {method}.")
    if method == "pcdd":
        return drift.PCDD(**parameters)
    if method == "window":
        return _build_window_test(**parameters)
    if "period" in parameters and "group_column" in parameters:
        raise InputError("--period does not apply with --group-column, which allows for any cycle.")
    keep_reference = parameters.pop("keep_reference", False)
    if keep_reference and "relearn_rows" in parameters:
        raise InputError("Pass --keep-reference or --relearn-rows, not both.")
    return drift.Monitor(relearn=parameters.pop("relearn_rows", not keep_reference), **parameters)


def _build_window_test(
    window: int = DEFAULT_WINDOW, false_alarm_every: int | None = None
) -> TableDetector:
    if false_alarm_every is None:
        return drift.WindowTest(window)
    maximum = MAX_WINDOWS_PER_FALSE_ALARM * check_count("window", window)
    if not window < false_alarm_every <= maximum:
        raise InputError(
            f"--false-alarm-every {false_alarm_every} must be greater than the window "
            f"({window:,} rows) and at most {MAX_WINDOWS_PER_FALSE_ALARM:,} windows."
        )
    return drift.WindowTest(window, window / false_alarm_every)


def fit_detector(detector: TableDetector, reference: Table) -> None:
    """Fit ``detector`` without `ShortReferenceWarning`, whose text is also among its notes."""
    with warnings.catch_warnings(action="ignore", category=drift.ShortReferenceWarning):
        detector.fit(reference)
