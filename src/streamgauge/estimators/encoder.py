"""One-hot encoding and mean imputation, for models that require a numeric matrix."""

from collections.abc import Mapping
from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array, safely_cast_index_arrays

from streamgauge.array_types import BoolArray, FloatArray


def accepts_missing_values(model: Any) -> bool:
    """Return whether the scikit-learn tags of ``model`` declare that it accepts NaN."""
    get_tags = getattr(model, "__sklearn_tags__", None)
    return bool(get_tags and get_tags().input_tags.allow_nan)


def accepts_sparse_input(model: Any) -> bool:
    """Return whether ``model`` accepts sparse matrices. Without tags it is assumed to."""
    get_tags = getattr(model, "__sklearn_tags__", None)
    return get_tags is None or bool(get_tags().input_tags.sparse)


def convert_to_int32_indices(matrix: Any) -> Any:
    """Return a CSR array with the index type that many scikit-learn estimators require."""
    return csr_array((matrix.data, *safely_cast_index_arrays(matrix)), shape=matrix.shape)


class NumericEncoder:
    """One-hot encodes categorical columns, and imputes non-finite values with running means.

    Parameters
    ----------
    categories
        For each categorical column index, the codes that have an indicator. Any other value is
        encoded as all zeros.
    imputed_columns
        For each input column, whether to impute. Other columns' non-finite values become NaN.
    """

    def __init__(self, categories: Mapping[int, FloatArray], imputed_columns: BoolArray) -> None:
        self.categories = dict(categories)
        self.imputed_columns = imputed_columns
        self.sums = np.zeros(len(imputed_columns))
        self.counts = np.zeros(len(imputed_columns))

    def update_means(self, rows: FloatArray) -> None:
        """Add the finite values of the matrix ``rows`` to the column means."""
        is_finite = np.isfinite(rows)
        self.sums += np.where(is_finite, rows, 0).sum(axis=0)
        self.counts += is_finite.sum(axis=0)

    def transform(self, rows: FloatArray) -> FloatArray:
        """Return the numeric columns of the matrix ``rows``, followed by the indicators."""
        means = np.where(self.imputed_columns, self.sums / np.maximum(self.counts, 1), np.nan)
        imputed = np.where(np.isfinite(rows), rows, means)
        if not self.categories:
            return imputed
        indicators = [rows[:, j, np.newaxis] == codes for j, codes in self.categories.items()]
        return np.hstack([np.delete(imputed, list(self.categories), axis=1), *indicators])
