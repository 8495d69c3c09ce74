"""Estimation of a change's first row."""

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


def test_onset_of_a_large_step_is_exact():
    """The clipped innovation gives 33 exact onsets."""
    datasets = (add_step(generate_gaussian(rng, 1, 600), 563, 6) for rng in iterate_generators(40))
    assert sum(event.onset == 63 for X in datasets for event in detect_events(X, 500)) >= 38


def test_seasonal_onset_is_estimated_against_the_same_phase():
    """The mean error is 6 rows if the cycle is not subtracted."""
    errors = []
    for rng in iterate_generators(15):
        X = feeds.generate_cycle(rng, 24)[:3400, :1] + 0.3 * generate_gaussian(rng, 1, 3400)
        errors.append(abs(detect_events(add_step(X, 3000, 3), period=24)[0].onset - 1000))
    assert np.mean(errors) < 1
