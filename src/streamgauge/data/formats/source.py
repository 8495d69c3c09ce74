"""The interface between the file formats and the reader."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from streamgauge.array_types import FloatArray
from streamgauge.data.parsing.bad_rows import BadRowHandler
from streamgauge.data.parsing.cells import Cells
from streamgauge.data.parsing.options import ReadOptions

SAMPLE_ROWS = 2_000
"""The number of initial rows from which the layout and the column types are inferred."""

HEAD_LINES = SAMPLE_ROWS + 100
"""The number of lines in the first read: the sample and a margin for titles."""

BLOCK_CELLS = 1 << 19
"""The approximate number of cells per block, for the binary formats."""

MIN_SCANNED_INPUT_LENGTH = 1 << 20
"""The number of characters read from which a compiled scanner is worth loading."""

MAX_SPARSE_COLUMNS = 200_000
"""The maximum number of columns in JSON Lines and sparse ARFF."""

DeclaredType = Literal[
    "number", "integer", "boolean", "text", "category", "time", "nested", "string"
]
"""A column's type in the file. A "string" is text in a format that has no type for dates or
quantities, so it may still be one of those."""

_MIN_SPARSE_COLUMNS = 100
_MIN_ELEMENTS_PER_SPARSE_CELL = 16


class CellBlock(NamedTuple):
    """Consecutive rows.

    Attributes
    ----------
    columns
        The cells by column index. A column without any cell in these rows may be absent.
    line_numbers
        The one-based line number of each row.
    types
        The types that the file declares, by column index.
    row_indices
        For a sparse block, the rows of the cells of each column that does not have one per row.
    weights
        The weight of each row, if the file gives any of them one.
    """

    columns: dict[int, Cells]
    line_numbers: Sequence[int]
    types: Mapping[int, DeclaredType | None] = frozendict()
    row_indices: Mapping[int, Sequence[int]] | None = None
    weights: FloatArray | None = None

    def get_cells(self, j: int) -> Cells:
        """Return the cells of column ``j``."""
        return self.columns.get(j, ())

    def get_rows(self, j: int) -> Sequence[int]:
        """Return the row index of each cell of column ``j``."""
        return (self.row_indices or {}).get(j, range(len(self.get_cells(j))))

    def truncate(self, line_number: int) -> CellBlock:
        """Return the rows before ``line_number``."""
        stop = bisect_left(self.line_numbers, line_number)
        rows = {j: r[: bisect_left(r, stop)] for j, r in (self.row_indices or {}).items()}
        return CellBlock(
            {j: cells[: len(rows[j]) if j in rows else stop] for j, cells in self.columns.items()},
            self.line_numbers[:stop],
            self.types,
            None if self.row_indices is None else rows,
            None if self.weights is None else self.weights[:stop],
        )


def is_sparse(row_count: int, column_count: int, cell_count: int) -> bool:
    """Return whether ``cell_count`` cells fill too little of a matrix to store it densely."""
    return (
        column_count >= _MIN_SPARSE_COLUMNS
        and row_count * column_count > _MIN_ELEMENTS_PER_SPARSE_CELL * cell_count
    )


@dataclass(frozen=True)
class BlockRequest:
    """The columns to read, and the settings with which a source may parse numbers itself.

    Attributes
    ----------
    columns
        Indices of the columns to return.
    numeric_columns
        Indices of the columns that contain numbers without a unit.
    decimal, missing_markers
        The decimal mark if it is known, and the strings that denote a missing value.
    reads_new_columns
        Whether a column that first appears after the first block is read.
    prefetches
        Whether to parse blocks before they are needed, which is wasteful if the reader stops early.
    keeps_text
        Whether the text of the numeric columns is needed too, because their types are unknown.
    """

    columns: Sequence[int]
    numeric_columns: frozenset[int] = frozenset()
    decimal: str | None = None
    missing_markers: frozenset[str] = frozenset()
    reads_new_columns: bool = False
    prefetches: bool = True
    keeps_text: bool = False


class TableSource(ABC):
    """An open file whose first rows have been read.

    Attributes
    ----------
    names
        The column names; ``""`` for an unnamed column.
    first_block
        The first rows, with all columns.
    decimal
        The decimal mark, if the format defines it.
    default_decimal
        The mark to assume if every number is valid with either, or None if neither is safe.
    may_group_with_points
        Whether ``1.200`` beside ``950`` may be 1200, which overrides ``default_decimal``.
    has_exact_strings
        Whether the format marks missing values itself, so that strings are read verbatim.
    is_open
        Whether later rows can add to ``names``.
    has_absent_keys
        Whether a row so far lacks one of the columns.
    nullable_names
        The keys that are present in the first row, but null.
    repeated_header_line
        The line number of the first repeated header among the rows read so far.
    row_label
        The term for a row's location in messages: "line" or "row".
    """

    names: list[str]
    first_block: CellBlock
    decimal: str | None = "."
    default_decimal: str | None = "."
    may_group_with_points = False
    has_exact_strings = False
    is_open = False
    has_absent_keys = False
    nullable_names: tuple[str, ...] = ()
    repeated_header_line: int | None = None
    row_label = "line"

    def __init__(self, options: ReadOptions) -> None:
        self.notes: list[str] = []
        self.bad_rows = BadRowHandler(options.skip_bad_rows)
        self._input_length = 0

    def should_scan(self, chunk: str | bytes, byte_count: int = 0) -> bool:
        """Count ``chunk`` as read, and return whether to try a compiled scanner on it.

        ``byte_count`` is a lower bound of the input's size.
        """
        self._input_length += len(chunk)
        return max(self._input_length, byte_count) >= MIN_SCANNED_INPUT_LENGTH

    def add_column(self, name: str) -> int | None:
        """Add a column that the first block lacks. Return its index, or None if unsupported."""
        return None

    @abstractmethod
    def read_remaining_blocks(
        self, get_request: Callable[[], BlockRequest]
    ) -> Generator[CellBlock]:
        """Yield the rows after the first block. The request can change between blocks."""
