"""Routing of rows to concepts and selection of the serving models, by the compiled loops."""

import copy
from functools import cached_property
from typing import Any, cast

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.kernel_calls import BoundKernel
from streamgauge.estimators.protocol import Learner
from streamgauge.estimators.third_party import ThirdPartyEstimator
from streamgauge.pool.online import kernels
from streamgauge.pool.online.concept_profiles import BLOCK_SIZE
from streamgauge.pool.online.concepts import NOVELTY_DETECTED
from streamgauge.pool.online.hidden_columns import can_omit_keys
from streamgauge.pool.online.membership import add_trainer
from streamgauge.pool.online.queue_training import train_members
from streamgauge.pool.online.selection import IS_AUTOCORRELATED
from streamgauge.pool.online.state import EngineState, Switch
from streamgauge.pool.row_codec import RowCodec
from streamgauge.tabular.targets import LabelEncoder


class EngineKernels:
    """The compiled loops of one engine, bound to its arrays."""

    def __init__(self) -> None:
        matrix, vector, indices = np.empty((2, 2)), np.empty(2), np.empty(2, np.int64)
        self.route = BoundKernel(kernels.route_rows, matrix, matrix, indices)
        self.assign = BoundKernel(kernels.assign_rows, matrix, vector, indices, indices, indices)
        self.label = BoundKernel(kernels.process_label, 0, 0.0)
        self.predict = BoundKernel(kernels.predict_assignments, matrix, indices)


class PoolEngine(EngineState):
    """Routes rows to concepts, selects the serving models, and scores their predictions."""

    def __init__(
        self, template: Learner, codec: RowCodec, label_encoder: LabelEncoder | None, capacity: int
    ) -> None:
        # propagate_classes modifies the wrapper, which must not change the pool's own parameter.
        is_wrapper = isinstance(template, ThirdPartyEstimator)
        super().__init__(
            copy.copy(template) if is_wrapper else template, codec, label_encoder, capacity
        )
        add_trainer(self)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_kernels"}

    def bind_route_kernel(self) -> BoundKernel:
        """Return `kernels.route_rows`, bound to the current arrays."""
        return self._kernels.route.bind(self.tracker.state, self.tracker.score_table, self.buffer)

    def bind_assign_kernel(self) -> BoundKernel:
        """Return `kernels.assign_rows`, bound to the current arrays."""
        return self._kernels.assign.bind(self.selection, self.buffer, self.queue)

    def bind_label_kernel(self) -> BoundKernel:
        """Return `kernels.process_label`, bound to the current arrays."""
        return self._kernels.label.bind(self.selection, self.buffer, self.queue)

    def bind_predict_kernel(self) -> BoundKernel:
        """Return `kernels.predict_assignments`, bound to the current arrays."""
        tracker = self.tracker
        return self._kernels.predict.bind(tracker.state, tracker.score_table, self.selection)

    def route_rows(self, X: FloatArray) -> tuple[IntArray, int]:
        """Route rows up to the first event. Return their concept slots, and the event.

        Call `assign_rows` next, and then `handle_event` unless the event is ``NO_EVENT``.
        """
        concepts = np.empty(len(X), dtype=np.int64)
        count, event = self.bind_route_kernel().call(X, self.tracker.encode_features(X), concepts)
        return concepts[:count], event

    def assign_rows(
        self,
        concepts: IntArray,
        predictions: FloatArray,
        y_true: FloatArray,
        label_rows: IntArray,
        due_rows: IntArray,
    ) -> tuple[IntArray, int]:
        """Return the serving models of the rows just routed, and the number of labels processed.

        The labels of ``label_rows`` are processed after the sorted ``due_rows``, except those that
        are due after the last row.
        """
        models, assign = np.empty_like(concepts), self.bind_assign_kernel().call
        label_count = assign(predictions, y_true, label_rows, due_rows, models)
        self.record_switches(concepts, models)
        return models, label_count

    def record_switches(self, concepts: IntArray, models: IntArray) -> None:
        """Add the changes among the latest rows, given their slots, to the history."""
        first_row = self.tracker.row_count - len(concepts)
        starts = [0]
        if len(concepts) > 1:
            is_changed = (concepts[1:] != concepts[:-1]) | (models[1:] != models[:-1])
            starts += (np.flatnonzero(is_changed) + 1).tolist()
        history = self.history
        for i in starts:
            concept = self.trainers[concepts.item(i)].active_member.concept
            member = self.members.get(models.item(i))
            number = None if member is None else member.number
            if not history or (concept, number) != (history[-1].concept, history[-1].member):
                history.append(Switch(first_row + i, concept, number))

    def handle_event(self, event: int) -> None:
        """Refit the concept profiles, with a new concept if novelty was detected."""
        tracker = self.tracker
        if event == NOVELTY_DETECTED:
            # The first block initializes concept 0, whose trainer already exists.
            concept = add_trainer(self) if tracker.row_count > BLOCK_SIZE else 0
            tracker.add_concept(concept, self.buffer, self.schema.category_codes)
        else:
            tracker.refit_profiles(self.buffer, self.schema.category_codes)
        self.selection.counters[IS_AUTOCORRELATED] = tracker.state.profiles.is_autocorrelated
        self._update_hidden_columns()

    def process_label(self, row: int, y_true: float) -> None:
        """Score and queue an encoded label, and train the members if a batch is complete."""
        if self.bind_label_kernel().call(row, y_true):
            train_members(self)

    def predict_assignments(self, X: FloatArray) -> IntArray:
        """Return the models that would serve ``X`` if no label arrived. No state changes."""
        models = np.empty(len(X), dtype=np.int64)
        self.bind_predict_kernel().call(self.tracker.encode_features(X), models)
        return models

    def replace_template(self, template: Learner, is_classifier: bool) -> None:
        """Change the learner and the task of a classifier's engine that has received no label."""
        self.template, self.selection = (
            template,
            self.selection._replace(is_classifier=is_classifier),
        )
        if not is_classifier:
            self.label_encoder, self.increasing_columns = None, {}
        for member in self.members.values():
            member.learner = copy.deepcopy(template)

    def propagate_classes(self, generalist: Learner) -> None:
        """Copy a third-party generalist's classes to members, whose first rows may lack one."""
        if isinstance(generalist, ThirdPartyEstimator):
            classes = generalist.get_classes()
            for learner in (self.template, *(member.learner for member in self.members.values())):
                cast("ThirdPartyEstimator", learner).declared_classes = classes

    @cached_property
    def _kernels(self) -> EngineKernels:
        return EngineKernels()

    def _update_hidden_columns(self) -> None:
        schema, indices = self.schema, self.tracker.index_columns
        names = [schema.columns[j] for j in indices if j not in schema.category_codes]
        if self.codec.sparse_width or len(names) == schema.column_count:
            names = []
        if names and names != self.hidden_columns and self.codec.keeps_originals:
            (row,) = self.restore_rows(self.tracker.row_count - 1).iterate_original_rows()
            target = 0.0 if self.label_encoder is None else True
            names = names if can_omit_keys(self.template, row, names, target) else []
        self.hidden_columns = names
