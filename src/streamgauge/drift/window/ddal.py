"""DDAL: drift detection from the fraction of a classifier's predictions that are uncertain."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from streamgauge.drift.event import Event
from streamgauge.errors import InputError, check_number

_TOLERANCE = 1e-12  # in floating point, 0.4 - 0.3 > 0.1


class DDAL:
    """Detects a change in the density of rows inside a classifier's virtual margin.

    Each observation is a batch of class probabilities, so any classifier can be monitored. `rows`
    and the row indices of events therefore count batches. After an alarm, the caller must replace
    the classifier; DDAL does not select one.

    Parameters
    ----------
    margin
        Lambda in the paper. A row is inside the margin if its largest probability is below this.
    threshold
        Theta in the paper. An alarm is raised when the range of the batch densities exceeds this.

    Attributes
    ----------
    rows
        The number of batches processed.
    drift_detected
        Whether the latest batch raised an alarm.
    lowest, highest
        The minimum and maximum density since the latest alarm.

    Notes
    -----
    The probabilities of scikit-learn's binary AdaBoost never exceed 0.881, so they cannot raise an
    alarm with the default margin. Use `compute_boosted_probabilities` instead.

    References
    ----------
    Costa, Albuquerque and dos Santos (2018), A drift detection method based on active learning.

    Examples
    --------
    >>> certain, uncertain = [[0.99, 0.01]] * 50, [[0.6, 0.4]] * 50
    >>> ddal = DDAL()
    >>> [ddal.update(batch) for batch in (certain, certain, uncertain)]
    [False, False, True]
    >>> [(event.row, event.size) for event in ddal.update_many([uncertain, certain])]
    [(4, -1.0)]
    """

    def __init__(self, margin: float = 0.95, threshold: float = 0.005) -> None:
        self.margin = check_number("margin", margin, above=0, maximum=1)
        self.threshold = check_number("threshold", threshold, minimum=0, below=1)
        self.lowest, self.highest = math.inf, -math.inf
        self.rows, self.drift_detected = 0, False

    def compute_density(self, probabilities: Any) -> float:
        """Compute the margin density of a batch, without changing the detector.

        Parameters
        ----------
        probabilities
            An array-like of shape (n_rows, n_classes).

        Returns
        -------
        float
            The fraction of the rows that are inside the margin.
        """
        try:
            batch = np.asarray(probabilities, dtype=np.float64)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"probabilities must be a numeric matrix: {error}.") from None
        if batch.ndim != 2 or not batch.size:
            raise InputError(
                "probabilities must be a non-empty matrix of shape (n_rows, n_classes), got shape "
                f"{batch.shape}."
            )
        if (invalid := batch[~((batch >= 0) & (batch <= 1))]).size:
            raise InputError(f"probabilities must be in [0, 1], got {invalid[0]:g}.")
        return float(np.mean(batch.max(axis=1) < self.margin))

    def update(self, probabilities: Any) -> bool:
        """Process one batch.

        An alarm resets `lowest` and `highest`, so the next batch cannot raise one. To avoid that,
        pass the new classifier's probabilities for the alarming batch first.

        Parameters
        ----------
        probabilities
            An array-like of shape (n_rows, n_classes).

        Returns
        -------
        bool
            Whether the batch raised an alarm.
        """
        return self.update_density(self.compute_density(probabilities))

    def update_many(self, batches: Iterable[Any]) -> list[Event]:
        """Process batches in order, as repeated calls to `update` would.

        Parameters
        ----------
        batches
            Array-likes of shape (n_rows, n_classes). Their row counts may differ.

        Returns
        -------
        list of Event
            One event for each alarm. Its ``row`` and ``onset`` are the index of the batch in the
            stream, and its ``size`` is the batch's density minus the most distant density since
            the previous alarm.
        """
        if not np.iterable(batches):
            raise InputError(f"batches must be an iterable of matrices, got {batches!r}.")
        densities = [self.compute_density(batch) for batch in batches]  # validate before any update
        events = []
        for density in densities:
            size = max(density - self.lowest, density - self.highest, key=abs)
            if self.update_density(density):
                events.append(Event(self.rows - 1, self.rows - 1, size=size))
        return events

    def update_density(self, density: float) -> bool:
        """Process one batch whose margin density has already been computed.

        Parameters
        ----------
        density
            The fraction of the batch's rows that are inside the margin.

        Returns
        -------
        bool
            Whether the batch raised an alarm.
        """
        density = check_number("density", density, minimum=0, maximum=1)
        lowest, highest = min(self.lowest, density), max(self.highest, density)
        is_alarm = self.drift_detected = highest - lowest > self.threshold + _TOLERANCE
        self.lowest, self.highest = (math.inf, -math.inf) if is_alarm else (lowest, highest)
        self.rows += 1
        return is_alarm


def compute_boosted_probabilities(model: Any, X: Any) -> Any:
    """Compute class probabilities from AdaBoost's unnormalized vote, so that they can approach 1.

    Parameters
    ----------
    model
        A fitted binary ``sklearn.ensemble.AdaBoostClassifier``.
    X
        The rows to predict.

    Returns
    -------
    ndarray of shape (n_rows, 2)
        The probability of each class.
    """
    if len(model.classes_) != 2:
        raise InputError(f"model must have 2 classes, got {len(model.classes_)}.")
    # scikit-learn doubles the weighted vote and divides it by the sum of the weights.
    vote = model.decision_function(X) * model.estimator_weights_.sum() / 2
    positive_probability = (1 + np.tanh(vote / 2)) / 2
    return np.c_[1 - positive_probability, positive_probability]
