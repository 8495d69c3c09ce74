"""The parameters of an engine, and the digest that identifies its events."""

import hashlib
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.tabular.schema import Schema


class Settings(NamedTuple):
    """The validated parameters of `Monitor`, for one feed. With ticks, ``period`` is in ticks."""

    false_alarm_every: float
    period: int | None
    min_size: float
    relearn: bool | int


def compute_digest(rows: FloatArray, schema: Schema, settings: Settings) -> str:
    """Return a hash that identifies a reference and the settings of its monitor."""
    parameters = [float(value or 0) for value in settings]
    digest = hashlib.sha256(ascii((list(map(str, schema.columns)), parameters)).encode())
    digest.update(np.ascontiguousarray(rows).data)
    return digest.hexdigest()[:32]
