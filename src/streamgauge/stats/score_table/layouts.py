"""Conversion of wide tables, long tables and nested dicts to `ScoreEntries`."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.errors import InputError, create_unknown_name_error, format_names
from streamgauge.stats.score_table.column_roles import (
    ColumnOptions,
    ColumnRoles,
    get_categories,
    has_low_cardinality,
    has_split_names,
    infer_column_roles,
)
from streamgauge.stats.score_table.containers import (
    check_unique_names,
    convert_to_table,
    is_nested_mapping,
)
from streamgauge.stats.score_table.entries import ScoreEntries
from streamgauge.stats.score_table.markers import create_text_error, parse_markers, parse_numbers
from streamgauge.stats.score_table.metadata_columns import (
    describe_ambiguous_columns,
    is_integer_valued,
)
from streamgauge.stats.score_table.repeats import (
    check_repeat_labels,
    check_repeat_numbers,
    has_unlabeled_repeats,
)
from streamgauge.tabular.column_names import filter_names, normalize_name
from streamgauge.tabular.table import Table
from streamgauge.tabular.values import convert_categorical_column


def extract_entries(
    scores: Any, options: ColumnOptions, failed_score: float
) -> tuple[ScoreEntries, set[str]]:
    """Return the entries of any input of `rank`, and the names that must not be excluded.

    A failed run, such as ``"OOM"``, gets ``failed_score``.
    """
    table, failure_markers = parse_markers(convert_to_table(scores), options.missing, failed_score)
    # A nested dict states which names are datasets and which are models, so nothing is inferred.
    is_explicit = (
        is_nested_mapping(scores) and options._replace(keep=(), missing=()) == ColumnOptions()
    )
    if is_explicit:
        roles = ColumnRoles("dataset", None, [*table.columns[:-1]], None, [])
    else:
        roles = infer_column_roles(table, options)
    run_ids = np.zeros(len(table), dtype=np.int64)
    if roles.repeats:
        run_values = np.nan_to_num(table.select(roles.repeats).values)
        run_ids = np.unique(run_values, axis=0, return_inverse=True)[1].ravel()
    if roles.dataset is None or roles.model is None:
        entries = _extract_wide_entries(table, roles, run_ids)
    else:
        entries = _extract_long_entries(table, roles, run_ids)
    if roles.step is not None:
        steps = _get_numeric_column(table, roles.step)
        if (invalid_rows := np.flatnonzero(~np.isfinite(steps))).size:
            raise InputError(
                f"Step column {roles.step!r} must be finite, but is {steps[invalid_rows[0]]} "
                f"in row {invalid_rows[0] + 1}."
            )
        entries = replace(entries, steps=steps.repeat(len(roles.scores)), step_column=roles.step)
    for column in (roles.dataset, roles.model) if roles.step is None else ():
        if column is not None:
            _check_names_not_merged(table, column, entries)
    if roles.model is None:
        units = {
            str(column): table.units[column] for column in roles.scores if column in table.units
        }
        entries = replace(entries, units=units)
    is_missing = np.isin(entries.scores, parse_numbers(options.missing))
    notes = [*entries.notes]
    if markers := sorted({m for column in roles.scores for m in failure_markers.get(column, ())}):
        notes.append(f"Read as failed runs: {format_names(markers)}.")
    confirmed_names = _resolve_kept_names(table, entries, options.keep)
    if is_explicit:
        confirmed_names = {*entries.datasets, *entries.models}
    else:
        unconfirmed = [column for column in roles.scores if str(column) not in confirmed_names]
        notes += describe_ambiguous_columns(table, unconfirmed)
    values = np.where(is_missing, np.nan, entries.scores)
    return replace(entries, scores=values, notes=tuple(notes)), confirmed_names


def _resolve_kept_names(table: Table, entries: ScoreEntries, keep: Sequence[Hashable]) -> set[str]:
    """Return the models and datasets in ``keep``, which can also list columns and scores."""
    if not keep:
        return set()
    names = (*entries.datasets, *entries.models)
    known = set(map(normalize_name, (*names, *table.columns)))
    for name in keep:
        if normalize_name(name) not in known and not parse_numbers([name]):
            raise create_unknown_name_error("model or dataset", name, names)
    normalized = set(map(normalize_name, keep))
    return {name for name in names if normalize_name(name) in normalized}


def _extract_long_entries(table: Table, roles: ColumnRoles, run_ids: IntArray) -> ScoreEntries:
    """Convert a table with one score per row."""
    datasets, dataset_indices = _factorize_column(table, roles.dataset)
    models, model_indices = _factorize_column(table, roles.model)
    keys = dataset_indices * len(models) + model_indices
    scores = _get_numeric_column(table, roles.scores[0])
    assigned = (roles.dataset, roles.model, roles.step, *roles.scores, *roles.repeats)
    # Such a column may be a step, a hyperparameter or the name of a metric.
    varying_columns = tuple(
        column
        for column in table.columns
        if column not in assigned
        and has_low_cardinality(table, column)
        and _varies_within_groups(table, column, keys)
    )
    steps = np.zeros(len(table)) if roles.step is None else _get_numeric_column(table, roles.step)
    for column in varying_columns:
        points = np.column_stack([keys, run_ids, steps])
        point_ids = np.unique(points, axis=0, return_inverse=True)[1].ravel()
        if has_split_names(table, column) or _varies_within_groups(table, column, point_ids):
            if categories := get_categories(table, column):
                check_repeat_labels(column, categories)
            else:
                check_repeat_numbers(column, table.column(column), keys, bool(roles.repeats))
    for column in filter_names("units?", table.columns):
        if column not in assigned and _varies_within_groups(table, column, dataset_indices):
            raise InputError(
                f"Column {column!r} gives several units for one dataset. Convert the scores to one "
                "unit or, if the column does not contain units, exclude it with --drop."
            )
    return ScoreEntries(datasets, models, keys, scores, run_ids, varying_columns=varying_columns)


def _varies_within_groups(table: Table, column: Hashable, groups: IntArray) -> bool:
    _, first_rows, inverse = np.unique(groups, return_index=True, return_inverse=True)
    values = table.values[:, table.get_column_index(column)]
    return not np.array_equal(values, values[first_rows[inverse]], equal_nan=True)


def _extract_wide_entries(table: Table, roles: ColumnRoles, run_ids: IntArray) -> ScoreEntries:
    """Convert a table with one column per model or, if it is transposed, per dataset."""
    is_transposed = roles.model is not None
    key_column = roles.model if is_transposed else roles.dataset
    if key_column is None:
        row_names, i = tuple(f"row {n + 1}" for n in range(len(table))), np.arange(len(table))
    else:
        row_names, i = _factorize_column(table, key_column)
    assigned = [key_column, *roles.scores]
    if len(row_names) < len(table):
        assigned += [roles.step, *roles.repeats]
    notes: tuple[str, ...] = ()
    if excluded := [column for column in table.columns if column not in assigned]:
        notes = (f"Excluded as metadata: {format_names(excluded)} (--keep overrides).",)
    column_names, j = check_unique_names(roles.scores), np.arange(len(roles.scores))
    if is_transposed:
        datasets, models, keys = column_names, row_names, j * len(row_names) + i[:, None]
    else:
        datasets, models, keys = row_names, column_names, i[:, None] * len(column_names) + j
    scores = np.ravel([_get_numeric_column(table, column) for column in roles.scores], order="F")
    return ScoreEntries(datasets, models, keys.ravel(), scores, run_ids.repeat(len(j)), notes)


def _factorize_column(table: Table, column: Hashable) -> tuple[tuple[str, ...], IntArray]:
    """Return the unique names in a key column, and each row's index into them.

    Names are the caller's own values as text, so that '3.1' and '3.10' are distinct.
    """
    indices, names = convert_categorical_column(table.get_original_column(column))
    if (missing_rows := np.flatnonzero(np.isnan(indices))).size:
        raise InputError(
            f"Column {column!r} has a missing value in row {missing_rows[0] + 1}. Fill it in or, "
            "if the file uses a name such as NA there, pass --keep NA."
        )
    return names or (), indices.astype(np.int64)


def _check_names_not_merged(table: Table, column: Hashable, entries: ScoreEntries) -> None:
    """Reject float names of which one has extra rows, as if '3.1' and '3.10' had been parsed."""
    if get_categories(table, column) or is_integer_valued(table.column(column)):
        return
    names, counts = np.unique(table.column(column), return_counts=True)
    is_float = isinstance(table[:1].get_original_column(column)[0], float)
    if is_float and counts.max() > counts.min() and has_unlabeled_repeats(entries):
        raise InputError(
            f"Column {column!r} contains numbers, and {names[counts.argmax()]:g} has more rows "
            "than others, as if names such as '3.1' and '3.10' had been merged. Read the column "
            "as text (dtype=str in pandas, categories= in ReadOptions)."
        )


def _get_numeric_column(table: Table, column: Hashable) -> FloatArray:
    if categories := get_categories(table, column):
        raise create_text_error(column, categories)
    return table.column(column)
