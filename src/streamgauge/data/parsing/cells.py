"""Containers for the consecutive cells of one column."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray

Cells = FloatArray | Sequence[str]
"""Consecutive cells of one column: floats if the source has parsed them, otherwise strings."""

_DECODED_BATCH_SIZE = 200


class EncodedCells(Sequence[str]):
    """The cells ``strings[code]`` for each of ``codes``.

    Each string occurs in a cell. Except for `NULL_CELL`, they are in order of first appearance.
    """

    def __init__(self, strings: list[str], codes: NDArray[np.intp]) -> None:
        self.strings, self.codes = strings, codes

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[str]:
        return map(self.strings.__getitem__, self.codes.tolist())

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self.strings[code] for code in self.codes[index].tolist()]
        return self.strings[self.codes[index]]


class NumericCells(Sequence[str]):
    """Cells that are all plain numbers or missing, and whose text is decoded only on demand.

    Attributes
    ----------
    numbers
        The values under a decimal point, with NaN for each of `NUMERIC_MISSING_MARKERS`.
    is_integer
        True only if all are exact integers, written without a fraction or leading zeros.
    """

    def __init__(
        self, numbers: FloatArray, is_integer: bool, get_text: Callable[[slice], list[str]]
    ) -> None:
        self.numbers, self.is_integer, self._get_text = numbers, is_integer, get_text

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[str]:
        starts = range(0, len(self), _DECODED_BATCH_SIZE)
        return chain.from_iterable(self[start : start + _DECODED_BATCH_SIZE] for start in starts)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self._get_text(index)
        return self._get_text(slice(index, index + 1 or None))[0]


def encode_cells(cells: Sequence[str]) -> EncodedCells:
    """Return ``cells`` as their distinct strings and an index into them for each cell."""
    if isinstance(cells, EncodedCells):
        return cells
    codes = dict(zip(dict.fromkeys(cells), count()))
    return EncodedCells([*codes], np.fromiter(map(codes.__getitem__, cells), np.intp, len(cells)))
