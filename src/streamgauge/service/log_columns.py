"""The roles of the columns in a log of predictions."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from streamgauge.data import find_column
from streamgauge.data.table_operations import select_columns
from streamgauge.tabular.table import Table
from streamgauge.tabular.values import format_category


@dataclass(frozen=True)
class LogColumns:
    """Column names by role. With ``has_text_classes``, labels and predictions are read as text."""

    target: str
    prediction: str
    probabilities: tuple[str, ...]
    key: str | None
    features: tuple[Hashable, ...] = ()
    has_text_classes: bool = False

    def get_probabilities(self, table: Table) -> Table | None:
        """Return the probability columns, in which an absent JSON key is a missing value."""
        if not self.probabilities:
            return None
        return replace(table.select(self.probabilities), is_open=False)

    def get_keys(self, table: Table) -> list[str] | None:
        """Return each row's key, which is empty if it is missing, or None without a key column."""
        if self.key is None:
            return None
        name = find_column(self.key, list(map(str, table.columns)))
        return [key or "" for key in table.column(name).tolist()]

    def get_outputs(self, table: Table, name: str) -> list[Any]:
        """Return the target or prediction column. A missing value, or an absent column, is None."""
        if (match := find_column(name, list(map(str, table.columns)))) is None:
            return [None] * len(table)
        values = table.column(match)
        if values.dtype.kind == "f":
            if self.has_text_classes:
                return list(map(format_category, values.tolist()))
            values = np.where(np.isnan(values), np.array(None), values)
        return list(values.tolist())

    def select_predicted(self, table: Table) -> Table:
        """Return the rows that have a prediction."""
        predictions = self.get_outputs(table, self.prediction)
        if None not in predictions:
            return table
        return table[np.array([prediction is not None for prediction in predictions])]

    def split_labels(self, table: Table) -> tuple[list[str], list[Any]]:
        """Return the keys and the labels of a table of labels."""
        return self.get_keys(table) or [], self.get_outputs(table, self.target)

    def parse_class(self, text: str) -> Hashable:
        """Convert a class on the command line to the type of the labels."""
        try:
            return text if self.has_text_classes else int(text)
        except ValueError:
            return {"true": 1, "false": 0}.get(text.casefold(), text)

    def create_feed_template(self, reference: Table) -> Table:
        """Return the columns that a feed must have, with the types of ``reference``."""
        return self._append_key(
            reference.select((*self.features, self.prediction, *self.probabilities))
        )

    def create_label_template(self, reference: Table) -> Table:
        """Return the columns of a label file. By default, the target has the prediction's type."""
        is_known = self.target in reference.columns and any(
            label is not None for label in self.get_outputs(reference, self.target)
        )
        table = reference.select([self.target if is_known else self.prediction])
        return self._append_key(replace(table, names=(self.target,), originals=None))

    def _append_key(self, table: Table) -> Table:
        if self.key is None:
            return table
        categories = {**table.categories, table.column_count: ()}
        table = select_columns(table, (*table.columns, self.key))
        return replace(table, categories=categories, originals=None)
