"""The figures of a comparison's report, apart from those of its ranking."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np

from streamgauge.experiment.cache.outcome import Outcome
from streamgauge.experiment.comparison import Comparison
from streamgauge.report.figures.confusion import MAX_CLASSES, plot_confusion_matrices
from streamgauge.report.figures.curves import MAX_PANELS, Curve, plot_curves
from streamgauge.report.figures.tradeoff import plot_tradeoff
from streamgauge.report.pages.comparison_tables import compute_throughputs
from streamgauge.report.render.style import ReportFigure

_BAND_DESCRIPTION = "the range over folds and seeds"


def build_comparison_figures(result: Comparison) -> list[ReportFigure]:
    """Return the curves, the plot of score against speed, and the confusion matrices."""
    learners = result.learners if result.verdict is None else result.verdict.models
    outcomes = {
        dataset: {name: by_learner[name] for name in learners if by_learner[name].succeeded}
        for dataset, by_learner in result.outcomes.items()
        if any(outcome.succeeded for outcome in by_learner.values())
    }
    if not outcomes:
        return []
    figures = [
        _plot_metric_curves(result, outcomes),
        _plot_learning_curves(result, outcomes),
        _plot_tradeoff(result),
        _plot_confusion(result, outcomes),
    ]
    return [figure for figure in figures if figure is not None]


def describe_curve(result: Comparison) -> str:
    """Return the rows that each point of a metric curve covers."""
    settings = result.settings
    if settings.curve_window:
        return f"over a sliding window of {settings.curve_window:,} rows"
    if settings.curve_fading_factor:
        return f"with a fading factor of {settings.curve_fading_factor}"
    return "over all rows so far"


def _get_change_points(result: Comparison) -> dict[str, tuple[int, ...]]:
    return {name: metadata.change_points for name, metadata in result.datasets.items()}


def _plot_learning_curves(
    result: Comparison, outcomes: dict[str, dict[str, Outcome]]
) -> ReportFigure:
    loss = result.metric.curve_loss
    curves = {
        dataset: {
            name: Curve(summary.curve_rows, summary.curves[loss], *summary.bands.get(loss, ()))
            for name, outcome in by_learner.items()
            if (summary := outcome.summary)
        }
        for dataset, by_learner in outcomes.items()
    }
    if result.settings.is_holdout:
        return plot_curves(curves, loss.capitalize(), band=_BAND_DESCRIPTION, along="Rows learned")
    figure = plot_curves(
        curves, loss.capitalize(), _get_change_points(result), band="the range over seeds"
    )
    caption = f"{figure.caption} Each point is the mean over the rows since the previous point."
    return replace(figure, caption=caption)


def _plot_metric_curves(
    result: Comparison, outcomes: dict[str, dict[str, Outcome]]
) -> ReportFigure | None:
    metric_name = result.metric.name
    curves: dict[str, dict[str, Curve]] = {}
    for dataset, by_learner in outcomes.items():
        for name, outcome in by_learner.items():
            if values := outcome.metric_curves.get(metric_name):
                by_seed = [seed.get_metric_curve(metric_name, outcome) for seed in outcome.repeats]
                band = (np.min(by_seed, axis=0), np.max(by_seed, axis=0)) if by_seed else ()
                curve = Curve(outcome.metric_curve_rows, values, *band)
                curves.setdefault(dataset, {})[name] = curve
    if not curves:
        return None
    figure = plot_curves(
        curves,
        metric_name,
        _get_change_points(result),
        band="the range over seeds",
        name="metric-curves",
    )
    caption = f"{figure.caption} Each point is computed {describe_curve(result)}."
    return replace(figure, caption=caption)


def _plot_tradeoff(result: Comparison) -> ReportFigure | None:
    throughputs, metric = compute_throughputs(result), result.metric
    if result.verdict is not None:
        return plot_tradeoff(result.verdict.mean_ranks, throughputs)
    scores = next(iter(result.scores.values()))
    if not any(map(math.isfinite, scores.values())):
        return None
    return plot_tradeoff(scores, throughputs, metric.name, metric.better)


def _plot_confusion(
    result: Comparison, outcomes: dict[str, dict[str, Outcome]]
) -> ReportFigure | None:
    """Plot every learner if they fit, and otherwise the first, which has the best mean rank."""
    shows_all = sum(map(len, outcomes.values())) <= MAX_PANELS
    panels = {
        (dataset, name): (summary.classes, summary.confusion)
        for dataset, by_learner in islice(outcomes.items(), MAX_PANELS)
        for name, outcome in islice(by_learner.items(), None if shows_all else 1)
        if (summary := outcome.summary) and 0 < len(summary.confusion) <= MAX_CLASSES
    }
    caption = "Confusion matrices."
    if not shows_all:
        caption = "Confusion matrices of one learner for each dataset; confusion.csv has all."
    return plot_confusion_matrices(panels, caption) if panels else None
