import numpy as np
import pytest

from streamgauge.drift.window.resampling import Resampler, draw_subsets
from tests.drift.naive_resampling import compute_naive_p_value
from tests.drift.streams import generate_autoregressive_rows, generate_mixed_rows


@pytest.mark.kernel
@pytest.mark.parametrize("dependent", [False, True])
@pytest.mark.parametrize("shift", [0, 0.25, 0.5])
def test_p_value_matches_naive_implementation(dependent, shift):
    rng = np.random.default_rng(1)
    reference = generate_mixed_rows(rng, 400)
    window = generate_mixed_rows(rng, 40) + np.array([shift, 0, shift])
    if dependent:
        series = generate_autoregressive_rows(rng, 440)[:, 0] / 2
        reference[:, 0], window[:, 0] = series[:400], series[400:] + 4 * shift
    # The same random subsets: 20 of the 150 calibration blocks and 20 window blocks.
    subsets = None if dependent else draw_subsets(170, 20, 999, seed=0)
    (p_value,), _ = Resampler(reference, 40, 0.01, dependent=dependent).test_windows(window)
    assert p_value == pytest.approx(compute_naive_p_value(reference, window, subsets))


def test_subsets_are_uniform_and_have_no_duplicates():
    subsets = draw_subsets(10, 3, 20_000, seed=0)
    assert (np.diff(np.sort(subsets), axis=1) > 0).all()
    np.testing.assert_allclose(np.bincount(subsets.ravel()) / len(subsets), 0.3, atol=0.015)


def test_early_stopping_does_not_change_decisions():
    rng = np.random.default_rng(2)
    resampler = Resampler(generate_mixed_rows(rng, 1000), 50, 0.05)
    feed = generate_mixed_rows(rng, 10_000) + np.array([0.3, 0, 0])
    expected = resampler.test_windows(feed)[0] <= 0.05
    assert 0.1 < expected.mean() < 0.9
    np.testing.assert_array_equal(resampler.test_windows(feed, 0.05)[0] <= 0.05, expected)
