from itertools import product

import numpy as np
from scipy.sparse import csr_array

from streamgauge.learners.conformal.issued import hash_row, hash_table
from streamgauge.tabular.conversion import as_table


def test_distinct_rows_have_distinct_hashes_alone_and_in_a_batch():
    values = product([None, -1, 1, 2.5], [0, 1, 2.5], ["a", "b", None])
    rows = [dict(zip("xyz", row, strict=True)) for row in values]
    keys = hash_table(as_table(rows))
    assert keys == [hash_row(dict(reversed(row.items()))) for row in rows]
    assert len(set(keys)) == len(rows)


def test_sparse_and_dense_rows_have_the_same_hashes():
    X = np.array(list(product(range(3), repeat=4)), float)
    keys = hash_table(as_table(csr_array(X)))
    assert keys == hash_table(as_table(X)) == list(map(hash_row, X))
    assert hash_row(csr_array(X[5:6])) == keys[5]
    assert len(set(keys)) == len(X)
