"""The signed-rank test against enumeration, and its approximation against the exact p-value."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from streamgauge.stats.inference import signed_rank
from streamgauge.stats.inference.signed_rank import run_signed_rank_tests


def enumerate_p_value(differences):
    nonzero = np.array([d for d in differences if d], dtype=float)
    ranks = stats.rankdata(np.abs(nonzero))
    sums = np.array([ranks @ signs for signs in product((-1, 1), repeat=len(nonzero))])
    return np.mean(np.abs(sums) >= abs(ranks @ np.sign(nonzero)))


@given(st.lists(st.sampled_from([*range(-4, 5), np.inf, -np.inf]), min_size=2, max_size=10))
def test_p_value_is_exact_with_ties_zeros_and_infinities(differences):
    row = np.array([differences], dtype=float)
    expected = pytest.approx(enumerate_p_value(differences))
    assert run_signed_rank_tests(row, 0.0).p[0] == expected
    assert run_signed_rank_tests(row, np.zeros_like(row)).p[0] == expected


@pytest.mark.parametrize("decimals", [9, 1, 0])
@pytest.mark.parametrize("shift", [0, 0.02, 0.15, 0.4, 1])
def test_saddlepoint_approximation_is_close_to_exact(monkeypatch, decimals, shift):
    rows = np.random.default_rng(0).normal(shift, 1, (4, 360)).round(decimals)
    approximate = run_signed_rank_tests(rows, 1e-12).p
    monkeypatch.setattr(signed_rank, "MAX_EXACT_SIZE", 1_000)
    exact = run_signed_rank_tests(rows, 1e-12).p
    assert not np.array_equal(approximate, exact)
    tolerance = 0.002
    if decimals == 0:
        # With few distinct values the exact distribution is irregular, especially in the far tail.
        tolerance = 0.05 if exact.min() > 1e-6 else 0.5
    assert approximate == pytest.approx(exact, rel=tolerance, abs=0)


@pytest.mark.parametrize("row", [np.arange(1.0, 301), np.ones(300), np.ones(5_000)])
def test_saddlepoint_approximation_when_all_differences_are_positive(row):
    expected = max(2.0 ** (1 - len(row)), 5e-324)
    assert run_signed_rank_tests(row[None], 0.0).p[0] == pytest.approx(expected, rel=0.2, abs=0)
