"""Encoding of rows that keeps the categories beyond a schema's limit distinct.

They all have the code `OTHER_CATEGORY`. A hash of the text is added to it as a fraction, which
the signals truncate and the check for stuck values compares.
"""

import zlib
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.tabular.schema import OTHER_CATEGORY, Schema
from streamgauge.tabular.table import Table


def encode_table(schema: Schema, table: Table, grow: bool) -> FloatArray:
    """Return ``table`` as a matrix, which must not be written to."""
    rows, columns = schema.split_table(schema.match_table(table), grow)
    for j, (indices, strings) in columns.items():
        if (is_other := rows[:, j] == OTHER_CATEGORY).any():
            fractions = np.array([_hash_category(text) for text in strings])
            rows[is_other, j] += fractions[indices[is_other]]
    return rows


def encode_row(schema: Schema, row: Any) -> FloatArray:
    """Return one row as a vector, and add its new categories and keys to ``schema``."""
    vector, categories = schema.encode_elements(*schema.split_row(row), True)
    for j, text in categories.items():
        if vector[j] == OTHER_CATEGORY:
            vector[j] += _hash_category(text)
    return vector


def _hash_category(text: str) -> float:
    return zlib.crc32(text.encode(errors="surrogatepass")) / 2**32
