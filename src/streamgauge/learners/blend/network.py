"""Blend's neural network: one hidden ReLU layer, trained by normalized gradient descent.

For the error e and the output's gradient g, the step is e·g / (1/rate + ‖g‖²). It cannot overshoot,
so no row makes the network diverge.
"""

import math
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined, vectorized_sum
from streamgauge.learners.preprocessing.features import Shape

HIDDEN_UNITS = 32
LEARNING_RATE = 0.05
OUTPUT_RATE_FACTOR = 0.25  # the output layer's learning rate, relative to the hidden layer's
# The rate decays as 1/√(1 + rows/DECAY_ROWS), and is constant after MAX_DECAY_ROWS rows.
DECAY_ROWS, MAX_DECAY_ROWS = 1000.0, 15_000
# Rows of `Network.weights`. Row INPUT_WEIGHTS + j has the weights of feature j.
OUTPUT_BIAS, OUTPUT_WEIGHTS, HIDDEN_BIASES, INPUT_WEIGHTS = range(4)
# Rows of `Network.scratch`. GRADIENT is that of the output with respect to the pre-activations.
ACTIVATION, GRADIENT = range(2)


class Network(NamedTuple):
    weights: FloatArray  # (rows, hidden units)
    relevance: FloatArray  # the recent mean squared derivative of the output by each feature
    mean_squared_error: FloatArray  # one element: an exponential average
    scratch: FloatArray


def create_network(shape: Shape) -> Network:
    # NumPy guarantees the stream of RandomState across releases, unlike that of Generator.
    samples = np.random.RandomState(0).normal(size=(INPUT_WEIGHTS + shape.columns, HIDDEN_UNITS))
    scales = [0.0, 0.05, 0.5] + [0.7 / math.sqrt(shape.columns)] * shape.columns
    weights = np.zeros((INPUT_WEIGHTS + shape.capacity, HIDDEN_UNITS))
    weights[: len(samples)] = samples * np.array(scales)[:, None]
    relevance = (np.arange(shape.capacity) < shape.columns) / shape.columns
    return Network(weights, relevance, np.ones(1), np.zeros((GRADIENT + 1, HIDDEN_UNITS)))


@vectorized_sum
def predict_network(network: Network, x: FloatArray) -> float:
    """Return the output for ``x``, and write the activations and gradient to the scratch array."""
    weights, h, g = network.weights, network.scratch[ACTIVATION], network.scratch[GRADIENT]
    for k in range(len(h)):
        h[k] = weights[HIDDEN_BIASES, k]
    for j in range(len(x)):
        row, value = weights[INPUT_WEIGHTS + j], x[j]
        for k in range(len(h)):
            h[k] += row[k] * value
    total = weights[OUTPUT_BIAS, 0]
    for k in range(len(h)):
        g[k] = weights[OUTPUT_WEIGHTS, k] if h[k] > 0 else 0.0
        total += g[k] * h[k]
        h[k] = h[k] if h[k] > 0 else 0.0
    return float(total)


@vectorized_sum
def update_network_statistics(
    network: Network, feature_count: int, error: float, weight: float, row_index: int
) -> None:
    """Update the mean squared error and the relevance from the last `predict_network` call."""
    weights, g = network.weights, network.scratch[GRADIENT]
    step = max(1 / (row_index + 5), 0.005)
    network.mean_squared_error[0] += (
        0.01 * min(weight, 1.0) * (error * error + 1e-12 - network.mean_squared_error[0])
    )
    for j in range(feature_count):
        row, derivative = weights[INPUT_WEIGHTS + j], 0.0
        for k in range(len(g)):
            derivative += row[k] * g[k]
        network.relevance[j] += step * (derivative * derivative + 1e-12 - network.relevance[j])


@inlined
def compute_learning_rate(network: Network, row_index: int) -> float:
    decay = 1 + min(row_index, MAX_DECAY_ROWS) / DECAY_ROWS
    return LEARNING_RATE / math.sqrt(decay * network.mean_squared_error[0])


@vectorized_sum
def update_network(network: Network, x: FloatArray, error: float, learning_rate: float) -> None:
    """Take one gradient step on ``x``, which must be the row of the last `predict_network` call."""
    weights, h, g = network.weights, network.scratch[ACTIVATION], network.scratch[GRADIENT]
    x_squares, h_squares, g_squares = 1.0, 1.0, 0.0  # the first two include a bias input
    for j in range(len(x)):
        x_squares += x[j] * x[j]
    for k in range(len(h)):
        h_squares += h[k] * h[k]
        g_squares += g[k] * g[k]
    step = error / (1 / learning_rate + OUTPUT_RATE_FACTOR * h_squares + g_squares * x_squares)
    weights[OUTPUT_BIAS, 0] += step * OUTPUT_RATE_FACTOR
    for k in range(len(h)):
        weights[OUTPUT_WEIGHTS, k] += step * OUTPUT_RATE_FACTOR * h[k]
        weights[HIDDEN_BIASES, k] += step * g[k]
    for j in range(len(x)):
        row, factor = weights[INPUT_WEIGHTS + j], step * x[j]
        for k in range(len(g)):
            row[k] += factor * g[k]
