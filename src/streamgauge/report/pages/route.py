"""The report of a `FixedPool`: the rows that each member served, and the novel segments."""

from functools import partial

import numpy as np
lazy from matplotlib.figure import Figure

from streamgauge.pool.fixed.pool import FixedPool
from streamgauge.pool.fixed.results import MAX_SEGMENTS, VERDICTS
from streamgauge.report.render.page import Block, Page, Section
from streamgauge.report.render.style import COLORS, SECONDARY_COLOR, ReportFigure, format_label
from streamgauge.report.render.tables import ReportTable

_VERDICT_COLORS = (COLORS[0], COLORS[5], COLORS[1], SECONDARY_COLOR)


def summarize_routing(pool: FixedPool) -> list[str]:
    """Return sentences with the row counts by member and by verdict."""
    state, trained = pool.progress, pool.trained
    if not state.rows:
        return ["No rows have been served."]
    counts = state.served.sum(axis=0)
    fractions = ", ".join(
        f"{name!r} {count / state.rows:.1%}"
        for name, count in zip(trained.names, counts.sum(axis=1), strict=True)
        if count
    )
    lines = [f"Rows served: {state.rows:,} ({fractions}). Switches: {state.switches:,}."]
    _, mixture_count, novel_count, unchecked_count = counts.sum(axis=0).tolist()
    if mixture_count:
        lines.append(f"Rows in windows with a mixture of concepts: {mixture_count:,}.")
    if novel_count:
        line = (
            f"Rows in windows that match no concept: {novel_count:,} "
            f"({novel_count / state.rows:.1%}). The nearest member served them, so their "
            "predictions are unreliable."
        )
        if pool.method == "rank":
            line += f" The false-positive rate is at most about {100 * pool.alpha:g}%."
        lines.append(line)
    if unchecked_count:
        lines.append(
            f"Rows unchecked because a window requires {trained.window:,} rows: "
            f"{unchecked_count:,}."
        )
    return lines


def build_route_page(pool: FixedPool) -> Page:
    """Return the report on the rows served so far."""
    state, trained = pool.progress, pool.trained
    blocks: list[Block] = [summarize_routing(pool)]
    if state.rows:
        caption = "The serving member over the feed. Bar height is the fraction of rows served."
        blocks.append(ReportFigure("timeline", caption, partial(_draw_timeline, pool)))
    members = zip(trained.names, trained.sizes, state.served.sum(axis=0).tolist(), strict=True)
    blocks.append(
        ReportTable(
            "members",
            "Rows served by each member, by window verdict",
            ["Member", "Training rows", *(verdict.capitalize() for verdict in VERDICTS)],
            [[name, training_size, *counts] for name, training_size, counts in members],
        )
    )
    if state.novel:
        title = "Segments that match no concept"
        if len(state.novel) == MAX_SEGMENTS:
            title += f" (the most recent {MAX_SEGMENTS})"
        rows = [
            (segment.start, segment.stop - 1, ", ".join(map(str, segment.columns)))
            for segment in state.novel
        ]
        header = ["First row", "Last row", "Columns that differ"]
        blocks.append(ReportTable("novel", title, header, rows))
    method_name = "rank scores" if pool.method == "rank" else "PCDD"
    method_notes = [
        f"Members were selected by {method_name}, in windows of {trained.window:,} rows.",
        "Selection uses only the features, so it does not detect a change in the target alone.",
        *trained.notes,
    ]
    return Page("Routing", [Section("Feed", blocks), Section("Method", [method_notes])])


def _draw_timeline(pool: FixedPool, figure: Figure) -> None:
    state, names = pool.progress, pool.trained.names
    bin_count = -(-state.rows // state.bin_rows)
    edges = np.minimum(np.arange(bin_count + 1) * state.bin_rows, state.rows)
    heights = 0.8 * state.served[:bin_count] / np.diff(edges)[:, np.newaxis, np.newaxis]
    figure.set_size_inches(8, 1.2 + 0.4 * len(names))
    axes = figure.subplots()
    handles = {}
    for member in range(len(names)):
        baseline = np.full(bin_count, member + 0.4)
        for verdict in np.flatnonzero(heights[:, member].any(axis=0)):
            top = baseline - heights[:, member, verdict]
            handles[verdict] = axes.stairs(
                top,
                edges,
                baseline=baseline,
                fill=True,
                facecolor=_VERDICT_COLORS[verdict],
                hatch="////" if VERDICTS[verdict] == "novel" else None,
                linewidth=0,
            )
            baseline = top
    axes.set_yticks(range(len(names)), [format_label(name, 20) for name in names])
    axes.set(xlabel="Row of the feed", xlim=(0, state.rows), ylim=(len(names) - 0.5, -0.5))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    verdicts = sorted(handles)
    figure.legend(
        [handles[verdict] for verdict in verdicts],
        [VERDICTS[verdict] for verdict in verdicts],
        loc="outside upper right",
        ncols=4,
    )
