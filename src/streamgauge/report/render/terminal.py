"""Terminal output of report blocks and of progress."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text
lazy from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from streamgauge.escaping import escape_control_characters, escape_single_line
from streamgauge.report.render.page import Block
from streamgauge.report.render.tables import ReportTable, format_table_cell, split_columns

_COLUMN_PADDING = 2
_UNLIMITED_WIDTH = 10_000


def print_blocks(blocks: Iterable[Block]) -> None:
    """Print paragraphs, lists and tables to standard output. Figures are skipped."""
    # A terminal would wrap long lines in the middle of a word. A pipe gets them unwrapped.
    console = Console(highlight=False)
    console.soft_wrap = not console.is_terminal
    for block in blocks:
        if isinstance(block, ReportTable):
            caption = Text(escape_control_characters(block.caption), style="bold")
            console.print(caption)
            max_width = console.width if console.is_terminal else _UNLIMITED_WIDTH
            for table in _build_rich_tables(block, max_width):
                Console(highlight=False, width=_UNLIMITED_WIDTH).print(table)
                console.print()
        elif isinstance(block, str | list) and block:
            lines = [block] if isinstance(block, str) else [f"- {item}" for item in block]
            console.print(Text(escape_control_characters("\n".join(lines)) + "\n"))


@contextmanager
def show_progress(description: str) -> Iterator[Callable[..., None]]:
    """Show a progress bar on standard error, or print one line if that is not a terminal.

    Yields a callback ``update(completed, total, description=description)``.
    """
    console = Console(stderr=True)
    if not console.is_terminal:
        console.print(Text(f"{escape_single_line(description)}..."), soft_wrap=True)
        yield lambda completed, total, description=description: None
        return
    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.percentage:3.0f}%"),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(escape_single_line(description), total=None)
        yield lambda completed, total, description=description: progress.update(
            task, completed=completed, total=total, description=escape_single_line(description)
        )


def _build_rich_tables(table: ReportTable, max_width: int) -> Iterator[Table]:
    """Split a table that exceeds ``max_width`` by columns, so that no value is truncated."""
    rows = [[format_table_cell(cell) for cell in row] for row in table.rows]
    headers = table.wrap_header()
    widths = [
        max(map(cell_len, [*lines, *(row[j] for row in rows)])) for j, lines in enumerate(headers)
    ]
    is_numeric = table.numeric_mask
    padded_widths = [width + _COLUMN_PADDING for width in widths]
    for columns in split_columns(padded_widths, max_width, table.key_column_count):
        rich_table = Table(box=None, pad_edge=False, header_style="underline")
        for j in columns:
            rich_table.add_column(
                Text("\n".join(headers[j])),
                justify="right" if is_numeric[j] else "left",
                width=widths[j],
                overflow="fold",
            )
        for i, row in enumerate(rows):
            rich_table.add_row(
                *(Text(row[j], "bold" if (i, j) in table.bold else "") for j in columns)
            )
        yield rich_table
