"""The two-sample tests against SciPy, and their input validation."""

import numpy as np
import pytest
from scipy import stats

import streamgauge as sg

TESTS = [sg.stats.paired_t, sg.stats.unpaired_t, sg.stats.wilcoxon]


@pytest.fixture
def samples():
    generator = np.random.default_rng(0)
    return generator.normal(1, 1, 15), generator.normal(0, 3, 15)


def test_t_tests_match_scipy(samples):
    a, b = samples
    for actual, reference in [
        (sg.stats.paired_t(a, b), stats.ttest_rel(a, b)),
        (sg.stats.unpaired_t(a, b[:9]), stats.ttest_ind(a, b[:9], equal_var=False)),
        (sg.stats.unpaired_t(a, b[:9], equal_variance=True), stats.ttest_ind(a, b[:9])),
    ]:
        expected = [reference.statistic, reference.df, reference.pvalue]
        assert [actual.t, actual.df, actual.p] == pytest.approx(expected)
        assert [actual.low, actual.high] == pytest.approx([*reference.confidence_interval()])


def test_wilcoxon_matches_scipy(samples):
    a, b = samples
    assert sg.stats.wilcoxon(a, b).p == pytest.approx(stats.wilcoxon(a, b).pvalue)
    actual = sg.stats.wilcoxon(a.round(), b.round())
    reference = stats.wilcoxon(a.round(), b.round(), method="approx")
    expected = [reference.statistic, reference.zstatistic, reference.pvalue]
    assert [actual.w, actual.z, actual.p_normal] == pytest.approx(expected)


@pytest.mark.parametrize("run_test", TESTS)
def test_floating_point_error_is_not_a_difference(run_test):
    assert run_test([0.1 + 0.2] * 9, [0.3] * 9).p == 1


@pytest.mark.parametrize("run_test", TESTS)
@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ([1, np.nan, 3], r"first\[1\] must be .*, not nan"),
        ([1], r"first must have shape .*, not \(1,\)"),
        ([[1, 2], [3, 4]], r"first must have shape .*, not \(2, 2\)"),
        (["a", "b", "c"], "first must be a sequence of numbers"),
    ],
)
def test_invalid_scores_are_rejected(run_test, scores, message):
    with pytest.raises(sg.InputError, match=message):
        run_test(scores, [1, 2, 3])


def test_paired_scores_must_have_equal_lengths():
    with pytest.raises(sg.InputError, match="same length, not 2 and 3"):
        sg.stats.paired_t([1, 2], [1, 2, 3])
