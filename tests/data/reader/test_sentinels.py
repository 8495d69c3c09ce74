"""Notes about sentinel values."""

import numpy as np
import pandas as pd
import pytest

from streamgauge.data import ReadOptions, read_table


@pytest.mark.parametrize(
    ("code", "low", "high", "has_note"),
    [(-200, 1, 900, True), (9999, -5, 40, True), (-200, -190, 300, False), (99, 0, 98, False)],
)
def test_repeated_outlying_sentinel_is_reported(write_file, code, low, high, has_note):
    values = np.where(np.arange(3000) % 10, np.linspace(low, high, 3000), code)
    path = write_file(pd.DataFrame({"x": 1.5, "y": values}).to_csv(index=False))
    notes = " ".join(read_table(path)[1])
    assert ("300 cells, far from the other values, in 'y'" in notes) == has_note
    assert "--missing" not in " ".join(read_table(path, ReadOptions(missing=[code]))[1])
