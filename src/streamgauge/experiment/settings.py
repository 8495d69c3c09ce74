"""The validated settings of a comparison."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import timedelta
from typing import Any, Literal, Self

import numpy as np

from streamgauge.errors import InputError, check_count, check_number, create_unknown_name_error
from streamgauge.evaluate.holdout import resolve_seeds
from streamgauge.evaluate.protocol import StreamProtocol
from streamgauge.stats.ranking import check_decimals, check_posthoc
from streamgauge.tabular.targets import Task

PROTOCOLS = ("prequential", "holdout")
MAX_SEEDS = 1000

_CURVE_KINDS = ("curve_window", "curve_fading_factor", "curve_cumulative")
_PROTOCOL_SETTINGS = (
    "labeled_fraction",
    "holdout_period",
    "holdout_size",
    "time_column",
    "label_time_column",
    "lags",
    "calendar",
)
_STREAM_SETTINGS = ("delay", "warm_up", *_PROTOCOL_SETTINGS, *_CURVE_KINDS, "curve_step")
REQUIRED_PROTOCOL = dict.fromkeys(_STREAM_SETTINGS, "prequential")
"""The settings that apply to only one protocol."""
REQUIRED_PROTOCOL |= dict.fromkeys(("folds", "batch_size"), "holdout")

_MIN_COUNTS = {"folds": 2, "batch_size": 1, "curve_window": 1, "curve_step": 1}
_DURATION_UNITS = {"s": "seconds", "min": "minutes", "h": "hours", "d": "days"}
_DEFAULT_CURVE_POINTS = 100
_DEFAULT_FOLD_COUNT = 5
_DEFAULT_SEED_COUNTS = {"prequential": 1, "holdout": 5}
_DEFAULT_TUNING_FRACTION = 0.1
_MIN_TUNING_LABELS = 10


@dataclass(frozen=True)
class Settings:
    """The settings of a comparison.

    The fields are the parameters of `compare` with the same names, and the top-level keys of an
    experiment file. Here a user-defined metric is its import path or its name.
    """

    protocol: str = "prequential"
    task: Task | None = None
    metric: str | None = None
    folds: int | None = None
    seeds: int | list[int] | None = None
    delay: int | str = 0
    tune: int | float | None = None
    time_limit: float | None = None
    posthoc: str | None = None
    alpha: float = 0.05
    warm_up: int = 0
    batch_size: int | None = None
    control: str | None = None
    decimals: int | None = None
    metrics: tuple[str, ...] = ()
    better: Literal["lower", "higher"] | None = None
    positive_label: str | int | bool | None = None
    weight: str | None = None
    labeled_fraction: float = 1.0
    holdout_period: int | None = None
    holdout_size: int | None = None
    time_column: str | None = None
    label_time_column: str | None = None
    lags: int | list[int] = 0
    calendar: bool = False
    curve_window: int | None = None
    curve_fading_factor: float | None = None
    curve_cumulative: bool = False
    curve_step: int | None = None
    suite: bool = False
    suite_rows: int | None = None

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """Select the settings among the arguments of `compare`, and convert them to JSON's types.

        Parameters
        ----------
        arguments
            The arguments by parameter name.
        """
        return cls(**{field.name: _convert_value(arguments[field.name]) for field in fields(cls)})

    def __post_init__(self) -> None:
        if self.protocol not in PROTOCOLS:
            raise create_unknown_name_error("protocol", self.protocol, PROTOCOLS)
        for name, minimum in _MIN_COUNTS.items():
            if (count := getattr(self, name)) is not None:
                check_count(name, count, minimum)
        for field in fields(self):
            protocol, value = REQUIRED_PROTOCOL.get(field.name), getattr(self, field.name)
            if protocol not in (None, self.protocol) and value != field.default:
                raise InputError(f"{field.name}={value!r} requires --protocol {protocol}.")
        self.create_protocol()
        if isinstance(self.seeds, int) and self.seeds > MAX_SEEDS:
            raise InputError(f"seeds={self.seeds} must be at most {MAX_SEEDS:,}.")
        if len(set(self.seed_list)) < len(self.seed_list):
            raise InputError(f"seeds={self.seeds} must not contain duplicates.")
        if (
            self.tune is not None
            and check_number("tune", self.tune, minimum=0) > 1
            and self.tune % 1
        ):
            raise InputError(f"tune={self.tune} must be a fraction below 1 or a number of rows.")
        if self.time_limit is not None:
            check_number("time_limit", self.time_limit, above=0)
        check_number("alpha", self.alpha, above=0, below=1)
        if self.posthoc is not None:
            check_posthoc(self.posthoc, self.control)
        check_decimals(self.decimals)
        if self.curve_fading_factor is not None:
            check_number("curve_fading_factor", self.curve_fading_factor, above=0, maximum=1)
        kind_count = sum(bool(getattr(self, name)) for name in _CURVE_KINDS)
        if kind_count > 1 or (self.curve_step and not kind_count):
            raise InputError(f"A metric curve requires exactly one of {', '.join(_CURVE_KINDS)}.")

    @property
    def is_holdout(self) -> bool:
        """Whether the protocol is holdout."""
        return self.protocol == "holdout"

    @property
    def fold_count(self) -> int:
        """The number of folds, which is 0 for the prequential protocol."""
        return (self.folds or _DEFAULT_FOLD_COUNT) if self.is_holdout else 0

    @property
    def seed_list(self) -> list[int]:
        """The seed values."""
        default_count = _DEFAULT_SEED_COUNTS[self.protocol]
        return resolve_seeds(default_count if self.seeds is None else self.seeds)

    @property
    def time_columns(self) -> list[str]:
        """The names of the event time and label time columns that are set."""
        return [name for name in (self.time_column, self.label_time_column) if name is not None]

    def create_protocol(self, seed: int = 0, unscored_rows: int | None = None) -> StreamProtocol:
        """Return the protocol of one run.

        Parameters
        ----------
        seed
            The seed of the labeled fraction. It is ignored if every row is labeled.
        unscored_rows
            The result of `count_unscored_rows`. By default, ``warm_up``.
        """
        return StreamProtocol(
            delay=_parse_duration(self.delay) if isinstance(self.delay, str) else self.delay,
            warm_up=self.warm_up if unscored_rows is None else unscored_rows,
            seed=0 if self.labeled_fraction == 1 else seed,
            **{name: getattr(self, name) for name in _PROTOCOL_SETTINGS},
        )

    def get_curve_options(self, row_count: int) -> dict[str, Any] | None:
        """Return the arguments of a `CurveRecorder`, or None if no metric curve is requested.

        Parameters
        ----------
        row_count
            The dataset's number of rows, which determines the default step.
        """
        if not any(getattr(self, name) for name in _CURVE_KINDS):
            return None
        return {
            "window": self.curve_window,
            "fading_factor": self.curve_fading_factor,
            "step": self.curve_step or -(-row_count // _DEFAULT_CURVE_POINTS),
        }

    def count_unscored_rows(self, dataset_name: str, row_count: int, *, has_grid: bool) -> int:
        """Return the number of initial rows that are used only for warm-up or tuning.

        Parameters
        ----------
        dataset_name
            The dataset's name, for error messages.
        row_count
            The dataset's number of rows.
        has_grid
            Whether any learner is a `Grid`.
        """
        tune = _DEFAULT_TUNING_FRACTION * has_grid if self.tune is None else self.tune
        unscored_rows = max(int(tune * row_count if tune < 1 else tune), self.warm_up)
        delay = self.create_protocol().row_delay
        constraint = f"must be less than the row count of {dataset_name!r} ({row_count:,})."
        if unscored_rows >= row_count:
            name = "warm_up" if unscored_rows == self.warm_up else "tune"
            raise InputError(f"{name}={unscored_rows} {constraint}")
        if delay >= row_count:
            raise InputError(f"delay={delay} {constraint}")
        if has_grid and unscored_rows - delay < _MIN_TUNING_LABELS:
            raise InputError(
                f"tune={tune:g} provides only {max(0, unscored_rows - delay)} labels on "
                f"{dataset_name!r}. Set tune to at least {delay + _MIN_TUNING_LABELS} rows."
            )
        return unscored_rows


def _parse_duration(text: str) -> timedelta:
    match = re.fullmatch(r"(\d{1,8}(?:\.\d+)?) ?(s|min|h|d)", text)
    if match is None:
        raise InputError(
            f"delay={text!r} must be a number of rows, or a duration such as 90s, 15min, 2h or 7d."
        )
    return timedelta(**{_DURATION_UNITS[match[2]]: float(match[1])})


def _convert_value(value: Any) -> Any:
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}".rstrip("0").rstrip(".") + "s"
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(value) if isinstance(value, tuple | range) else value
