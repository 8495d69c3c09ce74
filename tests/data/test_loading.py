"""Datasets from files."""

import csv
import errno
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy.io import arff

from streamgauge import InputError
from streamgauge.data import ReadOptions, read_dataset, read_datasets
from tests.data.large_tables import assert_table_equal, make_frame

MALFORMED_FILES = {"sao_paulo_traffic.csv": "Slown"}


def test_real_files_have_the_expected_rows_task_and_values(shared):
    with (shared / "catalog.csv").open(encoding="utf-8") as catalog:
        entries = list(csv.DictReader(catalog))
    for entry in entries:
        path = shared / entry["file"]
        if path.name in MALFORMED_FILES:
            with pytest.raises(InputError, match=MALFORMED_FILES[path.name]):
                read_dataset(path, entry["target"])
            continue
        dataset = read_dataset(path, entry["target"])
        assert (dataset.rows, dataset.task) == (int(entry["rows"]), entry["task"]), path
        assert dataset.name == path.name.split(".")[0]
        if path.suffix == ".gz":
            X, y = dataset.load()
            expected = pd.read_csv(path, na_values="?")
            np.testing.assert_array_equal(y, expected.pop(entry["target"]))
            assert set(expected) - set(X.names) <= {*entry["time_column"].split(";"), "instant"}
            for name in X.names:
                np.testing.assert_array_equal(X.column(name), expected[name])


@pytest.mark.parametrize(
    ("original", "clean", "target", "drop"),
    [
        ("AirQualityUCI.csv", "air_quality", "CO(GT)", ()),
        ("data_akbilgic.xlsx", "istanbul_stock", "ISE_USD", "ISE_TL"),
        ("Concrete_Data.xls", "concrete", (), ()),
    ],
)
def test_original_files_match_their_cleaned_copies(shared, original, clean, target, drop):
    X, y = read_dataset(shared / "as-saved" / original, target, ReadOptions(drop=drop)).load()
    clean_X, clean_y = read_dataset(shared / "regression" / f"{clean}.csv.gz", target).load()
    np.testing.assert_allclose(X.values, clean_X.values, atol=1e-9)
    np.testing.assert_allclose(y, clean_y, atol=1e-9)


def test_arff_and_headerless_files_match_scipy_and_pandas(shared):
    X, y = read_dataset(shared / "as-saved/autompg.arff").load()
    expected, _ = arff.loadarff(shared / "as-saved/autompg.arff")
    np.testing.assert_array_equal(y, expected["class"])
    np.testing.assert_array_equal(X.column("horsepower"), expected["horsepower"])
    assert X.column("origin").tolist() == expected["origin"].astype(str).tolist()

    X, y = read_dataset(shared / "as-saved/auto_imports.csv").load()
    expected = pd.read_csv(shared / "as-saved/auto_imports.csv", header=None, na_values="?")
    np.testing.assert_array_equal(y, expected.pop(25))
    pd.testing.assert_frame_equal(
        pd.DataFrame(X.records()), expected.set_axis(X.names, axis=1), check_dtype=False
    )


def test_target_is_the_first_matching_name_or_the_last_column(write_file):
    path = write_file("a,b,c,\n1.5,2.5,x,\n2.5,,,\n3.5,4.5,y,\n", "My.data.CSV")
    last = read_dataset(path)
    assert (last.name, last.load()[1].tolist()) == ("My.data", ["x", None, "y"])
    assert last.notes[0] == "The target is 'c', the last column."
    named = read_dataset(path, ["z", "B", "a"])
    np.testing.assert_array_equal(named.load()[1], [2.5, np.nan, 4.5])
    assert "Rows without a target: 1." in named.notes


def test_counter_is_kept_if_it_is_the_only_feature(write_file):
    path = write_file("x,y\n" + "".join(f"{i},{2 * i}\n" for i in range(500)))
    assert read_dataset(path).load()[0].names == ("x",)


def test_named_column_must_exist_in_at_least_one_file(write_file):
    paths = [write_file("a,b,y\n1,2,3\n", "one.csv"), write_file("a,c,y\n1,2,3\n", "two.csv")]
    datasets = read_datasets(paths, options=ReadOptions(drop="b"))
    assert [dataset.load()[0].names for dataset in datasets] == [("a",), ("a", "c")]
    with pytest.raises(InputError, match="no column 'd'"):
        read_datasets(paths, options=ReadOptions(drop="d"))


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("a,y\n1,\n2,\n", {}, "has no values"),
        ("y\n1\n2\n", {}, "one column"),
        ("a,y\n,1\n,2\n", {}, "no feature"),
        ("a,y\n1,x\n2,z\n", {"task": "regression"}, "contains text"),
        ("a,y\n" + "".join(f"1,name {i}\n" for i in range(99)), {}, "mostly distinct"),
        ("a,y\n1,2\n", {"target": "y", "options": ReadOptions(drop="y")}, "also passed to --drop"),
    ],
)
def test_invalid_target_is_rejected(write_file, content, settings, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write_file(content), **settings)


def test_single_column_error_suggests_separator(write_file):
    with pytest.raises(InputError, match=r"one column.*--separator"):
        read_dataset(write_file("a:y\n" + "".join(f"{i}.5:{i}\n" for i in range(50))))


def test_repeated_string_in_a_classification_target_is_a_class(write_file):
    text = "x,y\n" + "0.5,1\n1.5,2\n0.25,3\n2.5,5+\n" * 5
    _, y = read_dataset(write_file(text), task="classification").load()
    assert set(y) == {"1", "2", "3", "5+"}
    with pytest.raises(InputError, match="oops"):
        read_dataset(write_file(text.replace("5+", "4") + "0.5,oops\n"), task="classification")


def test_dataset_supports_file_deletion_threads_and_pickling(write_file, small_chunks):
    path = write_file(make_frame().to_csv(index=False))
    dataset = read_dataset(path)
    path.unlink()
    assert len({tuple(X.categories.items()) for X, _ in dataset.chunks()}) == 1
    with ThreadPoolExecutor(2) as executor:
        copies = [dataset, dataset, pickle.loads(pickle.dumps(dataset))]
        for X, y in executor.map(lambda copy: copy.load(), copies):
            assert_table_equal(X, make_frame().drop(columns="y"))
            np.testing.assert_array_equal(y, make_frame()["y"])


def test_peak_memory_is_independent_of_row_count(write_file, small_chunks):
    header, body = make_frame().to_csv(index=False).split("\n", 1)

    def measure_peak_memory(repeats):
        path = write_file(header + "\n" + body * repeats)
        tracemalloc.start()
        rows = sum(len(y) for _, y in read_dataset(path).chunks())
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert rows == 9_000 * repeats
        return peak_bytes

    measure_peak_memory(1)  # trigger lazy imports
    assert measure_peak_memory(10) < 1.5 * measure_peak_memory(1)


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("row_count", [50, 9000])
def test_spool_failure_on_the_writer_thread_is_raised(write_file, monkeypatch, row_count):
    def fail_to_dump(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("streamgauge.data.spool.pickle.dump", fail_to_dump)
    with pytest.raises(OSError, match=r"No space left on device\. Set TMPDIR"):
        read_dataset(write_file(make_frame(row_count).to_csv(index=False)))
