"""Losses of real learners on real streams, and null hypotheses derived from them."""

from functools import cache

import numpy as np
import pandas as pd

import streamgauge as sg
from benchmarks.timing import SHARED_DATA

FILES = (
    "regression/bike_sharing_hourly.csv.gz",
    "regression/appliances_energy.csv.gz",
    "regression/gas_turbine.csv.gz",
    "regression/steel_energy.csv.gz",
    "classification/elec2.csv.gz",
    "classification/noaa_weather.csv.gz",
)
WARM_UP_ROWS = 200


@cache
def compute_loss_pairs():
    """Return the squared errors of RLS(0.999) beside those of RLS(0.99) or the previous target."""
    targets, pairs = pd.read_csv(SHARED_DATA / "catalog.csv", index_col="file").target, []
    for file in FILES:
        frame = pd.read_csv(SHARED_DATA / file)
        y = frame.pop(targets[file])
        y = pd.factorize(y)[0] if file.startswith("classification") else y.to_numpy()
        X = frame.select_dtypes("number")
        X = X.drop(columns=["instant", "casual", "registered"], errors="ignore")
        learners = sg.learners.RLS(0.999), sg.learners.RLS(0.99), sg.learners.LastValue()
        first, *others = ((sg.prequential(m, X, y).predictions - y) ** 2 for m in learners)
        pairs += [np.column_stack([first, other])[WARM_UP_ROWS:] for other in others]
    return pairs


def sample_real_losses(rng, row_count):
    """Return consecutive rows of a random pair, with the lower mean loss in the first column."""
    pairs = compute_loss_pairs()
    losses = pairs[rng.integers(len(pairs))]
    start = rng.integers(len(losses) - row_count)
    losses = losses[start : start + row_count]
    return losses[:, np.argsort(losses.mean(axis=0))]


def generate_swapped_blocks(rng, row_count, block_length):
    """Return real losses whose two columns are swapped with probability 1/2 in each block."""
    losses = sample_real_losses(rng, row_count)
    is_swapped = rng.random(row_count // block_length + 1) < 0.5
    return np.where(is_swapped.repeat(block_length)[:row_count, None], losses[:, ::-1], losses)
