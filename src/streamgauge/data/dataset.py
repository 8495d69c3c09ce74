"""A named stream of features and targets."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from streamgauge.data.concatenation import concatenate_tables
from streamgauge.data.side_columns import WEIGHT_KEY, SideColumns, convert_side_columns
from streamgauge.data.summary import DatasetSummary
from streamgauge.errors import InputError
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import Task, as_vector

__all__ = ["WEIGHT_KEY", "Chunk", "Dataset", "SideColumns"]

Chunk = tuple[Table, NDArray[Any]]
"""Features and targets. Targets are floats (NaN if missing) or strings (None if missing)."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """A stream of features and targets that can be iterated any number of times.

    Create one with `read_dataset` or `Dataset.from_arrays`.

    Attributes
    ----------
    name : str
        Name of the dataset.
    target : str
        Name of the target column.
    task : {"regression", "classification"}
        The learning task.
    rows : int
        Number of rows, including those whose target is missing.
    fingerprint : str
        Hash of the column names, values, types, side columns and task. It does not depend on the
        file format. For a stream from `generate_stream`, a hash of the parameters and a sample
        of the rows.
    parts : iterable of (Table, ndarray)
        The chunks. Must support repeated iteration.
    notes : tuple of str
        Messages about inferred settings, excluded columns and missing values.
    change_points : tuple of int
        Zero-based indices of the rows at which a known change begins.
    generated : bool
        Whether the data is synthetic.
    change_widths : tuple of int
        Number of rows over which each change takes place. Empty if all changes are abrupt.
    side_names : tuple of str
        Names of the per-row values that are not features. Weights are named ``"sample_weight"``.
    side_parts : iterable of dict
        The side columns of each chunk in ``parts``. Empty if there are no side columns.

    Examples
    --------
    >>> data = Dataset.from_arrays([[1.0], [2.0], [4.0]], ["no", "yes", "no"], name="tiny")
    >>> data.task, data.rows
    ('classification', 3)
    """

    name: str
    target: str
    task: Task
    rows: int
    fingerprint: str = field(repr=False)
    parts: Iterable[Chunk] = field(repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)
    change_points: tuple[int, ...] = ()
    generated: bool = False
    change_widths: tuple[int, ...] = ()
    side_names: tuple[str, ...] = field(default=(), repr=False)
    side_parts: Iterable[SideColumns] = field(default=(), repr=False)

    @property
    def has_weights(self) -> bool:
        """Whether the rows have sample weights."""
        return WEIGHT_KEY in self.side_names

    @property
    def change_intervals(self) -> tuple[tuple[int, int], ...]:
        """The rows ``(start, stop)`` of each change. Row ``stop`` is the first after the change.

        For an abrupt change, ``start == stop``.
        """
        widths = self.change_widths or (0,) * len(self.change_points)
        return tuple(
            (start, start + width) for start, width in zip(self.change_points, widths, strict=True)
        )

    @classmethod
    def from_arrays(
        cls,
        X: Any,
        y: Any,
        *,
        name: str = "data",
        task: Task | None = None,
        change_points: Iterable[int] = (),
        sample_weight: Any = None,
        side_columns: Mapping[str, Any] | None = None,
    ) -> Self:
        """Create a dataset from in-memory features and targets.

        Parameters
        ----------
        X : array-like, data frame or list of dict
            The features, of shape (n_rows, n_features).
        y : array-like of shape (n_rows,)
            The targets. None, NaN and infinity are missing values.
        name : str, default="data"
            Name of the dataset.
        task : {"regression", "classification"}, optional
            The learning task. By default it is inferred from ``y``.
        change_points : iterable of int, default=()
            Zero-based indices of the rows at which a known change begins.
        sample_weight : array-like of shape (n_rows,), optional
            A finite, nonnegative weight for each row.
        side_columns : dict of str to array-like of shape (n_rows,), optional
            Other per-row values that are not features, such as event times.

        Returns
        -------
        Dataset
            A dataset with a single chunk.
        """
        features, target = as_table(X), str(getattr(y, "name", None) or "y")
        row_count = len(features)
        if hasattr(y, "__len__") and getattr(y, "ndim", None) != 0 and len(y) != row_count:
            raise InputError(
                f"y must have one value for each of the {row_count:,} rows of X, but has "
                f"{len(y):,}."
            )
        dtype = str(getattr(y, "dtype", getattr(y, "type", ""))).lower()
        if task is None and dtype.startswith(("category", "dictionary")):
            task = "classification"
        column = as_table({target: as_vector(y, row_count)})
        column = replace(column, values=np.where(np.isinf(column.values), np.nan, column.values))
        weights = {} if sample_weight is None else {WEIGHT_KEY: sample_weight}
        side = convert_side_columns({**(side_columns or {}), **weights}, row_count)
        summary = DatasetSummary()
        summary.update(features, column, side)
        summary.add_originals(features)
        metadata = features.columns, sorted(features.categories), dict(features.units)
        task, fingerprint, notes = summary.finalize(target, bool(column.categories), task, metadata)
        parts = ((features, column.column(target)),)
        changes = tuple(map(int, change_points))
        dataset = cls(name, target, task, row_count, fingerprint, parts, notes, changes)
        return replace(dataset, side_names=tuple(side), side_parts=(side,)) if side else dataset

    def chunks(self) -> Iterator[Chunk]:
        """Iterate over the rows in order, one chunk at a time.

        Returns
        -------
        iterator of (Table, ndarray)
            The features and targets of each chunk.
        """
        return iter(self.parts)

    def load(self) -> Chunk:
        """Load all rows into memory.

        Returns
        -------
        X : Table
            The features.
        y : ndarray of shape (n_rows,)
            The targets: floats (NaN if missing) or strings (None if missing).
        """
        tables, targets = zip(*self.parts, strict=True)
        if len(tables) == 1:
            return tables[0], targets[0]
        return concatenate_tables(tables), np.concatenate(targets)

    def chunks_with_side_columns(self) -> Iterator[tuple[Table, NDArray[Any], SideColumns]]:
        """Iterate like `chunks`, with each chunk's side columns.

        Returns
        -------
        iterator of (Table, ndarray, dict of str to ndarray)
            The features, the targets, and a vector for each name in ``side_names``.
        """
        side_parts = self.side_parts if self.side_names else repeat({})
        for (X, y), side in zip(self.parts, side_parts, strict=bool(self.side_names)):
            yield X, y, side

    def load_side_columns(self) -> SideColumns:
        """Load the side columns of all rows into memory.

        Returns
        -------
        dict of str to ndarray of shape (n_rows,)
            Floats, strings or times, for each name in ``side_names``. Times are ``datetime64[us]``,
            or `datetime.datetime` objects if they have a time zone.
        """
        parts = list(self.side_parts)
        return {name: np.concatenate([part[name] for part in parts]) for name in self.side_names}
