"""scikit-learn's parameter interface, for estimators that wrap a model of any library."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

from streamgauge.core.locking import Synchronized
from streamgauge.errors import InputError, create_unknown_name_error
from streamgauge.estimators.clone import clone_unfitted

_NESTED_PREFIX = "learner__"


class MetaEstimator(Synchronized, ABC):
    """Base class of estimators that have a ``learner`` parameter.

    Unlike ``sklearn.base.BaseEstimator``, it allows the constructor to validate and convert its
    arguments, and it clones a River learner without its fitted state.
    """

    @abstractmethod
    def _get_constructor_arguments(self) -> dict[str, Any]:
        """Return the keyword arguments that construct an equivalent unfitted estimator."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's parameters.

        Parameters
        ----------
        deep
            Whether to include the learner's parameters, as ``learner__<name>``.

        Returns
        -------
        dict
            The value of each parameter, by name.
        """
        parameters = self._get_constructor_arguments()
        if deep and hasattr(learner := parameters["learner"], "get_params"):
            parameters |= {_NESTED_PREFIX + k: value for k, value in learner.get_params().items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters, and discard the fitted state, which depends on them.

        An invalid parameter raises an error and leaves the estimator unchanged.

        Parameters
        ----------
        **parameters
            Parameters of the constructor, or of the learner as ``learner__<name>``.

        Returns
        -------
        Self
            This estimator.
        """
        with self._lock:
            arguments, nested = self._get_constructor_arguments(), {}
            for name, value in parameters.items():
                if name.startswith(_NESTED_PREFIX):
                    nested[name.removeprefix(_NESTED_PREFIX)] = value
                elif name in arguments:
                    arguments[name] = value
                else:
                    raise create_unknown_name_error("parameter", name, arguments)
            if nested:
                learner = arguments["learner"]
                if not hasattr(learner, "set_params"):
                    raise InputError(
                        f"Cannot set {_NESTED_PREFIX}{next(iter(nested))}: "
                        f"{type(learner).__name__} has no set_params method. "
                        "Pass a new learner instead."
                    )
                arguments["learner"] = copy.deepcopy(learner).set_params(**nested)
            if parameters:
                vars(self).update(vars(self._construct(arguments)))
            return self

    def __sklearn_clone__(self) -> Self:
        arguments = self._get_constructor_arguments()
        return self._construct(arguments | {"learner": clone_unfitted(arguments["learner"])})

    def _construct(self, arguments: dict[str, Any]) -> Self:
        constructor: Callable[..., Self] = type(self)
        return constructor(**arguments)
