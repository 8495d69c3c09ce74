"""Excel and OpenDocument workbooks, read with calamine."""

from collections.abc import Callable, Generator, Iterator
from itertools import islice
from typing import IO, Any

lazy from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from streamgauge.data.formats.header import NumberedRow, split_header
from streamgauge.data.formats.merged_cells import MergedCells
from streamgauge.data.formats.rows import build_block, is_blank_row
from streamgauge.data.formats.source import (
    BLOCK_CELLS,
    HEAD_LINES,
    BlockRequest,
    CellBlock,
    DeclaredType,
    TableSource,
)
from streamgauge.data.parsing.options import ReadOptions
from streamgauge.data.parsing.values import format_cell, is_number
from streamgauge.errors import InputError, create_unknown_name_error, format_names

_MAX_COVER_ROWS = 50


class _StringCell(str):
    """The content of a cell that the workbook stores as text."""


class WorkbookSource(TableSource):
    """One sheet of a workbook: ``options.sheet``, or else the first visible sheet with data."""

    row_label = "row"

    def __init__(self, file: IO[bytes], options: ReadOptions) -> None:
        super().__init__(options)
        self.decimal = options.decimal or "."
        self._merged_cells = MergedCells([])
        self._rows = self._read_sheet_rows(file, options.sheet)
        head = list(islice(self._rows, HEAD_LINES))
        self.names, rows = split_header(head, options.header, self.notes)
        self.names, rows = self._merged_cells.join_group_names(self.names, head, rows)
        self.first_block = self._build_block(rows, is_last=len(head) < HEAD_LINES)

    def read_remaining_blocks(
        self, get_request: Callable[[], BlockRequest]
    ) -> Generator[CellBlock]:
        block_rows = BLOCK_CELLS // len(self.names)
        while rows := list(islice(self._rows, block_rows)):
            yield self._build_block(rows, is_last=len(rows) < block_rows)

    def _build_block(self, rows: list[NumberedRow], *, is_last: bool) -> CellBlock:
        self._merged_cells.fill_across(rows)
        block = build_block(rows, self, is_last=is_last)
        types: dict[int, DeclaredType] = {
            j: "string"
            for j, cells in block.columns.items()
            if all(type(cell) is _StringCell for cell in cells if cell)
        }
        return block._replace(types=types)

    def _format_value(self, value: object) -> str:
        """Format floats with the decimal mark specified for numbers that are stored as text."""
        text = _StringCell(value) if isinstance(value, str) else format_cell(value)
        return text.replace(".", ",") if self.decimal == "," and type(value) is float else text

    def _read_sheet_rows(self, file: IO[bytes], sheet_name: str | None) -> Iterator[NumberedRow]:
        try:
            workbook = CalamineWorkbook.from_filelike(file)
            if sheet_name is not None and sheet_name not in workbook.sheet_names:
                raise create_unknown_name_error("sheet", sheet_name, workbook.sheet_names)
            visible_names = [
                metadata.name
                for metadata in workbook.sheets_metadata
                if metadata.visible == SheetVisibleEnum.Visible
            ]
            sheets = (
                workbook.get_sheet_by_name(name, load_merged_cells=True)
                for name in ([sheet_name] if sheet_name else visible_names)
            )
            sheet = _select_data_sheet(sheet for sheet in sheets if sheet.height)
        except CalamineError as error:
            raise InputError(
                f"The file cannot be read as a workbook ({error}). If it is a ZIP archive, "
                "extract it."
            ) from None
        if sheet is None:
            return
        if sheet_name is None and len(visible_names) > 1:
            self.notes.append(
                f"Read the sheet {sheet.name!r}. Select one of {format_names(visible_names)} "
                "with --sheet."
            )
        self._merged_cells = MergedCells(sheet.merged_cell_ranges or [], (sheet.start or (0, 0))[1])
        for row_number, values in enumerate(sheet.iter_rows(), 1):
            cells = [self._format_value(value) for value in values]
            if not is_blank_row(cells):
                yield row_number, self._merged_cells.fill_down(row_number, cells)


def _select_data_sheet(sheets: Iterator[Any]) -> Any:
    """Return the first sheet, unless it is a cover sheet and a later one has a longer table."""
    first_sheet = next(sheets, None)
    if first_sheet is None or _has_data(first_rows := _read_first_rows(first_sheet)):
        return first_sheet
    data_sheets = (
        sheet
        for sheet in sheets
        if len(rows := _read_first_rows(sheet)) > len(first_rows) and _has_data(rows)
    )
    return next(data_sheets, first_sheet)


def _read_first_rows(sheet: Any) -> list[list[str]]:
    """Return the non-blank rows, up to one more than a cover sheet can have."""
    rows = ([format_cell(value) for value in values] for values in sheet.iter_rows())
    return list(islice(filter(any, rows), _MAX_COVER_ROWS + 1))


def _has_data(rows: list[list[str]]) -> bool:
    """Return whether ``rows`` are too many for a cover sheet, or have a mostly numeric column."""
    columns = ([*filter(None, column)] for column in zip(*rows, strict=True))
    return len(rows) > _MAX_COVER_ROWS or any(
        2 * sum(map(is_number, cells)) > max(len(cells), 2) for cells in columns
    )
