"""The reference of ``streamgauge performance``: a file of its own, or the first rows of the log."""

from collections import Counter
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from streamgauge.data import Reader, ReadOptions, find_column
from streamgauge.data.concatenation import concatenate_tables
from streamgauge.data.reader.open_file import OpenFile
from streamgauge.data.reader.reference import iterate_time_columns
from streamgauge.data.reader.times import mask_missing_times
from streamgauge.data.reader.whole_file import remove_empty_columns
from streamgauge.data.task import infer_task
from streamgauge.errors import InputError, create_unknown_name_error, format_names
from streamgauge.service.log_columns import LogColumns
from streamgauge.tabular.key_columns import infer_optional_times
from streamgauge.tabular.table import Table
from streamgauge.tabular.timestamps import TimeColumn, is_evident_time

# By default, the reference is this part of a log, and has at most this many rows.
LOG_DIVISOR, MAX_DEFAULT_ROWS = 4, 5000
_MAX_ORDER_SAMPLE = 500


class LogReference(NamedTuple):
    """The reference's rows, their columns with the file's names, any times, and the notes."""

    table: Table
    columns: LogColumns
    times: TimeColumn | None
    notes: list[str]

    def create_feed_template(self) -> Table:
        """Return a table without rows that has the columns and any times of a feed."""
        times = self.times and self.times._replace(values=self.times.values[:0])
        return self.columns.create_feed_template(self.table)[:0].replace(times=times)


def read_reference(
    path: Path,
    columns: LogColumns,
    options: ReadOptions,
    *,
    has_label_file: bool,
    max_rows: int | None,
) -> LogReference:
    """Read at most ``max_rows`` rows. With a label file, the target column is optional."""
    with closing(OpenFile(path, options)) as file:
        columns = _resolve_names(file, columns, has_label_file)
        roles = [columns.target, columns.prediction, *columns.probabilities]
        key = columns.key and find_column(columns.key, file.names)
        if repeated := [name for name, count in Counter([*roles, key]).items() if count > 1]:
            raise InputError(
                f"Column {format_names(repeated)} is given more than once in --target, "
                "--prediction, --probability and --key."
            )
        time_name, keys = _find_time_column(file, options, roles, key), [key] if key else []
        reader = Reader(
            file, options, features=True, keep=roles + keys, text=keys, verbatim=time_name
        )
        chunks, time_cells = [], []
        for chunk in reader:
            chunks.append(chunk)
            time_cells += mask_missing_times(reader.verbatim_cells, options)
            if max_rows is not None and reader.rows >= max_rows:
                break
    table, notes = remove_empty_columns(reader, concatenate_tables(chunks), roles + keys)
    required = roles[1:] if has_label_file else roles
    if absent := [name for name in required if name not in table.columns]:
        raise InputError(f"Column {format_names(absent)} of the reference is dropped or empty.")
    columns = replace(
        columns,
        features=tuple(name for name in table.columns if name not in roles + keys),
        has_text_classes=any(table.columns[j] in roles[:2] for j in table.categories),
    )
    times = (
        None
        if time_name is None
        else infer_optional_times(time_name, time_cells, options.day_first)
    )
    return LogReference(_select_first_rows(table, max_rows), columns, times, list(notes))


def read_log_head(
    path: Path,
    columns: LogColumns,
    options: ReadOptions,
    *,
    has_label_file: bool,
    max_rows: int | None,
) -> LogReference:
    """Read the first rows of a log as its reference."""
    if str(path) == "-" or (path.exists() and not path.is_file()):
        raise InputError("Without FEED, REFERENCE is read twice, so it must be a regular file.")
    reference = read_reference(
        path,
        columns,
        options,
        has_label_file=has_label_file,
        max_rows=max_rows or LOG_DIVISOR * MAX_DEFAULT_ROWS,
    )
    table = _select_first_rows(reference.table, max_rows or len(reference.table) // LOG_DIVISOR)
    note = (
        f"The reference is the first {len(table):,} rows (--reference-rows overrides). The later "
        "rows are numbered from 0."
    )
    return reference._replace(table=table, notes=[*reference.notes, note])


def select_logged_features(
    reference: LogReference, feed: Path, options: ReadOptions
) -> LogReference:
    """Return ``reference`` without features if the file ``feed`` has a header and none of them."""
    columns, names = reference.columns, []
    if columns.features and feed.is_file():
        with suppress(InputError), closing(OpenFile(feed, options)) as file:
            names = file.names
    if not find_column(columns.prediction, names) or any(
        find_column(name, names) for name in columns.features
    ):
        return reference
    note = "The feed has none of the reference's features, so estimates use only the predictions."
    return reference._replace(columns=replace(columns, features=()), notes=[*reference.notes, note])


def check_time_order(times: TimeColumn, window: int) -> None:
    """Reject rows whose order is far from that of their times. Within a window, any is accepted."""
    seconds = times.values[~np.isnan(times.values[:, 0]), 0]
    indices = np.arange(0, len(seconds), len(seconds) // _MAX_ORDER_SAMPLE + 1)
    first, second = (indices[side] for side in np.triu_indices(len(indices), 1))
    signs = np.sign(seconds[second] - seconds[first])
    if len(seconds) >= 30 and (signs < 0).sum() > 0.9 * np.count_nonzero(signs):
        problem = f"is sorted by {times.format.name!r} with the newest row first. Reverse it"
    elif (distant := signs[second - first >= window]).size and (distant < 0).mean() > 0.1:
        problem = f"is not in the order of {times.format.name!r}. Sort it by that column"
    else:
        return
    raise InputError(
        f"The log {problem} or, if that is not the time of the prediction, pass the column to "
        "--drop."
    )


def infer_metric(reference: LogReference, labels: Iterable[Any]) -> str:
    """Return the default metric for the task. A missing label is None."""
    columns = reference.columns
    if columns.has_text_classes or columns.probabilities:
        return "accuracy"
    counts = Counter(label for label in labels if label is not None)
    if not (np.nan_to_num(reference.table.column(columns.prediction)) % 1).any():
        task, _ = infer_task(columns.target, counts, is_text=False, given=None)
        return "accuracy" if task == "classification" else "mae"
    if len(counts) == 2:
        raise InputError(
            f"The target {columns.target!r} is binary, but {columns.prediction!r} has "
            "fractions. Pass the predicted class to --prediction and its probability to "
            "--probability, or pass --metric mse to score the probability itself."
        )
    return "mae"


def _find_time_column(
    file: OpenFile, options: ReadOptions, roles: list[str], key: str | None
) -> str | None:
    """Return a column of times, preferably a sorted one. A numeric key may only resemble one."""
    is_sorted = {
        name: is_evident_time(cells) or is_evident_time(cells[::-1])
        for name, cells in iterate_time_columns(file, options)
        if name not in roles and not (name == key and cells[0].isdecimal())
    }
    return max(is_sorted, key=is_sorted.__getitem__, default=None)


def _select_first_rows(table: Table, row_count: int | None) -> Table:
    """Also remove the later rows' categories, so that a checkpoint matches a log that has grown."""
    head, categories = table[:row_count], {}
    for j, strings in head.categories.items():
        used = set(head.column(head.columns[j]).tolist())
        categories[j] = strings[
            : max((k + 1 for k, s in enumerate(strings) if s in used), default=0)
        ]
    return head.replace(categories=categories)


def _resolve_names(file: OpenFile, columns: LogColumns, has_label_file: bool) -> LogColumns:
    def resolve_name(name: str, is_optional: bool = False) -> str:
        if (match := find_column(name, file.names)) is None and not is_optional:
            raise create_unknown_name_error("column", name, file.names)
        return match or name

    can_join = has_label_file and bool(find_column(columns.key or "", file.names))
    with file.add_error_context():
        return replace(
            columns,
            target=resolve_name(columns.target, can_join),
            prediction=resolve_name(columns.prediction),
            probabilities=tuple(map(resolve_name, columns.probabilities)),
        )
