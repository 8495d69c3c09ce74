import pickle

import numpy as np
import pandas as pd
import pytest
from river.naive_bayes import GaussianNB
from scipy.signal import lfilter
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression

import streamgauge as sg
from streamgauge.pool import FixedPool

CONCEPTS = np.repeat([0, 1, 0, 1], [430, 555, 270, 368])
NAMES = np.array(["a", "b"])


def generate_rows(rng, concepts, column_count=4):
    """Concept 1 is shifted by 2 in every column, and has inverted labels."""
    noise = rng.normal(size=(len(concepts), column_count))
    return noise + 2 * concepts[:, None], np.where((noise[:, 0] > 0) == concepts, "yes", "no")


def generate_training_sets(rng, row_count=600, column_count=4):
    return {
        name: generate_rows(rng, np.full(row_count, i), column_count)
        for i, name in enumerate(NAMES)
    }


@pytest.mark.parametrize("method", ["rank", "pcdd"])
@pytest.mark.parametrize(
    "learner", [AdaBoostClassifier(n_estimators=3), GaussianNB(), sg.learners.NaiveBayes()]
)
def test_any_classifier_is_supported(method, learner):
    rng = np.random.default_rng(0)
    X, y = generate_rows(rng, CONCEPTS, 10)
    routed = (
        FixedPool(learner, method=method).fit(generate_training_sets(rng, column_count=10)).route(X)
    )
    assert np.mean(routed.members == NAMES[CONCEPTS]) > (0.998 if method == "rank" else 0.95)
    assert np.mean(routed.predictions == y) > 0.9


@pytest.mark.parametrize("method", ["rank", "pcdd"])
def test_results_are_independent_of_chunking_and_saving(method, tmp_path):
    rng = np.random.default_rng(1)
    pool = FixedPool(sg.learners.NaiveBayes(), method=method).fit(generate_training_sets(rng))
    X = generate_rows(rng, CONCEPTS)[0]
    expected, parts = pool.route(X), []
    assert pool.progress.rows == 0
    for chunk in np.split(X, [0, 1, 99, 150, 151, 440, 1300]):
        parts.append(pool.feed(chunk))
        sg.save(pool, tmp_path / "pool")
        pool = sg.load(tmp_path / "pool")
    parts.append(pool.finish())
    assert sum((part.windows for part in parts), ()) == expected.windows
    for name in ("predictions", "members", "verdicts"):
        joined = np.concatenate([getattr(part, name) for part in parts])
        assert joined.tolist() == getattr(expected, name).tolist()
    assert pool.progress.served.sum() == len(X)
    assert pool.progress.switches == (expected.members[1:] != expected.members[:-1]).sum()


def test_feed_can_continue_after_finish():
    rng = np.random.default_rng(2)
    pool = FixedPool(LogisticRegression()).fit(generate_training_sets(rng))
    X = generate_rows(rng, CONCEPTS)[0]
    parts = [part for chunk in np.split(X, [30, 60, 520, 525]) for part in pool.stream([chunk])]
    assert [part.start for part in parts] == np.cumsum([0, *map(len, parts[:-1])]).tolist()
    assert np.mean(np.concatenate([part.members for part in parts]) == NAMES[CONCEPTS]) > 0.99
    assert set(parts[0].verdicts) == {"unchecked"}
    assert (parts[-2].windows + parts[-1].windows)[-9:] == pool.route(X).windows[-9:]


@pytest.mark.parametrize("method", ["rank", "pcdd"])
def test_novel_rows_are_marked_through_the_last_row(method):
    rng = np.random.default_rng(3)
    X = generate_rows(rng, np.zeros(977, int))[0]
    X[500:, 2:] -= 3
    pool = FixedPool(LogisticRegression(), method=method).fit(generate_training_sets(rng))
    verdicts = np.concatenate([part.verdicts for part in pool.stream([X])])
    assert set(verdicts[500:]) == {"novel"}
    last = pool.progress.novel[-1]
    assert (last.start, last.stop, set(last.columns[:2])) == (500, 977, {2, 3})


def test_interleaved_concepts_are_routed_row_by_row():
    rng = np.random.default_rng(4)
    concepts = rng.integers(2, size=2000)
    routed = (
        FixedPool(LogisticRegression())
        .fit(generate_training_sets(rng))
        .route(generate_rows(rng, concepts)[0])
    )
    assert np.mean(routed.verdicts == "mixture") >= 0.9
    assert np.mean(routed.members == NAMES[concepts]) > 0.95


def test_autocorrelation_causes_no_switch():
    rng = np.random.default_rng(5)

    def generate_autocorrelated(row_count, mean):
        return mean + lfilter([0.436], [1, -0.9], rng.normal(size=(row_count, 3)), axis=0)

    sets = {
        name: (X := generate_autocorrelated(4000, 1.5 * i), X[:, 0]) for i, name in enumerate(NAMES)
    }
    routed = FixedPool(LinearRegression()).fit(sets).route(generate_autocorrelated(20_000, 0))
    assert np.mean(routed.members == "a") > 0.98
    assert np.mean(routed.verdicts == "known") > 0.95


def test_training_sets_sorted_by_target_are_shuffled():
    rng = np.random.default_rng(6)
    sets = {
        name: (X[np.argsort(y)], np.sort(y)) for name, (X, y) in generate_training_sets(rng).items()
    }
    pool = FixedPool(LogisticRegression()).fit(sets)
    assert "sorted by its target" in pool.trained.notes[0]
    assert np.mean(pool.route(generate_rows(rng, CONCEPTS)[0]).members == NAMES[CONCEPTS]) > 0.99


def test_indistinguishable_concepts_are_reported():
    X = np.random.default_rng(7).normal(size=(2, 500, 3))
    pool = FixedPool(LinearRegression()).fit({"a": (X[0], X[0, :, 0]), "b": (X[1], -X[1, :, 0])})
    assert "indistinguishable" in pool.trained.notes[0]


@pytest.mark.parametrize("learner", [None, LinearRegression(), sg.learners.RLS()])
def test_categories_missing_values_and_reordered_columns(learner):
    rng = np.random.default_rng(8)

    def generate_frame(sites, sign):
        X = pd.DataFrame({"x": rng.normal(size=500), "site": rng.choice(sites, 500)})
        y = sign * X.x + 3 * (X.site == "q")
        return X.assign(x=X.x.where(X.index % 50 > 0), blank=np.nan), y.where(X.index % 70 > 0)

    pool = FixedPool(learner).fit(
        {"a": generate_frame([*"pq"], 1), "b": generate_frame([*"rq"], -1)}
    )
    X, y = generate_frame([*"qr"], -1)
    assert np.nanmedian(np.abs(pool.predict(X.iloc[:, ::-1]) - y)) < 0.15
    unseen = pool.route(X.assign(site="new"))
    assert {(w.verdict, w.columns[0]) for w in unseen.windows} == {("novel", "site")}
    assert np.isfinite(unseen.predictions).all()


def test_fit_clusters_finds_concepts():
    rng = np.random.default_rng(9)
    X = rng.normal(size=(1500, 3)) + np.repeat([[0, 0, 0], [9, 9, 0], [0, 20, 20]], 500, axis=0)
    y = np.repeat(["p", "q", "r"], 500)
    pool = FixedPool(LogisticRegression()).fit_clusters(X * [1, 1e4, 1e-4], y)
    assert pool.trained.sizes == (500, 500, 500)
    assert (pool.predict(X[::-1] * [1, 1e4, 1e-4]) == y[::-1]).all()


def test_memory_is_bounded():
    rng = np.random.default_rng(10)
    pool, sizes = FixedPool(LogisticRegression()).fit(generate_training_sets(rng)), []
    for repeats in (2, 20):
        for _ in range(repeats):
            pool.feed(generate_rows(rng, np.zeros(2000, int))[0])
        sizes.append(len(pickle.dumps(pool)))
    assert sizes[1] < 1.01 * sizes[0]
    assert pool.progress.served.sum() == pool.progress.rows == 43_900


def test_invalid_input_raises_and_leaves_state_unchanged():
    rng = np.random.default_rng(11)
    sets = generate_training_sets(rng)
    pool, (X, y) = FixedPool(LogisticRegression()).fit(sets), sets["a"]
    for concepts, message in [
        ({}, "1 to 100 concepts"),
        ({"a": (X, y), "b": (X[:20], y[:20])}, "'b': With window=10, concepts need 40"),
        ({"a": (X, y), "b": (X[:, :3], y)}, "'b': X has 3 features"),
        ({"a": (X, [None] * 600)}, "All targets are missing"),
    ]:
        with pytest.raises(sg.InputError, match=message):
            pool.fit(concepts)
    with pytest.raises(sg.InputError, match="3 features"):
        pool.feed(X[:, :3])
    assert (pool.trained.names, pool.progress.received_count) == (("a", "b"), 0)


def test_insects_are_routed_within_a_point_of_the_oracle(shared):
    data = pd.read_csv(shared / "classification" / "wbf_insects_contexts.csv.gz")
    contexts = {str(name): rows for name, rows in data.groupby("context")}
    sets = {name: (rows[["wbf"]][:5000], rows.species[:5000]) for name, rows in contexts.items()}
    pool = FixedPool().fit(sets)
    starts = range(5000, 15_000, 530)
    feed = pd.concat([rows[i : i + 530] for i in starts for rows in contexts.values()])
    X, y = feed[["wbf"]].to_numpy(), feed.species.to_numpy()
    oracle = np.mean(pool.trained.predict(X, feed.context.to_numpy() - 1) == y)
    assert np.mean(pool.predict(X) == y) > oracle - 0.01 > 0.8


def test_saved_progress_resumes_in_a_refitted_pool(tmp_path):
    rng = np.random.default_rng(12)
    sets, X = generate_training_sets(rng), generate_rows(rng, CONCEPTS)[0]
    first, second = (FixedPool(LogisticRegression()).fit(sets) for _ in range(2))
    first.feed(X[:777])
    sg.save(first.progress, tmp_path / "progress.sg")
    second.progress = sg.load(tmp_path / "progress.sg")
    assert second.feed(X[777:]).windows == first.feed(X[777:]).windows


def test_progress_of_another_pool_is_rejected():
    rng = np.random.default_rng(13)
    sets, X = generate_training_sets(rng), generate_rows(rng, CONCEPTS)[0]
    pool = FixedPool(LogisticRegression()).fit(sets)
    pool.feed(X)
    for other, message in [
        (FixedPool(LogisticRegression()), "not fitted"),
        (FixedPool(LogisticRegression()).fit({"a": sets["a"]}), "has 2 members"),
        (FixedPool(LogisticRegression()).fit(generate_training_sets(rng, 600, 3)), "has 4 columns"),
        (FixedPool(LogisticRegression(), window=50).fit(sets), "100 rows in its last window"),
    ]:
        with pytest.raises(sg.InputError, match=message):
            other.progress = pool.progress
    with pytest.raises(sg.InputError, match="must be a RoutingState"):
        pool.progress = {}
