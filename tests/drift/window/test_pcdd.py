import numpy as np
import pytest

import streamgauge as sg
from streamgauge.drift import PCDD


@pytest.mark.parametrize(("shifted_count", "expected_member"), [(3, 0), (4, None)])
def test_attribute_threshold_requires_seven_of_ten_columns(shifted_count, expected_member):
    training = np.random.default_rng(2).normal(size=(1000, 10))
    window = training[:500] + 5 * (np.arange(10) < shifted_count)
    match = PCDD(record_threshold=0).fit(training).match(window)
    assert (match.member, sorted(match.columns[0])) == (expected_member, [*range(shifted_count)])


def test_each_change_of_member_raises_an_event():
    rng = np.random.default_rng(3)
    low, high = rng.normal(0, 1, (500, 10)), rng.normal(3, 1, (500, 10))
    pcdd = PCDD().add(low).add(high).add(high)
    assert pcdd.match(high[:50]).member == 1  # a tie selects the lowest index
    events = pcdd.update_many(np.vstack([low[:100], high[:100], low[:100] - 9, low[:50]]))
    assert [(e.onset, len(e.columns)) for e in events] == [(100, 10), (200, 10), (300, 0)]


@pytest.mark.parametrize(("attributes_first", "expected_member"), [(False, 1), (True, 0)])
def test_attributes_first_ranks_by_similar_columns(attributes_first, expected_member):
    training = np.random.default_rng(4).normal(size=(1000, 10))
    high_variance = training * np.r_[5, np.ones(9)]  # a larger variance passes more t-tests
    pcdd = PCDD(attributes_first=attributes_first).fit(training).add(high_variance)
    assert pcdd.match(training).member == expected_member


def test_documented_failure_modes():
    rng = np.random.default_rng(5)
    reference, feed = rng.normal(size=(2, 2000, 20))
    assert PCDD().fit(reference).update_many(feed + 5 * (np.arange(20) == 0)) == []
    correlated = rng.normal(size=(2000, 10)) + 2 * rng.normal(size=(2000, 1))
    assert PCDD().fit(correlated).match(correlated[:200]).member is None


def test_categorical_or_single_column_is_rejected():
    with pytest.raises(sg.InputError, match="categorical columns 'site'"):
        PCDD().fit({"site": ["a", "b"], "x": [1, 2], "z": [3, 4]})
    with pytest.raises(sg.InputError, match="at least two finite values"):
        PCDD().fit(np.ones((100, 1)))
