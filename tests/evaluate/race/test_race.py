"""The interface of `Race`: input formats, validation and persistence."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamgauge as sg

NAMES = ["champion", "challenger"]
LOSSES = np.random.default_rng(0).normal(size=(1500, 2)) ** 2 * [2, 1]


def run_race(losses):
    return sg.Race(NAMES).update_many(losses).to_dict()


@given(st.lists(st.integers(0, 1500), max_size=6))
def test_result_is_independent_of_batch_boundaries(boundaries):
    race = sg.Race(NAMES, warm_up=70)
    for batch in np.split(LOSSES, sorted(boundaries)):
        race.update_many(batch)
    assert race.to_dict() == run_race(LOSSES[70:])


@pytest.mark.kernel
def test_update_matches_watch_across_save_and_load(tmp_path):
    race, leaders = sg.Race(NAMES), []
    for index, row in enumerate(LOSSES):
        leaders.append(race.update(row).leader)
        if index == 777:
            sg.save(race, tmp_path / "race.sg")
            race = sg.load(tmp_path / "race.sg")
    assert leaders == sg.Race(NAMES).watch(LOSSES).tolist()
    assert race.to_dict() == run_race(LOSSES)
    assert (leaders[0], leaders[-1]) == (None, "challenger")


def test_validation_accepts_reachable_states(tmp_path):
    losses = np.random.default_rng(1).standard_cauchy((4200, 3)) ** 2
    losses[:300, 2] = losses[:300, 1]
    losses[5::211, 0], losses[400::97, 1], losses[2000:, 2] = np.inf, np.nan, 1e308
    # Each batch or snapshot merge happens at a power of two, and a restart every 250 rows.
    boundaries = {2**power + offset for power in range(13) for offset in (-1, 0, 1)}
    race, uninterrupted = (sg.Race([1, "b", ("c",)], warm_up=3) for _ in range(2))
    for batch in np.split(losses, sorted(3 + row for row in {-3, -1, 249, 250, *boundaries})):
        sg.save(race.update_many(batch), tmp_path / "race.sg")
        race = sg.load(tmp_path / "race.sg")
    np.testing.assert_equal(race.to_dict(), uninterrupted.update_many(losses).to_dict())


@pytest.mark.parametrize(
    ("array_name", "index", "value", "message"),
    [
        ("counters", 0, 100_000, "batch length"),
        ("counters", 0, -1, "counters"),
        ("counters", 2, 1, "batch length"),
        ("counters", 3, 1, "snapshot interval"),
        ("pair_indices", (0, 1), 2, "pair_indices"),
        ("restart_numbers", 0, 7, "restart_numbers"),
        ("pair_sums", (0, 1), np.nan, "squared scores"),
    ],
)
def test_load_rejects_invalid_statistics(tmp_path, array_name, index, value, message):
    race = sg.Race(NAMES).update_many(LOSSES)
    getattr(race._statistics, array_name)[index] = value
    sg.save(race, tmp_path / "race.sg")
    with pytest.raises(sg.InputError, match=message):
        sg.load(tmp_path / "race.sg")


@pytest.mark.parametrize(
    ("attribute", "value"), [("names", [*NAMES, "third"]), ("alpha", 0.0), ("warm_up", -1)]
)
def test_load_rejects_invalid_parameters(tmp_path, attribute, value):
    race = sg.Race(NAMES)
    setattr(race, attribute, value)
    sg.save(race, tmp_path / "race.sg")
    with pytest.raises(sg.InputError, match=attribute):
        sg.load(tmp_path / "race.sg")


def test_labeled_losses_are_selected_by_name():
    frame = pd.DataFrame(LOSSES, columns=NAMES)[NAMES[::-1]].assign(note="x")
    labeled = frame, pl.from_pandas(frame), frame.to_dict("list"), frame.to_dict("records")
    for losses in (*labeled, pd.DataFrame(LOSSES), LOSSES.tolist(), np.asfortranarray(LOSSES)):
        assert run_race(losses) == run_race(LOSSES)
    for row in (frame.iloc[0], frame.iloc[0].to_dict(), pd.Series(LOSSES[0])):
        assert sg.Race(NAMES).update(row).to_dict() == run_race(LOSSES[:1])


def test_result_is_independent_of_learner_order():
    swapped = sg.Race(NAMES[::-1]).update_many(LOSSES[:, ::-1]).to_dict()
    for key in ("leader", "contenders", "leader_now", "since", "mean_losses"):
        assert swapped[key] == run_race(LOSSES)[key]


def test_row_with_a_missing_loss_is_skipped_for_all_learners():
    losses = [[None, 5.0], [1.0, np.nan], [pd.NA, 1], *LOSSES.tolist()]
    assert run_race(losses) == run_race(LOSSES) | {"skipped": 3}


def test_infinite_loss_is_the_worst_loss():
    losses = LOSSES.copy()
    losses[700, 1] = np.inf
    assert run_race(losses)["leader"] is None
    losses[300:, 1] = np.inf
    assert run_race(losses)["leader_now"] == "champion"
    assert run_race(np.full((500, 2), np.inf))["leader"] is None


def test_identical_losses_are_undecided():
    assert run_race(LOSSES[:, [0, 0]])["contenders"] == NAMES


def test_constant_difference_gives_a_leader():
    assert run_race(np.tile([0.0, 1.0], (500, 1)))["leader"] == "champion"


def test_rounding_error_is_a_tie():
    losses = np.random.default_rng(0).normal(size=5000) ** 2
    assert run_race(np.c_[losses, losses * (1 + 1e-15)])["leader"] is None


def test_memory_is_constant():
    short, long = (sg.Race(NAMES).update_many(np.tile(LOSSES, (n, 1))) for n in (1, 99))
    assert len(pickle.dumps(short)) == len(pickle.dumps(long))


@pytest.mark.parametrize(
    "losses",
    [
        np.ones((5, 3)),
        np.ones(2),
        [["a", "b"]],
        [[1, 2], [3]],
        [[1, 2], [-np.inf, 1]],
        {"x": [1]},
        3,
    ],
    ids=repr,
)
@pytest.mark.parametrize("method", ["update_many", "watch"])
def test_invalid_losses_are_rejected_without_side_effects(losses, method):
    race = sg.Race(NAMES).update_many(LOSSES)
    with pytest.raises(sg.InputError):
        getattr(race, method)(losses)
    assert race.to_dict() == run_race(LOSSES)


@pytest.mark.parametrize("arguments", [(["a"],), ("ab",), (["a", "a"],), (range(65),), (NAMES, 1)])
def test_invalid_parameters_are_rejected(arguments):
    with pytest.raises(sg.InputError):
        sg.Race(*arguments)


def test_empty_race_has_a_report():
    assert "Undecided after 0 rows" in sg.Race(NAMES).report().render_html()


def test_concurrent_calls_score_every_row_once():
    race = sg.Race(NAMES, warm_up=100)

    def add_rows(losses):
        for row in losses.tolist():
            race.update(row).contenders  # noqa: B018

    switch_interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as executor:
            race.update_many(LOSSES[:100])
            list(executor.map(add_rows, np.split(LOSSES[100:], 4)))
    finally:
        sys.setswitchinterval(switch_interval)
    assert race.rows == 1400
    assert race._statistics.loss_sums == pytest.approx(LOSSES[100:].sum(axis=0))
