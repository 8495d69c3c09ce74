"""Reading the training sets of a fixed pool. The first file defines the columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamgauge.data import ReadOptions, find_column, read_table
from streamgauge.data.parsing.values import format_cell
from streamgauge.errors import InputError, create_unknown_name_error
from streamgauge.pool.fixed.training import infer_concepts_task
from streamgauge.service.class_labels import CANONICAL_INTEGER, map_labels
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import Task


@dataclass(frozen=True, eq=False)
class ConceptData:
    """The ``(X, y)`` of each concept by name. ``template`` has the columns that a feed needs."""

    training_sets: dict[str, tuple[Table, NDArray[Any]]]
    task: Task
    template: Table
    notes: tuple[str, ...]


def read_concepts(
    specs: Iterable[str], target: str, options: ReadOptions, task: Task | None = None
) -> ConceptData:
    """Read the file of each ``NAME=FILE`` in ``specs``. If ``task`` is None, it is inferred."""
    paths = parse_named_paths(specs, "--concept")
    first_path, *other_paths = paths.values()
    first, first_notes = read_table(first_path, options, features=True, keep=[target])
    column = find_column(target, [str(name) for name in first.columns])
    if column is None:
        error = create_unknown_name_error("column", target, first.columns)
        raise InputError(f"{first_path}: {error}")
    features = [name for name in first.columns if name != column]
    if not features:
        message = f"{first_path} has no feature column besides the target {column!r}."
        raise InputError(" ".join([message, *first_notes]))
    # The same columns, with the target read as text.
    text_template = replace(
        first, categories={**first.categories, first.get_column_index(column): ()}
    )
    tables, notes = [first], [f"{first_path}: {note}" for note in first_notes]
    for path in other_paths:
        try:
            table, file_notes = read_table(path, options, like=first)
        except InputError:
            # Class labels may be numeric in the first file and include text in this one.
            first_task, _ = infer_concepts_task([first.column(column)], column, task)
            if first_task != "classification" or not Path(path).is_file():
                raise
            table, file_notes = read_table(path, options, like=text_template)
        tables.append(table)
        notes += [f"{path}: {note}" for note in file_notes]
    targets = [table.column(column) for table in tables]
    if any(y.dtype == object for y in targets):
        targets = [map_labels(y, format_cell) for y in targets]
    task, task_note = infer_concepts_task(targets, column, task)
    if task == "classification":
        for index, path in enumerate(paths.values()):
            # Reread numeric labels as text, so that 007 stays 007. A pipe cannot be reread.
            parsed = tables[index].column(column)
            if parsed.dtype != object and Path(path).is_file():
                verbatim = read_table(path, options, like=text_template)[0].column(column)
                targets[index] = np.where(np.isnan(parsed), np.array(None), verbatim)
        targets = _convert_integer_labels([map_labels(y, format_cell) for y in targets])
    training_sets = {
        name: (table.select(features), y)
        for name, table, y in zip(paths, tables, targets, strict=True)
    }
    return ConceptData(training_sets, task, first.select(features), (*notes, task_note))


def read_concept_features(
    specs: Iterable[str], options: ReadOptions, columns: Sequence[str] | None, target: str | None
) -> tuple[dict[str, Table], list[str]]:
    """Read the files of fitted models' concepts. Return each one's rows, and the notes.

    The features are ``columns``, or if that is None, the first file's columns except ``target``.
    """
    tables: dict[str, Table] = {}
    template, notes = None, []
    for name, path in parse_named_paths(specs, "--concept").items():
        table, file_notes = read_table(
            path, options, features=template is None, keep=columns or (), like=template
        )
        notes += [f"{path}: {note}" for note in file_notes]
        if template is None:
            names = [str(column) for column in table.columns]
            excluded = target and find_column(target, names)
            features = [n for n in names if n != excluded and (columns is None or n in columns)]
            if not features:
                raise InputError(f"{path} has none of the models' feature columns.")
            template = table = table.select(features)
        tables[name] = table
    return tables, notes


def parse_named_paths(specs: Iterable[str], option: str) -> dict[str, str]:
    """Return the path of each ``NAME=FILE`` in ``specs``, the values of ``option``, by name."""
    paths: dict[str, str] = {}
    for spec in specs:
        name, _, path = spec.partition("=")
        if not (name and path):
            raise InputError(f"{option} must have the form NAME=FILE, got {spec!r}.")
        if name in paths:
            raise InputError(f"Two {option[2:]}s are named {name!r}. Names must be unique.")
        paths[name] = path
    return paths


def _convert_integer_labels(label_arrays: list[NDArray[Any]]) -> list[NDArray[Any]]:
    """Convert the labels to ``int`` if all are canonical integers, so that JSON has numbers."""
    distinct = {label for labels in label_arrays for label in labels.tolist()} - {None}
    if not all(map(CANONICAL_INTEGER.fullmatch, distinct)):
        return label_arrays
    return [np.array([label and int(label) for label in labels], object) for labels in label_arrays]
