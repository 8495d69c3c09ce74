"""The division of a dataset into partitions, with the protocol applied."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamgauge.data.concatenation import concatenate_tables
from streamgauge.data.dataset import WEIGHT_KEY, Dataset, SideColumns
from streamgauge.data.parsing.values import MAX_EXACT_INTEGER
from streamgauge.evaluate.protocol import PreparedChunk, ProtocolPass, StreamProtocol
from streamgauge.tabular.sparse import SparseTable
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import LabelEncoder

type _Rows = tuple[Table, NDArray[Any], SideColumns]


def iterate_partitions(
    dataset: Dataset, partition_rows: int, protocol: StreamProtocol
) -> Iterator[PreparedChunk]:
    """Yield partitions of a fixed size, so that rounding does not depend on the file's chunks."""
    has_side_times = protocol.time_column in dataset.side_names
    delays = protocol.compute_delays(
        side if has_side_times else X for X, _, side in dataset.chunks_with_side_columns()
    )
    protocol_pass, start = ProtocolPass(protocol, dataset.task), 0
    for X, y, side in _repartition_rows(dataset, partition_rows):
        yield protocol_pass.prepare(
            X,
            _restore_integer_labels(y) if dataset.task == "classification" else y,
            side.get(WEIGHT_KEY),
            None if delays is None else delays[start : start + len(y)],
            side_columns=side,
        )
        start += len(y)


def collect_classes(dataset: Dataset) -> tuple[Hashable, ...]:
    """Return a dataset's labels in order of first appearance."""
    encoder = LabelEncoder()
    for _, y in dataset.chunks():
        encoder.encode(_restore_integer_labels(np.asarray(y)), len(y))
    return encoder.labels


def has_non_numeric_features(dataset: Dataset) -> bool:
    """Return whether any feature is text, a date or missing. A date is NaN in a table."""
    return any(
        X.categories or (X.is_open if isinstance(X, SparseTable) else np.isnan(X.values).any())
        for X, _ in dataset.chunks()
    )


def _repartition_rows(dataset: Dataset, partition_rows: int) -> Iterator[_Rows]:
    pending: list[_Rows] = []
    capacity = partition_rows
    for X, y, side in dataset.chunks_with_side_columns():
        start = 0
        while start < len(y):
            rows = slice(start, min(start + capacity, len(y)))
            pending.append((X[rows], y[rows], {name: side[name][rows] for name in side}))
            capacity, start = capacity - (rows.stop - start), rows.stop
            if not capacity:
                yield _concatenate_rows(pending)
                pending, capacity = [], partition_rows
    if pending:
        yield _concatenate_rows(pending)


def _concatenate_rows(parts: Sequence[_Rows]) -> _Rows:
    tables, targets, sides = zip(*parts, strict=True)
    side = {name: np.concatenate([part[name] for part in sides]) for name in sides[0]}
    return concatenate_tables(tables), np.concatenate(targets), side


def _restore_integer_labels(y: NDArray[Any]) -> NDArray[Any]:
    """Convert a dataset's float labels to integers, with None for a missing label."""
    if y.dtype.kind != "f":
        return y
    is_missing = np.isnan(y)
    values = np.where(is_missing, 0, y)
    if not ((np.abs(values) < MAX_EXACT_INTEGER) & (values == np.floor(values))).all():
        return y
    integers = values.astype(np.int64)
    if not is_missing.any():
        return integers
    labels = integers.astype(object)
    labels[is_missing] = None
    return labels
