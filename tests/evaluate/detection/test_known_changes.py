import pytest

import streamgauge as sg


@pytest.mark.parametrize("changes", [[7, 5], [5, 5], [10], [(2, 6), 5], [(5, 11)]])
def test_invalid_change_rows_are_rejected(changes):
    with pytest.raises(sg.InputError, match=r"strictly increasing.* feed \(10\)"):
        sg.KnownChanges([0.0] * 10, changes)


@pytest.mark.parametrize("changes", [[(5, 3)], [(1, 2, 3)], ["5"], [2.5], [-1], 5])
def test_malformed_changes_are_rejected(changes):
    with pytest.raises(sg.InputError, match="must be a"):
        sg.KnownChanges([0.0] * 10, changes)


def test_gradual_changes_may_be_adjacent_and_reach_the_end():
    assert sg.KnownChanges([0.0] * 10, [(2, 5), (5, 10)]).changes == (2, 5)
