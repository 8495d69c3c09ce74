"""The chunks of a dataset that was read from a file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamgauge.data.dataset import Chunk
from streamgauge.data.file_originals import OriginalTypes
from streamgauge.data.side_columns import WEIGHT_KEY, SideColumns
from streamgauge.data.spool import Spool
from streamgauge.data.table_operations import select_columns
from streamgauge.tabular.table import Table


@dataclass(frozen=True)
class SpooledChunks:
    """Features and targets, with the columns and types that are known at the end of the file.

    Attributes
    ----------
    spool
        The features and the one-column target table of each chunk, as they were read.
    feature_template, target_template
        Tables without rows that have the final columns, units and categories.
    original_types
        The types in which third-party models receive the features.
    """

    spool: Spool[tuple[Table, Table]]
    feature_template: Table
    target_template: Table
    original_types: OriginalTypes

    def __iter__(self) -> Iterator[Chunk]:
        for features, targets in self.spool:
            X = self.original_types.attach(_apply_template(features, self.feature_template))
            y = _apply_template(targets, self.target_template)
            yield X, y.column(y.columns[0])


@dataclass(frozen=True)
class SpooledSideColumns:
    """The side columns of each chunk. ``dtypes`` are their names and final types."""

    spool: Spool[tuple[int, SideColumns]]
    dtypes: dict[str, np.dtype[Any]]

    def __iter__(self) -> Iterator[SideColumns]:
        for row_count, columns in self.spool:
            yield {name: self._get_vector(columns, name, row_count) for name in self.dtypes}

    def _get_vector(self, columns: SideColumns, name: str, row_count: int) -> NDArray[Any]:
        if name == WEIGHT_KEY and name not in columns:  # ARFF rows before the first weight
            return np.ones(row_count)
        if columns[name].dtype == np.float64 != self.dtypes[name]:  # only missing values
            return np.full(row_count, None, dtype=self.dtypes[name])
        return columns[name]


def create_template(table: Table, names: Sequence[str]) -> Table:
    """Return the columns ``names`` without rows, and without a reference to the data."""
    return select_columns(table.replace(originals=None)[np.arange(0)], names)


def _apply_template(table: Table, template: Table) -> Table:
    """Use the template's columns, and its categories wherever they extend the table's."""
    table, categories = select_columns(table, template.columns), {}
    for j, final in template.categories.items():
        own = table.categories.get(j, ())
        categories[j] = final if own == final[: len(own)] else own
    return table.replace(categories=categories, units=template.units)
