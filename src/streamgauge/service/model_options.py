"""The options of every command that loads a model. The command line imports this eagerly."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelOptions:
    """What a model file may contain.

    Parameters
    ----------
    allow_pickle
        Allow models of other libraries. They are stored with pickle, so loading one runs code.
    module
        A module to import first, because it calls register_learner. Can be repeated.
    """

    allow_pickle: bool = False
    module: tuple[str, ...] = ()


DEFAULT_MODEL_OPTIONS = ModelOptions()
