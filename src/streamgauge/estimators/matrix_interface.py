"""Calls to a model that has ``partial_fit`` and ``predict``."""

import zlib
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array, vstack

from streamgauge.errors import InputError
from streamgauge.estimators.encoder import (
    accepts_missing_values,
    accepts_sparse_input,
    convert_to_int32_indices,
)
from streamgauge.estimators.introspection import find_weight_parameter
from streamgauge.estimators.missing_values import Row
from streamgauge.estimators.row_encoder import (
    MAX_INDICATORS,
    RowEncoder,
    format_indicator_name,
    is_category,
)
from streamgauge.tabular.schema import Schema
from streamgauge.tabular.sparse import SparseTable
from streamgauge.tabular.table import Table

_VALIDATED_ROWS = 100


class MatrixInterface:
    """Passes numeric matrices of a fixed width. A row is a dict, or a one-row sparse matrix.

    Attributes
    ----------
    column_indices
        The column of each name that ``encoder`` produces. Empty until the first input.
    spare_column_count
        The number of columns to reserve for new keys if the first input consists of dicts.
    width
        The number of columns, including the spare ones.
    is_sparse
        Whether the first input was sparse and the model accepts sparse matrices.
    """

    def __init__(self, model: Any) -> None:
        self.model = model
        self.encoder = RowEncoder(imputes=not accepts_missing_values(model))
        self.column_indices: dict[Hashable, int] = {}
        self.spare_column_count = self.width = 0
        self.is_sparse = self.is_trained = False

    @property
    def weight_parameter(self) -> str | None:
        """The keyword of the sample weight, or None if the model has none."""
        return find_weight_parameter(self.model, "partial_fit")

    def convert_table(self, table: Table, is_training: bool) -> Iterable[Any]:
        """Return the rows of ``table``. The first table determines the columns."""
        is_sparse = isinstance(table, SparseTable) and accepts_sparse_input(self.model)
        if self._requires_columns(is_training):
            if table.categories and not table.has_declared_types:
                Schema(table[:_VALIDATED_ROWS])  # rejects unparsed numbers
            categorical = [table.columns[j] for j in sorted(table.categories)]
            self._allocate_columns(table.columns, categorical, table.is_open)
            self.is_sparse = is_sparse
        if table.is_open:
            return table.records()
        if is_sparse and isinstance(table, SparseTable) and self._is_encoded(table):
            matrix = convert_to_int32_indices(table.matrix)
            return (matrix[i : i + 1] for i in range(len(table)))
        return Table.records(table)  # with implicit zeros

    def convert_row(self, row: Row, is_training: bool) -> Row:
        """Return a single row unchanged. The first row determines the columns."""
        if self._requires_columns(is_training):
            self._allocate_columns(row, [key for key in row if is_category(row[key])], True)
        return row

    def learn_row(self, row: Any, y: Any, weight: float, classes: Sequence[Hashable]) -> None:
        """Call ``partial_fit``. A regressor has no ``classes``."""
        options: dict[str, Any] = {}
        if classes:
            if not hasattr(self.model, "classes_"):
                options["classes"] = list(classes)
            self._check_label(y, options.get("classes") or self.model.classes_)
        if weight != 1:
            options[str(self.weight_parameter)] = np.array([weight])
        if isinstance(row, dict):
            self._check_keys(row)
            self.encoder.update(row)
        self.model.partial_fit(self._build_matrix([row], is_training=True), [y], **options)
        self.is_trained = True

    def predict_values(self, rows: Iterable[Any]) -> list[Any]:
        """Return a regressor's prediction for each row, or None if it is unfitted."""
        rows = list(rows)
        if not (rows and self._is_fitted()):
            return [None] * len(rows)
        return list(np.ravel(self.model.predict(self._build_matrix(rows))).tolist())

    def predict_classes(
        self, rows: Iterable[Any], classes: Sequence[Hashable]
    ) -> list[tuple[Any, Any]]:
        """Return a classifier's label and probabilities for each row, or None if it is unfitted."""
        rows, model = list(rows), self.model
        if not (rows and self._is_fitted()):
            return [(None, None)] * len(rows)
        matrix = self._build_matrix(rows)
        labels = np.asarray(model.predict(matrix), dtype=object).ravel().tolist()
        if not hasattr(model, "predict_proba"):
            return [(label, {label: 1.0}) for label in labels]
        model_classes = np.asarray(model.classes_, dtype=object).tolist()
        return [
            (label, dict(zip(model_classes, scores, strict=True)))
            for label, scores in zip(labels, model.predict_proba(matrix), strict=True)
        ]

    def _is_fitted(self) -> bool:
        return self.is_trained or hasattr(self.model, "n_features_in_")

    def _requires_columns(self, is_training: bool) -> bool:
        return not self.width and (is_training or self._is_fitted())

    def _is_encoded(self, table: SparseTable) -> bool:
        return table.column_count == self.width and bool(np.isfinite(table.matrix.data).all())

    def _allocate_columns(
        self, keys: Iterable[Hashable], categorical: Collection[Hashable], is_open: bool
    ) -> None:
        names = [key for key in keys if key not in categorical]
        names += [format_indicator_name(k, i) for k in categorical for i in range(MAX_INDICATORS)]
        if not is_open or self._is_fitted():
            self.spare_column_count = 0
        self.column_indices = {name: index for index, name in enumerate(names)}
        self.width = len(names) + self.spare_column_count

    def _check_keys(self, row: Row) -> None:
        if self.spare_column_count:
            return
        for key, value in row.items():
            has_indicators = format_indicator_name(key, 0) in self.column_indices
            if not has_indicators and (is_category(value) or key not in self.column_indices):
                raise InputError(
                    f"Column {key!r} is new or has its first text, but the input width of "
                    f"{type(self.model).__name__} is fixed. Give the column a value in the first "
                    "row, or use a model that has learn_one."
                )

    def _build_matrix(self, rows: list[Any], is_training: bool = False) -> Any:
        if not isinstance(rows[0], dict):
            return rows[0] if len(rows) == 1 else vstack(rows, format="csr")
        matrices = (self._build_row(row, is_training) for row in rows)
        if self.is_sparse:
            return vstack(list(map(csr_array, matrices)), format="csr")
        return np.concatenate(list(matrices))

    def _build_row(self, row: Row, is_training: bool) -> Any:
        indices, values = self.column_indices, np.zeros((1, self.width))
        numbers = self.encoder.transform(row)
        if not self.encoder.imputes:
            for key in (self.encoder.sums.keys() | row.keys()) & indices.keys() - numbers.keys():
                values[0, indices[key]] = np.nan
        for name, value in numbers.items():
            if is_training and name not in indices and len(indices) < self.width:
                indices[name] = len(indices)
            if name in indices:
                values[0, indices[name]] = value
            elif self.spare_column_count and len(indices) == self.width:  # feature hashing
                values[0, -1 - zlib.crc32(str(name).encode()) % self.spare_column_count] += value
        return values

    def _check_label(self, label: Hashable, classes: Sequence[Hashable]) -> None:
        if len(classes) < 2 or label not in list(classes):
            raise InputError(
                f"{type(self.model).__name__} requires all classes before training, but {label!r} "
                "is a new class or the only one. Pass them, as in Pool(model, classes=[...]), or "
                "start with a batch that contains every class."
            )
