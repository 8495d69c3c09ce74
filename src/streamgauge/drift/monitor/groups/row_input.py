"""The kernel call for a single row of a group, which converts no array and can read a dict."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np

from streamgauge.core.dict_reader import CAN_READ_DICTS, create_dict_reader, read_dict
from streamgauge.core.jit import compiled
from streamgauge.core.kernel_calls import BoundKernel, call_kernel, create_callee_table
from streamgauge.core.state_binding import bind_state, load_state
from streamgauge.drift.monitor.groups.state import FLAGS, GroupState, process_rows
from streamgauge.tabular.row_packer import NUMBER_TYPES
from streamgauge.tabular.schema import Schema

NOT_READ = -1


@partial(compiled, nogil=False, allocates=False)
def _process_row(handle: Any, address: int, group: int, row: int) -> int:
    reader, callees, counters, input_indices, vector, (groups, values, rows) = load_state(handle)
    if not read_dict(reader, address, vector, 1):
        return NOT_READ
    for j in range(len(input_indices)):
        values[0, j] = vector[input_indices[j]]
    groups[0], rows[0] = group, row
    call_kernel(callees, 0, 0, (groups, values, rows, 0))
    flags: int = counters[FLAGS]
    return flags


class RowKernel:
    """Processes the columns ``input_indices`` of single rows. Do not copy or pickle it.

    Attributes
    ----------
    process_row
        A function of a dict's ``id``, its group and its feed row, which returns the state's flags.
        It returns `NOT_READ` unless the dict has plain numbers for the columns of ``schema``, and
        one other key. For the ``id`` 0, it processes the encoded row in ``vector`` instead.
    reads_dicts
        Whether the ``id`` may be other than 0.
    """

    def __init__(
        self, state: GroupState, schema: Schema, input_indices: list[int], group_column: Hashable
    ) -> None:
        has_placeholder = group_column in schema.columns
        self.reads_dicts = CAN_READ_DICTS and schema.packs_dicts and not has_placeholder
        self.vector = np.zeros(schema.column_count)
        batch = np.zeros(1, np.int64), np.zeros((1, len(input_indices))), np.zeros(1, np.int64)
        # It owns the descriptor that the table points to.
        self._callee, table = BoundKernel(process_rows, *batch, 0), create_callee_table(1)
        self._callee.bind(state).store_callee(table, 0)
        reader, indices = (
            create_dict_reader(schema.columns, NUMBER_TYPES),
            np.array(input_indices, np.int64),
        )
        parts = reader, table, state.counters, indices, self.vector, batch
        self.process_row = bind_state(_process_row, parts, 0, 0, 0)
