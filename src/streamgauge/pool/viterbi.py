"""The Viterbi algorithm: the minimum-cost sequence of states, with a cost for each switch.

A path cost is the cost of the best path that ends in a state, minus the minimum over all states.
"""

import math

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import compiled, inlined


@inlined
def advance_path_costs(
    path_costs: FloatArray, row_costs: FloatArray, switch_cost: float, out: FloatArray
) -> int:
    """Write the path costs after one more row to ``out``, and return the best state.

    Every switch costs ``switch_cost``. That caps the previous path costs, so old evidence cannot
    delay a switch. An infinite row cost excludes a state. ``out`` may alias either input.
    """
    best = 0
    for k in range(len(row_costs)):
        out[k] = min(path_costs[k], switch_cost) + row_costs[k]
        best = k if out[k] < out[best] else best
    minimum = out[best]
    for k in range(len(row_costs)):
        out[k] -= minimum
    return best


@compiled
def decode_path(
    row_costs: FloatArray, switch_costs: FloatArray, initial_costs: FloatArray
) -> tuple[IntArray, FloatArray]:
    """Find the sequence of states that minimizes the sum of row costs and switch costs.

    Parameters
    ----------
    row_costs
        Of shape (n_rows, n_states).
    switch_costs
        The cost of a switch from state ``k`` to state ``j`` at ``[k, j]``, with a zero diagonal.
        A tie is resolved in favor of not switching.
    initial_costs
        The path costs before the first row.

    Returns
    -------
    path : ndarray of shape (n_rows + 1,)
        The state before the first row, followed by the state of each row.
    path_costs : ndarray of shape (n_rows + 1, n_states)
        The path costs before the first row, and after each row.
    """
    row_count, state_count = row_costs.shape
    path_costs = np.empty((row_count + 1, state_count))
    backpointers = np.empty((row_count, state_count), np.int64)
    current = np.empty(state_count)
    for j in range(state_count):
        path_costs[0, j] = initial_costs[j]
    state = int(np.argmin(initial_costs))
    for i in range(row_count):
        for j in range(state_count):
            source, minimum = j, path_costs[i, j]
            for k in range(state_count):
                cost = path_costs[i, k] + switch_costs[k, j]
                if cost < minimum:
                    source, minimum = k, cost
            backpointers[i, j], current[j] = source, minimum
        state = advance_path_costs(current, row_costs[i], math.inf, path_costs[i + 1])
    path = np.empty(row_count + 1, np.int64)
    path[row_count] = state
    for i in range(row_count - 1, -1, -1):
        path[i] = backpointers[i, path[i + 1]]
    return path, path_costs


def decode_uniform_path(
    row_costs: FloatArray, switch_cost: float, initial_state: int | None = None
) -> IntArray:
    """Return each row's state if all switches cost the same. By default any state may be first."""
    if row_costs.shape[1] == 1:  # the usual case in training, where most concepts have one member
        return np.zeros(len(row_costs), np.int64)
    switch_costs = switch_cost * (1 - np.eye(row_costs.shape[1]))
    if initial_state is None:
        initial_costs = np.full(len(switch_costs), switch_cost)
    else:
        initial_costs = switch_costs[initial_state]
    return decode_path(row_costs, switch_costs, initial_costs)[0][1:]
