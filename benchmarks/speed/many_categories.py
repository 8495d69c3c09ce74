"""Default SGD on many categories and on free text, from a data frame."""

import numpy as np
import pandas as pd

import streamgauge as sg
from benchmarks.sparse_streams import generate_ids, generate_texts, predict_with_vowpal_wabbit
from benchmarks.timing import Timing, measure_seconds


def time_sgd(frame, y):
    return measure_seconds(lambda: sg.prequential(sg.learners.SGD(), frame, y), per=len(y))


def time_later_rows(distinct_count, row_count=50_000):
    """Return the seconds per row in a batch and row by row, after ``distinct_count`` ids."""
    rng, model = np.random.default_rng(0), sg.learners.SGD()
    ids = np.char.add("id", np.arange(distinct_count).astype(str))
    model.partial_fit(pd.DataFrame({"id": ids}), rng.normal(size=distinct_count))
    frame, y = pd.DataFrame({"id": rng.choice(ids, row_count)}), rng.normal(size=row_count)
    rows = frame.to_dict("records")

    def learn_rows():
        for row, target in zip(rows, y.tolist(), strict=True):
            model.learn_one(row, target)

    return (
        measure_seconds(lambda: model.partial_fit(frame, y), per=row_count),
        measure_seconds(learn_rows, per=row_count),
    )


def run():
    for name, (frame, y) in {"2,000 ids": generate_ids(), "8 words": generate_texts()}.items():
        peer_seconds = measure_seconds(
            lambda frame=frame, y=y: predict_with_vowpal_wabbit(frame, y), per=len(y)
        )
        yield Timing(name, "Vowpal Wabbit, from Python", time_sgd(frame, y), peer_seconds, target=3)
    methods = "`partial_fit`", "`learn_one`"
    timings = zip(methods, time_later_rows(1_000_000), time_later_rows(10_000), strict=True)
    for method, seconds, baseline_seconds in timings:
        yield Timing(f"{method}, 1,000,000 ids", "the same, 10,000 ids", seconds, baseline_seconds)
