import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.special import softmax

import streamgauge as sg
from streamgauge.learners import Softmax
from tests.learners.datasets import generate_blobs


def predict_naive_softmax(X, y, drift):
    """Return the prequential probabilities, with covariance blocks of 64 weights."""
    Z = np.c_[np.ones(len(X)), X]
    size = Z.shape[1]
    block_mask = block_diag(*[np.ones((64, 64))] * 3)[:size, :size]
    W, P, class_count = np.zeros((y.max() + 1, size)), np.eye(size), 0
    probabilities = np.zeros((len(y), len(W)))
    for i, (z, label) in enumerate(zip(Z, y, strict=True)):
        if class_count:
            probabilities[i, :class_count] = softmax(W[:class_count] @ z)
        class_count = max(class_count, label + 1)
        p, u = softmax(W[:class_count] @ z), P @ z
        h = max(*(p * (1 - p)), (1 - p[label]) / 4)
        s = 1 + h * z @ u
        W[:class_count] += np.outer(np.eye(class_count)[label] - p, u) / s
        P -= block_mask * np.outer(u, u) * h / s
        P += np.diag(np.diag(P) < 1) * drift / size
    return probabilities


@pytest.mark.parametrize(
    ("row_count", "column_count"),
    [(300, 4), (300, 150), pytest.param(45, 70, marks=pytest.mark.kernel)],
)
def test_kernel_matches_oracle(row_count, column_count):
    X, y = generate_blobs(row_count, column_count)
    y[row_count * 2 // 3 :: 7] = 3
    result = sg.prequential(Softmax(drift=0.01, scale=False), X, y)
    np.testing.assert_allclose(result.probabilities, predict_naive_softmax(X, y, 0.01), atol=1e-9)


@pytest.mark.parametrize(("name", "value"), [("drift", -1), ("penalty", 0)])
def test_invalid_parameter_is_named(name, value):
    with pytest.raises(sg.InputError, match=name):
        Softmax(**{name: value}).fit(*generate_blobs())
