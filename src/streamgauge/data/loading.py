"""Loading of datasets from files. Each file is parsed once, however often it is iterated."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from streamgauge.data.dataset import Dataset
from streamgauge.data.dataset_writer import DatasetWriter
from streamgauge.data.parsing.column_types import find_repeated_label
from streamgauge.data.parsing.options import DEFAULT_READ_OPTIONS, ReadOptions
from streamgauge.data.reader.notation import Notation
from streamgauge.data.reader.open_file import OpenFile, decode_file_name
from streamgauge.data.reader.reader import Reader
from streamgauge.data.reader.whole_file import describe_empty_columns
from streamgauge.data.side_columns import (
    WEIGHT_KEY,
    SideColumns,
    extract_side_column,
    extract_weights,
)
from streamgauge.data.spooled_chunks import SpooledChunks, SpooledSideColumns, create_template
from streamgauge.errors import InputError, create_unknown_name_error, format_names
from streamgauge.tabular.column_names import find_column
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import Task

# Excludes hidden files, and the "~$..." lock file that Office creates for an open workbook.
_DATA_FILE_PATTERN = r"(?!\.|~\$).+\.(csv|tsv|parquet|jsonl|ndjson|arff|xlsx|xls)(\.gz)?"


def read_dataset(
    path: str | PathLike[str] | OpenFile,
    target: str | Sequence[str] | None = (),
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    *,
    task: Task | None = None,
    name: str | None = None,
    weight: str | None = None,
    side_columns: Iterable[str] = (),
) -> Dataset:
    """Read a file as features and a target.

    Parameters
    ----------
    path : str or path-like
        A file of any size, in any format that `Reader` supports.
    target : str or sequence of str, optional
        Name of the target column, or candidate names of which the first one present is used.
        By default the target is the last column.
    options : ReadOptions, optional
        Overrides for the inferred file layout and column types.
    task : {"regression", "classification"}, optional
        The learning task. By default it is inferred from the target.
    name : str, optional
        Name of the dataset. By default it is the file name without extensions such as ``.csv.gz``.
    weight : str, optional
        Name of a column of sample weights, which is then not a feature. By default the weights are
        those of an ARFF file's instances, if it has any.
    side_columns : iterable of str, default=()
        Names of other columns to read as side columns instead of features, such as event times.

    Returns
    -------
    Dataset
        The parsed rows, which no longer depend on the file.

    Raises
    ------
    InputError
        If the file is malformed or ambiguous, or has no usable target or feature.
    """
    file = path if isinstance(path, OpenFile) else OpenFile(path, options)
    name = name or _get_dataset_name(file.path)
    return _load_dataset(file, name, target, options, task, _map_side_names(weight, side_columns))


def read_datasets(
    paths: Iterable[str | PathLike[str]],
    target: str | Sequence[str] | None = (),
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    *,
    task: Task | None = None,
    weight: str | None = None,
    side_columns: Iterable[str] = (),
) -> list[Dataset]:
    """Read several files, each as `read_dataset` does.

    Parameters
    ----------
    paths : iterable of str or path-like
        The files.
    target : str or sequence of str, optional
        Name of the target column, or candidate names of which each file uses the first one that
        it has. By default the target is the last column.
    options : ReadOptions, optional
        Applied to every file. A column that it names must exist in at least one file.
    task : {"regression", "classification"}, optional
        The learning task. By default it is inferred for each file.
    weight : str, optional
        Name of a column of sample weights, which is then not a feature. By default the weights are
        those of an ARFF file's instances, if it has any.
    side_columns : iterable of str, default=()
        Names of other columns to read as side columns instead of features, such as event times.

    Returns
    -------
    list of Dataset
        One dataset per path, in order.
    """
    datasets, all_names, side_names = [], set(), _map_side_names(weight, side_columns)
    for path in paths:
        file = OpenFile(path, options)
        all_names.update(file.names)
        file_options = options.restrict_to_columns(file.names)
        name = _get_dataset_name(path)
        datasets.append(_load_dataset(file, name, target, file_options, task, side_names))
    for name in options.columns:
        if datasets and not any(find_column(name, [other]) for other in all_names):
            raise create_unknown_name_error("column", name, sorted(all_names))
    return datasets


def expand_directories(paths: Iterable[str | PathLike[str]]) -> list[Path]:
    """Replace each directory with the data files directly inside it, sorted by name."""
    files = []
    for path in map(Path, paths):
        matches = sorted(filter(_is_data_file, path.iterdir())) if path.is_dir() else [path]
        if not matches:
            raise InputError(f"The directory {path} contains no data file, such as a .csv.")
        files += matches
    return files


def _is_data_file(path: Path) -> bool:
    return path.is_file() and re.fullmatch(_DATA_FILE_PATTERN, path.name, re.I) is not None


def _map_side_names(weight: str | None, side_columns: Iterable[str]) -> dict[str, str]:
    """Return the requested column name of each side column."""
    names = [side_columns] if isinstance(side_columns, str) else side_columns
    return {name: name for name in names} | ({} if weight is None else {WEIGHT_KEY: weight})


def _load_dataset(
    file: OpenFile,
    name: str,
    requested_target: str | Sequence[str] | None,
    options: ReadOptions,
    task: Task | None,
    side_names: dict[str, str],
) -> Dataset:
    candidates = (requested_target,) if isinstance(requested_target, str) else requested_target
    with file.add_error_context():
        if len(file.names) == 1:
            raise InputError(
                f"The table has one column, {file.names[0][:60]!r}, but a dataset needs a target "
                "and a feature. If it should have more, specify --separator."
            )
        side_names = {key: _find_side_column(file, v, options) for key, v in side_names.items()}
        without_side = replace(options, drop=(*options.drop, *side_names.values()))
        target = _find_target(file, candidates or (), options if candidates else without_side)
    target_note = f"The target is {target!r}" + ("." if candidates else ", the last column.")
    target_cells = file.source.first_block.get_cells(file.names.index(target))
    if task == "classification" and (
        label := find_repeated_label(target_cells, Notation(file.source, options).missing_markers)
    ):
        options = replace(options, categories=(*options.categories, target))
        target_note += f" Its values are read as class labels, such as {label[:60]!r}."

    non_features = {target, *side_names.values()}
    reader = Reader(file, options, features=True, keep=non_features)
    with reader, DatasetWriter(target, non_features) as writer:
        for chunk in reader:
            with file.add_error_context():
                writer.append(chunk, _extract_side_columns(reader, chunk, side_names, options))
    features, targets, side_dtypes = writer.features, writer.targets, writer.side_dtypes

    empty_names = [column for column in reader.empty_names if column not in non_features]
    excluded = {*non_features, *empty_names}
    template = create_template(features, [n for n in reader.names if n not in excluded])
    types = reader.original_types.select(template.columns)
    with file.add_error_context():
        metadata = features.columns, sorted(features.categories), dict(features.units), types
        task, fingerprint, summary_notes = writer.summary.finalize(
            target, bool(targets.categories), task, metadata
        )
        if not template.column_count:
            problem = f"The table has no feature besides the target {target!r}."
            raise InputError(" ".join([problem, *reader.notes]))
    notes = [target_note, *summary_notes, *reader.notes]
    if empty_names:
        notes.append(describe_empty_columns(empty_names))
    parts = SpooledChunks(writer.spool, template, create_template(targets, [target]), types)
    dataset = Dataset(name, target, task, reader.rows, fingerprint, parts, tuple(notes))
    side_parts = SpooledSideColumns(writer.side_spool, side_dtypes) if side_dtypes else ()
    return replace(dataset, side_names=tuple(side_dtypes), side_parts=side_parts)


def _extract_side_columns(
    reader: Reader, chunk: Table, side_names: dict[str, str], options: ReadOptions
) -> SideColumns:
    side = {} if reader.weights is None else {WEIGHT_KEY: reader.weights}
    for key, name in side_names.items():
        if key == WEIGHT_KEY:
            side[key] = extract_weights(chunk, name, reader.rows - len(chunk))
        else:
            side[key] = extract_side_column(chunk, name, options.day_first)
    return side


def _find_side_column(file: OpenFile, name: str, options: ReadOptions) -> str:
    names = [file.names[j] for j in file.find_usable_columns(options)]
    if (match := find_column(name, names)) is None:
        raise create_unknown_name_error("column", name, names)
    return match


def _find_target(file: OpenFile, candidates: Sequence[str], options: ReadOptions) -> str:
    """Return the first of ``candidates`` in the file, or the last column if there are none."""
    names = [file.names[j] for j in file.find_usable_columns(options)]
    for candidate in candidates:
        if match := find_column(candidate, names):
            return match
    if not names:
        raise InputError("No column remains to be read.")
    if not candidates:
        return names[-1]
    if dropped := [file.names[j] for j in sorted(file.find_indices(candidates))]:
        raise InputError(f"The target {format_names(dropped)} is also passed to --drop.")
    for candidate in candidates:
        error = create_unknown_name_error("column", candidate, names)
        if len(candidates) == 1 or "Did you mean" in str(error):
            raise error
    raise InputError(
        f"The table has none of the targets {format_names(candidates)}. "
        f"Choose from {format_names(names)}."
    )


def _get_dataset_name(path: str | PathLike[str]) -> str:
    if str(path) == "-":
        return "stdin"
    return Path(re.sub(r"\.gz$", "", decode_file_name(Path(path).name), flags=re.I)).stem
