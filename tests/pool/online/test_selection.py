"""Selection between two members of concept 0, one member of concept 1, and the generalist."""

import numpy as np
import pytest

from streamgauge.core.state_binding import bind_state
from streamgauge.pool.online import kernels, selection
from streamgauge.pool.online.row_buffer import ROUTED_CONCEPT, create_row_buffer

pytestmark = pytest.mark.kernel

GENERALIST = -1
MEMBER_CONCEPTS = np.array([0, 0, 1])


def generate_errors(error_rates, visit_rows, seed=0):
    """Return 0-1 losses, from the rates of the three members and the generalist in each visit."""
    rates = np.repeat(error_rates, visit_rows, axis=0)
    concepts = np.arange(len(rates)) // visit_rows % 2
    return concepts, (np.random.default_rng(seed).random(rates.shape) < rates).astype(float)


def run_kernel(concepts, errors, delay, is_autocorrelated):
    """Return each row's serving model. Every label is 0, so a prediction equals its loss."""
    row_count = len(concepts)
    state, buffer = selection.create_selection_state(3, True), create_row_buffer(row_count, 1, 3)
    state.member_concepts[:], state.visits[:, selection.IS_WARM] = MEMBER_CONCEPTS, 1
    state.counters[selection.IS_AUTOCORRELATED] = is_autocorrelated
    buffer.metadata[:] = 0
    buffer.metadata[:row_count, ROUTED_CONCEPT] = concepts
    queue = kernels.create_training_queue(row_count, 1, row_count)
    predictions = np.ascontiguousarray(np.insert(errors, 3, np.nan, axis=1))
    models = np.empty(row_count, dtype=np.int64)
    rows, y_true = np.arange(row_count), np.zeros(row_count)
    arguments = predictions, y_true, rows, rows + delay, models
    bind_state(kernels.assign_rows, (state, buffer, queue), *arguments)(*arguments)
    return models


def compute_lead(gains, initial_lead):
    """Return the cumulative gain at 2 nats per error, clipped to 10 nats after each label."""
    lead = initial_lead
    for gain in gains.tolist():
        lead = max(-10, min(lead + 2 * gain, 10))
    return lead


def find_best_member(losses):
    """Return the column in which the best sequence ends, if a switch costs five errors."""
    totals = [0.0] * losses.shape[1]
    for row in losses.tolist():
        totals = [min(total, min(totals) + 5) + x for total, x in zip(totals, row, strict=True)]
    return int(np.argmin(totals))


def sum_discounted(values, horizon):
    return values @ (1 - 1 / horizon) ** np.arange(len(values))[::-1]


def run_reference(concepts, errors, delay, is_autocorrelated):
    """Apply the method to the complete history at each row, without incremental state."""
    row_count = len(concepts)
    visit_starts = np.maximum.accumulate(np.arange(row_count) * (np.diff(concepts, prepend=0) != 0))
    models, gains, served, risks = np.full(row_count, GENERALIST), *np.zeros((3, row_count))
    optimistic, conservative, in_recurrence = np.zeros((3, row_count), bool)
    for t, (concept, start) in enumerate(zip(concepts, visit_starts, strict=True)):
        labeled = np.arange(max(0, t - delay))
        history = labeled[concepts[labeled] == concept]
        members = np.flatnonzero(concept == MEMBER_CONCEPTS)
        best = members[find_best_member(errors[history][:, members])]
        gains[t] = errors[t, GENERALIST] - errors[t, best]

        is_recurrence = start > 0  # all members have completed their warm-up
        conservative[t] = compute_lead(gains[history], 0) > 0
        optimistic[t] = compute_lead(gains[history[history >= start]], 10 * is_recurrence) > 0
        in_recurrence[t] = is_recurrence and t - start >= 16
        optimistic_gain, conservative_gain, recurrence_gain = (
            sum_discounted((gains * mask)[labeled], 20_000)
            for mask in (optimistic, conservative, in_recurrence)
        )

        is_trial = in_recurrence[labeled].sum() < 300 and recurrence_gain >= -10
        if is_recurrence and is_trial and not is_autocorrelated:
            serves = optimistic[t]
        else:
            if optimistic_gain >= conservative_gain - 5 - abs(conservative_gain) / 10:
                serves, gain = optimistic[t], optimistic_gain
            else:
                serves, gain = conservative[t], conservative_gain
            mean_difference = np.abs(gains[labeled]).sum() / max(len(labeled), 1)
            serves &= gain > mean_difference * (delay + 1) / 4
            if is_autocorrelated:
                income = (gains * served + errors[:, GENERALIST] / 100)[labeled]
                budget = sum_discounted(income, 20_000) + gain / 2
                serves &= sum_discounted(risks[:t], delay + 1) < budget
        if serves:
            models[t], served[t], risks[t] = best, 1, abs(gains[t])
    return models


@pytest.mark.parametrize("is_autocorrelated", [False, True])
@pytest.mark.parametrize("delay", [0, 40])
def test_kernel_matches_reference(delay, is_autocorrelated):
    error_rates = (
        [[0.1, 0.5, 0.1, 0.3]] * 2 + [[0.5, 0.1, 0.6, 0.3]] * 4 + [[0.6, 0.6, 0.1, 0.2]] * 2
    )
    concepts, errors = generate_errors(error_rates, 120)
    expected = run_reference(concepts, errors, delay, is_autocorrelated)
    assert run_kernel(concepts, errors, delay, is_autocorrelated).tolist() == expected.tolist()
    assert set(expected) == {GENERALIST, 0, 1, 2}


@pytest.mark.parametrize("is_autocorrelated", [False, True])
@pytest.mark.parametrize(
    "error_rates", [[0.5, 0.1, 0.1, 0.4], [0.4, 0.5, 0.4, 0.1]], ids=["members", "generalist"]
)
def test_error_rate_is_close_to_that_of_the_best_model(error_rates, is_autocorrelated):
    concepts, errors = generate_errors([error_rates] * 20, 500)
    models = run_kernel(concepts, errors, 100, is_autocorrelated)
    assert errors[np.arange(len(models)), models].mean() < 0.1 + 0.02


@pytest.mark.parametrize(("is_autocorrelated", "expected"), [(False, 2), (True, GENERALIST)])
def test_recurrence_is_served_before_any_label_unless_autocorrelated(is_autocorrelated, expected):
    concepts, errors = generate_errors([[0.1, 0.1, 0.1, 0.4]] * 2, 200)
    assert set(run_kernel(concepts, errors, 400, is_autocorrelated)[200:]) == {expected}
