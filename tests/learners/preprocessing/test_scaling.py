import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamgauge.learners import SGD
from streamgauge.learners.preprocessing.scaling import MEAN, STD


def compute_online_moments(column):
    moments = SGD().fit(column[:, None], np.zeros(len(column))).state_.moments
    return moments[MEAN, 0], moments[STD, 0]


def assert_moments_match_numpy(seed, row_count, offset):
    column = offset + np.random.default_rng(seed).uniform(size=row_count)
    column[9::11] = np.nan
    # After the first block of 32 rows, only complete blocks are merged.
    merged = column if row_count < 32 else column[: row_count - row_count % 32]
    mean, std = compute_online_moments(column)
    assert mean == pytest.approx(np.nanmean(merged), abs=1e-6)
    assert std == pytest.approx(np.nanstd(merged), rel=1e-5)


@pytest.mark.kernel
@pytest.mark.parametrize("row_count", [20, 100])
def test_moments_match_numpy(row_count):
    assert_moments_match_numpy(0, row_count, 1e9)


@given(seed=st.integers(0, 1000), row_count=st.integers(16, 500), offset=st.sampled_from([0, 1e9]))
def test_moments_match_numpy_for_any_row_count(seed, row_count, offset):
    assert_moments_match_numpy(seed, row_count, offset)


@pytest.mark.parametrize("row_index", [0, 1, 20, 700])
def test_outlier_barely_changes_the_moments(row_index):
    column = np.random.default_rng(0).normal(size=2000)
    column[row_index] = -1e15
    assert compute_online_moments(column) == pytest.approx((0, 1), abs=0.1)


def test_rare_indicator_is_not_clipped():
    column = (np.random.default_rng(1).random(64_000) < 0.005).astype(float)
    assert compute_online_moments(column)[1] == pytest.approx(column.std(), rel=0.02)


def test_level_shift_is_tracked_after_a_long_history():
    rng = np.random.default_rng(2)
    mean, std = compute_online_moments(np.r_[rng.normal(size=200_000), rng.normal(1e4, 1, 1000)])
    assert abs(1e4 - mean) < 2 * std


def test_constant_column_has_zero_standard_deviation():
    assert compute_online_moments(np.full(1000, 0.1)) == (0.1, 0)


def compute_naive_fences(column):
    values = np.sort(column[np.isfinite(column)])
    trimmed_count = max(1, len(values) // 8)
    kept = values[trimmed_count:-trimmed_count]
    if not len(kept) or kept[0] == kept[-1]:
        return -np.inf, np.inf
    return kept[0] - 5 * np.ptp(kept), kept[-1] + 5 * np.ptp(kept)


@pytest.mark.parametrize("row_count", [1, 3, 4, 15, 16, 24, 31, 32])
def test_first_block_is_clipped_to_the_fences_of_each_column(row_count):
    rng = np.random.default_rng(row_count)
    X = (rng.standard_cauchy((row_count, 30)) ** 3 * np.geomspace(0.01, 100, 30)).round()
    X[1:, ::3][rng.random((row_count - 1, 10)) < 0.4] = np.nan
    moments = SGD().fit(X, np.zeros(row_count)).state_.moments
    clipped = np.clip(X, *np.transpose([compute_naive_fences(column) for column in X.T]))
    np.testing.assert_allclose(moments[MEAN, :-1], np.nanmean(clipped, axis=0), atol=1e-9)
    np.testing.assert_allclose(moments[STD, :-1], np.nanstd(clipped, axis=0), atol=1e-9)
