"""Data and models shared by the tests of `compare` and of its command."""

import numpy as np
import psutil

PRINTING_MODULE = """
import os
print("importing")
os.write(1, b"native output")

class PrintingModel:
    def __init__(self):
        print("constructing")
    def predict_one(self, x):
        return 0.0
    def learn_one(self, x, y):
        print("learning")
"""


class CallbackModel:
    """Predicts 0, and calls a function for each row that it learns."""

    def __init__(self, callback):
        self.callback = callback

    def predict_one(self, x):
        return 0.0

    def learn_one(self, x, y):
        self.callback()


def write_regression_files(directory):
    """Write set0.csv to set2.csv, each with 300 rows and the columns a, b and y."""
    paths = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(300, 2))
        rows = np.column_stack([X, X @ [1, seed + 1] + rng.normal(size=300)])
        paths.append(directory / f"set{seed}.csv")
        np.savetxt(paths[-1], rows, delimiter=",", header="a,b,y", comments="")
    return paths


def is_running(pid):
    """Return whether a process exists. An orphaned zombie may never be reaped in a container."""
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
