import copy

import numpy as np
import pytest

import streamgauge as sg
from tests.performance.logs import fit_estimator, generate_log


@pytest.mark.parametrize(("metric", "max_pending"), [("mae", 80), ("f1", 160), ("accuracy", 2000)])
def test_single_calls_return_the_results_of_batches_of_one(metric, max_pending, tmp_path):
    """Labels are early, late, repeated, missing or about to expire, and keys are repeated."""
    single = fit_estimator(metric, window=80, max_pending=max_pending)
    batch, rng = copy.deepcopy(single), np.random.default_rng(0)
    feed = generate_log(metric, 700, noise=np.repeat([1, 8], 350))
    for index in range(700):
        row, key = feed.select([index]), index - rng.choice([0, 3], p=[0.95, 0.05])
        y = row.y if rng.random() < 0.2 else None
        values = [None if array is None else array[0] for array in row.inputs]
        events = single.update(*values, key=key, y=None if y is None else y[0])
        assert events == batch.update_many(*row.inputs, keys=[key], y=y)
        key = (index - rng.choice([-2, 0, 1, 20, max_pending - 1, max_pending])) % 700
        label = feed.y[key] if rng.random() < 0.95 else None
        assert single.label(key, label) == batch.label_many([key], [label])
        assert (single.row_count, single.is_degraded) == (batch.row_count, batch.is_degraded)
        if index % 230 == 0:
            sg.save(single, tmp_path / "estimator.sg")
            single = sg.load(tmp_path / "estimator.sg")
    assert single.events
    assert single.summarize() == batch.summarize()
    assert single.list_pending_keys() == batch.list_pending_keys()


def test_dict_rows_with_text_equal_a_batch():
    log = generate_log("accuracy", 400)
    X = [{"a": a, "b": "high" if b > 0 else "low"} for a, b, _ in log.X.tolist()]
    y, predictions = (np.array(["no", "yes"])[codes].tolist() for codes in log[1:3])
    scores = [{"yes": yes, "no": no} for no, yes in log.probabilities.tolist()]
    single = sg.PerformanceEstimator().fit(X[:300], y[:300], predictions[:300], scores[:300])
    batch = copy.deepcopy(single)
    X[310], X[311], scores[312] = {"a": 1}, {"a": None, "b": "new"}, {"yes": 1.0}
    batch.update_many(X[300:], predictions[300:], scores[300:])
    for row in zip(X[300:], predictions[300:], scores[300:], strict=True):
        single.update(*row)
    assert single.summarize() == batch.summarize()


def test_the_caller_may_reuse_the_array_of_a_row():
    batch, feed = fit_estimator("mae"), generate_log("mae", 50)
    single, row = copy.deepcopy(batch), np.zeros(3)
    batch.update_many(*feed.inputs)
    for row[:], prediction in zip(feed.X, feed.predictions, strict=True):
        single.update(row, prediction)
    assert single.estimate() == batch.estimate()


@pytest.mark.parametrize(
    "arguments",
    [
        ([0.0, 0.0], 1, [0.5, 0.5]),
        (np.zeros((2, 3)), 1, [0.5, 0.5]),
        ([0.0, "text", 0.0], 1, [0.5, 0.5]),
        (np.zeros(3), None, [0.5, 0.5]),
        (np.zeros(3), "1", [0.5, 0.5]),
        (np.zeros(3), 1, [0.5, 1.5]),
        (np.zeros(3), 1, None),
    ],
)
def test_an_invalid_row_is_rejected_by_its_own_call(arguments):
    estimator = fit_estimator("accuracy")
    estimator.update(np.zeros(3), 1, [0.5, 0.5])
    with pytest.raises(sg.InputError):
        estimator.update(*arguments, y=1)
    assert (estimator.estimate().row_count, estimator.label_count) == (1, 0)
