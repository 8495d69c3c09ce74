"""The base class and compiled loops of univariate detectors."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import compiled
from streamgauge.drift.event import Event
from streamgauge.errors import InputError

# Offsets into every state vector: the row count, then the onset and size of a change, which a rule
# must have set when it returns True. The detector's own elements start at HEAD.
ROWS, ONSET, SIZE, HEAD = range(4)

type SeriesRule = Callable[[FloatArray, float], bool]
type SeriesLoops = tuple[SeriesRule, Callable[[FloatArray, FloatArray], int]]


def loops(rule: SeriesRule) -> SeriesLoops:
    """Compile a detection rule, for the ``_loops`` attribute of a `SeriesDetector`.

    Parameters
    ----------
    rule
        An `inlined` function ``rule(state, value)`` that updates ``state`` in place and returns
        whether ``value`` raises an alarm. It receives only finite values.

    Returns
    -------
    tuple
        A function that processes one value, and one that processes an array up to its first alarm
        and returns the index of that alarm, or -1.
    """

    def process_value(state: FloatArray, value: float) -> bool:
        is_alarm = math.isfinite(value) and rule(state, value)
        state[ROWS] += 1
        return is_alarm

    def process_until_alarm(state: FloatArray, values: FloatArray) -> int:
        for i in range(len(values)):
            is_alarm = math.isfinite(values[i]) and rule(state, values[i])
            state[ROWS] += 1
            if is_alarm:
                return i
        return -1

    return (
        compiled(process_value, nogil=False, allocates=False),
        compiled(process_until_alarm, allocates=False),
    )


class SeriesDetector:
    """Base class of detectors for a univariate series, such as a model's losses.

    A missing or infinite value counts as a row and is otherwise ignored. The built-in detectors
    reset their statistics after an alarm, but not the row count. A subclass sets
    ``_loops = loops(rule)``.

    Parameters
    ----------
    state_size
        The length of the state vector, including its first `HEAD` elements.
    *parameters
        The initial elements of the state vector from `HEAD` on. All others are zero.

    Attributes
    ----------
    drift_detected
        Whether the latest row raised an event.
    """

    _loops: ClassVar[SeriesLoops]
    _requires_unit_interval: ClassVar[bool] = False

    def __init__(self, state_size: int, *parameters: float) -> None:
        # Saved pickles of user-defined subclasses depend on this attribute's name.
        self._state = np.zeros(state_size)
        self._state[HEAD : HEAD + len(parameters)] = parameters
        self.drift_detected = False

    @property
    def rows(self) -> int:
        """The number of rows processed."""
        return int(self._state[ROWS])

    def update(self, value: float | None) -> Event | None:
        """Process one value.

        Parameters
        ----------
        value
            The next value of the series. None or NaN is a missing value.

        Returns
        -------
        Event or None
            The event that the value raised, if any.
        """
        number = value if type(value) is float else self._convert_value(value)
        if self._requires_unit_interval and (number < 0 or number > 1):
            raise self._create_range_error(number)
        is_alarm = self.drift_detected = self._loops[0](self._state, number)
        return self._create_event() if is_alarm else None

    def update_many(self, values: Any) -> list[Event]:
        """Process values in order, as repeated calls to `update` would.

        Parameters
        ----------
        values
            An array-like of shape (n_rows,) or (n_rows, 1).

        Returns
        -------
        list of Event
            The events that the values raised.
        """
        remaining = self._convert_values(values)
        events = []
        while len(remaining):
            alarm_index = self._loops[1](self._state, remaining)
            self.drift_detected = alarm_index >= 0
            if alarm_index < 0:
                break
            events.append(self._create_event())
            remaining = remaining[alarm_index + 1 :]
        return events

    def _convert_value(self, value: Any) -> float:
        try:
            return math.nan if value is None else float(value)
        except TypeError, ValueError, OverflowError:
            raise InputError(
                f"{type(self).__name__}: value must be a single number, got {value!r}."
            ) from None

    def _convert_values(self, values: Any) -> FloatArray:
        requirement = f"{type(self).__name__}: values must be a one-dimensional numeric series"
        try:
            series = np.asarray(values, dtype=np.float64)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{requirement}: {error}.") from None
        if series.ndim == 0 or series.shape[1:] not in ((), (1,)):
            raise InputError(f"{requirement}, got shape {series.shape}. Use Monitor for a table.")
        if self._requires_unit_interval and (invalid := series[(series < 0) | (series > 1)]).size:
            raise self._create_range_error(invalid[0])
        return np.ascontiguousarray(series.ravel())

    def _create_range_error(self, value: float) -> InputError:
        return InputError(
            f"{type(self).__name__}: values must be in [0, 1], with 1 for a misclassification, "
            f"got {value:g}. Use ADWIN or PageHinkley for other losses."
        )

    def _create_event(self) -> Event:
        return Event(self.rows - 1, int(self._state[ONSET]), size=float(self._state[SIZE]))
