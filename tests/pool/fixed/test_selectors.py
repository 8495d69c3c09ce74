import numpy as np
import pytest
from scipy.signal import lfilter

import streamgauge as sg
from streamgauge.pool import RankSelector

MEANS = np.array([[0, 0, 0, 0], [2, 2, 0, 0], [0, 2, 2, 0]])


def create_selector(member_means):
    rng, selector = np.random.default_rng(0), RankSelector(200)
    for mean in member_means:
        selector.add(rng.normal(mean, 1, (4000, 4)))
    return selector


@pytest.fixture(scope="module")
def selector():
    return create_selector(MEANS)


def sample_choices(selector, means):
    rng = np.random.default_rng(1)
    return [selector.choose(rng.normal(means, 1, (200, 4)), active=0) for _ in range(100)]


def test_known_window_selects_its_member(selector):
    choices = sample_choices(selector, MEANS[2])
    assert {choice.member for choice in choices} == {2}
    assert sum(choice.verdict == "known" for choice in choices) >= 95


def test_mixture_weights_are_estimated(selector):
    choices = sample_choices(selector, MEANS[np.repeat([1, 2], [150, 50])])
    weights = [choice.weights for choice in choices if choice.verdict == "mixture"]
    assert len(weights) >= 95
    assert np.mean(weights, axis=0) == pytest.approx([0, 0.75, 0.25], abs=0.03)


def test_novel_window_reports_its_column(selector):
    choices = sample_choices(selector, [0, 0, 0, 1])
    assert {(choice.verdict, choice.columns[0]) for choice in choices} == {("novel", 3)}


def test_single_member_never_gives_a_mixture():
    choices = sample_choices(create_selector(MEANS[:1]), 0.12)
    assert {choice.verdict for choice in choices} == {"known", "novel"}


def test_member_can_be_added_after_use():
    selector, rows = create_selector(MEANS), np.random.default_rng(2).normal(-3, 1, (1200, 4))
    assert selector.choose(rows[:200]).verdict == "novel"
    assert selector.add(rows[200:]) == 3
    choice = selector.choose(rows[:200])
    assert (choice.member, choice.verdict, len(selector)) == (3, "known", 4)


def test_invalid_input_is_rejected(selector):
    with pytest.raises(sg.InputError, match=r"shape \(200, 4\), got \(200, 3\)"):
        selector.choose(np.zeros((200, 3)))
    with pytest.raises(sg.InputError, match="no members"):
        RankSelector().choose(np.zeros((200, 3)))


def test_summed_log_likelihoods_identify_the_member(selector):
    rng = np.random.default_rng(3)
    totals = [
        selector.compute_log_likelihoods(rng.normal(mean, 1, (50, 4))).sum(axis=0) for mean in MEANS
    ]
    assert np.argmax(totals, axis=1).tolist() == [0, 1, 2]


def test_autocorrelated_window_with_a_switch_is_a_mixture():
    rng, selector = np.random.default_rng(4), RankSelector(200)

    def generate_rows(row_count):
        return lfilter([0.6], [1, -0.8], rng.normal(size=(row_count + 50, 4)), axis=0)[50:]

    selector.add(generate_rows(30_000))
    selector.add(generate_rows(30_000) + 3)
    step = np.repeat([[0], [3]], 100, axis=0)
    verdicts = [selector.choose(generate_rows(200) + step, 0).verdict for _ in range(100)]
    assert verdicts.count("mixture") >= 90
