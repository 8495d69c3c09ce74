"""Model serialization, which gives each run its own copy of a model."""

import io
import pickle
import sys
import threading
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from streamgauge.core.loops import Rule
from streamgauge.errors import InputError
from streamgauge.experiment.cache.fingerprint import CacheKey, compute_fingerprint
from streamgauge.experiment.cache.versions import find_module_versions

_IN_PROCESS_PACKAGES = {"streamgauge", "numpy", "builtins", "collections", "copyreg"}
"""The packages that a pickled built-in learner references."""
_registry_lock = threading.Lock()  # cloudpickle's registry of by-value modules is global


@dataclass(frozen=True)
class SerializedModel:
    """A pickled model or model factory.

    Attributes
    ----------
    payload
        The model's parameters and state, with the code of user-defined classes and the globals
        that this code references.
    fingerprint
        The model's part of a cache key, or None if its results must not be cached.
    is_isolated
        Whether it runs third-party or user-defined Python code, and so runs in a subprocess.
    receives_original_rows
        Whether the model receives the dataset's text and missing values without encoding.
    """

    payload: bytes
    fingerprint: str | None
    is_isolated: bool
    receives_original_rows: bool = False


def is_factory(learner: Any) -> bool:
    """Return whether ``learner`` is a class or function that creates a model."""
    can_learn = hasattr(learner, "learn_one") or hasattr(learner, "partial_fit")
    return isinstance(learner, type) or (callable(learner) and not can_learn)


def serialize_model(model: Any, name: str, cache_keys: list[CacheKey]) -> SerializedModel:
    """Pickle a model without modifying it.

    User-defined modules are pickled by value. A worker therefore needs no copy of them, and runs
    the code in memory, even if the file has since been edited or a global has been reassigned.
    """
    fingerprint = compute_fingerprint(model, cache_keys)
    try:
        pickler = _pickle_model(model, set())
        if pickler.has_user_rule:
            # numba recognizes a kernel only by object identity, so it must stay in this process.
            return SerializedModel(pickle.dumps(model), fingerprint, is_isolated=False)
    except Exception as error:
        raise InputError(
            f"{name!r} cannot be pickled ({error}). Pass its class or a factory "
            "function instead of the instance."
        ) from error
    by_value: set[str] = set()
    while additional := set(filter(_is_user_source, pickler.module_names - by_value)):
        by_value |= additional
        try:
            pickler = _pickle_model(model, by_value)
        except Exception:  # an unpicklable global, such as a lock: the worker imports the module
            break
    is_isolated = not all(map(_runs_in_process, pickler.module_names))
    return SerializedModel(pickler.buffer.getvalue(), fingerprint, is_isolated)


class _RecordingPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Records the modules that the pickled object references."""

    def __init__(self) -> None:
        self.buffer = io.BytesIO()
        self.module_names: set[str] = set()
        self.has_user_rule = False
        super().__init__(self.buffer)

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, type | FunctionType):
            self.module_names.add(obj.__module__ or "__main__")
            rule = vars(obj).get("rule")
            if isinstance(rule, Rule) and not _runs_in_process(rule.predict.__module__):
                self.has_user_rule = True
        elif isinstance(obj, ModuleType):
            self.module_names.add(obj.__name__)
        return super().reducer_override(obj)


def _pickle_model(model: Any, by_value: set[str]) -> _RecordingPickler:
    pickler = _RecordingPickler()
    with _registry_lock:
        added = by_value - cloudpickle.list_registry_pickle_by_value()
        for module_name in added:
            cloudpickle.register_pickle_by_value(sys.modules[module_name])
        try:
            pickler.dump(model)
        finally:
            for module_name in added:
                cloudpickle.unregister_pickle_by_value(sys.modules[module_name])
    return pickler


def _is_user_source(module_name: str) -> bool:
    file = getattr(sys.modules.get(module_name), "__file__", None) or ""
    return (
        module_name != "__main__"  # cloudpickle always pickles it by value
        and file.endswith(".py")
        and find_module_versions(module_name) is None
    )


def _runs_in_process(module_name: str) -> bool:
    return module_name.partition(".")[0] in _IN_PROCESS_PACKAGES
