"""Detection of the columns that are not features: dates, row numbers and unique identifiers."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, suppress

import numpy as np

from streamgauge.data.formats.source import SAMPLE_ROWS, BlockRequest, CellBlock
from streamgauge.data.parsing.cells import encode_cells
from streamgauge.data.parsing.options import MISSING_MARKERS
from streamgauge.data.parsing.values import NULL_CELL, format_cells, is_date
from streamgauge.data.reader.columns import ColumnConverter, ConversionError
from streamgauge.data.reader.open_file import OpenFile
from streamgauge.errors import InputError
from streamgauge.tabular.column_names import split_words
from streamgauge.tabular.index_columns import (
    IndexKind,
    infer_index_kind,
    is_identifier_column,
    is_identifier_name,
)

LOOKAHEAD_ROWS = 100_000
"""The number of rows of a file that are searched for repeated identifiers."""

_MISSING_CELLS = MISSING_MARKERS | {NULL_CELL}
_DATE_SAMPLE_SIZE = 200
_MAX_DISTINCT_FRACTION = 0.95
_MIN_WORDS_PER_TEXT = 3


def find_index_columns(
    file: OpenFile, block: CellBlock, converters: Mapping[int, ColumnConverter]
) -> dict[int, IndexKind]:
    """Return the kind of each index column in ``converters``, judged by its cells in ``block``.

    An identifier that repeats, such as a customer number, is a feature. If it is numeric, its
    converter becomes categorical.
    """
    kinds = {}
    for j, converter in converters.items():
        name = file.source.names[j] or ("unnamed" if file.has_header else "")
        if kind := _infer_kind(name, converter, block, j):
            kinds[j] = kind
    keys = [
        j
        for j, kind in kinds.items()
        if kind != IndexKind.TIMESTAMP
        and (converters[j].column_type == "text" or "id" in split_words(file.source.names[j]))
    ]
    for j in _find_repeating_columns(file, block, keys):
        converters[j].column_type, converters[j].original_type = "text", None
        converters[j].numbers.unit = None
        del kinds[j]
    return kinds


def _infer_kind(
    name: str, converter: ColumnConverter, block: CellBlock, j: int
) -> IndexKind | None:
    cells = block.get_cells(j)
    if converter.is_declared_category:
        return None
    if block.types.get(j) == "time":
        return IndexKind.TIMESTAMP
    if converter.column_type != "text":
        if block.row_indices and len(cells) < len(block.line_numbers) / 2:
            return None
        try:
            return infer_index_kind(name, converter.convert_sample(cells))
        except ConversionError:  # for example, identifiers of which most but not all are numeric
            if not is_identifier_name(name):
                return None
    sample = converter.sample_cells(cells)
    dates = sample[:_DATE_SAMPLE_SIZE]
    if 10 * sum(map(is_date, dates)) > 8 * len(dates):
        return IndexKind.TIMESTAMP
    is_identifier = is_identifier_column(name, sample) and not _is_free_text(sample)
    return IndexKind.IDENTIFIER if is_identifier else None


def _is_free_text(cells: Sequence[str]) -> bool:
    """Return whether the cells are sequences of words that recur, and not numbered names."""
    words = " ".join(cells).split()
    distinct = {word for word in words if not any(map(str.isdigit, word))}
    numbered_count = len(set(words)) - len(distinct)
    return (
        len(words) >= _MIN_WORDS_PER_TEXT * len(cells)
        and 2 * len(set(words)) < len(words)
        and numbered_count < _MAX_DISTINCT_FRACTION * len(cells)
    )


def _find_repeating_columns(file: OpenFile, block: CellBlock, columns: list[int]) -> list[int]:
    """Return the ``columns`` whose values repeat in ``block`` or, in a file, soon after it."""
    repeating = [j for j in columns if _has_repeats([block], j)]
    unique = [j for j in columns if j not in repeating]
    if unique and block is file.source.first_block and len(block.line_numbers) >= SAMPLE_ROWS // 2:
        blocks = [block, *_read_ahead(file, unique)]
        repeating += [j for j in unique if _has_repeats(blocks, j)]
    return repeating


def _has_repeats(blocks: list[CellBlock], j: int) -> bool:
    distinct, present_count = set[str](), 0
    for block in blocks:
        cells = encode_cells(format_cells(block.get_cells(j)))
        is_missing = np.fromiter(map(_MISSING_CELLS.__contains__, cells.strings), np.bool_)
        present_count += len(cells) - int(np.count_nonzero(is_missing[cells.codes]))
        distinct.update(cells.strings)
    distinct -= _MISSING_CELLS
    return len(distinct) < _MAX_DISTINCT_FRACTION * present_count


def _read_ahead(file: OpenFile, columns: Collection[int]) -> Iterator[CellBlock]:
    """Yield the blocks after the first from a second handle. The reader reports any error."""
    request, row_count = BlockRequest(sorted(columns), prefetches=False), 0
    if (copy := file.reopen()) is None:
        return
    blocks = copy.source.read_remaining_blocks(lambda: request)
    with closing(copy), closing(blocks), suppress(InputError):
        for block in blocks:
            yield CellBlock({j: block.get_cells(j) for j in columns}, block.line_numbers)
            if (row_count := row_count + len(block.line_numbers)) >= LOOKAHEAD_ROWS:
                return
