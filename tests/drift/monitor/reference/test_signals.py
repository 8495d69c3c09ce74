"""Signals, compared with their definitions on data from a known process.

The expected values come from the generating process and from SciPy, not from fitted parameters.
"""

import numpy as np
import pytest
from scipy import stats

from streamgauge.drift.monitor.reference.signal_fitting import fit_signal_model
from streamgauge.drift.monitor.reference.signals import compute_signals
from tests.drift.monitor.feeds import generate_ar1

NUMERIC_SIGNALS = (
    *("missing", "innovation", "magnitude", "normal_score"),
    *("clipped_innovation", "residual", "exceedance", "outlier"),
)


def compute_numeric_signals(reference, feed):
    """Return the signals of the first column by name."""
    model, *_ = fit_signal_model(reference, list(range(reference.shape[1])), set())
    return dict(zip(NUMERIC_SIGNALS, compute_signals(model, feed)[1:9], strict=True))


def assert_rms_error_below(actual, expected, tolerance):
    assert np.sqrt(np.mean((actual - expected) ** 2)) < tolerance


@pytest.mark.parametrize(("transform", "tolerance"), [(lambda z: 3 * z + 7, 0.04), (np.exp, 0.08)])
def test_signals_recover_the_latent_gaussian_ar1_process(transform, tolerance):
    latent = generate_ar1(np.random.default_rng(0), 0.6, 1, 21_000)
    signals = compute_numeric_signals(transform(latent[:20_000]), transform(latent[20_000:]))
    z = latent[20_000:, 0]
    innovations = np.clip((z[1:] - 0.6 * z[:-1]) / 0.8, -2.5, 2.5)
    assert_rms_error_below(signals["normal_score"], z, tolerance)
    for name, expected in {
        "innovation": innovations,
        "magnitude": np.abs(innovations) - stats.halfnorm.mean(),
        "clipped_innovation": np.clip(innovations, -1.5, 1.5),
    }.items():
        assert_rms_error_below(signals[name][1:], expected, 1.5 * tolerance)


def test_normal_score_of_a_heavy_tail_grows_logarithmically():
    reference = np.exp(np.random.default_rng(0).normal(size=(20_000, 1)))
    z = np.array([2.5, 3.0, 4.0])
    signals = compute_numeric_signals(reference, np.exp(z)[:, None])
    assert signals["normal_score"] == pytest.approx(z, abs=0.25)


@pytest.mark.kernel
def test_residual_is_the_standardized_least_squares_residual():
    rng = np.random.default_rng(1)
    unrelated, x, noise = rng.normal(size=(3, 700))
    rows = np.column_stack([5 + 2 * x + noise, unrelated, x])
    rows[600, 0] += 100
    fit = stats.linregress(x[:500], rows[:500, 0])
    residuals = rows[:, 0] - fit.intercept - fit.slope * x
    clipped = np.clip(residuals / residuals[:500].std(), -3, 3)
    signals = compute_numeric_signals(rows[:500], rows[500:])
    assert signals["residual"] == pytest.approx(clipped[500:] - clipped[:500].mean())


@pytest.mark.kernel
def test_exceedance_and_outlier_use_the_central_range_of_the_reference():
    reference = np.random.default_rng(2).permutation(1001).astype(float)[:, None]
    # The quantiles 0.002 and 0.998 are 2 and 998. Three ranges further are -2986 and 3986.
    feed = np.array([[-2987], [-2985], [1], [3], [997], [999], [3985], [3987]], dtype=float)
    signals = compute_numeric_signals(reference, feed)
    assert signals["exceedance"].tolist() == [-1, -1, -1, 0, 0, 1, 1, 1]
    assert signals["outlier"].tolist() == [1, 0, 0, 0, 0, 0, 0, 1]


def test_missing_value_sets_only_its_indicator_and_decays_the_prediction():
    reference = generate_ar1(np.random.default_rng(3), 0.6, 1, 20_000)
    signals = compute_numeric_signals(reference, np.array([[2.0], [np.nan], [0.0]]))
    assert [values[1] for values in signals.values()] == [1, 0, 0, 0, 0, 0, 0, 0]
    assert signals["innovation"][2] == pytest.approx((0 - 0.6**2 * 2) / 0.8, abs=0.05)


def test_ar1_coefficient_is_unbiased_in_short_references():
    rows = generate_ar1(np.random.default_rng(4), 0.5, 300, 60)
    model, *_ = fit_signal_model(rows, list(range(300)), set())
    assert model.parameters[:, 0].mean() == pytest.approx(0.5, abs=0.025)


@pytest.mark.kernel
def test_categories_are_one_hot_encoded_by_frequency():
    reference = np.tile([1.0, 1.0, 0.0], 100)[:, None]
    reference[[0, 150, 297]] = 2  # too few occurrences for an indicator of its own
    model, *_ = fit_signal_model(reference, [0], {0})
    signals = compute_signals(model, np.array([[np.nan], [3], [2], [1], [0]]))
    assert signals.T.tolist() == [
        # constant, missing, unseen, rare, most frequent, second most frequent
        [1, 1, 0, 0, 0, 0],
        [1, 0, 1, 1, 0, 0],
        [1, 0, 0, 1, 0, 0],
        [1, 0, 0, 0, 1, 0],
        [1, 0, 0, 0, 0, 1],
    ]
