import numpy as np
import pytest

import streamgauge as sg
from streamgauge.pool.xmeans import compute_bic, xmeans


def generate_blobs(seed):
    centers = np.array([[0, 0], [12, 1], [3, 20], [25, 14], [40, -8]])
    return np.random.default_rng(seed).normal(size=(1000, 2)) + centers.repeat(200, axis=0)


def test_bic_of_two_squares():
    square = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
    rows = np.vstack([square, square + 8])
    assert compute_bic(rows, np.zeros(8, int)) == pytest.approx(-48.195173)
    assert compute_bic(rows, np.repeat([0, 1], 4)) == pytest.approx(-23.697620)


@pytest.mark.parametrize("seed", range(3))
def test_finds_five_blobs(seed):
    X = generate_blobs(seed) + 1e8
    clusters = xmeans(X, seed=seed)
    assert len(clusters.centres) == len(set(clusters.labels[::200])) == 5
    assert (clusters.labels == clusters.labels[::200].repeat(200)).all()
    assert (clusters.assign(X) == clusters.labels).all()


def test_cluster_count_bounds_and_degenerate_input():
    assert len(xmeans(generate_blobs(0), max_clusters=3).centres) == 3
    assert len(xmeans(np.eye(3).repeat(20, axis=0), min_clusters=1).centres) == 3
    assert len(xmeans(np.ones((9, 2)), min_clusters=1).centres) == 1
    with pytest.raises(sg.InputError, match="fewer than min_clusters=2 distinct"):
        xmeans(np.ones((9, 2)))
    with pytest.raises(sg.InputError, match="finite"):
        xmeans([[0.0], [np.nan], [1.0]])
