"""Exclusion of index columns, and matching of a feed's columns to its reference."""

import numpy as np
import pandas as pd
import pytest

from streamgauge import InputError
from streamgauge.data import ReadOptions, read_table

ROW_COUNT = 300
ROW_INDICES = np.arange(ROW_COUNT)
rng = np.random.default_rng(0)
NOISE = rng.normal(size=ROW_COUNT).round(4)
TIMES = pd.date_range("2024-01-01", periods=ROW_COUNT, freq="37min")
INDEX_COLUMNS = {
    "instant": ROW_INDICES + 1,
    "filtered rows": np.cumsum(rng.integers(1, 4, ROW_COUNT)),
    "when": TIMES,
    "utc": TIMES.strftime("%Y-%m-%dT%H:%M:%S.000Z"),
    "american": TIMES.strftime("%m/%d/%Y %I:%M %p"),
    "month name": TIMES.strftime("%d %b %Y"),
    "time of day": TIMES.strftime("%H.%M.%S"),
    "order_date": TIMES.strftime("%Y%m%d"),
    "logged": 1.7e12 + ROW_INDICES // 2 * 500,
    "Time (s)": ROW_INDICES * 0.25,
    "customerID": rng.permutation(ROW_COUNT) + 1000,
    "token": [f"k{value:x}" for value in rng.integers(1 << 40, size=ROW_COUNT)],
}
FEATURES = {
    "hour": ROW_INDICES % 24,
    "year": 2011 + ROW_INDICES // 100,
    "price": rng.permutation(ROW_COUNT) * 1000,
    "price index": rng.permutation(ROW_COUNT),
    "response time": rng.exponential(size=ROW_COUNT),
    "T": NOISE,
    "sorted": np.sort(NOISE),
    "store_id": ROW_INDICES % 7,
    "month": TIMES.strftime("%b"),
    "constant": np.ones(ROW_COUNT),
    "flag": NOISE > 0,
}


def test_index_columns_are_excluded_with_a_note(write_file):
    path = write_file(
        pd.DataFrame(INDEX_COLUMNS | FEATURES | {"empty": np.nan}).to_csv(index=False)
    )
    table, notes = read_table(path, features=True)
    assert table.names == tuple(FEATURES)
    assert all(repr(name) in " ".join(notes) for name in [*INDEX_COLUMNS, "empty"])
    assert read_table(path)[0].names == (*INDEX_COLUMNS, *FEATURES, "empty")
    kept, _ = read_table(path, ReadOptions(keep="instant"), features=True, keep=["token", "absent"])
    assert kept.names == ("instant", "token", *FEATURES)


@pytest.mark.parametrize("method", ["to_csv", "to_parquet"])
def test_shuffled_frame_index_is_excluded(write_file, method):
    path = write_file(getattr(pd.DataFrame({"x": NOISE}).sample(frac=1, random_state=0), method)())
    assert read_table(path, features=True)[0].names == ("x",)


@pytest.fixture
def reference(write_file):
    path = write_file("wind speed,code\n1.5,a\n2.5,7\n0.5,b\n", "reference.csv")
    return read_table(path, features=True)[0]


@pytest.mark.parametrize(
    "feed",
    [
        "Code,at,Wind_Speed\n7,2024-01-01,3\n8,2024-01-02,4\n",
        "3,7\n4,8\n",
        '{"code": 7, "wind speed": 3, "meta": {"tags": [1]}}\n{"wind speed": "4", "code": 8}\n',
    ],
)
def test_feed_uses_the_reference_order_and_types(write_file, reference, feed):
    table, _ = read_table(write_file(feed), like=reference)
    assert list(table.records()) == [{"wind speed": 3, "code": "7"}, {"wind speed": 4, "code": "8"}]


def test_feed_can_include_a_target(write_file, reference):
    table, _ = read_table(write_file("y,code,wind speed\nup,a,1\n"), like=reference, keep=["y"])
    assert list(table.records()) == [{"wind speed": 1, "code": "a", "y": "up"}]


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        ("wind speed,x\n1,2\n", "lacks the reference's columns 'code'"),
        ('{"other": 1}\n', "lacks the reference's columns 'wind speed', 'code'"),
        ("wind speed,code\n1,a\ncalm,b\n2,b\n", "line 3, column 'wind speed'"),
    ],
)
def test_incompatible_feed_is_rejected(write_file, reference, feed, message):
    with pytest.raises(InputError, match=message):
        read_table(write_file(feed), like=reference)


@pytest.mark.parametrize("method", ["to_csv", "to_parquet"])
def test_repeated_identifiers_and_free_text_are_features(write_file, method):
    rng, indices = np.random.default_rng(0), np.arange(12_000)
    words = np.array([a + b + c for a in "bcdfg" for b in "aeiou" for c in "klmnp"])
    features = {
        "user_id": [f"u{k}" for k in rng.integers(2000, size=12_000)],
        "device": [f"d{k}" for k in indices % 5000],
        "item_id": rng.integers(2000, size=12_000),
        "comment": [" ".join(row) for row in rng.choice(words, (12_000, 5))],
    }
    identifiers = {"order_id": rng.permutation(indices), "title": [f"item no {k}" for k in indices]}
    path = write_file(getattr(pd.DataFrame(identifiers | features), method)(index=False))
    table, _ = read_table(path, features=True)
    assert table.names == tuple(features)
    assert table.column("item_id").tolist() == [*map(str, features["item_id"])]
