"""Selection of the model that serves a row, from the labels received so far.

The best member of a concept is the one with the lowest recent loss. Its lead is its cumulative
loss reduction relative to the generalist, in nats and clipped. Two policies choose between them:

- Conservative: select the best member while its lead in that concept is positive.
- Optimistic: the same, but reset the lead to its maximum whenever the concept recurs.

Every label updates the discounted gain of both policies over the generalist. The better policy is
applied only while its gain exceeds a margin for the possible loss on rows with pending labels.
No gain can be measured before a concept has recurred, so the optimistic policy is applied
unconditionally during a trial period.

With autocorrelated inputs, similar inputs do not imply the same target function, and losses come
in long runs. There is then no trial period, and members serve only within a risk budget: their
realized gain plus a small allowance.
"""

import math
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined
from streamgauge.pool.online.row_buffer import (
    BEST_MEMBER,
    BEST_PREDICTION,
    FLAGS,
    GENERALIST,
    NO_INDEX,
    NOVELTY_WARNING,
    PRECEDES_CONCEPT,
    ROUTED_CONCEPT,
    RowBuffer,
    get_buffer_index,
)
from streamgauge.pool.viterbi import advance_path_costs

MAX_LEAD = 10.0  # in nats
NATS_PER_ERROR = 2.0
DISCOUNT_HORIZON = 20_000  # in labels: the time constant of the gains and the risk budget
TRIAL_LABELS = 300  # the length of the trial period, in labels from recurrences
MIN_VISIT_ROWS = 16  # a shorter visit or absence is probably a routing error
MARGIN_FRACTION = 0.25  # of the total absolute loss difference expected on pending rows
LOSS_ALLOWANCE = 0.01  # the fraction of the generalist's loss that is added to the risk budget
GAIN_CREDIT = 0.5  # the fraction of a policy's counterfactual gain that a classifier may risk
MAX_LOSS = 1e290

# Bits of a row's FLAGS. The first three also index `SelectionState.gains`.
OPTIMISTIC, CONSERVATIVE, RECURRENCE, MEMBER_SERVED = range(4)
# Elements of `SelectionState.counters`.
ROW_COUNT, LABEL_COUNT, RECURRENCE_LABEL_COUNT, IS_AUTOCORRELATED = range(4)
# Columns of `SelectionState.visits`. A concept is warm once a member has completed its warm-up.
IS_WARM, FIRST_ROW, LAST_ROW, IS_RECURRENCE = range(4)
# Elements of `SelectionState.means`: the lower of the best member's and the generalist's losses,
# their absolute difference, and the label delay.
MIN_LOSS, LOSS_DIFFERENCE, DELAY = range(3)
# Elements of `SelectionState.risk`: the acceptable loss, and the possible loss on pending rows.
BUDGET, EXPOSURE = range(2)


class SelectionState(NamedTuple):
    """Loss statistics, indexed by member slot or concept slot."""

    is_classifier: bool
    counters: IntArray
    member_concepts: IntArray  # NO_INDEX for a member that cannot serve yet
    visits: IntArray  # for each concept, its latest run of rows
    path_costs: FloatArray  # for each member, its loss relative to its concept's best member
    leads: FloatArray  # for each concept, the best member's lead under each policy
    gains: FloatArray  # over the generalist: of each policy, and of best members on recurrences
    means: FloatArray
    risk: FloatArray
    scratch: FloatArray


def create_selection_state(capacity: int, is_classifier: bool) -> SelectionState:
    """Return the initial state for ``capacity`` member slots and concept slots."""
    return SelectionState(
        is_classifier,
        counters=np.zeros(4, dtype=np.int64),
        member_concepts=np.full(capacity, NO_INDEX, dtype=np.int64),
        visits=np.zeros((capacity, 4), dtype=np.int64),
        path_costs=np.zeros(capacity),
        leads=np.zeros((capacity, 2)),
        gains=np.zeros(3),
        means=np.zeros(3),
        risk=np.zeros(2),
        scratch=np.zeros(capacity),
    )


@inlined
def _get_loss_per_nat(state: SelectionState) -> float:
    if state.is_classifier:
        return 1 / NATS_PER_ERROR
    return float(max(2 * state.means[MIN_LOSS], 1 / MAX_LOSS))


@inlined
def _is_trial_period(state: SelectionState) -> bool:
    """Return whether the trial continues. A large loss on recurrences ends it early."""
    return bool(
        state.counters[RECURRENCE_LABEL_COUNT] < TRIAL_LABELS
        and not state.counters[IS_AUTOCORRELATED]
        and state.gains[RECURRENCE] >= -2 * MAX_LEAD * _get_loss_per_nat(state)
    )


@inlined
def select_model(
    state: SelectionState, concept: int, novelty_warning: bool
) -> tuple[int, int, int]:
    """Return the next row's best member, flags and serving model, without modifying ``state``."""
    best = NO_INDEX
    for k in range(len(state.member_concepts)):
        is_better = best == NO_INDEX or state.path_costs[k] < state.path_costs[best]
        best = k if state.member_concepts[k] == concept and is_better else best
    if best == NO_INDEX or novelty_warning:
        return best, 0, GENERALIST
    visit, row, gains = state.visits[concept], state.counters[ROW_COUNT], state.gains
    starts_visit = row - visit[LAST_ROW] > MIN_VISIT_ROWS
    is_recurrence = visit[IS_WARM if starts_visit else IS_RECURRENCE] == 1
    optimistic = (starts_visit and is_recurrence) or state.leads[concept, OPTIMISTIC] > 0
    conservative = state.leads[concept, CONSERVATIVE] > 0
    is_confirmed = is_recurrence and not starts_visit and row - visit[FIRST_ROW] >= MIN_VISIT_ROWS
    flags = optimistic << OPTIMISTIC | conservative << CONSERVATIVE | is_confirmed << RECURRENCE
    if is_recurrence and _is_trial_period(state):
        return best, flags, best if optimistic else GENERALIST
    tolerance = MAX_LEAD * _get_loss_per_nat(state) + abs(gains[CONSERVATIVE]) / 10
    policy = OPTIMISTIC if gains[OPTIMISTIC] >= gains[CONSERVATIVE] - tolerance else CONSERVATIVE
    is_allowed = gains[policy] > MARGIN_FRACTION * state.means[LOSS_DIFFERENCE] * state.means[DELAY]
    # The 0-1 loss is bounded, so a classifier may also risk part of the counterfactual gain.
    budget = state.risk[BUDGET] + GAIN_CREDIT * state.is_classifier * gains[policy]
    if state.counters[IS_AUTOCORRELATED] and state.risk[EXPOSURE] >= budget:
        is_allowed = False
    return best, flags, best if is_allowed and flags >> policy & 1 else GENERALIST


@inlined
def assign_row(state: SelectionState, buffer: RowBuffer) -> int:
    """Select and return the model that serves the next routed row, and record the selection."""
    row = state.counters[ROW_COUNT]
    index = get_buffer_index(buffer, row)
    metadata, predictions = buffer.metadata[index], buffer.predictions[index]
    concept = metadata[ROUTED_CONCEPT]
    best, flags, model = select_model(state, concept, metadata[NOVELTY_WARNING] == 1)
    metadata[BEST_MEMBER], metadata[FLAGS] = best, flags
    predictions[BEST_PREDICTION] = predictions[best]  # the copy survives the member's eviction
    state.risk[EXPOSURE] *= 1 - 1 / max(state.means[DELAY], 1.0)
    if model != GENERALIST:
        metadata[FLAGS] |= 1 << MEMBER_SERVED
        state.risk[EXPOSURE] += _compute_risk(state, predictions[best], predictions[GENERALIST])
    visit = state.visits[concept]
    if row - visit[LAST_ROW] > MIN_VISIT_ROWS:
        visit[FIRST_ROW], visit[IS_RECURRENCE] = row, visit[IS_WARM]
        if visit[IS_RECURRENCE]:
            state.leads[concept, OPTIMISTIC] = MAX_LEAD
    visit[LAST_ROW], state.counters[ROW_COUNT] = row, row + 1
    return model


@inlined
def _compute_loss(state: SelectionState, prediction: float, y_true: float) -> float:
    if state.is_classifier:
        return 0.0 if prediction == y_true else 1.0
    return MAX_LOSS if math.isnan(prediction) else min((prediction - y_true) ** 2, MAX_LOSS)


@inlined
def _compute_risk(state: SelectionState, prediction: float, generalist_prediction: float) -> float:
    """Return the worst excess loss of ``prediction``, if the generalist's error is typical."""
    distance = _compute_loss(state, prediction, generalist_prediction)
    if state.is_classifier:
        return distance
    return distance + 2 * math.sqrt(distance) * math.sqrt(state.means[MIN_LOSS])


@inlined
def score_predictions(state: SelectionState, buffer: RowBuffer, row: int, y_true: float) -> None:
    """Update the statistics with the losses of the predictions that were made for ``row``."""
    index = get_buffer_index(buffer, row)
    metadata, predictions = buffer.metadata[index], buffer.predictions[index]
    concept, flags = metadata[ROUTED_CONCEPT], metadata[FLAGS]
    # Rows that precede the detection of a concept are always misrouted. Skip them during the trial
    # period, so that they cannot end it before any concept has recurred.
    if metadata[BEST_MEMBER] == NO_INDEX or (
        metadata[PRECEDES_CONCEPT] and _is_trial_period(state)
    ):
        return
    generalist_loss = _compute_loss(state, predictions[GENERALIST], y_true)
    member_loss = _compute_loss(state, predictions[BEST_PREDICTION], y_true)
    gain = generalist_loss - member_loss
    state.counters[RECURRENCE_LABEL_COUNT] += flags >> RECURRENCE & 1
    state.counters[LABEL_COUNT] += 1
    means, count = state.means, state.counters[LABEL_COUNT]
    means[MIN_LOSS] += (min(generalist_loss, member_loss) - means[MIN_LOSS]) / min(count, 100)
    means[LOSS_DIFFERENCE] += (abs(gain) - means[LOSS_DIFFERENCE]) / min(count, 5000)
    means[DELAY] += (state.counters[ROW_COUNT] - row - means[DELAY]) / min(count, 100)
    realized_gain = gain if flags >> MEMBER_SERVED else 0.0
    state.risk[BUDGET] += (
        realized_gain + LOSS_ALLOWANCE * generalist_loss - state.risk[BUDGET] / DISCOUNT_HORIZON
    )
    for policy in (OPTIMISTIC, CONSERVATIVE, RECURRENCE):
        state.gains[policy] *= 1 - 1 / DISCOUNT_HORIZON
        state.gains[policy] += gain if flags >> policy & 1 else 0.0
    if concept == NO_INDEX or metadata[PRECEDES_CONCEPT]:
        return
    for policy in (OPTIMISTIC, CONSERVATIVE):
        if policy == CONSERVATIVE or row >= state.visits[concept, FIRST_ROW]:
            lead = state.leads[concept, policy] + gain / _get_loss_per_nat(state)
            state.leads[concept, policy] = max(-MAX_LEAD, min(lead, MAX_LEAD))
    _update_path_costs(state, concept, predictions, y_true, generalist_loss)


@inlined
def _update_path_costs(
    state: SelectionState,
    concept: int,
    predictions: FloatArray,
    y_true: float,
    generalist_loss: float,
) -> None:
    """Advance the Viterbi recursion over the members of ``concept`` by one label."""
    loss_per_nat, costs = _get_loss_per_nat(state), state.scratch
    for k in range(len(costs)):
        costs[k] = math.inf
        if state.member_concepts[k] == concept:
            # A member that was added after this row has no prediction: it gets the generalist's.
            is_missing = math.isnan(predictions[k])
            loss = generalist_loss if is_missing else _compute_loss(state, predictions[k], y_true)
            costs[k] = min(loss / loss_per_nat, MAX_LOSS)
    advance_path_costs(state.path_costs, costs, MAX_LEAD, costs)
    for k in range(len(costs)):
        if state.member_concepts[k] == concept:
            state.path_costs[k] = costs[k]
