"""Lagged targets and calendar features, computed only from what is known at prediction time."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import BoolArray, IntArray
from streamgauge.errors import InputError
from streamgauge.tabular.originals import OriginalRows
from streamgauge.tabular.table import Table
from streamgauge.tabular.values import convert_categorical_column

type Features = dict[str, NDArray[Any]]
"""New columns by name: floats, or objects that are categories or None."""

_HOURS = [f"h{hour:02}" for hour in range(24)]
_WEEKDAYS = ["Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"]  # 1 January 1970 was a Thursday
_MONTHS = [f"m{month:02}" for month in range(1, 13)]


def compute_calendar_features(times: NDArray[np.datetime64], column: Hashable) -> Features:
    """Return the hour, weekday and month of each timestamp, as categories."""
    parts = {"hour": ("h", _HOURS), "weekday": ("D", _WEEKDAYS), "month": ("M", _MONTHS)}
    features = {}
    for name, (unit, labels) in parts.items():
        indices = times.astype(f"M8[{unit}]").astype(np.int64) % len(labels)
        categories = np.array([*labels, None], dtype=object)
        features[f"{column}_{name}"] = categories[np.where(np.isnat(times), -1, indices)]
    return features


class LagBuffer:
    """Computes lagged targets over the chunks of one stream.

    Parameters
    ----------
    lags
        A count selects that many labels, in reverse order of arrival. A sequence selects the labels
        at those row offsets, each of which is missing unless it has arrived.
    """

    def __init__(self, lags: int | Sequence[int]) -> None:
        self._lags = lags
        self._next_row = 0
        # The labels that later rows can need, and the row after which each one arrives.
        self._targets: NDArray[Any] = np.empty(0)
        self._due_rows = np.empty(0, np.int64)

    def compute_features(
        self, targets: NDArray[Any], is_observed: BoolArray, delays: IntArray | int
    ) -> Features:
        """Return the lags of the next rows. Only the targets marked ``is_observed`` ever arrive."""
        rows = self._next_row + np.arange(len(targets))
        self._next_row += len(targets)
        due_rows = rows + delays
        if isinstance(self._lags, int):
            self._append_labels(targets[is_observed], due_rows[is_observed])
            return self._select_latest(rows, self._lags)
        self._append_labels(targets, np.where(is_observed, due_rows, np.iinfo(np.int64).max))
        return self._select_offsets(rows, self._lags)

    def _append_labels(self, targets: NDArray[Any], due_rows: IntArray) -> None:
        self._targets = np.concatenate([self._targets, targets])
        self._due_rows = np.concatenate([self._due_rows, due_rows])

    def _select_latest(self, rows: IntArray, count: int) -> Features:
        self._keep_labels(np.argsort(self._due_rows, kind="stable"))
        arrived_counts = np.searchsorted(self._due_rows, rows)
        features = {
            f"latest_target_{rank}": self._take_targets(arrived_counts - rank)
            for rank in range(1, count + 1)
        }
        arrived_count = int(np.searchsorted(self._due_rows, self._next_row))
        self._keep_labels(np.arange(max(arrived_count - count, 0), len(self._targets)))
        return features

    def _select_offsets(self, rows: IntArray, offsets: Sequence[int]) -> Features:
        stored_count, features = len(self._targets), {}
        for offset in offsets:
            indices = np.maximum(rows - self._next_row + stored_count - offset, -1)
            has_arrived = self._due_rows[indices] < rows
            features[f"target_lag_{offset}"] = self._take_targets(
                np.where(has_arrived, indices, -1)
            )
        self._keep_labels(np.arange(max(stored_count - max(offsets), 0), stored_count))
        return features

    def _take_targets(self, indices: IntArray) -> NDArray[Any]:
        """Return the stored targets at ``indices``. A negative index gives a missing value."""
        missing: Any = None if self._targets.dtype == object else np.nan
        return np.append(self._targets, [missing])[np.maximum(indices, -1)]

    def _keep_labels(self, indices: IntArray) -> None:
        self._targets, self._due_rows = self._targets[indices], self._due_rows[indices]


def append_features(table: Table, features: Features) -> Table:
    """Return ``table`` with new columns, which third-party models receive too."""
    for name in features.keys() & set(table.columns):
        raise InputError(
            f"X already has a column {name!r}, which is the name of a derived feature."
        )
    columns = [
        convert_categorical_column(values.tolist()) if values.dtype == object else (values, None)
        for values in features.values()
    ]
    derived = Table.from_columns(columns, features)
    originals = None
    if table.originals is not None:
        container: Any
        if table.is_open:  # a key that is absent from a row stays absent
            pairs = zip(table.iterate_original_rows(), derived.records(), strict=True)
            container = [row | derived_row for row, derived_row in pairs]
        else:
            container = {name: table.get_original_column(name) for name in table.columns}
        originals = OriginalRows(container, range(len(table)))
    offset = table.column_count
    return Table(
        np.hstack([table.values, derived.values]),
        None if table.names is None else (*table.names, *features),
        {**table.categories, **{offset + j: labels for j, labels in derived.categories.items()}},
        units=table.units,
        is_open=table.is_open,
        has_declared_types=table.has_declared_types,
        originals=originals,
    )
