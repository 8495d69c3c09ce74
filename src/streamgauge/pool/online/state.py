"""The data of an online pool, and the form in which its models receive the buffered rows."""

from collections import deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.estimators.protocol import Learner, PredictionBatch
from streamgauge.pool.online import kernels
from streamgauge.pool.online.concept_profiles import BLOCK_SIZE
from streamgauge.pool.online.concepts import REVISION_ROWS, ConceptTracker
from streamgauge.pool.online.hidden_columns import (
    IncreasingColumns,
    hide_columns,
    list_masked_columns,
    track_increasing_columns,
)
from streamgauge.pool.online.kernels import LABELS_UNTIL_TRAINING, QUEUE_LENGTH
from streamgauge.pool.online.row_buffer import (
    NO_INDEX,
    create_row_buffer,
    get_buffer_index,
    grow_row_buffer,
)
from streamgauge.pool.online.row_store import RowStore
from streamgauge.pool.online.selection import create_selection_state
from streamgauge.pool.online.training import MAX_BATCH_SIZE, MIN_BATCH_SIZE, Member, MemberTrainer
from streamgauge.pool.row_codec import Record, RowCodec
from streamgauge.tabular.schema import Schema
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import LabelEncoder

MAX_HISTORY = 1000
_MAX_BATCH_ELEMENTS = 1 << 19


@dataclass(frozen=True)
class Switch:
    """A change of concept or of serving model.

    Attributes
    ----------
    row
        The first row to which the change applies.
    concept
        The concept to which the inputs were assigned.
    member
        The number of the serving member, or None for the generalist.
    """

    row: int
    concept: int
    member: int | None


class EngineState:
    """The concepts, the members and the buffered rows of a pool.

    Kernels identify members and concepts by reusable slots, which are indices below ``capacity``.
    ``members`` and ``trainers`` are keyed by slot. `Member` and `Switch` hold permanent numbers.
    """

    def __init__(
        self, template: Learner, codec: RowCodec, label_encoder: LabelEncoder | None, capacity: int
    ) -> None:
        self.template = template
        self.codec, self.label_encoder, self.store = codec, label_encoder, RowStore()
        self.hidden_columns: list[Hashable] = []  # the names that the members do not receive
        self.increasing_columns: IncreasingColumns = {}  # which the generalist does not receive
        column_count = codec.schema.column_count
        self.tracker = ConceptTracker(column_count, capacity)
        self.selection = create_selection_state(capacity, label_encoder is not None)
        self.buffer = create_row_buffer(2 * REVISION_ROWS, column_count, capacity)
        self.queue = _create_queue(column_count)
        self.members: dict[int, Member] = {}
        self.trainers: dict[int, MemberTrainer] = {}
        self.next_member_number = self.next_concept_number = 0
        self.history: deque[Switch] = deque(maxlen=MAX_HISTORY)

    @property
    def schema(self) -> Schema:
        """The columns by which rows are routed."""
        return self.codec.schema

    @property
    def labels_until_training(self) -> int:
        """The number of labels that can arrive before any member changes; at least 1."""
        return max(1, self.queue.counters.item(LABELS_UNTIL_TRAINING))

    def get_candidates(self) -> list[tuple[int, int]]:
        """Return the member slot and concept slot of each member that can serve."""
        concepts = self.selection.member_concepts.tolist()
        return [(slot, concept) for slot, concept in enumerate(concepts) if concept != NO_INDEX]

    def get_candidate_learners(self) -> dict[int, Any]:
        """Return the learner of each member that can serve, by slot."""
        return {slot: self.members[slot].learner for slot, _ in self.get_candidates()}

    def reserve_rows(self, count: int) -> None:
        """Ensure that the buffer retains the latest ``count`` rows."""
        if count + REVISION_ROWS >= len(self.buffer.X):
            min_rows = count + REVISION_ROWS + 1
            self.buffer = grow_row_buffer(self.buffer, min_rows, self.tracker.row_count)
        store = self.store
        if len(store.records) + len(store.weights) > store.capacity:
            queued = [trainer.row_numbers for trainer in self.trainers.values()]
            queued.append(self.queue.rows[: self.queue.counters[QUEUE_LENGTH]])
            first_row = self.tracker.row_count - len(self.buffer.X)
            self.store.remove_unused(first_row, np.concatenate(queued).tolist())

    def may_change_columns(self, x: Any) -> bool:
        """Return whether a row of the first block may change the keys that are used for routing."""
        if not (self.codec.is_open and hasattr(x, "keys")):
            return False
        return bool(self.store.records or self.schema.find_new_columns(x))

    def get_buffered_row(self, row: int) -> tuple[FloatArray, Record]:
        """Return the vector and the record of the row with the number ``row``."""
        return self.buffer.X[get_buffer_index(self.buffer, row)], self.store.records.get(row)

    def restore_rows(self, *row_numbers: int) -> Table:
        """Return buffered rows as a batch."""
        rows = np.array(row_numbers, np.int64)
        X = self.buffer.X[rows % len(self.buffer.X)]
        return self.codec.restore_rows(X, self.store.get_records(rows))

    def replace_codec(self, codec: RowCodec, first_rows: Table) -> None:
        """Encode all rows so far again. Valid only within the first block."""
        X, column_count = codec.encode_rows(first_rows, grow=True), codec.schema.column_count
        self.codec, self.store.records = codec, {}
        self.store.add_records(0, codec.extract_records(first_rows))
        self.buffer = self.buffer._replace(X=np.zeros((len(self.buffer.X), column_count)))
        self.buffer.X[: len(X)] = X
        old_queue, self.queue = self.queue, _create_queue(column_count)
        length = old_queue.counters[QUEUE_LENGTH]
        self.queue.counters[:] = old_queue.counters
        for name in ("rows", "concepts", "y"):
            getattr(self.queue, name)[:length] = getattr(old_queue, name)[:length]
        self.queue.X[:length] = X[old_queue.rows[:length]]
        samples = np.zeros((*self.tracker.state.samples.shape[:2], column_count))
        self.tracker.state = self.tracker.state._replace(samples=samples)
        self.trainers[0].X = np.empty((0, column_count))

    def find_increasing_columns(self, X: FloatArray) -> IncreasingColumns:
        """Return what ``increasing_columns`` will be after the next rows, without changing it."""
        columns, codec, row = self.increasing_columns, self.codec, self.tracker.row_count
        if not (columns or row <= BLOCK_SIZE):
            return columns
        if self.label_encoder is None or codec.keeps_originals or codec.sparse_width:
            return columns
        return track_increasing_columns(columns, self.buffer, row, X, codec.schema.category_codes)

    def create_generalist_row(
        self, vector: FloatArray, record: Record, row: int, columns: IncreasingColumns
    ) -> Any:
        """Return the encoded row with the number ``row`` as the generalist receives it."""
        hidden = [self.schema.columns[j] for j in list_masked_columns(columns, row)]
        return self.codec.restore_row(vector, record, hidden)

    def create_member_rows(self, X: FloatArray, records: Sequence[Record] | None) -> Table:
        """Return encoded rows as the members receive them."""
        rows = self.codec.restore_rows(X, records)
        return hide_columns(rows, self.hidden_columns, self.codec.keeps_originals)

    def create_member_row(self, vector: FloatArray, record: Record) -> Any:
        """Return one encoded row as the members receive it."""
        return self.codec.restore_row(vector, record, self.hidden_columns)

    def restore_member_rows(self, X: FloatArray, row_numbers: IntArray) -> Table:
        """Return buffered rows as the members receive them."""
        return self.create_member_rows(X, self.store.get_records(row_numbers))

    def encode_predictions(self, batch: PredictionBatch) -> FloatArray:
        """Return each row's predicted value or class code, with -1 for no class."""
        if self.label_encoder is None or batch.classes is None:
            return batch.values
        codes = np.array([-1, *map(self.label_encoder.encode_one, batch.classes)])
        return codes[batch.predicted_indices + 1]


def _create_queue(column_count: int) -> kernels.TrainingQueue:
    capacity = min(MAX_BATCH_SIZE, _MAX_BATCH_ELEMENTS // column_count) + REVISION_ROWS
    return kernels.create_training_queue(capacity, column_count, MIN_BATCH_SIZE)
