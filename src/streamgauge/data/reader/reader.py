"""Reading of a file or standard input as tables, in chunks."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import compress
from os import PathLike
from typing import Self

from streamgauge.array_types import FloatArray
from streamgauge.data.file_originals import OriginalType, OriginalTypes
from streamgauge.data.formats.source import BlockRequest, CellBlock
from streamgauge.data.parsing.options import DEFAULT_READ_OPTIONS, ReadOptions
from streamgauge.data.parsing.values import NULL_CELL, format_cells
from streamgauge.data.reader.assembly import TableAssembler
from streamgauge.data.reader.columns import ConversionError
from streamgauge.data.reader.open_file import OpenFile
from streamgauge.data.reader.selection import ColumnSelection
from streamgauge.data.reader.times import find_time_index, parse_time_cells
from streamgauge.errors import InputError, NoRowsError
from streamgauge.tabular.table import Table
from streamgauge.tabular.timestamps import TimeColumn
from streamgauge.tabular.values import Categories


class Reader:
    """A single-pass iterator over a file, which yields `Table` chunks in bounded memory.

    Column types are the same in every chunk, except that a column with only missing values so far
    can still become categorical. So are category codes, until a column has more than 1,000
    categories: each later chunk then lists only its own. In JSON Lines, a new key adds a column.
    The rows before a malformed row are yielded before its `InputError` is raised.

    Parameters
    ----------
    path : str or path-like
        A file, or ``"-"`` for standard input, whose rows are yielded as they arrive.
    options : ReadOptions, optional
        Overrides for the inferred file layout and column types.
    features : bool, default=False
        Exclude dates, row numbers and identifiers, and read infinite values as missing.
    keep : iterable of str, default=()
        Columns that are never excluded, such as a target. Names not in the file are ignored.
    like : Table, optional
        A reference table. Read its columns, with its order, types and units, and no others. If
        it has ``times``, so has each chunk.
    text : bool or iterable of str, default=False
        Columns to read as the text of their cells, or True for all. Only an empty cell and the
        markers in ``options.missing`` are missing values. Names not in the file are ignored.
    verbatim : str, optional
        A column of the first rows to return in ``verbatim_cells``, whether or not it is read.

    Attributes
    ----------
    names : tuple of str
        The column names of the latest chunk.
    rows : int
        The number of rows read so far.
    ignored_first_rows : dict of str to int
        For JSON Lines, the first row with a value of each of the `ignored_names` that has had one.
    weights : ndarray or None
        The instance weights of the latest chunk of an ARFF file, or None if all are 1.
    verbatim_cells : list of str or None
        The unmodified text of the latest chunk's cells in the column ``verbatim``; None for null.
    """

    def __init__(
        self,
        path: str | PathLike[str] | OpenFile,
        options: ReadOptions = DEFAULT_READ_OPTIONS,
        *,
        features: bool = False,
        keep: Iterable[str] = (),
        like: Table | None = None,
        text: bool | Iterable[str] = False,
        verbatim: str | None = None,
    ) -> None:
        self._file = (
            path if isinstance(path, OpenFile) else OpenFile(path, options, low_latency=True)
        )
        with self._file.add_error_context():
            try:
                self._selection = ColumnSelection(self._file, options, features, keep, like, text)
            except InputError:
                self._file.source.bad_rows.raise_fatal_error()  # the probable cause
                raise
            self._time_format = like.times.format if like is not None and like.times else None
            self._time_index = self._time_format and find_time_index(self._file, self._time_format)
        self._options = options
        self._times: TimeColumn | None = None
        self._converters = self._selection.converters
        self._assembler = TableAssembler(self._file.source.is_open, features or like is not None)
        self.names: tuple[str, ...] = ()
        self.rows = 0
        self.weights: FloatArray | None = None
        self.verbatim_cells: list[str | None] = []
        self._verbatim_index = None if verbatim is None else self._file.names.index(verbatim)
        self.ignored_first_rows: dict[str, int] = {}
        self._output_indices: dict[int, int] = {}
        self._categories: dict[int, Categories] = {}
        self._units: dict[Hashable, str] = {}
        self._original_types: dict[Hashable, OriginalType] = {}
        self._add_new_columns()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __iter__(self) -> Iterator[Table]:
        with self, self._file.add_error_context():
            for block in self._read_blocks():
                valid_rows, columns = self._convert_valid_rows(block)
                if len(valid_rows.line_numbers):
                    yield self._build_table(valid_rows, columns)
                self._file.source.bad_rows.raise_fatal_error()
            if not self.rows:
                raise NoRowsError("The table has no rows of data.")
            self._selection.check_option_names()

    @property
    def original_types(self) -> OriginalTypes:
        """The Python types of the columns so far, in which third-party models receive them."""
        source = self._file.source
        if not source.has_absent_keys:
            return OriginalTypes(self._original_types)
        return OriginalTypes(self._original_types, True, source.nullable_names)

    @property
    def ignored_names(self) -> tuple[str, ...]:
        """The names of the columns so far that are not read because ``like`` lacks them."""
        return tuple(self._selection.ignored_names)

    @property
    def bad_row_count(self) -> int:
        """The number of malformed rows so far that were read with missing values."""
        return self._file.source.bad_rows.count

    @property
    def empty_names(self) -> tuple[str, ...]:
        """The names of the columns with only missing values so far."""
        return tuple(compress(self.names, self._assembler.missing_counts == self.rows))

    @property
    def notes(self) -> tuple[str, ...]:
        """Messages about skipped lines, excluded columns, assumptions and missing values so far."""
        source = self._file.source
        notes = [*source.notes, *self._selection.notes, *source.bad_rows.notes]
        for converter in self._converters.values():
            notes += converter.generate_notes()
        return (*notes, *self._assembler.build_notes(self.names))

    def _read_blocks(self) -> Iterator[CellBlock]:
        yield self._file.source.first_block
        for block in self._file.source.read_remaining_blocks(self._create_request):
            self._selection.update(block)
            self._add_new_columns()
            yield block

    def _create_request(self) -> BlockRequest:
        request = self._selection.create_request()
        as_text = {j for j in (self._verbatim_index, self._time_index) if j is not None}
        columns = [*request.columns, *sorted(as_text.difference(request.columns))]
        return replace(request, columns=columns, numeric_columns=request.numeric_columns - as_text)

    def _record_verbatim_cells(self, block: CellBlock, j: int) -> None:
        cells = format_cells(block.get_cells(j))
        self.verbatim_cells = [None] * len(block.line_numbers)
        for row, cell in zip(block.get_rows(j), cells, strict=True):
            self.verbatim_cells[row] = None if cell == NULL_CELL else cell

    def _add_new_columns(self) -> None:
        if (new_count := len(self._converters) - len(self.names)) > 0:
            self.names = tuple(converter.name for converter in self._converters.values())
            self._output_indices = {j: index for index, j in enumerate(self._converters)}
            self._assembler.add_columns(new_count, self.rows)
            for j in list(self._converters)[-new_count:]:
                self._record_metadata(j)

    def _record_metadata(self, j: int) -> None:
        """Record a column's categories, unit and type."""
        converter = self._converters[j]
        if converter.column_type == "text":
            self._categories[self._output_indices[j]] = converter.encoder.categories
        elif (unit := converter.numbers.unit) and converter.name not in self._units:
            self._units = self._units | {converter.name: unit}
        if converter.original_type:
            self._original_types[converter.name] = converter.original_type

    def _record_ignored_keys(self, block: CellBlock) -> None:
        """Record the first row with a value of each key that ``like`` lacks."""
        names = {*self._selection.ignored_names} - self.ignored_first_rows.keys()
        for j, cells in block.columns.items() if names else ():
            if (name := self._file.names[j]) in names:
                rows = block.get_rows(j)
                present = (i for i, c in zip(rows, cells, strict=True) if c == c and c != NULL_CELL)
                if (row := next(present, None)) is not None:
                    self.ignored_first_rows[name] = self.rows + row

    def _convert_valid_rows(self, block: CellBlock) -> tuple[CellBlock, dict[int, FloatArray]]:
        """Return the rows before the first fatal error, and their values by output index."""
        bad_rows = self._file.source.bad_rows
        while True:
            if (error := bad_rows.fatal_error) is not None:
                block = block.truncate(error.line_number)
            columns = self._convert_block(block) if len(block.line_numbers) else {}
            if self._time_format and (j := self._time_index) is not None:
                self._times = parse_time_cells(
                    self._file, block, j, self._time_format, self._options
                )
            if bad_rows.fatal_error is error:
                return block, columns

    def _build_table(self, block: CellBlock, columns: dict[int, FloatArray]) -> Table:
        if self._file.source.is_open:
            self._record_ignored_keys(block)
        if self._verbatim_index is not None:
            self._record_verbatim_cells(block, self._verbatim_index)
        indices, rows = self._output_indices, block.row_indices
        if rows is not None:
            rows = {indices[j]: r for j, r in rows.items() if j in indices}
        row_count, categories = len(block.line_numbers), dict(self._categories)
        table = self._assembler.build_table(columns, rows, row_count, self.names, categories)
        self.rows, self.weights = self.rows + row_count, block.weights
        return self.original_types.attach(table.replace(units=self._units, times=self._times))

    def _convert_block(self, block: CellBlock) -> dict[int, FloatArray]:
        """Return the values by output index, and report the invalid cells."""
        source, columns = self._file.source, {}
        errors: list[tuple[list[int], str]] = []
        for j, cells in block.columns.items():
            if (index := self._output_indices.get(j)) is None:
                continue
            try:
                columns[index] = self._converters[j].convert_cells(cells)
            except ConversionError as error:
                rows = block.get_rows(j)
                line_numbers = [block.line_numbers[rows[i]] for i in error.cell_indices]
                message = f"In {source.row_label} {line_numbers[0]}, {error.message}"
                if error.values is None:
                    source.bad_rows.report_fatal_error(line_numbers[0], message)
                    continue
                columns[index] = error.values
                errors.append((line_numbers, message))
            self._record_metadata(j)
        if errors:
            line_numbers, message = min(errors, key=lambda item: item[0][0])
            row_count = len({number for numbers, _ in errors for number in numbers})
            source.bad_rows.report_rows(line_numbers[0], message, row_count)
        return columns
