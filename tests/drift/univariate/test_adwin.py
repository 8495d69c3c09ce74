import copy
import math

import numpy as np
import pytest
import river.drift

from streamgauge.drift import ADWIN
from streamgauge.errors import InputError
from tests.drift.streams import generate_errors, get_event_rows


def run_naive_adwin(values, delta=0.002):
    """Return the alarm rows of ADWIN with buckets that store all their values."""
    alarm_rows, buckets = [], []
    for row, value in enumerate(values):
        buckets.append([value])
        for size in (2**power for power in range(20)):
            indices = [i for i, bucket in enumerate(buckets) if len(bucket) == size]
            if len(indices) <= 5:
                break
            buckets[indices[0]] += buckets.pop(indices[1])
        n = sum(map(len, buckets))
        if n % 32:
            continue
        window, log_term = np.concatenate(buckets), math.log(2 * math.log(n) / delta)
        for split in np.cumsum([len(bucket) for bucket in buckets]):
            if 5 <= split <= n - 5:
                inverse_m = 1 / (split - 4) + 1 / (n - split - 4)
                bound = math.sqrt(2 * inverse_m * window.var() * log_term)
                difference = abs(window[:split].mean() - window[split:].mean())
                if difference > bound + 2 / 3 * inverse_m * log_term:
                    alarm_rows.append(row)
                    buckets = []
                    break
    return alarm_rows


@pytest.mark.kernel
@pytest.mark.parametrize("seed", range(2))
def test_matches_naive_implementation(seed):
    values = generate_errors(seed)
    assert get_event_rows(ADWIN().update_many(values)) == run_naive_adwin(values.tolist()) != []


def test_matches_river():
    values, peer = generate_errors(3), river.drift.ADWIN()
    expected = [
        row for row, value in enumerate(values) if peer.update(value) or peer.drift_detected
    ]
    assert get_event_rows(ADWIN().update_many(values)) == expected != []


def test_is_invariant_to_a_large_offset():
    values = generate_errors(5)
    expected = get_event_rows(ADWIN().update_many(values))
    assert get_event_rows(ADWIN().update_many(values + 1e9)) == expected != []


@pytest.mark.parametrize("clock", [1, 32, 300])
def test_buffered_values_survive_copies_and_batch_calls(clock):
    random = np.random.default_rng(clock)
    values = np.repeat([0.1, 0.8, 0.3], 1000) + random.normal(scale=0.05, size=3000)
    values[random.random(3000) < 0.1] = np.nan
    detector, events = ADWIN(clock=clock), []
    for index, part in enumerate(np.split(values, np.sort(random.integers(3000, size=30)))):
        if index % 3 == 1:
            events += detector.update_many(part)
        else:
            events += filter(None, map(detector.update, part.tolist()))
        if index % 3 == 2:
            detector = copy.deepcopy(detector)
    assert detector.rows == 3000
    assert len(events) >= 2
    assert events == ADWIN(clock=clock).update_many(values)


@pytest.mark.parametrize("clock", [1, 7])
def test_an_invalid_value_leaves_the_buffer_unchanged(clock):
    values, detector, events = [0.0] * 100 + [None] + [1.0] * 30, ADWIN(clock=clock), []
    for row, value in enumerate(values):
        with pytest.raises(InputError, match="single number"):
            detector.update("high")
        assert detector.rows == row
        events += filter(None, [detector.update(value)])
    assert events == ADWIN(clock=clock).update_many(values) != []
