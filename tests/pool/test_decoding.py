import numpy as np

from streamgauge.pool.decoding import decode_rows
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.schema import Schema


def test_categories_beyond_the_limit_share_one_category_or_are_missing():
    names = [f"id {i}" for i in range(1026)]
    table = as_table({"name": names, "value": np.full(1026, 1024.0)})
    schema = Schema(table)
    rows = schema.encode(table, grow=True)
    assert decode_rows(rows, schema).column("name").tolist() == names[:1024] + ["\0other"] * 2
    decoded = decode_rows(rows, schema, other_as_missing=True)
    assert decoded.column("name").tolist() == names[:1024] + [None] * 2
    assert (decoded.column("value") == 1024).all()
