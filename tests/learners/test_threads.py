"""Concurrent calls to one model must equal the same calls in some serial order."""

import copy
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations
from threading import Barrier

import numpy as np
import pytest
from river import linear_model

from streamgauge.estimators.wrapper import as_learner
from tests.learners.datasets import LEARNER_CLASSES

FACTORIES = {cls.__name__: cls for cls in LEARNER_CLASSES} | {
    "River": lambda: as_learner(linear_model.LinearRegression())
}


@pytest.fixture(params=FACTORIES)
def create_model(request):
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield FACTORIES[request.param]
    sys.setswitchinterval(interval)


def generate_rows(task, row_count, seed):
    X = np.random.default_rng(seed).normal(size=(row_count, 3))
    y = X @ [1, 2, seed]
    return X, y if task == "regression" else np.digitize(y, [-1, 1]) + 2 * seed


def run_concurrently(*calls):
    barrier = Barrier(len(calls))

    def run_call(call):
        barrier.wait(60)
        return call()

    with ThreadPoolExecutor(len(calls)) as executor:
        return list(executor.map(run_call, calls))


def test_concurrent_batches_equal_a_serial_order(create_model):
    model = create_model()
    first, second = batches = [generate_rows(model.task, 600, seed) for seed in range(2)]
    run_concurrently(lambda: model.partial_fit(*first), lambda: model.stream().feed(*second))
    actual = model.predict_batch(first[0]).values
    serial_models = [
        create_model().partial_fit(*a).partial_fit(*b) for a, b in permutations(batches)
    ]
    assert any(np.array_equal(actual, m.predict_batch(first[0]).values) for m in serial_models)


def test_concurrent_rows_are_each_learned_once(create_model):
    """Every call learns the same row, so that all serial orders have the same result."""
    model, serial_model = create_model(), create_model()
    X, y = generate_rows(model.task, 100, 0)
    row, other_row = (dict(enumerate(x)) for x in X[:2].tolist())

    def learn_rows(learner=model):
        for _ in range(100):
            learner.learn_one(row, y[0])

    def learn_batches(learner=model):
        for _ in range(10):
            learner.partial_fit([row] * 20, y[:1].repeat(20))

    def predict_rows():
        for _ in range(100):
            model.predict_one(other_row)

    run_concurrently(learn_rows, learn_rows, learn_batches, predict_rows)
    for learn in (learn_rows, learn_rows, learn_batches):
        learn(serial_model)
    assert model.rows_learned == 400
    np.testing.assert_array_equal(
        model.predict_batch(X).values, serial_model.predict_batch(X).values
    )


def test_each_copy_has_its_own_lock(create_model):
    model = create_model()
    copies = [copy.deepcopy(model), *(pickle.loads(pickle.dumps(model, p)) for p in (0, 5))]
    assert len({id(instance._lock) for instance in [model, *copies]}) == 4
