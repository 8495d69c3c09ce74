"""The methods of an online pool that serve or label many keyed rows, all or none."""

import copy
from collections.abc import Hashable
from itertools import count
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.locking import synchronized
from streamgauge.estimators.recording import predict_unrecorded
from streamgauge.pool.online import row_path
from streamgauge.pool.online.concept_profiles import BLOCK_SIZE
from streamgauge.pool.online.requests import Rows, SplitRow, check_retry, list_keys, list_rows
from streamgauge.pool.online.row_methods import UNIT_WEIGHT, RowMethods
from streamgauge.pool.online.step_kernels import DECLINED, MUST_TRAIN
from streamgauge.tabular.targets import LabelEncoder, Task, as_vector, convert_target
from streamgauge.tabular.weights import convert_weights


class KeyedBatchMethods(RowMethods):
    """The batch forms of `Pool.serve` and `Pool.label`."""

    @synchronized
    def serve_many(self, keys: Any, X: Any) -> list[Any]:
        """Call `serve` for each row in order. If any row is invalid, none is served.

        Parameters
        ----------
        keys
            The identifier of each row. A repeated key is a retry.
        X
            The rows: a list of dicts, an array or a data frame.

        Returns
        -------
        list
            The predicted values or class labels.
        """
        rows = list_rows(X)
        keys = list_keys(keys, len(rows))
        if (matrix := self._validate_rows(keys, rows)) is None:
            return list(map(self.serve, keys, rows, strict=True))
        predictions: list[Any] = []
        while (start := len(predictions)) < len(keys):
            first_row = self.rows
            if served := self._step.serve_rows(matrix[start:]):
                predictions += served
                self._pending.update(zip(keys[start : len(predictions)], count(first_row)))
                self._expire_labels(first_row + len(served))
            else:
                predictions.append(self.serve(keys[start], rows[start]))
        return predictions

    @synchronized
    def label_many(self, keys: Any, y: Any, sample_weight: Any = None) -> list[bool]:
        """Call `label` for each key in order. If any label is invalid, none is learned.

        Parameters
        ----------
        keys
            The identifiers that were passed to `serve`.
        y
            The target of each key.
        sample_weight
            A weight for each key.

        Returns
        -------
        list of bool
            For each key, False if it is unknown, already labeled or expired.
        """
        keys = list_keys(keys)
        targets = _list_targets(y, len(keys))
        if sample_weight is None and self._learn_known_labels(keys, targets):
            return [True] * len(keys)
        weights, task, classes = self._validate_labels(keys, targets, sample_weight)
        self._select_default_learner(task)
        if task == "classification" and self._engine:
            self._engine.label_encoder = classes  # one label alone might not imply the task
        return list(map(self.label, keys, targets, weights, strict=True))

    def _learn_known_labels(self, keys: list[Hashable], y: list[Any]) -> bool:
        """Learn plainly valid labels of distinct pending keys. Otherwise only return False."""
        pending = self._pending
        rows: list[Any] = list(map(pending.get, keys))
        if None in rows or len(set(rows)) < len(rows):
            return False
        if (targets := self._resume_step().pack_labels(rows, y)) is None:
            return False
        row_numbers, start = np.array(rows, np.int64), 0
        while start < len(keys):
            label_count, result = self._step.learn_labels(row_numbers[start:], targets[start:])
            for key in keys[start : start + label_count]:
                del pending[key]
            start += label_count
            if result == MUST_TRAIN:
                self._step.train_members()
            elif result == DECLINED:
                self.label(keys[start], y[start])
                start += 1
        return True

    def _validate_rows(self, keys: list[Hashable], rows: Rows) -> FloatArray | None:
        """Return the rows as a matrix if their keys are new and the compiled step accepts them."""
        engine, pending = self._engine, self._pending
        if engine is None or self.rows < BLOCK_SIZE:  # the first block defines the columns
            trial = copy.deepcopy(self)
            for key, x in zip(keys, rows, strict=True):
                trial.serve(key, x)
            return None
        is_new = len(set(keys)) == len(keys) and pending.keys().isdisjoint(keys)
        if is_new and (matrix := self._resume_step().pack_rows(rows)) is not None:
            return matrix
        codec = copy.deepcopy(engine.codec)
        first_rows: dict[Hashable, SplitRow] = {}
        for key, x in zip(keys, rows, strict=True):
            split_row = codec.split_row(x, True)
            if key in pending:
                check_retry(key, engine.get_buffered_row(pending[key]), split_row)
            elif key in first_rows:
                check_retry(key, first_rows[key], split_row)
            else:
                first_rows[key] = split_row
                if split_row[1] is not None or not hasattr(self.generalist, "rule"):
                    # A compiled learner accepts every row that the pool's vector represents.
                    predict_unrecorded(self.generalist.predict_one, x)
        return None

    def _validate_labels(
        self, keys: list[Hashable], targets: list[Any], sample_weight: Any
    ) -> tuple[list[float], Task | None, LabelEncoder | None]:
        """Return the weights, the result of `_infer_task`, and all classes."""
        vector = convert_weights(sample_weight, len(keys))
        weights = [UNIT_WEIGHT] * len(keys)
        if vector is not None:
            weights = [UNIT_WEIGHT if weight == 1 else weight for weight in vector.tolist()]
        labels: dict[Hashable, tuple[Any, float]] = {}
        for key, target, weight in zip(keys, targets, weights, strict=True):
            if key in self._pending:
                labels.setdefault(key, (target, weight))
        labels = {key: label for key, label in labels.items() if label[1]}
        accepted = np.fromiter((target for target, _ in labels.values()), object)
        task = self._infer_task(accepted, len(labels)) if labels else None
        if (task or self.task) == "regression":
            for target, _ in labels.values():
                convert_target(target)
        return weights, task, self._try_labels(labels, task)

    def _try_labels(
        self, labels: dict[Hashable, tuple[Any, float]], task: Task | None
    ) -> LabelEncoder | None:
        """Train a copy of the generalist on each new class, and on the first weighted row.

        Return a copy of the pool's label encoder with the new classes added.
        """
        engine, trial, has_weight = self._engine, None, False
        if engine is None:
            return None
        is_classifier = (task or self.task) == "classification"
        encoder = (engine.label_encoder or LabelEncoder()).copy()
        for key, (target, weight) in labels.items():
            class_count = len(encoder)
            if is_classifier:
                encoder.encode_one(target)
            if task is None and (len(encoder) > class_count or (weight != 1 and not has_weight)):
                trial = copy.deepcopy(self.generalist) if trial is None else trial
                row_path.train_generalist(engine, trial, self._pending[key], target, weight)
                has_weight = has_weight or weight != 1
        return encoder


def _list_targets(y: Any, row_count: int) -> list[Any]:
    if isinstance(y, list | tuple):  # as_vector would convert mixed types to a common one
        y = np.fromiter(y, object)
    return list(as_vector(y, row_count).tolist())
