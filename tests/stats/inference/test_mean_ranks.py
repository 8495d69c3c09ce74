"""Nemenyi's test against SciPy."""

import numpy as np
import pytest
from scipy import stats

from streamgauge.stats.inference.mean_ranks import compute_nemenyi_p


@pytest.mark.parametrize("model_count", [2, 3, 8, 50, 300])
def test_nemenyi_p_matches_studentized_range_distribution(model_count):
    z = np.array([0, 0.1, 1, 2, 3, 4, 5.5])
    expected = stats.studentized_range.sf(z * 2**0.5, model_count, np.inf)
    assert compute_nemenyi_p(z, model_count) == pytest.approx(expected, abs=1e-9)
