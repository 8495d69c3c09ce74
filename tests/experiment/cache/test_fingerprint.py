import functools
import os
import subprocess
import sys

import numpy as np
import pytest
from river import compose, linear_model, optim, preprocessing
from sklearn.linear_model import SGDRegressor

import streamgauge as sg
from streamgauge.experiment.cache import versions
from streamgauge.experiment.entrants import serialize_candidates
from tests.experiment.fixtures import CallbackModel


class EnvironmentModel:
    """Predicts column a, multiplied by the environment variable MODEL_WEIGHT."""

    def __init__(self, offset=0.0):
        self.offset = offset

    def predict_one(self, x):
        return float(os.environ["MODEL_WEIGHT"]) * x["a"] + self.offset

    def learn_one(self, x, y):
        pass


class KeyedModel(EnvironmentModel):
    @property
    def cache_key(self):
        return os.environ.get("MODEL_WEIGHT", "")


class RenamedModel(KeyedModel):
    pass


class UserOptimizer(optim.SGD):
    pass


class UserRLS(sg.learners.RLS):
    pass


def transform(x):
    return x


@functools.cache
def cached_transform(x):
    return x


def get_fingerprint(learner):
    return serialize_candidates("model", learner, "regression", 0)[""].fingerprint


def build_pipeline(function):
    return compose.FuncTransformer(function) | linear_model.LinearRegression()


def set_cache_key(obj, key):
    obj.cache_key = key
    return obj


def test_user_model_without_a_cache_key_is_always_recomputed(files, tmp_path, monkeypatch):
    results = []
    for weight in ("9", "1"):
        monkeypatch.setenv("MODEL_WEIGHT", weight)
        results.append(sg.compare([EnvironmentModel(), "rls"], files[0], out=tmp_path))
    first, second = results
    assert second.scores["set0"]["EnvironmentModel"] < first.scores["set0"]["EnvironmentModel"]
    assert (second.ran, second.reused) == (1, 1)
    assert second.race is not None
    (note,) = [note for note in second.notes if "cache_key" in note]
    assert note.startswith("Results for 'EnvironmentModel' are not cached")
    assert "cache_key" not in " ".join(sg.compare(EnvironmentModel(), files[0]).notes)


def test_user_model_is_reused_until_its_cache_key_changes(files, tmp_path, monkeypatch):
    results = []
    for weight in ("9", "9", "1"):
        monkeypatch.setenv("MODEL_WEIGHT", weight)
        results.append(sg.compare({"model": KeyedModel()}, files[0], out=tmp_path))
    assert [result.reused for result in results] == [0, 1, 0]
    first, second, third = (result.scores["set0"]["model"] for result in results)
    assert first == second > third
    assert "cache_key" not in " ".join(results[0].notes)


def test_user_model_is_identified_by_class_name_and_parameters():
    array = np.zeros(5000)
    modified = np.where(np.arange(5000) == 2500, 1.0, 0.0)
    assert repr(array) == repr(modified)
    models = [
        KeyedModel(),
        KeyedModel(1.0),
        RenamedModel(),
        KeyedModel(array),
        KeyedModel(modified),
    ]
    fingerprints = [get_fingerprint(model) for model in models]
    assert len(set(fingerprints) - {None}) == len(models)
    assert get_fingerprint(KeyedModel(array.copy())) == fingerprints[3]
    assert get_fingerprint(KeyedModel) == fingerprints[0]


def test_function_parameters_with_the_same_name_are_distinguished():
    def create_closure(value):
        return lambda: value

    functions = [lambda: 1, lambda: 2, create_closure(1), create_closure(2)]
    fingerprints = {get_fingerprint(set_cache_key(CallbackModel(f), "v1")) for f in functions}
    assert len(fingerprints - {None}) == len(functions)


def test_installed_model_is_identified_by_its_nested_parameters():
    def build_model(rate):
        return preprocessing.StandardScaler() | linear_model.LinearRegression(optim.SGD(rate))

    fingerprints = [get_fingerprint(build_model(rate)) for rate in (0.1, 0.1, 0.1 + 1e-12)]
    assert None not in fingerprints
    assert fingerprints[0] == fingerprints[1] != fingerprints[2]


def test_installed_model_is_identified_by_its_distribution_version(monkeypatch):
    learners = ["river.linear_model.PARegressor", "pool:river.linear_model.PARegressor", "rls"]
    before = [get_fingerprint(learner) for learner in learners]
    monkeypatch.setattr(versions.metadata, "version", lambda name: "999")
    after = [get_fingerprint(learner) for learner in learners]
    assert [old == new for old, new in zip(before, after, strict=True)] == [False, False, True]


def test_fitted_state_from_a_factory_is_part_of_the_fingerprint():
    def create_factory(target):
        return lambda: SGDRegressor(random_state=0).partial_fit([[1.0]], [target])

    first, second, third = (get_fingerprint(create_factory(y)) for y in (1.0, 1.0, 2.0))
    assert first == second != third


@pytest.mark.parametrize(
    "factory",
    [
        lambda: build_pipeline(transform),
        lambda: build_pipeline(lambda x: x),
        lambda: compose.Pipeline(
            ("step", compose.FuncTransformer(functools.partial(transform))),
            linear_model.PARegressor(),
        ),
        lambda: build_pipeline(functools.wraps(np.copy)(lambda x: x)),
        lambda: build_pipeline(cached_transform),
        lambda: linear_model.LinearRegression(UserOptimizer()),
        lambda: type("Dynamic", (linear_model.PARegressor,), {})(),
        lambda: sg.Pool(EnvironmentModel()),
        UserRLS,
    ],
    ids=[
        "function",
        "lambda",
        "partial",
        "wraps",
        "cache",
        "object",
        "dynamic",
        "pool",
        "subclass",
    ],
)
def test_model_that_contains_user_code_requires_a_cache_key(factory):
    assert get_fingerprint(factory()) is None
    fingerprints = [get_fingerprint(set_cache_key(factory(), key)) for key in ("v1", "v1", "v2")]
    assert None not in fingerprints
    assert fingerprints[0] == fingerprints[1] != fingerprints[2]


def test_cache_key_of_a_component_covers_only_that_component(monkeypatch):
    fingerprints = set()
    for weight in ("1", "2"):
        monkeypatch.setenv("MODEL_WEIGHT", weight)
        fingerprints.add(get_fingerprint(sg.Pool(KeyedModel())))
        fingerprints.add(get_fingerprint(set_cache_key(sg.Pool(KeyedModel()), "v1")))
    assert len(fingerprints - {None}) == 4
    keyed_function = set_cache_key(lambda x: x, "v1")
    assert get_fingerprint(build_pipeline(keyed_function)) is not None
    assert (
        get_fingerprint(compose.FuncTransformer(keyed_function) | build_pipeline(transform)) is None
    )


def test_fingerprints_are_equal_in_every_process():
    script = """
from river import compose, linear_model
from streamgauge.experiment.entrants import serialize_candidates

class Model(linear_model.PARegressor):
    cache_key = "v1"

for learner in (
    Model(),
    compose.Select(*"abcdefgh") | linear_model.LinearRegression(),
    "river.forest.ARFRegressor",
    "sklearn.linear_model.SGDRegressor",
    "pool",
):
    print(serialize_candidates("model", learner, "regression", 0)[""].fingerprint)
"""
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}, text=True
        )
        for seed in ("1", "2")
    )
    assert first == second
    assert "None" not in first
