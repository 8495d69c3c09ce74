"""Conversion of a pool's encoded rows back to the tables that its members take."""

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.tabular.schema import MAX_CATEGORIES, OTHER_CATEGORY, Schema
from streamgauge.tabular.table import Table

_OTHER_NAME = "\0other"  # stored in the members' schemas, so it must not change


def decode_rows(
    rows: FloatArray, schema: Schema, *, other_as_missing: bool = False, is_open: bool = False
) -> Table:
    """Invert `Schema.encode`.

    The code `OTHER_CATEGORY` becomes a missing value if ``other_as_missing``. Otherwise it becomes
    one additional category, which requires rows that were encoded with ``grow=True``.
    """
    categories = {}
    for j, codes in schema.category_codes.items():
        has_other = not other_as_missing and len(codes) == MAX_CATEGORIES
        categories[j] = (*codes, _OTHER_NAME) if has_other else tuple(codes)
    if other_as_missing and categories:
        is_categorical = np.isin(range(rows.shape[1]), list(categories))
        rows = np.where((rows == OTHER_CATEGORY) & is_categorical, np.nan, rows)
    return Table(rows, schema.names, categories, is_open=is_open and schema.names is not None)
