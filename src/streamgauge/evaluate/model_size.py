"""The size of a model from any library."""

import pickle
from contextlib import suppress
from typing import Any

lazy import cloudpickle


class _ByteCounter:
    """A file that discards its data, so that measuring does not copy the model."""

    def __init__(self) -> None:
        self.byte_count = 0

    def write(self, data: Any) -> None:
        self.byte_count += memoryview(data).nbytes


def measure_model_size(model: Any) -> int | None:
    """Return the size of a model's pickle.

    Parameters
    ----------
    model
        Any object.

    Returns
    -------
    int or None
        The number of bytes, or None if the model cannot be pickled.
    """
    for supports_local_classes in (False, True):
        counter = _ByteCounter()
        with suppress(Exception):  # a model's __reduce__ may raise any exception
            dump = cloudpickle.dump if supports_local_classes else pickle.dump
            dump(model, counter, protocol=5)
            return counter.byte_count
    return None
