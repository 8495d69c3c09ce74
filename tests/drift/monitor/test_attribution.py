"""Attribution of alarms to columns."""

import numpy as np
import pytest

from tests.drift.monitor import feeds
from tests.drift.monitor.feeds import (
    add_step,
    detect_events,
    generate_gaussian,
    iterate_generators,
)

pytestmark = pytest.mark.filterwarnings("ignore::streamgauge.drift.ShortReferenceWarning")


def test_residual_shift_is_attributed_to_the_sensor_that_moved():
    """Both residuals shift equally, so reporting each residual's column would report both."""
    datasets = (feeds.generate_redundant_sensors(rng, 3000) for rng in iterate_generators(8))
    columns = [event.columns for X in datasets for event in detect_events(add_step(X, 2500, 1.5))]
    assert columns.count((0,)) >= 7
    assert all(len(names) == 1 for names in columns)


def get_first_changes(X):
    return [
        (change.columns, change.kind) for change in detect_events(X, 500, min_size=0)[0].changes
    ]


def test_simultaneous_level_shifts_are_not_reported_as_a_correlation():
    for rng in iterate_generators(5):
        X = generate_gaussian(rng, 2, 700)
        X[600:] += 3
        assert sorted(get_first_changes(X)) == [((0,), "level"), ((1,), "level")]


@pytest.mark.parametrize("seed", [11, 17])
def test_noise_in_one_of_two_correlated_columns_is_attributed_to_it(seed):
    """With these seeds, the correlation score raises the alarm before the spread score does."""
    rng = np.random.default_rng(seed)
    X = 0.2**0.5 * generate_gaussian(rng, 2, 1100) + 0.8**0.5 * generate_gaussian(rng, 1, 1100)
    X[600:, 0] = 0.5 * X[600:, 0] + 1.2 * rng.normal(size=500)
    assert get_first_changes(X) == [((0,), "spread")]


def test_new_correlation_is_reported_without_its_side_effect_on_spread():
    X = generate_gaussian(np.random.default_rng(11), 2, 1100)
    X[600:, 0] += 0.8 * X[600:, 1]
    assert get_first_changes(X) == [((0, 1), "correlation")]
