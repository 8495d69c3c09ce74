"""The window test: a two-sample test of each window of a feed against a reference."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.drift.event import Event
from streamgauge.drift.window.base import WindowDetector
from streamgauge.drift.window.resampling import MIN_ALPHA, MIN_WINDOW, Resampler
from streamgauge.errors import InputError, check_count, check_number


@dataclass(frozen=True)
class WindowResult:
    """The result of testing one window.

    Attributes
    ----------
    p
        The p-value.
    alarm
        Whether ``p <= alpha``.
    columns
        The columns to which the alarm is attributed, largest score first. Empty without an alarm.
    """

    p: float
    alarm: bool
    columns: tuple[Hashable, ...]


class WindowTest(WindowDetector):
    """Tests each window for a change in location, scale, shape, missing values or correlation.

    The test is distribution-free. For independent rows without drift, a window raises an alarm
    with probability at most ``alpha``, which gives a false alarm every ``window / alpha`` rows on
    average. For autocorrelated rows this holds approximately. `Monitor` controls the false alarm
    rate of a whole feed instead.

    Consecutive alarming windows raise one event, and another when a further column changes.

    Parameters
    ----------
    window
        The number of rows in a window.
    alpha
        The significance level: the probability of a false alarm in one window.
    dependent
        Whether rows are serially dependent. By default, this is inferred from the reference,
        which must be in time order.
    pairs
        Whether to test pairwise correlations. By default, up to 64 columns.
    ignore
        The columns to exclude. By default, timestamps, counters and identifiers.
    seed
        The random seed for resampling.

    Attributes
    ----------
    rows
        The number of feed rows processed.
    pending
        The number of rows in the incomplete window, which has not been tested yet.
    drift_detected
        Whether the latest row raised an event.
    windows
        The number of windows tested.
    alarms
        The number of windows that raised an alarm.
    columns
        The monitored columns.
    notes
        Messages about columns that were excluded as timestamps, counters or identifiers.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> detector = WindowTest(window=200).fit(rng.normal(size=(4000, 3)))
    >>> detector.test(rng.normal(size=(200, 3)) + [0, 1, 0])
    WindowResult(p=0.001, alarm=True, columns=(1,))
    """

    def __init__(
        self,
        window: int = 200,
        alpha: float = 0.01,
        *,
        dependent: bool | None = None,
        pairs: bool | None = None,
        ignore: Iterable[Hashable] | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(window, MIN_WINDOW, ignore)
        self.alpha = check_number("alpha", alpha, minimum=MIN_ALPHA, below=1)
        self.dependent, self.pairs, self.seed = dependent, pairs, check_count("seed", seed, 0)

    def test(self, X: Any) -> WindowResult:
        """Test one window, without changing the detector.

        Parameters
        ----------
        X
            Exactly ``window`` rows with the columns of the reference.

        Returns
        -------
        WindowResult
            The p-value, the decision and the changed columns.
        """
        rows = self._encode_monitored_columns(X)
        if len(rows) != self.window:
            raise InputError(f"X must have window={self.window} rows, got {len(rows):,}.")
        (p_value,), (z,) = self.resampler.test_windows(rows)
        is_alarm = bool(p_value <= self.alpha)
        indices = self.resampler.attribute_columns(z) if is_alarm else ()
        return WindowResult(float(p_value), is_alarm, tuple(self.columns[j] for j in indices))

    @property
    def changed(self) -> tuple[Hashable, ...]:
        """The columns reported during the current run of consecutive alarming windows."""
        self._require_schema()
        return tuple(self.columns[j] for j in sorted(self._reported_columns))

    def _fit_reference(
        self, reference: FloatArray, columns: tuple[Hashable, ...], categorical: list[int]
    ) -> None:
        resampler = Resampler(
            reference,
            self.window,
            self.alpha,
            categorical=categorical,
            dependent=self.dependent,
            pairs=self.pairs,
            seed=self.seed,
        )
        if resampler.min_p_value > self.alpha:
            min_blocks = 1 / self.alpha - resampler.blocks_per_window + 1
            min_rows = math.ceil(min_blocks * resampler.block_length * 4 / 3)
            raise InputError(
                f"The reference is autocorrelated, and its {len(reference):,} rows cannot give a "
                f"significant result at alpha={self.alpha:g} with window={self.window}. Provide at "
                f"least {min_rows:,} rows, preferably 20 windows, or use a smaller window."
            )
        self.resampler = resampler
        self.windows = self.alarms = 0
        self._reported_columns: set[int] = set()
        self._previous_window = reference[:0].copy()

    def _detect_events(self, rows: FloatArray, first_row: int) -> list[Event]:
        window, events = self.window, []
        p_values, z_scores = self.resampler.test_windows(rows, self.alpha)
        alarm_indices = np.flatnonzero(p_values <= self.alpha).tolist()
        for i in alarm_indices:
            if i and p_values[i - 1] > self.alpha:
                self._reported_columns.clear()
            if new_columns := self._find_new_columns(z_scores[i]):
                self._reported_columns.update(new_columns)
                start, stop = i * window, (i + 1) * window
                previous = rows[start - window : start] if i else self._previous_window
                recent = np.vstack([previous, rows[start:stop]])
                events.append(
                    self._create_event(recent, first_row + stop, z_scores[i], new_columns)
                )
        if p_values[-1] > self.alpha:
            self._reported_columns.clear()
        self._previous_window = rows[-window:].copy()
        self.windows += len(p_values)
        self.alarms += len(alarm_indices)
        return events

    def _find_new_columns(self, z: FloatArray) -> tuple[int, ...]:
        """Return the changed columns of an alarming window that have not been reported yet."""
        columns = self.resampler.attribute_columns(z)
        if not self._reported_columns:
            return columns
        if self._reported_columns.issuperset(columns):
            return ()
        # A shift also inflates its column's other scores, so a new column needs a higher threshold.
        columns = self.resampler.scores.attribute_columns(z, self.resampler.z_threshold + 1)
        return tuple(j for j in columns if j not in self._reported_columns)

    def _create_event(
        self, recent: FloatArray, stop_row: int, z: FloatArray, indices: tuple[int, ...]
    ) -> Event:
        """Estimate the onset within ``recent``, the last two windows, by a backward CUSUM."""
        resampler = self.resampler
        score, kind = resampler.scores.classify_change(z, resampler.z_threshold, indices[0])
        expected = resampler.block_mean[score] / resampler.block_length
        deviations = resampler.scores.sum_blocks(recent)[::-1, score] - expected
        statistics = np.cumsum(deviations) ** 2 / np.arange(1, len(deviations) + 1)
        onset = stop_row - 1 - int(np.argmax(statistics))
        return Event(stop_row - 1, onset, tuple(self.columns[j] for j in indices), kind)
