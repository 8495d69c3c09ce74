"""JSON Lines."""

import json
import pickle

import pytest

from streamgauge import InputError
from streamgauge.data import Reader, ReadOptions, read_dataset, read_table
from streamgauge.data.formats import jsonl
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.sparse import SparseTable
from tests.data.large_tables import assert_table_equal, make_frame


def test_key_can_be_absent_from_the_first_record_of_a_feed(stdin_pipe):
    stdin_pipe.write(b'{"a": 1}\n')
    chunks = iter(Reader("-", like=as_table({"a": [0.0], "b": ["x"]})))
    assert list(next(chunks).records()) == [{"a": 1, "b": None}]
    stdin_pipe.write(b'{"b": "y", "a": 2}\n')
    assert list(next(chunks).records()) == [{"a": 2, "b": "y"}]


@pytest.mark.usefixtures("small_chunks")
def test_gzipped_file_is_read_in_chunks(tmp_path):
    expected, path = make_frame().round(3), tmp_path / "a.jsonl.gz"
    expected.to_json(path, orient="records", lines=True, double_precision=3)
    assert len(list(Reader(path))) > 3
    assert_table_equal(read_table(path)[0], expected)


def format_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_strings_and_large_integers_are_exact(write_file):
    records = [{"code": "1", "region": "NA", "key": 2**60 + k} for k in range(2)]
    table, _ = read_table(write_file(format_lines(records)), ReadOptions(categories="key"))
    assert table.categories == {0: ("1",), 1: ("NA",), 2: (str(2**60), str(2**60 + 1))}


@pytest.mark.usefixtures("small_chunks")
def test_late_key_is_a_new_column(write_file):
    records = [{"x": i % 7 / 2, "y": 0.5} for i in range(9000)]
    for index, record in enumerate(records[6000:]):
        record |= {"new": "ab"[index % 2], "at": "2024-01-01", "noise": 1}
    path = write_file(format_lines(records))
    dataset = read_dataset(path, "y", ReadOptions(drop="noise"))
    assert {(X.names, X.is_open) for X, _ in dataset.chunks()} == {(("x", "new"), True)}
    expected = [{key: r[key] for key in ("x", "new") if key in r} for r in records]
    assert list(dataset.load()[0].iterate_original_rows()) == expected
    assert list(read_table(path)[0].select(["x", "new"]).iterate_original_rows()) == expected
    with pytest.raises(InputError, match="Did you mean 'noise'"):
        read_table(path, ReadOptions(drop="nois"))
    reader = Reader(path, like=as_table({"x": [0.0], "absent": [0.0]}))
    assert {chunk.names for chunk in reader} == {("x", "absent")}
    assert reader.ignored_names == ("y", "new", "at", "noise")


@pytest.mark.usefixtures("small_chunks")
def test_many_keys_are_stored_sparsely(write_file, monkeypatch):
    expected = [{f"w{i // 2}": i % 3, f"v{i % 50}": 0.5, "kind": "ab"[i % 2]} for i in range(5000)]
    path = write_file(format_lines(record | {"y": 0.5} for record in expected))
    X, _ = pickle.loads(pickle.dumps(read_dataset(path, "y"))).load()
    assert isinstance(X, SparseTable)
    assert list(X.iterate_original_rows()) == expected
    monkeypatch.setattr(jsonl, "MAX_SPARSE_COLUMNS", 2000)
    with pytest.raises(InputError, match="'w1948' in line 3897 exceeds the limit of 2,000"):
        read_table(path)


@pytest.mark.parametrize(("other", "expected"), [('"0.5"', [12, 7]), ("0.5", ["12", "7"])])
def test_digit_strings_are_numbers_if_the_file_quotes_every_number(write_file, other, expected):
    path = write_file("".join(f'{{"n": "{n}", "x": {other}}}\n' for n in (12, 7)))
    assert read_table(path)[0].column("n").tolist() == expected


@pytest.mark.parametrize(
    ("key", "last", "other"), [("user_id", "7", '"a"'), ("n", "7", "true"), ("n", "A7", '"a"')]
)
def test_quoted_codes_are_categories(write_file, key, last, other):
    values = ["12", "5", "12", last]
    path = write_file("".join(f'{{"{key}": "{value}", "x": {other}}}\n' for value in values))
    assert read_table(path)[0].column(key).tolist() == values
