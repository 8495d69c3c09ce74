"""The compare command end to end: startup, large files, parallelism and scheduling."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
from functools import partial
from pathlib import Path

import duckdb
import numpy as np

import streamgauge as sg
from benchmarks.timing import Timing, measure_seconds, prepare_command, prepare_python_process

PROJECT_ROOT = Path(__file__).resolve().parents[2]
RELEASE_COMMIT = "28d9374"
RIVER_SCRIPT = """
import sys
from river import linear_model, metrics, preprocessing, stream

linear = linear_model.LinearRegression
learners = linear(), linear(l2=1e-4), linear(l1=1e-4), linear_model.PARegressor()
models = [preprocessing.StandardScaler() | learner for learner in learners]
errors = [metrics.MSE() for _ in models]
with open(sys.argv[1]) as file:
    converters = dict.fromkeys(file.readline().strip().split(","), float)
for x, y in stream.iter_csv(sys.argv[1], target="y", converters=converters):
    for model, error in zip(models, errors):
        error.update(y, model.predict_one(x))
        model.learn_one(x, y)
print(errors)
"""
# A child's peak includes its parent's at the fork, so a small process must start the command.
PEAK_MEMORY_SCRIPT = """
import resource, subprocess, sys

subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
LEARNER_OPTIONS = [
    argument for name in ("sgd", "ridge", "lasso", "pa") for argument in ("--learner", name)
]


def write_csv(path, row_count, feature_count=20):
    columns = ", ".join(f"round(random() * 10, 4) AS x{j}" for j in range(feature_count))
    features = f"SELECT {columns} FROM range({row_count})"
    query = f"SELECT *, round(x0 - x1 + random(), 4) AS y FROM ({features})"
    duckdb.sql(query).write_csv(str(path))
    return path


def measure_peak_megabytes(*arguments):
    command = [sys.executable, "-m", "streamgauge", *map(str, arguments)]
    return int(prepare_python_process("-c", PEAK_MEMORY_SCRIPT, *command)().stdout) / 1024


def measure_once(function):
    return measure_seconds(function, repeats=1, warm=False)


def measure_commands(directory, cases=((1000, 1.2), (1_000_000, 20))):
    """Time the command against a River script. A case is a row count and a target speedup."""
    for row_count, target in cases:
        path = write_csv(directory / f"{row_count}.csv", row_count)
        seconds = measure_seconds(prepare_command("compare", path, *LEARNER_OPTIONS, "--json"))
        river_seconds = measure_once(prepare_python_process("-c", RIVER_SCRIPT, path))
        label = f"Four linear learners, CSV of {row_count:,} x 20"
        yield Timing(label, "a River script", seconds, river_seconds, "command", target)


def measure_parallel_speedup(row_count=20_000):
    suite = sg.data.suite(rows=row_count)
    for name, learners in (
        ("default learners", None),
        ("River's tree", ["river.tree.HoeffdingTreeRegressor"]),
    ):
        sg.compare(learners, sg.data.suite(rows=200))  # compiles the kernels
        serial, parallel = (
            measure_once(partial(sg.compare, learners, suite, jobs=jobs)) for jobs in (1, 2)
        )
        yield Timing(f"Two jobs, {name}", "one job", parallel, serial, "run", target=1.7)


def measure_scheduling_overhead(directory, dataset_count=1000):
    rng = np.random.default_rng(0)
    datasets = {
        f"d{i}": (rng.normal(size=(100, 3)), rng.normal(size=100)) for i in range(dataset_count)
    }
    rates = np.geomspace(1e-3, 1e-1, 8).tolist()
    specs = [f"sgd:learning_rate={rate}" for rate in rates] + ["mean", "last"]
    models = [sg.learners.SGD(rate) for rate in rates]
    models += [sg.learners.RunningMean(), sg.learners.LastValue()]
    run_count = dataset_count * len(models)

    def run_loop():
        for X, y in datasets.values():
            for model in models:
                assert sg.prequential(type(model)(**model.get_params()), X, y).scores

    def run_comparison():
        assert sg.compare(specs, datasets, out=directory / "store").scores

    loop, uncached, cached = (
        measure_once(function) / run_count
        for function in (run_loop, run_comparison, run_comparison)
    )
    baseline = "a loop over `prequential`"
    yield Timing(f"{run_count:,} runs of 100 rows, stored", baseline, uncached, loop, "run")
    yield Timing("The same, loaded from the store", baseline, cached, loop, "run")


def measure_first_run(directory):
    """Time the default comparison with an empty kernel cache, here and in the first release."""
    archive = subprocess.check_output(["git", "archive", RELEASE_COMMIT, "src"], cwd=PROJECT_ROOT)
    tarfile.open(fileobj=io.BytesIO(archive)).extractall(directory)  # noqa: SIM115
    environment = os.environ | {"NUMBA_CACHE_DIR": str(directory / "cache")}
    seconds, release_seconds = (
        measure_once(prepare_command("compare", "--json", env=environment | overrides))
        for overrides in ({}, {"PYTHONPATH": str(directory / "src")})
    )
    label = "The default `compare`, with an empty kernel cache"
    return Timing(label, "release 0.1.0", seconds, release_seconds, "command", 1.5)


def run():
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        yield from measure_commands(directory)
        yield from measure_parallel_speedup()
        yield from measure_scheduling_overhead(directory)
        help_seconds = measure_seconds(prepare_command("--help"))
        import_seconds = measure_seconds(prepare_python_process("-c", "import numpy"))
        yield Timing("`--help`", "`import numpy`", help_seconds, import_seconds, "command")
        yield measure_first_run(directory)
        small, large = (
            measure_peak_megabytes(
                "compare", write_csv(directory / "large.csv", row_count), *LEARNER_OPTIONS, "--json"
            )
            for row_count in (1_000_000, 10_000_000)
        )
    print(
        f"\nPeak memory: {small:.0f} MB at 1M rows, {large:.0f} MB at 10M ({large / small:.2f}x)."
    )
