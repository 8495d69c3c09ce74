"""The report of a `Race`."""

from collections.abc import Sequence
from functools import partial

import numpy as np
lazy from matplotlib.figure import Figure

from streamgauge.errors import format_names
from streamgauge.evaluate.race.decisions import MIN_ROWS
from streamgauge.evaluate.race.race import Race
from streamgauge.evaluate.race.results import Interval, PairComparison, Standing
from streamgauge.report.render.page import Block, Page, Section
from streamgauge.report.render.style import (
    SECONDARY_COLOR,
    ReportFigure,
    format_label,
    get_line_style,
)
from streamgauge.report.render.tables import Cell, ReportTable

MAX_PLOTTED_LEARNERS = 6

_WITHHELD_MESSAGES = {
    "raw mean disagrees": "but its mean {loss} is higher, because of rare large losses or large "
    "initial losses. The pair has no winner",
    "raw mean unsure": "but a few large losses could reverse its lead in mean {loss}. The pair has "
    "no winner yet",
    "reversed": "but the lead has reversed since scored row {since:,}",
}
_METHOD_NOTES = [
    "The score of a row is the difference between two learners' losses, clipped at five times its "
    "recent mean magnitude and scaled to [-1, 1]. A positive score favors the first learner.",
    "Long-run intervals cover the mean of a stationary stream. They are approximate and account "
    "for autocorrelation. A pair has a winner only if the interval of the score excludes 0 and "
    "the raw mean difference agrees.",
    "The interval so far covers the expected score, averaged over the observed rows. It is exact "
    "under any drift or dependence, but a temporary advantage can shift it, so it does not "
    "determine a winner.",
    "The raw difference has no interval while a few rows dominate it. No method can account for "
    "large losses of a kind that has not yet occurred.",
]


def build_race_summary(race: Race | Standing) -> list[Block]:
    """Return the conclusions and the table of learners, for a terminal or the top of a page."""
    standing = _get_standing(race)
    return [_describe_leader(standing), _describe_details(standing), _build_learner_table(standing)]


def build_race_sections(race: Race | Standing) -> list[Section]:
    """Return the report sections: the summary with its figure, and the pairwise comparisons."""
    standing = _get_standing(race)
    blocks = build_race_summary(standing)
    if standing.rows:
        caption = (
            f"The mean score of {_find_best_contender(standing)!r} against each other learner, "
            "with its long-run interval. The difference is significant where a band excludes 0."
        )
        blocks.append(ReportFigure("race", caption, partial(_draw_scores, standing)))
    return [
        Section("Race", blocks),
        Section("Pairwise comparisons", [_build_pair_table(standing), _METHOD_NOTES]),
    ]


def build_race_page(race: Race | Standing, notes: Sequence[str] = ()) -> Page:
    """Return a page with the race's sections, followed by ``notes`` on its data."""
    note_sections = [Section("Data", [list(notes)])] if notes else []
    return Page("Sequential comparison of learners", [*build_race_sections(race), *note_sections])


def _get_standing(race: Race | Standing) -> Standing:
    return race.standing() if isinstance(race, Race) else race


def _find_best_contender(standing: Standing) -> str:
    """Return the contender with the lowest mean loss."""
    return min(standing.contenders, key=standing.mean_losses.__getitem__)


def _describe_leader(standing: Standing) -> str:
    if standing.leader is not None:
        return (
            f"Leader after {standing.rows:,} rows: {standing.leader!r}. Its typical long-run "
            f"{standing.loss} is significantly lower than that of every other learner, and its "
            f"mean is lower too (anytime-valid, alpha = {standing.alpha:g})."
        )
    if standing.rows < MIN_ROWS:
        return f"Undecided after {standing.rows:,} rows: a decision requires at least {MIN_ROWS}."
    return (
        f"Undecided after {standing.rows:,} rows: no learner has a significantly lower long-run "
        f"{standing.loss} than every other (alpha = {standing.alpha:g}). "
        "This does not imply that they are equal."
    )


def _describe_details(standing: Standing) -> list[str]:
    lines = []
    if standing.leader is None:
        lines.append(f"Contenders: {format_names(standing.contenders)}.")
    if standing.leader_now is None:
        lines.append("Recent leader: undecided.")
    else:
        lines.append(
            f"Recent leader: {standing.leader_now!r}, with a positive mean score against every "
            f"other learner since scored row {standing.since:,}"
            + (" or earlier." if len(standing.duels) > 1 and standing.since else ".")
        )
    for pair in standing.duels:
        if pair.withheld and {pair.first, pair.second} <= set(standing.contenders):
            other = pair.second if pair.usually_better == pair.first else pair.first
            reason = _WITHHELD_MESSAGES[pair.withheld].format(loss=standing.loss, since=pair.since)
            lines.append(f"{pair.usually_better!r} is usually better than {other!r}, {reason}.")
    if standing.skipped:
        lines.append(f"Rows skipped for all learners due to a missing value: {standing.skipped:,}.")
    return lines


def _build_learner_table(standing: Standing) -> ReportTable:
    rows: list[list[Cell]] = []
    for name in sorted(standing.mean_losses, key=standing.mean_losses.__getitem__):
        winners = [
            pair.winner
            for pair in standing.duels
            if name in (pair.first, pair.second) and pair.winner is not None
        ]
        if name == standing.leader:
            status = "leader"
        else:
            status = "contender" if name in standing.contenders else "outperformed"
        win_count = winners.count(name)
        mean_loss = standing.mean_losses[name]
        rows.append([str(name), mean_loss, win_count, len(winners) - win_count, status])
    header = ["learner", f"mean {standing.loss}", "pairs won", "pairs lost", "status"]
    return ReportTable("race-learners", "Learners in the race", header, rows)


def _build_pair_table(standing: Standing) -> ReportTable:
    header = ["first", "second", "winner", "score", "long-run interval", "interval so far"]
    header += ["raw difference", "raw long-run interval", "recent winner", "since row"]
    rows = [_build_pair_row(pair) for pair in standing.duels]
    return ReportTable("race-pairs", "Loss of the second learner minus the first", header, rows)


def _build_pair_row(pair: PairComparison) -> list[Cell]:
    return [
        _format_learner(pair.first),
        _format_learner(pair.second),
        _format_learner(pair.winner),
        pair.score,
        _format_interval(pair.score_long_run),
        _format_interval(pair.score_so_far),
        pair.difference,
        _format_interval(pair.difference_long_run),
        _format_learner(pair.winner_now),
        pair.since,
    ]


def _format_learner(name: str | None) -> str:
    return "undecided" if name is None else str(name)


def _format_interval(interval: Interval | None) -> str | None:
    return None if interval is None else f"({interval[0]:.3g}, {interval[1]:.3g})"


def _draw_scores(standing: Standing, figure: Figure) -> None:
    best, history = _find_best_contender(standing), standing.history
    # For each other learner: the index of its pair with `best`, and the sign that favors `best`.
    opponents = {}
    for index, pair in enumerate(standing.duels):
        if pair.first == best:
            opponents[pair.second] = index, 1
        elif pair.second == best:
            opponents[pair.first] = index, -1
    plotted = sorted(opponents, key=standing.mean_losses.__getitem__)[:MAX_PLOTTED_LEARNERS]
    axes = figure.subplots()
    visible_values = [0.0]
    for line_index, name in enumerate(plotted):
        index, sign = opponents[name]
        score, radius = sign * history[:, 1 + 2 * index], history[:, 2 + 2 * index]
        low, high = np.maximum(score - radius, -1), np.minimum(score + radius, 1)
        style = get_line_style(line_index)
        axes.plot(history[:, 0], score, label=format_label(name, 24), **style)
        axes.fill_between(history[:, 0], low, high, color=style["color"], alpha=0.15, linewidth=0)
        start = len(score) // 5  # the first intervals are too wide to determine the axis limits
        visible_values += [np.quantile(low[start:], 0.1), np.quantile(high[start:], 0.9)]
        visible_values += [score[start:].min(), score[start:].max()]
    bottom, top = min(visible_values), max(visible_values)
    margin = 0.25 * (top - bottom)
    axes.axhline(0, color=SECONDARY_COLOR, linewidth=0.8)
    axes.set(xlim=(0, standing.rows), ylim=(bottom - margin, top + margin))
    axes.set(xlabel="rows scored", ylabel=f"mean score; above 0 favors\n{format_label(best)}")
    title = "against" if len(plotted) == len(opponents) else f"against the best {len(plotted)}"
    figure.legend(loc="outside right upper", title=title)
