"""The terminal summary and the report page of `compare`."""

from collections.abc import Iterator

from streamgauge.errors import format_names
from streamgauge.experiment.comparison import Comparison
from streamgauge.report.pages.comparison_figures import build_comparison_figures
from streamgauge.report.pages.comparison_tables import (
    build_export_tables,
    build_interval_table,
    build_metric_table,
    build_recovery_table,
    build_score_table,
    build_throughput_table,
    build_tuning_table,
)
from streamgauge.report.pages.race import build_race_sections, build_race_summary
from streamgauge.report.pages.ranking import (
    build_friedman_table,
    build_pairs_table,
    build_ranking_figures,
    build_ranking_summary,
    describe_method,
)
from streamgauge.report.render.page import Block, Page, Section

_MAX_PRINTED_NOTES = 12
_CONVERGENCE_NOTE = (
    "Convergence and recovery are relative to each learner's own steady-state error, so an "
    "inaccurate learner can converge quickly. They are not reported for baselines."
)


def build_comparison_summary(result: Comparison) -> list[Block]:
    """Return the terminal output. The conclusion is last, so that it stays on screen."""
    notes = result.notes[:_MAX_PRINTED_NOTES]
    if (omitted_count := len(result.notes) - len(notes)) > 0:
        notes.append(f"For {omitted_count} more notes, use --json or --out.")
    intervals = build_interval_table(result)
    return [
        _describe_setup(result),
        build_score_table(result),
        *([] if intervals is None else [intervals]),
        build_throughput_table(result),
        _CONVERGENCE_NOTE,
        notes,
        *_build_conclusion(result),
    ]


def build_comparison_page(result: Comparison) -> Page:
    """Return the report page: the conclusion, figures, scores, method and datasets."""
    verdict, setup = result.verdict, _describe_setup(result)
    figures: list[Block] = []
    tables: list[Block] = [
        build_score_table(result),
        build_throughput_table(result),
        _CONVERGENCE_NOTE,
    ]
    optional_tables = (
        build_interval_table(result),
        build_recovery_table(result),
        build_tuning_table(result),
    )
    tables += [table for table in optional_tables if table is not None]
    method: list[Block] = [_describe_protocol(result)]
    if verdict is not None:
        figures += build_ranking_figures(verdict)
        tables.append(build_pairs_table(verdict))
        method += [describe_method(verdict), build_friedman_table(verdict)]
    if result.race is None:
        sections = [Section("Verdict", [setup, *_build_conclusion(result), result.notes])]
    else:
        sections = [Section("Summary", [setup, result.notes]), *build_race_sections(result.race)]
    dataset_notes = [
        f"{name}: {' '.join(metadata.notes)}" for name, metadata in result.datasets.items()
    ]
    return Page(
        "Comparison of online learners",
        [
            *sections,
            Section("Figures", [*figures, *build_comparison_figures(result)]),
            Section("Scores", tables),
            Section("Method", method),
            Section("Datasets", [dataset_notes]),
            Section("All metrics", [build_metric_table(result)]),
        ],
        "compare",
        build_export_tables(result),
    )


def _describe_setup(result: Comparison) -> str:
    settings, dataset_count = result.settings, len(result.datasets)
    generated_count = sum(metadata.generated for metadata in result.datasets.values())
    noun = "generated stream" if generated_count == dataset_count else "dataset"
    text = f"{result.metric.task.capitalize()} on {_format_count(dataset_count, noun)}"
    if 0 < generated_count < dataset_count:
        text += f" ({generated_count:,} generated)"
    text += f", by the {settings.protocol} protocol"
    if delay := settings.delay:
        amount = delay if isinstance(delay, str) else _format_count(delay, "row")
        text += f", with a label delay of {amount}"
    if settings.label_time_column:
        text += f", with labels arriving at {settings.label_time_column!r}"
    if settings.warm_up:
        text += f", after a warm-up of {_format_count(settings.warm_up, 'row')}"
    return " ".join([f"{text}.", *_describe_options(result)])


def _describe_options(result: Comparison) -> Iterator[str]:
    settings = result.settings
    if settings.holdout_period:
        yield (
            f"Of every {settings.holdout_period:,} rows, the last {settings.holdout_size:,} are "
            "scored and the others are learned."
        )
    if settings.labeled_fraction < 1:
        yield f"A random {100 * settings.labeled_fraction:g}% of the labels are learned."
    features = {"lagged targets": settings.lags, "calendar features": settings.calendar}
    if added := [name for name, value in features.items() if value]:
        yield f"The learners also receive {' and '.join(added)}."
    if weighted := [name for name, metadata in result.datasets.items() if metadata.weighted]:
        yield f"Learning and scores are weighted on {format_names(weighted)}."
    if result.metric.name in ("precision", "recall", "f1"):
        summaries = (o.summary for o in next(iter(result.baselines.values())).values())
        if labels := dict.fromkeys(s.positive_label for s in summaries if s and s.positive_label):
            yield f"The positive class is {format_names(labels)} (--positive-label overrides)."


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def _build_conclusion(result: Comparison) -> list[Block]:
    if result.verdict is not None:
        return build_ranking_summary(result.verdict, pairs=False)
    if result.race is not None:
        return build_race_summary(result.race)
    return [f"No significance test was run. {result.explain_missing_test()}"]


def _describe_protocol(result: Comparison) -> list[str]:
    settings = result.settings
    if settings.is_holdout:
        protocol = (
            f"In each of {settings.fold_count} folds, every learner is trained on the same ten "
            "mini-batches of shuffled training rows, and is scored on the test fold after each."
        )
    else:
        protocol = (
            "Every learner predicts each row, in dataset order, before it learns that row. Rows "
            "that are predicted before the first label arrives are not scored."
        )
    seeds = ", ".join(map(str, settings.seed_list))
    sentences = [
        protocol,
        f"Scores are averaged over the seeds ({seeds}) and any folds before they are tested.",
    ]
    if any(metadata.unscored for metadata in result.datasets.values()):
        sentences.append("The first rows of each dataset, for warm-up or tuning, are not scored.")
    return [
        *sentences,
        "A learner has converged when its mean error stays within 20% of its steady-state error. "
        "It has recovered when its error returns to within 20% of the value before a change.",
        "Throughput includes predicting and learning, and excludes reading and compilation. "
        "Size is that of the pickled model after the last row.",
    ]
