"""Race, compared with River's Hoeffding race over models that return precomputed losses."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from river import base, model_selection

import streamgauge as sg
from benchmarks.timing import (
    SHARED_DATA,
    Timing,
    measure_seconds,
    prepare_command,
    prepare_python_process,
)

PEER = "River HoeffdingRaceRegressor"
RIVER_SCRIPT = """
import sys, pandas
from river import linear_model, model_selection, preprocessing
frame = pandas.read_csv(sys.argv[1])
y = frame.pop("RMSD")
models = [linear_model.LinearRegression(), linear_model.PARegressor()]
race = model_selection.HoeffdingRaceRegressor(models, loss_range=1e9)
race = preprocessing.StandardScaler() | race
for x, target in zip(frame.to_dict("records"), y):
    race.learn_one(x, target)
"""
PANDAS_SCRIPT = "import sys, pandas; pandas.read_csv(sys.argv[1])"


class ColumnRegressor(base.Regressor):
    """Predicts the value of one input column, so that only the race itself is timed."""

    def __init__(self, column):
        self.column = column

    def learn_one(self, x, y):
        pass

    def predict_one(self, x):
        return x[self.column]


def measure_updates(learner_count, row_count=500_000):
    losses = np.random.default_rng(0).random((row_count, learner_count))
    names, rows = list("abcdefgh"[:learner_count]), losses[:5000].tolist()

    def run_river():
        models = [ColumnRegressor(column) for column in range(learner_count)]
        race = model_selection.HoeffdingRaceRegressor(models)
        for row in rows:
            race.learn_one(row, 0.0)

    def update_by_row():
        race = sg.Race(names)
        return [race.update(row).leader for row in rows]

    peer_seconds = measure_seconds(run_river, per=len(rows))
    for label, workload, count in (
        ("`update_many`", lambda: sg.Race(names).update_many(losses).leader, row_count),
        ("`watch`, a decision on every row", lambda: sg.Race(names).watch(losses), row_count),
        ("`update` + `leader`", update_by_row, len(rows)),
    ):
        seconds = measure_seconds(workload, per=count)
        yield Timing(f"{label}, {learner_count} learners", PEER, seconds, peer_seconds, target=2)


def measure_commands():
    path = SHARED_DATA / "regression" / "protein.csv.gz"
    seconds = measure_seconds(
        prepare_command("race", path, "--target", "RMSD", "--learner", "sgd", "--learner", "pa")
    )
    peer_seconds = measure_seconds(prepare_python_process("-c", RIVER_SCRIPT, path))
    label = "`streamgauge race`, 45,730 rows"
    yield Timing(label, "a River script", seconds, peer_seconds, "command", 2)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "log.csv")
        losses = np.random.default_rng(0).random((1_000_000, 2))
        pd.DataFrame(losses, columns=["a", "b"]).to_csv(path, index=False)
        seconds = measure_seconds(prepare_command("race", path, "--loss", "a", "--loss", "b"))
        peer_seconds = measure_seconds(prepare_python_process("-c", PANDAS_SCRIPT, path))
    label = "`streamgauge race`, a million logged rows"
    yield Timing(label, "pandas, only reading them", seconds, peer_seconds, "command")


def run():
    yield from measure_updates(2)
    yield from measure_updates(8)
    yield from measure_commands()
