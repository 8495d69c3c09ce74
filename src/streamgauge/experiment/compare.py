"""Comparison of online learners on multiple datasets."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any

from streamgauge.errors import InputError, create_unknown_name_error
from streamgauge.evaluate.metrics import Direction
from streamgauge.experiment.aggregation import aggregate_outcomes, build_race
from streamgauge.experiment.cache.store import open_store
from streamgauge.experiment.comparison import Comparison, DatasetMetadata
from streamgauge.experiment.datasets import get_common_task, load_seeded_datasets
from streamgauge.experiment.duplicates import find_duplicates
from streamgauge.experiment.entrants import (
    Grid,
    name_learners,
    resolve_task,
    serialize_candidates,
)
from streamgauge.experiment.execution.plan import plan_runs
from streamgauge.experiment.execution.runner import execute_runs, find_cached_outcomes
from streamgauge.experiment.execution.scheduler import ProgressCallback
from streamgauge.experiment.learner_spec import BUILT_IN_LEARNERS
from streamgauge.experiment.metric_spec import select_metrics
from streamgauge.experiment.settings import Settings
from streamgauge.tabular.targets import Task

BASELINES: dict[Task, dict[str, str]] = {
    "regression": {"the running mean": "mean", "the last value": "last"},
    "classification": {"the majority class": "majority", "the last label": "last"},
}
"""Display names and specs of the baselines that run in every comparison."""


def compare(
    learners: Any = None,
    datasets: Any = None,
    *,
    target: str | Sequence[str] = (),
    task: Task | None = None,
    suite: bool = False,
    suite_rows: int | None = None,
    protocol: str = "prequential",
    metric: Any = None,
    metrics: Any = (),
    better: Direction | None = None,
    positive_label: str | int | None = None,
    weight: str | None = None,
    folds: int | None = None,
    batch_size: int | None = None,
    seeds: int | Sequence[int] | None = None,
    delay: int | str | timedelta = 0,
    warm_up: int = 0,
    labeled_fraction: float = 1.0,
    holdout_period: int | None = None,
    holdout_size: int | None = None,
    time_column: str | None = None,
    label_time_column: str | None = None,
    lags: int | Sequence[int] = 0,
    calendar: bool = False,
    curve_window: int | None = None,
    curve_fading_factor: float | None = None,
    curve_cumulative: bool = False,
    curve_step: int | None = None,
    tune: float | None = None,
    time_limit: float | None = None,
    posthoc: str | None = None,
    control: str | None = None,
    alpha: float = 0.05,
    decimals: int | None = None,
    out: str | PathLike[str] | None = None,
    predictions: str | PathLike[str] | None = None,
    fresh: bool = False,
    jobs: int | None = None,
    executor: Any = None,
    progress: ProgressCallback | None = None,
) -> Comparison:
    """Score every learner on every dataset, and test the differences for significance.

    Parameters
    ----------
    learners
        A learner, a list, or a dict by name. Each is a spec such as ``"rls:forgetting=0.99"`` or
        ``"NAME=SPEC"``, a model, a factory function or a `Grid`. A model is never modified: an
        unfitted clone is evaluated, or a copy if it cannot be cloned. By default, all built-in
        learners for the task.
    datasets
        A dataset, a list, or a dict by name. Each is a file path, a tuple ``(X, y)`` or
        ``(X, y, sample_weight)``, a `Dataset`, or River's rows. A directory is expanded to its
        files. By default, the generated suite for the task.
    target
        Candidate names of the target column. Each file uses the first one that it contains. By
        default, its last column.
    task
        ``"regression"`` or ``"classification"``. By default, inferred from the metric, the
        learners or the targets, in that order.
    suite
        Whether to add the task's generated suite to ``datasets``. Each seed generates it anew.
    suite_rows
        The number of rows in each stream of the generated suite.
    protocol
        ``"prequential"`` predicts each row and then learns it. For ``"holdout"``, see `holdout`.
    metric
        The metric to rank by: the name of a built-in one, by default ``mse`` or ``accuracy``, or a
        user-defined one, as an import path, a function, a River metric or from `create_metric`.
    metrics
        Other user-defined metrics to report: a list, or a dict by name.
    better
        ``"lower"`` or ``"higher"``, for a user-defined ``metric`` that declares no direction.
    positive_label
        The class for ``precision``, ``recall`` and ``f1``. By default, the greater of two.
    weight
        The name of a column of sample weights, for learning and scoring. It is not a feature.
    folds
        The number of holdout folds, 5 by default.
    batch_size
        The number of rows in each of the ten holdout mini-batches; see `holdout`.
    seeds
        A number of seeds, or a list of them. By default, 5 for holdout and 1 for prequential. A
        seed determines the folds, the generated suite, the labeled rows, and the seed of each
        learner given as a spec.
    delay
        The number of rows between a prediction and the arrival of its label. With ``time_column``,
        also a duration, such as ``"2h"``.
    warm_up
        The number of initial rows of each dataset that are learned but not scored.
    labeled_fraction, holdout_period, holdout_size, time_column, label_time_column, lags, calendar
        As in `prequential`.
    curve_window, curve_fading_factor, curve_cumulative
        One of these requests a curve of every metric: over a sliding window of that many rows,
        with that fading factor, or over all rows so far.
    curve_step
        The number of rows between the curve's points. By default, 1% of the dataset.
    tune
        The unscored initial part of each dataset on which grids are tuned: a fraction below 1, or
        a number of rows. By default, 0.1 if there is a grid and 0 otherwise.
    time_limit
        The time limit in seconds for one learner on one dataset. A run that exceeds it fails.
    posthoc
        The post hoc test, as in `rank`.
    control
        The name of a learner. Only the pairs that include it are tested.
    alpha
        The significance level.
    decimals
        The number of decimals in score tables. By default, four significant digits are shown.
    out
        The directory of the result store. Stored results are reused. A model with user-defined
        code is stored only if it has a ``cache_key`` attribute, which must change whenever its
        code or external inputs do.
    predictions
        A directory for one CSV file of predictions per run. These runs are always recomputed.
    fresh
        Whether to recompute all results and replace those stored in ``out``.
    jobs
        The number of CPU cores to use. By default, all.
    executor
        A ``concurrent.futures.Executor``, a Dask client or a Dask scheduler address. By default,
        local threads.
    progress
        Called with the completed fraction of the work and a status message.

    Returns
    -------
    Comparison
        The scores, their ranking and notes.

    Examples
    --------
    >>> result = compare(["rls", "mean"], suite_rows=500)
    >>> result.verdict.mean_ranks["rls"] < result.verdict.mean_ranks["mean"]
    True
    """
    arguments = locals()
    selection = select_metrics(metric, metrics, better)
    settings = Settings.from_arguments(arguments | {"metric": selection.name, "metrics": ()})
    if predictions is not None and settings.is_holdout:
        raise InputError("predictions requires --protocol prequential.")
    entrants = None if learners is None else name_learners(learners)
    task = resolve_task(task, settings.metric, entrants or {})
    seeded_datasets = load_seeded_datasets(datasets, target, task, settings)
    first_seed_datasets = [by_seed[0] for by_seed in seeded_datasets]
    task = get_common_task(first_seed_datasets)
    resolved_metric = selection.get_ranking_metric(task)
    if entrants is None:
        entrants = {name: name for name in BUILT_IN_LEARNERS[task]}
    if not entrants:
        raise InputError("learners must contain at least one learner.")
    if control is not None and control not in entrants:
        raise create_unknown_name_error("control learner", control, entrants)
    duplicates = find_duplicates(first_seed_datasets)
    distinct_count = len(first_seed_datasets) - len(duplicates)
    has_race = distinct_count == 1 and len(entrants) > 1 and not settings.is_holdout
    race_loss = resolved_metric.loss if has_race else None
    baselines = {name: spec for name, spec in BASELINES[task].items() if name not in entrants}
    runs = plan_runs(
        {
            name: [serialize_candidates(name, learner, task, seed) for seed in settings.seed_list]
            for name, learner in (entrants | baselines).items()
        },
        seeded_datasets,
        resolved_metric,
        selection.custom_metrics,
        settings,
        has_grid=any(isinstance(learner, Grid) for learner in entrants.values()),
        race_entrants=entrants if race_loss else (),
        exported_learners=() if predictions is None else entrants,
    )
    prediction_directory = None if predictions is None else Path(predictions)
    if prediction_directory is not None:
        prediction_directory.mkdir(parents=True, exist_ok=True)

    with open_store(None if out is None else Path(out)) as store:
        cached = {} if fresh else find_cached_outcomes(runs, store)
        missing = [run for run in runs if run.key not in cached]
        by_key = cached | execute_runs(
            missing, store, prediction_directory, jobs, executor, progress
        )
        race = build_race(runs, by_key, store, race_loss, alpha) if race_loss else None

    outcomes = aggregate_outcomes(runs, by_key)
    for (dataset_name, _), outcome in outcomes.items():
        if outcome.summary is not None and not outcome.summary.rows:
            raise InputError(
                f"No row of {dataset_name!r} was scored. Each has no target or weight, or is "
                "excluded by warm_up, by holdout_period or by the delay of the first label."
            )
    configs = {run.dataset.name: run.config for run in runs}
    entrant_runs = [run for run in runs if run.learner_name in entrants]
    reused_count = sum(run.key in cached for run in entrant_runs)
    uncached = dict.fromkeys(run.learner_name for run in entrant_runs if not run.is_cacheable)
    return Comparison(
        outcomes={
            dataset: {name: outcomes[dataset, name] for name in entrants} for dataset in configs
        },
        baselines={
            name: {dataset: outcomes[dataset, name] for dataset in configs}
            for name in BASELINES[task]
        },
        datasets={
            dataset.name: DatasetMetadata.from_dataset(
                dataset, configs[dataset.name], duplicates.get(dataset.name)
            )
            for dataset in first_seed_datasets
        },
        settings=replace(
            settings,
            task=task,
            metric=resolved_metric.name,
            metrics=tuple(custom.name for custom in selection.custom_metrics),
        ),
        metric=resolved_metric,
        first_seed_race=race,
        ran=len(entrant_runs) - reused_count,
        reused=reused_count,
        uncached_learners=() if out is None else tuple(uncached),
    )
