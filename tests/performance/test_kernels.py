"""Each kernel against a naive implementation."""

import numpy as np
import pytest

from streamgauge.performance import boosting, forest
from streamgauge.performance.experts import (
    MATCHING_ITERATIONS,
    match_class_frequencies,
    sample_recent_rows,
)
from streamgauge.performance.stacking import _smooth_columns

pytestmark = pytest.mark.kernel


def partition(rows, is_left):
    """Lomuto's partition, whose order determines which rows the later draws select."""
    rows, middle = rows.copy(), 0
    for index in range(len(rows)):
        rows[[index, middle]] = rows[[middle, index]]
        middle += is_left[index]
    return rows[:middle], rows[middle:]


def grow_naive_tree(inputs, outputs, rows, queries, query_rows, draw, result):
    """Split recursively by the squared error of ``outputs``, with the kernel's random draws."""
    best = None
    if len(rows) > 3 and np.ptp(outputs[rows], axis=0).any():
        remaining_count = -(-len(rows) // forest.ROWS_PER_CANDIDATE)
        while remaining_count:
            column = draw(inputs.shape[1])
            values = inputs[rows, column].astype(float)
            threshold = (values[draw(len(rows))] + values[draw(len(rows))]) / 2
            parts = partition(rows, values <= threshold)
            if not len(parts[1]):
                continue
            remaining_count -= 1
            error = sum(((outputs[part] - outputs[part].mean(axis=0)) ** 2).sum() for part in parts)
            if best is None or error < best[0] - 1e-12:
                best = error, parts, queries[query_rows, column] <= threshold
    if best is None:
        result[query_rows] = outputs[rows].mean(axis=0)
        return
    for part, selected in zip(best[1], (query_rows[best[2]], query_rows[~best[2]]), strict=True):
        if len(selected):
            grow_naive_tree(inputs, outputs, part, queries, selected, draw, result)


@pytest.mark.parametrize("slot_count", [1, 2, 3])
@pytest.mark.parametrize("seed", range(5))
def test_a_tree_equals_recursive_splitting(slot_count, seed):
    rng, row_count = np.random.default_rng(seed), forest.SPLIT_SAMPLE_ROWS
    inputs, queries = rng.normal(size=(2, row_count, 4)).astype(np.float32)
    slots, values = rng.integers(slot_count, size=row_count), rng.random(row_count)
    actual, expected = np.zeros((2, row_count, slot_count))
    rows, state = np.arange(row_count, dtype=np.uint32), np.array([seed])
    forest._add_tree(inputs, slots, values, rows.copy(), queries, rows.copy(), 3, state, actual)

    def draw(length):
        nonlocal seed
        seed = (seed * 1664525 + 1013904223) % 2**32
        return seed * length // 2**32

    outputs = np.eye(slot_count)[slots] * values[:, np.newaxis]
    grow_naive_tree(inputs, outputs, rows, queries, rows, draw, expected)
    np.testing.assert_allclose(actual, expected)


def test_the_weight_of_a_row_halves_every_3000_rows():
    inputs, slots = np.zeros((6000, 2), np.float32), np.arange(6000) // 3000
    samples = sample_recent_rows(6000, forest.TREE_COUNT, 100)
    outputs = forest.predict_with_forest(inputs, slots, np.ones(6000), samples, inputs[:120], 3, 0)
    np.testing.assert_allclose(outputs, np.tile([1 / 3, 2 / 3], (120, 1)), atol=0.01)


def test_boosted_predictions_are_the_sum_of_leaves():
    inputs = np.random.default_rng(0).normal(size=(40, 2)).astype(np.float32)
    targets = 3.0 * (inputs[:, 0] > 0)
    model = boosting.fit_boosted_model(inputs, targets)
    expected = np.full(40, model.intercept)
    for features, thresholds, values in zip(*model[1:], strict=True):
        for index, row in enumerate(inputs):
            node = 1
            while node < len(values):
                node = 2 * node + int(row[features[node]] > thresholds[node])
            expected[index] += values[node - len(values)]
    np.testing.assert_allclose(model.predict(inputs), expected)
    assert np.abs(expected - targets).mean() < 0.3


def test_matching_alternates_column_and_row_scaling():
    probabilities = np.random.default_rng(0).dirichlet([1, 1, 1], 20)
    frequencies, expected = np.array([0.7, 0.3, 0.0]), probabilities + 1e-6
    for _ in range(MATCHING_ITERATIONS):
        expected *= frequencies / np.maximum(expected.sum(axis=0), 1e-300)
        expected /= expected.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(match_class_frequencies(probabilities, frequencies[:2]), expected)
    np.testing.assert_allclose(expected.mean(axis=0), frequencies, atol=1e-6)


def test_smoothing_is_a_normalized_exponential_average():
    values = np.random.default_rng(0).normal(size=(6, 2))
    smoothed = values.copy()
    _smooth_columns(smoothed, np.ones(6), np.array([0.5, 1.0]))
    assert smoothed[-1, 0] == pytest.approx(np.average(values[:, 0], weights=2.0 ** np.arange(6)))
    np.testing.assert_allclose(smoothed[:, 1], values[:, 1])
