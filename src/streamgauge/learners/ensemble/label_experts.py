"""Experts that predict from the sequence of labels alone."""

from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined
from streamgauge.learners.classifier import normalize

# The experts, in the order of their outputs.
LAST_LABEL, TRANSITIONS, FREQUENCIES = range(3)
EXPERT_COUNT = FREQUENCIES + 1
TRANSITION_DECAY = 0.99
TRANSITION_PRIOR = 0.5
FREQUENCY_RATE = 0.1


class LabelExperts(NamedTuple):
    last_label: IntArray  # one element
    transitions: FloatArray  # the last label known at prediction time, by the true label
    frequencies: FloatArray


def create_label_experts(class_capacity: int) -> LabelExperts:
    return LabelExperts(
        np.zeros(1, np.int64), np.zeros((class_capacity, class_capacity)), np.zeros(class_capacity)
    )


@inlined
def predict_label_experts(experts: LabelExperts, out: FloatArray, class_count: int) -> None:
    """Write each expert's class probabilities to a row of ``out``."""
    last_label = experts.last_label[0]
    for k in range(class_count):
        out[LAST_LABEL, k] = k == last_label
        out[TRANSITIONS, k] = experts.transitions[last_label, k] + TRANSITION_PRIOR / class_count
        out[FREQUENCIES, k] = experts.frequencies[k]
    normalize(out[TRANSITIONS, :class_count])
    normalize(out[FREQUENCIES, :class_count])


@inlined
def update_label_experts(
    experts: LabelExperts, outputs: FloatArray, label: int, class_count: int
) -> None:
    """Learn a label, given the experts' ``outputs`` from when its row was predicted."""
    previous_label = -1  # if no label was known then, the row shows no transition
    for k in range(class_count):
        experts.frequencies[k] += FREQUENCY_RATE * ((k == label) - experts.frequencies[k])
        if outputs[LAST_LABEL, k] > 0:
            previous_label = k
    if previous_label >= 0:
        counts = experts.transitions[previous_label]
        for k in range(class_count):
            counts[k] = TRANSITION_DECAY * counts[k] + (k == label)
    experts.last_label[0] = label
