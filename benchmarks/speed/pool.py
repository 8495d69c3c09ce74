"""Throughput of the pool, compared with River's drift-retraining wrapper."""

import tracemalloc

from river import drift, linear_model, preprocessing, tree

import streamgauge as sg
from benchmarks.timing import SHARED_DATA, Timing, measure_seconds

PEER_ROWS = 9000


def create_river_wrappers():
    logistic = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    return {
        "River's wrapper, logistic": lambda: drift.DriftRetrainingClassifier(logistic.clone()),
        "River's wrapper, tree": lambda: drift.DriftRetrainingClassifier(
            tree.HoeffdingTreeClassifier()
        ),
    }


def predict_and_learn(create_model, rows, labels):
    model = create_model()
    for x, y in zip(rows, labels, strict=True):
        model.predict_one(x)
        model.learn_one(x, y)


def serve_and_label(rows, labels):
    model = create_pool()
    for key, (x, y) in enumerate(zip(rows, labels, strict=True)):
        model.serve(key, x)
        model.label(key, y)


def serve_and_label_batches(rows, labels):
    model = create_pool()
    for start in range(0, len(rows), 100):
        keys = range(start, start + 100)
        model.serve_many(keys, rows[start : start + 100])
        model.label_many(keys, labels[start : start + 100])


def create_pool():
    return sg.Pool(sg.learners.Softmax())


def generate_regimes(repeats, features):
    X, y = sg.data.recurring_regimes(order="ABC" * repeats, features=features, seed=77).load()
    return X, y > 0


def measure_timings(name, X, y, target=None, include_row_api=False):
    rows, labels = list(X[:PEER_ROWS].records()), y[:PEER_ROWS].tolist()
    peer_seconds = {
        peer: measure_seconds(
            lambda create_model=create_model: predict_and_learn(create_model, rows, labels),
            per=len(rows),
            warm=False,
        )
        for peer, create_model in create_river_wrappers().items()
    }
    seconds = measure_seconds(lambda: sg.prequential(create_pool(), X, y, delay=500), per=len(y))
    yield from (
        Timing(f"Stream, {name}", peer, seconds, peer_seconds[peer], "row", target)
        for peer in peer_seconds
    )
    row_functions = {
        "`serve` + `label`": lambda: serve_and_label(rows, labels),
        "`serve_many` + `label_many` of 100": lambda: serve_and_label_batches(rows, labels),
        "`predict_one` + `learn_one`": lambda: predict_and_learn(create_pool, rows, labels),
    }
    shape = f"{len(rows):,} x {X.column_count}"
    for calls, function in row_functions.items() if include_row_api else ():
        seconds = measure_seconds(function, per=len(rows))
        for peer in peer_seconds:
            row_target = 2 if calls == "`serve` + `label`" and "logistic" in peer else None
            yield Timing(f"{calls}, {shape}", peer, seconds, peer_seconds[peer], "row", row_target)


def measure_peak_bytes(repeats):
    X, y = generate_regimes(3, 4)
    tracemalloc.start()
    stream = create_pool().stream(500)
    for _ in range(repeats):
        stream.feed(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def run():
    yield from measure_timings("9,000 x 4", *generate_regimes(3, 4), include_row_api=True)
    yield from measure_timings("300,000 x 4", *generate_regimes(100, 4), target=20)
    yield from measure_timings(
        "300,000 x 20", *generate_regimes(100, 20), target=20, include_row_api=True
    )
    if SHARED_DATA.is_dir():
        X, y = sg.data.read_dataset(SHARED_DATA / "classification" / "elec2.csv.gz").load()
        yield from measure_timings("Elec2", X, y == y[0])
    short_peak, long_peak = measure_peak_bytes(10), measure_peak_bytes(100)
    print(f"\nPeak memory: {short_peak:,} bytes at 90,000 rows, {long_peak:,} at 900,000.")
