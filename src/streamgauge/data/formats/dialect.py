"""Detection of the separator of delimited text, and repair of nonstandard header lines.

DuckDB's ``sniff_csv`` does not replace this module: it misdetects space-separated files and files
with titles or comments.
"""

import csv
import re
from collections import Counter
from itertools import takewhile

from streamgauge.data.formats.header import COMMENT, HEADER_SEARCH_ROWS, NumberedRow

_SEPARATORS = "\t;|,"  # in order of preference; the comma is last because it may be a decimal mark
_QUOTED_HEADER = re.compile(r'"[^"\n]*"(?:([ \t;])"[^"\n]*")+\n')
_MAX_SAMPLE_LINE_LENGTH = 100_000


def detect_separator(head: str) -> str:
    """Return the separator that splits the most lines of ``head`` into equally many cells."""
    lines = [line.strip(" ") for line in _sample_lines(head) if line.strip()]
    lines = [line for line in lines if line != "#" and not COMMENT.match(line)] or lines

    def count_consistent_lines(separator: str) -> int:
        counts = Counter(_count_cells(line, separator) for line in lines if separator in line)
        del counts[1]
        return max(counts.values(), default=0)

    best = max(_SEPARATORS, key=count_consistent_lines)
    if len(lines) == count_consistent_lines(" ") >= 2 * count_consistent_lines(best):
        return " "
    return best


def add_row_name_header(head: str) -> str:
    """Prepend the empty name of the row-name column, which R's ``write.table`` omits.

    Comma-separated text is unchanged, because its extra cell may come from a decimal comma.
    """
    if not (match := _QUOTED_HEADER.match(head)):
        return head
    separator = match[1]
    names, *rows = (
        _split_line(line.rstrip(separator), separator) for line in _sample_lines(head) if line
    )
    row_names = {row[0] for row in rows if len(row) == len(names) + 1}
    return f'""{separator}{head}' if 0 < len(row_names) == len(rows) else head


def merge_comment_markers(rows: list[NumberedRow]) -> None:
    """Merge a leading ``#`` into the next cell, in the first rows of space-separated text.

    A ``#`` that is the name of a row-number column remains a cell.
    """
    last_cells = rows[-1][1] if rows else []
    for _, cells in takewhile(lambda row: row[1][:1] == ["#"], rows):
        if len(cells) != len(last_cells) or not last_cells[0].isdigit():
            cells[:2] = [" ".join(cells[:2])]


def _sample_lines(head: str) -> list[str]:
    return [line[:_MAX_SAMPLE_LINE_LENGTH] for line in head.split("\n", HEADER_SEARCH_ROWS)[:-1]]


def _count_cells(line: str, separator: str) -> int:
    quote_count = line.count('"')
    if quote_count == 1 or (quote_count == 0 and separator != " "):
        return line.count(separator) + 1
    return len(_split_line(line, separator))


def _split_line(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
