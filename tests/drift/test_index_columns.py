"""Index columns affect neither drift detection nor concept assignment."""

import numpy as np
import pandas as pd
import pytest

from streamgauge.drift import PCDD, WindowTest
from streamgauge.learners import Softmax
from streamgauge.pool import FixedPool, RankSelector

INDEX_GENERATORS = {
    "row": lambda i: i,
    "unix": lambda i: 1.7e9 + 60.0 * i,
    "text": lambda i: pd.to_datetime(i, unit="h").astype(str),
    "datetime": lambda i: pd.to_datetime(i, unit="h"),
}


def make_frame(start, row_count, mean, index_kind="row"):
    values = np.random.default_rng(start).normal(mean, 1, (row_count, 2))
    index = INDEX_GENERATORS[index_kind](np.arange(start, start + row_count))
    return pd.DataFrame({"when": index, "a": values[:, 0], "b": values[:, 1]})


@pytest.mark.parametrize("index_kind", ["row", "unix", "text"])
@pytest.mark.parametrize("detector_class", [WindowTest, PCDD])
def test_index_column_does_not_change_detector_events(detector_class, index_kind):
    reference = make_frame(0, 1500, 0, index_kind)
    feed = pd.concat(
        [make_frame(1500, 600, 0, index_kind), make_frame(2100, 400, [0, 3], index_kind)]
    )
    detector, baseline = (
        detector_class().fit(reference),
        detector_class().fit(reference[["a", "b"]]),
    )
    events = [(e.row, e.columns) for e in detector.update_many(feed)]
    assert events == [(e.row, e.columns) for e in baseline.update_many(feed[["a", "b"]])]
    assert (detector.changed, "'when'" in detector.notes[0]) == (("b",), True)


def test_empty_ignore_monitors_every_column():
    detector = WindowTest(ignore=(), dependent=False).fit(
        make_frame(0, 1500, 0).sort_values("b")[["a", "b"]]
    )
    assert (detector.columns, detector.notes) == (("a", "b"), ())


def test_selector_reports_input_column_indices():
    selector = RankSelector(100)
    for start, mean in ((0, 0), (1500, 2)):
        selector.add(make_frame(start, 1500, mean).to_numpy())
    choice = selector.choose(make_frame(3000, 100, 0).to_numpy(), 1)
    assert (choice.member, choice.verdict) == (0, "known")
    assert selector.choose(make_frame(3000, 100, [0, -4]).to_numpy()).columns == (2,)


@pytest.mark.parametrize("index_kind", INDEX_GENERATORS)
@pytest.mark.parametrize("method", ["rank", "pcdd"])
def test_pool_routes_by_the_other_columns(method, index_kind):
    cold, warm = make_frame(0, 1500, 0, index_kind), make_frame(1500, 1500, 2, index_kind)
    concepts = {"cold": (cold, cold.a > 0), "warm": (warm, warm.a > 2)}
    routed = (
        FixedPool(Softmax(), method=method)
        .fit(concepts)
        .route(make_frame(3000, 1000, 0, index_kind))
    )
    assert set(routed.members) == {"cold"}
    assert (routed.verdicts == "known").mean() > 0.7


def test_clustering_ignores_the_index_column():
    X = pd.concat([make_frame(start, 500, start % 1000 / 100) for start in range(0, 4000, 500)])
    assert FixedPool(Softmax()).fit_clusters(X, X.a > X.b).trained.sizes == pytest.approx(
        (2000, 2000), abs=9
    )


def test_feature_sorted_with_the_target_is_not_an_index():
    frames = [make_frame(0, 1000, mean)[["a", "b"]].sort_values("a") for mean in ([0, 0], [5, 0])]
    pool = FixedPool().fit({str(i): (X, 2 * X.a) for i, X in enumerate(frames)})
    assert set(pool.route(make_frame(1, 300, [5, 0])[["a", "b"]]).members) == {"1"}
