"""Detection of a file's format from its content."""

import re
import sys
from contextlib import ExitStack
from pathlib import Path

from streamgauge.data.formats.arff import ArffSource
from streamgauge.data.formats.delimited import DelimitedSource
from streamgauge.data.formats.jsonl import JsonLinesSource
from streamgauge.data.formats.parquet import ParquetSource
from streamgauge.data.formats.source import TableSource
from streamgauge.data.formats.text import TextEnds, TextInput
from streamgauge.data.formats.workbook import WorkbookSource
from streamgauge.data.parsing.options import ReadOptions
from streamgauge.errors import InputError

# A leading code fence or comment is an error in JSON Lines, but must not cause a parse as CSV.
_JSON_LINES_PREFIX = re.compile(r"((```|//).*\n\s*)*\{")
_PARQUET_MAGIC = b"PAR1"
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_source(
    path: Path,
    options: ReadOptions,
    stack: ExitStack,
    *,
    low_latency: bool,
    ends: TextEnds | None = None,
) -> TableSource:
    """Open a file, or standard input for ``-``, and register its resources with ``stack``.

    With ``low_latency``, rows from a pipe are returned as they arrive instead of in full blocks.
    ``ends`` is as in `TextInput`.
    """
    if str(path) == "-":
        stream, is_live = sys.stdin.buffer, low_latency
    else:
        try:
            file = stack.enter_context(path.open("rb"))
        except OSError as error:
            raise InputError(f"The file cannot be opened: {error.strerror}.") from None
        if file.peek(4).startswith(_PARQUET_MAGIC) and path.is_file():
            return ParquetSource(path, options, stack)
        if file.peek(4).startswith(_WORKBOOK_MAGIC):
            return WorkbookSource(file, options)
        stream, is_live = file, low_latency and not path.is_file()
    text = TextInput(stream, options, is_live=is_live, ends=ends)
    if re.match(r"\[\s*[{\[]", text.prefix):
        raise InputError("The input is a JSON array. Save it as JSON Lines, one object per line.")
    if _JSON_LINES_PREFIX.match(text.prefix):
        return JsonLinesSource(text, options)
    if text.is_arff or ".arff" in path.name.lower():
        return ArffSource(text, options)
    return DelimitedSource.from_text(text, options)
