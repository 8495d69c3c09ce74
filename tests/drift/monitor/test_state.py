"""Suspension and recovery of changed columns: one change must raise one event."""

import numpy as np
import pytest

from streamgauge.drift import Monitor
from tests.drift.monitor import feeds
from tests.drift.monitor.feeds import (
    add_step,
    count_events,
    detect_events,
    generate_gaussian,
    iterate_generators,
)

pytestmark = pytest.mark.filterwarnings("ignore::streamgauge.drift.ShortReferenceWarning")


def test_residual_of_a_changed_predictor_is_suspended():
    datasets = (feeds.generate_redundant_sensors(rng, 5000) for rng in iterate_generators(6))
    assert count_events((add_step(X, 2500, 4) for X in datasets), relearn=False) <= 8


def test_later_alarms_with_nearly_the_same_onset_are_merged():
    datasets = [generate_gaussian(rng, 12, 3000) for rng in iterate_generators(5)]
    for X in datasets:
        X[2500:] += np.geomspace(3, 0.9, 12)
    assert count_events(datasets, relearn=False) <= 3 * 5


def test_interval_between_rare_events_is_not_a_recovery():
    """There are 30 events if the recovery test uses the length of the alarm's window."""
    datasets = []
    for rng in iterate_generators(20):
        datasets.append(X := generate_gaussian(rng, 1, 9000))
        X[2500:, 0][rng.random(6500) < 0.01] = 1e6
    events = [event for X in datasets for event in detect_events(X, relearn=False)]
    assert sum(event.kind != "spike" for event in events) <= 26
    assert sum(event.kind == "spike" for event in events) <= 2 * 20


def test_smaller_but_significant_shift_is_not_a_recovery():
    for rng in iterate_generators(5):
        X = add_step(generate_gaussian(rng, 1, 6000), 2500, 0.6)
        X[2500:2600] += 4
        assert len(detect_events(X, relearn=False)) == 1


def test_undiminished_shift_near_min_size_is_not_a_recovery():
    for rng in iterate_generators(10):
        X = add_step(generate_gaussian(rng, 1, 12_000), 2500, 0.6)
        assert len(detect_events(X, relearn=False, min_size=0.5)) <= 1


def test_baseline_from_the_feed_survives_a_transient_change():
    """The short reference has a biased mean, which 4,000 rows of the feed have corrected."""
    X = generate_gaussian(np.random.default_rng(0), 1, 9000)
    X[:100] += 0.3 - X[:100].mean()
    X[4000:4040] += 4
    monitor = Monitor(relearn=2000).fit(X[:100])
    assert len(monitor.update_many(X[100:])) == 1
    assert (monitor.changed, monitor.relearned) == ((), False)


def test_growing_spread_just_after_a_step_is_not_a_second_step():
    for rng in iterate_generators(5, first_seed=0):
        X = generate_gaussian(rng, 1, 900)
        X[600:] = 100 + X[600:] * np.minimum(np.arange(1, 301), 40)[:, None]
        assert len(detect_events(X, 500, relearn=False)) == 1
