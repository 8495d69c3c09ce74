"""CSV output of predictions and curves."""

import csv
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import BoolArray
from streamgauge.errors import InputError
from streamgauge.escaping import escape_csv_text
from streamgauge.estimators.protocol import PredictionBatch

_BLOCK_ROWS = 8192


@contextmanager
def open_csv(path: str | PathLike[str]) -> Iterator[TextIO]:
    """Create or replace a UTF-8 file. An operating-system error becomes an `InputError`."""
    try:
        with Path(path).open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            yield file
    except OSError as error:
        raise InputError(f"Cannot write {str(path)!r}: {error.strerror}.") from error


def write_columns(
    file: TextIO, columns: Sequence[NDArray[Any]], header: Sequence[str] | None = None
) -> None:
    """Write columns as CSV rows. NaN and None are empty cells. Text must already be escaped."""
    writer = csv.writer(file, lineterminator="\n")
    if header is not None:
        writer.writerow(map(escape_csv_text, header))
    for start in range(0, len(columns[0]), _BLOCK_ROWS):
        blocks = (column[start : start + _BLOCK_ROWS] for column in columns)
        cells = [[None if cell != cell else cell for cell in block.tolist()] for block in blocks]
        writer.writerows(zip(*cells, strict=True))


class PredictionWriter:
    """Writes consecutive batches of predictions as CSV.

    The columns are ``row``, ``target``, ``prediction`` and ``scored`` (1 or 0), followed by
    ``lower`` and ``upper`` for intervals, or by ``probability_LABEL`` for each class.

    Parameters
    ----------
    file
        A text file that was opened with ``newline=""``.
    classes
        Every class label of the stream. None for regression.
    """

    def __init__(self, file: TextIO, classes: Sequence[Hashable] | None = None) -> None:
        self._file, self._classes = file, classes or ()
        self._next_row, self._has_header = 0, False

    def write(self, batch: PredictionBatch, is_scored: BoolArray | None = None) -> None:
        """Write the next rows.

        Parameters
        ----------
        batch
            The targets and predictions.
        is_scored
            The rows that count toward the scores, if they have a target. By default all.
        """
        row_count, targets, predictions = len(batch.y_true), batch.y_true, batch.values
        extras: list[tuple[str, NDArray[Any]]] = []
        if batch.intervals is not None:
            extras += zip(("lower", "upper"), batch.intervals.T, strict=True)
        if batch.classes is not None:
            cells = np.array([*(escape_csv_text(str(label)) for label in batch.classes), None])
            targets = cells[np.nan_to_num(targets, nan=-1).astype(np.intp)]
            predictions = cells[batch.predicted_indices]
            by_label = dict(zip(batch.classes, batch.values.T, strict=True))
            zeros = np.zeros(row_count)
            extras += [(f"probability_{k}", by_label.get(k, zeros)) for k in self._classes]
        is_scored = ~np.isnan(batch.y_true) & (True if is_scored is None else is_scored)
        rows = self._next_row + np.arange(row_count)
        columns: list[NDArray[Any]] = [rows, targets, predictions, is_scored.astype(np.int8)]
        header = ["row", "target", "prediction", "scored", *(name for name, _ in extras)]
        columns += [values for _, values in extras]
        write_columns(self._file, columns, None if self._has_header else header)
        self._next_row, self._has_header = self._next_row + row_count, True
