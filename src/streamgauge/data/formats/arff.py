"""Weka's ARFF format: attribute declarations followed by dense or sparse instances."""

from collections import defaultdict
from collections.abc import Callable, Generator

import numpy as np

from streamgauge.data.formats.arff_syntax import (
    Attribute,
    Instance,
    parse_attribute,
    parse_instance,
    split_tokens,
)
from streamgauge.data.formats.decoding import encode_text
from streamgauge.data.formats.header import check_column_count
from streamgauge.data.formats.source import (
    MAX_SPARSE_COLUMNS,
    BlockRequest,
    CellBlock,
    TableSource,
)
from streamgauge.data.formats.text import TextInput
from streamgauge.data.parsing.cells import Cells, EncodedCells
from streamgauge.data.parsing.options import ReadOptions
from streamgauge.data.parsing.values import NULL_CELL
from streamgauge.errors import InputError
lazy from streamgauge.data.formats.scanning.delimited import scan_delimited

_NON_CSV_CHARACTERS = "{}%'\" \t"


class ArffSource(TableSource):
    """An ARFF file. In a sparse instance, an omitted value is 0 or the first nominal value."""

    has_exact_strings = True

    def __init__(self, text: TextInput, options: ReadOptions) -> None:
        super().__init__(options)
        self._text, self._attributes = text, _read_attributes(text)
        self.names = [attribute.name for attribute in self._attributes]
        self._types = {j: attribute.declared_type for j, attribute in enumerate(self._attributes)}
        self._valid_cells = {
            j: {*attribute.categories, NULL_CELL}
            for j, attribute in enumerate(self._attributes)
            if attribute.categories
        }
        self.first_block = self._parse_chunk(text.line_number, text.read_head())

    def read_remaining_blocks(
        self, get_request: Callable[[], BlockRequest]
    ) -> Generator[CellBlock]:
        while True:
            first_line, chunk = self._text.line_number, self._text.read_chunk()
            if not chunk:
                return
            line_numbers, block = range(first_line, self._text.line_number), None
            if self.should_scan(chunk) and not any(c in chunk for c in _NON_CSV_CHARACTERS):
                block = self._scan_chunk(chunk, line_numbers, get_request())
            yield block or self._parse_chunk(first_line, chunk)

    def _scan_chunk(
        self, chunk: str, line_numbers: range, request: BlockRequest
    ) -> CellBlock | None:
        """Fast path for instances that are also CSV rows. Return None if any is invalid."""
        numeric = request.numeric_columns.difference(self._valid_cells)
        # Columns that are not requested are validated too.
        request = BlockRequest(range(len(self.names)), numeric, ".", frozenset("?"))
        content, shape = encode_text(chunk), (len(line_numbers), len(self.names))
        if (columns := scan_delimited(content, shape, request)) is None:
            return None
        for j, cells in columns.items():
            if isinstance(cells, EncodedCells):
                strings = cells.strings = [NULL_CELL if s == "?" else s for s in cells.strings]
                valid_cells = self._valid_cells.get(j)
                if "" in strings or not (valid_cells is None or valid_cells.issuperset(strings)):
                    return None
        return CellBlock(columns, line_numbers, self._types)

    def _parse_chunk(self, first_line: int, chunk: str) -> CellBlock:
        instances, line_numbers = [], []
        for line_number, line in enumerate(chunk.split("\n"), first_line):
            if tokens := split_tokens(line):
                instances.append(self._parse_instance(tokens, line_number))
                line_numbers.append(line_number)
        weights = None
        if any(instance.weight is not None for instance in instances):
            weights = np.array([1.0 if i.weight is None else i.weight for i in instances])
        if any(instance.indices is not None for instance in instances):
            columns, row_indices = self._transpose_sparse(instances)
            return CellBlock(columns, line_numbers, self._types, row_indices, weights)
        check_column_count(len(self.names))
        transposed = zip(*(instance.cells for instance in instances), strict=True)
        return CellBlock(dict(enumerate(transposed)), line_numbers, self._types, None, weights)

    def _parse_instance(self, tokens: list[str], line_number: int) -> Instance:
        try:
            instance = parse_instance(tokens, len(self.names))
            indices = self._valid_cells if instance.indices is None else instance.indices
            for position, j in enumerate(indices):
                cell = instance.cells[j if instance.indices is None else position]
                if j in self._valid_cells and cell not in self._valid_cells[j]:
                    raise ValueError(f"has {cell[:60]!r}, which {self.names[j]!r} does not declare")
        except ValueError as error:
            self.bad_rows.report_rows(line_number, f"Line {line_number} {error}.")
            return Instance([NULL_CELL] * len(self.names))
        return instance

    def _transpose_sparse(
        self, instances: list[Instance]
    ) -> tuple[dict[int, Cells], dict[int, list[int]]]:
        """Return the stored cells and their rows. Columns that are not numeric are complete."""
        cells_by_column, row_indices = defaultdict(list), defaultdict(list)
        for row_index, (cells, indices, _) in enumerate(instances):
            for j, cell in zip(
                range(len(cells)) if indices is None else indices, cells, strict=True
            ):
                cells_by_column[j].append(cell)
                row_indices[j].append(row_index)
        for j, attribute in enumerate(self._attributes):
            if attribute.declared_type not in ("number", "integer"):
                complete = [next(iter(attribute.categories), NULL_CELL)] * len(instances)
                for row_index, cell in zip(row_indices.pop(j, ()), cells_by_column[j], strict=True):
                    complete[row_index] = cell
                cells_by_column[j] = complete
        return dict(cells_by_column), dict(row_indices)


def _read_attributes(text: TextInput) -> list[Attribute]:
    attributes: list[Attribute] = []
    for line_number, line in text.read_lines_through("@data"):
        keyword, *tokens = split_tokens(line) or [""]
        if keyword.lower() == "@data":
            check_column_count(len(attributes), MAX_SPARSE_COLUMNS)
            return attributes
        if keyword.lower() == "@attribute":
            try:
                attributes.append(parse_attribute(tokens))
            except ValueError as error:
                raise InputError(f"Line {line_number} {error}.") from None
    raise InputError("The input is not valid ARFF: it has no @data line.")
