import pytest
import river.drift

from streamgauge.drift import PageHinkley
from tests.drift.streams import generate_errors, get_event_rows


def run_naive_page_hinkley(values):
    """Return the alarm rows of the test, computed from the full cumulative sums."""
    alarm_rows, history, upward, downward = [], [], [0], [0]
    for row, value in enumerate(values):
        history.append(value)
        deviation = value - sum(history) / len(history)
        upward.append(upward[-1] + deviation - 0.005)
        downward.append(downward[-1] - deviation - 0.005)
        if len(history) >= 30 and max(upward[-1] - min(upward), downward[-1] - min(downward)) > 50:
            alarm_rows.append(row)
            history, upward, downward = [], [0], [0]
    return alarm_rows


@pytest.mark.kernel
@pytest.mark.parametrize("seed", range(2))
def test_matches_naive_implementation(seed):
    values = generate_errors(seed)
    expected = run_naive_page_hinkley(values.tolist())
    assert get_event_rows(PageHinkley().update_many(values)) == expected != []


def test_matches_river():
    values, peer = generate_errors(3), river.drift.PageHinkley(alpha=1)
    expected = [
        row for row, value in enumerate(values) if peer.update(value) or peer.drift_detected
    ]
    assert get_event_rows(PageHinkley().update_many(values)) == expected != []


def test_direction_excludes_opposite_changes():
    decrease = [1] * 500 + [0] * 500
    assert not PageHinkley(direction="up").update_many(decrease)
    assert PageHinkley(direction="down").update_many(decrease)
    assert not PageHinkley(direction="down").update_many(decrease[::-1])
    assert PageHinkley(direction="up").update_many(decrease[::-1])
