"""The tables of a comparison's summary and report, apart from those of its ranking."""

import math
from collections.abc import Iterable, Iterator, Sequence
from statistics import median, stdev

from streamgauge.evaluate.metrics import LOSSES
from streamgauge.evaluate.scoring import Summary
from streamgauge.experiment.cache.outcome import Outcome, compute_median_rows
from streamgauge.experiment.comparison import Comparison
from streamgauge.report.render.journal_table import build_journal_table
from streamgauge.report.render.tables import Cell, NumberCell, ReportTable

_CLASSIFICATION_DECIMALS = 4  # unlike regression errors, these metrics have no unit
_INTERVAL_METRICS = ("coverage", "interval_width", "interval_score")


def build_score_table(result: Comparison) -> ReportTable:
    """Return the scores by the ranking metric, with their standard deviation over seeds."""
    metric = result.metric
    scores = {
        dataset: {name: "failed" if o.failure else o.score(metric.name) for name, o in row.items()}
        for dataset, row in result.outcomes.items()
    }
    deviations = {
        dataset: {
            name: stdev(values)
            for name, values in row.items()
            if len(values) > 1 and all(map(math.isfinite, values))
        }
        for dataset, row in result.seed_scores.items()
    }
    return build_journal_table(
        scores,
        metric.better,
        deviations=deviations,
        decimals=result.settings.decimals,
        title=f"Scores by {metric.name}",
        repeat_name=f"{len(result.settings.seed_list)} seeds",
        ranked_datasets=() if result.verdict is None else result.verdict.table.datasets,
    )


def compute_throughputs(result: Comparison) -> dict[str, float]:
    """Return each learner's median rows per second over the datasets where it did not fail."""
    throughputs = {}
    for learner in result.learners:
        outcomes = [by_learner[learner] for by_learner in result.outcomes.values()]
        values = [outcome.rows_per_second for outcome in outcomes if outcome.summary is not None]
        throughputs[learner] = median(values or [math.nan])
    return throughputs


def _get_convergence_summary(result: Comparison, dataset: str, learner: str) -> Summary | None:
    """Return a run's summary, or None for a failure or a baseline, which does not converge."""
    outcome = result.outcomes[dataset][learner]
    is_baseline = any(outcome is baseline[dataset] for baseline in result.baselines.values())
    return None if is_baseline else outcome.summary


def _format_median_rows(row_counts: Sequence[int | None]) -> Cell:
    if not row_counts:
        return None
    median_rows = compute_median_rows(row_counts)
    return "never" if median_rows is None else median_rows


def build_throughput_table(result: Comparison) -> ReportTable:
    """Return each learner's median speed, convergence, recovery and final size."""
    rows: list[list[Cell]] = []
    for learner, throughput in compute_throughputs(result).items():
        summaries = [
            summary
            for dataset in result.datasets
            if (summary := _get_convergence_summary(result, dataset, learner))
        ]
        convergence = _format_median_rows([summary.rows_to_converge for summary in summaries])
        recovery = _format_median_rows([count for s in summaries for count in s.recovery])
        sizes = [size for o in result.outcomes.values() if (size := o[learner].model_size)]
        kilobytes = NumberCell(median(sizes) / 1000, 1) if sizes else None
        rows.append([learner, float(f"{throughput:.2g}"), convergence, recovery, kilobytes])
    header = ["Learner", "Rows per second", "Rows to converge", "Rows to recover", "Size (kB)"]
    columns = [j for j in range(len(header)) if j < 3 or any(row[j] is not None for row in rows)]
    header, rows = [header[j] for j in columns], [[row[j] for j in columns] for row in rows]
    # The table's name determines its file names, such as pace.csv.
    return ReportTable("pace", "Median throughput and convergence", header, rows)


def build_recovery_table(result: Comparison) -> ReportTable | None:
    """Return the recovery time after each change point, or None if there is none."""
    if result.settings.is_holdout:
        return None
    rows: list[list[Cell]] = []
    for dataset, metadata in result.datasets.items():
        summaries = [_get_convergence_summary(result, dataset, name) for name in result.learners]
        for index, change_point in enumerate(metadata.change_points):
            cells = [_format_median_rows([s.recovery[index]] if s else []) for s in summaries]
            rows.append([dataset, change_point, *cells])
    caption = "Rows to recover after each known change point"
    header = ["Dataset", "Change point", *result.learners]
    return ReportTable("recovery", caption, header, rows) if rows else None


def build_tuning_table(result: Comparison) -> ReportTable | None:
    """Return the parameters that each grid selected, or None without a grid."""
    rows: list[list[Cell]] = [
        [dataset, learner, outcome.chosen]
        for dataset, by_learner in result.outcomes.items()
        for learner, outcome in by_learner.items()
        if outcome.chosen
    ]
    caption = "Parameters selected on the unscored rows"
    header = ["Dataset", "Learner", "Parameters"]
    return ReportTable("tuned", caption, header, rows) if rows else None


def build_metric_table(result: Comparison) -> ReportTable:
    """Return every metric that is defined for any run, averaged over seeds."""
    runs = list(_iterate_runs(result))
    names = _list_metric_names(outcome for _, _, outcome in runs)
    decimals = result.settings.decimals
    if decimals is None and result.metric.task == "classification":
        decimals = _CLASSIFICATION_DECIMALS

    def create_cell(score: float) -> Cell:
        if math.isnan(score):
            return None
        return score if decimals is None else NumberCell(score, decimals)

    rows: list[list[Cell]] = [
        [dataset, learner, *(create_cell(outcome.score(name)) for name in names)]
        for dataset, learner, outcome in runs
    ]
    caption = "Every metric. An empty cell is undefined, or belongs to a failed run"
    return ReportTable("metrics", caption, ["Dataset", "Learner", *names], rows)


def build_interval_table(result: Comparison) -> ReportTable | None:
    """Return the interval metrics of the learners that predict intervals, if any does."""
    rows: list[list[Cell]] = [
        [dataset, learner, *map(outcome.score, _INTERVAL_METRICS)]
        for dataset, learner, outcome in _iterate_runs(result)
        if outcome.summary and "coverage" in outcome.summary.scores
    ]
    header = ["Dataset", "Learner", "Coverage", "Mean width", "Interval score"]
    return ReportTable("intervals", "Prediction intervals", header, rows) if rows else None


def build_export_tables(result: Comparison) -> list[ReportTable]:
    """Return the long tables that are exported as CSV, but not displayed."""
    runs, seeds = list(_iterate_runs(result)), result.settings.seed_list
    names = _list_metric_names(outcome for _, _, outcome in runs)
    losses = LOSSES[result.metric.task]
    headers = {
        "seed-scores": ["seed", *names],
        "learning-curves": ["rows", *losses],
        "metric-curves": ["rows", *names],
        "confusion": ["true", "predicted", "count"],
    }
    rows: dict[str, list[Sequence[Cell]]] = {name: [] for name in headers}
    for dataset, learner, outcome in runs:
        values: dict[str, Iterable[Sequence[Cell]]] = {
            "seed-scores": [
                (seed, *map(repeat.score, names))
                for seed, repeat in zip(seeds, outcome.repeats or [outcome], strict=True)
            ],
            "metric-curves": zip(
                outcome.metric_curve_rows,
                *(outcome.get_metric_curve(name, outcome) for name in names),
                strict=True,
            ),
        }
        if summary := outcome.summary:
            curves = (summary.curves[loss] for loss in losses)
            values["learning-curves"] = zip(summary.curve_rows, *curves, strict=True)
            values["confusion"] = [
                (summary.classes[i], summary.classes[j], count)
                for i, counts in enumerate(summary.confusion)
                for j, count in enumerate(counts)
                if count
            ]
        for name, table_rows in values.items():
            rows[name] += (
                [dataset, learner, *(cell if cell == cell else None for cell in row)]
                for row in table_rows
            )
    return [
        ReportTable(name, name, ["dataset", "learner", *header], rows[name])
        for name, header in headers.items()
        if rows[name]
    ]


def _iterate_runs(result: Comparison) -> Iterator[tuple[str, str, Outcome]]:
    for dataset, by_learner in result.outcomes.items():
        for learner, outcome in by_learner.items():
            yield dataset, learner, outcome


def _list_metric_names(outcomes: Iterable[Outcome]) -> list[str]:
    """Return the metrics that are defined for any of ``outcomes``, in their usual order."""
    is_defined: dict[str, bool] = {}
    for outcome in outcomes:
        for name, score in outcome.summary.scores.items() if outcome.summary else ():
            is_defined[name] = is_defined.get(name, False) or not math.isnan(score)
    return [name for name in is_defined if is_defined[name]]
