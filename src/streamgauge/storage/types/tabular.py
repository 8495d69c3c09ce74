"""Stored types of the schema and the label encoder."""

from collections.abc import Hashable

from streamgauge.storage.field_types import (
    Dimensions,
    collection_of,
    dict_of,
    length_of,
    optional,
    require,
    require_range,
)
from streamgauge.storage.stored_type import StoredType
from streamgauge.tabular.column_set import ESTABLISHED_ROWS, MAX_NEW_COLUMNS
from streamgauge.tabular.schema import MAX_CATEGORIES, Schema
from streamgauge.tabular.targets import MAX_CLASSES, LabelEncoder

_MAX_COLUMNS = 2**24 + 1


def _check_column_count(value: int, dimensions: Dimensions) -> None:
    """Checked before construction, which allocates memory for each column."""
    length_of("columns")(value, dimensions)
    require_range("column_count", value, 0, _MAX_COLUMNS)


def _validate_codes(name: str, codes: dict[Hashable, int], max_count: int) -> None:
    require(len(codes) <= max_count, f"{name} must have at most {max_count} entries")
    require(list(codes.values()) == list(range(len(codes))), f"{name} must be 0, 1, 2, ...")


def _validate_schema(schema: Schema) -> None:
    indices = [*schema.category_codes, *schema.untyped_columns]
    require_range("column indices", indices, 0, schema.column_count)
    require(len(set(indices)) == len(indices), "a column cannot be both categorical and untyped")
    require_range("row_count", schema.row_count, 0, ESTABLISHED_ROWS + 1)
    require(schema.names is not None or schema.column_count, "an array must have a column")
    require(schema.is_numeric or not schema.is_sparse, "a sparse schema has no column types")
    require(
        schema.new_columns.keys().isdisjoint(schema.names or ())
        and len(schema.new_columns) <= (0 if schema.names is None else MAX_NEW_COLUMNS),
        f"new_columns must be at most {MAX_NEW_COLUMNS} additions to names",
    )
    for codes in schema.category_codes.values():
        _validate_codes("category_codes", dict(codes.items()), MAX_CATEGORIES)


TYPES = (
    StoredType(
        "schema",
        Schema,
        {
            "column_count": _check_column_count,
            "names": optional(collection_of(Hashable, "columns")),
            "category_codes": dict_of(int, dict_of(str, int)),
            "untyped_columns": collection_of(int),
            "units": dict_of(Hashable, str),
            "new_columns": dict_of(Hashable, bool),
            "row_count": int,
            "accepts_any_keys": bool,
            "is_sparse": bool,
        },
        validate=_validate_schema,
    ),
    StoredType(
        "label_encoder",
        LabelEncoder,
        {"codes": dict_of(Hashable, int)},
        validate=lambda encoder: _validate_codes("codes", encoder.codes, MAX_CLASSES),
    ),
)
