import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamgauge.evaluate.detection.scoring import score_alarms, score_timer

ROW_COUNT = 300
sorted_rows = st.sets(st.integers(0, ROW_COUNT - 1), max_size=12).map(sorted)


@given(sorted_rows, sorted_rows, st.integers(0, 60), st.integers(1, 100), st.sampled_from([0, 20]))
def test_scores_match_naive_implementation(alarms, starts, width, tolerance, label_delay):
    pairs = list(zip(starts, [*starts[1:], ROW_COUNT], strict=False))
    intervals = [(start, min(start + width, next_start)) for start, next_start in pairs]
    false_alarms, delays = set(alarms), []
    for (start, stop), (_, next_start) in zip(intervals, pairs, strict=True):
        deadline = min(stop + tolerance, next_start)
        matches = [alarm for alarm in alarms if start <= alarm - label_delay < deadline]
        delays += [alarm - start for alarm in matches[:1]]
        false_alarms -= {*matches[:1], *(a for a in matches if a - label_delay < stop)}
    result = score_alarms(alarms, intervals, ROW_COUNT, tolerance, label_delay)
    assert (result.found, result.misses) == (len(delays), len(starts) - len(delays))
    assert result.false_alarms == len(false_alarms)
    assert result.delay == pytest.approx(np.mean(delays) if delays else np.nan, nan_ok=True)


def test_rates_of_a_gradual_and_a_missed_change():
    result = score_alarms([50, 150, 180, 220], [(100, 200), (600, 600)], 1000, tolerance=40)
    assert (result.delay, result.penalized_delay, result.miss_rate) == (50, 45, 0.5)
    assert (result.false_alarms, result.rows_between_false_alarms) == (2, 450)


def test_timer_scores_do_not_depend_on_the_position_of_a_change():
    for row in (100, 2000, 3333):
        result = score_timer([(row, row)], 4000, tolerance=400)
        assert (result.found, result.false_alarms) == pytest.approx((0.1, 0.9))
        assert result.delay == pytest.approx(200, abs=10)
