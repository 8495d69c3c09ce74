"""The statistics and intervals of a race, compared with naive oracles."""

import numpy as np
import pytest
from scipy.special import logsumexp

import streamgauge as sg
from streamgauge.stats.confidence_sequences import (
    compute_asymptotic_radius,
    compute_exact_radius,
    compute_log_e_value,
)
from tests.evaluate.race.loss_generators import generate_gaussian

ROW_COUNT = 5321
BATCH_LENGTH = 256  # the power of two that gives 16 to 31 batches
SIGNS = np.array([-1, 1])


def compute_naive_scores(differences):
    scale, scores = 0.0, []
    for t, value in enumerate(differences, 1):
        scores.append(np.clip(value / (5 * scale), -1, 1) if scale else np.sign(value))
        magnitude = min(abs(value), 5 * scale) if scale else abs(value)
        scale += max(1 / t, 0.01) * (magnitude - scale)
    return np.array(scores)


def compute_naive_long_run_variance(values):
    batches = values[: len(values) // BATCH_LENGTH * BATCH_LENGTH].reshape(-1, BATCH_LENGTH)
    sums = batches.sum(axis=1)
    deviations = sums - sums.mean()
    correlation = np.clip(deviations[1:] @ deviations[:-1] / (deviations @ deviations), 0, 0.9)
    return sums.var(ddof=1) / BATCH_LENGTH * (1 + correlation) / (1 - correlation)


@pytest.fixture
def losses():
    losses = generate_gaussian(np.random.default_rng(0), ROW_COUNT) * [1, 1.3]
    losses[::7, 1] = losses[::7, 0]
    return losses


@pytest.fixture
def race(losses):
    return sg.Race(["a", "b"]).update_many(losses)


@pytest.fixture
def scores(losses):
    return compute_naive_scores(losses[:, 1] - losses[:, 0])


def test_radii_match_reference_values():
    radii = [compute_exact_radius(squares, 0.05) for squares in (0, 180, 1800)]
    assert radii == pytest.approx([12.1887, 50.3708, 153.2415], abs=1e-4)
    radii = [compute_asymptotic_radius(row_count, 0.05) for row_count in (200, 1000, 10_000)]
    assert radii == pytest.approx([0.23786, 0.09598, 0.03242], abs=1e-5)


@pytest.mark.parametrize(("total", "squares"), [(0, 0), (-30, 50), (1e6, 1e6)])
def test_e_value_is_a_uniform_mixture(total, squares):
    lambdas = 0.5 ** np.arange(1, 13)
    expected = logsumexp(lambdas * total + (np.log1p(-lambdas) + lambdas) * squares) - np.log(12)
    assert compute_log_e_value(total, squares) == pytest.approx(expected)


@pytest.mark.kernel
def test_exact_score_interval(race, scores):
    [pair] = race.standing().duels
    radius = compute_exact_radius(scores @ scores, 0.05) / ROW_COUNT
    assert pair.score_so_far == pytest.approx(scores.mean() + SIGNS * radius)


@pytest.mark.kernel
def test_raw_difference_interval(race, losses):
    [pair], differences = race.standing().duels, losses[:, 1] - losses[:, 0]
    variance = max(differences.var(), compute_naive_long_run_variance(differences))
    radius = np.sqrt(variance) * compute_asymptotic_radius(ROW_COUNT, 0.05)
    assert pair.difference_long_run == pytest.approx(differences.mean() + SIGNS * radius)


@pytest.mark.kernel
@pytest.mark.parametrize("amplitude", [0, 0.3, 2])
def test_long_run_score_interval(losses, amplitude):
    losses[:, 1] += amplitude * np.sin(np.arange(ROW_COUNT) / 200)
    scores = compute_naive_scores(losses[:, 1] - losses[:, 0])
    [pair] = sg.Race(["a", "b"]).update_many(losses).standing().duels
    mean_square = np.mean(scores**2)
    lag_products = scores[1:] @ scores[:-1] - scores.sum() ** 2 / ROW_COUNT
    correlation = max(lag_products / (scores @ scores), 0)
    by_lag = (1 + correlation) / (1 - correlation)
    by_batch = compute_naive_long_run_variance(scores) / mean_square
    inflation = max(by_lag * min(by_lag, 1.2), by_batch * min(by_batch / 2, 1.3))
    batches = scores[: ROW_COUNT // BATCH_LENGTH * BATCH_LENGTH].reshape(-1, BATCH_LENGTH)
    ratio = max(batches.sum(axis=1).var(ddof=1) / BATCH_LENGTH / np.mean(batches**2), 1)
    inflation = max(inflation, ratio ** (np.log(batches.size) / np.log(BATCH_LENGTH)))
    inflation *= max(1000 / (ROW_COUNT / ratio), 1)
    radius = np.sqrt(mean_square * inflation) * compute_asymptotic_radius(ROW_COUNT, 0.05, 4000)
    assert pair.score_long_run == pytest.approx(np.clip(scores.mean() + SIGNS * radius, -1, 1))


@pytest.mark.kernel
def test_history_has_the_running_mean_score(race, scores):
    history = race.standing().history
    row_counts = history[:, 0].astype(int)
    assert row_counts.tolist() == [*range(32, ROW_COUNT, 32), ROW_COUNT]
    assert history[:, 1] == pytest.approx(scores.cumsum()[row_counts - 1] / row_counts)


@pytest.mark.kernel
def test_restart_sums_cover_complete_blocks(race, scores):
    statistics = race._statistics
    assert {0, 21, 20, 19, 18, 16} <= set(statistics.restart_numbers)
    for number, sums in zip(statistics.restart_numbers, statistics.restart_sums[0], strict=True):
        if number >= 0:
            expected = scores[number * 250 : 5300]
            assert sums[:2] == pytest.approx([expected.sum(), expected @ expected])
