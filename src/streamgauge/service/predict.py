"""The pipeline of ``streamgauge predict``."""

import csv
import io
import sys
from collections.abc import Hashable, Iterator
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from streamgauge.data import ReadOptions
from streamgauge.data.concatenation import concatenate_tables
from streamgauge.data.reader.open_file import OpenFile
from streamgauge.errors import InputError
from streamgauge.estimators.protocol import PredictionBatch
from streamgauge.experiment.execution.stdout_redirect import redirect_stdout_to_stderr
from streamgauge.pool.fixed.pool import FixedPool
from streamgauge.pool.fixed.results import RoutedBatch
from streamgauge.pool.online.pool import Pool
from streamgauge.service.console import encode_json_lines, print_bytes, print_note
from streamgauge.service.model_options import ModelOptions
from streamgauge.service.model_reader import ModelReader, require_column
from streamgauge.service.result_formats import escape_strings
from streamgauge.service.saved_model import is_untrained, load_model
from streamgauge.tabular.table import Table

_MAX_OUTPUT_ROWS = 10_000  # in one write, which bounds the memory for many classes
_POOL_CONTEXT_ROWS = 256  # a pool routes a row by the rows before it, also in an earlier chunk

type Columns = dict[str, list[Any]]


def predict_file(
    model_path: Path,
    path: str,
    key: str | None,
    model_options: ModelOptions,
    read_options: ReadOptions,
    *,
    as_json: bool,
) -> None:
    """Print the prediction of a saved model for each row of a file, as the rows are read."""
    model = load_model(model_path, model_options)
    if is_untrained(model):
        raise InputError(f"The model in {model_path} is untrained. Run streamgauge train first.")
    file = OpenFile(path, read_options, low_latency=True)
    key = None if key is None else require_column(file, key)
    reader, writer = ModelReader(file, read_options, model, key=key), _Writer(key, as_json)

    def iterate_features() -> Iterator[Table]:
        for X, _ in reader:
            writer.pending_keys += reader.reader.verbatim_cells
            for start in range(0, len(X), _MAX_OUTPUT_ROWS):
                yield X[start : start + _MAX_OUTPUT_ROWS]

    if isinstance(model, FixedPool):
        model.progress = model._create_state()  # the file is a new stream
        for routed in model.stream(iterate_features()):
            writer.write_rows(_convert_routed_batch(routed))
    else:
        classes, context = None, list[Table]()
        for X in iterate_features():
            rows = concatenate_tables([*context, X]) if context else X
            with redirect_stdout_to_stderr():
                batch = model.predict_batch(rows)
            classes = batch.classes if classes is None else classes
            columns = _convert_batch(batch, classes or (), as_json)
            writer.write_rows({name: values[-len(X) :] for name, values in columns.items()})
            context = [rows[-_POOL_CONTEXT_ROWS:]] if isinstance(model, Pool) else []
    for note in reader.notes:
        print_note(note)


def _convert_batch(batch: PredictionBatch, classes: tuple[Hashable, ...], as_json: bool) -> Columns:
    """Return the output columns. Those of CSV are for ``classes``, as in the first batch."""
    columns: Columns = {"prediction": batch.predictions.tolist()}
    if batch.intervals is not None:
        columns["lower"], columns["upper"] = batch.intervals.T.tolist()
    if batch.classes is not None and as_json:
        names = list(map(str, batch.classes))
        columns["probabilities"] = list(map(dict, map(zip, repeat(names), batch.values.tolist())))
    elif batch.classes is not None:
        by_class = dict(zip(batch.classes, batch.values.T, strict=True))
        for label in classes:
            probabilities = by_class.get(label, np.zeros(len(batch.values)))
            columns[f"probability_{label}"] = probabilities.tolist()
    return columns


def _convert_routed_batch(batch: RoutedBatch) -> Columns:
    return {
        "prediction": batch.predictions.tolist(),
        "member": batch.members.tolist(),
        "verdict": batch.verdicts.tolist(),
    }


class _Writer:
    """Prints columns of results after their keys, or after their row indices."""

    def __init__(self, key: str | None, as_json: bool) -> None:
        self.pending_keys: list[str | None] = []
        self._key, self._as_json, self._row_count = key, as_json, 0

    def write_rows(self, columns: Columns) -> None:
        if not (row_count := len(columns["prediction"])):
            return
        if self._key in columns:
            raise InputError(f"--key {self._key!r} is also an output column. Rename it.")
        if self._key is None:
            columns = {"row": list(range(self._row_count, self._row_count + row_count)), **columns}
        else:
            columns = {self._key: self.pending_keys[:row_count], **columns}
            del self.pending_keys[:row_count]
        print_bytes(self._encode_rows(columns))
        self._row_count += row_count

    def _encode_rows(self, columns: Columns) -> bytes:
        if self._as_json:
            rows = zip(*columns.values(), strict=True)
            return encode_json_lines(dict(zip(columns, row, strict=True)) for row in rows)
        text, is_terminal = io.StringIO(), sys.stdout.isatty()
        writer = csv.writer(text, lineterminator="\n")
        if not self._row_count:
            writer.writerow(escape_strings(list(columns), is_terminal))
        escaped = (
            values if type(values[0]) is float else escape_strings(values, is_terminal)
            for values in columns.values()
        )
        writer.writerows(zip(*escaped, strict=True))
        return text.getvalue().encode(errors="backslashreplace")
