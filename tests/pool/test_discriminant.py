import numpy as np
import pytest
from scipy.stats import multivariate_normal

from streamgauge.pool.discriminant import fit_discriminant


@pytest.mark.parametrize("is_diagonal", [False, True])
def test_discriminant_matches_gaussian_log_densities(is_diagonal):
    rng = np.random.default_rng(0)
    means, scores = rng.normal(size=(3, 4)), rng.normal(size=(20, 4))
    covariance = np.cov(rng.normal(size=(4, 10)))
    covariance = covariance.diagonal() if is_diagonal else covariance
    discriminant = fit_discriminant(means, covariance)
    densities = np.column_stack([multivariate_normal.logpdf(scores, m, covariance) for m in means])
    distances = (discriminant.whiten(scores[:, np.newaxis] - means) ** 2).sum(axis=2)
    assert np.ptp(discriminant.compute_log_likelihoods(scores) - densities, axis=1).max() < 1e-9
    assert np.ptp(distances / 2 + densities) < 1e-9
