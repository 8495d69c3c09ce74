"""The keys by which the messages of several partitions are ordered.

A key is a pair of times. It is a complex number, because NumPy orders those lexicographically.
"""

import math
import time
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray
from streamgauge.data.formats.json_records import parse_records
from streamgauge.data.parsing.bad_rows import BadRowHandler
from streamgauge.service.kafka.messages import TIMESTAMP, Messages
from streamgauge.tabular.column_names import find_column
from streamgauge.tabular.timestamps import MAX_SECONDS, TimeFormat

type KeyArray = NDArray[np.complex128]

MIN_KEY, MAX_KEY = complex(-math.inf, -math.inf), complex(math.inf, math.inf)
_MAX_FUTURE_SECONDS = 365 * 86_400


class KeyFunction:
    """Orders messages by their timestamps, and then by the time column in ``time_format``, if any.

    A required time column takes precedence in the messages from before the start of the run.
    Later ones keep the order of their timestamps, so that no device's clock can delay them.
    """

    def __init__(self, time_format: TimeFormat | None = None) -> None:
        is_required = time_format is not None and time_format.is_required
        self._backlog_end = 1000 * time.time() if is_required else -math.inf
        # The decoder reports invalid values, when it reaches them.
        self._time_format = time_format and time_format._replace(is_required=False)

    def compute_keys(self, messages: Messages) -> KeyArray:
        """Return a key for each message. A missing time is negative infinity."""
        timestamps, keys = messages.fields[:, TIMESTAMP], np.zeros(len(messages), np.complex128)
        keys.real = timestamps + MAX_SECONDS  # greater than any row's time
        if self._time_format is not None:
            keys.imag = times = _parse_times(messages, self._time_format)
            # A wrong clock would otherwise postpone the rest of its partition.
            times[times > self._backlog_end / 1000 + _MAX_FUTURE_SECONDS] = -math.inf
            is_backlog = timestamps < self._backlog_end
            keys.real[is_backlog], keys.imag[is_backlog] = times[is_backlog], timestamps[is_backlog]
        return keys


def _parse_times(messages: Messages, time_format: TimeFormat) -> FloatArray:
    seconds = time_format.parse_column(_extract_values(messages, str(time_format.name)))[:, 0]
    return np.where(np.isnan(seconds), -math.inf, seconds)


def _extract_values(messages: Messages, name: str) -> list[Any]:
    """Return the value of the column ``name`` in each message, or None."""
    lines = messages.to_lines()
    with suppress(ValueError, RecursionError):  # fast path: each message has exactly this key
        if len(rows := _create_decoder(name).decode_lines(lines)) == len(messages):
            return [row.value for row in rows]
    records, _ = parse_records(1, lines, BadRowHandler(skip=True))
    key = find_column(name, set().union(*records)) or name
    return [record.get(key) for record in records]


@cache
def _create_decoder(name: str) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(
        msgspec.defstruct("Row", ["value"], rename={"value": name}, gc=False)
    )
