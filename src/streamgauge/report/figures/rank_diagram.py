"""The critical-difference diagram and the plot of simultaneous rank intervals."""

from typing import Any

lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from streamgauge.report.render.style import (
    COLORS,
    GRID_COLOR,
    SECONDARY_COLOR,
    TEXT_COLOR,
    ReportFigure,
    format_label,
)
from streamgauge.stats.messages import format_test, join_names
from streamgauge.stats.verdict import Verdict

# In inches, which are also the units of the diagram's y axis.
_BAR_SPACING, _LINE_HEIGHT, _LABEL_PADDING = 0.11, 0.17, 0.06
_AXIS_STYLE: dict[str, Any] = {"color": TEXT_COLOR, "linewidth": 0.8, "clip_on": False}
_LEADER_LINE_STYLE: dict[str, Any] = {**_AXIS_STYLE, "color": SECONDARY_COLOR}
_MARKER_STYLE: dict[str, Any] = {"color": TEXT_COLOR, "zorder": 3, "clip_on": False}


def plot_rank_diagram(verdict: Verdict, name: str = "critical-difference") -> ReportFigure:
    """Plot the critical-difference diagram (Demsar 2006). No bar spans a significant pair."""
    control, test = verdict.method.control, format_test(verdict.method)
    if control is not None:
        caption = f"Circles mark the models that differ significantly from {control} ({test})."
    else:
        caption = f"A bar joins models of which no two differ significantly ({test})."
        if verdict.ungrouped:
            pairs = join_names([f"{p.better} vs. {p.worse}" for p in verdict.ungrouped], 20)
            caption += f" Also not significant, although no bar can join them: {pairs}."
    return ReportFigure(
        name, f"Mean ranks. {caption}", lambda figure: _draw_diagram(figure, verdict)
    )


def plot_rank_intervals(verdict: Verdict) -> ReportFigure:
    """Plot the simultaneous confidence interval for each model's rank."""
    caption = (
        f"Simultaneous {100 * (1 - verdict.method.alpha):g}% rank intervals. "
        "Dark intervals include rank 1."
    )
    return ReportFigure("rank-intervals", caption, lambda figure: _draw_intervals(figure, verdict))


def _draw_diagram(figure: Figure, verdict: Verdict) -> None:
    model_count = len(verdict.models)
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    _draw_rank_axis(axes, verdict)
    if verdict.method.control is None:
        bar_row_count = _draw_group_bars(axes, verdict)
    else:
        bar_row_count = 0
        _draw_control_markers(axes, verdict)
    margin = 0.03 * (model_count - 1)
    bottom = _draw_model_labels(axes, verdict, _BAR_SPACING * (bar_row_count + 1.5), margin)
    if verdict.ungrouped and verdict.method.control is None:
        _draw_ungrouped_note(axes, verdict, bottom + 0.08)
    axes.set(xlim=(1 - margin, model_count + margin), ylim=(bottom, -0.3))
    figure.set_size_inches(min(3.2 + 0.14 * model_count, 8), bottom + 0.3)


def _draw_rank_axis(axes: Axes, verdict: Verdict) -> None:
    """Draw the axis of mean ranks and, if the test has one, the critical difference."""
    model_count = len(verdict.models)
    axes.plot([1, model_count], [0, 0], **_AXIS_STYLE)
    for tick in _select_ticks(model_count):
        axes.plot([tick, tick], [0, -0.05], **_AXIS_STYLE)
        axes.text(tick, -0.08, str(tick), ha="center", va="bottom")
    title = "Mean rank (1 is best)"
    if verdict.datasets < verdict.datasets_needed:
        title += ". Too few datasets for any pair to be significant"
    axes.text((1 + model_count) / 2, -0.28, title, ha="center", va="bottom", color=SECONDARY_COLOR)
    if (critical_difference := verdict.critical_difference) is not None:
        fits_axis = 1 + critical_difference <= model_count
        x = [1, min(1 + critical_difference, model_count)]
        axes.plot(x, [-0.55, -0.55], marker="|", markevery=1 if fits_axis else [0], **_AXIS_STYLE)
        suffix = "" if fits_axis else ", longer than the axis"
        axes.text(1, -0.62, f"Critical difference {critical_difference:.2f}{suffix}", va="bottom")


def _draw_group_bars(axes: Axes, verdict: Verdict) -> int:
    """Draw each group's bar in the first row where it fits, and return the number of rows."""
    row_ends: list[float] = []  # the right end of the last bar in each row
    min_distance = 0.03 * len(verdict.models)
    for group in verdict.groups:
        x = [verdict.mean_ranks[model] for model in group]
        free_rows = (i for i, end in enumerate(row_ends) if end + min_distance < x[0])
        row = next(free_rows, len(row_ends))
        row_ends[row : row + 1] = [x[-1]]
        y = [_BAR_SPACING * (row + 1.2)] * len(x)
        axes.plot(x, y, "o-", linewidth=2.5, markersize=4.5, gid="bar", **_MARKER_STYLE)
    return len(row_ends)


def _draw_control_markers(axes: Axes, verdict: Verdict) -> None:
    """Mark the models that differ significantly from the control."""
    x = [
        verdict.mean_ranks[pair.worse if pair.better == verdict.method.control else pair.better]
        for pair in verdict.pairs
        if pair.significant
    ]
    axes.plot(x, [_BAR_SPACING] * len(x), "o", markerfacecolor="white", **_MARKER_STYLE)


def _draw_model_labels(axes: Axes, verdict: Verdict, top: float, margin: float) -> float:
    """Label the better half of the models on the left and the rest on the right.

    Returns the y coordinate below the last label.
    """
    models, left_count, bottom = verdict.models, (len(verdict.models) + 1) // 2, 0.0
    for direction, x, side_models in (
        (-1, 1 - margin, models[:left_count]),
        (1, len(models) + margin, models[left_count:][::-1]),
    ):
        y = top
        for model in side_models:
            rank = verdict.mean_ranks[model]
            label = format_label(model) + ("\n(control)" if model == verdict.method.control else "")
            height = _LINE_HEIGHT * (label.count("\n") + 1) + _LABEL_PADDING
            center, y = y + height / 2, y + height
            axes.plot([rank, rank, x], [0, center, center], **_LEADER_LINE_STYLE)
            for text, offset, color in (
                (f"{rank:.2f}", 3, SECONDARY_COLOR),
                (label, 33, TEXT_COLOR),
            ):
                axes.annotate(
                    text,
                    (x, center),
                    (direction * offset, 0),
                    textcoords="offset points",
                    ha="right" if direction < 0 else "left",
                    va="center",
                    color=color,
                    annotation_clip=False,
                )
        bottom = max(bottom, y)
    return bottom


def _draw_ungrouped_note(axes: Axes, verdict: Verdict, y: float) -> None:
    """List the non-significant pairs without a bar, since the figure may lose its caption."""
    pairs = "; ".join(f"{pair.better} vs. {pair.worse}" for pair in verdict.ungrouped)
    if len(pairs) > 160:
        pairs = f"{len(verdict.ungrouped)} of the pairs that no bar joins (see the pairwise matrix)"
    text = format_label(f"Also not significant: {pairs}", 80)
    x = (1 + len(verdict.models)) / 2
    axes.text(x, y, text, ha="center", va="top", size=8, color=SECONDARY_COLOR)


def _draw_intervals(figure: Figure, verdict: Verdict) -> None:
    labels, model_count = [format_label(model, 40) for model in verdict.models], len(verdict.models)
    row_height = _LINE_HEIGHT * max(label.count("\n") + 1 for label in labels) + _LABEL_PADDING
    figure.set_layout_engine("none")
    figure.set_size_inches(min(3.2 + 0.1 * model_count, 7), row_height * model_count)
    axes = figure.add_axes((0, 0, 1, 1))
    for i, (best, worst) in enumerate(verdict.rank_intervals.values()):
        color = COLORS[0] if best == 1 else "#b6bcc6"
        axes.barh(i, worst - best + 0.5, 0.11 / row_height, best - 0.25, color=color, zorder=2)
    axes.set_yticks(range(model_count), labels)
    axes.set_xticks(_select_ticks(model_count))
    axes.set(xlim=(0.5, model_count + 0.5), ylim=(model_count - 0.5, -0.5))
    axes.set_xlabel("Rank (1 is best)")
    axes.grid(axis="x", color=GRID_COLOR)


def _select_ticks(model_count: int) -> list[int]:
    step = next(step for step in (1, 2, 5, 10, 50) if model_count / step <= 15)
    return sorted({1, *range(step, model_count + 1, step)})
