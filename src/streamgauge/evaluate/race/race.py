"""Anytime-valid comparison of learners by their losses on one stream."""

import copy
import struct
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.locking import Synchronized, synchronized
from streamgauge.core.state_binding import bind_state
from streamgauge.errors import InputError, check_count, check_number, format_names
from streamgauge.evaluate.race.decisions import (
    DECISION_COLUMN_COUNT,
    RECENT_SIGN,
    WINNER_SIGN,
    Safeguards,
    add_rows,
    find_leader,
    track_leaders,
)
from streamgauge.evaluate.race.results import (
    Standing,
    build_standing,
    find_contenders,
    find_winner,
)
from streamgauge.evaluate.race.statistics import ROW_COUNT, RaceStatistics, create_statistics
from streamgauge.reportable import Reportable
from streamgauge.tabular.values import is_missing

MAX_LEARNERS = 64
_FLOAT64 = np.dtype(np.float64)
_EXAMPLE_LOSSES = np.empty((2, 2))
_NEGATIVE_INFINITY_MESSAGE = (
    "losses must not contain -inf. Lower is better, and NaN marks a missing loss."
)


class Race(Synchronized, Reportable):
    """An anytime-valid test of which learner has the lowest loss on a stream.

    The result may be read after every row. Among equally good learners, the probability of ever
    declaring a leader is at most about ``alpha``, even if the losses are heavy-tailed or have
    short-range autocorrelation. Long memory and losses that are too rare to have been observed are
    not covered. Memory use is constant, and any thread may call any method.

    Parameters
    ----------
    names
        The unique names of 2 to 64 learners, in the order of the loss columns.
    alpha
        The family-wise error rate over the whole stream, divided equally among the pairs.
    warm_up
        The number of initial rows to ignore. Choose it before seeing the losses.
    loss
        The name of the loss in reports.

    Examples
    --------
    >>> errors = np.random.default_rng(0).normal(size=(2000, 2)) * [1.3, 1.0]
    >>> race = Race(["champion", "challenger"]).update_many(errors[:100] ** 2)
    >>> race.leader, race.contenders
    (None, ['champion', 'challenger'])
    >>> race.update_many(errors[100:] ** 2).leader
    'challenger'
    """

    def __init__(
        self, names: Iterable[Any], alpha: float = 0.05, *, warm_up: int = 0, loss: str = "loss"
    ) -> None:
        self.names = list(names) if isinstance(names, Iterable) else []
        name_count = 1 if isinstance(names, str) else len(self.names)
        if not 2 <= name_count <= MAX_LEARNERS:
            raise InputError(
                f"A race requires the names of 2 to {MAX_LEARNERS} learners, got {name_count}."
            )
        if duplicates := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(
                f"Learner names must be unique, got duplicates of {format_names(duplicates)}."
            )
        self.alpha = check_number("alpha", alpha, above=0, below=1)
        self.warm_up, self.loss = check_count("warm_up", warm_up, 0), loss
        self._warm_up_rows_seen = 0
        self._statistics = create_statistics(name_count)
        self._safeguards = Safeguards()

    def update(self, losses: Any) -> Self:
        """Add one row.

        Parameters
        ----------
        losses
            One loss per learner: a sequence in the order of ``names``, or a mapping or series
            indexed by name. Lower is better.

        Returns
        -------
        Race
            This race.
        """
        if type(losses) is not list and hasattr(losses, "keys"):
            losses = self._select_by_name(losses, losses.keys())
        with self._lock:
            if type(losses) is list or type(losses) is tuple:
                write_row, row = self._row_buffer
                try:
                    write_row(*losses)
                except struct.error, OverflowError:  # a missing or invalid loss, or another length
                    pass
                else:
                    is_scored = self._warm_up_rows_seen == self.warm_up
                    return self if is_scored and self._add_scored_rows(row) else self._add_rows(row)
            return self._add_rows(_convert_losses(losses)[None])

    @synchronized
    def update_many(self, losses: Any) -> Self:
        """Add consecutive rows.

        Parameters
        ----------
        losses
            An array of shape (n_rows, n_learners); or a data frame, a dictionary of columns or a
            list of dictionaries, indexed by name. A row with a missing loss is skipped for all
            learners. Infinity is the worst loss.

        Returns
        -------
        Race
            This race.
        """
        return self._add_rows(self._convert_to_matrix(losses))

    @synchronized
    def watch(self, losses: Any) -> NDArray[Any]:
        """Add consecutive rows, and return the leader after each.

        Parameters
        ----------
        losses
            As in `update_many`.

        Returns
        -------
        ndarray of shape (n_rows,)
            The value of `leader` after each row: a name or None.
        """
        matrix = self._convert_to_matrix(losses)
        warm_up_count = self._count_warm_up_rows(matrix)
        scored = matrix[warm_up_count:]
        if np.isneginf(scored).any():
            raise InputError(_NEGATIVE_INFINITY_MESSAGE)
        leaders = np.full(len(matrix), -1)
        track = bind_state(track_leaders, self._kernel_state, _EXAMPLE_LOSSES, leaders)
        track(scored, leaders[warm_up_count:])
        self._warm_up_rows_seen += warm_up_count
        return np.fromiter([*self.names, None], dtype=object).take(leaders)

    @property
    def rows(self) -> int:
        """The number of rows scored."""
        return int(self._statistics.counters[ROW_COUNT])

    @property
    def leader(self) -> Any:
        """The learner that is significantly better than every other in the long run, or None.

        The test is on the clipped loss difference, and accounts for autocorrelation. The result is
        None unless the raw mean loss agrees, or if recent rows contradict it.
        """
        index = self._find_leader(False)  # needs no lock: every kernel of a race holds the GIL
        return None if index < 0 else self.names[index]

    @property
    def contenders(self) -> list[Any]:
        """The learners that are not significantly worse than any other."""
        signs = self._compute_decisions()[:, WINNER_SIGN]
        return find_contenders(self.names, self._statistics.pair_indices, signs)

    @property
    def leader_now(self) -> Any:
        """The learner that has been better than every other since a recent restart, or None."""
        signs = self._compute_decisions()[:, RECENT_SIGN]
        return find_winner(self.names, self._statistics.pair_indices, signs)

    @synchronized
    def standing(self) -> Standing:
        """Return a snapshot of all decisions and confidence intervals."""
        decisions = self._compute_decisions()
        return build_standing(
            self._statistics, decisions, self.names, self.alpha, self.loss, self._safeguards
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the `standing` as built-in types."""
        return self.standing().to_dict()

    def __repr__(self) -> str:
        return f"Race(rows={self.rows}, leader={self.leader!r}, contenders={self.contenders!r})"

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(Race, name, None), cached_property)
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A memory-mapped array is read-only, and kernels write to it without checking.
        vars(self).update(copy.deepcopy(state))

    @cached_property
    def _kernel_state(self) -> tuple[RaceStatistics, float, Safeguards, IntArray]:
        pair_count = len(self._statistics.pair_sums)
        decisions = np.zeros((pair_count, DECISION_COLUMN_COUNT), dtype=np.int64)
        return self._statistics, float(self.alpha) / pair_count, self._safeguards, decisions

    @cached_property
    def _row_buffer(self) -> tuple[Callable[..., None], FloatArray]:
        """A function that writes one row of losses, and the array that it writes to."""
        row = np.empty((1, len(self._statistics.loss_sums)))
        return partial(struct.Struct(f"{row.size}d").pack_into, row.data, 0), row

    @cached_property
    def _add_scored_rows(self) -> Callable[[FloatArray], bool]:
        return bind_state(add_rows, self._kernel_state, _EXAMPLE_LOSSES)

    @cached_property
    def _find_leader(self) -> Callable[[bool], int]:
        return bind_state(find_leader, self._kernel_state, False)

    @cached_property
    def _decision_table(self) -> tuple[Callable[[bool], int], IntArray]:
        """A function that decides every pair, and its output, which `leader` does not overwrite."""
        decisions = np.empty_like(self._kernel_state[-1])
        return bind_state(find_leader, (*self._kernel_state[:-1], decisions), True), decisions

    @synchronized
    def _compute_decisions(self) -> IntArray:
        decide, decisions = self._decision_table
        decide(True)
        return decisions.copy()

    def _select_by_name(self, losses: Any, keys: Iterable[Any]) -> list[Any]:
        """Return the entries of ``losses`` in the order of ``names``."""
        available = list(keys)
        if missing := [name for name in self.names if name not in available]:
            if available == list(range(len(self.names))):  # a frame with default column labels
                return [losses[index] for index in available]
            raise InputError(
                f"losses has no entry for {format_names(missing)}. "
                f"Its keys are {format_names(available)}."
            )
        return [losses[name] for name in self.names]

    def _convert_to_matrix(self, losses: Any) -> FloatArray:
        if isinstance(losses, np.ndarray):
            return _convert_losses(losses)
        if isinstance(losses, Mapping) or hasattr(losses, "columns"):
            keys = getattr(losses, "column_names", getattr(losses, "columns", losses))
            return _convert_losses(self._select_by_name(losses, keys)).T.copy()
        if isinstance(losses, list | tuple) and all(isinstance(row, Mapping) for row in losses):
            matrix = _convert_losses([self._select_by_name(row, row) for row in losses])
            return matrix if losses else np.empty((0, len(self.names)))
        return _convert_losses(losses)

    def _count_warm_up_rows(self, losses: FloatArray) -> int:
        """Check the shape of ``losses``, and return how many of its rows are in the warm-up."""
        if losses.ndim != 2 or losses.shape[1] != len(self.names):
            raise InputError(
                f"losses must have {len(self.names)} values per row, one for each learner, got "
                f"shape {losses.shape}. Use update for one row and update_many for several."
            )
        remaining_count = self.warm_up - self._warm_up_rows_seen
        return min(remaining_count, len(losses)) if remaining_count else 0

    def _add_rows(self, losses: FloatArray) -> Self:
        warm_up_count = self._count_warm_up_rows(losses)
        if not self._add_scored_rows(losses[warm_up_count:] if warm_up_count else losses):
            raise InputError(_NEGATIVE_INFINITY_MESSAGE)
        self._warm_up_rows_seen += warm_up_count
        return self


def _convert_losses(losses: Any) -> FloatArray:
    """Convert ``losses`` to a C-ordered float64 array, with NaN for missing values."""
    try:
        array = np.asarray(losses, order="C")
        if array.dtype is _FLOAT64:
            return array
        if array.dtype.kind == "O":
            missing_mask = np.fromiter(map(is_missing, array.flat), bool).reshape(array.shape)
            array = np.where(missing_mask, np.nan, array)
        elif array.dtype.kind not in "biuf":
            raise TypeError(f"got dtype {array.dtype.name}")
        return np.asarray(array, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"losses must be a rectangular array of numbers: {error}") from None
