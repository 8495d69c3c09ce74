"""The fingerprint and the target counts of a dataset, from one pass over its chunks."""

import hashlib
from collections import Counter, defaultdict
from functools import lru_cache
from typing import Any

import numpy as np

from streamgauge.data.concatenation import map_codes
from streamgauge.data.parsing.values import MAX_EXACT_INTEGER
from streamgauge.data.side_columns import SideColumns
from streamgauge.data.task import infer_task
from streamgauge.tabular.sparse import SparseTable
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import MAX_CLASSES, Task

_TYPE_SAMPLE_ROWS = 100
_MAX_CACHED_HASHES = 1 << 14


class DatasetSummary:
    """Content hashes and target counts. For dense chunks they do not depend on the boundaries."""

    def __init__(self) -> None:
        self._hashes: defaultdict[str, Any] = defaultdict(hashlib.sha256)
        self._hash_category = lru_cache(_MAX_CACHED_HASHES)(_hash_category)
        self._target_counts: Counter[float] = Counter()
        self._unlabeled_count = self._row_count = self._column_count = 0

    def update(self, features: Table, targets: Table, side_columns: SideColumns) -> None:
        """Add the next chunk. ``targets`` has one column."""
        if features.column_count != self._column_count:
            self._column_count = features.column_count
            self._update_hash("shape", (self._row_count, self._column_count))
        self._row_count += len(targets)
        self._hash_table("features", features)
        self._hash_table("targets", targets)
        for name, vector in side_columns.items():
            self._update_hash(f"side {name}", vector.tolist() if vector.dtype == object else vector)
        present = targets.values[~np.isnan(targets.values)]
        self._unlabeled_count += len(targets) - len(present)
        if len(self._target_counts) <= MAX_CLASSES:
            values, counts = (a[: MAX_CLASSES + 1] for a in np.unique(present, return_counts=True))
            self._target_counts.update(dict(zip(values.tolist(), counts.tolist(), strict=True)))

    def add_originals(self, table: Table) -> None:
        """Hash what an in-memory table's matrix omits: types, dates and very large integers."""
        if table.originals is None:
            return
        if table.is_open:
            for row in table.originals:
                self._update_hash("originals", row)
            return
        rows = table[:_TYPE_SAMPLE_ROWS].iterate_original_rows()
        types = {(str(k), type(v).__name__) for row in rows for k, v in row.items()}
        self._update_hash("originals", sorted(t for t in types if t[1] not in ("float", "str")))
        magnitudes = np.fmax.reduce(np.abs(table.values), axis=0, initial=-1)
        for j in np.flatnonzero((magnitudes < 0) | (magnitudes >= MAX_EXACT_INTEGER)):
            self._update_hash("originals", table.get_original_column(table.columns[j]))

    def finalize(
        self, target: str, is_text: bool, task: Task | None, metadata: object
    ) -> tuple[Task, str, tuple[str, ...]]:
        """Return the task, the fingerprint, which also covers ``metadata``, and the notes."""
        task, task_note = infer_task(target, self._target_counts, is_text=is_text, given=task)
        notes = [task_note]
        if self._unlabeled_count:
            notes.append(f"Rows without a target: {self._unlabeled_count:,}.")
        digests = sorted((key, state.digest()) for key, state in self._hashes.items())
        identity = ascii((digests, metadata, is_text, task))
        return task, hashlib.sha256(identity.encode()).hexdigest(), tuple(notes)

    def _hash_table(self, key: str, table: Table) -> None:
        """Hash the values, with each category code replaced by a hash of its string."""
        values = table.matrix.data if isinstance(table, SparseTable) else table.values
        values = values.copy() if table.categories else values
        for j, categories in table.categories.items():
            cells = table.matrix.indices == j if isinstance(table, SparseTable) else np.s_[:, j]
            hashes = np.fromiter(map(self._hash_category, categories), np.float64)
            values[cells] = map_codes(values[cells], hashes)
        self._update_hash(key, values)
        if isinstance(table, SparseTable):
            self._update_hash("indices", table.matrix.indices.astype(np.int64))
            self._update_hash("row lengths", np.diff(table.matrix.indptr).astype(np.int64))
            self._update_hash("is open", table.is_open)

    def _update_hash(self, key: str, value: object) -> None:
        if isinstance(value, np.ndarray):
            self._hashes[key].update(np.ascontiguousarray(value).reshape(-1).view(np.uint8))
        else:
            self._hashes[key].update(ascii(value).encode())


def _hash_category(category: str) -> float:
    """Return a hash of 53 bits, which a float represents exactly."""
    digest = hashlib.blake2b(category.encode(errors="surrogatepass"), digest_size=8).digest()
    return float(int.from_bytes(digest, "little") >> 11)
