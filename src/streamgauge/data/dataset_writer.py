"""Hashing and spooling of a file's chunks, concurrently with the parsing of the next one."""

from collections.abc import Collection, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

import numpy as np

from streamgauge.data.side_columns import SideColumns
from streamgauge.data.spool import Spool
from streamgauge.data.summary import DatasetSummary
from streamgauge.data.table_operations import select_columns
from streamgauge.tabular.table import Table

_MIN_CONCURRENT_CELLS = 1 << 14  # a smaller chunk is stored faster than a thread starts


class DatasetWriter:
    """Splits chunks into features and ``target``, and stores them on another thread.

    The attributes are complete when the ``with`` block ends.

    Attributes
    ----------
    spool, side_spool
        The features and targets of each chunk, and its row count and side columns.
    summary
        The hashes and target counts.
    side_dtypes
        The final type of each side column.
    features, targets
        The last chunk.
    """

    features: Table
    targets: Table

    def __init__(self, target: str, non_features: Collection[Hashable]) -> None:
        self.spool, self.side_spool = Spool[tuple[Table, Table]](), Spool[tuple[int, SideColumns]]()
        self.summary, self.side_dtypes = DatasetSummary(), dict[str, np.dtype[Any]]()
        self._target, self._non_features = target, non_features
        self._executor = ThreadPoolExecutor(1)
        self._pending: Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        self._executor.shutdown()
        if self._pending and error_type is None:
            self._pending.result()

    def append(self, chunk: Table, side: SideColumns) -> None:
        """Wait until the previous chunk is stored, which bounds memory, and submit ``chunk``."""
        if self._pending:
            self._pending.result()
        if len(chunk) * chunk.column_count < _MIN_CONCURRENT_CELLS:
            self._store_chunk(chunk, side)
        else:
            self._pending = self._executor.submit(self._store_chunk, chunk, side)

    def _store_chunk(self, chunk: Table, side: SideColumns) -> None:
        for key, vector in side.items():  # a chunk with only missing values has floats
            if self.side_dtypes.get(key, np.float64) == np.float64:
                self.side_dtypes[key] = vector.dtype
        chunk = chunk.replace(originals=None)
        names = [name for name in chunk.columns if name not in self._non_features]
        column = chunk.select([self._target])
        self.features = select_columns(chunk, names)
        self.targets = Table(column.values, column.names, column.categories)
        self.summary.update(self.features, self.targets, side)
        self.spool.append((self.features, self.targets))
        self.side_spool.append((len(chunk), side))
