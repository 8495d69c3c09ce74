import numpy as np
import pytest
from scipy import stats

from streamgauge.data import poker_hands
from streamgauge.drift import PCDD
from streamgauge.drift.window.similarity import PreparedWindow, TrainingSet

GENERATORS = {
    "gaussian": lambda rng, n: rng.normal(size=(n, 6)),
    "poker": lambda rng, n: poker_hands(n, int(rng.integers(99)))[0].astype(float),
    "unequal_scales": lambda rng, n: rng.exponential(size=(n, 3)) * [1, 10, 100],
    "large_offset": lambda rng, n: 1e6 + rng.normal(size=(n, 4)),
}


def compute_distances(training, window):
    return TrainingSet(training).compute_ks_distances(PreparedWindow(window))[0]


@pytest.mark.kernel
def test_worked_example():
    first, second = np.array([[1.0, 2, 3, 4, 5]]), np.array([[4.0, 5, 6, 7, 9]])
    assert compute_distances(np.tile(first.T, 2), np.tile(second.T, 2)) == pytest.approx([0.6, 0.6])
    # Student's t = -2.87 exceeds the critical value 2.31, but the paper's Eq. 1 gives -1.29.
    for printed_t, expected_ratio in ((False, 0.0), (True, 1.0)):
        pcdd = PCDD(attribute_threshold=0, printed_t=printed_t).fit(first)
        assert pcdd.match(second).record_ratios == (expected_ratio,)


@pytest.mark.parametrize("generate", GENERATORS.values(), ids=GENERATORS)
@pytest.mark.parametrize("shift", [0, 1])
@pytest.mark.parametrize("row_count", [pytest.param(300, marks=pytest.mark.kernel), 3000])
def test_both_ratios_match_scipy(generate, shift, row_count):
    rng = np.random.default_rng(0)
    training, window = generate(rng, row_count), generate(rng, 30) + shift
    distances = stats.ks_2samp(training, window, method="asymp").statistic
    assert compute_distances(training, window) == pytest.approx(distances)
    match = PCDD(attribute_threshold=0).fit(training).match(window)
    critical_distance = 1.3581 * np.sqrt(1 / row_count + 1 / 30)
    assert match.attribute_ratios[0] == np.mean(distances <= critical_distance)
    p_values = stats.ttest_ind(window[:, None], training[None], axis=2).pvalue
    assert match.record_ratios[0] == np.mean(p_values >= 0.05)


@pytest.mark.kernel
def test_missing_and_infinite_values_are_excluded():
    rng = np.random.default_rng(1)
    training, window = rng.normal(size=(500, 4)), rng.normal(size=(50, 4))
    training[::3, 0], window[::2, 0], window[:, 1] = np.nan, np.inf, np.nan
    expected = stats.ks_2samp(training[~np.isnan(training[:, 0]), 0], window[1::2, 0]).statistic
    assert compute_distances(training, window)[:2] == pytest.approx([expected, 1])
    assert PCDD().fit(training).match(window * np.nan).member is None
