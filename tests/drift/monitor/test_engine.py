"""Seasonal cycles on a clock."""

import copy

import numpy as np
import pytest

import streamgauge as sg
from streamgauge.drift.monitor.engine import Engine
from streamgauge.drift.monitor.reference.seasonality import fit_seasonal_means
from streamgauge.drift.monitor.settings import Settings
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.schema import Schema
from tests.drift.monitor import feeds


def fit_engine(rows, ticks=None, period=None):
    settings = Settings(100_000, period, 0.1, True)
    return Engine(rows, [*range(rows.shape[1])], Schema(as_table(rows)), settings, ticks)


def generate_hourly_rows(rng, loss):
    """Return rows with a daily cycle and their ticks. The last rows also have half-day gaps."""
    ticks = np.flatnonzero(rng.random(7000) >= loss) + 450_000
    ticks = ticks[(ticks < 454_000) | (ticks % 500 >= 12)]
    cycle = 3 * np.sin(2 * np.pi * ticks / 24)[:, None] * [1, 0]
    return cycle + feeds.generate_gaussian(rng, 2, len(ticks)), ticks


@pytest.mark.parametrize("loss", [0, 0.3])
def test_lost_rows_do_not_shift_the_cycle(loss):
    for rng in feeds.iterate_generators(4):
        X, ticks = generate_hourly_rows(rng, loss)
        X[-300:, 0] += 1.5  # 0.6 standard deviations of the column
        engine = fit_engine(X[:2000], ticks[:2000])
        [event] = engine.add_rows(X[2000:], ticks[2000:])
        assert (engine.period, event.columns) == (24, (0,))
        assert 0 < event.row - (len(X) - 2300) < 100
        assert event.size == pytest.approx(1.5, abs=0.8)


def test_rows_batches_and_reloading_give_equal_events_with_ticks(tmp_path):
    X, ticks = generate_hourly_rows(np.random.default_rng(0), 0.2)
    X[2500:, 0] += 3
    X[5000:, 0] += 3
    engine, events = fit_engine(X[:2000], ticks[:2000], period=24), []
    expected = copy.deepcopy(engine).add_rows(X[2000:], ticks[2000:])
    for i in range(2000, len(X)):
        events += engine.add_row(X[i], ticks[i])
        if i % 1001 == 0:
            sg.save(engine, tmp_path / "engine.sg")
            engine = sg.load(tmp_path / "engine.sg")
    assert events == expected
    assert len(events) == 2


def test_seasonal_means_match_direct_leave_one_out_means():
    rng = np.random.default_rng(0)
    phases, present = rng.integers(5, size=200), rng.random((2, 200)) > 0.1
    series = rng.normal(size=(2, 200)) + [[1], [0]] * (phases - 2)
    means, held_out = fit_seasonal_means(series, present, phases, 5)
    assert means[:, 0] == pytest.approx(
        [series[0, present[0] & (phases == p)].mean() for p in range(5)]
    )
    for i in np.flatnonzero(present[0]):
        others = present[0] & (phases == phases[i]) & (np.arange(200) != i)
        assert held_out[i, 0] == pytest.approx(series[0, others].mean())
    assert not means[:, 1].any()
