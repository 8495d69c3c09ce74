"""Detection of duplicate datasets, which are not independent observations in a test."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Sequence

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.data.dataset import Dataset
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.sparse import SparseTable
from streamgauge.tabular.table import Table


def find_duplicates(datasets: Sequence[Dataset]) -> dict[str, str]:
    """Map the name of each duplicate to the name of the first dataset with the same rows.

    `Dataset.fingerprint` is too strict for this: one file format stores a code as text where
    another stores a number, and a copy may have different column names.
    """
    size_counts = Counter(dataset.rows for dataset in datasets)
    name_by_digest: dict[bytes, str] = {}
    originals = {
        dataset.name: name_by_digest.setdefault(_hash_values(dataset), dataset.name)
        for dataset in datasets
        if size_counts[dataset.rows] > 1
    }
    return {name: original for name, original in originals.items() if original != name}


def _hash_values(dataset: Dataset) -> bytes:
    feature_hash, target_hash = hashlib.sha256(), hashlib.sha256()
    for X, y in dataset.chunks():
        if isinstance(X, SparseTable):  # its dense form may not fit in memory
            return dataset.fingerprint.encode()
        feature_hash.update(_normalize_values(X).data)
        target_hash.update(_normalize_values(as_table({"y": y})).data)
    return feature_hash.digest() + target_hash.digest()


def _normalize_values(table: Table) -> FloatArray:
    """Replace category codes with numbers that depend only on the category's text."""
    values = np.array(table.values, order="C")
    for column, categories in table.categories.items():
        codes = np.nan_to_num(values[:, column], nan=-1).astype(np.intp)
        values[:, column] = np.array([*map(_convert_category, categories), np.nan])[codes]
    return values


def _convert_category(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return zlib.crc32(ascii(text).encode())
