"""A table that spans several chunks, and an exact comparison with it."""

import numpy as np
import pandas as pd

from streamgauge.tabular.conversion import as_table


def make_frame(rows=9_000, words=("red", "dark, blue", 'say "hi"', "None")):
    rng = np.random.default_rng(0)
    late = np.arange(rows) > 5_000
    return pd.DataFrame(
        {
            "x": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "whole at first": rng.integers(9, size=rows) + 0.6 * late,
            "word": np.where(late & (rng.random(rows) < 0.1), "new", rng.choice(words, rows)),
            "late": np.where(late, "on", None),
            "y": rng.normal(size=rows) * 1e6,
        }
    )


def assert_table_equal(table, expected):
    pd.testing.assert_frame_equal(
        pd.DataFrame(table.records()), pd.DataFrame(as_table(expected).records()), check_exact=True
    )
