"""Inference of the columns that contain the dataset names, model names, scores, steps and runs."""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from streamgauge.errors import InputError, create_unknown_name_error, format_names
from streamgauge.stats.score_table.markers import create_text_error, resembles_score
from streamgauge.stats.score_table.metadata_columns import (
    find_metadata_columns,
    has_metadata_name,
    is_integer_valued,
)
from streamgauge.tabular.column_names import filter_names, normalize_name
from streamgauge.tabular.table import Table

# Patterns of conventional names, matched after `normalize_name`.
_DATASET_NAMES = r"(data(sets?)?|problem|task|stream|benchmark|instance)(name|id)?"
_MODEL_NAMES = (
    r"(model|learner|algorithm|algo|method|classifier|regressor|estimator|system)s?(name|id)?"
)
_INDEX_NAMES = r"|index|unnamed0"
_IDENTIFIER_NAMES = r"id|name|no|year|month|week|day|subject|participant|patient|site|station"
_STEP_NAMES = (
    r"(time|global|train)?steps?|epochs?|iter(ations?)?|checkpoint|t|round|n?(samples|rows)seen"
)
_REPEAT_NAMES = (
    r"(cv|random)?(seed|fold|run|rep|repeat|repetition|replicate|trial|split)(id|no|number)?"
    r"|randomstate"
)
_METRIC_NAMES = r"(metric|measure)(name)?"
_SPLIT_NAMES = r"(train(ing)?|val(id(ation)?)?|dev|eval|test(ing)?|holdout)(set)?"


class ColumnOptions(NamedTuple):
    """The user's options for columns and cells. See `streamgauge.rank`."""

    dataset: Hashable | None = None
    model: Hashable | None = None
    score: Hashable | None = None
    step: Hashable | None = None
    repeats: tuple[Hashable, ...] = ()
    keep: tuple[Hashable, ...] = ()
    missing: tuple[Hashable, ...] = ()


class ColumnRoles(NamedTuple):
    """The resolved columns. A long table has a dataset, a model and exactly one score column."""

    dataset: Hashable | None
    model: Hashable | None
    scores: list[Hashable]
    step: Hashable | None
    repeats: list[Hashable]


def infer_column_roles(table: Table, options: ColumnOptions) -> ColumnRoles:
    """Infer the roles that ``options`` does not set. Raise `InputError` if they are ambiguous."""
    dataset, model, score, step = (
        None if name is None else _resolve_column(table, name)
        for name in (options.dataset, options.model, options.score, options.step)
    )
    repeats = [_resolve_column(table, name) for name in options.repeats]
    explicit = [column for column in (dataset, model, score, step, *repeats) if column is not None]
    if len(set(explicit)) < len(explicit):
        raise InputError(
            "dataset, model, score, step and repeat must be different columns, "
            f"not {format_names(explicit)}."
        )
    categorical = [
        column
        for j, column in enumerate(table.columns)
        if j in table.categories and column not in explicit
    ]
    keep = {normalize_name(name) for name in options.keep}
    confirmed_scores = [
        column
        for column in table.columns
        if normalize_name(column) in keep and column not in (*explicit, *categorical)
    ]
    unassigned = [c for c in table.columns if c not in (*explicit, *confirmed_scores)]
    _check_single_metric(table, categorical)

    def find_key_columns(pattern: str, columns: Sequence[Hashable]) -> list[Hashable]:
        # A model can be named ITER or Benchmark, but its scores are mostly unique non-integers.
        return [
            column
            for column in filter_names(pattern, columns)
            if column in categorical
            or is_integer_valued(table.column(column))
            or (
                dataset is not None
                and (
                    model is not None
                    or (_has_duplicates(table, dataset) and has_low_cardinality(table, column))
                )
            )
        ]

    if dataset is None:
        candidates = filter_names("dataset", unassigned)
        candidates = candidates or find_key_columns(_DATASET_NAMES, unassigned)
        dataset = _select_single_column(candidates, "--dataset")
    if model is None:
        is_stacked = score is not None or (dataset is not None and _has_duplicates(table, dataset))
        candidates = [
            c for c in unassigned if c in categorical or (is_stacked and _has_duplicates(table, c))
        ]
        model = _select_single_column(filter_names(_MODEL_NAMES, candidates), "--model")
    if step is None:
        # In a wide table, "T" is more likely a model than a step.
        candidates = [
            column
            for column in find_key_columns(_STEP_NAMES, unassigned)
            if model is not None or len(str(column)) > 1
        ]
        step = _select_single_column(candidates, "--step")
    repeats += [
        column
        for column in find_key_columns(_REPEAT_NAMES, unassigned)
        if not has_split_names(table, column)
    ]
    remaining = [c for c in unassigned if c not in (dataset, model, step, *repeats)]
    # "column 1" is the default name for an empty header field, which pandas writes for its index.
    # If "column 2" exists too, the file has no header and the first column may be a model.
    has_no_header = bool(filter_names("column2", remaining))
    identifiers = filter_names(_INDEX_NAMES + ("" if has_no_header else "|column1"), remaining)
    identifiers += find_key_columns(_IDENTIFIER_NAMES, remaining)
    text_columns = [column for column in remaining if column in categorical]
    is_long = dataset is not None and model is not None
    if dataset is None and model is None and score is None:
        candidates = [c for c in text_columns if c in identifiers or _has_names(table, c)]
        candidates = candidates or identifiers
        if candidates and not _has_duplicates(table, candidates[0]):
            candidates = candidates[:1]  # a unique key, so the table is wide
        dataset = _select_single_column(
            candidates, "--dataset, and for a long table --model and --score"
        )
    if not is_long and score is None:
        _check_no_scores_in_text(
            table, [c for c in text_columns if c not in (dataset, *identifiers)]
        )
    numeric = [c for c in remaining if c not in (dataset, *categorical, *identifiers)]
    metadata = find_metadata_columns(table, numeric, is_long, confirmed_scores)
    selected = {*numeric, *confirmed_scores} - set(metadata)
    scores = [column for column in table.columns if column in selected]

    if is_long:
        scores = [column for column in scores if np.isfinite(table.column(column)).any()]
        # A column of scores with invalid cells is text. Selecting it gives the precise error.
        scores += [c for c in text_columns if not (_has_names(table, c) or has_metadata_name(c))]
        scores = filter_names("scores?", scores) or scores
        if score is None and len(scores) != 1:
            raise InputError(
                "Cannot infer the score column. Set --score to one of "
                f"{format_names(scores or table.columns)}."
            )
        return ColumnRoles(dataset, model, scores if score is None else [score], step, repeats)
    if score is not None or (model is not None and (text_columns or len(scores) < 2)):
        raise InputError(
            "A long table requires --dataset, --model and --score. "
            f"Its columns are {format_names(table.columns)}."
        )
    unexpected = [column for column in text_columns if column not in (dataset, *identifiers)]
    if unexpected and dataset is not None and _has_duplicates(table, dataset):
        raise InputError(
            f"Column {format_names(unexpected)} contains text, not scores. Exclude it with --drop "
            "or, for a long table, set --model and --score."
        )
    if dataset is None and model is None:
        _check_rows_are_datasets(repeats if step is None else [step])
        if scores and scores[0] not in confirmed_scores:
            _check_no_identifier_column(table, scores)
            _check_no_numeric_model_names(table, scores)
    return ColumnRoles(dataset, model, scores, step, repeats)


def has_low_cardinality(table: Table, column: Hashable) -> bool:
    """Return whether a column, like a seed, has at most half as many unique values as rows."""
    return 2 * _count_unique(table, column) <= len(table)


def has_split_names(table: Table, column: Hashable) -> bool:
    """Return whether a column contains several names of data splits, such as 'val' and 'test'."""
    return len(filter_names(_SPLIT_NAMES, get_categories(table, column))) > 1


def get_categories(table: Table, column: Hashable) -> Sequence[str]:
    """Return the categories of a column; an empty sequence if it is numeric."""
    return table.categories.get(table.get_column_index(column), ())


def _check_no_scores_in_text(table: Table, text_columns: list[Hashable]) -> None:
    """Reject a text column with any cell such as '0.81*', whose model would be excluded."""
    for column in text_columns:
        categories = get_categories(table, column)
        if any(map(resembles_score, categories)) and not has_metadata_name(column):
            hint = " If it contains the dataset names, pass it to --dataset."
            raise create_text_error(column, categories, hint)


def _has_names(table: Table, column: Hashable) -> bool:
    """Return whether a text column contains names, as opposed to scores with invalid cells.

    Names can start with digits, as '20news' does, but fewer than half resemble scores.
    """
    labels = get_categories(table, column)
    scores = [
        text for text in labels if resembles_score(text) and not re.fullmatch(r"\d+\w*", text)
    ]
    return 2 * len(scores) < len(labels)


def _check_single_metric(table: Table, text_columns: list[Hashable]) -> None:
    """Reject rows of several metrics, or of training and test scores, which are not repeats."""
    for column in text_columns:
        categories = get_categories(table, column)
        if len(categories) > 1 and (
            filter_names(_METRIC_NAMES, [column]) or filter_names("train(ing)?", categories)
        ):
            raise InputError(
                f"Column {column!r} mixes {format_names(categories)}. "
                "Filter the table to one of these values."
            )


def _check_rows_are_datasets(run_columns: list[Hashable]) -> None:
    """Reject a table without dataset names whose rows are folds, seeds or steps."""
    if run_columns:
        raise InputError(
            f"The rows differ in {run_columns[0]!r}, but folds, seeds and steps are not datasets. "
            "Set --dataset to the column of dataset names."
        )


def _check_no_identifier_column(table: Table, scores: list[Hashable]) -> None:
    """Reject a table without dataset names whose first score column resembles identifiers."""
    if table.names is None or len(scores) < 3 or len(table) < 4:
        return
    values = table.select(scores).values
    first, others = values[:, 0], values[:, 1:]
    if not is_integer_valued(first) or _has_duplicates(table, scores[0]):
        return
    is_counter = (np.diff(first) > 0).all() and first[0] > others.max()
    if any(map(is_integer_valued, others.T)) and not is_counter:
        return
    # Scores can order the datasets as another model's scores do; identifiers rarely do.
    if not (np.argsort(others, axis=0) == np.argsort(first)[:, None]).all(axis=0).any():
        raise InputError(
            f"Column {scores[0]!r} appears to contain dataset identifiers, not scores. Pass it to "
            "--dataset or, if it is a model, to --keep."
        )


def _check_no_numeric_model_names(table: Table, scores: list[Hashable]) -> None:
    """Reject a first column such as 'model' with values such as 3.1, outside the scores' range."""
    if len(scores) < 3 or not filter_names(_MODEL_NAMES + "|version", scores[:1]):
        return
    first, others = table.column(scores[0]), table.select(scores[1:]).values
    if not ((first.min() <= others) & (others <= first.max())).any():
        raise InputError(
            f"Column {scores[0]!r} appears to contain model names, not scores. Pass it to --model "
            "or, if it is a model, to --keep."
        )


def _count_unique(table: Table, column: Hashable) -> int:
    return len(np.unique(table.values[:, table.get_column_index(column)]))


def _has_duplicates(table: Table, column: Hashable) -> bool:
    return _count_unique(table, column) < len(table)


def _select_single_column(candidates: list[Hashable], option: str) -> Hashable | None:
    """Return the only candidate, or None. If there are several, ask the user for ``option``."""
    if len(candidates) > 1:
        raise InputError(f"Columns {format_names(candidates)} are ambiguous. Set {option}.")
    return candidates[0] if candidates else None


def _resolve_column(table: Table, name: Hashable) -> Hashable:
    """Return the column that equals ``name``, or the only one that does after normalization."""
    if name in table.columns:
        return name
    matches = filter_names(re.escape(normalize_name(name)), table.columns)
    if len(matches) != 1:
        raise create_unknown_name_error("column", name, table.columns)
    return matches[0]
