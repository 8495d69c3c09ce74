"""Choice of a change's kind when several scores shift."""

import numpy as np
import pytest

from tests.drift.monitor.feeds import (
    add_step,
    detect_events,
    generate_ar1,
    generate_gaussian,
    iterate_generators,
)

pytestmark = pytest.mark.filterwarnings("ignore::streamgauge.drift.ShortReferenceWarning")


def test_large_step_in_an_autocorrelated_column_is_a_level_change():
    """The step also inflates the innovations, so the spread score can have the higher ratio."""
    for rng in iterate_generators(10, first_seed=0):
        X = add_step(generate_ar1(rng, 0.7, 1, 800), 600, 5)
        assert detect_events(X, 500)[0].kind == "level"


@pytest.mark.parametrize("seed", [11, 12])
def test_loss_of_high_values_is_a_missing_value_change(seed):
    """The loss also lowers the mean. With these seeds, the level score has the higher ratio."""
    rng = np.random.default_rng(seed)
    X = generate_gaussian(rng, 1, 900)
    X[rng.random(900) < 0.3] = np.nan
    X[600:][X[600:] > 0.3] = np.nan
    assert detect_events(X, 500, min_size=0)[0].kind == "missing"


@pytest.mark.parametrize("change_row", [3000, 3006, 3012, 3018])
def test_seasonal_step_size_does_not_depend_on_its_phase(change_row):
    cycle = 3 * np.sin(2 * np.pi * np.arange(3300) / 24)[:, None]
    X = cycle + 0.1 * generate_gaussian(np.random.default_rng(0), 1, 3300)
    [event] = detect_events(add_step(X, change_row, 8), period=24)
    assert event.size == pytest.approx(8, abs=0.2)


def test_shift_longer_than_the_history_is_measured_from_its_score():
    """The 4,096 rows of history alone would give the size a standard error of 0.016."""
    errors = []
    for rng in iterate_generators(6):
        X = add_step(generate_gaussian(rng, 1, 500_000), 200_000, 0.025)
        errors.append(
            detect_events(X, 200_000, false_alarm_every=10**7, min_size=0)[0].size - 0.025
        )
    assert np.median(np.abs(errors)) < 0.005
