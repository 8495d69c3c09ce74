import math

import pytest

from streamgauge.drift import DDM
from tests.drift.streams import generate_errors, get_event_rows


def run_naive_ddm(values):
    """Return the alarm rows of DDM, computed from the full history."""
    alarm_rows, history, estimates = [], [], []
    for row, value in enumerate(values):
        history.append(value)
        p = (sum(history) + 1) / (len(history) + 2)
        s = math.sqrt(p * (1 - p) / len(history))
        if len(history) >= 30:
            estimates.append((p + s, p, s))
            _, p_min, s_min = min(estimates)
            if p + s > p_min + 3 * s_min:
                alarm_rows.append(row)
                history, estimates = [], []
    return alarm_rows


@pytest.mark.kernel
@pytest.mark.parametrize("seed", range(2))
def test_matches_naive_implementation(seed):
    values = generate_errors(seed)
    assert get_event_rows(DDM().update_many(values)) == run_naive_ddm(values.tolist()) != []


def test_first_error_raises_no_alarm():
    assert DDM().update_many([0] * 500 + [1]) == []


def test_warning_precedes_the_alarm():
    detector = DDM()
    detector.update_many([0] * 500 + [1])
    while not detector.warning_detected:
        assert detector.update(1) is None
    assert detector.update_many([1] * 10)
