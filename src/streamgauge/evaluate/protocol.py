"""Evaluation protocols: which rows are scored, which are learned, and when labels arrive."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import BoolArray, FloatArray, IntArray
from streamgauge.errors import InputError, check_count, check_number
from streamgauge.estimators.protocol import PredictionBatch, StreamPass
from streamgauge.estimators.schedule import convert_delays
from streamgauge.evaluate.derived_features import (
    Features,
    LagBuffer,
    append_features,
    compute_calendar_features,
)
from streamgauge.evaluate.rows import pad_array
from streamgauge.evaluate.times import compute_label_delays, read_timestamps
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import LabelEncoder, Task, as_vector, convert_targets
from streamgauge.tabular.values import convert_durations, is_missing
from streamgauge.tabular.weights import convert_weights

MAX_LAG_COUNT = 1000
_NEVER = 2**62  # a row index that no stream reaches


@dataclass(frozen=True)
class StreamProtocol:
    """The validated parameters of a protocol. `prequential` describes each of them."""

    delay: int | timedelta = 0
    warm_up: int = 0
    labeled_fraction: float = 1.0
    seed: int = 0
    holdout_period: int | None = None
    holdout_size: int | None = None
    time_column: Hashable | None = None
    label_time_column: Hashable | None = None
    lags: int | Sequence[int] = 0
    calendar: bool = False
    pretrained: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.delay, np.timedelta64):
            seconds = check_number(
                "delay", float(convert_durations(self.delay, "delay")), minimum=0
            )
            object.__setattr__(self, "delay", timedelta(seconds=seconds))
        if not (isinstance(self.delay, timedelta) and self.delay >= timedelta()):
            check_count("delay", self.delay, 0)
        check_count("warm_up", self.warm_up, 0)
        check_count("seed", self.seed, 0)
        check_number("labeled_fraction", self.labeled_fraction, above=0, maximum=1)
        if (self.holdout_period is None) != (self.holdout_size is None):
            raise InputError("holdout_period and holdout_size must be given together.")
        if self.holdout_size is not None:
            size = check_count("holdout_size", self.holdout_size)
            check_count("holdout_period", self.holdout_period, size + 1)
        if not all(isinstance(c, Hashable) for c in (self.time_column, self.label_time_column)):
            raise InputError("time_column and label_time_column must each be one column name.")
        if self.label_time_column is not None and self.delay:
            raise InputError("Pass either delay or label_time_column, not both.")
        if self.time_column is None and (self.calendar or self.has_timed_labels):
            raise InputError(
                "time_column is required by calendar, by label_time_column and by a delay that is "
                "a duration."
            )
        object.__setattr__(self, "lags", _convert_lags(self.lags, self.row_delay))

    @property
    def row_delay(self) -> int:
        """The constant delay in rows, with which to start the model's stream."""
        return 0 if isinstance(self.delay, timedelta) else int(self.delay)

    @property
    def has_timed_labels(self) -> bool:
        """Whether the delays follow from time columns."""
        return self.label_time_column is not None or isinstance(self.delay, timedelta)

    def compute_delays(self, chunks: Iterable[Any]) -> FloatArray | None:
        """Return every row's delay in rows, or None unless `has_timed_labels`.

        A delay depends on the times of later rows, so this reads every chunk: of the features, or
        of the side columns as a mapping from name to vector.
        """
        if not self.has_timed_labels:
            return None
        label_time = self.delay if isinstance(self.delay, timedelta) else self.label_time_column
        return compute_label_delays(map(as_table, chunks), self.time_column, label_time)


@dataclass(frozen=True, eq=False)
class PreparedChunk:
    """Rows that are ready for any model.

    Attributes
    ----------
    X, y
        The features that the model receives, and the targets.
    weights, is_scored
        The arguments of `Scorer.add`.
    training_weights
        The weights for learning: 0 for a row that is not learned. None if all are 1.
    delays
        Each row's delay, or None for the stream's constant delay.
    """

    X: Table
    y: NDArray[Any]
    weights: FloatArray | None
    is_scored: BoolArray
    training_weights: FloatArray | None
    delays: IntArray | None

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: slice) -> PreparedChunk:
        values: Any = (None if value is None else value[rows] for value in vars(self).values())
        return PreparedChunk(*values)

    def feed(self, stream: StreamPass) -> PredictionBatch:
        """Pass the rows to a model's stream, and return its predictions."""
        weights, targets = self.training_weights, self.y
        if weights is not None and not weights.all():
            # A label that is not learned is withheld, because even its class is information.
            is_float = targets.dtype.kind == "f"
            missing: Any = np.nan if is_float else None
            targets = np.where(
                weights > 0, targets if is_float else targets.astype(object), missing
            )
            weights = None if np.isin(weights, (0, 1)).all() else weights
        options = {"sample_weight": weights, "delays": self.delays}
        batch = stream.feed(self.X, targets, **{k: v for k, v in options.items() if v is not None})
        return batch if targets is self.y else _replace_targets(batch, self.y)


class ProtocolPass:
    """Applies a protocol to the chunks of one stream. The result is independent of their sizes.

    Parameters
    ----------
    protocol
        The protocol.
    task
        Regression or classification. Lagged class labels are categories.
    """

    def __init__(self, protocol: StreamProtocol, task: Task) -> None:
        self.protocol, self.task = protocol, task
        self._next_row = 0
        self._first_arrival = -1 if protocol.pretrained else _NEVER  # the label follows this row
        self._rng = np.random.default_rng(protocol.seed) if protocol.labeled_fraction < 1 else None
        self._lag_buffer = LagBuffer(protocol.lags) if protocol.lags else None

    def prepare(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        delays: Any = None,
        side_columns: Mapping[Any, Any] | None = None,
    ) -> PreparedChunk:
        """Prepare the next rows.

        ``delays`` overrides the constant delay for each row. The time columns are in
        ``side_columns``, if it is given, and otherwise in ``X``.
        """
        protocol, table = self.protocol, as_table(X)
        row_count, first_row = len(table), self._next_row
        targets, weights = as_vector(y, row_count), convert_weights(sample_weight, row_count)
        delays = convert_delays(delays, row_count)
        if delays is None and protocol.has_timed_labels:
            raise InputError("The protocol requires delays, from StreamProtocol.compute_delays.")
        row_delays = min(protocol.row_delay, _NEVER) if delays is None else delays
        self._next_row += row_count

        training_weights = weights
        if self._rng is not None:
            is_sampled = self._rng.random(row_count) < protocol.labeled_fraction
            training_weights = np.where(is_sampled, 1.0 if weights is None else weights, 0.0)
        table = self._build_features(
            table, side_columns or {}, targets, training_weights, row_delays
        )
        is_scored = np.ones(row_count, np.bool_)
        if protocol.holdout_period and protocol.holdout_size:
            phases = np.arange(first_row, self._next_row) % protocol.holdout_period
            is_scored = phases >= protocol.holdout_period - protocol.holdout_size
            base_weights = 1.0 if training_weights is None else training_weights
            training_weights = np.where(is_scored, 0.0, base_weights)
        self._find_first_arrival(first_row, targets, training_weights, row_delays)
        is_scored[: max(protocol.warm_up, self._first_arrival + 1, first_row) - first_row] = False
        return PreparedChunk(table, targets, weights, is_scored, training_weights, delays)

    def _find_first_arrival(
        self,
        first_row: int,
        targets: NDArray[Any],
        weights: FloatArray | None,
        delays: IntArray | int,
    ) -> None:
        """Update the first arrival. Only a row that precedes it can have an earlier one."""
        for index in range(len(targets)):
            if first_row + index >= self._first_arrival:
                return
            if (weights is None or weights[index]) and not is_missing(targets[index]):
                delay = delays if isinstance(delays, int) else int(delays[index])
                self._first_arrival = min(self._first_arrival, first_row + index + delay)
                if isinstance(delays, int):
                    return

    def _build_features(
        self,
        table: Table,
        side_columns: Mapping[Any, Any],
        targets: NDArray[Any],
        weights: FloatArray | None,
        delays: IntArray | int,
    ) -> Table:
        """Remove the time columns, and append the calendar features and lags."""
        protocol = self.protocol
        features: Features = {}
        if protocol.calendar:
            column = protocol.time_column
            source = as_table({column: side_columns[column]}) if column in side_columns else table
            times = read_timestamps(source, column).to_datetime64(is_local=True)
            features |= compute_calendar_features(times, column)
        if self._lag_buffer is not None:
            if self.task == "regression":
                targets = convert_targets(targets, len(targets))
                is_observed = ~np.isnan(targets)
            else:
                targets = targets.astype(object)
                is_observed = ~np.fromiter(map(is_missing, targets), np.bool_)
            if weights is not None:
                is_observed &= weights > 0
            features |= self._lag_buffer.compute_features(targets, is_observed, delays)
        if features:
            table = append_features(table, features)
        time_columns = {protocol.time_column, protocol.label_time_column} - {None, *side_columns}
        if not time_columns:
            return table
        indices = {table.get_column_index(column) for column in time_columns}
        if len(indices) == table.column_count:
            raise InputError(
                "X has only time columns. Add features, or pass lags or calendar=True."
            )
        return table.select(name for j, name in enumerate(table.columns) if j not in indices)


def _replace_targets(batch: PredictionBatch, y: NDArray[Any]) -> PredictionBatch:
    """Return ``batch`` with the targets ``y``. A class that the model lacks has probability 0."""
    if batch.classes is None:
        return replace(batch, y_true=convert_targets(y, len(y)))
    encoder = LabelEncoder()
    encoder.encode(np.fromiter(batch.classes, dtype=object), len(batch.classes))
    y_true = encoder.encode(y, len(y))
    values = pad_array(batch.values, len(y), len(encoder))
    return replace(batch, y_true=y_true, values=values, classes=encoder.labels)


def _convert_lags(lags: Any, delay: int) -> int | tuple[int, ...]:
    if isinstance(lags, Integral) or not isinstance(lags, Iterable):
        result: int | tuple[int, ...] = check_count("lags", lags, 0)
        count = int(lags)
    else:
        result = tuple(dict.fromkeys(min(check_count("Each lag", lag), _NEVER) for lag in lags))
        count = len(result)
        if result and min(result) <= delay:
            raise InputError(
                f"With delay={delay}, the label at lag {min(result)} has never arrived. Use lags "
                f"above {delay}, or a count, such as lags=3, for the latest labels to arrive."
            )
    if count > MAX_LAG_COUNT:
        raise InputError(f"lags is limited to {MAX_LAG_COUNT:,} features, not {count:,}.")
    return result
