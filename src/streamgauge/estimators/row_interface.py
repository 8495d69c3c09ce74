"""Calls to a model that has ``learn_one`` and ``predict_one``."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from streamgauge.estimators.binary_labels import (
    map_labels_to_booleans,
    requires_boolean_labels,
    translate_class_parameters,
)
from streamgauge.estimators.introspection import find_weight_parameter, inherits_argmax
from streamgauge.estimators.missing_values import MissingValuePolicy, Row
from streamgauge.estimators.row_encoder import RowEncoder
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import Task


class RowInterface:
    """Passes each row as a dict with the caller's keys and values, or encoded if ``encode``.

    The methods' ``classes`` are the known labels, in order of first appearance.
    """

    def __init__(self, model: Any, task: Task, encode: bool) -> None:
        self.model = model
        self.uses_boolean_labels = task == "classification" and requires_boolean_labels(model)
        self.encoder = RowEncoder() if encode else None
        self.missing_value_policy = MissingValuePolicy(model)

    @cached_property
    def weight_parameter(self) -> str | None:
        """The keyword of the sample weight, or None if the model has none."""
        return find_weight_parameter(self.model, "learn_one")

    @cached_property
    def _inherits_argmax(self) -> bool:
        return inherits_argmax(self.model)

    def __getstate__(self) -> dict[str, Any]:
        cached_names = ("weight_parameter", "_inherits_argmax")
        return {name: value for name, value in vars(self).items() if name not in cached_names}

    def convert_table(self, table: Table, is_training: bool) -> Iterable[Row]:
        """Return the rows of ``table`` as new dicts."""
        if self.encoder is None:
            return table.iterate_original_rows()
        return table.records() if table.is_open else Table.records(table)  # with implicit zeros

    def convert_row(self, row: Row, is_training: bool) -> Row:
        """Return a single row unchanged."""
        return row

    def learn_row(self, row: Row, y: Any, weight: float, classes: Sequence[Hashable]) -> None:
        """Call ``learn_one``."""
        booleans = map_labels_to_booleans(classes) if self.uses_boolean_labels else {}
        if any(label != value for label, value in booleans.items()):
            with translate_class_parameters(self.model, booleans):
                self._learn_row(row, booleans[y], weight)
        else:
            self._learn_row(row, y, weight)

    def predict_values(self, rows: Iterable[Row]) -> list[Any]:
        """Return a regressor's prediction for each row, or None if it abstains."""
        return [self.model.predict_one(self._prepare_row(row, 0.0)) for row in rows]

    def predict_classes(
        self, rows: Iterable[Row], classes: Sequence[Hashable]
    ) -> list[tuple[Any, Any]]:
        """Return a classifier's label and probabilities for each row. Either may be None."""
        target = classes[0] if classes and not self.uses_boolean_labels else True
        results = [self._predict_class(self._prepare_row(row, target)) for row in rows]
        if not self.uses_boolean_labels:
            return results
        labels = {value: label for label, value in map_labels_to_booleans(classes).items()}
        only_label = classes[0] if len(classes) == 1 else None
        return [
            (
                labels.get(label, only_label),
                scores and {labels[k]: scores.get(k, 0) for k in labels},
            )
            for label, scores in results
        ]

    def _learn_row(self, row: Row, y: Any, weight: float) -> None:
        if self.encoder is None:
            row = self.missing_value_policy.apply(row, self.model, y)
        else:
            self.encoder.update(row)
            row = self.encoder.transform(row)
        if weight == 1:
            self.model.learn_one(row, y)
        else:
            self.model.learn_one(row, y, **{str(self.weight_parameter): weight})

    def _prepare_row(self, row: Row, target: Any) -> Row:
        if self.encoder is None:
            return self.missing_value_policy.apply(row, self.model, target)
        return self.encoder.transform(row)

    def _predict_class(self, row: Row) -> tuple[Any, Any]:
        model = self.model
        if hasattr(model, "predict_proba_one"):
            with suppress(NotImplementedError):
                if self._inherits_argmax:
                    scores = model.predict_proba_one(row)
                    return max(scores, key=scores.get) if scores else None, scores
                scores = model.predict_proba_one(dict(row))  # the model may modify its argument
                return model.predict_one(row), scores
        label = model.predict_one(row)
        return label, None if label is None else {label: 1.0}
