"""The part of a learner that owns its schema and state, and calls the compiled loops."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, ClassVar

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.dict_reader import CAN_READ_DICTS, create_dict_reader
from streamgauge.core.locking import Synchronized
from streamgauge.core.loops import Loops, Rule
from streamgauge.core.state_binding import bind_state
from streamgauge.errors import InputError
from streamgauge.estimators.protocol import PredictionBatch
from streamgauge.estimators.recording import IS_RECORDING
from streamgauge.learners.preprocessing.encoding import (
    EncodedRows,
    create_schema,
    encode_row,
    encode_table,
)
from streamgauge.learners.preprocessing.entries import NO_ENTRIES
from streamgauge.learners.preprocessing.features import (
    FeatureState,
    Shape,
    compute_shape,
    create_feature_state,
    expand_hashed_features,
    get_shape,
    mark_categorical_columns,
)
from streamgauge.learners.preprocessing.hashed_state import create_hashed_state, has_hashed_capacity
from streamgauge.learners.preprocessing.pipeline import build_preprocessing_loops
from streamgauge.learners.state import copy_state, prepare_arrays
from streamgauge.learners.stream import EncodedBatch
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.row_packer import NUMBER_TYPES, reject_row
from streamgauge.tabular.schema import Schema, convert_row
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import Task, as_vector
from streamgauge.tabular.weights import convert_weight, convert_weights

# These attributes are bound to ``state_`` on first use, and are neither pickled nor saved.
BOUND_ATTRIBUTES = (
    "_run_rows",
    "_learn_row",
    "_predict_row",
    "_pack_row",
    "_dict_buffer",
    "_dict_keys",
    "_probabilities",
    "_labels",
)
_NO_WEIGHTS, _NO_STEPS = np.empty(0), np.empty(0, np.int64)


class KernelDriver(Synchronized, ABC):
    """Encodes input, grows the state and runs the loops. See `OnlineLearner`."""

    rule: ClassVar[Rule]
    task: ClassVar[Task]
    scale: bool = True
    uses_hashed_features: ClassVar[bool] = True

    # Saved pickles of user-defined subclasses contain these two names, so do not rename them.
    schema_: Schema
    state_: FeatureState
    _run_rows: Callable[..., tuple[int, int]]
    _learn_row: Callable[..., bool]
    _predict_row: Callable[..., Any]
    _pack_row: Callable[[Any], FloatArray | None]
    _dict_buffer: FloatArray | None  # the row that a dict is read into, if dicts can be read
    _dict_keys: tuple[Hashable, ...]  # keeps alive the keys whose addresses are bound
    _probabilities: FloatArray  # the output of a classifier's ``_predict_row``

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "state_":
            for bound_name in BOUND_ATTRIBUTES:
                vars(self).pop(bound_name, None)
        super().__setattr__(name, value)

    @abstractmethod
    def new_state(self, shape: Shape) -> Any:
        """Validate the parameters and create the initial state of the rule.

        Parameters
        ----------
        shape
            The numbers of features and classes to allocate arrays for.

        Returns
        -------
        NamedTuple
            Arrays, scalars and nested NamedTuples.
        """

    def expand_state(self, state: Any) -> Any:
        """Return a larger copy of a rule's state. Required if the rule defines ``has_capacity``.

        Parameters
        ----------
        state
            The state for which ``has_capacity`` returned False.
        """
        raise NotImplementedError

    @property
    def is_initialized(self) -> bool:
        """Whether the schema and the state exist."""
        return "state_" in vars(self)

    @abstractmethod
    def _apply_parameters(self) -> None:
        """Apply any changed parameters to the state, or reject them."""

    @abstractmethod
    def _encode_training_targets(self, y: Any, row_count: int) -> FloatArray:
        """Encode ``y``, and add any new classes to the learner."""

    @abstractmethod
    def _encode_test_targets(
        self, y: Any, row_count: int
    ) -> tuple[FloatArray, tuple[Hashable, ...] | None]:
        """Return the encoded ``y`` and the class labels, without modifying the learner."""

    def _get_labels(self) -> tuple[Hashable, ...] | None:
        return None

    def _compute_class_capacity(self) -> int:
        return 0

    def _predict_table(
        self, table: Table, classes: tuple[Hashable, ...] | None
    ) -> tuple[FloatArray, int]:
        """Return the predictions and the number of missing values, without changing the state."""
        out = _allocate_output(len(table), classes)
        missing_count = 0
        if self.is_initialized:
            rows, no_targets = encode_table(self.schema_, table, False), np.full(len(table), np.nan)
            X, run = self._select_input(rows), self._get_batch_loop(out)
            _, missing_count = run(X, no_targets, _NO_WEIGHTS, out, _NO_STEPS, 0)
        return out, missing_count

    def _get_loops(self) -> Loops:
        is_classifier, is_hashed = self.task == "classification", self.state_.hashed is not None
        return build_preprocessing_loops(type(self).rule, is_classifier, is_hashed)

    def _select_input(self, rows: EncodedRows) -> Any:
        """Return the batch loop's ``X``. Without a hashed state, no entry has been learned."""
        return rows.values if self.state_.hashed is None else tuple(rows)

    def _get_batch_loop(self, out: FloatArray) -> Callable[..., tuple[int, int]]:
        if "_run_rows" not in vars(self):
            X = self._select_input(EncodedRows(np.empty((2, 2))))
            arguments = X, np.empty(2), np.empty(2), out, _NO_STEPS, 0
            self._run_rows = bind_state(self._get_loops().run, self.state_, *arguments)
        return self._run_rows

    def _process_rows(
        self, batch: EncodedBatch, steps: IntArray | None = None, pending_count: int = 0
    ) -> PredictionBatch:
        """Run a `LabelSchedule`'s steps, or by default predict and learn each row at once.

        The first ``pending_count`` rows have been predicted before.
        """
        X, y, weights = self._select_input(batch[0]), batch[1], batch[2]
        out = _allocate_output(len(y) - pending_count, self._get_labels())
        weights = _NO_WEIGHTS if weights is None else weights
        step, missing_total = 0, 0
        while step >= 0 and (steps is None or len(steps)):
            schedule = _NO_STEPS if steps is None else steps
            step, missing_count = self._get_batch_loop(out)(X, y, weights, out, schedule, step)
            missing_total += missing_count
            if step >= 0:
                self._add_capacity()
        return PredictionBatch(y[pending_count:], out, self._get_labels(), missing_total)

    def _encode_training_batch(self, X: Any, y: Any, sample_weight: Any) -> EncodedBatch:
        """Validate and encode a batch, and add its new categories and classes to the learner."""
        table = as_table(X)
        weights = convert_weights(sample_weight, len(table))
        if weights is not None:
            for weight in weights[(weights != 0) & (weights != 1)][:1].tolist():
                self._convert_weight(weight)
        if weights is None or weights.all():
            return *self._add_training_rows(table, y), weights
        # Rows with weight 0 are predicted, but add no category, key or class.
        y, is_kept = as_vector(y, len(table)), weights > 0
        self._encode_test_targets(y, len(table))
        self._add_training_rows(table[is_kept], y[is_kept])
        targets, classes = self._encode_test_targets(y, len(table))
        if classes is not None:
            targets[targets >= len(self._get_labels() or ())] = np.nan
        return encode_table(self.schema_, table, False), targets, weights

    def _add_training_rows(self, table: Table, y: Any) -> tuple[EncodedRows, FloatArray]:
        if self.is_initialized:
            self._apply_parameters()
            if not self.schema_.is_numeric or table.is_open:
                self._encode_test_targets(y, len(table))  # an invalid target must change nothing
            schema = self.schema_
        else:
            self._encode_test_targets(y, len(table))
            if not len(table):
                raise InputError("The first batch has 0 rows, while a minimum of 1 is required.")
            schema = create_schema(table)
        rows = encode_table(schema, table, True)
        if not self.is_initialized:
            self._initialize(schema)
        self._update_layout(rows.entries)
        return rows, self._encode_training_targets(y, len(table))

    def _update_layout(self, entries: FloatArray) -> None:
        """Prepare the state to learn rows with the schema's current types, and with ``entries``."""
        mark_categorical_columns(self.state_, self.schema_)
        if len(entries) and self.state_.hashed is None:
            hashed = create_hashed_state(self._get_shape().columns, self.uses_hashed_features)
            self.state_ = self.state_._replace(hashed=hashed)

    def _get_shape(self) -> Shape:
        return get_shape(self.state_, self._compute_class_capacity())

    def _convert_weight(self, weight: Any) -> float:
        value = convert_weight(weight)
        if value not in (0, 1) and self.rule.learn_weighted is None:
            raise InputError(
                f"{type(self).__name__} supports only the sample weights 0 and 1, not {weight!r}."
            )
        return value

    def _add_capacity(self) -> None:
        state = self.state_
        if state.hashed is None or has_hashed_capacity(state.hashed):
            self.state_ = state._replace(rule=self.expand_state(state.rule))
            return
        state = expand_hashed_features(state)
        if (shape := get_shape(state, self._compute_class_capacity())) != self._get_shape():
            state = state._replace(rule=self._copy_rule_state(shape))
        self.state_ = state

    def _copy_rule_state(self, shape: Shape) -> Any:
        """Return a copy of the rule's state that supports the larger ``shape``."""
        return prepare_arrays(copy_state(self.state_.rule, self.new_state(shape)))

    def _initialize(self, schema: Schema) -> None:
        if not isinstance(self.scale, bool | np.bool_):
            raise InputError(f"scale must be True or False, not {self.scale!r}.")
        shape = compute_shape(schema, self._compute_class_capacity())
        state = create_feature_state(self.new_state(shape), schema, self.scale)
        self.state_ = prepare_arrays(state)
        self.schema_ = schema
        mark_categorical_columns(self.state_, schema)

    def _validate_and_predict_row(self, x: Any) -> Any:
        """Return the result of ``_predict_row`` for a row that has not taken the fast path."""
        row = self._select_row(*encode_row(self.schema_, x, False))
        if "_predict_row" not in self.__dict__:
            loops = self._get_loops()
            predict = self._bind_row_function(loops.predict_row)
            if self.rule.remember is not None:
                predict = partial(_record_row, predict, self._bind_row_function(loops.remember_row))
            self._predict_row = predict
        return self._predict_row(row, 0)

    def _encode_training_row(self, x: Any) -> Any:
        """Encode a row that has not taken the fast path."""
        if "state_" not in self.__dict__:
            self._initialize(create_schema(convert_row(x)))
        elif "_learn_row" not in self.__dict__:
            self._apply_parameters()
        had_untyped_columns = bool(self.schema_.untyped_columns)
        values, entries = encode_row(self.schema_, x, True)
        if had_untyped_columns or (len(entries) and self.state_.hashed is None):
            self._update_layout(entries)
        return self._select_row(values, entries)

    def _learn_encoded_row(self, row: Any, y: float, weight: float) -> None:
        """Bind ``_learn_row`` and add capacity as needed. Skip the row if ``y`` is NaN."""
        while True:
            if "_learn_row" not in self.__dict__:
                self._learn_row = self._bind_row_function(self._get_loops().learn_row, 0.0, 1.0)
            if y != y or self._learn_row(row, 0, y, weight):
                return
            self._add_capacity()

    def _bind_row_function(self, kernel: Any, *arguments: Any) -> Callable[..., Any]:
        if "_dict_keys" not in self.__dict__:
            self._dict_keys = () if self.schema_.is_sparse else self.schema_.columns
            self._probabilities = np.zeros((1, self._compute_class_capacity()))
        state = self.state_, create_dict_reader(self._dict_keys, NUMBER_TYPES), self._probabilities
        return bind_state(kernel, state, self._select_row(np.empty(2), NO_ENTRIES), 0, *arguments)

    def _select_row(self, values: FloatArray, entries: FloatArray) -> Any:
        """Return a single-row function's ``x``, and update the fast path for the next row."""
        is_dense = self.state_.hashed is None
        pack_row = self.schema_.get_row_packer() if is_dense else reject_row
        if pack_row is not self.__dict__.get("_pack_row"):
            reads_dicts = CAN_READ_DICTS and is_dense and self.schema_.packs_dicts
            self._dict_buffer = np.empty(self.schema_.column_count) if reads_dicts else None
            self._pack_row = pack_row
        return values if is_dense else (values, entries)


def _record_row(
    predict: Callable[..., Any], remember: Callable[..., bool], row: Any, address: int
) -> Any:
    """Predict a row, and record the experts' outputs for its label, which may arrive late."""
    result = predict(row, address)
    if IS_RECORDING.get():
        remember(row, address)
    return result


def _allocate_output(row_count: int, classes: tuple[Hashable, ...] | None) -> FloatArray:
    return np.zeros(row_count if classes is None else (row_count, len(classes)))
