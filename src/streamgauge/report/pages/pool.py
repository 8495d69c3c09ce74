"""The report of a `Pool`: its members and its history of switches."""

from collections import defaultdict
from functools import partial

lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from streamgauge.pool.online.pool import Pool
from streamgauge.report.render.page import Block, Page, Section
from streamgauge.report.render.style import COLORS, SECONDARY_COLOR, ReportFigure
from streamgauge.report.render.tables import Cell, ReportTable

MAX_TICK_LABELS = 24
_GENERALIST = -1

type _Spans = dict[int, list[tuple[int, int]]]
"""The ``(first row, row count)`` of each span, by concept or member number."""


def build_pool_page(pool: Pool) -> Page:
    """Return a page with the members, and the switches as a figure and a table."""
    member_rows: list[list[Cell]] = [
        [member.number, member.concept, member.opened_at, member.rows_learned]
        for member in pool.members
    ]
    switch_rows: list[list[Cell]] = [
        [switch.row, switch.concept, _format_member(switch.member)] for switch in pool.history
    ]
    blocks: list[Block] = [
        f"Rows served: {pool.rows:,}. Labels pending: {pool.pending:,}; expired: {pool.expired:,}."
    ]
    if switch_rows:
        caption = "The concept assigned to each row, and the member that served it"
        blocks.append(ReportFigure("timeline", caption, partial(_draw_timeline, pool)))
    member_header = ["Member", "Concept", "Created at row", "Rows learned"]
    switch_header = ["From row", "Concept", "Served by"]
    blocks += [
        ReportTable("members", "Members", member_header, member_rows),
        ReportTable("switches", "Most recent switches", switch_header, switch_rows),
    ]
    return Page(repr(pool), [Section("Members and switches", blocks)])


def _format_member(number: int | None) -> str:
    return "generalist" if number in (None, _GENERALIST) else f"member {number}"


def _draw_timeline(pool: Pool, figure: Figure) -> None:
    history = pool.history
    stops = [switch.row for switch in history[1:]] + [pool.rows]
    concepts: _Spans = defaultdict(list)
    members: _Spans = defaultdict(list)
    for switch, stop in zip(history, stops, strict=True):
        span = switch.row, stop - switch.row
        concepts[switch.concept].append(span)
        members[_GENERALIST if switch.member is None else switch.member].append(span)
    figure.set_size_inches(7, min(1.2 + 0.25 * (len(concepts) + len(members)), 12))
    concept_axes, member_axes = figure.subplots(
        2, sharex=True, height_ratios=[len(concepts), len(members)]
    )
    _draw_spans(concept_axes, concepts, [f"concept {n}" for n in sorted(concepts)], COLORS[0])
    _draw_spans(member_axes, members, [_format_member(n) for n in sorted(members)], COLORS[1])
    concept_axes.set_title("Concept assigned to the inputs", loc="left")
    member_axes.set_title("Served by", loc="left")
    member_axes.set_xlabel("Row")


def _draw_spans(axes: Axes, spans: _Spans, labels: list[str], color: str) -> None:
    for y, number in enumerate(sorted(spans)):
        bar_color = SECONDARY_COLOR if number < 0 else color
        axes.broken_barh(spans[number], (y - 0.35, 0.7), color=bar_color, linewidth=0)
    tick_step = 1 + len(spans) // MAX_TICK_LABELS
    axes.set_yticks(range(0, len(spans), tick_step), labels[::tick_step])
    axes.set_ylim(len(spans) - 0.5, -0.5)
