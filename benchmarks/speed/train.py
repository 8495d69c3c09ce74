"""`train` and `predict` on a CSV file, from process start to exit.

Each peer is the script that a user of that library would write, and saves its model with pickle.
"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import Timing, measure_seconds, prepare_command, prepare_python_process

ROW_COUNTS, COLUMN_COUNT = (1000, 500_000), 10

RIVER_TRAIN = """
import csv, pickle, sys
from river import linear_model, preprocessing
model = preprocessing.StandardScaler() | linear_model.LinearRegression()
for row in csv.DictReader(open(sys.argv[1])):
    x = {name: float(value) for name, value in row.items()}
    model.learn_one(x, x.pop("y"))
pickle.dump(model, open(sys.argv[2], "wb"))
"""
RIVER_PREDICT = """
import csv, pickle, sys
model, writer = pickle.load(open(sys.argv[2], "rb")), csv.writer(sys.stdout)
for index, row in enumerate(csv.DictReader(open(sys.argv[1]))):
    x = {name: float(value) for name, value in row.items() if name != "y"}
    writer.writerow([index, model.predict_one(x)])
"""
SKLEARN_TRAIN = """
import pickle, sys
import pandas as pd
from sklearn import linear_model, pipeline, preprocessing
X = pd.read_csv(sys.argv[1])
y, learner = X.pop("y"), linear_model.SGDRegressor(max_iter=1, tol=None, shuffle=False)
model = pipeline.make_pipeline(preprocessing.StandardScaler(), learner).fit(X, y)
pickle.dump(model, open(sys.argv[2], "wb"))
"""
SKLEARN_PREDICT = """
import pickle, sys
import pandas as pd
model, X = pickle.load(open(sys.argv[2], "rb")), pd.read_csv(sys.argv[1]).drop(columns="y")
pd.Series(model.predict(X)).to_csv(sys.stdout)
"""
PEERS = {
    "A River script": {"train": RIVER_TRAIN, "predict": RIVER_PREDICT},
    "A pandas and scikit-learn script": {"train": SKLEARN_TRAIN, "predict": SKLEARN_PREDICT},
}


def write_rows(path, row_count):
    rng = np.random.default_rng(row_count)
    X = rng.normal(size=(row_count, COLUMN_COUNT))
    y = X @ rng.normal(size=COLUMN_COUNT) + rng.normal(size=row_count)
    header = ",".join([*(f"x{j}" for j in range(COLUMN_COUNT)), "y"])
    np.savetxt(path, np.column_stack([X, y]), "%.4f", ",", header=header, comments="")


def run():
    with tempfile.TemporaryDirectory() as directory:
        path, model = Path(directory, "rows.csv"), Path(directory, "model.sg")
        commands = {
            "train": (path, "--target=y", "--learner=sgd", "--overwrite", "--model", model),
            "predict": (model, path),
        }
        for row_count in ROW_COUNTS:
            write_rows(path, row_count)
            for name, arguments in commands.items():
                ours = measure_seconds(prepare_command(name, *arguments))
                work = f"{name}, SGD, CSV of {row_count:,} x {COLUMN_COUNT}"
                for index, (peer, scripts) in enumerate(PEERS.items()):
                    script = prepare_python_process("-c", scripts[name], path, f"{model}.{index}")
                    repeats = 3 if row_count == ROW_COUNTS[0] else 1
                    theirs = measure_seconds(script, repeats=repeats, warm=False)
                    yield Timing(work, peer, ours, theirs, "command", 1)
