"""The standard concepts, compared with River's generators."""

import math
from dataclasses import replace

import numpy as np
import pytest
from river.datasets import synth
from river.datasets.synth.random_rbf import Centroid
from river.datasets.synth.random_tree import TreeNode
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
    RandomTree,
    Sine,
    friedman_drift,
    generate_stream,
)

ROW_COUNT = 4_000
MIN_P_VALUE = 1e-4


def generate_arrays(concept, row_count=ROW_COUNT, **options):
    X, y = generate_stream(concept, row_count, **options).load()
    return X.values, y


def collect_arrays(generator, row_count=ROW_COUNT):
    rows, y = zip(*generator.take(row_count), strict=True)
    return np.array([list(row.values()) for row in rows], float), np.array(y, float)


def assert_same_marginals(actual, expected):
    p_values = ks_2samp(np.column_stack(actual), np.column_stack(expected), method="asymp").pvalue
    assert p_values.min() > MIN_P_VALUE, p_values


@pytest.mark.parametrize("function", range(1, 5))
def test_sea_matches_river(function):
    X, y = collect_arrays(synth.SEA(function - 1, seed=0))
    assert_same_marginals(generate_arrays(SEA(function)), (X, y))
    X, y = generate_arrays(SEA(function))
    assert (y == (X[:, 0] + X[:, 1] > synth.SEA(function - 1)._threshold)).all()


@pytest.mark.parametrize("function", range(1, 5))
def test_sine_matches_river(function):
    peer = synth.Sine(function - 1, seed=0, has_noise=True)
    assert_same_marginals(generate_arrays(Sine(function, 2)), collect_arrays(peer))
    X, y = generate_arrays(Sine(function))
    assert y.tolist() == [peer._functions[function - 1](*row) for row in X]


def test_sine_labels_are_exact_near_the_boundary():
    x2 = np.linspace(0.1, 0.9, 500)
    offsets = np.resize([-1e-12, 1e-12], len(x2))

    class FixedGenerator:
        def random(self, shape):
            return np.column_stack([0.5 + 0.3 * np.sin(3 * np.pi * x2) + offsets, x2])

    assert (Sine(3).draw_sample(FixedGenerator(), np.arange(500))[1] == (offsets < 0)).all()


@pytest.mark.parametrize("function", range(1, 4))
def test_stagger_matches_river(function):
    peer = synth.STAGGER(function - 1, seed=0)
    X, y = generate_arrays(STAGGER(function))
    assert_same_marginals((X, y), collect_arrays(peer))
    assert y.tolist() == [peer._functions[function - 1](*row) for row in X]
    assert STAGGER().get_columns()["color"] == tuple(peer.color_labels.values())


@pytest.mark.parametrize("function", [1, 2, 3, 4, 6, 7, 8, 9, 10])
def test_agrawal_labels_match_river(function):
    X, y = generate_arrays(Agrawal(function))
    classify = synth.Agrawal()._classification_functions[function - 1]
    labels = np.array([classify(*row) for row in X])
    # River codes group A as 1 in functions 1 to 6, and as 0 in functions 7 to 10.
    assert (y == (labels if function <= 6 else 1 - labels)).all()
    assert 0 < y.sum() < len(y)


def test_agrawal_function_5_bounds_the_loan():
    """River's function 5 compares salary with the loan bounds, so it cannot be the oracle."""

    def classify(salary, age, loan):
        if age < 40:
            return 1e5 <= loan <= 3e5 if 50e3 <= salary <= 100e3 else 2e5 <= loan <= 4e5
        if age < 60:
            return 2e5 <= loan <= 4e5 if 75e3 <= salary <= 125e3 else 3e5 <= loan <= 5e5
        return 3e5 <= loan <= 5e5 if 25e3 <= salary <= 75e3 else 1e5 <= loan <= 3e5

    X, y = generate_arrays(Agrawal(5))
    assert y.tolist() == [classify(*row) for row in X[:, [0, 2, 8]]]


def test_agrawal_marginals_match_river_except_for_its_ranges():
    X, y = collect_arrays(synth.Agrawal(seed=0))
    X[:, 4] -= 1  # car is a category index
    X[:, 1] = np.where(X[:, 1] > 0, 10e3 + (X[:, 1] - 10e3) * 65 / 75, 0)  # River's ends at 85,000
    actual_X, actual_y = generate_arrays(Agrawal())
    # River's hvalue has the factor 8 - zipcode instead of 9 - zipcode.
    actual_X[:, 6] *= (8 - actual_X[:, 5]) / (9 - actual_X[:, 5])
    assert_same_marginals((actual_X, actual_y), (X, y))


def test_agrawal_perturbation_shifts_numeric_features_after_labeling():
    (X, y), (perturbed, perturbed_y) = (generate_arrays(Agrawal(2, p)) for p in (0, 0.1))
    assert (y == perturbed_y).all()
    ranges = np.array([130e3, 65e3, 60, 0, 0, 0, 900e3, 30, 500e3])
    assert np.abs(perturbed - X).max(axis=0) == pytest.approx(0.1 * ranges, rel=0.03)
    assert ((perturbed[:, 1] == 0) == (X[:, 1] == 0)).all()
    assert (perturbed[:, 0].min(), perturbed[:, 0].max()) == (20e3, 150e3)
    peer_X = collect_arrays(synth.Agrawal(1, seed=0, perturbation=0.1), 2_000)[0]
    assert_same_marginals([perturbed[:, [0, 2, 7, 8]]], [peer_X[:, [0, 2, 7, 8]]])


def test_led_matches_river():
    segments = np.array(synth.LED._ORIGINAL_INSTANCES)
    X, y = generate_arrays(LED(0, 0))
    assert np.array_equal(X, segments[y.astype(int)])
    X, y = generate_arrays(LED(0.1))
    assert (X[:, :7] != segments[y.astype(int)]).mean() == pytest.approx(0.1, abs=0.006)
    # River subtracts 0.01 from the noise rate.
    assert_same_marginals((X, y), collect_arrays(synth.LED(0, 0.11, irrelevant_features=True)))


@pytest.mark.parametrize("swap_count", [1, 4, 7])
def test_led_drift_moves_segments_to_irrelevant_columns(swap_count):
    X, y = generate_arrays(LED(0, swapped_features=swap_count, seed=3))
    segments = np.array(synth.LED._ORIGINAL_INSTANCES)[y.astype(int)]
    is_equal = (X[:, :, None] == segments[:, None, :]).all(axis=0)
    assert is_equal.sum(axis=0).tolist() == [1] * 7
    assert is_equal[7:].sum() == swap_count
    assert X[:, ~is_equal.any(axis=1)].mean(axis=0) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("drift_speed", [0, 0.002])
def test_random_rbf_matches_river_with_the_same_centroids(drift_speed):
    concept = RandomRBF(4, 3, 6, drift_speed, drifting_centroids=4, seed=1)
    centroids = concept.build_centroids()
    peer = synth.RandomRBFDrift(0, 0, 3, 4, 6, change_speed=1, n_drift_centroids=6)
    peer._generate_centroids = lambda: None
    peer.centroids = list(map(Centroid, *(array.tolist() for array in centroids[:3]), strict=True))
    peer.centroid_weights = centroids.probabilities.tolist()
    peer.centroid_speed = centroids.velocities.tolist()
    (X, y), (peer_X, peer_y) = generate_arrays(concept), collect_arrays(peer)
    assert_same_marginals((X, y), (peer_X, peer_y))
    quarters = np.arange(ROW_COUNT) // 1_000
    for quarter, label in np.ndindex(4, 3):
        if label in centroids.labels:
            rows, peer_rows = ((quarters == quarter) & (v == label) for v in (y, peer_y))
            assert_same_marginals([X[rows]], [peer_X[peer_rows]])


def test_random_rbf_centroids_are_distributed_like_rivers():
    peer = synth.RandomRBFDrift(0, 0, 3, 4, 2_000, n_drift_centroids=2_000)
    peer._generate_centroids()
    expected = [[*c.centre, c.class_label, c.std_dev] for c in peer.centroids]
    weights = np.array(peer.centroid_weights)
    actual = RandomRBF(4, 3, 2_000, drift_speed=1).build_centroids()
    assert_same_marginals(actual, (expected, weights / weights.sum(), peer.centroid_speed))


@pytest.mark.parametrize("reversal_probability", [0, 1])
def test_hyperplane_labels_match_river(reversal_probability):
    concept = Hyperplane(5, 0.01, 2, reversal_probability, seed=4)
    X, y = generate_arrays(concept)
    # River subtracts 0.01 from the reversal probability.
    peer = synth.Hyperplane(0, 5, 2, 0.01, noise_percentage=0)
    peer.sigma = 2 * reversal_probability
    assert_same_marginals((X, y), collect_arrays(peer))
    peer._weights = np.random.default_rng(4).random(5).tolist()
    peer._change_direction = [1, 1]
    for row, label in zip(X, y, strict=True):
        assert label == (row @ peer._weights >= sum(peer._weights) / 2)
        peer._generate_drift()


def test_hyperplane_trajectory_has_the_reversal_rate_and_ignores_the_requested_rows():
    concept = Hyperplane(drift_speed=0.5, reversal_probability=0.05)
    trajectory = concept._compute_displacements(0, np.arange(40_000))
    steps = np.diff(trajectory)
    assert set(steps) == {-0.5, 0.5}
    assert (steps[1:] != steps[:-1]).mean() == pytest.approx(0.05, abs=0.004)
    for rows in ([0], [3, 3, 70], [39_999]):
        assert (concept._compute_displacements(0, np.array(rows)) == trajectory[rows]).all()


def convert_to_river(concept, node=0):
    tree = concept.tree
    if tree.children[node, 0] == node:
        return int(tree.labels[node])
    is_numeric = tree.features[node] < concept.numeric_features
    children = tree.children[node, : 2 if is_numeric else None]
    return TreeNode(
        int(tree.features[node]),
        1 - tree.offsets[node] if is_numeric else None,
        {branch: convert_to_river(concept, child) for branch, child in enumerate(children)},
    )


def count_leaves(node):
    return sum(map(count_leaves, node.children.values())) if isinstance(node, TreeNode) else 1


@pytest.mark.parametrize(
    "concept", [RandomTree(), RandomTree(0, 3, 4, classes=3), RandomTree(3, 0, max_depth=8)]
)
def test_random_tree_labels_match_river(concept):
    X, y = generate_arrays(concept, 5_000)
    root, peer = convert_to_river(concept), synth.RandomTree()
    assert y.tolist() == [peer._classify_instance(root, row) for row in X.tolist()]


def test_random_tree_features_and_size_match_river():
    peer_X = collect_arrays(synth.RandomTree(0, 0))[0]
    assert_same_marginals(generate_arrays(RandomTree())[:1], [peer_X])
    sizes, peer_sizes = [], []
    for seed in range(150):
        peer = synth.RandomTree(seed, max_tree_depth=4, first_leaf_level=2)
        peer._generate_random_tree()
        peer_sizes.append(count_leaves(peer.tree_root))
        concept = RandomTree(max_depth=4, first_leaf_depth=2, seed=seed)
        sizes.append(count_leaves(convert_to_river(concept)))
    assert_same_marginals([sizes], [peer_sizes])


def test_random_tree_rejects_too_many_nodes():
    with pytest.raises(InputError, match="Reduce max_depth=30"):
        generate_stream(RandomTree(20, 20, 50, max_depth=30))


@pytest.mark.parametrize("kind", ["lea", "gra", "gsg"])
def test_friedman_drift_matches_river(kind):
    stream = friedman_drift(kind, ROW_COUNT)
    X, y = stream.load()
    peer = synth.FriedmanDrift(kind, stream.change_points, transition_window=0, seed=0)
    assert_same_marginals((X.values, y), collect_arrays(peer))
    if kind == "gra":  # River's second function reads x6 instead of x5
        X.values[:, 5] = X.values[:, 4]
    residuals = y - [peer._y_maker(row, index) for index, row in enumerate(X.values)]
    for start, stop in stream.change_intervals:
        residuals[start:stop] = np.nan
    assert (np.nanmean(residuals), np.nanstd(residuals)) == pytest.approx((0, 1), abs=0.05)


@pytest.mark.parametrize("stage", range(4))
def test_friedman_local_drift_is_exact(stage):
    X, y = generate_arrays(Friedman(local_drift=stage, noise=0))
    peer = synth.FriedmanDrift("lea", (1, 2, 3))
    assert y == pytest.approx([peer._y_maker(row, stage) for row in X])


@pytest.mark.parametrize(
    ("concept", "parameter", "value"),
    [
        (SEA(), "function", 0),
        (Sine(), "function", 1.0),
        (STAGGER(), "function", 4),
        (Agrawal(), "function", "1"),
        (Agrawal(), "perturbation", 5),
        (LED(), "swapped_features", 8),
        (LED(swapped_features=3), "irrelevant_features", 2),
        (Hyperplane(), "drifting_features", 11),
        (Hyperplane(), "seed", None),
        (RandomRBF(), "drift_speed", math.nan),
        (RandomRBF(classes=5), "centroids", 4),
        (RandomTree(numeric_features=0), "categorical_features", 0),
        (Friedman(), "noise", -1),
    ],
)
def test_invalid_parameter_is_named(concept, parameter, value):
    with pytest.raises(InputError, match=parameter):
        replace(concept, **{parameter: value})
