"""No change becomes part of a new reference without an event."""

import numpy as np
import pandas as pd
import pytest

from streamgauge.drift import Monitor
from tests.drift.monitor import feeds
from tests.drift.monitor.feeds import detect_events, generate_gaussian, iterate_generators

pytestmark = pytest.mark.filterwarnings("ignore::streamgauge.drift.ShortReferenceWarning")


@pytest.mark.parametrize("name", feeds.SECOND_CHANGES)
def test_second_change_is_reported(name):
    results = [feeds.is_second_change_reported(rng, name) for rng in iterate_generators(8)]
    assert sum(results) >= 7


@pytest.mark.parametrize("name", ["Gaussian", "heavy-tailed", "tied", "AR(1) 0.9"])
def test_one_step_raises_no_second_event(name):
    datasets = (feeds.STATIONARY_FEEDS[name](rng)[:5000] for rng in iterate_generators(10))
    assert feeds.count_events(feeds.add_step(X, 2500, 5) for X in datasets) <= 11


def test_second_change_of_a_category_is_reported():
    rng = np.random.default_rng(0)
    phases = [(2300, [0.6, 0.3, 0.1]), (250, [0.1, 0.3, 0.6]), (1000, [0.1, 0.7, 0.2])]
    values = np.concatenate([rng.choice(list("abc"), count, p=p) for count, p in phases])
    _, second = detect_events(pd.DataFrame({"color": values}))
    assert (second.kind, second.onset) == ("category", pytest.approx(550, abs=20))


def test_second_change_of_the_missing_rate_is_reported():
    X = generate_gaussian(rng := np.random.default_rng(0), 2, 3500)
    X[rng.random(3500) < np.repeat([0, 0.2, 0.7], [2300, 250, 950]), 0] = np.nan
    first, second = detect_events(X)
    assert (first.kind, second.kind) == ("missing", "missing")
    assert second.changes[0].after == pytest.approx(0.7, abs=0.15)


def test_second_change_of_a_correlation_is_reported():
    X = generate_gaussian(np.random.default_rng(0), 2, 3500)
    weights = np.repeat([0, 0.9, -0.9], [2300, 250, 950])
    X[:, 1] = weights * X[:, 0] + np.sqrt(1 - weights**2) * X[:, 1]
    assert [np.sign(event.changes[0].after) for event in detect_events(X)] == [1, -1]


def test_late_return_to_the_reference_is_not_relearned():
    X = generate_gaussian(np.random.default_rng(0), 1, 4000)
    X[2300:2720] += 1.5
    monitor = Monitor().fit(X[:2000])
    assert len(monitor.update_many(X[2000:])) == 1
    assert [resolution.reason for resolution in monitor.pop_resolutions()] == ["recovered"]


@pytest.mark.parametrize("reference_rows", [2000, 6000])
@pytest.mark.parametrize(("fraction", "value_count"), [(1, 1), (0.5, 1), (1, 5)])
def test_collapse_of_many_categories_is_reported(reference_rows, fraction, value_count):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=reference_rows + 1500)})
    postcodes = pd.Series([f"P{code}" for code in rng.integers(5000, size=len(frame))])
    is_replaced = (frame.index >= reference_rows + 1000) & (rng.random(len(frame)) < fraction)
    replacements = [f"UNKNOWN {code}" for code in rng.integers(value_count, size=len(frame))]
    frame["postcode"] = postcodes.mask(is_replaced, pd.Series(replacements))
    event = detect_events(frame, reference_rows)[0]
    assert event.columns == ("postcode",)
    assert 1000 < event.row < 1200
    assert event.changes[0].after > event.changes[0].before + 0.15
