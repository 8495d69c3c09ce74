"""Execution of planned runs: cache lookup, scheduling, and the retry with encoded features."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from streamgauge.experiment.cache.outcome import Outcome
from streamgauge.experiment.cache.store import ResultStore
from streamgauge.experiment.execution.partitions import has_non_numeric_features
from streamgauge.experiment.execution.plan import PlannedRun
from streamgauge.experiment.execution.prediction_files import PredictionFiles
from streamgauge.experiment.execution.scheduler import ProgressCallback, Scheduler
from streamgauge.experiment.execution.workers import open_workers


def find_cached_outcomes(runs: Sequence[PlannedRun], store: ResultStore) -> dict[str, Outcome]:
    """Return the reusable outcomes, by key. The store has no predictions."""
    cached = {}
    for run in _deduplicate_runs(runs):
        config = run.config
        if not config.records_predictions:
            required_loss = config.metric.loss if config.records_losses else None
            outcome = store.find_outcome(run.key, required_loss)
            if outcome is not None and outcome.seconds <= (config.time_limit or math.inf):
                cached[run.key] = outcome
    return cached


def execute_runs(
    runs: Sequence[PlannedRun],
    store: ResultStore,
    prediction_directory: Path | None,
    jobs: int | None,
    executor: Any,
    progress: ProgressCallback | None,
) -> dict[str, Outcome]:
    """Compute and store the outcomes of ``runs``, and return them by key."""
    if not runs:
        return {}
    distinct_runs = _deduplicate_runs(runs)
    with TemporaryDirectory() as staging_directory, open_workers(jobs, executor) as workers:
        files = PredictionFiles(Path(staging_directory))
        outcomes = Scheduler(workers, store, files, progress).execute_runs(distinct_runs)
        retries = _plan_retries(distinct_runs, outcomes)
        retried = Scheduler(workers, store, files, progress).execute_runs(retries)
        # If the retry fails too, the first error is the relevant one.
        outcomes |= {key: outcome for key, outcome in retried.items() if outcome.failure is None}
        store.commit()
        if prediction_directory is not None:
            files.write_files(prediction_directory, runs, outcomes)
    return outcomes


def _plan_retries(runs: Sequence[PlannedRun], outcomes: Mapping[str, Outcome]) -> list[PlannedRun]:
    """Repeat with encoded features each run whose model raised on data that is not all numeric.

    No library declares which of its models accept text or missing values. The first lags are
    always missing.
    """
    needs_encoding = cache(has_non_numeric_features)
    return [
        replace(run, config=replace(run.config, encoding_reason=outcomes[run.key].failure))
        for run in runs
        if run.is_encodable
        and outcomes[run.key].raised_exception
        and (run.config.protocol.lags or needs_encoding(run.dataset))
    ]


def _deduplicate_runs(runs: Sequence[PlannedRun]) -> list[PlannedRun]:
    """Return one run for each key, which records every output that any of them requires."""
    by_key: dict[str, PlannedRun] = {}
    for run in runs:
        first = by_key.get(run.key, run)
        config = replace(
            first.config,
            records_losses=first.config.records_losses or run.config.records_losses,
            records_predictions=first.config.records_predictions or run.config.records_predictions,
        )
        by_key[run.key] = replace(first, config=config)
    return list(by_key.values())
