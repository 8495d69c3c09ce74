import gc
from typing import NamedTuple

import numpy as np
import pytest

from streamgauge.core.jit import compiled
from streamgauge.core.state_binding import bind_state, load_state

pytestmark = pytest.mark.kernel


class Inner(NamedTuple):
    counts: np.ndarray
    is_enabled: bool
    unused: None


class Outer(NamedTuple):
    matrix: np.ndarray
    inner: Inner
    rate: float
    offset: int


def _add_scaled_sum(handle, factor):
    state, total = load_state(handle), 0.0
    for row in range(state.matrix.shape[0]):
        for column in range(state.matrix.shape[1]):
            total += (row + 1) * state.matrix[row, column]
    state.inner.counts[-1] += state.inner.is_enabled
    return total * state.rate * factor + state.offset


add_scaled_sum = compiled(_add_scaled_sum, nogil=False, allocates=False)


def create_state(matrix):
    return Outer(matrix, Inner(np.zeros(3, np.int32), True, None), -0.5, -7)


@pytest.mark.parametrize("step", [1, 2])
def test_a_bound_kernel_reads_and_writes_the_original_arrays(step):
    state = create_state(np.arange(12.0).reshape(2, 6)[:, ::step])
    kernel = bind_state(add_scaled_sum, state, 0.0)
    state.matrix[0, 0] = 100
    assert kernel(2.0) == -(state.matrix.sum(axis=1) @ [1, 2]) - 7
    assert state.inner.counts.tolist() == [0, 0, 1]


def test_each_binding_keeps_its_own_state_alive():
    kernels = [bind_state(add_scaled_sum, create_state(np.ones((1, n))), 0.0) for n in (2, 40)]
    gc.collect()
    np.full((1, 40), np.nan)
    assert [kernel(2.0) for kernel in kernels] == [-9, -47]
