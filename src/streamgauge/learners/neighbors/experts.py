"""Nearest-neighbor votes over several window lengths, with a learned weight for each column."""

import math
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined, not_inlined
from streamgauge.learners.classifier import normalize
from streamgauge.learners.neighbors.window import (
    DISTANCE,
    POSITION,
    Neighbors,
    Window,
    add_row,
    compute_difference,
    compute_distances,
    create_window,
    get_inverse_scale,
    get_length,
    get_query,
    scan_neighbors,
)
from streamgauge.learners.preprocessing.raw_row import (
    IS_CATEGORY,
    RawRow,
    get_column_capacity,
    get_column_count,
)

WINDOW_LENGTHS = (32, 256, 2048)
EXPERT_COUNT = 2 * len(WINDOW_LENGTHS)
NEIGHBOR_COUNT = 16
KERNEL_SHARPNESS = 3.0
STEP_SIZE, MAX_STEP, SHRINKAGE = 0.02, 0.3, 0.001
# Rows of `NeighborExperts.metric`.
LOG_WEIGHT, MEAN_SQUARED_GRADIENT, GRADIENT = range(3)
# The row of `Neighbors.scratch` with each neighbor's exponential vote.
VOTE = POSITION + 1


class NeighborExperts(NamedTuple):
    window: Window
    neighbors: Neighbors
    metric: FloatArray


def create_neighbor_experts(row: RawRow) -> NeighborExperts:
    return NeighborExperts(
        create_window(row, WINDOW_LENGTHS[-1]),
        Neighbors(np.zeros((VOTE + 1, NEIGHBOR_COUNT))),
        np.zeros((GRADIENT + 1, get_column_capacity(row))),
    )


@not_inlined
def predict_neighbor_experts(
    experts: NeighborExperts, row: RawRow, out: FloatArray, class_count: int
) -> None:
    """Write two votes for each window length to the rows of ``out``.

    With distances D₁ ≤ … ≤ D₁₆, the weights are exp(−3(D − D₁)/(D₁₆ − D₁)) and (D₁/D)⁸.
    """
    window, found, start_age = experts.window, experts.neighbors.scratch, 0
    compute_distances(window, row, experts.metric[LOG_WEIGHT], False)
    for i in range(len(WINDOW_LENGTHS)):
        count = scan_neighbors(window, experts.neighbors, start_age, WINDOW_LENGTHS[i])
        smooth, sharp, start_age = (
            out[2 * i, :class_count],
            out[2 * i + 1, :class_count],
            WINDOW_LENGTHS[i],
        )
        smooth.fill(0.0)
        sharp.fill(0.0)
        nearest, spread = (
            found[DISTANCE, 0],
            found[DISTANCE, max(count - 1, 0)] - found[DISTANCE, 0],
        )
        for rank in range(count):
            position, distance = int(found[POSITION, rank]), found[DISTANCE, rank]
            label, weight = window.labels[position], window.weights[position]
            found[VOTE, rank] = weight * math.exp(
                -KERNEL_SHARPNESS * (distance - nearest) / (spread + 1e-9)
            )
            smooth[label] += found[VOTE, rank]
            sharp[label] += weight * ((nearest + 1e-9) / (distance + 1e-9)) ** 8
        normalize(smooth)
        normalize(sharp)


@not_inlined
def update_neighbor_experts(
    experts: NeighborExperts, row: RawRow, label: int, weight: float
) -> None:
    """Learn the row, directly after `predict_neighbor_experts` for it."""
    if get_length(experts.window) >= NEIGHBOR_COUNT:
        _update_metric(experts, row, label)
    add_row(experts.window, row, label, weight)


@inlined
def _update_metric(experts: NeighborExperts, row: RawRow, label: int) -> None:
    """Take a gradient step on −log(p + 0.1), where p is the longest window's smooth vote."""
    window, found, metric = experts.window, experts.neighbors.scratch, experts.metric
    total = correct = 0.0
    for rank in range(NEIGHBOR_COUNT):
        total += found[VOTE, rank]
        correct += found[VOTE, rank] * (window.labels[int(found[POSITION, rank])] == label)
    spread, p = found[DISTANCE, NEIGHBOR_COUNT - 1] - found[DISTANCE, 0], correct / total
    if not (0 < p < 1 and 0 < spread < math.inf):
        return
    for rank in range(NEIGHBOR_COUNT):  # replace each vote with the derivative by its distance
        is_correct = window.labels[int(found[POSITION, rank])] == label
        found[VOTE, rank] *= KERNEL_SHARPNESS * (is_correct - p) / (spread * total * (p + 0.1))
    column_count, mean_square, weight_sum = get_column_count(row), 0.0, 0.0
    for j in range(column_count):
        query, scale = get_query(window, row, j), np.float32(get_inverse_scale(row, j))
        is_category, gradient = row.scratch[IS_CATEGORY, j] != 0, 0.0
        for rank in range(NEIGHBOR_COUNT):
            value = window.values[j, int(found[POSITION, rank])]
            gradient += found[VOTE, rank] * compute_difference(query, value, scale, is_category)
        metric[GRADIENT, j] = gradient * math.exp(metric[LOG_WEIGHT, j])
        mean_square += metric[GRADIENT, j] ** 2 / column_count
    if not mean_square < math.inf:
        return
    running = metric[MEAN_SQUARED_GRADIENT, 0]
    running = metric[MEAN_SQUARED_GRADIENT, 0] = (
        0.99 * running + 0.01 * mean_square if running else mean_square
    )
    for j in range(column_count):
        step = STEP_SIZE * metric[GRADIENT, j] / math.sqrt(running + 1e-30)
        metric[GRADIENT, j] = math.exp(metric[LOG_WEIGHT, j] - min(max(step, -MAX_STEP), MAX_STEP))
        weight_sum += metric[GRADIENT, j]
    for j in range(column_count):
        normalized = metric[GRADIENT, j] * column_count / weight_sum
        metric[LOG_WEIGHT, j] = math.log(normalized + SHRINKAGE * (1 - normalized))
