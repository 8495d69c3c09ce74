"""A race between learners that are run on a dataset."""

from collections.abc import Callable, Mapping

import numpy as np

from streamgauge.data.dataset import Dataset
from streamgauge.errors import InputError
from streamgauge.estimators.protocol import PredictionBatch, StreamPass
from streamgauge.estimators.wrapper import as_learner
from streamgauge.evaluate.metrics import Loss
from streamgauge.evaluate.protocol import PreparedChunk, StreamProtocol
from streamgauge.evaluate.race.race import Race
from streamgauge.evaluate.scoring import DivergenceTracker
from streamgauge.experiment.execution.partitions import (
    collect_classes,
    has_non_numeric_features,
    iterate_partitions,
)
from streamgauge.experiment.execution.recorder import compute_race_losses, get_scored_mask
from streamgauge.experiment.execution.stdout_redirect import redirect_stdout_to_stderr
from streamgauge.experiment.learner_spec import build_learner

BATCH_ROWS = 8192


def race_learners(
    race: Race,
    specs: Mapping[str, str],
    dataset: Dataset,
    loss: Loss,
    delay: int,
    progress: Callable[[int, int], None],
) -> list[str]:
    """Run ``specs``, which are by name, and update ``race`` with their losses. Return notes."""
    task = dataset.task
    race.loss = f"weighted {loss}" if dataset.has_weights else loss
    classes = collect_classes(dataset) if task == "classification" else ()
    learners = {name: as_learner(build_learner(specs[name], task), task, classes) for name in specs}
    streams = {name: learner.stream(delay) for name, learner in learners.items()}
    trackers = {name: DivergenceTracker() for name in streams}
    row_count, notes = 0, []
    for rows in iterate_partitions(dataset, BATCH_ROWS, StreamProtocol(delay)):
        losses = []
        for name in race.names:
            try:
                predictions = _feed_learner(name, streams[name], rows)
            except InputError as error:
                # A learner can restart only in the first batch, before the race has its losses.
                is_encodable = getattr(learners[name], "receives_original_rows", False)
                if row_count or not (is_encodable and has_non_numeric_features(dataset)):
                    raise
                learner = as_learner(build_learner(specs[name], task), task, classes, encode=True)
                streams[name] = learner.stream(delay)
                try:
                    predictions = _feed_learner(name, streams[name], rows)
                except InputError:
                    raise error from None
                notes.append(
                    f"{name!r} cannot take the original values, so text was one-hot encoded, "
                    "missing values were imputed and dates were dropped."
                )
            trackers[name].update(predictions, rows.is_scored)
            losses.append(compute_race_losses(predictions, rows, loss))
        is_warm_up = row_count + np.arange(len(rows)) < race.warm_up  # the race discards these
        race.update_many(np.column_stack(losses)[is_warm_up | get_scored_mask(rows)])
        row_count += len(rows)
        progress(row_count, dataset.rows)
    return notes + [
        f"{name!r} diverged at row {tracker.diverged_at:,}."
        for name, tracker in trackers.items()
        if tracker.diverged_at is not None
    ]


def _feed_learner(name: str, stream: StreamPass, rows: PreparedChunk) -> PredictionBatch:
    try:
        with redirect_stdout_to_stderr():
            return rows.feed(stream)
    except Exception as error:  # a third-party model may raise any exception
        prefix = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        raise InputError(f"The learner {name!r} failed. {prefix}{error}") from error
