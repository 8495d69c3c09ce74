"""Training of a fixed pool's members and its assigner, from named training sets."""

import hashlib
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.data.task import infer_task
from streamgauge.drift.index_columns import describe_index_columns, find_index_columns
from streamgauge.drift.window.resampling import get_min_reference_rows
from streamgauge.errors import InputError, prefix_errors
from streamgauge.estimators.introspection import is_learner
from streamgauge.estimators.row_source import read_rows
from streamgauge.pool.decoding import decode_rows
from streamgauge.pool.fixed.assignment import (
    Assigner,
    RankAssigner,
    fit_pcdd_assigner,
    generate_selector_notes,
)
from streamgauge.pool.fixed.fitted_member import FittedMember
from streamgauge.pool.fixed.members import FixedMember, is_online_model, requires_originals
from streamgauge.pool.fixed.selectors import RankSelector
from streamgauge.pool.row_codec import Record, RowCodec
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.schema import Schema
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import MAX_CLASSES, LabelEncoder, Task, convert_targets

MAX_CONCEPTS = 100


class TrainingSet(NamedTuple):
    """The rows of one concept, with their optional targets and sample weights."""

    X: Table
    y: NDArray[Any] | None
    weights: FloatArray | None


def infer_concepts_task(
    targets: Sequence[NDArray[Any]], name: str = "y", given: Task | None = None
) -> tuple[Task, str]:
    """Infer the task from the targets of all concepts. Return it with an explanation."""
    is_numeric = all(y.dtype.kind in "biuf" for y in targets)
    column = as_table({name: np.concatenate(targets, dtype=None if is_numeric else object)})
    values, counts = np.unique(column.values[np.isfinite(column.values)], return_counts=True)
    value_counts = dict(zip(values[: MAX_CLASSES + 1].tolist(), counts.tolist(), strict=False))
    return infer_task(name, value_counts, is_text=bool(column.categories), given=given)


class TrainedMembers:
    """The fitted part of a `FixedPool`. Routing does not modify it.

    With ``models``, a fitted model for each concept, ``learner`` is not used.

    Attributes
    ----------
    names, sizes
        The name and the number of training rows of each concept.
    window
        The window length in use.
    notes
        Messages for the user about assumptions and limitations.
    fingerprint
        A hash of the training inputs and the routing parameters.
    """

    def __init__(
        self,
        concepts: Mapping[str, TrainingSet],
        learner: Any,
        models: Mapping[str, Any] | None,
        task: Task | None,
        method: str,
        window: int,
        alpha: float,
        seed: int,
    ) -> None:
        self.names, self.window, self.method = tuple(concepts), window, method
        keeps_originals = requires_originals(learner, models)
        self.codec = _create_codec([concept.X for concept in concepts.values()], keeps_originals)
        self.notes: list[str] = []
        targets = [concept.y for concept in concepts.values() if concept.y is not None]
        self.members: list[FixedMember | FittedMember] = []
        if models is None:
            self.task = task or infer_concepts_task(targets)[0]
        else:
            task = task or (infer_concepts_task(targets)[0] if targets else None)
            self.task = self._add_fitted_members(concepts, models, task)
        self.label_encoder = LabelEncoder()
        index_columns = set(range(self.schema.column_count))  # those common to all concepts
        inputs, encoded_targets, orders = [], [], []
        for name, concept in concepts.items():
            with prefix_errors(f"In the concept {name!r}"):
                rows, y = self._encode_concept(concept.X, concept.y)
            is_sorted = _is_sorted(y[~np.isnan(y)], self.task)
            index_columns.intersection_update(self._find_index_columns(rows, is_sorted))
            order = np.arange(len(rows))
            if is_sorted:
                self.notes.append(f"{name!r} is sorted by its target, so its rows were shuffled.")
                order = np.random.default_rng(seed).permutation(len(rows))
                rows, y = rows[order], y[order]
            inputs.append(rows)
            encoded_targets.append(y)
            orders.append(order)
        self.schema.accepts_any_keys = False
        self.sizes = tuple(map(len, inputs))
        self.assigner = self._fit_assigner(inputs, sorted(index_columns), alpha, seed)
        if models is None:
            sets = zip(concepts.values(), orders, inputs, encoded_targets, strict=True)
            self.members = [self._fit_member(learner, *arguments, seed) for arguments in sets]
        else:
            self._try_members(concepts)
        self.fingerprint = self._compute_fingerprint(inputs, alpha, seed)

    @property
    def schema(self) -> Schema:
        """The columns by which rows are routed."""
        return self.codec.schema

    def extract_records(self, table: Table) -> list[Record]:
        """Return the values of each row that the members need in addition to the encoded row."""
        uses_records = any(
            isinstance(member, FittedMember) or is_learner(member.model) for member in self.members
        )
        records = self._extract_records(table, uses_records)
        return [None] * len(table) if records is None else records

    def predict(
        self, rows: FloatArray, members: IntArray, records: Sequence[Record] = ()
    ) -> NDArray[Any]:
        """Predict each encoded row with the member whose index is in ``members``."""
        predictions = np.empty(len(rows), float if self.task == "regression" else object)
        labels = [int(c) if isinstance(c, float) else c for c in self.label_encoder.labels]
        for index in np.unique(members):
            member, indices = self.members[index], np.flatnonzero(members == index)
            table = self._restore_rows(
                rows[indices], [records[i] for i in indices.tolist()] if records else None
            )
            if isinstance(member, FittedMember):
                outputs = member.predict(table)
            else:
                outputs = member.predict(table, self._get_member_labels())
                if self.task == "classification":
                    outputs = np.fromiter(labels, object)[outputs.astype(np.int64)]
            predictions[indices] = outputs
        return predictions

    def _add_fitted_members(
        self, concepts: Mapping[str, TrainingSet], models: Mapping[str, Any], task: Task | None
    ) -> Task:
        """Create the members, and return their task. ``task`` is for models that declare none."""
        for name, concept in concepts.items():
            with prefix_errors(f"In the concept {name!r}"):
                member = FittedMember(models[name], task, concept.X)
                if self.members and member.frozen.task != task:
                    raise InputError(
                        f"The model is for {member.frozen.task}, but another is for {task}."
                    )
            self.members.append(member)
            task = member.frozen.task
        if len(set(map(id, models.values()))) == 1:
            self.notes.append(
                f"{type(member.frozen.model).__name__} is already fitted, so it serves every "
                "concept as it is. Pass an unfitted model to train a copy for each concept."
            )
        return member.frozen.task

    def _try_members(self, concepts: Mapping[str, TrainingSet]) -> None:
        """Predict a window of each concept, so that a model with other inputs fails early."""
        for index, (name, concept) in enumerate(concepts.items()):
            table = concept.X[: self.window]
            rows, records = self.codec.encode_rows(table), self.extract_records(table)
            with prefix_errors(f"In the concept {name!r}"):
                self.predict(rows, np.full(len(rows), index), records)

    def _encode_concept(self, X: Table, y: NDArray[Any] | None) -> tuple[FloatArray, FloatArray]:
        if len(X) < (min_rows := get_min_reference_rows(self.window)):
            raise InputError(
                f"With window={self.window}, concepts need {min_rows:,} rows, got {len(X):,}."
            )
        rows = self.codec.encode_rows(X, grow=True)
        if y is None:
            return rows, np.full(len(X), np.nan)
        encode_targets = convert_targets if self.task == "regression" else self.label_encoder.encode
        targets = encode_targets(y, len(X))
        if np.isnan(targets).all():
            raise InputError("All targets are missing.")
        return rows, targets

    def _extract_records(self, table: Table, is_online: bool) -> list[Record] | None:
        """Return no records for a batch estimator, whose columns are those of the schema."""
        return self.codec.extract_records(table) if is_online or self.codec.sparse_width else None

    def _restore_rows(self, rows: FloatArray, records: list[Record] | None) -> Table:
        if self.codec.sparse_width or any(record is not None for record in records or ()):
            return self.codec.restore_rows(rows, records)
        return decode_rows(rows, self.schema, other_as_missing=True, is_open=True)

    def _get_member_labels(self) -> tuple[Hashable, ...]:
        """Return the class labels if the members receive those instead of codes."""
        return self.label_encoder.labels if self.codec.keeps_originals else ()

    def _find_index_columns(self, rows: FloatArray, is_sorted_by_target: bool) -> list[int]:
        columns = find_index_columns(rows, self.schema.category_codes)
        if is_sorted_by_target and self.task == "regression":
            # A feature that determines the target is then monotonic too, but is rarely an integer.
            return [j for j in columns if not np.nan_to_num(rows[:, j] % 1).any()]
        return columns

    def _fit_member(
        self,
        learner: Any,
        concept: TrainingSet,
        order: IntArray,
        rows: FloatArray,
        y: FloatArray,
        seed: int,
    ) -> FixedMember:
        """Train a member. ``rows`` and ``y`` are the encoded rows of ``concept`` in ``order``."""
        is_labeled = ~np.isnan(y)
        targets = y[is_labeled] if self.task == "regression" else y[is_labeled].astype(np.int64)
        indices = order[is_labeled]
        records = self._extract_records(concept.X, is_online_model(learner))
        table = self._restore_rows(rows[is_labeled], records and [records[i] for i in indices])
        weights = None if concept.weights is None else concept.weights[indices]
        labels = self._get_member_labels()
        member = FixedMember(learner, self.task, table, targets, weights, labels, seed)
        if (schema := getattr(member.model, "schema_", None)) is not None:
            schema.accepts_any_keys = True  # the pool's schema validates every row
        return member

    def _fit_assigner(
        self, inputs: list[FloatArray], index_columns: list[int], alpha: float, seed: int
    ) -> Assigner:
        if 0 < len(index_columns) < self.schema.column_count:
            note = describe_index_columns(self.schema.columns[j] for j in index_columns)
            self.notes.append(f"{note} The members still receive every column.")
        if self.method == "pcdd":
            return fit_pcdd_assigner(inputs, self.schema, index_columns, self.window)
        selector = RankSelector(
            self.window, alpha, text=self.schema.category_codes, ignore=index_columns, seed=seed
        )
        for rows in inputs:
            selector.add(rows)
        self.notes += generate_selector_notes(selector, self.names, self.sizes)
        return RankAssigner(selector)

    def _compute_fingerprint(self, inputs: list[FloatArray], alpha: float, seed: int) -> str:
        """Hash the inputs and parameters. Checkpoints store the result, so it must be stable."""
        columns, codes = self.schema.columns, self.schema.category_codes
        parameters = (self.names, columns, codes, self.method, self.window, alpha, seed)
        digest = hashlib.sha256(ascii(parameters).encode())
        for rows in inputs:
            digest.update(rows.data)
        return digest.hexdigest()


def _create_codec(tables: list[Table], keeps_originals: bool) -> RowCodec:
    """Return the codec for the first concept's columns, or for the keys of all dict rows."""
    first = tables[0]
    if not len(first):
        raise InputError("A concept has 0 rows.")
    if all(table.is_open for table in tables):
        rows = [row for table in tables for row in table.iterate_original_rows()]
        first = read_rows(rows, keeps_originals)
    return RowCodec(first, keeps_originals)


def _is_sorted(targets: FloatArray, task: Task) -> bool:
    """Return whether non-constant targets are monotonic, or grouped by class."""
    steps = np.diff(targets)
    if not steps.any():
        return False
    if task == "regression":
        return bool((steps >= 0).all() or (steps <= 0).all())
    return bool(np.count_nonzero(steps) + 1 == len(np.unique(targets)))
