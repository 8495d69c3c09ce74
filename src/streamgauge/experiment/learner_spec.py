"""Learner specs: the text that names a learner on the command line or in an experiment file.

A spec is a short name or an import path, with optional parameters. No expression is evaluated::

    rls:forgetting=0.99
    pool:rls:forgetting=0.99
    pool:learner=(rls:forgetting=0.99),max_members=4
    conformal:regressor=rls,coverage=0.8
    frozen:model.sg
    reset:learner=naive-bayes,detector=(adwin:delta=0.01)
    river.preprocessing.StandardScaler | river.linear_model.LinearRegression
"""

import inspect
import operator
import re
import sys
from collections.abc import Mapping
from functools import reduce
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from streamgauge import learners
from streamgauge.errors import InputError, create_unknown_name_error, require_extra
from streamgauge.estimators.frozen import FrozenModel
from streamgauge.experiment.execution.stdout_redirect import redirect_stdout_to_stderr
from streamgauge.experiment.spec_syntax import parse_value, split_parameters, split_top_level
from streamgauge.tabular.targets import Task
lazy from streamgauge.experiment.model_file import load_fitted_model

BUILT_IN_LEARNERS: dict[Task, dict[str, str]] = {
    "regression": {
        "blend": "Blend",
        "sgd": "SGD",
        "mbgd": "MiniBatchGD",
        "lms": "LMS",
        "ridge": "OnlineRidge",
        "lasso": "OnlineLasso",
        "rls": "RLS",
        "pa": "PassiveAggressive",
        "olr-wa": "OLRWA",
        "mean": "RunningMean",
        "last": "LastValue",
    },
    "classification": {
        "blend": "BlendClassifier",
        "arf": "AdaptiveRandomForestClassifier",
        "hoeffding-tree": "HoeffdingTreeClassifier",
        "knn": "KNNClassifier",
        "softmax": "Softmax",
        "naive-bayes": "NaiveBayes",
        "majority": "Majority",
        "last": "LastLabel",
    },
}
"""The default learners of each task: short names and class names in `streamgauge.learners`."""

BUILT_IN_DETECTORS = {"adwin": "ADWIN", "page-hinkley": "PageHinkley", "ddm": "DDM"}
"""The short names of detectors, and their class names in `streamgauge.drift`."""

_WRAPPERS = {"pool": "Pool", "reset": "ResetOnDrift", "conformal": "learners.ConformalRegressor"}
_MEMBER_PARAMETERS = {
    "Pool": "learner",
    "ResetOnDrift": "learner",
    "ConformalRegressor": "regressor",
}
_LEARNING_METHODS = ("learn_one", "partial_fit", "transform_one")


def build_learner(
    spec: str,
    task: Task = "regression",
    *,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    batch: bool = False,
) -> Any:
    """Create the model that a spec describes.

    Parameters
    ----------
    spec
        A short name or an import path, with optional parameters.
    task
        Determines the meaning of ``mean``, ``last`` and ``pool`` without a member.
    seed
        Passed to a class that accepts ``seed`` or ``random_state``, unless the spec sets it.
    settings
        Additional parameters for the model, or for the last step of a pipeline.
    batch
        Whether to also accept a model that has only ``fit`` and ``predict``.

    Examples
    --------
    >>> build_learner("rls:forgetting=0.99").forgetting
    0.99
    """
    *transformer_specs, model_spec = split_top_level(spec, "|")
    with redirect_stdout_to_stderr():
        steps = [_build_step(step_spec, task, seed, {}) for step_spec in transformer_specs]
        steps.append(_build_step(model_spec, task, seed, settings or {}, batch=batch))
    try:
        return reduce(operator.or_, steps)
    except TypeError:
        raise InputError(f"In {spec!r}, only River estimators can be joined with |.") from None


def build_detector(spec: str, seed: int = 0) -> Any:
    """Create the drift detector that a spec describes, such as ``adwin:delta=0.01``."""
    name = spec.partition(":")[0].strip()
    if "." not in name:
        if (class_name := BUILT_IN_DETECTORS.get(name.lower().replace("_", "-"))) is None:
            raise create_unknown_name_error("detector", name, BUILT_IN_DETECTORS)
        name = f"streamgauge.drift.{class_name}"
    with redirect_stdout_to_stderr():
        cls = _import_class(name)
        # Instantiating arbitrary classes would let an experiment file run commands.
        has_flag = hasattr(cls, "drift_detected") or hasattr(cls, "update_many")
        if not (has_flag and hasattr(cls, "update")):
            raise InputError(
                f"{name} is not a drift detector: the class must define update and drift_detected."
            )
        return instantiate_spec(cls, spec, seed)


def instantiate_spec(cls: type, spec: str, seed: int = 0) -> Any:
    """Call ``cls`` with the literal parameters that follow the colon in ``spec``."""
    raw_parameters = split_parameters(spec.partition(":")[2].strip(), spec)
    parameters = {key: parse_value(text) for key, text in raw_parameters.items()}
    return _instantiate_class(cls, parameters, seed, spec)


def extend_import_path(directory: Path, spec: str) -> None:
    """Append ``directory`` to ``sys.path`` if ``spec`` names a module that is found only there."""
    for package in re.findall(r"(?<![\w.])([^\W\d]\w*)\.", spec):
        is_in_directory = PathFinder.find_spec(package, [str(directory)]) is not None
        if is_in_directory and package not in sys.modules and find_spec(package) is None:
            sys.path.append(str(directory))


def _build_step(
    spec: str,
    task: Task,
    seed: int,
    overrides: Mapping[str, Any],
    parent_package: str | None = None,
    batch: bool = False,
) -> Any:
    """Create one pipeline step, or an argument of a model from ``parent_package``."""
    name, _, arguments = (part.strip() for part in spec.partition(":"))
    if name.lower() == "frozen":
        return _build_frozen_model(arguments, spec, task)
    cls = _resolve_class(name, task)
    package = cls.__module__.partition(".")[0]
    # Instantiating arbitrary classes would let an experiment file run commands.
    is_allowed = (
        package == parent_package
        or (batch and hasattr(cls, "fit") and hasattr(cls, "predict"))
        or any(hasattr(cls, method) for method in _LEARNING_METHODS)
    )
    if not is_allowed:
        raise InputError(f"{name} is not an online model: it has no learn_one or partial_fit.")
    is_wrapper = package == "streamgauge" and cls.__name__ in _MEMBER_PARAMETERS
    member_key = _MEMBER_PARAMETERS.get(cls.__name__, "")
    if is_wrapper and not re.match(r"\w+\s*=", arguments):
        raw_parameters = {member_key: arguments}
    else:
        raw_parameters = split_parameters(arguments, spec)
    parameters = dict(overrides)
    if is_wrapper:
        member_spec = raw_parameters.pop(member_key, "").removeprefix("(").removesuffix(")")
        member_spec = parameters.pop(member_key, member_spec) or next(iter(BUILT_IN_LEARNERS[task]))
        parameters[member_key] = build_learner(member_spec, task, seed=seed)
        if detector_spec := raw_parameters.pop("detector", ""):
            parameters.setdefault("detector", detector_spec.removeprefix("(").removesuffix(")"))
        if isinstance(parameters.get("detector"), str):
            parameters["detector"] = build_detector(parameters["detector"], seed)
    for key, text in raw_parameters.items():
        nested = re.fullmatch(r"\(([A-Za-z_][\w-]*([.:].*)?)\)", text)
        value = _build_step(nested[1], task, seed, {}, package) if nested else parse_value(text)
        parameters.setdefault(key, value)
    return _instantiate_class(cls, parameters, seed, spec)


def _build_frozen_model(arguments: str, spec: str, task: Task) -> FrozenModel:
    """Load the model of ``frozen:FILE`` or ``frozen:file=FILE,allow_pickle=true``."""
    has_keywords = re.match(r"\w+\s*=", arguments)
    parameters = split_parameters(arguments, spec) if has_keywords else {"file": arguments}
    allow_pickle = parse_value(parameters.pop("allow_pickle", "false")) is True
    if parameters.keys() != {"file"} or not parameters["file"]:
        raise InputError(f"Expected frozen:FILE or frozen:file=FILE,allow_pickle=true: {spec!r}.")
    path = Path(parameters["file"].strip("'\""))
    return FrozenModel(load_fitted_model(path, allow_pickle=allow_pickle), task)


def _instantiate_class(cls: type, parameters: dict[str, Any], seed: int, spec: str) -> Any:
    try:
        accepted = inspect.signature(cls).parameters
    except ValueError:  # an extension type may have no signature
        accepted = None
    if accepted is not None:
        has_kwargs = any(p.kind is inspect.Parameter.VAR_KEYWORD for p in accepted.values())
        for key in parameters:
            if not accepted:
                raise InputError(f"{cls.__name__} takes no parameters, but {key!r} was given.")
            if key not in accepted and not has_kwargs:
                raise create_unknown_name_error(f"{cls.__name__} parameter", key, accepted)
        parameters = {key: seed for key in ("seed", "random_state") if key in accepted} | parameters
    try:
        return cls(**parameters)
    except Exception as error:
        raise InputError(f"Cannot create {spec!r}: {error}") from error


def _resolve_class(name: str, task: Task) -> type:
    if "." in name:
        return _import_class(name)
    short_name = name.lower().replace("_", "-")
    if short_name in _WRAPPERS:
        return _import_class(f"streamgauge.{_WRAPPERS[short_name]}")
    if short_name == "mean" and task == "classification":
        short_name = "majority"
    class_names = (
        BUILT_IN_LEARNERS["regression"]
        | BUILT_IN_LEARNERS["classification"]
        | BUILT_IN_LEARNERS[task]
    )
    if short_name not in class_names:
        raise create_unknown_name_error("learner", name, [*class_names, *_WRAPPERS, "frozen"])
    cls: type = getattr(learners, class_names[short_name])
    return cls


def _import_class(import_path: str) -> type:
    # Unlike `python -m`, a console script does not put the working directory on sys.path.
    extend_import_path(Path.cwd(), import_path)
    module_name, _, class_name = import_path.rpartition(".")
    if module_name.partition(".")[0] == "river":
        require_extra("river", import_path, "river")
    try:
        module = resolve_name(module_name)
    except Exception as error:
        raise InputError(
            f"Cannot import {module_name!r} for the learner {import_path!r}: {error}"
        ) from error
    if not hasattr(module, class_name):
        class_names = [name for name in dir(module) if name[0].isupper()]
        raise create_unknown_name_error(f"{module_name} class", class_name, class_names)
    cls = getattr(module, class_name)
    if not isinstance(cls, type):
        raise InputError(f"{import_path} is not a class. An import path must name a model class.")
    return cls
