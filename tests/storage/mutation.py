"""Mutate saved models, and check that each mutant is rejected or runs within array bounds.

Usage: python -m tests.storage.mutation [--count N] [--seed N] CASE_ID...

A CASE_ID is a key of `CASES`. Its fixture, or else a new model, is saved in the current format.
Each mutant differs in one stored field, and is loaded and resumed in a forked process with numba's
bounds checks on. The exit status is 1 after an out-of-bounds access, a crash or a timeout.
"""

import argparse
import copy
import io
import json
import os
import signal
import sys
import tempfile
import time
import warnings
import zipfile
from collections import Counter, defaultdict
from pathlib import Path

if __name__ == "__main__":
    os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0"}  # unoptimized code compiles faster
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

import numpy as np

import streamgauge as sg
from tests.storage.version1_cases import FIXTURE_DIRECTORY, MODEL_CASES, ModelCase, generate_rows

DOCUMENT_NAME = "streamgauge.json"
OUTCOMES = ("rejected", "ran", "python_exception", "out_of_bounds")
UNSAFE_OUTCOMES = ("out_of_bounds", "crash", "timeout")
NUMBA_BOUNDS_MESSAGE = "index is out of bounds"
EXTREME_VALUES = (-(2**40), -1000, -1, 0, 1, 7, 1000, 100_000, 2**40)


def build_classifiers():
    classifiers = [
        sg.learners.HoeffdingTreeClassifier(grace_period=20, tau=1),
        sg.learners.AdaptiveRandomForestClassifier(2, grace_period=50, tau=1),
        sg.learners.KNNClassifier(window_size=50),
        sg.learners.BlendClassifier(),
    ]
    return resume_classifiers(classifiers)


def build_tree_and_knn():
    """Return the classifiers with indexed state whose kernels compile quickly."""
    tree = sg.learners.HoeffdingTreeClassifier(grace_period=20, tau=1)
    return resume_classifiers([tree, sg.learners.KNNClassifier(window_size=50)])


def resume_classifiers(classifiers):
    for classifier in classifiers:
        classifier.stream(delay=5).feed(*generate_rows([(0, 150)], "classification"))
    return classifiers


def build_performance_estimators():
    rng = np.random.default_rng(0)
    X, estimators = rng.normal(size=(200, 3)), []
    for metric in ("mae", "accuracy", "f1_macro"):
        estimator = sg.PerformanceEstimator(metric, window=40, max_pending=120)
        scores = rng.random((200, 2)) if metric == "f1_macro" else None
        estimators.append(estimator.fit(X, 1 * (X[:, 0] > 0), 1 * (X[:, 0] > 0.3), scores))
    return resume_performance_estimators(estimators)


def resume_performance_estimators(estimators):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(150, 3))
    for estimator, scores in zip(estimators, (None, None, rng.random((150, 2))), strict=True):
        estimator.update_many(X, 1 * (X[:, 0] > 0), scores, keys=range(150))
        estimator.label_many(range(60, 160), 1 * (X[:100, 0] > 0))
        estimator.estimate(120)
    estimators[0].estimate_effects()
    return estimators


def generate_keyed_rows(start, stop):
    """Return rows of four devices, of which one changes at row 500 and one stops at row 700."""
    rows = np.arange(start, stop)
    load = np.random.default_rng(start).normal(size=len(rows)) + 9 * (rows % 4 == 1) * (rows > 500)
    devices = np.where((rows > 700) & (rows % 4 == 2), 9, rows % 4)
    return {"at": 1.7e9 + 3600 * (rows + 99 * (rows > 600)), "device": devices, "load": load}


def build_keyed_monitors():
    monitors = [sg.drift.Monitor(time_column="at", group_column=key) for key in ("device", None)]
    for monitor in monitors:
        monitor.fit(generate_keyed_rows(0, 400)).update_many(generate_keyed_rows(400, 720))
    return monitors


def resume_keyed_monitors(monitors):
    return [monitor.update_many(generate_keyed_rows(720, 1500)) for monitor in monitors]


CASES = (
    MODEL_CASES
    | {"keyed_monitors": ModelCase(build_keyed_monitors, resume_keyed_monitors)}
    | {
        "performance": ModelCase(build_performance_estimators, resume_performance_estimators),
        "tree_and_knn": ModelCase(build_tree_and_knn, resume_classifiers),
        "classifiers": ModelCase(build_classifiers, resume_classifiers),
    }
)


def read_archive(path):
    """Return the JSON document and the arrays of a saved model."""
    with zipfile.ZipFile(path) as archive:
        array_count = len(archive.namelist()) - 1
        arrays = [np.load(io.BytesIO(archive.read(f"{i}.npy"))) for i in range(array_count)]
        return json.loads(archive.read(DOCUMENT_NAME)), arrays


def write_archive(path, document, arrays):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(DOCUMENT_NAME, json.dumps(document))
        for index, array in enumerate(arrays):
            with archive.open(f"{index}.npy", "w") as entry:
                np.save(entry, array)


def find_sites(node, path=(), field="model"):
    """Yield ``(field, path)`` for each value under ``node``. ``field`` is ``identifier.key``."""
    if field != "model":  # any value is a valid element of a saved list
        yield field, path
    if not isinstance(node, list) or node[0] in ("array", "scalar", "bytes", "same", "generator"):
        return
    if node[0] == "object":
        state = node[3]
        for index in range(2, len(state), 2):
            yield from find_sites(state[index], (*path, 3, index), f"{node[1]}.{state[index - 1]}")
    else:
        for index in range(2 if node[0] in ("deque", "objects", "pickle") else 1, len(node)):
            yield from find_sites(node[index], (*path, index), field)


def mutate_array(array, rng):
    """Return a modified copy of ``array`` and a description of the modification."""
    mutation = rng.choice(["shape", "dtype", "element", "all"], p=[0.3, 0.05, 0.5, 0.15])
    if mutation == "dtype" or array.size == 0 or array.ndim == 0:
        return array.astype(np.int8 if array.itemsize > 1 else np.int64), "dtype"
    if mutation == "shape":
        axis = int(rng.integers(array.ndim))
        length = array.shape[axis]
        new_length = int(rng.choice([0, length // 2, length - 1, length + 1, 2 * length]))
        indices = np.arange(new_length) % length
        return np.take(array, indices, axis), f"axis {axis}: {length} -> {new_length}"
    # State arrays keep their counters and indices in the first elements.
    index = int(rng.integers(min(array.size, rng.choice([16, array.size]))))
    values = [*EXTREME_VALUES, array.flat[index] + 1, *array.shape, np.nan, np.inf]
    value = np.array(rng.choice(values)).astype(array.dtype)
    array = array.copy()
    array.flat[slice(None) if mutation == "all" else index] = value
    return array, f"{'all' if mutation == 'all' else [index]} = {value}"


def mutate_site(document, arrays, path, rng):
    """Modify the value at ``path`` in place, and return a description of the modification."""
    parent = document["model"]
    for index in path[:-1]:
        parent = parent[index]
    match node := parent[path[-1]]:
        case ["array" | "scalar", index]:
            arrays[index], description = mutate_array(arrays[index], rng)
            return description
        case ["list" | "tuple" | "dict" as kind, _, *_]:
            item_size = 2 if kind == "dict" else 1
            if rng.random() < 0.5:
                del node[-item_size:]
                return "last item removed"
            node += node[1 : 1 + item_size]
            return "first item repeated"
        case bool():
            value = not node
        case int() | float():
            value = type(node)(rng.choice([*EXTREME_VALUES, node + 1, node - 1, 2 * node]))
        case _:
            value = [None, 0, 1000, "text", ["same", int(rng.integers(20))]][rng.integers(5)]
    parent[path[-1]] = value
    return f"= {value!r}"


def resume_file(case, path):
    """Load and resume ``path``, and return one of `OUTCOMES`."""
    try:
        model = sg.load(path, allow_pickle=case.allow_pickle)
    except sg.InputError as error:
        return "out_of_bounds" if NUMBA_BOUNDS_MESSAGE in str(error) else "rejected"
    try:
        case.resume(model)
    except Exception as error:
        return "out_of_bounds" if NUMBA_BOUNDS_MESSAGE in str(error) else "python_exception"
    return "ran"


def resume_in_child(case, path, timeout):
    """Return the outcome of `resume_file` in a forked process. ``timeout`` is CPU seconds."""
    if (pid := os.fork()) == 0:
        signal.setitimer(signal.ITIMER_PROF, timeout)
        os._exit(OUTCOMES.index(resume_file(case, path)))
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return OUTCOMES[status] if status >= 0 else "timeout" if status == -signal.SIGPROF else "crash"


def run_mutants(case_id, count, seed, directory):
    """Yield ``(outcome, description)`` for ``count`` mutants, which cycle through the fields."""
    case, path = CASES[case_id], directory / "model.sg"
    fixture = FIXTURE_DIRECTORY / f"{case_id}.sg"
    model = sg.load(fixture, allow_pickle=case.allow_pickle) if fixture.exists() else case.build()
    sg.save(model, path, allow_pickle=case.allow_pickle)
    start = time.process_time()
    case.resume(sg.load(path, allow_pickle=case.allow_pickle))  # compiles the kernels
    timeout = 60 + time.process_time() - start  # a mutant may compile a new signature
    document, arrays = read_archive(path)
    paths_by_field = defaultdict(list)
    for field, site_path in find_sites(document["model"]):
        paths_by_field[field].append(site_path)
    rng = np.random.default_rng(seed)
    for field in np.resize(rng.permutation(list(paths_by_field)), count):
        mutant_document, mutant_arrays = copy.deepcopy(document), list(arrays)
        site_path = paths_by_field[field][rng.integers(len(paths_by_field[field]))]
        description = mutate_site(mutant_document, mutant_arrays, site_path, rng)
        write_archive(path, mutant_document, mutant_arrays)
        yield resume_in_child(case, path, timeout), f"{field} {description}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case_ids", nargs="+", choices=CASES, metavar="CASE_ID")
    parser.add_argument("--count", type=int, default=200, help="mutants per case")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    counts = Counter()
    with tempfile.TemporaryDirectory() as directory:
        for case_id in arguments.case_ids:
            mutants = run_mutants(case_id, arguments.count, arguments.seed, Path(directory))
            for outcome, description in mutants:
                counts[outcome] += 1
                if outcome not in ("rejected", "ran"):
                    print(f"{case_id}: {outcome}: {description}", file=sys.stderr, flush=True)
    print(json.dumps(counts))
    return int(any(counts[outcome] for outcome in UNSAFE_OUTCOMES))


if __name__ == "__main__":
    sys.exit(main())
