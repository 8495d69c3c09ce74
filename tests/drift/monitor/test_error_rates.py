"""Quick versions of benchmarks/studies/monitor.py. The tolerances allow for the few seeds."""

import numpy as np
import pytest

from streamgauge.drift import Monitor
from tests.drift.monitor import feeds
from tests.drift.monitor.feeds import CHANGE_ROW, detect_events, iterate_generators


def test_gaussian_false_alarm_rate_is_calibrated():
    """The rate is about 0.6 of the budget, with a standard error of 0.05. Twice that fails."""
    event_count = sum(
        len(
            detect_events(
                feeds.generate_gaussian(rng, 5, 42_000), false_alarm_every=10_000, min_size=0
            )
        )
        for rng in iterate_generators(60)
    )
    allowed_count = 60 * 40_000 / 10_000
    assert 0.45 < event_count / allowed_count < 0.8


@pytest.mark.parametrize("name", [name for name in feeds.STATIONARY_FEEDS if name != "50 columns"])
def test_false_alarm_rate_is_near_the_budget_or_below(name):
    """The budget is one alarm per feed, so that 20 seeds suffice to estimate the rate."""
    datasets = map(feeds.STATIONARY_FEEDS[name], iterate_generators(20))
    assert sum(len(detect_events(X, false_alarm_every=5000)) for X in datasets) <= 1.5 * 20


@pytest.mark.parametrize(
    ("name", "max_delay"),
    [
        ("+0.5 sd", 220),  # these 20 seeds are slow: the median of 100 is 147
        ("+2 sd, AR(1) 0.9", 200),
        ("correlation 0 to 0.6", 200),
        ("spread x1.5", 200),
    ],
)
def test_changes_are_detected_and_attributed(name, max_delay):
    delays, correct_count = [], 0
    for rng in iterate_generators(20):
        X, columns = feeds.generate_change(rng, *feeds.CHANGES[name])
        event = next(event for event in detect_events(X) if event.row >= CHANGE_ROW)
        delays.append(event.row - CHANGE_ROW)
        correct_count += set(event.columns) == columns
    assert np.median(delays) <= max_delay
    assert correct_count >= 19


@pytest.mark.parametrize("is_period_given", [False, True])
@pytest.mark.parametrize("name", ["Elec2", "bike sharing"])
def test_shuffled_weeks_meet_the_budget_and_a_step_is_detected(shared, name, is_period_given):
    alarm_count = row_count = detection_count = 0
    for i, rng in enumerate(iterate_generators(10)):
        reference, feed, week = feeds.shuffle_blocks(rng, shared, name)
        monitor = Monitor(20_000, week if is_period_given else None)
        alarm_count += len(monitor.fit(reference).update_many(feed))
        row_count += len(feed)
        feed[week:, i % 5] += 3 * reference[:, i % 5].std()
        events = monitor.fit(reference).update_many(feed[: 3 * week])
        detection_count += any(event.row >= week and i % 5 in event.columns for event in events)
    assert alarm_count <= 2 * row_count / 20_000
    assert detection_count >= 9
