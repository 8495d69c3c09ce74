import numpy as np
import pytest

from streamgauge.learners.linear.least_squares import solve_least_squares


@pytest.mark.kernel
def test_penalty_shrinks_toward_the_prior():
    rng = np.random.default_rng(1)
    X, y, prior = rng.normal(size=(9, 4)), rng.normal(size=9), rng.normal(size=4)
    expected = prior + np.linalg.solve(X.T @ X + 3 * np.eye(4), X.T @ (y - X @ prior))
    np.testing.assert_allclose(solve_least_squares(X, y, 3.0, prior), expected)
