"""Reading a file with the columns and types that a model was trained on."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from streamgauge.data.parsing.options import ReadOptions
from streamgauge.data.reader.open_file import OpenFile
from streamgauge.data.reader.reader import Reader
from streamgauge.data.table_operations import select_columns
from streamgauge.errors import InputError, create_unknown_name_error, format_names
from streamgauge.service.saved_model import get_columns, get_schema
from streamgauge.tabular.column_names import find_column
from streamgauge.tabular.column_set import MAX_NEW_COLUMNS
from streamgauge.tabular.schema import MAX_CATEGORIES, Schema
from streamgauge.tabular.table import Table


def require_column(file: OpenFile, name: str) -> str:
    """Return the name of the column of ``file`` that matches ``name``."""
    with file.add_error_context():
        if (match := find_column(name, file.names)) is None:
            raise create_unknown_name_error("column", name, file.names)
    return match


class ModelReader:
    """Iterates over a file, and yields the model's features and all columns read of each chunk.

    Parameters
    ----------
    file, options
        The file, and the overrides for its inferred layout.
    model
        A learner or a pool. The features that it knows are matched by name, and other columns are
        ignored. A model that was fitted on an array gets the other columns in file order.
    target
        A column to read besides the features. It is text if the model is a classifier.
    key
        A column whose cells are in ``reader.verbatim_cells``.
    """

    def __init__(
        self,
        file: OpenFile,
        options: ReadOptions,
        model: Any,
        *,
        target: str | None = None,
        key: str | None = None,
    ) -> None:
        schema, columns = get_schema(model), get_columns(model)
        self._non_features = [name for name in (target, key) if name is not None]
        self._model_names: tuple[Hashable, ...] | None = columns
        self._names: list[str] | None = None
        self._notes: list[str] = []
        self._unseen_categories: dict[Hashable, str] = {}
        self._known_categories: dict[int, dict[str, int]] = {}
        template = None
        # Beyond MAX_NEW_COLUMNS, a learner has only the hashes of its keys.
        if columns and not (schema and len(schema.new_columns) == MAX_NEW_COLUMNS):
            with file.add_error_context():
                self._names = self._match_columns(file, options, columns)
            self._model_names = None if schema and schema.names is None else columns
            if schema is not None:
                template = _create_template(schema, self._names)
                self._known_categories = schema.category_codes
        if template is None:
            unused = self._non_features if self._names is None else file.names
            drop = [n for n in unused if n != target and n not in (self._names or ())]
            options = replace(options, drop=(*options.drop, *drop))
        if target is not None and model.task == "classification":
            options = replace(options, categories=(*options.categories, target))
        keep = [*(self._names or ()), *([] if target is None else [target])]
        self.reader = Reader(file, options, features=True, keep=keep, like=template, verbatim=key)

    @property
    def notes(self) -> list[str]:
        """Messages about the rows read so far."""
        ignored = [name for name in self.reader.ignored_names if name not in self._non_features]
        notes = [note for note in self.reader.notes if not note.startswith("Ignored columns")]
        if ignored:
            notes.append(f"Ignored columns that the model does not use: {format_names(ignored)}.")
        notes += [
            f"Column {name!r} has categories that are new to the model, such as {text[:60]!r}."
            for name, text in self._unseen_categories.items()
        ]
        return self._notes + notes

    def __iter__(self) -> Iterator[tuple[Table, Table]]:
        for chunk in self.reader:
            names = self._names or [n for n in self.reader.names if n not in self._non_features]
            features = select_columns(chunk.replace(originals=None), names)
            self._record_unseen_categories(features)
            if self._names is None or self._model_names == tuple(names):
                features = self.reader.original_types.select(names).attach(features)
            else:
                features = features.replace(names=self._model_names, is_open=False)
            yield features, chunk

    def _record_unseen_categories(self, features: Table) -> None:
        for j, codes in self._known_categories.items():
            unseen = (text for text in features.categories.get(j, ()) if text not in codes)
            if len(codes) < MAX_CATEGORIES and (text := next(unseen, None)) is not None:
                self._unseen_categories.setdefault(features.columns[j], text)

    def _match_columns(
        self, file: OpenFile, options: ReadOptions, columns: tuple[Hashable, ...]
    ) -> list[str]:
        """Return the name under which to read each of the model's ``columns``."""
        names = list(map(str, columns))
        if dropped := [name for name in options.drop if find_column(name, names)]:
            raise InputError(f"--drop names {format_names(dropped)}, which the model uses.")
        absent = [name for name in names if find_column(name, file.names) is None]
        if absent and columns == tuple(range(len(columns))):
            usable = (file.names[j] for j in file.find_usable_columns(options))
            names = [name for name in usable if name not in self._non_features]
            if len(names) != len(columns):
                raise InputError(
                    f"The model was fitted on {len(columns):,} unnamed columns, but the table has "
                    f"{len(names):,}: {format_names(names)}. Exclude the others with --drop."
                )
            self._notes.append(
                f"The model has no column names, so it gets {format_names(names)} in this order."
            )
        elif absent and file.has_header and not file.source.is_open:
            raise InputError(
                f"The table lacks the model's columns {format_names(absent)}. "
                f"It has {format_names(file.names)}."
            )
        elif absent and file.source.is_open:
            self._notes.append(f"The first rows lack the model's columns {format_names(absent)}.")
        return names


def _create_template(schema: Schema, names: list[str]) -> Table:
    """Return a table without rows that has the types and units of ``schema``."""
    categories = {j: tuple(codes) for j, codes in schema.category_codes.items()}
    for j, is_text in enumerate(schema.new_columns.values(), schema.column_count):
        if is_text:
            categories[j] = ()
    return Table(np.empty((0, len(names))), tuple(names), categories, units=schema.units)
