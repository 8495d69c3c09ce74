"""Location estimates and their confidence intervals against SciPy."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from scipy import stats

from streamgauge.stats.inference.differences import estimate_hodges_lehmann, estimate_median

DIFFERENCES = np.random.default_rng(0).normal(1, 1, 15)


def test_hodges_lehmann_interval_inverts_wilcoxon_test():
    estimate, low, high = estimate_hodges_lehmann(DIFFERENCES[None], 0.05)[0]
    walsh_averages = [np.mean(pair) for pair in combinations_with_replacement(DIFFERENCES, 2)]
    assert estimate == pytest.approx(np.median(walsh_averages))
    for bound, outward_step in ((low, -1e-9), (high, 1e-9)):
        assert stats.wilcoxon(DIFFERENCES - bound - outward_step).pvalue <= 0.05
        assert stats.wilcoxon(DIFFERENCES - bound + outward_step).pvalue > 0.05


def test_median_interval_matches_quantile_test():
    interval = stats.quantile_test(DIFFERENCES).confidence_interval(0.95)
    expected = [np.median(DIFFERENCES), *interval]
    assert estimate_median(DIFFERENCES[None], 0.05)[0] == pytest.approx(expected)
