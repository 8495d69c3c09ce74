"""Datasets from arrays, and side columns."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from streamgauge import InputError
from streamgauge.data import Dataset, read_dataset
from streamgauge.tabular.sparse import SparseTable

X, Y = np.arange(6.0).reshape(3, 2), [0.5, 1.5, 0.25]


def test_from_arrays_rejects_unequal_lengths():
    with pytest.raises(InputError, match="one value for each"):
        Dataset.from_arrays(np.zeros((3, 2)), [1, 2])


def test_masked_targets_are_missing():
    y = np.ma.masked_equal([0.5, -999, 1.5], -999)
    np.testing.assert_array_equal(Dataset.from_arrays(X, y).load()[1], [0.5, np.nan, 1.5])


def test_side_columns_from_arrays():
    times = pd.date_range("2024-01-01", periods=3, tz="Europe/Berlin")
    dataset = Dataset.from_arrays(X, Y, sample_weight=[1, 0, 2], side_columns={"at": times})
    ((features, _, side),) = dataset.chunks_with_side_columns()
    assert dataset.has_weights
    assert features.column_count == 2
    assert side["sample_weight"].tolist() == [1, 0, 2]
    assert side["at"][0].isoformat() == "2024-01-01T00:00:00+01:00"
    assert [side for *_, side in Dataset.from_arrays(X, Y).chunks_with_side_columns()] == [{}]


@pytest.mark.parametrize("weights", [[1, -1, 1], [1, None, 1], [1, np.inf, 1], [*"abc"], [1, 2]])
def test_invalid_weights_are_rejected(weights):
    with pytest.raises(InputError, match="sample_weight"):
        Dataset.from_arrays(X, Y, sample_weight=weights)


@pytest.mark.usefixtures("small_chunks")
def test_side_columns_from_a_file_align_with_its_chunks(write_file):
    rng = np.random.default_rng(0)
    times = pd.date_range("2024-01-01", periods=6000, freq="h")
    frame = pd.DataFrame({"x": rng.normal(size=6000), "y": rng.normal(size=6000), "at": times})
    frame["w"] = frame["y"].abs()
    path = write_file(frame.to_csv(index=False))
    dataset = pickle.loads(pickle.dumps(read_dataset(path, weight="W", side_columns=["at"])))
    assert (dataset.target, dataset.load()[0].names) == ("y", ("x",))
    for _, y, side in dataset.chunks_with_side_columns():
        np.testing.assert_array_equal(side["sample_weight"], abs(y))
    np.testing.assert_array_equal(dataset.load_side_columns()["at"], times)
    with pytest.raises(InputError, match=r"file\.csv: The weights in 'x' must be finite"):
        read_dataset(path, weight="x")


def test_fingerprint_covers_weights_originals_and_sparse_content():
    times = pd.date_range("2024-01-01", periods=3)
    inputs = [
        X,
        X.astype(int),
        sparse.csr_array(X),
        sparse.csr_array(X[:, ::-1]),
        *(pd.DataFrame({"t": t, "x": Y}) for t in (times, times[::-1])),
        *(pl.DataFrame({"id": [2**60 + k, 1, 2]}) for k in (0, 1)),
        *([{"t": value, "x": 1.0} for value in t] for t in (times, times[::-1])),
    ]
    datasets = [Dataset.from_arrays(features, Y) for features in inputs]
    datasets += [Dataset.from_arrays(X, Y, sample_weight=[1, 1, w]) for w in (1, 2)]
    assert len({dataset.fingerprint for dataset in datasets}) == len(datasets)
    assert Dataset.from_arrays(X.copy(), Y).fingerprint == datasets[0].fingerprint


def test_wide_sparse_matrix_stays_sparse():
    matrix = sparse.eye_array(20_000, 100_000, format="csr")
    dataset = pickle.loads(pickle.dumps(Dataset.from_arrays(matrix, np.arange(20_000) / 3)))
    assert isinstance(dataset.load()[0], SparseTable)
