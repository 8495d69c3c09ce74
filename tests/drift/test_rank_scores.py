import numpy as np
import pytest

import streamgauge as sg
from streamgauge.drift.rank_scores import RankScores
from tests.drift.naive_resampling import compute_naive_scores
from tests.drift.streams import generate_mixed_rows

pytestmark = pytest.mark.kernel


def test_scores_match_worked_example():
    scores = RankScores(np.arange(1.0, 33.0)[:, None]).sum_blocks(np.array([[17.0], [0.0]]))
    expected = [[0, -1.11803, 0, 1.125, 0], [-1.67792, 2.02971, -2.16885, 2.12683, 0]]
    np.testing.assert_allclose(scores, expected, atol=1e-5)


def test_scores_match_naive_implementation():
    rng = np.random.default_rng(0)
    training, rows = generate_mixed_rows(rng, 101), generate_mixed_rows(rng, 63)
    rows[0, 0], rows[1, 0] = np.inf, -np.inf
    expected = compute_naive_scores(training, rows)
    np.testing.assert_allclose(RankScores(training).sum_blocks(rows), expected, atol=1e-12)
    expected_sums = expected[:60].reshape(12, 5, -1).sum(axis=1)
    np.testing.assert_allclose(RankScores(training).sum_blocks(rows, 5), expected_sums, atol=1e-12)


def test_infrequent_categories_share_one_indicator():
    codes = np.r_[np.arange(20.0), np.arange(16.0)]
    scores = RankScores(np.c_[codes, codes], categorical=[0])
    features = scores.encode_rows(np.array([[3, 7], [17, 7], [99, 7], [np.nan, 7]]))
    indicators = [*np.eye(17)[[3, 16, 16]], np.full(17, np.nan)]
    np.testing.assert_array_equal(features, np.c_[np.full(4, 7), indicators])
    assert (scores.column_count, scores.feature_count) == (2, 18)


@pytest.mark.parametrize("column_count", [2, 4])
def test_wrong_column_count_is_rejected_before_the_kernel(column_count):
    with pytest.raises(sg.InputError, match=f"3 features, got {column_count}"):
        RankScores(np.zeros((40, 3))).sum_blocks(np.zeros((5, column_count)))
