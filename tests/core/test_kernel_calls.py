import numpy as np
import pytest

from streamgauge.core.jit import compiled
from streamgauge.core.kernel_calls import BoundKernel, call_kernel, create_callee_table
from streamgauge.core.state_binding import load_state

pytestmark = pytest.mark.kernel


def add_scaled(handle, x):
    total, factor = load_state(handle)
    if factor < 0:
        raise ValueError("factor must not be negative")
    total[0] += factor * x[0]
    return total[0]


def select_element(handle, x):
    return x[load_state(handle)]


def call_entry(table, index, x):
    return call_kernel(table, index, x[0], (x,))


def test_kernel_calls_callees_with_different_states():
    x, total, table = np.array([2.0, 5.0]), np.zeros(1), create_callee_table(2)
    add, select, call = (
        compiled(function, allocates=False) for function in (add_scaled, select_element, call_entry)
    )
    callees = BoundKernel(add, x).bind(total, 3.0), BoundKernel(select, x).bind(1)
    for index, callee in enumerate(callees):
        callee.store_callee(table, index)
    assert [call(table, index, x) for index in (0, 1, 0)] == [6, 5, 12]
    assert callees[0].call(x) == total[0] == 18

    callees[0].bind(total, -1.0).store_callee(table, 0)
    with pytest.raises(ValueError, match="must not be negative"):
        call(table, 0, x)
