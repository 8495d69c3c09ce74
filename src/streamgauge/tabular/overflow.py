"""The values that a schema's fixed-width encoding loses: new keys and uncoded categories."""

from collections.abc import Hashable, Sequence

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.schema import OTHER_CATEGORY, Schema
from streamgauge.tabular.table import Table

type Overflow = dict[Hashable, float | str] | None


def extract_overflow(schema: Schema, table: Table) -> list[Overflow]:
    """Return the values of each row that ``schema.encode(table)`` loses, or None if it loses none.

    >>> schema = Schema(as_table([{"size": 2}]))
    >>> extract_overflow(schema, as_table([{"size": 3}, {"size": 4, "color": "red"}]))
    [None, {'color': 'red'}]
    """
    table = schema.match_table(table)
    encoded, categorical_columns = schema.split_table(table, grow=False)
    overflow: dict[int, dict[Hashable, float | str]] = {}
    for j, (codes, strings) in categorical_columns.items():
        for i in np.flatnonzero(encoded[:, j] == OTHER_CATEGORY).tolist():
            overflow.setdefault(i, {})[schema.columns[j]] = strings[codes[i]]
    names = table.names or ()
    indices = [j for j, name in enumerate(names) if schema.get_index(name) is None]
    for i, position, value in zip(*(a.tolist() for a in table.list_entries(indices)), strict=True):
        categories = table.categories.get(indices[position])
        overflow.setdefault(i, {})[names[indices[position]]] = (
            value if categories is None else categories[int(value)]
        )
    return [overflow.get(i) for i in range(len(table))]


def restore_table(schema: Schema, rows: FloatArray, overflow: Sequence[Overflow]) -> Table:
    """Invert `Schema.encode` and `extract_overflow`."""
    categories = {j: tuple(codes) for j, codes in schema.category_codes.items()}
    is_open = schema.names is not None
    if not any(overflow):
        return Table(rows, schema.names, categories, is_open=is_open)
    is_categorical = np.isin(range(rows.shape[1]), list(categories))
    coded = np.where((rows == OTHER_CATEGORY) & is_categorical, np.nan, rows)
    records = Table(coded, schema.names, categories).records()
    merged = [record | (values or {}) for record, values in zip(records, overflow, strict=True)]
    table = as_table(merged if is_open else [list(record.values()) for record in merged])
    return table.replace(has_declared_types=True)  # the values have been validated
