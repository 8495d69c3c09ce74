"""ARFF, as Weka's specification defines it."""

import numpy as np
import pytest

from streamgauge import InputError
from streamgauge.data import ReadOptions, read_dataset, read_table
from streamgauge.tabular.sparse import SparseTable

HEADER = """% A comment before the relation
@relation r
@attribute\t'x 1'\tREAL % in meters
@attribute n integer
@attribute class {NA, y, 'a, b', "it's", '?'}
@DATA
"""


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("2.5,1,y % checked", "y"),
        ("2.5,1,NA", "NA"),
        ("2.5\t1\ty", "y"),
        ("2.5 , 1 ,'a, b'", "a, b"),
        ("2.5,1,'it\\'s'", "it's"),
        ('2.5,1,"it\'s"', "it's"),
        ("2.5,1,'?'", "?"),
        ("2.5,1,?", None),
        ("{0 2.5, 1 1, 2 y}", "y"),
        ("{0 2.5, 1 1}", "NA"),
    ],
)
@pytest.mark.parametrize("preceding_rows", [1, 12_000])
def test_instance_syntax(write_file, small_chunks, line, expected, preceding_rows):
    table, _ = read_table(write_file(HEADER + "0.5,?,NA\n" * preceding_rows + line))
    assert list(table[-1:].records()) == [{"x 1": 2.5, "n": 1, "class": expected}]
    assert set(table.column("class")[:-1]) == {"NA"}


@pytest.mark.usefixtures("small_chunks")
def test_instance_weights_become_sample_weights(write_file):
    dataset = read_dataset(write_file(HEADER + "1,2,y\n" * 9000 + "1,2,NA, {2}\n{0 1}, {0.5}\n"))
    assert dataset.load_side_columns()["sample_weight"].tolist() == [1] * 9000 + [2, 0.5]
    assert not read_dataset(write_file(HEADER + "1,2,y\n")).has_weights


@pytest.mark.usefixtures("small_chunks")
def test_sparse_rows_equal_dense_rows(write_file):
    sparse = read_dataset(write_file(HEADER + "{1 3, 2 y}\n{0 ?}\n{}\n{0 1.5}\n" * 2000))
    dense = read_dataset(write_file(HEADER + "0,3,y\n?,0,NA\n0,0,NA\n1.5,0,NA\n" * 2000))
    (X, y), (dense_X, dense_y) = sparse.load(), dense.load()
    assert isinstance(X, SparseTable)
    np.testing.assert_array_equal(X.values, dense_X.values)
    np.testing.assert_array_equal(y, dense_y)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,2,z", "'z', which 'class' does not declare"),
        ("1,,y", "2 values"),
        ("1,2,'y", "4 values"),
        ("1,2,y,{-1}", "weight '-1'"),
        ("{3 1}", "indices from 0 to 2"),
        ("{0 1, 0 2}", "distinct indices"),
        ("{0 1", "not a sparse row"),
    ],
)
def test_invalid_instance_is_a_bad_row(write_file, line, message):
    path = write_file(f"{HEADER}1,2,y\n{line}\n")
    with pytest.raises(InputError, match=f"Line 8 .*{message}"):
        read_table(path)
    assert np.isnan(read_table(path, ReadOptions(skip_bad_rows=True))[0].values[1]).all()


def test_relational_attribute_is_rejected(write_file):
    with pytest.raises(InputError, match="Line 4 declares 'n' as 'relational'"):
        read_table(write_file(HEADER.replace("integer", "relational")))
