"""Single-row predictions that an ensemble must not record, because no label will follow them."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

IS_RECORDING = ContextVar("is_recording", default=True)


def predict_unrecorded[T](predict: Callable[[Any], T], x: Any) -> T:
    """Return ``predict(x)``, without changing any learner that it calls."""
    with IS_RECORDING.set(False):
        return predict(x)
