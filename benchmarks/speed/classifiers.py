"""Trees, the forest, kNN and BlendClassifier, compared with River's counterparts."""

from functools import partial

import streamgauge as sg
from benchmarks.studies.classifiers import MODELS, RIVER_MODELS, STREAMS, load_streams
from benchmarks.timing import Timing, measure_seconds

PEERS = {
    "Tree": ("River tree", 4),
    "Forest": ("River ARF-10", 10),
    "kNN": ("River kNN", None),
    "BlendClassifier": ("River ARF-10", 4),
}


def process_rows(create_model, rows, labels):
    model = create_model()
    for row, label in zip(rows, labels, strict=True):
        model.predict_one(row)
        model.learn_one(row, label)


def process_stream(create_model, X, y):
    return sg.prequential(create_model(), X, y).scores


def run():
    streams = dict(zip(STREAMS, load_streams(), strict=True))
    for stream_name in ("elec2", "insects_gradual_balanced"):
        X, y = streams[stream_name]
        rows, labels = [dict(enumerate(x)) for x in X.tolist()], y.tolist()
        peer_seconds = {}
        for name, create_model in RIVER_MODELS.items():
            count = 5_000 if name == "River kNN" else len(y)  # its window is full by then
            work = partial(process_rows, create_model, rows[:count], labels[:count])
            repeats = 3 if name == "River tree" else 1
            peer_seconds[name] = measure_seconds(work, per=count, repeats=repeats, warm=False)
        for name, (peer, target) in PEERS.items():
            label = f"{name}, {stream_name.split('_')[0]}"
            seconds = measure_seconds(partial(process_stream, MODELS[name], X, y), per=len(y))
            yield Timing(label, peer, seconds, peer_seconds[peer], target=target)
            seconds = measure_seconds(partial(process_rows, MODELS[name], rows, labels), per=len(y))
            yield Timing(f"{label}, row by row", peer, seconds, peer_seconds[peer], target=1)
