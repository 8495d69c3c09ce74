"""Selection of the columns to read from a file."""

from collections import Counter
from collections.abc import Hashable, Iterable

from streamgauge.data.formats.source import BlockRequest, CellBlock
from streamgauge.data.parsing.column_types import is_split_decimal
from streamgauge.data.parsing.options import ReadOptions
from streamgauge.data.reader.columns import ColumnConverter
from streamgauge.data.reader.exclusion import find_index_columns
from streamgauge.data.reader.notation import Notation
from streamgauge.data.reader.numbers import NumberParser
from streamgauge.data.reader.open_file import OpenFile
from streamgauge.errors import InputError, NoColumnsError, create_unknown_name_error, format_names
from streamgauge.tabular.column_names import find_column
from streamgauge.tabular.index_columns import IndexKind
from streamgauge.tabular.table import Table


class ColumnSelection:
    """The selected columns of a file. See `Reader` for the parameters.

    Attributes
    ----------
    converters
        A converter for each selected column, in output order, keyed by its index in the file.
    ignored_names
        The names of the columns that are not read because the reference lacks them.
    """

    def __init__(
        self,
        file: OpenFile,
        options: ReadOptions,
        features: bool,
        keep: Iterable[str],
        like: Table | None,
        text: bool | Iterable[str],
    ) -> None:
        self.notation = Notation(file.source, options)
        self.converters: dict[int, ColumnConverter] = {}
        self.ignored_names: list[str] = []
        self._file, self._options, self._notes = file, options, list[str]()
        self._excludes_index_columns, self._has_reference = features, like is not None
        self._keep = tuple(keep)
        self._time_names = [like.times.format.name] if like is not None and like.times else []
        self._text = text if isinstance(text, bool) else tuple(text)
        self._excluded_names: dict[IndexKind, list[str]] = {}
        if like is not None:
            self._match_reference(like)
        elif not file.source.is_open:
            self.check_option_names()
            self._check_split_decimals(file.find_usable_columns(options))
        self._select_columns(file.source.first_block, 0)
        if not self.converters:
            raise NoColumnsError("No column remains to be read.")
        name_counts = Counter(file.names)
        selected_names = {file.names[j] for j in self.converters}
        if duplicates := sorted(name for name in selected_names if name_counts[name] > 1):
            raise InputError(
                f"More than one column is named {format_names(duplicates)}. Give them distinct "
                "names in a single header row, or exclude them with --drop."
            )

    @property
    def notes(self) -> list[str]:
        """Messages about the columns that are not read."""
        notes = [
            f"Excluded as {kind}: {format_names(names)} (--keep overrides)."
            for kind, names in self._excluded_names.items()
        ]
        if self.ignored_names:
            notes.append(
                f"Ignored columns not in the reference: {format_names(self.ignored_names)}."
            )
        return self._notes + notes

    def update(self, block: CellBlock) -> None:
        """Select the columns that are new in ``block``, and infer what is still unknown."""
        if len(self._file.names) < len(self._file.source.names):
            self._select_columns(block, self._file.update_names())
        else:
            self._infer_types(block)

    def create_request(self) -> BlockRequest:
        """Return the columns to read, with what is known about them so far."""
        numeric = frozenset(
            j
            for j, c in self.converters.items()
            if c.numbers.unit == "" and c.original_type != "boolean"
        )
        markers, decimal = self.notation.missing_markers, self.notation.decimal
        return BlockRequest([*self.converters], numeric, decimal, markers, not self._has_reference)

    def check_option_names(self) -> None:
        """Reject an option that names an unknown column, unless there is a reference."""
        for name in () if self._has_reference else self._options.columns:
            if find_column(name, self._file.names) is None:
                raise create_unknown_name_error("column", name, self._file.names)

    def _select_columns(self, block: CellBlock, start: int) -> None:
        """Select from the columns with indices from ``start`` on."""
        file, options = self._file, self._options
        kept = file.find_indices(self._keep, start)
        indices = [j for j in file.find_usable_columns(options, start) if j not in self.converters]
        if self._has_reference:
            used = kept | file.find_indices(self._time_names, start)
            self.ignored_names += [file.names[j] for j in indices if j not in used]
            indices = sorted(kept - self.converters.keys())
        raw = {*indices} if self._text is True else file.find_indices(self._text or (), start)
        categorical = file.find_indices(options.categories, start) | raw
        numeric = file.find_indices(options.numbers, start)
        for j in indices:
            self.converters[j] = ColumnConverter(file.names[j], self.notation)
            if j in numeric or j in categorical:
                self.converters[j].column_type = "text" if j in categorical else "number"
            self.converters[j].is_declared_category = j in categorical
            self.converters[j].encoder.is_raw = j in raw
        if nested := [file.names[j] for j in self.converters if block.types.get(j) == "nested"]:
            raise InputError(
                f"The values of {format_names(nested)} are lists or structures. Flatten them into "
                "columns of their own, or exclude them with --drop."
            )
        self._infer_types(block)
        if self._excludes_index_columns and not self._has_reference:
            self._exclude_index_columns(block, [j for j in indices if j not in kept], start)

    def _infer_types(self, block: CellBlock) -> None:
        converters = self.converters
        columns = [(j, cells) for j, cells in block.columns.items() if j in converters]
        for j, cells in columns:
            converters[j].infer_type(cells, block.types.get(j))
        if self.notation.decimal is None:
            self.notation.infer_decimal(converters[j].sample_numbers(c) for j, c in columns)

    def _check_split_decimals(self, indices: list[int]) -> None:
        """Reject a comma-separated file in which unquoted decimal commas have split a column."""
        file, block = self._file, self._file.source.first_block
        user_confirmed = file.find_indices(self._options.columns)
        for j in () if file.source.has_exact_strings else indices[1:]:
            if file.has_header and not file.source.names[j]:
                symptom = f"Column {j + 1} has values but no name"
            elif j == indices[-1] and is_split_decimal(block.columns[j - 1], block.columns[j]):
                symptom = f"Column {file.names[j]!r} contains only the digits 1 to 9 and blanks"
            else:
                continue
            if j not in user_confirmed:
                raise InputError(
                    f"{symptom}, as if a decimal comma had split {file.names[j - 1]!r}. Correct "
                    f"the file or, if it is valid, pass {file.names[j]!r} to --keep or --drop."
                )

    def _exclude_index_columns(self, block: CellBlock, indices: list[int], start: int) -> None:
        confirmed = self._file.find_indices(self._options.keep, start)
        candidates = {j: self.converters[j] for j in indices if j not in confirmed}
        kinds = find_index_columns(self._file, block, candidates)
        if not start and len(kinds) == len(indices):  # a sole counter is probably a feature
            kinds = {j: kind for j, kind in kinds.items() if kind != IndexKind.ROW_NUMBER}
        for j, kind in kinds.items():
            self._excluded_names.setdefault(kind, []).append(self.converters.pop(j).name)

    def _match_reference(self, reference: Table) -> None:
        file = self._file
        if not file.has_header and len(file.names) == len(reference.columns):
            file.names = [str(name) for name in reference.columns]
            self._notes.append("The columns are assumed to be in the reference's order.")
        header = format_names(file.names) if file.has_header else "no header"
        index_by_name, absent = {name: j for j, name in enumerate(file.names)}, list[Hashable]()
        # A name that equals one of the reference's is never an inexact match for another.
        others = index_by_name.keys() - set(reference.columns)
        for reference_index, name in enumerate(reference.columns):
            match = str(name) if name in index_by_name else find_column(name, others)
            j = index_by_name[match] if match else file.source.add_column(str(name))
            if j is None or j in self.converters:
                absent.append(name)
                continue
            converter = self.converters[j] = ColumnConverter(str(name), self.notation, "number")
            if reference_index in reference.categories:
                converter.column_type = "text"
                converter.reference_strings = reference.categories[reference_index]
            else:
                converter.numbers = NumberParser(self.notation, reference.units.get(name, ""))
        # Indices from len(file.names) on belong to keys that the first block lacks.
        if absent or min(self.converters, default=0) >= len(file.names):
            raise InputError(
                "The table lacks the reference's columns "
                f"{format_names(absent or reference.columns)}. "
                f"It has {header}. To exclude a column, pass it to --drop."
            )
        file.update_names()
