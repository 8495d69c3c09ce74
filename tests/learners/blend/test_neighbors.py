import numpy as np
import pytest

from streamgauge.learners.blend.neighbors import create_replay_buffer, predict_neighbors, store_row
from streamgauge.learners.preprocessing.features import Shape
from tests.learners.blend.naive_blend import predict_knn


@pytest.mark.kernel
def test_neighbors_are_among_the_last_1024_rows():
    rng = np.random.default_rng(1)
    rows, feature_weights = rng.normal(size=(2500, 5)), rng.random(3)
    buffer = create_replay_buffer(Shape(3, 3, 0))
    for i, row in enumerate(rows):
        store_row(buffer, i, row[:3], *row[3:], 1.0)
    candidates = rows[-1024:]
    for x in rows[[-1, -40, 0], :3] + 0.01:
        with np.errstate(over="ignore"):  # the search relies on unsigned wraparound
            actual = predict_neighbors(buffer, 2500, x, feature_weights, 0)
        expected = [
            predict_knn(candidates[:, :3], values, x, feature_weights)
            for values in candidates[:, 3:].T
        ]
        assert actual == pytest.approx(expected, rel=1e-3)
