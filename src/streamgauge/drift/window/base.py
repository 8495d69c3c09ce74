"""The base class of detectors that test consecutive windows against a reference."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.drift.event import Event
from streamgauge.drift.index_columns import ColumnFilter, describe_index_columns, find_index_columns
from streamgauge.errors import InputError, check_count
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.schema import Schema

_BATCH_ROWS = 4096  # small enough for the scores of a batch to stay in the CPU cache


class WindowDetector(ABC):
    """Splits a feed into non-overlapping windows, independently of how its rows are batched.

    Parameters
    ----------
    window
        The number of rows in a window.
    min_window
        The smallest valid ``window``.
    ignore
        The columns to exclude. None excludes timestamps, counters and identifiers.

    Attributes
    ----------
    rows
        The number of feed rows processed.
    pending
        The number of rows in the incomplete window, which has not been tested yet.
    drift_detected
        Whether the latest row raised an event.
    columns
        The monitored columns.
    notes
        Messages about columns that were excluded as timestamps, counters or identifiers.
    """

    def __init__(self, window: int, min_window: int, ignore: Iterable[Hashable] | None) -> None:
        self.window = check_count("window", window, min_window)
        self.ignore = (
            None if ignore is None else (ignore,) if isinstance(ignore, str) else (*ignore,)
        )
        self.notes: tuple[str, ...] = ()
        self.schema: Schema | None = None
        self.rows = self.pending = 0
        self.drift_detected = False
        self._buffer: FloatArray = np.empty((0, 0))

    def fit(self, reference: Any) -> Self:
        """Fit the detector on reference data, and reset the feed to row 0.

        Parameters
        ----------
        reference
            Rows without drift, in time order: an array, a data frame or a list of dicts.

        Returns
        -------
        self
            The fitted detector.
        """
        table = as_table(reference)
        schema = Schema(table)
        rows = schema.encode(table)
        if self.ignore is None:
            ignored = find_index_columns(rows, schema.category_codes)
        else:
            ignored = [table.get_column_index(column) for column in self.ignore]
        column_filter = ColumnFilter(schema.column_count, schema.category_codes, ignored)
        columns = tuple(schema.columns[j] for j in column_filter.included)
        self._fit_reference(column_filter.select_columns(rows), columns, column_filter.categorical)
        self.schema, self.columns, self._column_filter = schema, columns, column_filter
        self.notes = ()
        if self.ignore is None and column_filter.ignored:
            self.notes = (describe_index_columns([schema.columns[j] for j in ignored]),)
        self.rows, self.pending, self.drift_detected = 0, 0, False
        self._buffer = np.zeros((self.window, schema.column_count))
        return self

    def update(self, x: Any) -> Event | None:
        """Process one row.

        Parameters
        ----------
        x
            A dict or a one-dimensional array with the columns of the reference.

        Returns
        -------
        Event or None
            The event that the row raised, if any. Only the last row of a window can raise one.
        """
        self._buffer[self.pending] = self._require_schema().encode_row(x)
        self.rows += 1
        self.pending = (self.pending + 1) % self.window
        self.drift_detected = False
        if self.pending:
            return None
        events = self._process_windows(self._buffer)
        self.drift_detected = bool(events)
        return events[0] if events else None

    def update_many(self, X: Any) -> list[Event]:
        """Process rows in order, as repeated calls to `update` would.

        Parameters
        ----------
        X
            An array, a data frame or a list of dicts with the columns of the reference.

        Returns
        -------
        list of Event
            The events that the rows raised.
        """
        schema = self._require_schema()
        if isinstance(X, list | tuple) and not X:
            return []
        remaining, events = schema.encode(X), []
        batch_size = self.window * max(1, _BATCH_ROWS // self.window)
        while len(remaining):
            if self.pending or len(remaining) < self.window:
                count = min(len(remaining), self.window - self.pending)
                self._buffer[self.pending : self.pending + count] = remaining[:count]
                self.pending = (self.pending + count) % self.window
                complete_windows = remaining[:0] if self.pending else self._buffer
            else:
                count = min(batch_size, len(remaining) - len(remaining) % self.window)
                complete_windows = remaining[:count]
            self.rows += count
            remaining = remaining[count:]
            if len(complete_windows):
                events += self._process_windows(complete_windows)
            self.drift_detected = bool(events) and events[-1].row == self.rows - 1
        return events

    @property
    @abstractmethod
    def changed(self) -> tuple[Hashable, ...]:
        """The columns in which the latest window differs from the reference."""

    @abstractmethod
    def _fit_reference(
        self, reference: FloatArray, columns: tuple[Hashable, ...], categorical: list[int]
    ) -> None:
        """Fit on the monitored columns of the reference. An error must leave ``self`` unchanged."""

    @abstractmethod
    def _detect_events(self, rows: FloatArray, first_row: int) -> list[Event]:
        """Test complete windows that start at feed row ``first_row``. Keep no view of ``rows``."""

    def _process_windows(self, rows: FloatArray) -> list[Event]:
        """Return the events of complete windows that end at the latest row."""
        return self._detect_events(self._column_filter.select_columns(rows), self.rows - len(rows))

    def _require_schema(self) -> Schema:
        if self.schema is None:
            raise InputError(f"{type(self).__name__} is not fitted. Call fit(reference) first.")
        return self.schema

    def _encode_monitored_columns(self, X: Any) -> FloatArray:
        rows = self._require_schema().encode(X)
        return self._column_filter.select_columns(rows)
