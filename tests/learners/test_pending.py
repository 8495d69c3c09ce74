import numpy as np
import pytest

from streamgauge.learners.pending import (
    CAPACITY,
    RECALLED,
    add_entry,
    create_pending_outputs,
    recall_entry,
    take_recalled,
)

pytestmark = pytest.mark.kernel


def recall_index(pending, key):
    recall_entry(pending, key)
    return pending.counts[RECALLED] - 1


def count_matches(pending, keys, delay):
    """Serve ``keys``, recall each ``delay`` rows later, and return the number that are found."""
    indices, match_count = [], 0
    for position, key in enumerate(keys):
        indices.append(add_entry(pending, key))
        if position >= delay and (index := recall_index(pending, keys[position - delay])) >= 0:
            assert index == indices[position - delay]
            match_count += 1
    return match_count


@pytest.mark.parametrize("keys", [range(3000), [7] * 3000], ids=["distinct", "equal"])
@pytest.mark.parametrize("delay", [0, 200])
def test_every_row_is_matched_and_the_delay_is_measured(keys, delay):
    pending = create_pending_outputs(1, 1)
    assert count_matches(pending, keys, delay) == len(keys) - delay
    assert pending.delay[0] == delay


def test_labels_may_arrive_in_any_order_and_match_once():
    pending = create_pending_outputs(1, 1)
    for key in range(3):
        add_entry(pending, key)
    assert [recall_index(pending, key) for key in (2, 9, 0, 0, 1)] == [2, -1, 0, -1, 1]
    assert take_recalled(pending) == -1


def test_delay_longer_than_the_buffer_matches_a_sample():
    pending, delay = create_pending_outputs(1, 1), CAPACITY + 200
    assert count_matches(pending, range(2 * delay), delay) > 0.8 * CAPACITY
    assert pending.delay[0] == delay


def test_rows_without_labels_do_not_block_the_buffer():
    pending = create_pending_outputs(1, 1)
    for key in range(CAPACITY + 100):
        add_entry(pending, -1 - key)
    assert count_matches(pending, range(300), 10) > 250


def test_repeated_rows_without_labels_do_not_look_like_a_delay():
    pending, rng = create_pending_outputs(1, 1), np.random.default_rng(0)
    for key in rng.integers(30, size=1500).tolist():
        add_entry(pending, key)
        if rng.random() < 0.5:
            recall_entry(pending, key)
    assert pending.delay[0] < 0.5


def test_rows_that_are_never_served_stop_counting_as_dropped():
    pending = create_pending_outputs(1, 1)
    for key in range(CAPACITY + 3):
        add_entry(pending, key)
    recall_entry(pending, CAPACITY - 10)
    indices = [recall_index(pending, -1) for _ in range(30)]
    assert (indices[0], indices[-1]) == (-2, -1)
