"""Linear discriminant analysis of rank scores, which separates the concepts of a pool.

Both pools use `Discriminant`. They differ in how they estimate its covariance: `ConceptProfiles`
from the short samples of the online pool, and `MemberProfiles` from complete training sets.
"""

from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray

RIDGE = 0.05  # added to each variance


class Discriminant(NamedTuple):
    """A linear discriminant: Gaussian classes with a shared covariance.

    Attributes
    ----------
    means, weights
        Of shape (n_classes, n_scores).
    whitener
        The inverse of the covariance's lower Cholesky factor, or a vector if that is diagonal.
    offsets
        The cost of class ``k`` for a row is ``offsets[k] - weights[k] @ scores``. An infinite
        offset excludes the class.
    """

    means: FloatArray
    whitener: FloatArray
    weights: FloatArray
    offsets: FloatArray

    def whiten(self, scores: FloatArray) -> FloatArray:
        """Transform scores so that Euclidean distance equals Mahalanobis distance."""
        return scores @ self.whitener.T if self.whitener.ndim == 2 else scores * self.whitener

    def compute_log_likelihoods(self, scores: FloatArray) -> FloatArray:
        """Return log-likelihoods of shape (n_rows, n_classes), up to a constant for each row."""
        return scores @ self.weights.T - self.offsets


def fit_discriminant(means: FloatArray, covariance: FloatArray) -> Discriminant:
    """Return the discriminant for a shared covariance matrix, or a vector of its diagonal."""
    if covariance.ndim == 2:
        # SciPy's triangular solver has its own BLAS threads, which would contend with NumPy's.
        whitener = np.tril(np.linalg.inv(np.linalg.cholesky(covariance)))
        weights = means @ whitener.T @ whitener
    else:
        whitener = 1 / np.sqrt(covariance)
        weights = means * whitener * whitener
    return Discriminant(means, whitener, weights, (weights * means).sum(axis=1) / 2)
