"""Choose a regressor for a directory of CSV files, and write a figure and a table for a paper.

Usage: python choose_regressor.py [DIRECTORY]. By default, it writes and uses generated streams.
"""

import sys
from pathlib import Path

import numpy as np

import streamgauge as sg

directory = Path(sys.argv[1] if sys.argv[1:] else "streams")
if not sys.argv[1:]:
    directory.mkdir(exist_ok=True)
    for dataset in sg.data.suite(rows=2000):
        X, y = dataset.load()
        header = ",".join([*map(str, X.columns), "target"])
        rows = np.column_stack([X.values, y])
        np.savetxt(
            directory / f"{dataset.name}.csv", rows, delimiter=",", header=header, comments=""
        )

result = sg.compare(["blend", "rls:forgetting=0.99", "pa", "sgd"], directory, out="results")
print(result.verdict, *result.notes, sep="\n")
report = result.write("results")
print(f"Open {report}. Its directory also has critical-difference.pdf and scores.tex.")
