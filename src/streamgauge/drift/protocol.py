"""The interface that all drift detectors implement."""

from typing import Any, Protocol, runtime_checkable

from streamgauge.drift.event import Event


@runtime_checkable
class Detector[UpdateResult = Event | None](Protocol):
    """A drift detector, which processes a stream one observation or many at a time.

    An observation is a number for `ADWIN`, `DDM` and `PageHinkley`; a table row for `Monitor`,
    `WindowTest` and `PCDD`, which must first be fitted on a reference; and a batch of class
    probabilities for `DDAL`. The events do not depend on how the stream is split into calls.
    Invalid input raises `InputError` and leaves the detector unchanged.

    Examples
    --------
    >>> from streamgauge.drift import ADWIN
    >>> detector = ADWIN()
    >>> isinstance(detector, Detector)
    True
    >>> [event.row for event in detector.update_many([0] * 500 + [1] * 12)]
    [511]
    >>> detector.rows, detector.drift_detected
    (512, True)
    """

    @property
    def rows(self) -> int:
        """The number of observations processed. `Event.row` is an index into them."""

    @property
    def drift_detected(self) -> bool:
        """Whether the latest observation raised an event."""

    def update(self, observation: Any, /) -> UpdateResult:
        """Process one observation.

        Parameters
        ----------
        observation
            The next observation of the stream.

        Returns
        -------
        Event or None
            The event that the observation raised, if any. `DDAL` returns a bool instead. In both
            cases the truth value equals `drift_detected`.
        """

    def update_many(self, observations: Any, /) -> list[Event]:
        """Process observations in order, as repeated calls to `update` would.

        Parameters
        ----------
        observations
            The next observations of the stream. There may be none.

        Returns
        -------
        list of Event
            The events that they raised.
        """
