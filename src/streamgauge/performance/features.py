"""Conversion of features, predictions and probabilities to the experts' input matrix."""

from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.performance.boosting import InputMatrix
from streamgauge.tabular.category_codes import OTHER_CATEGORY
from streamgauge.tabular.schema import Schema

MAX_FEATURES = 100
MAX_INPUT = 1e6  # in standard deviations; sums of squares must not overflow float32


class InputScaler(NamedTuple):
    """Standardizes by the reference, and replaces a missing value with the reference's mean.

    The inputs are the selected features, then an indicator of missing values for each of them that
    has any in the reference, and then the model's outputs.
    """

    columns: IntArray  # the selected columns of the schema
    indicated: IntArray  # indices into ``columns``
    is_categorical: np.ndarray  # for each of ``columns``
    means: FloatArray  # for each input, as is ``scales``
    scales: FloatArray

    def transform(self, features: FloatArray, outputs: FloatArray) -> InputMatrix:
        """Return the inputs for encoded ``features`` and the model's ``outputs``."""
        inputs = self.join_columns(features, outputs)
        with np.errstate(over="ignore"):
            inputs -= self.means
            inputs /= self.scales
        inputs[~np.isfinite(inputs)] = 0
        return np.ascontiguousarray(inputs.clip(-MAX_INPUT, MAX_INPUT, inputs), dtype=np.float32)

    def join_columns(self, features: FloatArray, outputs: FloatArray) -> FloatArray:
        """Return the inputs before scaling."""
        selected = features.take(self.columns, axis=1)
        if self.is_categorical.any():
            selected[(selected == OTHER_CATEGORY) & self.is_categorical] = -1
        return np.hstack([selected, np.isnan(selected[:, self.indicated]), outputs])


def fit_scaler(
    schema: Schema, features: FloatArray, outputs: FloatArray, losses: FloatArray
) -> InputScaler:
    """Fit the scaler. Of too many features, keep the most correlated with outputs or losses."""
    columns = np.arange(features.shape[1])
    if len(columns) > MAX_FEATURES:
        z_scores = _standardize(features)
        targets = _standardize(np.column_stack([outputs, losses]))
        relevance = np.abs(targets.T @ np.hstack([z_scores, _standardize(np.abs(z_scores))]))
        relevance = relevance.reshape(-1, len(columns)).max(axis=0)
        columns = np.sort(np.argsort(-relevance, kind="stable")[:MAX_FEATURES])
    is_absent = np.isnan(features[:, columns])
    indicated = np.flatnonzero(is_absent.any(axis=0) & ~is_absent.all(axis=0))
    is_categorical = np.isin(columns, list(schema.category_codes))
    scaler = InputScaler(columns, indicated, is_categorical, np.zeros(0), np.zeros(0))
    means, scales = _compute_moments(scaler.join_columns(features, outputs))
    return scaler._replace(means=means, scales=scales)


def _compute_moments(matrix: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return each column's mean and standard deviation, which is 1 if the column is constant."""
    is_finite = np.isfinite(matrix)
    counts, values = np.maximum(is_finite.sum(axis=0), 1), np.where(is_finite, matrix, 0)
    values = values.clip(-1e150, 1e150)
    means = values.sum(axis=0) / counts
    scales = np.sqrt((((values - means) * is_finite) ** 2 / counts).sum(axis=0))
    return means, np.where(scales > 1e-12 * np.abs(means), scales, 1.0)


def _standardize(matrix: FloatArray) -> FloatArray:
    means, scales = _compute_moments(matrix)
    return np.where(np.isfinite(matrix), (matrix - means) / scales, 0)
