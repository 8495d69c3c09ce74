"""A sequence of Kafka messages in two arrays, which reorder much faster than Python objects."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import IntArray
from streamgauge.core.jit import compiled

PARTITION, OFFSET, TIMESTAMP, SIZE = range(4)
"""The columns of `Messages.fields`."""

_INVALID_LINE = "?"

type ByteArray = NDArray[np.uint8]


@dataclass(frozen=True)
class Messages:
    """Messages in a given order.

    Attributes
    ----------
    content
        Each value, followed by a newline that its ``SIZE`` does not count. It is read-only.
    fields
        A row of integers for each message.
    """

    content: ByteArray
    fields: IntArray

    def __post_init__(self) -> None:
        self.content.flags.writeable = False  # as from bytes, so the kernel has one signature

    @classmethod
    def from_values(cls, values: Sequence[bytes] = ()) -> Self:
        """Return messages whose fields other than ``SIZE`` are 0."""
        fields = np.zeros((len(values), SIZE + 1), np.int64)
        fields[:, SIZE] = np.fromiter(map(len, values), np.int64, len(values))
        return cls(np.frombuffer(b"\n".join([*values, b""]), np.uint8), fields)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Join ``parts``. A sole non-empty part is not copied."""
        if len(parts := [part for part in parts if len(part)]) <= 1:
            return parts[0] if parts else cls.from_values()
        content = np.concatenate([part.content for part in parts])
        return cls(content, np.concatenate([part.fields for part in parts]))

    def __len__(self) -> int:
        return len(self.fields)

    def compute_starts(self) -> IntArray:
        """Return the index of each value in ``content``."""
        lengths = self.fields[:, SIZE] + 1
        return np.cumsum(lengths) - lengths

    def get_values(self, indices: IntArray) -> list[bytes]:
        """Return the values of the messages at ``indices``."""
        starts, sizes = self.compute_starts()[indices], self.fields[indices, SIZE]
        spans = zip(starts.tolist(), sizes.tolist(), strict=True)
        return [self.content[start : start + size].tobytes() for start, size in spans]

    def to_lines(self) -> str:
        """Return exactly one non-blank line of text for each message."""
        content = self.content
        starts_with_brace = (content[self.compute_starts()] == ord("{")).all()
        if starts_with_brace and np.count_nonzero(content == ord("\n")) == len(self):
            with suppress(UnicodeDecodeError):
                return str(content.data, "utf-8")
        values = self.get_values(np.arange(len(self)))
        return "".join(f"{_convert_to_line(value)}\n" for value in values)

    def split(self, count: int) -> tuple[Messages, Messages]:
        """Return views of the first ``count`` messages and of the others."""
        head, tail = self.fields[:count], self.fields[count:]
        length = int(head[:, SIZE].sum()) + len(head)
        return Messages(self.content[:length], head), Messages(self.content[length:], tail)

    def take(self, indices: IntArray) -> Messages:
        """Return the messages at ``indices``."""
        fields = self.fields.take(indices, axis=0)
        lengths = fields[:, SIZE] + 1
        content = np.empty(lengths.sum(), np.uint8)
        _gather_spans(self.content, self.compute_starts()[indices], lengths, content)
        return Messages(content, fields)


def _convert_to_line(value: bytes) -> str:
    try:
        text = value.decode("utf-8-sig")
    except UnicodeDecodeError:
        return _INVALID_LINE
    # Like a newline, a tab is valid between JSON tokens and invalid within a string.
    return text.strip().replace("\n", "\t") or _INVALID_LINE


@compiled
def _gather_spans(source: ByteArray, starts: IntArray, lengths: IntArray, out: ByteArray) -> None:
    position = 0
    for i in range(len(starts)):
        span, destination = source[starts[i] :], out[position:]
        for j in range(lengths[i]):
            destination[j] = span[j]
        position += lengths[i]
