"""Conversion of the ``datasets`` argument of `compare` to `Dataset` objects."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from os import PathLike
from pathlib import Path
from typing import Any

from streamgauge import data
from streamgauge.data.dataset import Dataset
from streamgauge.data.loading import expand_directories
from streamgauge.data.reader.open_file import decode_file_name
from streamgauge.data.table_operations import select_columns
from streamgauge.errors import InputError, format_names
from streamgauge.experiment.settings import Settings
from streamgauge.storage.manifest import find_report_kind
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.targets import Task

_SUPPORTED_TYPES = (
    "a file path, a tuple (X, y) or (X, y, sample_weight), a Dataset, or an iterable of rows "
    '(x, y) or (x, y, {"w": weight})'
)


def load_seeded_datasets(
    datasets: Any, target: str | Sequence[str], task: Task | None, settings: Settings
) -> list[list[Dataset]]:
    """Return each dataset once per seed. Only the generated suite differs between seeds."""
    given, seeds = [], settings.seed_list
    if datasets is not None:
        if settings.suite_rows is not None and not settings.suite:
            raise InputError(
                "suite_rows applies to the generated suite, but datasets are given. To add the "
                "suite to them, pass --suite or set suite = true."
            )
        given = resolve_datasets(
            datasets, target, task, weight=settings.weight, side_columns=settings.time_columns
        )
        if not settings.suite:
            return [[dataset] * len(seeds) for dataset in given]
        task = get_common_task(given)
    if settings.weight or settings.time_columns:
        raise InputError("weight and time_column require a dataset: the suite has no such column.")
    generate_suite = data.classification_suite if task == "classification" else data.suite
    size = {} if settings.suite_rows is None else {"rows": settings.suite_rows}
    by_seed = (disambiguate_names([*given, *generate_suite(seed=seed, **size)]) for seed in seeds)
    return [list(copies) for copies in zip(*by_seed, strict=True)]


def resolve_datasets(
    datasets: Any,
    target: str | Sequence[str],
    task: Task | None,
    *,
    weight: str | None = None,
    side_columns: Sequence[str] = (),
) -> list[Dataset]:
    """Convert a dataset, a list of them or a dict of them by name to `Dataset` objects.

    ``weight`` names a column of sample weights. ``side_columns`` applies to files.
    """
    convert = partial(_convert_dataset, target, task, weight, side_columns)
    if isinstance(datasets, Mapping):
        resolved = [replace(convert(source), name=str(name)) for name, source in datasets.items()]
    else:
        datasets = list(datasets) if isinstance(datasets, Iterator) else datasets
        sources: list[Any] = []
        for source in [datasets] if _is_single_dataset(datasets) else datasets:
            sources += list_data_files(source) if isinstance(source, str | PathLike) else [source]
        resolved = disambiguate_names([*map(convert, sources)], sources)
    if not resolved:
        raise InputError("datasets must contain at least one dataset.")
    return resolved


def list_data_files(path: str | PathLike[str]) -> list[Path]:
    """Return a file itself, or a directory's data files except tables that a report wrote."""
    files = [
        file
        for file in expand_directories([path])
        if file == Path(path) or not find_report_kind(file)
    ]
    if not files:
        raise InputError(f"The directory {path} contains only report tables, and no data file.")
    return files


def disambiguate_names(datasets: Sequence[Dataset], sources: Sequence[Any] = ()) -> list[Dataset]:
    """Make names unique by using a file's full path, or else by appending a number."""
    name_counts = Counter(dataset.name for dataset in datasets)
    seen: Counter[str] = Counter()
    renamed = []
    for dataset, source in zip_longest(datasets, sources):
        name = dataset.name
        if name_counts[name] > 1 and isinstance(source, str | PathLike):
            name = decode_file_name(Path(source).as_posix())
        seen[name] += 1
        name = name if seen[name] == 1 else f"{name} ({seen[name]})"
        renamed.append(dataset if name == dataset.name else replace(dataset, name=name))
    return renamed


def get_common_task(datasets: Iterable[Dataset]) -> Task:
    """Return the datasets' task. They must agree, because no metric applies to both tasks."""
    names_by_task: dict[Task, list[str]] = defaultdict(list)
    for dataset in datasets:
        names_by_task[dataset.task].append(dataset.name)
    if len(names_by_task) > 1:
        groups = "; ".join(
            f"{task}: {format_names(names)}" for task, names in names_by_task.items()
        )
        raise InputError(
            f"The datasets have different tasks ({groups}). Compare each group separately, or set "
            "one task for all with --task."
        )
    return next(iter(names_by_task))


def _is_single_dataset(source: Any) -> bool:
    if isinstance(source, Sequence) and not isinstance(source, str):
        return _is_array_tuple(source) or (len(source) > 0 and _is_row(source[0]))
    return (
        isinstance(source, str | PathLike | Dataset)
        or _is_river_dataset(source)
        or hasattr(source, "shape")
        or not isinstance(source, Iterable)
    )


def _is_array_tuple(source: Any) -> bool:
    """Return whether ``source`` is ``(X, y)`` or ``(X, y, sample_weight)``."""
    if not isinstance(source, tuple | list) or len(source) not in (2, 3):
        return False
    features = source[0]
    return hasattr(features, "shape") or (
        isinstance(source, tuple) and isinstance(features, list | Mapping)
    )


def _is_row(item: Any) -> bool:
    """Return whether ``item`` starts with a dict of features and a scalar target."""
    return (
        isinstance(item, tuple | list)
        and len(item) in (2, 3)
        and isinstance(item[0], Mapping)
        and (isinstance(item[1], str) or not hasattr(item[1], "__len__"))
    )


def _is_river_dataset(source: Any) -> bool:
    return hasattr(source, "n_features")


def _convert_dataset(
    target: str | Sequence[str],
    task: Task | None,
    weight: str | None,
    side_columns: Sequence[str],
    source: Any,
) -> Dataset:
    if isinstance(source, str | PathLike):
        return data.read_dataset(
            source, target, task=task, weight=weight, side_columns=side_columns
        )
    if isinstance(source, Dataset):
        if weight is not None and not source.has_weights:
            raise InputError(
                f"weight={weight!r} cannot be applied to the Dataset {source.name!r}. Create it "
                "with read_dataset(..., weight=) or Dataset.from_arrays(..., sample_weight=)."
            )
        return source
    is_pair = isinstance(source, tuple | list) and len(source) == 2 and not _is_row(source[0])
    X, y, *weights = source if is_pair or _is_array_tuple(source) else _unzip_rows(source)
    if weight is not None:
        if weights:
            raise InputError(f"weight={weight!r} conflicts with the dataset's own weights.")
        table = as_table(X)
        weights = [table.column(weight)]
        X = select_columns(table, [name for name in table.columns if name != weight])
    name = type(source).__name__ if _is_river_dataset(source) else "data"
    sample_weight = weights[0] if weights else None
    return Dataset.from_arrays(X, y, name=name, task=task, sample_weight=sample_weight)


def _unzip_rows(source: Any) -> list[Any]:
    """Return the features and the targets of River-style rows, and their weights if any has one."""
    type_name = type(source).__name__
    if hasattr(source, "shape") or not isinstance(source, Iterable):
        raise InputError(f"A dataset must be {_SUPPORTED_TYPES}, not {type_name}.")
    if getattr(source, "n_samples", 0) is None:
        raise InputError(f"{type_name} is an infinite stream. Pass its .take(rows) instead.")
    X, y, weights = [], [], []
    for index, row in enumerate(source):
        match row:
            case [x, target]:
                weights.append(1.0)
            case [x, target, Mapping() as options] if options.keys() <= {"w", "sample_weight"}:
                weights.append(next(iter(options.values()), 1.0))
            case _:
                raise InputError(f"Row {index} is invalid. A dataset must be {_SUPPORTED_TYPES}.")
        X.append(x)
        y.append(target)
    if not y:
        raise InputError("The dataset has no rows. An iterator can be used only once.")
    return [X, y, weights] if any(weight != 1 for weight in weights) else [X, y]
