"""The pipeline of ``streamgauge route``."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from streamgauge.data import ReadOptions
from streamgauge.errors import InputError, format_names
from streamgauge.experiment.execution.stdout_redirect import redirect_stdout_to_stderr
from streamgauge.experiment.learner_spec import build_learner
from streamgauge.pool.fixed.pool import FixedPool
from streamgauge.service.assembly import run_feed
from streamgauge.service.checkpoint import Fingerprint, open_checkpoint
from streamgauge.service.concept_files import (
    parse_named_paths,
    read_concept_features,
    read_concepts,
)
from streamgauge.service.console import print_note
from streamgauge.service.feed import Feed
from streamgauge.service.kafka.address import is_kafka_url
from streamgauge.service.model_options import ModelOptions
from streamgauge.service.options import RuntimeOptions
from streamgauge.service.processors.route import RouteProcessor
from streamgauge.service.result_formats import create_prediction_format
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import Task
lazy from streamgauge.service.saved_model import get_columns, load_file, wrap_model


class TrainingOptions(NamedTuple):
    """The options of ``streamgauge route`` that define the pool.

    If ``train_path`` is not None, its rows are clustered into concepts and ``concept_specs`` is
    ignored. With ``model_specs``, nothing is trained, and ``target`` may be None.
    """

    concept_specs: Sequence[str]
    train_path: str | None
    target: str | None
    method: Literal["rank", "pcdd"]
    learner_spec: str | None
    task: Task | None
    window: int | None
    seed: int
    model_specs: Sequence[str]
    model_options: ModelOptions


def route_feed(
    feed_location: str,
    options: TrainingOptions,
    *,
    read_options: ReadOptions,
    runtime_options: RuntimeOptions,
    as_json: bool,
) -> None:
    """Train or load a fixed pool, and print its prediction for each row of a feed."""
    if feed_location != "-" and not is_kafka_url(feed_location):
        Path(feed_location).stat()  # a missing feed fails before the training
    create_pool = _load_pool if options.model_specs else _train_pool
    pool, template = create_pool(options, read_options)
    members = ", ".join(
        f"{name!r} ({row_count:,} rows)"
        for name, row_count in zip(pool.trained.names, pool.trained.sizes, strict=True)
    )
    for note in (
        f"{'Loaded' if options.model_specs else 'Trained'} {members}.",
        *pool.trained.notes,
    ):
        print_note(note)
    feed = Feed(feed_location, read_options, template)
    is_terminal = runtime_options.output_file is None and sys.stdout.isatty()
    result_format = create_prediction_format(as_json=as_json, is_terminal=is_terminal)
    fingerprint = Fingerprint("training", pool.trained.fingerprint, "concepts or settings")
    with open_checkpoint(runtime_options.checkpoint, "route", fingerprint) as checkpoint:
        is_last_run = runtime_options.finish or checkpoint is None
        processor = RouteProcessor(pool, serves_pending_rows=is_last_run)
        run_feed(feed, processor, result_format, runtime_options, checkpoint)


def _train_pool(options: TrainingOptions, read_options: ReadOptions) -> tuple[FixedPool, Table]:
    """Return the fitted pool and a table with its feature columns, and print the files' notes."""
    if options.target is None:
        raise InputError("Pass --target NAME to train the models, or --model NAME=FILE for each.")
    specs = options.concept_specs if options.train_path is None else [f"all={options.train_path}"]
    concepts = read_concepts(specs, options.target, read_options, options.task)
    for note in concepts.notes:
        print_note(note)
    task, seed, learner = concepts.task, options.seed, None
    if options.learner_spec is not None:
        learner = build_learner(options.learner_spec, task, seed=seed, batch=True)
    pool = FixedPool(learner, method=options.method, window=options.window, task=task, seed=seed)
    with redirect_stdout_to_stderr():
        if options.train_path is None:
            pool.fit(concepts.training_sets)
        else:
            pool.fit_clusters(*concepts.training_sets["all"])
    return pool, concepts.template


def _load_pool(options: TrainingOptions, read_options: ReadOptions) -> tuple[FixedPool, Table]:
    """Like `_train_pool`, with a saved model for each concept."""
    if options.train_path is not None or options.learner_spec is not None:
        raise InputError("--model uses fitted models, so --train and --learner do not apply.")
    paths = parse_named_paths(options.model_specs, "--model")
    if unpaired := paths.keys() ^ parse_named_paths(options.concept_specs, "--concept").keys():
        raise InputError(
            "--model and --concept must have the same names, but only one of them has "
            f"{format_names(sorted(unpaired))}."
        )
    models, columns = {}, list[object]()
    for name, path in paths.items():
        models[name] = load_file(Path(path), options.model_options)
        if isinstance(learner := wrap_model(models[name], Path(path)), FixedPool):
            raise InputError(f"{path} contains a FixedPool. Apply it with streamgauge predict.")
        columns += get_columns(learner) or [None]
    names = [column for column in columns if isinstance(column, str)]
    tables, notes = read_concept_features(
        options.concept_specs, read_options, names if names == columns else None, options.target
    )
    for note in notes:
        print_note(note)
    pool = FixedPool(
        models, method=options.method, window=options.window, task=options.task, seed=options.seed
    )
    with redirect_stdout_to_stderr():
        pool.fit(tables)
    return pool, next(iter(tables.values()))
