import numpy as np
import pytest

from streamgauge.core.jit import compiled
from streamgauge.learners.blend import boosting
from streamgauge.learners.preprocessing.features import Shape
from tests.learners.blend.naive_boosting import NaiveBoosting

MEAN, STD = 100.0, 7.0


@compiled
def process_row(trees, row_index, x, y, weight):
    for j in range(len(x)):
        boosting.load_input(trees, j, x[j])
    prediction = MEAN + boosting.predict_trees(trees)
    if boosting.update_trees(trees, row_index, y, y - prediction, weight):
        boosting.refit_oldest_tree(trees, row_index + 1, len(x), MEAN, STD)
    return prediction


def test_trees_match_oracle_with_weights_missing_values_and_a_full_buffer():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(600, 9)), rng.uniform(0.1, 6, 600)
    X[:, 2] = X[:, 2] > 0
    y = MEAN + STD * (np.sign(X[:, 0]) * X[:, 2] + 0.3 * rng.normal(size=600))
    X[rng.random(X.shape) < 0.1] = np.nan
    trees = boosting.create_boosted_trees(Shape(9, 9, 0), is_enabled=True)
    trees = trees._replace(inputs=np.zeros((9, 256)), outcomes=np.zeros((2, 256)))
    oracle = NaiveBoosting(9, MEAN, STD, slot_count=256)
    for i, x in enumerate(X):
        assert process_row(trees, i, x, y[i], weights[i]) == pytest.approx(oracle.predict(x))
        oracle.learn(x, y[i], weights[i])
    assert oracle.refit_count > len(oracle.trees)
