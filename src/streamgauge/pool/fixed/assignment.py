"""Assignment of rows to members. A selector tests whole windows, but a switch can be at any row."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple, Protocol

import numpy as np
lazy from scipy.special import logsumexp

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.drift.window.pcdd import PCDD
from streamgauge.errors import format_names
from streamgauge.pool.decoding import decode_rows
from streamgauge.pool.fixed.selectors import Choice, RankSelector
from streamgauge.pool.viterbi import decode_path
from streamgauge.tabular.schema import Schema
from streamgauge.tabular.table import Table

_MIN_SWITCH_COST = 5.0
_MAX_SWITCH_WINDOWS = 5  # a switch costs at most the expected evidence of this many windows


class WindowAssignment(NamedTuple):
    """The result of routing one window."""

    choice: Choice | None  # None if the window is too short to test
    members: IntArray  # for each new row
    path_costs: FloatArray  # after the window's last row


class Assigner(Protocol):
    """A routing method."""

    @property
    def lookahead(self) -> int:
        """The number of rows that the method reads after each window."""

    def assign_window(
        self, window: FloatArray, new_count: int, next_rows: FloatArray, path_costs: FloatArray
    ) -> WindowAssignment:
        """Test ``window``, and assign its last ``new_count`` rows to members.

        ``path_costs`` is the state after the previous window: the Viterbi cost of each member.
        """


class PCDDAssigner:
    """The rule of the PCDD paper: one member for a whole window."""

    lookahead = 0

    def __init__(self, pcdd: PCDD) -> None:
        self.pcdd = pcdd

    def assign_window(
        self, window: FloatArray, new_count: int, next_rows: FloatArray, path_costs: FloatArray
    ) -> WindowAssignment:
        """See `Assigner.assign_window`."""
        match = self.pcdd.match(window)
        if len(window) != self.pcdd.window:
            choice = None
        elif match.member is None:
            choice = Choice(match.closest, "novel", columns=match.columns[match.closest])
        else:
            choice = Choice(match.closest, "known")
        return WindowAssignment(choice, np.full(new_count, match.closest), path_costs)


def fit_pcdd_assigner(
    inputs: Sequence[FloatArray], schema: Schema, index_columns: Sequence[int], window: int
) -> PCDDAssigner:
    """Return the assigner for the encoded rows of each concept."""
    pcdd = PCDD(window, ignore=[schema.columns[j] for j in index_columns])
    for rows in inputs:
        table = decode_rows(rows, schema, other_as_missing=True)
        # Windows arrive encoded, so declare a text index column as numeric.
        categories = {j: c for j, c in table.categories.items() if j not in index_columns}
        pcdd.add(Table(table.values, table.names, categories))
    return PCDDAssigner(pcdd)


class RankAssigner:
    """Tests windows with a `RankSelector`, and locates each switch by Viterbi decoding.

    The cost of a switch is the largest log-likelihood ratio in favor of the new member over any
    run of the current member's training rows. It therefore increases with autocorrelation.
    """

    def __init__(self, selector: RankSelector) -> None:
        self.selector = selector
        self.switch_costs = np.zeros((len(selector), len(selector)))
        for member, rows in enumerate(selector.samples):
            log_likelihoods = selector.profiles.compute_log_likelihoods(rows)
            ratios = np.cumsum(log_likelihoods - log_likelihoods[:, [member]], axis=0)
            max_ratios = (ratios - np.minimum.accumulate(ratios.clip(max=0), axis=0)).max(axis=0)
            limits = -ratios[-1] / len(rows) * _MAX_SWITCH_WINDOWS * selector.window
            self.switch_costs[member] = np.minimum(max_ratios, limits).clip(min=_MIN_SWITCH_COST)
        np.fill_diagonal(self.switch_costs, 0)

    @property
    def lookahead(self) -> int:
        """Half a window."""
        return self.selector.window // 2

    def assign_window(
        self, window: FloatArray, new_count: int, next_rows: FloatArray, path_costs: FloatArray
    ) -> WindowAssignment:
        """See `Assigner.assign_window`."""
        log_likelihoods = self.selector.compute_log_likelihoods(
            np.vstack([window[-new_count:], next_rows])
        )
        path, costs_by_row = decode_path(-log_likelihoods, self.switch_costs, path_costs)
        members, path_costs = path[1 : new_count + 1], costs_by_row[new_count].copy()
        if len(window) < self.selector.window:
            return WindowAssignment(None, members, path_costs)
        choice = self.selector.choose(window, int(np.bincount(members).argmax()))
        if choice.verdict == "mixture":
            # The concepts may be interleaved instead of consecutive. Use the more likely model.
            path_score = log_likelihoods[np.arange(new_count), members].sum()
            path_score -= self.switch_costs[path[:new_count], members].sum()
            weighted = log_likelihoods[:new_count] + np.log(np.clip(choice.weights, 1e-9, 1))
            if logsumexp(weighted, axis=1).sum() > path_score:
                members = weighted.argmax(axis=1)
        elif (
            choice.verdict == "known" and choice.member not in members and new_count == len(window)
        ):
            members = np.full(new_count, choice.member)
            path_costs = self.switch_costs[choice.member].copy()
        return WindowAssignment(choice, members, path_costs)


def generate_selector_notes(
    selector: RankSelector, names: Sequence[str], sizes: Sequence[int]
) -> Iterator[str]:
    """Yield a note for each concept that is too short, and each pair that is indistinguishable."""
    for name, size, test in zip(names, sizes, selector.tests, strict=True):
        if test.dependent and (size < 20 * selector.window or test.safety_factor > 1.25):
            yield (
                f"{name!r} has few rows for its autocorrelation, so its verdicts are "
                "approximate: a new concept may be marked known, or its own rows novel."
            )
    profiles = selector.profiles
    score_count = len(profiles.score_map)
    for a, b in combinations(range(len(selector)), 2):
        # For samples of one distribution, the squared distance is about a scaled chi-squared.
        scale = 1 / profiles.sample_sizes[a] + 1 / profiles.sample_sizes[b]
        threshold = scale * (score_count + 3 * np.sqrt(2 * score_count)) + 1 / selector.window
        if ((profiles.centers[a] - profiles.centers[b]) ** 2).sum() < threshold:
            yield (
                f"The inputs of {format_names([names[a], names[b]])} are indistinguishable, so "
                "the choice between them is arbitrary. Separating them requires labels."
            )
