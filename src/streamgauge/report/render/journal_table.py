"""A table of scores as journals print it: mean ± sd, the best in bold, and the mean ranks."""

import math
from collections.abc import Container, Mapping
from dataclasses import replace
from statistics import median_low

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.report.render.tables import Cell, NumberCell, ReportTable
from streamgauge.stats.inference.ties import compute_magnitudes, rank_rows

_SIGNIFICANT_DIGITS = 4
_MAX_AUTOMATIC_DECIMALS = 7
_MAX_FIXED_MAGNITUDE = 1e9


def build_journal_table(
    scores: Mapping[str, Mapping[str, float | str]],
    better: str,
    *,
    deviations: Mapping[str, Mapping[str, float]] | None = None,
    decimals: int | None = None,
    title: str = "Scores",
    repeat_name: str = "runs",
    name: str = "scores",
    magnitudes: FloatArray | None = None,
    ranked_datasets: Container[str] | None = None,
) -> ReportTable:
    """Return a table with one row per dataset and, for several datasets, a row of mean ranks.

    Parameters
    ----------
    scores
        ``{dataset: {model: mean score}}``, with the same models for each dataset. A string such
        as ``"failed"`` is displayed as it is. Strings and non-finite scores rank last.
    better
        Whether ``"lower"`` or ``"higher"`` scores are better.
    deviations
        ``{dataset: {model: standard deviation}}``. An absent or non-finite one is not displayed.
    decimals
        The number of decimals. By default, `select_decimals` selects it.
    title, repeat_name
        The start of the caption, and what the standard deviations are over, such as ``"5 seeds"``.
    name
        The stem of the exported files. The LaTeX label is ``tab:{name}``.
    magnitudes
        The scale of each score's tolerance for ties; by default its absolute value.
    ranked_datasets
        The datasets over which ranks are averaged; by default all.

    Examples
    --------
    >>> table = build_journal_table(
    ...     {"iris": {"a": 0.91234, "b": "failed"}}, "higher", deviations={"iris": {"a": 0.01}}
    ... )
    >>> [str(cell) for cell in table.rows[0]]
    ['iris', '0.9123 ± 0.0100', 'failed']
    """
    models = [*next(iter(scores.values()), ())]
    cells = [[row[model] for model in models] for row in scores.values()]
    values = np.array([[math.nan if isinstance(c, str) else c for c in row] for row in cells])
    losses = np.where(np.isfinite(values), values if better == "lower" else -values, np.inf)
    losses, doubled_ranks = rank_rows(
        losses, compute_magnitudes(losses) if magnitudes is None else magnitudes
    )
    is_best = (losses == losses.min(axis=1, keepdims=True)) & np.isfinite(losses)
    bold = {(i, j + 1) for i, j in np.argwhere(is_best).tolist() if len(models) > 1}
    row_decimals = select_decimals(values, is_exact=not deviations)

    rows: list[list[Cell]] = []
    for dataset, row, automatic_decimals in zip(scores, cells, row_decimals, strict=True):
        row_deviations = (deviations or {}).get(dataset, {})
        rows.append([dataset])
        rows[-1] += [
            _create_cell(score, row_deviations.get(model, math.nan), decimals, automatic_decimals)
            for model, score in zip(models, row, strict=True)
        ]
    if ranked_datasets is not None:
        doubled_ranks = doubled_ranks[[dataset in ranked_datasets for dataset in scores]]
    has_footer = min(doubled_ranks.shape) > 1
    if has_footer:
        mean_ranks = (doubled_ranks.mean(axis=0) / 2).tolist()
        bold |= {(len(rows), j + 1) for j, rank in enumerate(mean_ranks) if rank == min(mean_ranks)}
        rows.append(["Mean rank", *(NumberCell(rank, 2) for rank in mean_ranks)])
    table = ReportTable(name, title, ["Dataset", *models], rows, bold, int(has_footer))
    statistic = f" (mean ± sd over {repeat_name})" if table.has_deviations else ""
    return replace(table, caption=f"{title}{statistic}; {better} is better")


def select_decimals(values: FloatArray, is_exact: bool) -> list[int]:
    """Return the decimals for each row: four significant digits of its median magnitude.

    All rows get the same number if that changes none by more than one. If ``is_exact``, scores that
    are already rounded get no trailing zeros beyond their own precision.

    >>> select_decimals(np.array([[0.912345, 0.8], [0.091, 0.08], [0.7, 0.6]]), is_exact=False)
    [4, 4, 4]
    >>> select_decimals(np.array([[1234.5, 2000], [0.25, 0.5]]), is_exact=True)
    [0, 2]
    """
    rows = [np.abs(row[np.isfinite(row) & (row != 0)]) for row in values]
    by_row = {
        i: max(_SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(median_low(row))), 0)
        for i, row in enumerate(rows)
        if row.size
    }
    common = median_low(by_row.values() or [0])
    if all(abs(count - common) <= 1 for count in by_row.values()):
        by_row = {}
    limit = _MAX_AUTOMATIC_DECIMALS
    if is_exact:
        numbers = values[np.abs(values) < _MAX_FIXED_MAGNITUDE]
        limit = next((n for n in range(limit) if (np.round(numbers, n) == numbers).all()), limit)
    return [min(by_row.get(i, common), limit) for i in range(len(rows))]


def _create_cell(
    score: float | str, deviation: float, decimals: int | None, automatic_decimals: int
) -> Cell:
    """Use scientific notation for a huge score, or one that automatic decimals would show as 0."""
    if isinstance(score, str):
        return score
    if not math.isfinite(score):
        return None if math.isnan(score) else NumberCell(float(score), 0)
    is_tiny = decimals is None and 0 < abs(score) < 10.0**-automatic_decimals
    decimals = automatic_decimals if decimals is None else decimals
    return NumberCell(
        float(score),
        None if is_tiny or abs(score) >= _MAX_FIXED_MAGNITUDE else decimals,
        float(deviation) if math.isfinite(deviation) else None,
    )
