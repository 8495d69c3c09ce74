"""The pipeline of ``streamgauge train``."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray
from streamgauge.data import ReadOptions, find_column, read_dataset
from streamgauge.data.reader.open_file import OpenFile
from streamgauge.data.side_columns import WEIGHT_KEY
from streamgauge.errors import InputError, format_names
from streamgauge.estimators.introspection import get_declared_task
from streamgauge.estimators.wrapper import as_learner
from streamgauge.experiment.execution.stdout_redirect import redirect_stdout_to_stderr
from streamgauge.experiment.learner_spec import build_learner
from streamgauge.experiment.model_file import PICKLE_SUFFIXES
from streamgauge.service.class_labels import (
    CANONICAL_INTEGER,
    choose_label_type,
    map_labels,
    match_class,
)
from streamgauge.service.console import print_note
from streamgauge.service.lock import lock_state
from streamgauge.service.model_options import ModelOptions
from streamgauge.service.model_reader import ModelReader, require_column
from streamgauge.service.saved_model import (
    get_classes,
    get_columns,
    import_modules,
    is_frozen,
    load_model,
)
from streamgauge.service.training_columns import TrainingColumns, load_training_columns, save_model
from streamgauge.storage.codec import Encoder
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import Task

_REMEDY = "Pass --overwrite to replace it, or another --model."

type Chunk = tuple[Table, NDArray[Any], FloatArray | None]
"""Features, targets, and the instance weights of an ARFF file."""


class TrainOptions(NamedTuple):
    """The options of ``streamgauge train``."""

    target: str
    learner_spec: str | None
    task: Task | None
    key: str | None
    seed: int
    overwrite: bool


def train_model(
    path: str,
    model_path: Path,
    options: TrainOptions,
    model_options: ModelOptions,
    read_options: ReadOptions,
) -> None:
    """Train a new model or the saved one on a file, and save it once all rows are learned."""
    if not model_path.parent.is_dir():
        raise InputError(f"Cannot save {model_path}: {model_path.parent} is not a directory.")
    if model_path.suffix.lower() in PICKLE_SUFFIXES:
        raise InputError(f"--model {model_path} has the suffix of a pickle. Use the suffix .sg.")
    if path != "-" and Path(path).resolve() == model_path.resolve():
        raise InputError(f"--model {model_path} is the training file. Pass another path.")
    import_modules(model_options)
    with lock_state(model_path, f"The model {model_path}"), redirect_stdout_to_stderr():
        model, columns = None, TrainingColumns()
        # An empty file, as from mktemp, holds no model.
        if model_path.exists() and model_path.stat().st_size and not options.overwrite:
            model = _load_saved_model(model_path, options, model_options)
            columns = load_training_columns(model_path)
            print_note(f"Continuing the model in {model_path} (--overwrite starts a new one).")
        file = OpenFile(path, read_options)
        options = options._replace(target=require_column(file, options.target))
        if columns.target is not None and not find_column(columns.target, [options.target]):
            raise InputError(
                f"The model in {model_path} predicts {columns.target!r}, but --target is "
                f"{options.target!r}. {_REMEDY}"
            )
        if options.key is not None:
            key = require_column(file, options.key)
            read_options = replace(read_options, drop=(*read_options.drop, key))
        if model is not None and get_columns(model):
            chunks = _read_further_rows(file, read_options, options.target, model)
        else:
            model, chunks = _read_first_rows(file, read_options, options, model)
        if is_frozen(model):
            raise InputError(f"--learner {options.learner_spec} does not learn.")
        Encoder(model_options.allow_pickle).encode(model)  # fails now if saving would
        row_count = 0
        for X, y, weights in chunks:
            model.partial_fit(X, y, sample_weight=weights)
            row_count += int(((y == y) & np.not_equal(y, np.array(None))).sum())
        if not row_count:
            raise InputError(f"{file.display_name}: The target {options.target!r} has no values.")
        _check_predictions(model, X)
        # A model without names uses the file's columns by index.
        used = {options.target, *map(str, X.names or file.names)}
        excluded = (name for name in (*columns.excluded, *file.names) if name not in used)
        columns = TrainingColumns(options.target, tuple(dict.fromkeys(excluded)))
        save_model(model, columns, model_path, allow_pickle=model_options.allow_pickle)
    name = type(getattr(model, "model", model)).__name__
    print_note(f"Trained {name} on {row_count:,} rows. Wrote {model_path}")


def _load_saved_model(path: Path, options: TrainOptions, model_options: ModelOptions) -> Any:
    """Load the model to continue, and check that the options describe it."""
    try:
        model = load_model(path, model_options)
    except InputError as error:
        raise InputError(f"{error} {_REMEDY}") from None
    if is_frozen(model):
        raise InputError(f"{path} contains a model that does not learn online. {_REMEDY}")
    if options.task and options.task != model.task:
        raise InputError(f"{path} contains a model for {model.task}, not {options.task}. {_REMEDY}")
    if options.learner_spec is not None:
        requested = build_learner(options.learner_spec, model.task, seed=options.seed)
        if _describe_learner(requested) != _describe_learner(model):
            raise InputError(
                f"{path} contains {_describe_learner(model)}, but --learner is "
                f"{_describe_learner(requested)}. Omit --learner to continue it. {_REMEDY}"
            )
    return model


def _describe_learner(model: Any) -> str:
    """Return the class and the parameters of ``model``, on one line."""
    model = getattr(model, "model", model) if hasattr(model, "interface") else model
    return re.sub(r" object at 0x\w+", "", " ".join(repr(model).split()))


def _read_first_rows(
    file: OpenFile, read_options: ReadOptions, options: TrainOptions, model: Any
) -> tuple[Any, Iterator[Chunk]]:
    """Infer the columns and the task from the whole file. Create ``model`` if it is None."""
    spec, target = options.learner_spec or "blend", options.target
    task = options.task or (_find_learner_task(spec) if model is None else model.task)
    convert_label = choose_label_type(file, read_options, target, task)
    if convert_label is str:
        read_options = replace(read_options, categories=(*read_options.categories, target))
    dataset = read_dataset(file, target, read_options, task=task)
    for note in dataset.notes:
        print_note(note)

    def iterate_chunks() -> Iterator[Chunk]:
        for X, y, side in dataset.chunks_with_side_columns():
            is_converted = dataset.task == "classification" and y.dtype != object
            yield X, map_labels(y, convert_label) if is_converted else y, side.get(WEIGHT_KEY)

    if model is None:
        model = build_learner(spec, dataset.task, seed=options.seed)
        classes: dict[Hashable, None] = {}
        if dataset.task == "classification" and not hasattr(model, "learn_one"):
            for _, y, _ in iterate_chunks():  # scikit-learn requires all classes in advance
                classes |= dict.fromkeys(label for label in y.tolist() if label is not None)
        model = as_learner(model, dataset.task, list(classes))
    return model, iterate_chunks()


def _read_further_rows(
    file: OpenFile, read_options: ReadOptions, target: str, model: Any
) -> Iterator[Chunk]:
    """Read the model's columns, and match the labels to its classes."""
    if find_column(target, list(map(str, get_columns(model) or ()))):
        raise InputError(f"--target {target!r} is a feature of the saved model.")
    reader = ModelReader(file, read_options, model, target=target)
    classes = get_classes(model)

    def convert_label(text: str) -> Hashable:
        if (match := match_class(text, classes)) is not None:
            return match
        has_numbers = classes and not isinstance(classes[0], str)
        return int(text) if has_numbers and CANONICAL_INTEGER.fullmatch(text) else text

    for X, chunk in reader:
        y = chunk.column(target)
        y = map_labels(y, convert_label) if model.task == "classification" else y
        yield X, y, reader.reader.weights
    for note in reader.notes:
        print_note(note)
    if classes and (new_classes := get_classes(model)[len(classes) :]):
        print_note(f"New classes: {format_names(new_classes)}.")


def _find_learner_task(spec: str) -> Task | None:
    """Return the task of a learner that has only one, such as rls."""
    tasks = set()
    for task in ("regression", "classification"):
        try:
            tasks.add(get_declared_task(build_learner(spec, task)))
        except InputError:
            if task == "regression":
                raise
    return tasks.pop() if len(tasks) == 1 else None


def _check_predictions(model: Any, X: Table) -> None:
    if not np.isfinite(model.predict_batch(X[-1:]).values).all():
        raise InputError(
            "The learner diverged: its predictions are not finite, so it is not saved. Lower its "
            "learning rate, or pass another --learner."
        )
