"""Composition of concepts into streams."""

import math

import numpy as np
import pytest
from river.datasets import synth
from scipy.stats import ks_2samp

from streamgauge import InputError
from streamgauge.data import (
    LED,
    SEA,
    STAGGER,
    Agrawal,
    Friedman,
    Hyperplane,
    RandomRBF,
    Sine,
    generate_stream,
)

OPPOSITE_CONCEPTS = [Sine(1), Sine(2)]


def find_reversed_rows(stream):
    """Return whether each row was drawn from ``Sine(2)`` rather than ``Sine(1)``."""
    X, y = stream.load()
    return y != (X.values[:, 0] < np.sin(X.values[:, 1]))


def test_abrupt_changes_are_at_the_declared_rows():
    stream = generate_stream(OPPOSITE_CONCEPTS, 100, positions=[1, 40, 99], cycles=2)
    assert stream.change_intervals == ((1, 1), (40, 40), (99, 99))
    assert tuple(np.flatnonzero(np.diff(find_reversed_rows(stream))) + 1) == stream.change_points


def test_gradual_change_is_linear_within_its_interval():
    stream = generate_stream(OPPOSITE_CONCEPTS, 60_000, positions=[10_000], width=40_000)
    assert stream.change_intervals == ((10_000, 50_000),)
    rates = find_reversed_rows(stream).reshape(6, -1).mean(axis=1)
    assert (rates[0], rates[-1]) == (0, 1)
    assert rates[1:-1] == pytest.approx([1 / 8, 3 / 8, 5 / 8, 7 / 8], abs=0.015)


def test_sigmoid_matches_river():
    peer = synth.ConceptDriftStream(synth.Sine(0, 0), synth.Sine(1, 1), 20_000, 5_000, seed=2)
    expected = np.array([y != (x[0] < math.sin(x[1])) for x, y in peer.take(40_000)])
    stream = generate_stream(
        OPPOSITE_CONCEPTS, 40_000, positions=[10_000], width=20_000, transition="sigmoid"
    )
    rates = find_reversed_rows(stream).reshape(16, -1).mean(axis=1)
    assert rates == pytest.approx(expected.reshape(16, -1).mean(axis=1), abs=0.04)


def test_repeated_concept_is_not_a_change():
    stream = generate_stream([SEA(1), SEA(2), SEA(1)], 600, width=[1, 2, 3, 4, 5], cycles=2)
    assert stream.change_intervals == ((100, 101), (200, 202), (400, 404), (500, 505))


def test_label_noise_selects_another_class_uniformly():
    clean, noisy = (generate_stream(LED(), 50_000, label_noise=p).load()[1] for p in (0, 0.18))
    shifts = np.bincount((noisy - clean).astype(int) % 10) / len(clean)
    assert shifts == pytest.approx([0.82] + [0.02] * 9, abs=0.004)


def test_class_proportions_preserve_the_class_conditional_distributions():
    stream = generate_stream([SEA(), SEA()], 20_000, class_proportions=[[9, 1], [1, 3]])
    assert stream.change_points == (10_000,)
    (X, y), (natural_X, natural_y) = stream.load(), generate_stream(SEA(), seed=1).load()
    assert y.reshape(2, -1).mean(axis=1) == pytest.approx([0.1, 0.75], abs=0.015)
    assert (y == (X.values[:, 0] + X.values[:, 1] > 8)).all()
    for label in (0, 1):
        samples = X.values[y == label], natural_X.values[natural_y == label]
        assert ks_2samp(*samples).pvalue.min() > 1e-3


def test_class_proportions_reach_a_rare_class():
    y = generate_stream(Agrawal(10), 400, class_proportions=[1, 1]).load()[1]
    assert y.mean() == pytest.approx(0.5, abs=0.08)


def test_class_proportions_follow_continuous_drift():
    concept = Hyperplane(2, 0.01, 1, reversal_probability=0)
    X, y = generate_stream(concept, 1_000, class_proportions=[4, 1]).load()
    weights = np.random.default_rng(0).random(2) + np.outer(np.arange(1_000), [0.01, 0])
    assert (y == (((X.values - 0.5) * weights).sum(axis=1) >= 0)).all()


def test_unreachable_class_is_rejected():
    concept = RandomRBF(2, classes=10, centroids=10)
    assert len(set(concept.build_centroids().labels)) < 10
    with pytest.raises(InputError, match="produced no row of class"):
        generate_stream(concept, 100, class_proportions=[1] * 10)


def test_nominal_attributes_are_categorical():
    X = generate_stream(Agrawal(), 10).load()[0]
    assert [X.names[j] for j in X.categories] == ["elevel", "car", "zipcode"]
    assert set(generate_stream(STAGGER()).load()[0].column("color")) == {"red", "blue", "green"}


def test_fingerprint_identifies_the_data():
    baseline = {"concepts": [SEA(1), SEA(2)], "rows": 5_000, "width": 2}
    variations = [
        {},
        {"concepts": [SEA(1), SEA(4)]},
        {"rows": 5_001},
        {"positions": [2_501]},
        {"width": 3},
        {"transition": "sigmoid"},
        {"label_noise": 1e-3},
        {"class_proportions": [1, 1]},
        {"seed": 1},
    ]
    streams = [generate_stream(**baseline | variation) for variation in variations]
    assert len({stream.fingerprint for stream in streams}) == len(variations)
    repeat = generate_stream(**baseline, name="renamed")
    assert repeat.fingerprint == streams[0].fingerprint
    assert np.array_equal(repeat.load()[0].values, streams[0].load()[0].values)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"concepts": []}, "concept instances"),
        ({"concepts": SEA}, "concept instances"),
        ({"concepts": "sea"}, "concept instances"),
        ({"concepts": [SEA(), Sine()]}, "same columns"),
        ({"rows": 10**12}, "rows must be"),
        ({"rows": 2}, "too small"),
        ({"positions": [5]}, "each of the 2 changes"),
        ({"positions": [50, 20]}, "increasing"),
        ({"positions": [0.25, 0.5]}, "positions must be an integer"),
        ({"positions": [20, 100]}, "from 1 to 99"),
        ({"width": 40}, "Reduce width"),
        ({"width": -1}, "width must be"),
        ({"transition": "sigmod"}, "Did you mean 'sigmoid'"),
        ({"cycles": 0}, "cycles"),
        ({"label_noise": 10}, "label_noise"),
        ({"class_proportions": [1, 2, 3]}, "2 non-negative"),
        ({"class_proportions": [0, 0]}, "positive sum"),
        ({"class_proportions": "balanced"}, "2 non-negative"),
        ({"concepts": Friedman(), "label_noise": 0.1}, "applies to classification"),
        ({"concepts": Friedman(), "class_proportions": [1]}, "applies to classification"),
        ({"seed": -1}, "seed"),
    ],
)
def test_invalid_option_is_rejected(options, message):
    with pytest.raises(InputError, match=message):
        generate_stream(**{"concepts": [SEA(1), SEA(2), SEA(3)], "rows": 100} | options)
