"""The ``streamgauge compare`` command."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from streamgauge.cli.options import ReadOptionsGroup, RepeatedOption
from streamgauge.core.deferred_import import import_sklearn_base
from streamgauge.data.parsing.options import DEFAULT_READ_OPTIONS, ReadOptions
from streamgauge.errors import InputError
lazy from streamgauge.data.dataset import Dataset
lazy from streamgauge.data.loading import read_datasets
lazy from streamgauge.experiment.compare import compare as run_comparison
lazy from streamgauge.experiment.config import ExperimentConfig, read_config
lazy from streamgauge.experiment.datasets import disambiguate_names, list_data_files
lazy from streamgauge.experiment.entrants import name_learners, resolve_task
lazy from streamgauge.experiment.settings import Settings
lazy from streamgauge.report.pages.comparison import build_comparison_summary
lazy from streamgauge.report.render.output_directory import OutputDirectory
lazy from streamgauge.report.render.terminal import print_blocks, show_progress
lazy from streamgauge.service.console import print_json, print_note
lazy from streamgauge.tabular.targets import Task

_STREAM_OPTION = Parameter(group="Prequential protocol")


def compare(
    *files: Annotated[Path, Parameter(allow_leading_hyphen=False)],
    target: RepeatedOption = (),
    learner: RepeatedOption = (),
    task: Literal["regression", "classification"] | None = None,
    suite: bool | None = None,
    suite_rows: int | None = None,
    protocol: Literal["prequential", "holdout"] | None = None,
    metric: str | None = None,
    metrics: Annotated[tuple[str, ...] | None, Parameter(name="--extra-metric")] = None,
    better: Literal["lower", "higher"] | None = None,
    positive_label: str | None = None,
    weight: str | None = None,
    folds: int | None = None,
    batch_size: int | None = None,
    seeds: int | None = None,
    delay: Annotated[int | str | None, _STREAM_OPTION] = None,
    warm_up: Annotated[int | None, _STREAM_OPTION] = None,
    labeled_fraction: Annotated[float | None, _STREAM_OPTION] = None,
    holdout_period: Annotated[int | None, _STREAM_OPTION] = None,
    holdout_size: Annotated[int | None, _STREAM_OPTION] = None,
    time_column: Annotated[str | None, _STREAM_OPTION] = None,
    label_time_column: Annotated[str | None, _STREAM_OPTION] = None,
    lags: Annotated[str | None, _STREAM_OPTION] = None,
    calendar: Annotated[bool | None, _STREAM_OPTION] = None,
    curve_window: Annotated[int | None, _STREAM_OPTION] = None,
    curve_fading_factor: Annotated[float | None, _STREAM_OPTION] = None,
    curve_cumulative: Annotated[bool | None, _STREAM_OPTION] = None,
    curve_step: Annotated[int | None, _STREAM_OPTION] = None,
    predictions: Annotated[Path | None, _STREAM_OPTION] = None,
    tune: float | None = None,
    time_limit: float | None = None,
    posthoc: str | None = None,
    control: str | None = None,
    alpha: float | None = None,
    decimals: int | None = None,
    config: Path | None = None,
    out: Path | None = None,
    fresh: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    json: bool = False,
    read_options: ReadOptionsGroup = DEFAULT_READ_OPTIONS,
) -> None:
    """Score online learners on multiple datasets, and test the differences for significance.

    Parameters
    ----------
    files
        Dataset files or directories. By default, the built-in suite of generated streams for
        the task.
    target
        The column to predict. If repeated, each file uses the first name that it contains.
        By default, the last column.
    learner
        A name such as rls, with optional parameters as in rls:forgetting=0.99, or an import path.
        NAME=SPEC sets a display name. Repeatable. By default, every built-in learner for the task.
    task
        By default, inferred from the metric, the learners or the target, in that order.
    suite
        Add the generated suite to the files.
    suite_rows
        The number of rows in each stream of the generated suite.
    protocol
        Prequential (the default) predicts each row and then learns it. Holdout scores test folds.
    metric
        The metric to rank by. For regression: mse (the default), rmse, mae, r2 or interval_score.
        For classification: accuracy (the default), balanced_accuracy, g_mean, kappa,
        kappa_temporal, kappa_m, precision, recall, f1 (each also with _macro), roc_auc, log_loss or
        brier_score. Or an import path, such as river.metrics.MCC.
    metrics
        The import path of another metric to report. Repeatable.
    better
        The direction of an imported metric that declares none.
    positive_label
        The class for precision, recall and f1; by default the greater of two.
    weight
        A column of sample weights, for learning and scoring.
    folds
        The number of holdout folds; 5 by default.
    batch_size
        The number of rows in each of the ten mini-batches that a holdout fold learns.
    seeds
        The number of repetitions to average; by default 1, or 5 for holdout.
    delay
        The number of rows between a prediction and the arrival of its label. With --time-column,
        also a duration, such as 90s, 15min, 2h or 7d.
    warm_up
        The number of initial rows of each dataset that are learned but not scored.
    labeled_fraction
        The random fraction of rows that are learned. All rows are scored.
    holdout_period
        The number of rows in each cycle of a periodic holdout.
    holdout_size
        The number of rows at the end of each cycle that are scored instead of learned.
    time_column
        The column with each row's time. It is not a feature.
    label_time_column
        The column with the time at which each row's label arrives.
    lags
        Add past targets as features: a count of the latest labels to arrive, or row offsets
        such as 1,24 (or 24, for one).
    calendar
        Add the hour, weekday and month of --time-column as features.
    curve_window
        Compute curves of every metric over a sliding window of this many rows.
    curve_fading_factor
        Compute curves of every metric with this fading factor, such as 0.999.
    curve_cumulative
        Compute curves of every metric over all rows so far.
    curve_step
        The number of rows between the points of these curves; by default 1% of the dataset.
    predictions
        A directory for one CSV file of predictions per run. These runs are always recomputed.
    tune
        The unscored initial part of each dataset on which grids are tuned: a fraction or a number
        of rows.
    time_limit
        The time limit in seconds for one learner on one dataset. A run that exceeds it fails.
    posthoc
        The post hoc test, as in rank.
    control
        Test only the pairs that include this learner.
    alpha
        The significance level; 0.05 by default.
    decimals
        The number of decimals in score tables.
    config
        An experiment file in TOML. Options override it; files and learners are added to it.
    out
        The output directory for the report and the result store. Stored results are reused.
    fresh
        Recompute all results, and replace those stored in --out.
    jobs
        The number of CPU cores to use; by default all.
    scheduler
        The address of a Dask scheduler to run on.
    json
        Print the result as JSON.
    """
    options = locals() | {"lags": None if lags is None else _parse_lags(lags)}
    import_sklearn_base()
    overrides = {f.name: options[f.name] for f in fields(Settings) if options[f.name] is not None}
    with _explain_resuming(out), show_progress("Comparing") as update_progress:
        experiment = ExperimentConfig() if config is None else read_config(config)
        settings = experiment.merge_settings(overrides)
        learners = {**experiment.learners, **name_learners(learner)} or None
        validated = Settings(**settings)
        task = resolve_task(validated.task, validated.metric, learners or {})
        output_directory = None if out is None else OutputDirectory(out)
        result = run_comparison(
            learners,
            _load_datasets(files, experiment, target, task, read_options, validated),
            **settings,
            out=out,
            predictions=predictions,
            fresh=fresh,
            jobs=jobs,
            executor=scheduler,
            progress=lambda fraction, status: update_progress(fraction, 1, status),
        )
    for name, metadata in result.datasets.items():
        if not metadata.generated:
            print_note(f"{name}: {' '.join(metadata.notes)}")
    if result.reused:
        print_note(f"Reused {result.reused:,} of {result.ran + result.reused:,} runs from {out}.")
    if predictions is not None:
        print_note(f"Wrote predictions to {predictions}")
    if json:
        print_json(result.to_dict())
    else:
        print_blocks(build_comparison_summary(result))
    if output_directory is not None:
        print_note(f"Wrote {result.report().write(output_directory)}")


@contextmanager
def _explain_resuming(output_directory: Path | None) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        if output_directory is not None:
            print_note(f"Completed runs are in {output_directory}. Repeat the command to resume.")
        raise


def _parse_lags(text: str) -> int | list[int]:
    try:
        return [*map(int, text.removesuffix(",").split(","))] if "," in text else int(text)
    except ValueError:
        raise InputError(
            f"--lags must be a count, or offsets such as 1,24, not {text!r}."
        ) from None


def _load_datasets(
    files: tuple[Path, ...],
    experiment: ExperimentConfig,
    targets: tuple[str, ...],
    task: Task | None,
    options: ReadOptions,
    settings: Settings,
) -> list[Dataset] | None:
    """Read the experiment file's datasets, then ``files``. None selects the generated suite."""
    if not files and not experiment.datasets:
        if targets or options != DEFAULT_READ_OPTIONS:
            raise InputError("--target and the read options require an input file.")
        return None
    paths = [path for file in files for path in list_data_files(file)]
    pairs = [
        pair
        for entry in experiment.datasets
        for pair in entry.read_files(targets, task, options, settings)
    ]
    datasets = read_datasets(
        paths,
        targets,
        options,
        task=task,
        weight=settings.weight,
        side_columns=settings.time_columns,
    )
    pairs += zip(paths, datasets, strict=True)
    return disambiguate_names([dataset for _, dataset in pairs], [path for path, _ in pairs])
