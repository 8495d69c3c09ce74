"""Detection of the seasonal period."""

import numpy as np
import pytest

from streamgauge.drift.monitor.reference.period import find_period
from tests.drift.monitor.feeds import generate_ar1


@pytest.mark.parametrize("period", [7, 24, 168, 365])
def test_period_is_found_despite_a_stronger_harmonic(period):
    phase = 2 * np.pi * np.arange(5000) / period
    noise = 0.3 * np.random.default_rng(5).normal(size=5000)
    series = 0.7 * np.sin(phase) + np.sin(2 * phase) + noise
    assert find_period(series[None, :]) == pytest.approx(period, rel=0.01)


def test_autocorrelated_noise_has_no_period():
    assert find_period(generate_ar1(np.random.default_rng(6), 0.9, 50, 2000).T) is None


def test_imprecise_weekly_period_is_rounded_to_days():
    rng = np.random.default_rng(0)
    hours = np.concatenate([np.arange(168) + rng.integers(24) for _ in range(40)])
    daily = hours % 24 - 11.5
    weekly = np.sin(2 * np.pi * np.arange(len(hours)) / 171) + np.repeat(rng.normal(size=60), 112)
    assert find_period(weekly[None]) != 168
    assert find_period(np.array([daily, weekly])) == 168
