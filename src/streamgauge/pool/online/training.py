"""Training of a concept's members, on labeled rows whose concept is final.

If the target function changes while the input distribution does not, a concept gets several
members. Each row trains the member on the minimum-loss path, and an increase in the loss along
that path adds a member.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.drift.univariate.adwin import ADWIN
from streamgauge.estimators.protocol import Learner
from streamgauge.pool.viterbi import decode_uniform_path

WARM_UP_ROWS = 128  # a new member learns this many rows before its losses are evaluated
LOOKAHEAD_ROWS = 48  # the last rows are withheld, because a change among them is undetectable yet
MIN_BATCH_SIZE, MAX_BATCH_SIZE = 64, 8192

# These are in units of scaled loss, in which a classification error is 1.
_SWITCH_COST = 5.0
_MIN_LOSS_INCREASE = 0.15  # per row; a member adapts to a smaller change by itself
# The scaled loss of a squared error is its logarithm divided by this, so _MIN_LOSS_INCREASE
# corresponds to a factor of 3.3.
_LOG_SCALE = 8.0

_ADWIN_DELTA = 1e-4
_BLOCK_LENGTH = 16  # of the sums from which the autocorrelation of losses is estimated


@dataclass(eq=False)
class Member:
    """One model of a `Pool`.

    Attributes
    ----------
    number, concept
        The identifiers of the member and of its concept. Both count from 0 in order of creation,
        and are never reused.
    learner
        The model. A third-party model is wrapped, and is available as ``learner.model``.
    opened_at
        The pool's row count when the member was created.
    rows_learned
        The number of labeled rows on which the member has been trained.
    last_trained_at
        The pool's row count when the member was last trained.
    mean_loss
        The moving average of its scaled loss. NaN until its warm-up is complete.
    """

    number: int
    concept: int
    learner: Learner = field(repr=False)
    opened_at: int
    rows_learned: int = 0
    last_trained_at: int = field(default=0, repr=False)
    mean_loss: float = field(default=np.nan, repr=False)


@dataclass(frozen=True)
class TrainingCallbacks:
    """The pool operations that a `MemberTrainer` uses.

    They take a member, the encoded rows, their row numbers and, to learn, the encoded targets.
    """

    is_classifier: bool
    predict: Callable[[Member, FloatArray, IntArray], FloatArray]
    learn: Callable[[Member, FloatArray, IntArray, FloatArray], None]
    add_member: Callable[[], Member]


class MemberTrainer:
    """Distributes the labeled rows of one concept among its members.

    Attributes
    ----------
    X, row_numbers, y
        The rows on which no member has been trained yet.
    monitored_count
        How many of these rows the change detector has already received.
    squared_differences
        The sums of squared differences between consecutive block sums of losses, and between
        consecutive losses.
    loss_scale
        The squared error whose scaled loss is 0.
    """

    def __init__(self, first_member: Member, column_count: int) -> None:
        self.members, self.active_member = [first_member], first_member
        self.X, self.y = np.empty((0, column_count)), np.empty(0)
        self.row_numbers: IntArray = np.empty(0, np.int64)
        self.monitored_count = 0
        self.detector = ADWIN(_ADWIN_DELTA)
        self.squared_differences = np.ones(2)
        self.loss_scale = np.nan

    @property
    def batch_size(self) -> int:
        """The number of labels between updates, which grows with the active member's row count."""
        return min(max(self.active_member.rows_learned // 2, MIN_BATCH_SIZE), MAX_BATCH_SIZE)

    def train_members(
        self, X: FloatArray, row_numbers: IntArray, y: FloatArray, callbacks: TrainingCallbacks
    ) -> None:
        """Append labeled rows, and train on all rows except the lookahead.

        If a member raises an exception, the rows are discarded: it may have learned some of them.
        """
        self.X, self.y = np.concatenate([self.X, X]), np.concatenate([self.y, y])
        self.row_numbers = np.concatenate([self.row_numbers, row_numbers])
        try:
            self._train_buffered_rows(callbacks)
        except Exception:
            self._discard_rows(len(self.y))
            raise

    def _train_buffered_rows(self, callbacks: TrainingCallbacks) -> None:
        while True:
            count = min(WARM_UP_ROWS - self.active_member.rows_learned, len(self.y))
            if count > 0:
                X, row_numbers = self.X[:count], self.row_numbers[:count]
                callbacks.learn(self.active_member, X, row_numbers, self.y[:count])
                self._discard_rows(count)
            elif len(self.y) > max(LOOKAHEAD_ROWS, self.monitored_count):
                self._train_batch(min(len(self.y), LOOKAHEAD_ROWS + 2 * self.batch_size), callbacks)
            else:
                return

    def _train_batch(self, row_count: int, callbacks: TrainingCallbacks) -> None:
        """Train along the minimum-loss path, up to the lookahead or to a detected change."""
        X, y, members = self.X[:row_count], self.y[:row_count], list(self.members)
        row_numbers = self.row_numbers[:row_count]
        predictions = np.column_stack([callbacks.predict(m, X, row_numbers) for m in members])
        losses = self._compute_scaled_losses(predictions, y[:, np.newaxis], callbacks.is_classifier)
        path = decode_uniform_path(losses, _SWITCH_COST, members.index(self.active_member))
        path_losses = losses[np.arange(row_count), path]
        onset = self._detect_loss_increase(path_losses, members[path[-1]])
        stop = row_count - LOOKAHEAD_ROWS if onset is None else onset
        for k, member in enumerate(members):
            if count := len(indices := (path[:stop] == k).nonzero()[0]):
                callbacks.learn(member, X.take(indices, axis=0), row_numbers[indices], y[indices])
                mean_loss = float(path_losses[indices].sum()) / count
                if not math.isnan(member.mean_loss):
                    weight = count / (count + 4 * WARM_UP_ROWS)
                    mean_loss = (1 - weight) * member.mean_loss + weight * mean_loss
                member.mean_loss = mean_loss
        self._discard_rows(stop)
        if onset is None:
            self.active_member, self.monitored_count = members[path[stop]], LOOKAHEAD_ROWS
        else:
            self.active_member, self.monitored_count = callbacks.add_member(), 0
            self.members.append(self.active_member)
            self.detector = ADWIN(_ADWIN_DELTA)

    def _detect_loss_increase(self, losses: FloatArray, member: Member) -> int | None:
        """Return the index at which a large, persistent increase in ``losses`` starts, if any."""
        stride, detector_start = self._update_stride(losses), self.detector.rows
        for event in self.detector.update_many(losses[self.monitored_count :: stride]):
            onset = max(0, self.monitored_count + (event.onset - detector_start) * stride)
            stop = self.monitored_count + (event.row - detector_start) * stride + 1
            if event.size > 0 and losses[onset:stop].mean() > member.mean_loss + _MIN_LOSS_INCREASE:
                return onset
        return None

    def _update_stride(self, losses: FloatArray) -> int:
        """Return the thinning that makes the losses about independent, as ADWIN assumes."""
        blocks = losses[: len(losses) // _BLOCK_LENGTH * _BLOCK_LENGTH].reshape(-1, _BLOCK_LENGTH)
        sums = blocks.sum(axis=1)
        block_steps, row_steps = sums[1:] - sums[:-1], losses[1:] - losses[:-1]
        # For independent losses, both sums have the same expectation.
        self.squared_differences += block_steps @ block_steps, row_steps @ row_steps
        return max(1, int(self.squared_differences[0] / self.squared_differences[1]))

    def _compute_scaled_losses(
        self, predictions: FloatArray, y_true: FloatArray, is_classifier: bool
    ) -> FloatArray:
        """Return the 0-1 loss, or the scaled and clipped logarithm of the squared error."""
        if is_classifier:
            return np.asarray(predictions != y_true, dtype=np.float64)
        with np.errstate(all="ignore"):
            losses = np.nan_to_num((predictions - y_true) ** 2, nan=np.inf)
            if not 0 < self.loss_scale < np.inf:
                self.loss_scale = float(losses.mean())
            logarithms: FloatArray = np.nan_to_num(np.log(losses / self.loss_scale), nan=-np.inf)
        return np.clip(logarithms / _LOG_SCALE, -2, 2)

    def _discard_rows(self, count: int) -> None:
        self.X, self.row_numbers, self.y = self.X[count:], self.row_numbers[count:], self.y[count:]
        self.monitored_count = max(0, self.monitored_count - count)
