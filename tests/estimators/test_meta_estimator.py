import numpy as np
import pytest
from river import linear_model
from sklearn.base import clone
from sklearn.linear_model import Ridge, SGDClassifier

import streamgauge as sg
from streamgauge.estimators.clone import clone_unfitted
from streamgauge.learners import RLS, Softmax
from streamgauge.pool import FixedPool

X = np.random.default_rng(0).normal(size=(400, 2))
y = X @ [1.0, -2.0]


class UndeclaredClassifier:
    label = None

    def learn_one(self, x, y):
        self.label = y

    def predict_one(self, x):
        return self.label


@pytest.mark.parametrize("clone_model", [clone, clone_unfitted])
def test_clone_keeps_parameters_and_discards_state(clone_model):
    pool = sg.Pool(RLS(forgetting=0.9).fit(X, y), max_members=3, max_pending=50).fit(X, y)
    cloned = clone_model(pool)
    assert (cloned.max_members, cloned.max_pending, cloned.learner.forgetting) == (3, 50, 0.9)
    assert (cloned.rows, cloned.predict_one(X[0]), pool.rows) == (0, 0, 400)


def test_clone_keeps_task_and_classes():
    cloned = clone(sg.Pool(SGDClassifier(), classes=["up", "down"]))
    cloned.learn_one(X[0], "up")
    assert cloned.get_params()["classes"] == ("up", "down")
    assert clone(sg.Pool(UndeclaredClassifier(), task="classification")).task == "classification"


def test_inferred_classes_are_not_parameters():
    pool = sg.Pool(SGDClassifier(random_state=0)).fit(X, np.where(y > 0, "up", "down"))
    assert pool.get_params()["classes"] == ()
    assert set(pool.fit(X, np.where(y > 0, "on", "off")).predict(X)) == {"on", "off"}


def test_clone_resets_a_river_learner():
    learner = linear_model.LinearRegression(l2=0.5)
    learner.learn_one({"a": 1.0}, 3.0)
    cloned = clone(sg.Pool(learner)).get_params()["learner"]
    assert (cloned.l2, cloned.weights) == (0.5, {})


def test_set_params_updates_nested_parameters_and_resets_state():
    learner = RLS()
    pool = sg.Pool(learner).fit(X, y)
    assert pool.set_params(max_members=4, learner__forgetting=0.5) is pool
    assert (pool.rows, pool.max_members, pool.generalist.forgetting) == (0, 4, 0.5)
    assert pool.get_params()["learner__forgetting"] == 0.5 != learner.forgetting
    assert "learner__forgetting" not in pool.get_params(deep=False)
    assert pool.set_params(learner=Softmax()).task == "classification"


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"max_member": 3}, "max_members"),
        ({"max_members": 1}, "at least 2"),
        ({"learner__l2": 1.0}, "has no set_params"),
    ],
)
def test_invalid_parameter_leaves_pool_unchanged(parameters, message):
    pool = sg.Pool(linear_model.LinearRegression()).fit(X, y)
    with pytest.raises(sg.InputError, match=message):
        pool.set_params(**parameters)
    assert (pool.rows, pool.max_members) == (400, 8)


def test_fixed_pool_is_cloneable():
    pool = FixedPool(Ridge(alpha=3), method="pcdd", window=20, seed=5).fit({"a": (X, y)})
    cloned = clone(pool)
    assert cloned.get_params() | {"learner": None} == pool.get_params() | {"learner": None}
    assert cloned.set_params(learner__alpha=4).learner.alpha == 4 != pool.learner.alpha
    with pytest.raises(sg.InputError, match="not fitted"):
        clone(pool).route(X)
