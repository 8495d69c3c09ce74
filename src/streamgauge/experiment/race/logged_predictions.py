"""A race between a file's columns of logged predictions."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.data.parsing.options import ReadOptions
from streamgauge.data.reader.open_file import OpenFile
from streamgauge.data.spool import Spool
from streamgauge.data.task import infer_task
from streamgauge.errors import InputError, create_unknown_name_error, format_names
from streamgauge.estimators.protocol import PredictionBatch
from streamgauge.evaluate.metrics import Loss, compute_row_losses, find_metric_task
from streamgauge.evaluate.race.race import Race
from streamgauge.experiment.race.logged_losses import find_distinct_columns, open_columns
from streamgauge.experiment.race.metric import get_race_loss
from streamgauge.tabular.targets import MAX_CLASSES, Task
from streamgauge.tabular.values import Categories


@dataclass
class _Column:
    """A summary of a column. ``counts`` is truncated soon after `MAX_CLASSES` distinct values."""

    name: str
    categories: Categories | None = None
    counts: Counter[float] = field(default_factory=Counter)
    has_fractions: bool = False
    is_in_unit_interval: bool = True

    def update(self, values: FloatArray, categories: Categories | None) -> None:
        present = values[~np.isnan(values)]
        self.categories = categories
        self.has_fractions |= bool((present != np.floor(present)).any())
        self.is_in_unit_interval &= bool(((present >= 0) & (present <= 1)).all())
        if len(self.counts) <= MAX_CLASSES:
            distinct, counts = np.unique(present, return_counts=True)
            self.counts.update(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))

    @property
    def labels(self) -> dict[float, Hashable]:
        """The class label of each value. The text ``"1"`` and the number 1 are the same label."""
        if self.categories is None:
            return {value: value for value in self.counts}
        labels = {code: _normalize_label(text) for code, text in enumerate(self.categories)}
        is_injective = len(set(labels.values())) == len(labels)  # unlike for "3.1" and "3.10"
        return dict(labels.items() if is_injective else enumerate(self.categories))


def race_logged_predictions(
    race: Race,
    path: str | PathLike[str],
    target_name: str,
    options: ReadOptions,
    *,
    task: Task | None = None,
    metric_name: str | None = None,
    positive_label: str | None = None,
) -> list[str]:
    """Update ``race`` with the losses of the columns named in ``race.names``. Return notes.

    A column has predicted values, predicted labels or, for a binary target, probabilities of
    ``positive_label``. The rows are spooled, because the task depends on all of them.
    """
    file, spool = OpenFile(path, options), Spool[FloatArray]()
    with file.add_error_context():
        description = "of the --target and --prediction options"
        names = find_distinct_columns(file, [target_name, *race.names], description)
    target, *predictions = columns = [_Column(name) for name in names]
    incomplete_count = 0
    with open_columns(file, names, options) as reader:
        for chunk in reader:
            table = chunk.select(names)
            table.values[np.isinf(table.values[:, 0]), 0] = np.nan
            for index, column in enumerate(columns):
                column.update(table.values[:, index], table.categories.get(index))
            incomplete_count += int(np.isnan(table.values).any(axis=1).sum())
            spool.append(table.values)
    task, task_note = _resolve_task(target, predictions, task or find_metric_task(metric_name))
    loss, notes = get_race_loss(task, metric_name), [task_note]
    race.loss = loss
    if task == "regression":
        for column in predictions:
            if column.categories is not None:
                raise InputError(f"The task is regression, but {column.name!r} contains text.")
    else:
        encoder = _ClassEncoder(target, predictions, loss, positive_label)
        notes += encoder.describe_probabilities()
    for values in spool:
        y_true, losses = values[:, 0], np.empty((len(values), len(predictions)))
        for index, column in enumerate(predictions):
            predicted = values[:, index + 1]
            if task == "regression":
                batch = PredictionBatch(y_true, predicted)
            else:
                batch = encoder.create_batch(column, y_true, predicted)
            losses[:, index] = compute_row_losses(batch, loss)
        losses[np.isnan(values).any(axis=1)] = np.nan
        race.update_many(losses)
    if incomplete_count:
        notes.append(f"Rows skipped for a missing target or prediction: {incomplete_count:,}.")
    return [*notes, *reader.notes]


def _resolve_task(
    target: _Column, predictions: Sequence[_Column], given: Task | None
) -> tuple[Task, str]:
    """Infer the task from the target, unless the predictions can only be estimated quantities."""
    is_text = target.categories is not None
    task, note = infer_task(target.name, target.counts, is_text=is_text, given=given)
    if task == "classification" and not (given or is_text):
        for column in predictions:
            if column.has_fractions and not column.is_in_unit_interval:
                return "regression", (
                    f"Inferred regression, because {column.name!r} has fractional values "
                    "(--task overrides)."
                )
    return task, note


class _ClassEncoder:
    """Converts a column of labels or probabilities to a `PredictionBatch`."""

    def __init__(
        self,
        target: _Column,
        predictions: Sequence[_Column],
        loss: Loss,
        positive_label: str | None,
    ) -> None:
        self._target = target
        self._codes = {label: code for code, label in enumerate(target.labels.values())}
        self._probability_names = []
        for column in predictions:
            is_numeric = column.categories is None
            is_probability = is_numeric and column.is_in_unit_interval and len(self._codes) == 2
            if is_probability and (column.has_fractions or loss != "error rate"):
                self._probability_names.append(column.name)
            elif loss != "error rate" or column.has_fractions:
                raise InputError(
                    f"The column {column.name!r} cannot be scored by {loss}. Probabilities "
                    "must be from 0 to 1 and require a target with two classes; class labels "
                    "require --metric accuracy; quantities require --task regression."
                )
            elif self._codes.keys().isdisjoint(column.labels.values()):
                raise InputError(
                    f"The column {column.name!r} contains none of the labels of {target.name!r}: "
                    f"{format_names(map(_format_label, self._codes))}."
                )
        self._positive_label = self._resolve_positive_label(positive_label)

    def describe_probabilities(self) -> Iterator[str]:
        """Yield a note on the columns that are read as probabilities."""
        if self._probability_names:
            yield (
                f"Read as the probability of {_format_label(self._positive_label)!r}, which is "
                f"predicted above 0.5: {format_names(self._probability_names)}."
            )

    def create_batch(
        self, column: _Column, targets: FloatArray, predicted: FloatArray
    ) -> PredictionBatch:
        """Return a batch of two classes: negative and positive, or else incorrect and correct."""
        y_true = self._encode_labels(self._target, targets)
        if column.name in self._probability_names:
            y_true = (y_true == self._codes[self._positive_label]).astype(np.float64)
        else:
            predicted = (self._encode_labels(column, predicted) == y_true).astype(np.float64)
            y_true = np.ones(len(targets))
        return PredictionBatch(y_true, np.column_stack([1 - predicted, predicted]), (0, 1))

    def _encode_labels(self, column: _Column, values: FloatArray) -> FloatArray:
        distinct, inverse = np.unique(values, return_inverse=True)
        labels = column.labels
        codes = [self._codes.get(labels.get(value, value), np.nan) for value in distinct.tolist()]
        return np.array(codes, dtype=np.float64)[inverse]

    def _resolve_positive_label(self, text: str | None) -> Hashable:
        names = [*map(_format_label, self._codes)]
        if text is not None:
            label = text if text in self._codes else _normalize_label(text)
            if label not in self._codes:
                raise create_unknown_name_error("label", text, names)
            return label
        if self._probability_names and set(self._codes) not in ({0, 1}, {-1, 1}):
            raise InputError(
                f"The column {self._probability_names[0]!r} contains probabilities. Name their "
                f"class with --positive-label: {format_names(names)}."
            )
        return 1.0


def _normalize_label(text: str) -> Hashable:
    try:
        return float({"true": "1", "false": "0"}.get(text.casefold(), text))
    except ValueError:
        return text


def _format_label(label: Hashable) -> str:
    return f"{label:.15g}" if isinstance(label, float) else str(label)
