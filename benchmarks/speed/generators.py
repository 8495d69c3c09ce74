"""Stream generators.

Each side generates rows without storing them in a file: a `Dataset` of 100,000 rows for
streamgauge, and up to 20,000 ``(x, y)`` pairs for River. Times are CPU times.
"""

import time
from collections import deque
from functools import partial

from river.datasets import synth

from benchmarks.timing import Timing
from streamgauge import data

ROW_COUNT = 100_000


def measure_cpu_seconds(function, repeats):
    durations = []
    for _ in range(repeats):
        start = time.process_time()
        function()
        durations.append(time.process_time() - start)
    return min(durations)


def consume_rows(generator, row_count):
    deque(generator.take(row_count), maxlen=0)


def run():
    def bind(concepts, **options):
        return partial(data.generate_stream, concepts, ROW_COUNT, **options)

    cases = {
        "SEA": (bind(data.SEA()), synth.SEA()),
        "SEA, 10% label noise": (bind(data.SEA(), label_noise=0.1), synth.SEA(noise=0.1)),
        "Agrawal": (bind(data.Agrawal(4, 0.05)), synth.Agrawal(3, perturbation=0.05)),
        "LED, 7 features": (bind(data.LED(0.1, 0)), synth.LED(noise_percentage=0.1)),
        "LED drift, 24 features": (bind(data.LED(0.1, 17, 4)), synth.LEDDrift(0, 0.1, True, 4)),
        "RandomRBF": (bind(data.RandomRBF()), synth.RandomRBF()),
        "RandomRBF drift": (
            bind(data.RandomRBF(drift_speed=0.001)),
            synth.RandomRBFDrift(change_speed=0.001),
        ),
        "Hyperplane, 2 drifting weights": (
            bind(data.Hyperplane(10, 0.001, 2), label_noise=0.05),
            synth.Hyperplane(mag_change=0.001),
        ),
        "RandomTree": (
            lambda: data.generate_stream(data.RandomTree(), ROW_COUNT),
            synth.RandomTree(seed_tree=0),
        ),
        "Sine": (bind(data.Sine()), synth.Sine()),
        "STAGGER": (bind(data.STAGGER()), synth.STAGGER()),
        "Friedman drift": (
            partial(data.friedman_drift, "lea", ROW_COUNT),
            synth.FriedmanDrift("lea", (5_000, 10_000, 15_000)),
        ),
        "SEA, gradual change": (
            bind([data.SEA(1), data.SEA(2)], width=ROW_COUNT // 5, transition="sigmoid"),
            synth.ConceptDriftStream(synth.SEA(0), synth.SEA(1), position=10_000, width=1_000),
        ),
    }
    for name, (generate, peer) in cases.items():
        is_slow = isinstance(peer, synth.Agrawal | synth.RandomRBFDrift)
        peer_rows = 2_000 if is_slow else 20_000
        ours = measure_cpu_seconds(generate, 9) / ROW_COUNT
        theirs = measure_cpu_seconds(partial(consume_rows, peer, peer_rows), 5) / peer_rows
        yield Timing(name, "River", ours, theirs, target=20)
