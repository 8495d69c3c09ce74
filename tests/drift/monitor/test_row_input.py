"""The kernels that read a dict or an array must agree with the general path."""

import numpy as np
import pandas as pd
import pytest

from streamgauge.drift import Monitor
from streamgauge.errors import InputError
from tests.drift.monitor import feeds

ROWS = feeds.add_step(feeds.generate_gaussian(np.random.default_rng(0), 3, 900).round(2), 800, 4)


@pytest.mark.parametrize(
    "convert_rows",
    [
        np.asfortranarray,
        lambda rows: rows[:, ::-1].copy()[:, ::-1],
        lambda rows: rows.astype(">f8"),
        lambda rows: rows.astype(object),
        np.ma.masked_array,
        np.ndarray.tolist,
    ],
)
def test_rows_in_any_memory_layout_give_the_events_of_a_batch(convert_rows):
    expected = Monitor().fit(ROWS[:600]).update_many(ROWS[600:])
    events = map(Monitor().fit(ROWS[:600]).update, convert_rows(ROWS[600:]))
    assert list(filter(None, events)) == expected != []


@pytest.mark.parametrize("row", [np.zeros(2), np.zeros(4), np.zeros((3, 3)), np.zeros(()), None])
def test_a_row_of_another_shape_is_rejected(row):
    monitor = Monitor().fit(ROWS)
    with pytest.raises(InputError):
        monitor.update(row)
    assert monitor.rows == 0


def test_dicts_of_groups_give_the_events_of_a_batch():
    frame = pd.DataFrame(ROWS, columns=[*"abc"]).assign(device=np.arange(900) % 3, n=range(900))
    frame.loc[700::5, "device"] = 7
    rows = frame[600:].to_dict("records")
    rows[10]["b"], rows[20]["device"], rows[30]["extra"] = None, None, 1.0
    del rows[40]["c"]
    batch, single = (Monitor(group_column="device").fit(frame[:600]) for _ in range(2))
    with pytest.raises(InputError, match="type list"):
        single.update(rows[0] | {"device": [0]})
    expected = batch.update_many(rows)
    assert list(filter(None, map(single.update, rows))) == expected
    assert {"new_column", "new_group", "level"} <= {event.kind for event in expected}
