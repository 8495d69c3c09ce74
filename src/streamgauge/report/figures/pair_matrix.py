"""The matrix of pairwise test results."""

from typing import Any, NamedTuple

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import ListedColormap
lazy from matplotlib.figure import Figure
lazy from matplotlib.patches import Patch

from streamgauge.report.render.style import TEXT_COLOR, ReportFigure, format_label
from streamgauge.stats.verdict import Verdict

_MAX_ANNOTATED_MODELS = 10
_MAX_COLUMN_LABEL_WIDTH = 64


class _OutcomeStyle(NamedTuple):
    fill_color: str
    text_color: str
    marker: str
    label: str


# The fill colors differ in lightness, so that they are distinct in grayscale. The markers encode
# the same outcome without color.
_OUTCOME_STYLES = {
    1: _OutcomeStyle("#08519c", "white", "▲", "Row significantly better"),
    -1: _OutcomeStyle("#f5b25b", TEXT_COLOR, "▼", "Row significantly worse"),
    0: _OutcomeStyle("#f1f3f5", TEXT_COLOR, "", "Not significant"),
}


def plot_pair_matrix(verdict: Verdict) -> ReportFigure:
    """Plot the outcome of each pairwise test, with the models ordered by mean rank."""
    caption = "Pairwise tests of the row's model against the column's model."
    if len(verdict.models) <= _MAX_ANNOTATED_MODELS:
        caption += " Each cell gives the row's wins/ties/losses and the adjusted p-value."
    return ReportFigure("pairwise-matrix", caption, lambda figure: _draw_matrix(figure, verdict))


def _draw_matrix(figure: Figure, verdict: Verdict) -> None:
    models, control = verdict.models, verdict.method.control
    row_models = models if control is None else (control,)
    is_annotated = len(models) <= _MAX_ANNOTATED_MODELS
    row_labels = [format_label(model, 32 if is_annotated else 60) for model in row_models]
    cell_width, min_cell_height = (0.76, 0.42) if is_annotated else (0.2, 0.2)  # inches
    max_line_count = max(label.count("\n") + 1 for label in row_labels)
    cell_height = max(min_cell_height, 0.17 * max_line_count + 0.04)
    figure.set_layout_engine("none")
    figure.set_size_inches(len(models) * cell_width, len(row_models) * cell_height)
    axes = figure.add_axes((0, 0, 1, 1))

    outcomes = np.full((len(row_models), len(models)), np.nan)
    for pair in verdict.pairs:
        for row_model, column_model, outcome, record in (
            (pair.better, pair.worse, +pair.significant, f"{pair.wins}/{pair.ties}/{pair.losses}"),
            (pair.worse, pair.better, -pair.significant, f"{pair.losses}/{pair.ties}/{pair.wins}"),
        ):
            if row_model not in row_models:
                continue
            i, j = row_models.index(row_model), models.index(column_model)
            outcomes[i, j] = outcome
            _, color, text, _ = _OUTCOME_STYLES[outcome]
            if is_annotated:
                text = f"{record}\n" + f"{text} {pair.p:.2g}".strip()
            if text:
                axes.text(j, i, text, ha="center", va="center", size=8, c=color, in_layout=False)
    colormap = ListedColormap([_OUTCOME_STYLES[outcome].fill_color for outcome in (-1, 0, 1)])
    x, y = np.arange(len(models) + 1) - 0.5, np.arange(len(row_models) + 1) - 0.5
    axes.pcolormesh(x, y, outcomes, cmap=colormap, vmin=-1, vmax=1, edgecolors="white", lw=0.8)

    _label_columns(axes, models, is_annotated)
    axes.set_yticks(range(len(row_models)), row_labels)
    axes.invert_yaxis()
    axes.tick_params(length=0, pad=6)
    axes.spines[:].set_visible(False)
    handles = [
        Patch(color=style.fill_color, label=f"{style.marker} {style.label}".strip())
        for style in _OUTCOME_STYLES.values()
    ]
    axes.legend(
        handles=handles, ncols=3, loc="upper center", bbox_to_anchor=(0.5, 0), columnspacing=1
    )


def _label_columns(axes: Axes, models: tuple[str, ...], is_annotated: bool) -> None:
    """Put the model names above the matrix, rotated unless they fit the cells."""
    # Rotated labels of several lines would overlap, so a long name has its middle elided instead.
    lines_by_model = [format_label(model, _MAX_COLUMN_LABEL_WIDTH).split("\n") for model in models]
    labels = ["…".join(lines[:1] + lines[1:][-1:]) for lines in lines_by_model]
    properties: dict[str, Any] = {}
    if not is_annotated or max(map(len, labels)) > 9:
        angle = 40 if is_annotated else 90
        properties = {"rotation": angle, "rotation_mode": "anchor", "ha": "left", "va": "center"}
    axes.xaxis.tick_top()
    axes.set_xticks(range(len(models)), labels, **properties)
