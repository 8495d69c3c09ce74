"""Reading of a file of scores, in which a cell can be a name, a score or a failed run."""

import math
from dataclasses import replace
from typing import Any

from streamgauge.data.parsing.options import MISSING_MARKERS, ReadOptions
from streamgauge.data.parsing.values import (
    NUMERIC_MISSING_MARKERS,
    is_number,
    normalize_number,
    parse_number,
    split_unit,
)
from streamgauge.data.reader.notation import Notation
from streamgauge.data.reader.open_file import OpenFile
from streamgauge.data.reader.whole_file import read_table
from streamgauge.errors import InputError
from streamgauge.stats.score_table.markers import is_failure_marker
from streamgauge.tabular.originals import OriginalRows
from streamgauge.tabular.table import Table
from streamgauge.tabular.values import convert_column


def read_score_file(file: OpenFile, options: ReadOptions) -> tuple[Table, list[str]]:
    """Return the table and the notes on how it was read.

    No type is inferred from a sample: a column is numeric only if all its cells are numbers in one
    unit. The table's original values are the text of the cells, so names remain distinct.
    """
    # Here --keep can also name a row or a score, which the reader would reject as a column.
    keep = options.restrict_to_columns(file.names).keep
    text_options = replace(options, keep=keep, missing=())
    text_table, reader_notes = read_table(file, text_options, text=True)
    notation, notes = Notation(file.source, options), [*reader_notes]
    declared_text = {file.names[j] for j in file.find_indices(options.categories)}
    tokens_by_column = [
        {} if name in declared_text else _split_cells(text_table.categories.get(j, ()))
        for j, name in enumerate(text_table.columns)
    ]
    columns, originals, units = [], {}, {}
    with file.add_error_context():
        notation.infer_decimal([text for text, _ in t.values()] for t in tokens_by_column)
        for name, tokens in zip(text_table.columns, tokens_by_column, strict=True):
            cells = text_table.column(name).tolist()
            has_no_text = NUMERIC_MISSING_MARKERS.issuperset(filter(None, cells))
            markers = (
                (notation.missing_markers | NUMERIC_MISSING_MARKERS)
                if tokens or has_no_text
                else MISSING_MARKERS
            )
            markers -= set(options.keep)
            # An empty column has no categories, and is decoded as NaN.
            cells = [c if isinstance(c, str) and c not in markers else None for c in cells]
            tokens = {cell: token for cell, token in tokens.items() if cell not in markers}
            values, unit = _convert_cells(str(name), cells, tokens, notation.decimal or ".")
            columns.append(convert_column(values, name))
            originals[name] = cells
            if unit:
                units[name] = unit
            rewritten = (cell for cell, (text, _) in tokens.items() if text != cell)
            if (cell := next(rewritten, "")) and (description := normalize_number(cell)[1]):
                notes.append(f"In {name!r}, read cells such as {cell!r} {description}.")
    rows = OriginalRows(originals, range(len(text_table)))
    return Table.from_columns(columns, text_table.columns, units=units, originals=rows), notes


def _split_cells(cells: tuple[str, ...]) -> dict[str, tuple[str, str]]:
    """Return the number, as text, and the unit of each cell that has a number."""
    tokens = {}
    for cell in cells:
        if is_number(cell):
            tokens[cell] = cell, ""
        elif is_number((token := split_unit(normalize_number(cell)[0]))[0]):
            tokens[cell] = token
    return tokens


def _convert_cells(
    name: str, cells: list[str | None], tokens: dict[str, tuple[str, str]], decimal: str
) -> tuple[list[Any], str]:
    """Return a column's values and unit. If some cells are not numbers, all values are strings."""
    numbers = {cell: parse_number(text, decimal) for cell, (text, _) in tokens.items()}
    units = {tokens[cell][1] for cell, x in numbers.items() if x and math.isfinite(x)}
    words = {cell for cell in cells if cell is not None and cell not in tokens}
    has_only_scores = all(map(is_failure_marker, words))
    if len(units) > 1 or not (has_only_scores or units == {""}):
        return cells, ""
    if invalid := [cell for cell, number in numbers.items() if number is None]:
        if has_only_scores and any(decimal in tokens[cell][0] for cell in numbers):
            raise InputError(
                f"Column {name!r} contains {invalid[0]!r}, but the file's decimal mark is "
                f"{decimal!r}. Correct the cell, or specify --decimal."
            )
        return cells, ""
    lookup: dict[Any, Any] = numbers
    if words:
        lookup = {cell: cell if cell.isdigit() else repr(x) for cell, x in numbers.items()}
    return [lookup.get(cell, cell) for cell in cells], next(iter(units), "")
