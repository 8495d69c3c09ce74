"""Routing accuracy on insects at two temperatures, against an oracle that knows the range."""

import numpy as np
import pandas as pd

from benchmarks.timing import SHARED_DATA
from streamgauge.pool import FixedPool

TRAINING_ROWS, STREAM_ROWS, SEED_COUNT = 10_000, 20_000, 5
BLOCK_LENGTHS = (100, 200, 333, 530, 1000, 5000)


def measure_accuracies(data, seed):
    contexts = [rows.sample(frac=1, random_state=seed) for _, rows in data.groupby("context")]
    sets = {
        str(i): (c[["wbf"]][:TRAINING_ROWS], c.species[:TRAINING_ROWS])
        for i, c in enumerate(contexts)
    }
    pool = FixedPool(seed=seed).fit(sets)
    both = pd.concat(rows[:TRAINING_ROWS] for rows in contexts).sample(frac=1, random_state=seed)
    single = FixedPool(seed=seed).fit({"both": (both[["wbf"]], both.species)})
    for block in BLOCK_LENGTHS:
        starts = range(TRAINING_ROWS, TRAINING_ROWS + STREAM_ROWS, block)
        stream = pd.concat(rows[i : i + block] for i in starts for rows in contexts)
        X, context = stream[["wbf"]].to_numpy(), stream.context.to_numpy() - 1
        predictions = pool.trained.predict(X, context), pool.predict(X), single.predict(X)
        yield [100 * np.mean(y_pred == stream.species.to_numpy()) for y_pred in predictions]


def main():
    data = pd.read_csv(SHARED_DATA / "classification" / "wbf_insects_contexts.csv.gz")
    runs = np.array([list(measure_accuracies(data, seed)) for seed in range(SEED_COUNT)])
    print("| Rows between switches | Oracle | Routed | Largest difference | Single model |")
    print("|--:|--:|--:|--:|--:|")
    for block, (oracle, routed, single) in zip(BLOCK_LENGTHS, runs.transpose(1, 2, 0), strict=True):
        values = oracle.mean(), routed.mean(), (oracle - routed).max(), single.mean()
        print(f"| {block:,} |", " | ".join(f"{value:.1f}" for value in values), "|")


if __name__ == "__main__":
    main()
