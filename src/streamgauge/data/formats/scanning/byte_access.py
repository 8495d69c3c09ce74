"""Operations on the bytes of a chunk that the scanners share."""

import numpy as np
from numpy.typing import NDArray

from streamgauge.core.jit import inlined

type Bytes = NDArray[np.uint8]

_SPACE = ord(" ")


def slice_bytes(content: bytes, starts: NDArray[np.int32], stops: NDArray[np.int32]) -> list[bytes]:
    """Return ``content[start:stop]`` for each pair of ``starts`` and ``stops``."""
    return [content[i:j] for i, j in zip(starts.tolist(), stops.tolist(), strict=True)]


@inlined
def get_byte(data: Bytes, position: int) -> int:
    """Return ``data[position]``. The unsigned index avoids numba's check for a negative one."""
    return np.int64(data[np.uint64(position)])  # type: ignore[return-value]


@inlined
def skip_spaces(data: Bytes, position: int) -> int:
    """Return the first position from ``position`` on that does not have a space."""
    while get_byte(data, position) == _SPACE:
        position += 1
    return position


@inlined
def has_prefix(data: Bytes, position: int, source: Bytes, start: int, stop: int) -> bool:
    """Return whether ``source[start:stop]``, which has no line feed, is at ``position``."""
    while start < stop and get_byte(data, position) == get_byte(source, start):
        position, start = position + 1, start + 1
    return start == stop
