"""Each adjustment of the thresholds, on a feed where it prevents false alarms or delay."""

import numpy as np
import pandas as pd
import pytest

from streamgauge.drift import Monitor
from tests.drift.monitor import feeds
from tests.drift.monitor.feeds import (
    add_step,
    count_events,
    detect_events,
    generate_ar1,
    generate_gaussian,
    iterate_generators,
    measure_delays,
)

pytestmark = pytest.mark.filterwarnings("ignore::streamgauge.drift.ShortReferenceWarning")


def generate_episodes(rng):
    """Return a stationary column with a short excursion about every 1,000 rows."""
    X = generate_ar1(rng, 0.5, 1, 22_000)
    for start in range(300, 22_000, 1000):
        X[start + rng.integers(500) :][:30] += 3
    return X


def test_excursions_like_those_in_the_reference_raise_few_events():
    """Thresholds from the standard deviation alone, without the extremes, raise 106 events."""
    assert count_events(map(generate_episodes, iterate_generators(10)), 4000) <= 10


def test_discounting_the_extremes_shortens_the_delay():
    """The mean delay is 286 rows with an extreme_weight of 1."""
    datasets = (generate_episodes(rng)[:3500] for rng in iterate_generators(15))
    shifted = (add_step(X, 2500, 1.5 * X[:2000].std()) for X in datasets)
    assert np.mean(measure_delays(shifted, 2000, 2500)) < 255


def test_unwhitened_scores_shorten_the_delay_when_ar1_is_inadequate():
    """The mean delay is 93 rows without them."""
    datasets = (feeds.generate_noisy_ar1(rng, 3500) for rng in iterate_generators(10))
    assert np.mean(measure_delays((add_step(X, 2500, 4) for X in datasets), 2000, 2500)) < 88


def test_longer_preferred_windows_shorten_the_delay_in_autocorrelated_columns():
    """The mean delay is 1,183 rows with the default preferred length."""
    datasets = (generate_ar1(rng, 0.9, 1, 5000) for rng in iterate_generators(30))
    assert np.mean(measure_delays((add_step(X, 2500, 1) for X in datasets), 2000, 2500)) < 1020


def test_rare_categories_inherit_the_dependence_of_their_column():
    assert count_events(map(feeds.generate_category_runs, iterate_generators(8))) <= 2


def test_short_autocorrelated_reference_raises_few_events():
    """Requires inherited dependence, block lengths and the Student factor: else over 60 events."""
    assert count_events((generate_ar1(rng, 0.97) for rng in iterate_generators(8)), 500) <= 10


def test_long_memory_extrapolation_prevents_false_alarms():
    """With square-root scaling, 17 of the feeds raise an event."""
    datasets = (
        0.5 * generate_ar1(rng, 0.998, 1, 4000) + generate_gaussian(rng, 1, 4000)
        for rng in iterate_generators(40)
    )
    assert sum(bool(detect_events(X, 1000)) for X in datasets) <= 13


def test_new_categories_at_the_reference_rate_raise_no_event():
    assert count_events(map(feeds.generate_zipf_categories, iterate_generators(3))) == 0


def test_sustained_records_of_a_cyclic_column_are_reported(shared):
    """Demand rises 68% in the second year, which is less than within the reference."""
    frame = pd.read_csv(shared / "regression/bike_sharing_hourly.csv.gz")
    events = detect_events(frame[["temp", "hum", "windspeed", "cnt"]], 5213, period=168)
    assert [(event.columns, event.size > 0) for event in events] == [(("cnt",), True)]


def test_weak_memory_is_relearned_on_a_long_reference():
    """With 500 rows, each false alarm causes several more."""
    X = add_step(feeds.generate_weak_ar1(np.random.default_rng(0), 2200, 0.98, 0.2), 2100, 5)
    monitor = Monitor().fit(X[:2000])
    assert monitor.update_many(X[2000:])
    assert monitor.rows_to_learn > 1900


def test_fewer_outliers_than_in_the_reference_raise_no_event():
    X = generate_gaussian(np.random.default_rng(0), 1, 80_000)
    X[:40_000:600] = 1e6
    assert not detect_events(X, 40_000)
