"""Friedman's test against enumeration and SciPy."""

from itertools import permutations, product

import numpy as np
import pytest
from scipy import stats

import streamgauge as sg
from streamgauge.stats.inference import friedman


def enumerate_p_value(table):
    ranks = stats.rankdata(table, axis=1)
    statistics = [(np.sum(rows, axis=0) ** 2).sum() for rows in product(*map(permutations, ranks))]
    return np.mean(np.array(statistics) >= (ranks.sum(axis=0) ** 2).sum())


@pytest.mark.parametrize("shape", [(7, 2), (4, 3), (3, 4), (2, 5)])
@pytest.mark.parametrize("seed", range(3))
def test_p_value_is_exact_with_ties(shape, seed):
    table = np.random.default_rng(seed).integers(0, 4, shape) + np.arange(shape[1])
    assert sg.rank(table, "lower").friedman.p == pytest.approx(enumerate_p_value(table))


def test_exact_permutation_and_chi_square_p_values_agree(monkeypatch):
    table = np.random.default_rng(0).integers(0, 6, (60, 3))
    results = [sg.rank(table, "lower").friedman]
    for limit, value in (("_MAX_EXACT_DATASETS", {}), ("_MAX_PERMUTATION_TABLE_SIZE", 0)):
        monkeypatch.setattr(friedman, limit, value)
        results.append(sg.rank(table, "lower").friedman)
    assert [result.method for result in results] == ["exact", "permutation", "chi-square"]
    assert [result.p for result in results[1:]] == pytest.approx([results[0].p] * 2, abs=0.02)
    assert results[2].p == pytest.approx(stats.friedmanchisquare(*table.T).pvalue)


def test_unanimous_ranking_has_exact_p_value_and_infinite_f():
    verdict = sg.rank([[1, 2, 3, 4]] * 5, "lower")
    assert verdict.friedman.p == verdict.friedman.p_f == pytest.approx(24.0**-4)
    assert verdict.to_dict()["friedman"]["f"] is None


def test_permutation_p_value_at_its_floor_is_printed_as_upper_bound():
    noise = np.random.default_rng(0).normal(size=(20, 6))
    assert "(p <= 0.0001)" in str(sg.rank(noise + np.arange(6), "lower"))
    assert "(p = 0." in str(sg.rank(noise, "lower"))
