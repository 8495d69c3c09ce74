"""The error rates and the power of a race, in small simulations."""

import numpy as np
import pytest

import streamgauge as sg
from tests.evaluate.race.loss_generators import (
    ALTERNATIVE_CASES,
    NULL_CASES,
    generate_gaussian,
    generate_reversal,
)

ROW_COUNT = 10_000


def create_race():
    return sg.Race(["a", "b"])


@pytest.mark.parametrize("case", NULL_CASES)
def test_type_one_error_rate_is_at_most_alpha(case):
    rng = np.random.default_rng(10)
    runs = (create_race().watch(NULL_CASES[case](rng, ROW_COUNT)) for _ in range(200))
    assert np.mean([bool(leaders.any()) for leaders in runs]) <= 0.05


@pytest.mark.parametrize("case", list(ALTERNATIVE_CASES)[:3])
def test_true_difference_is_detected(case):
    rng = np.random.default_rng(11)
    samples = (ALTERNATIVE_CASES[case](rng, ROW_COUNT) for _ in range(100))
    is_leader = np.array([create_race().watch(losses) == "a" for losses in samples])
    assert is_leader.any(axis=1).mean() >= 0.9
    assert is_leader[:, :6000].any(axis=1).mean() > 0.5


@pytest.mark.parametrize("scale", [1e-300, 1e-9, 1e9, 1e300])
def test_decisions_are_scale_invariant(scale):
    losses = generate_gaussian(np.random.default_rng(1), 3000) * [1, 1.4]
    expected = create_race().watch(losses).tolist()
    assert create_race().watch(losses * scale).tolist() == expected
    assert expected[-1] == "a"


def test_usually_better_learner_with_higher_mean_loss_is_not_the_leader():
    losses = generate_gaussian(np.random.default_rng(2), ROW_COUNT) * [0.5, 1]
    losses[50::100, 0] = 100
    race = create_race()
    assert not race.watch(losses).any()
    [pair] = race.standing().duels
    assert (pair.usually_better, pair.withheld) == ("a", "raw mean disagrees")
    assert race.contenders == ["a", "b"]
    assert race.leader_now is None


def test_lead_of_slowly_varying_size_is_detected():
    losses = generate_gaussian(np.random.default_rng(3), ROW_COUNT, correlation=1.0)
    losses[:, 1] += 1.2 + np.sin(np.arange(ROW_COUNT) / 100)
    assert create_race().update_many(losses).leader == "a"


def test_reversal_withdraws_the_leader_and_changes_leader_now():
    losses = generate_reversal(np.random.default_rng(4), ROW_COUNT)
    race = create_race().update_many(losses[:5000])
    assert (race.leader, race.leader_now) == ("a", "a")
    standing = race.update_many(losses[5000:7000]).standing()
    assert (standing.leader, standing.leader_now) == (None, "b")
    assert standing.since >= 4500


def test_best_of_eight_is_always_a_contender_and_finally_the_only_one():
    losses = np.random.default_rng(5).normal(size=(ROW_COUNT, 8)) ** 2 * ([1] + [1.3] * 7)
    race = sg.Race(list("abcdefgh"))
    assert all("a" in race.update_many(batch).contenders for batch in np.split(losses, 100))
    assert (race.leader, race.contenders) == ("a", ["a"])
