"""The default regressor."""

from typing import Any

from streamgauge.array_types import FloatArray
from streamgauge.core.locking import synchronized
from streamgauge.errors import InputError, check_count
from streamgauge.learners.blend.rule import (
    DELAY,
    EXPERT_NAMES,
    RULE,
    BlendState,
    create_blend_state,
)
from streamgauge.learners.blend.stacking import WEIGHT
from streamgauge.learners.preprocessing.features import Shape
from streamgauge.learners.regressor import Regressor


class Blend(Regressor):
    """Online stacking of Kalman filters, a neural network, nearest neighbors and boosted trees.

    It has no hyperparameters to tune, is invariant to the units of the data, and stores at most
    2,048 recent rows. Each prediction depends only on earlier rows.

    Parameters
    ----------
    delay
        The label delay in rows, which only version 1 needs. If it is positive, `predict` also
        records the experts' outputs, as `predict_one` and `serve_batch` always do.
    version
        The version of the method. A model saved by release 0.1 has version 1, which has no trees,
        does not follow level shifts beyond the clipping limit, and requires a declared delay.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.random.default_rng(0).uniform(-3, 3, size=(2000, 1))
    >>> model = Blend().fit(x, np.sin(x[:, 0]))
    >>> round(model.predict_one([np.pi / 2]), 1)
    1.0
    """

    rule = RULE
    adjustable_parameters = ("delay",)

    def __init__(self, delay: int = 0, version: int = 2) -> None:
        self.delay = delay
        self.version = version

    def new_state(self, shape: Shape) -> BlendState:
        if check_count("version", self.version, 1) > 2:
            raise InputError(f"version must be 1 or 2, not {self.version!r}.")
        return create_blend_state(shape, check_count("delay", self.delay, 0), self.version == 2)

    @synchronized
    def predict(self, X: Any) -> FloatArray:
        """Predict the targets of many rows, and record the experts' outputs if ``delay`` is set.

        Parameters
        ----------
        X
            The features: an array, a data frame or a list of dicts.

        Returns
        -------
        ndarray of shape (n_rows,)
            The predictions.
        """
        self._check_fitted()
        return (self.serve_batch(X) if self.delay else self.predict_batch(X)).values

    @synchronized
    def expect_delay(self, rows: int) -> None:
        """Declare the delay of a stream. Only version 1 needs it, to take its snapshots.

        Parameters
        ----------
        rows
            The delay in rows. The model uses the larger of this and its ``delay`` parameter.
        """
        self.state_.rule.counts[DELAY] = max(rows, self.delay)

    @property
    @synchronized
    def shares_(self) -> dict[str, float]:
        """The current ensemble weight of each expert. The weights sum to 1."""
        weights = self.state_.rule.stacker.experts[WEIGHT].tolist()
        return dict(zip(EXPERT_NAMES[: len(weights)], weights, strict=True))
