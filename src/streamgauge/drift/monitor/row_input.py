"""The fast path from a dict or an array of plain numbers to a row of an engine's buffer."""

from collections.abc import Callable
from functools import partial
from typing import Any

from streamgauge.array_types import FloatArray
from streamgauge.core.array_reader import create_array_reader, read_array
from streamgauge.core.dict_reader import CAN_READ_DICTS, create_dict_reader, is_dict, read_dict
from streamgauge.core.jit import compiled
from streamgauge.core.state_binding import bind_state, load_state
from streamgauge.tabular.row_packer import NUMBER_TYPES
from streamgauge.tabular.schema import Schema


@partial(compiled, nogil=False, allocates=False)
def _store_row(handle: Any, address: int, row: int) -> bool:
    dict_reader, array_reader, buffer, wraps_around = load_state(handle)
    if row >= len(buffer) and not wraps_around:
        return False
    if is_dict(dict_reader, address):
        return read_dict(dict_reader, address, buffer[row % len(buffer)])
    return read_array(array_reader, address, buffer[row % len(buffer)])


def bind_row_input(
    schema: Schema, buffer: FloatArray, wraps_around: bool
) -> Callable[[int, int], bool] | None:
    """Return a function of a row's ``id`` and its feed index, which writes it to ``buffer``.

    It returns False if ``buffer`` is full, or unless the row has exactly the columns of
    ``schema``, as plain numbers. There is no such function while a column may still become text.
    """
    if not (CAN_READ_DICTS and schema.packs_dicts):
        return None
    readers = create_dict_reader(schema.columns, NUMBER_TYPES), create_array_reader()
    return bind_state(_store_row, (*readers, buffer, wraps_around), 0, 0)
