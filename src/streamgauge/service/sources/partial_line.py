"""A feed's last line, if it has no line break.

One run cannot tell a line that is still being written from the end of a complete file. The line is
therefore kept in the checkpoint, and the next run's feed decides: it has the line again, or is new.
"""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from streamgauge.data import Reader
from streamgauge.data.formats.text import TextEnds
from streamgauge.data.reader.open_file import OpenFile
from streamgauge.errors import InputError, NoRowsError
from streamgauge.service.feed import Feed
from streamgauge.tabular.table import Table

_MAX_CONTEXT_ROWS = 10


class PartialLine(NamedTuple):
    """The ``text`` of a line, and the start of its feed: the header and a few rows.

    ``is_first_row`` is whether the feed had no complete row.
    """

    context: str
    text: str
    is_first_row: bool


def extract_partial_line(ends: TextEnds, line_numbers: Sequence[int]) -> PartialLine | None:
    """Return the partial line of a feed whose first rows start at ``line_numbers``."""
    if ends.partial_line is None:
        return None
    lines = ends.get_head_lines()
    if len(line_numbers):
        lines = lines[: line_numbers[: _MAX_CONTEXT_ROWS + 1][-1] - 1]
    return PartialLine("".join(f"{x}\n" for x in lines), ends.partial_line, not len(line_numbers))


def starts_with_line(ends: TextEnds, line_numbers: Sequence[int], line: PartialLine) -> bool:
    """Return whether the header or the first row of a feed begins with the text of ``line``."""
    lines = [*ends.get_head_lines(), ends.partial_line or ""]
    stop = line_numbers[0] if len(line_numbers) else None
    return any(candidate.startswith(line.text) for candidate in lines[:stop])


def parse_partial_line(line: PartialLine, feed: Feed) -> Table | None:
    """Return the row in ``line``, or None if it is malformed or is not a row, as a header is."""
    options = replace(feed.read_options, encoding="utf-8", skip_bad_rows=False)

    def read_tables(path: Path, text: str) -> list[Table]:
        path.write_text(text, "utf-8")
        try:
            file = OpenFile(path, options, low_latency=True)
            return list(Reader(file, options, like=feed.template, keep=feed.optional_names))
        except NoRowsError:
            return []

    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "feed")
        try:
            context_row_count = sum(map(len, read_tables(path, line.context)))
            tables = read_tables(path, line.context + line.text)
        except InputError:
            return None
    return tables[-1][-1:] if sum(map(len, tables)) > context_row_count else None
