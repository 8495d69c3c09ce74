from datetime import datetime, timedelta

import numpy as np
import pytest
from river import imblearn, naive_bayes
from scipy import sparse
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor

import streamgauge as sg
from streamgauge.learners import RLS

rng = np.random.default_rng(0)
COLD, WARM = rng.normal(0, 1, (400, 2)), rng.normal(5, 1, (400, 2))


class HourRegressor:
    def learn_one(self, x, y):
        assert x["t"].hour == y

    def predict_one(self, x):
        return x["t"].hour + len(x["tags"])


def create_rows(X):
    times = (datetime(2024, 1, 1) + timedelta(hours=7 * index) for index in range(len(X)))
    return [{"a": a, "t": t, "tags": []} for a, t in zip(X[:, 0].tolist(), times, strict=True)]


@pytest.mark.parametrize("learner", [RLS(), LinearRegression()])
def test_weights_reach_the_members(learner):
    y, weights = np.tile([0.0, 10.0, 1e6, 10.0], 100), np.tile([8, 1, 0, 1], 100)
    pool = sg.pool.FixedPool(learner).fit({"cold": (COLD, y, weights), "warm": (WARM, WARM[:, 0])})
    assert pool.trained.sizes == (300, 400)
    assert pool.predict(COLD).mean() == pytest.approx(2, abs=0.5)
    pool.fit_clusters(np.vstack([COLD, WARM]), np.tile(y, 2), sample_weight=np.tile(weights, 2))
    assert pool.predict(COLD).mean() == pytest.approx(2, abs=0.5)


def test_model_without_weights_rejects_them():
    with pytest.raises(sg.InputError, match="only the sample weights 0 and 1"):
        sg.pool.FixedPool(KNeighborsRegressor()).fit({"cold": (COLD, COLD[:, 0], np.full(400, 2))})


def test_third_party_members_receive_original_rows_after_a_restart(tmp_path):
    cold, warm = create_rows(COLD), create_rows(WARM)
    hours = [row["t"].hour for row in cold]
    pool = sg.pool.FixedPool(HourRegressor(), task="regression")
    first = pool.fit({"cold": (cold, hours), "warm": (warm, hours)}).feed(cold[:230])
    sg.save(pool.progress, tmp_path / "progress.sg")
    pool.progress = sg.load(tmp_path / "progress.sg")
    batches = [first, pool.feed(cold[230:]), pool.finish()]
    assert np.concatenate([batch.predictions for batch in batches]).tolist() == hours


def test_third_party_members_receive_class_names():
    labels = np.where(COLD[:, 0] > 0, "up", "down")
    sampler = imblearn.RandomOverSampler(naive_bayes.GaussianNB(), {"up": 0.5, "down": 0.5}, seed=0)
    pool = sg.pool.FixedPool(sampler).fit({"cold": (COLD, labels)})
    assert np.mean(pool.predict(COLD) == labels) > 0.9


@pytest.mark.parametrize("learner", [RLS(), LinearRegression()])
def test_key_of_one_concept_is_learned_and_another_table_is_rejected(learner):
    cold = [{"a": a} for a in COLD[:, 0].tolist()]
    warm = [{"a": a, "b": b} for a, b in WARM.tolist()]
    pool = sg.pool.FixedPool(learner).fit({"cold": (cold, COLD[:, 0]), "warm": (warm, WARM[:, 1])})
    np.testing.assert_allclose(pool.predict(warm), WARM[:, 1], atol=0.1)
    with pytest.raises(sg.InputError, match="another table"):
        pool.predict([{"unrelated": 1.0}])


def test_sparse_matrix_reaches_a_batch_estimator():
    X = sparse.random_array((400, 500_000), density=1e-5, rng=0, format="csr")
    pool = sg.pool.FixedPool(Ridge(1e-6)).fit({"only": (X, COLD[:, 0])})
    assert np.median(np.abs(pool.predict(X) - COLD[:, 0])) < 0.01
