"""The state of a server: its model, its keys and its scores.

A request is first checked, which changes nothing, and then applied. Applying is deterministic, so
replaying the applied items restores the state.
"""

import math
from collections import OrderedDict, deque
from collections.abc import Hashable
from http import HTTPStatus
from typing import Any, Self

import msgspec
from msgspec import Struct

from streamgauge.errors import InputError
from streamgauge.service.console import encode_json
from streamgauge.service.http.limits import MAX_TABLE_BYTES, Limits
from streamgauge.service.http.messages import (
    LabelItem,
    PredictItem,
    RequestError,
)
from streamgauge.service.http.served_model import create_served_model
from streamgauge.service.http.validation import (
    LabelScale,
    check_features,
    convert_label,
    is_same_label,
)
from streamgauge.service.saved_model import get_classes

SCORE_WINDOW = 1000

_encode, _decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder().decode
_decode_response = msgspec.json.Decoder().decode


class PendingRow(Struct, array_like=True, gc=False):
    """A row without a label. ``index`` counts predictions, and ``features`` is MessagePack."""

    index: int
    features: bytes
    response: bytes
    forecast: tuple[float, ...]

    def decode_prediction(self) -> Any:
        """Return the prediction in ``response``."""
        return _decode_response(self.response)["prediction"]


class LabeledRow(Struct, array_like=True, gc=False):
    """What is needed to answer a retry for a row whose label has been learned."""

    features: bytes
    response: bytes
    label: float | int | bool | str


class _StoredTables(Struct):
    prediction_count: int
    label_count: int
    expired_count: int
    max_pending: int
    pending: dict[str, PendingRow]
    labeled: dict[str, LabeledRow]
    outcomes: list[tuple[float, bool | None]]
    label_scale: LabelScale


class ServingState:
    """A model with the keys that it has predicted.

    Attributes
    ----------
    pending, labeled
        The rows by key, oldest first.
    prediction_count, label_count, expired_count
        The numbers of keys that have been predicted, labeled and expired, without retries.
    """

    def __init__(self, model: Any, max_pending: int) -> None:
        self.served = create_served_model(model)
        self.pending: OrderedDict[str, PendingRow] = OrderedDict()
        self.labeled: OrderedDict[str, LabeledRow] = OrderedDict()
        self.prediction_count = self.label_count = self.expired_count = 0
        self._pending_bytes = self._labeled_bytes = 0
        self._label_scale = LabelScale()
        self._outcomes: deque[tuple[float, bool | None]] = deque(maxlen=SCORE_WINDOW)
        self.set_max_pending(max_pending)

    @classmethod
    def decode_tables(cls, model: Any, content: bytes) -> Self:
        """Return the state with ``model`` and the result of `encode_tables`."""
        tables = msgspec.msgpack.decode(content, type=_StoredTables)
        state = cls(model, max(tables.max_pending, 1))
        state.prediction_count, state.label_count = tables.prediction_count, tables.label_count
        state.expired_count = tables.expired_count
        state.pending.update(tables.pending)
        state.labeled.update(tables.labeled)
        state._outcomes.extend(tables.outcomes)
        state._label_scale = tables.label_scale
        state._pending_bytes = sum(map(_get_size, tables.pending.values()))
        state._labeled_bytes = sum(map(_get_size, tables.labeled.values()))
        return state

    def encode_tables(self) -> bytes:
        """Return all but the model as MessagePack."""
        counts = self.prediction_count, self.label_count, self.expired_count, self.max_pending
        tables = self.pending, self.labeled, list(self._outcomes)
        return _encode(_StoredTables(*counts, *tables, self._label_scale))

    def set_max_pending(self, max_pending: int) -> None:
        """Set the limit on keys, which applies from the next request."""
        self.max_pending = int(min(max_pending, self.served.max_pending))

    def check_predictions(
        self, items: list[PredictItem], known_names: frozenset[Hashable] | None
    ) -> tuple[list[PredictItem], dict[str, bytes]]:
        """Return the items with new keys, and the earlier response for each other key."""
        new_items: dict[str, PredictItem] = {}
        responses: dict[str, bytes] = {}
        for index, item in enumerate(items):
            key, features = str(item.key), item.features
            if (row := self.pending.get(key) or self.labeled.get(key)) is not None:
                earlier_features, responses[key] = _decode(row.features), row.response
            elif key in new_items:
                earlier_features = new_items[key].features
            else:
                try:
                    check_features(self.served, self.served.convert_features(features), known_names)
                except Exception as error:  # a model of another library may raise any type
                    status = HTTPStatus.UNPROCESSABLE_CONTENT
                    raise RequestError(status, str(error), index) from None
                new_items[key] = item
                continue
            if features != earlier_features:
                message = f"key {key!r} was already predicted with other features. Use a new key."
                raise RequestError(HTTPStatus.CONFLICT, message, index)
        return list(new_items.values()), responses

    def apply_predictions(self, items: list[PredictItem]) -> dict[str, bytes]:
        """Predict the new items of `check_predictions`, and return the response for each key."""
        served, pending, responses = self.served, self.pending, {}
        for item in items:
            key, features = str(item.key), _encode(item.features)
            prediction, forecast = served.predict_row(
                item.key, served.convert_features(item.features)
            )
            responses[key] = response = encode_json(prediction)
            pending[key] = PendingRow(self.prediction_count, features, response, forecast)
            self._pending_bytes += len(features) + len(response)
            self.prediction_count += 1
        served.refresh_schema()
        min_index = self.prediction_count - self.max_pending
        while pending and (
            next(iter(pending.values())).index < min_index or self._pending_bytes > MAX_TABLE_BYTES
        ):
            key, row = pending.popitem(last=False)
            served.release_row(key)
            self._pending_bytes -= _get_size(row)
            self.expired_count += 1
        return responses

    def check_labels(self, items: list[LabelItem], limits: Limits) -> list[LabelItem]:
        """Return the items that have not been learned, with labels of the model's type."""
        task, new_items = self.served.task, dict[str, LabelItem]()
        classes = list(get_classes(self.served.model)) if task == "classification" else []
        is_guarded = self.served.is_outlier_sensitive and not limits.has_label_range
        scale = self._label_scale
        for index, item in enumerate(items):
            key = str(item.key)
            try:
                label: Any = convert_label(item.label, task, classes, limits)
                if is_guarded and (row := self.pending.get(key)):
                    scale.check_label(label, row.decode_prediction())
                    scale = scale.add_label(label)
            except InputError as error:
                raise RequestError(HTTPStatus.UNPROCESSABLE_CONTENT, str(error), index) from None
            if (earlier := self.labeled.get(key) or new_items.get(key)) is not None:
                if not is_same_label(earlier.label, label):
                    message = f"key {key!r} already has the label {earlier.label!r}."
                    raise RequestError(HTTPStatus.CONFLICT, message, index)
            elif key in self.pending:
                new_items[key] = LabelItem(key, label)
            else:
                raise RequestError(
                    HTTPStatus.NOT_FOUND,
                    f"key {key!r} is not pending: it was never predicted, or has expired "
                    f"(--max-pending is {self.max_pending:,}).",
                    index,
                )
        return list(new_items.values())

    def apply_labels(self, items: list[LabelItem]) -> None:
        """Learn the result of `check_labels`."""
        served, labeled = self.served, self.labeled
        for item in items:
            row = self.pending.pop(key := str(item.key))
            labeled[key] = LabeledRow(row.features, row.response, item.label)
            x, size = served.convert_features(_decode(row.features)), _get_size(row)
            served.learn_row(key, x, item.label, row.forecast)
            self._record_outcome(row, item.label)
            self._pending_bytes -= size
            self._labeled_bytes += size
            self.label_count += 1
        served.refresh_schema()
        served.check_divergence(x)
        while len(labeled) > self.max_pending or self._labeled_bytes > MAX_TABLE_BYTES:
            self._labeled_bytes -= _get_size(labeled.popitem(last=False)[1])

    def compute_scores(self) -> dict[str, float]:
        """Score the predictions that were issued for the last `SCORE_WINDOW` labels."""
        if not (count := len(self._outcomes)):
            return {}
        errors = [error for error, _ in self._outcomes]
        if self.served.task != "regression":
            return {"accuracy": 1 - sum(errors) / count}
        scores = {"mae": sum(errors) / count, "rmse": math.hypot(*errors) / math.sqrt(count)}
        if hits := [is_covered for _, is_covered in self._outcomes if is_covered is not None]:
            scores["coverage"] = sum(hits) / len(hits)
        return scores

    def _record_outcome(self, row: PendingRow, label: Any) -> None:
        prediction = row.decode_prediction()
        if self.served.task != "regression":
            self._outcomes.append((float(not is_same_label(prediction, label)), None))
            return
        self._label_scale = self._label_scale.add_label(label)
        if prediction is not None:
            is_covered = row.forecast[1] <= label <= row.forecast[2] if row.forecast else None
            self._outcomes.append((abs(float(prediction - label)), is_covered))


def _get_size(row: PendingRow | LabeledRow) -> int:
    return len(row.features) + len(row.response)
