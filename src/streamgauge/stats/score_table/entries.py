"""The layout-independent representation of a score table: one entry per score."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from streamgauge.array_types import FloatArray, IntArray

_MAX_LISTED_KEYS = 8


@dataclass(frozen=True, eq=False)
class ScoreEntries:
    """All scores of a table, as parallel arrays.

    Attributes
    ----------
    datasets, models
        The unique names.
    keys
        The (dataset, model) of each score, as ``dataset_index * len(models) + model_index``.
    scores
        The score values.
    run_ids
        An integer that identifies each score's seed and fold; 0 if the table has no such column.
    notes
        Sentences that describe the preprocessing so far.
    steps, step_column
        For learning curves, the step of each score and the name of the step column.
    varying_columns
        Columns without a role whose values vary among the rows of one key.
    units
        The unit that follows the scores of a model in a file, such as ``"%"``.
    """

    datasets: tuple[str, ...]
    models: tuple[str, ...]
    keys: IntArray
    scores: FloatArray
    run_ids: IntArray
    notes: tuple[str, ...] = ()
    steps: FloatArray | None = None
    step_column: Hashable | None = None
    varying_columns: tuple[Hashable, ...] = ()
    units: Mapping[str, str] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of datasets and of models."""
        return len(self.datasets), len(self.models)

    def count_by_key(self) -> IntArray:
        """Return the number of entries for each dataset (row) and model (column)."""
        key_count = len(self.datasets) * len(self.models)
        return np.bincount(self.keys, minlength=key_count).reshape(self.shape)

    def average_by_key(self, values: FloatArray) -> FloatArray:
        """Return the mean of per-entry ``values`` for each dataset (row) and model (column)."""
        key_count = len(self.datasets) * len(self.models)
        return compute_group_means(self.keys, values, key_count).reshape(self.shape)

    def compute_deviations(self) -> FloatArray:
        """Return the sample standard deviation for each dataset and model; NaN for one entry."""
        counts = self.count_by_key()
        if counts.max() < 2:
            return np.full(self.shape, np.nan)
        with np.errstate(all="ignore"):  # single entries and infinite scores
            residuals = self.scores - self.average_by_key(self.scores).ravel()[self.keys]
            return np.sqrt(self.average_by_key(residuals**2) * counts / (counts - 1))

    def drop_indices(self, dataset_indices: Sequence[int], model_indices: Sequence[int]) -> Self:
        """Return a copy without the datasets and models at these indices."""
        rows = np.delete(np.arange(len(self.datasets)), dataset_indices)
        columns = np.delete(np.arange(len(self.models)), model_indices)
        i, j = np.divmod(self.keys, len(self.models))
        mask = np.isin(i, rows) & np.isin(j, columns)
        return replace(
            self,
            datasets=tuple(self.datasets[row] for row in rows),
            models=tuple(self.models[column] for column in columns),
            keys=rows.searchsorted(i[mask]) * len(columns) + columns.searchsorted(j[mask]),
            scores=self.scores[mask],
            run_ids=self.run_ids[mask],
            steps=None if self.steps is None else self.steps[mask],
        )

    def format_keys(self, keys: IntArray) -> str:
        """Format ``keys`` for a message, each as ``'model' on 'dataset'``."""
        indices = [divmod(int(key), len(self.models)) for key in np.unique(keys)]
        names = sorted(f"{self.models[j]!r} on {self.datasets[i]!r}" for i, j in indices)
        omitted_count = len(names) - _MAX_LISTED_KEYS
        suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
        return ", ".join(names[:_MAX_LISTED_KEYS]) + suffix


def compute_group_means(groups: IntArray, values: FloatArray, group_count: int) -> FloatArray:
    """Return the mean of each group; NaN for a group that is empty or contains NaN."""
    counts = np.bincount(groups, minlength=group_count)
    if counts.max() > 1:
        order = np.argsort(values)  # makes the rounding of each sum independent of the row order
        groups, values = groups[order], values[order]
    return np.where(counts > 0, np.bincount(groups, values / counts[groups], group_count), np.nan)
