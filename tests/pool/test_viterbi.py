from itertools import pairwise, product

import numpy as np
import pytest

from streamgauge.pool.viterbi import decode_path, decode_uniform_path

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize("seed", range(5))
def test_decode_path_matches_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    row_costs, initial_costs = rng.normal(size=(6, 3)), rng.normal(size=3)
    switch_costs = rng.random((3, 3)) * (1 - np.eye(3))

    def compute_cost(path):
        switches = sum(switch_costs[a, b] for a, b in pairwise(path))
        return initial_costs[path[0]] + row_costs[range(len(path) - 1), path[1:]].sum() + switches

    path, path_costs = decode_path(row_costs, switch_costs, initial_costs)
    assert tuple(path) == min(product(range(3), repeat=7), key=compute_cost)
    prefixes = list(product(range(3), repeat=4))
    costs = np.array([min(compute_cost((*prefix, j)) for prefix in prefixes) for j in range(3)])
    assert path_costs[4] == pytest.approx(costs - costs.min())


@pytest.mark.parametrize("switch_cost", [0.1, 0.5, 2.0])
@pytest.mark.parametrize("initial_state", [None, 0, 2])
@pytest.mark.parametrize("seed", range(3))
def test_decode_uniform_path_matches_exhaustive_search(seed, initial_state, switch_cost):
    row_costs = np.random.default_rng(seed).random((5, 3))

    def compute_cost(path):
        states = [path[0] if initial_state is None else initial_state, *path]
        return row_costs[range(5), path].sum() + switch_cost * np.count_nonzero(np.diff(states))

    expected = min(product(range(3), repeat=5), key=compute_cost)
    assert tuple(decode_uniform_path(row_costs, switch_cost, initial_state)) == expected


def test_tie_keeps_the_state_and_infinite_cost_excludes_one():
    row_costs = np.array([[1.0, 0, np.inf], [0, 1, np.inf], [0, 1, np.inf]])
    assert decode_uniform_path(row_costs, 1.0).tolist() == [0, 0, 0]
