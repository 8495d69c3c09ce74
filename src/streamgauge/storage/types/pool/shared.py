"""Stored types of the parts that both pools use."""

from collections.abc import Hashable

from streamgauge.pool.discriminant import Discriminant
from streamgauge.pool.row_codec import RowCodec
from streamgauge.storage.field_types import collection_of, float_array, optional, require
from streamgauge.storage.stored_type import StoredType
from streamgauge.storage.types.pool.checks import check_row_count
from streamgauge.tabular.schema import Schema


def _validate_codec(codec: RowCodec) -> None:
    width, names = codec.sparse_width, codec.sparse_names
    require(width < 2**31, "sparse_width must fit the 32-bit indices of a sparse matrix")
    require(names is None or len(names) == width, "sparse_names must have sparse_width elements")
    if width:
        is_known = (range(width) if names is None else set(names)).__contains__
        require(all(map(is_known, codec.schema.columns)), "schema must have only sparse columns")


TYPES = (
    StoredType(
        "row_codec",
        RowCodec,
        {
            "schema": Schema,
            "keeps_originals": bool,
            "is_open": bool,
            "sparse_width": check_row_count,
            "sparse_names": optional(collection_of(Hashable)),
        },
        validate=_validate_codec,
    ),
    StoredType(
        "discriminant",
        Discriminant,
        {
            "means": float_array("classes", "scores"),
            "whitener": (float_array("scores"), float_array("scores", "scores")),
            "weights": float_array("classes", "scores"),
            "offsets": float_array("classes"),
        },
    ),
)
