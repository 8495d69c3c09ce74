"""ResetOnDrift, compared with River's DriftRetrainingClassifier."""

from river import drift, naive_bayes

import streamgauge as sg
from benchmarks.timing import Timing, measure_seconds

PEER = "River DriftRetrainingClassifier"


def run():
    [dataset] = [d for d in sg.data.classification_suite(40_000) if d.name == "sine-abrupt"]
    X, y = dataset.load()
    rows = list(zip(X.records(), y.tolist(), strict=True))

    def create_wrapper():
        return sg.ResetOnDrift(sg.learners.NaiveBayes(), sg.drift.ADWIN())

    def create_peer():
        return drift.DriftRetrainingClassifier(naive_bayes.GaussianNB(), drift.ADWIN(), False)

    def run_rows(model):
        for x, label in rows:
            model.predict_one(x)
            model.learn_one(x, label)

    peer_seconds = measure_seconds(lambda: run_rows(create_peer()), per=len(y), repeats=1)
    for label, workload in (
        ("`prequential`", lambda: sg.prequential(create_wrapper(), X, y)),
        ("`prequential`, delay 100", lambda: sg.prequential(create_wrapper(), X, y, 100)),
        ("`predict_one` + `learn_one`", lambda: run_rows(create_wrapper())),
    ):
        seconds = measure_seconds(workload, per=len(y))
        yield Timing(f"Naive Bayes with ADWIN, {label}", PEER, seconds, peer_seconds)
