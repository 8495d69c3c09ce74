"""Conversion of cells to numbers and categories."""

import pickle
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from streamgauge import InputError
from streamgauge.data import Reader, ReadOptions, read_dataset, read_datasets, read_table
from streamgauge.tabular.timestamps import parse_times


def test_infinity_is_missing_only_in_features(write_file):
    path = write_file("a,b\ninf,1\n-inf,2\nnan,2\n1,2\n")
    np.testing.assert_array_equal(read_table(path)[0].column("a"), [np.inf, -np.inf, np.nan, 1])
    table, notes = read_table(path, features=True)
    np.testing.assert_array_equal(table.column("a"), [np.nan, np.nan, np.nan, 1])
    assert notes == ("Missing values: 3, in 'a'.",)


def test_missing_markers_and_declared_categories(write_file):
    path = write_file("a;b;c\n-200,0;3;None\n1,5;3,0;void\n-200;-200;Low\n2;4;low\n")
    table, notes = read_table(path, ReadOptions(missing=[-200, "void"], categories="B"))
    np.testing.assert_array_equal(table.column("a"), [np.nan, 1.5, np.nan, 2])
    assert table.column("b").tolist() == ["3", "3", None, "4"]
    assert table.column("c").tolist() == ["None", None, "Low", "low"]
    assert "'Low', 'low' are distinct categories" in notes[0]


@pytest.mark.parametrize(
    ("cells", "values", "note"),
    [
        (["(0.132)", "0.5", "(7)"], [-0.132, 0.5, -7], "'(0.132)' as negative"),
        (["($1,200.5)", "$3", "$(4)"], [-1200.5, 3, -4], "as negative"),
        (["0,5-", "1,5", "2"], [-0.5, 1.5, 2], "as negative"),
        (["0.81 ± 0.01", "0.7", "-0.6+/-1e-3"], [0.81, 0.7, -0.6], "their first number"),
        (["81.2% ± 1%", "70% ± 2%", "6.5% (0.1)"], [81.2, 70, 6.5], "their first number"),
        (["(64,32)", "(8,8)", "(64,32)"], ["(64,32)", "(8,8)", "(64,32)"], ""),
    ],
)
def test_accounting_negatives_and_uncertainties_are_parsed(write_file, cells, values, note):
    rows = "".join(f"d{i}\t{cell}\t1\n" for i, cell in enumerate(cells))
    table, notes = read_table(write_file("\ta\tb\n" + rows))
    assert table.column("a").tolist() == values
    assert note in " ".join(notes)


def test_many_numeric_categories_are_reported(write_file):
    rows = "".join(f"{i}.5,1\nCR {i}.5,1\nDR {i}.5,1\n" for i in range(30))
    assert "many are numbers" in read_table(write_file("a,b\n" + rows))[1][0]


def test_digit_with_capital_letter_is_a_category(write_file):
    reference, _ = read_table(write_file("net,volts\n3G,5V\n4G,12V\n5G,9V\n"))
    assert reference.categories == {0: ("3G", "4G", "5G")}
    with pytest.raises(InputError, match=r"'volts'.*'off'.*--categories"):
        read_table(write_file("net,volts\nWiFi,5V\n4G,off\n"), like=reference)


def test_na_can_be_kept_as_a_category(write_file):
    path = write_file("region,x,y\nNA,1.5,0.5\nEU,NA,1.5\nAS,2.5,0.25\n")
    assert "--keep NA" in " ".join(read_table(path)[1])
    X, _ = read_datasets([path], options=ReadOptions(keep="NA"))[0].load()
    assert X.categories == {0: ("NA", "EU", "AS")}


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["1,00,000", "12,34,567.5", "950"], [100_000, 1_234_567.5, 950], None),
        (["500 ms", "1.5 s", "2 min", "7 ms"], [500, 1500, 120_000, 7], "ms"),
        (["95%", "95%", "0"], [95, 95, 0], "%"),
        (["$30", "$27.5"], [30, 27.5], "$"),
        (["4.697", "12.030", "1.200"], [4.697, 12.03, 1.2], None),
        (["4.697", "12.03", "950"], [4.697, 12.03, 950], None),
        (["4.697", "1500", "950"], [4.697, 1500, 950], None),
        (["000", "019", "120"], ["000", "019", "120"], None),
        (["1st", "2nd", "3rd"], ["1st", "2nd", "3rd"], None),
    ],
)
def test_unambiguous_cells_are_converted(write_file, cells, values, unit):
    table, _ = read_table(write_file("a\tb\n" + "".join(f"{cell}\tx\n" for cell in cells)))
    assert (table.column("a").tolist(), table.units.get("a")) == (values, unit)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["95%", "91%", "87%", "0.66"], "line 5.*'%'.*'0.66'.*--categories"),
        (["$30", "€27"], "line 3.*'€27'"),
        (["3 MB", "2 MB", "1 GB"], "line 4.*'1 GB'"),
        (["4.697", "12.030", "950", "1.200"], "'4.697'.*--decimal"),
    ],
)
def test_ambiguous_cells_are_rejected(write_file, cells, message):
    with pytest.raises(InputError, match=message):
        read_table(write_file("a\tb\n" + "".join(f"{cell}\tx\n" for cell in cells)))


def test_numbers_option_overrides_leading_zeros(write_file):
    path = write_file("a,b\n007,x\n012,y\n")
    assert "--numbers" in read_table(path)[1][0]
    assert read_table(path, ReadOptions(numbers="a"))[0].column("a").tolist() == [7, 12]


@pytest.mark.parametrize(
    ("reference_cell", "feed_cell", "expected"),
    [
        ("500 ms", "500 s", 500_000),
        ("500 ms", "500", None),
        ("500", "500 ms", None),
        ("95%", "0.95", None),
        ("$30", "€30", None),
    ],
)
def test_feed_is_read_in_the_reference_unit(write_file, reference_cell, feed_cell, expected):
    reference, _ = read_table(write_file(f"a,b\n{reference_cell},x\n", "reference.csv"))
    path = write_file(f"a,b\n{feed_cell},x\n")
    if expected is None:
        with pytest.raises(InputError, match=r"line 2, column 'a' has .* in the reference"):
            read_table(path, like=reference)
    else:
        feed, _ = read_table(path, like=reference)
        assert (feed.column("a").tolist(), feed.units) == ([expected], reference.units)


def test_text_columns_are_verbatim(write_file):
    path = write_file("model,score\n3.1,0.9\n3.10,OOM\n3.0,NA\n3,\n")
    table, _ = read_table(path, text=True)
    assert table.column("model").tolist() == ["3.1", "3.10", "3.0", "3"]
    assert table.column("score").tolist() == ["0.9", "OOM", "NA", None]


def test_row_of_minus_labels_is_data(write_file):
    table, _ = read_table(write_file("y,a,b\n-,-,-\n+,-,+\n-,+,+\n"))
    assert table.column("y").tolist() == ["-", "+", "-"]


@pytest.mark.usefixtures("small_chunks")
def test_chunks_list_only_their_own_of_many_categories(write_file):
    expected = [f"k{i // 2}" for i in range(30_000)]
    path = write_file("key,y\n" + "".join(f"{key},0.5\n" for key in expected))
    for chunks in (list(Reader(path)), [X for X, _ in read_dataset(path).chunks()]):
        assert all(len(chunk.categories[0]) <= len(chunk) for chunk in chunks)
        assert [key for chunk in chunks for key in chunk.column("key")] == expected
    assert read_table(path)[0].column("key").tolist() == expected
    assert read_dataset(path).load()[0].column("key").tolist() == expected


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("method", ["to_csv", "to_parquet", "to_json"])
def test_original_rows_have_python_types(write_file, method):
    times = pd.date_range("2024-01-01", periods=3000, freq="h")
    frame = pd.DataFrame({"t": times, "n": times.hour, "flag": times.hour > 9, "x": 2.0, "y": 0.5})
    settings = {"orient": "records", "lines": True, "date_format": "iso"}
    content = getattr(frame, method)(**settings if method == "to_json" else {"index": False})
    dataset = read_dataset(write_file(content), options=ReadOptions(keep="t"))
    X, _ = pickle.loads(pickle.dumps(dataset.load()))
    rows = list(X[2990:].iterate_original_rows())
    assert rows == frame[2990:].drop(columns="y").to_dict("records")
    assert [*map(type, rows[0].values())] == [datetime, int, bool, float]


def test_day_order_comes_from_the_reference_or_the_option(write_file):
    reference, _ = read_table(write_file("at,x\n31/01/2024,1\n", "reference.csv"))
    path = write_file("at,x\n01/02/2024,1\n")
    with pytest.raises(InputError, match="--day-first"):
        parse_times("at", read_table(path)[0].get_original_column("at"))
    for table, _ in read_table(path, like=reference), read_table(path, ReadOptions(day_first=True)):
        assert table.get_original_column("at") == [datetime(2024, 2, 1)]


def test_integers_that_float64_would_merge_are_categories(write_file):
    codes = tuple(str(2**60 + k) for k in range(3))
    table, _ = read_table(write_file("account,y\n" + "".join(f"{code},0.5\n" for code in codes)))
    assert table.categories == {0: codes}


def test_durations_written_as_text_are_seconds(tmp_path):
    seconds = [70.0, 0.0, 86_400.0, -1.5, 100_000.25, np.nan]
    frame = pd.DataFrame({"wait": pd.to_timedelta(seconds, "s"), "y": np.arange(6) + 0.5})
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_csv(tmp_path / "b.csv", index=False, sep=";", decimal=",")
    pl.from_pandas(frame).write_ndjson(tmp_path / "c.jsonl")
    for name in ("a.csv", "b.csv", "c.jsonl"):
        table, notes = read_table(tmp_path / name, features=True)
        np.testing.assert_array_equal(table.column("wait"), seconds)
        assert "as seconds" in notes[0]
