"""The Bayesian signed-rank test against the double sum that defines it."""

import numpy as np
import pytest

import streamgauge as sg


def compute_reference_posterior(differences, rope, draw_count=20_000):
    z = np.append(differences, 0)
    weights = np.random.default_rng(1).dirichlet([*np.ones(len(differences)), 0.5], draw_count)
    sums = z[:, None] + z
    masks = np.heaviside(sums - 2 * rope, 0.5), np.heaviside(-sums - 2 * rope, 0.5)
    right, left = (((weights @ mask) * weights).sum(axis=1) for mask in masks)
    return np.bincount(np.argmax([right, 1 - right - left, left], axis=0), minlength=3) / draw_count


@pytest.mark.parametrize("rope", [0, 0.5, 1])
@pytest.mark.parametrize("seed", range(3))
def test_posterior_matches_reference(rope, seed):
    differences = np.random.default_rng(seed).integers(-3, 5, 12)
    posterior = list(sg.stats.bayesian_signed_rank(differences, np.zeros(12), rope))
    assert posterior == pytest.approx(compute_reference_posterior(differences, rope), abs=0.015)
    # Tenths are inexact in binary, so detecting values on the ROPE boundary needs a tolerance.
    rescaled = sg.stats.bayesian_signed_rank(differences / 10 + 0.7, [0.7] * 12, rope / 10)
    assert list(rescaled) == pytest.approx(posterior, abs=0.015)
