"""Normalization of Arrow containers. It never imports pyarrow, which is slow to load."""

import sys
from typing import Any


def is_arrow_array(data: Any) -> bool:
    """Return whether ``data`` is an Arrow ``Array`` or ``ChunkedArray``."""
    pyarrow = sys.modules.get("pyarrow")
    return pyarrow is not None and isinstance(data, pyarrow.Array | pyarrow.ChunkedArray)


def normalize_arrow(data: Any) -> Any:
    """Return Arrow data as the table or chunked array that narwhals accepts, and other data as is.

    String and binary views in a table are cast, because pyarrow cannot select their rows.
    """
    pyarrow = sys.modules.get("pyarrow")
    if pyarrow is None:
        return data
    if isinstance(data, pyarrow.Array):
        return pyarrow.chunked_array([data])
    if not isinstance(data, pyarrow.Table | pyarrow.RecordBatch):
        return data
    table = pyarrow.table(data)
    for j, field in enumerate(table.schema):
        if (type_name := str(field.type)) in ("string_view", "binary_view"):
            column = table.column(j).cast("large_" + type_name.removesuffix("_view"))
            table = table.set_column(j, field.name, column)
    return table
