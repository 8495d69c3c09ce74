"""Random files give the same tables, notes and errors with and without the scanners."""

import random
import subprocess
import sys

import pytest

from streamgauge import InputError
from streamgauge.data import Reader, ReadOptions
from streamgauge.data.formats import source, text
from streamgauge.data.formats.scanning import delimited, jsonl

ROW_COUNT = 60
CSV_CELLS = [
    *["", " ", "NA", "None", "-", ".", "?", "nan", "inf", "-0", "+1", "1.", ".5", "1e5", "1e"],
    *["1e400", "1_0", "0x1", "+-1", " 2 ", "1 2", "1 000", "1.200", "1,5", "٣", "é", "\0", "true"],
    *['"1"', '" 1"', '"1" ', '"1"x', '""', '"a""b"', '"a,b"', '"a\nb"', '"', 'a"b', ' "a"', "'a'"],
    *["9007199254740993", "0." + "3" * 30, "3 kg", "-200", "Total", "#", "```", "2024-01-01"],
]
JSON_VALUES = [
    *["null", "true", "false", "NaN", "Infinity", "nul", "truer", "-0", "-0.0", "0", "01", "+1"],
    *["1.", ".5", "-", "1.e2", "1e2", "1E-2", "1e400", "9007199254740993", "0." + "3" * 30, ""],
    *['""', '"1"', '"NA"', '"é"', r'"\u00e9"', r'"\""', r'"\\"', r'"\x"', r'"\ud800"', '"\t"'],
    *['"', '"{"', '"\\u0000"', "[1]", '{"b": 1}', "1 ", "1,", '1, "new": 2', '1, "c0": 2', "1} {"],
]


def generate_rows(rng, irregular_cells, *, quote="", decimal="."):
    """Return regular columns, with a few of ``irregular_cells`` after the first rows."""
    generators = [
        lambda: repr(rng.gauss(0, 1)).replace(".", decimal),
        lambda: str(rng.randint(-999, 999)),
        lambda: quote + rng.choice(["red", "green", "blue"]) + quote,
        lambda: rng.choice(["true", "false"]),
    ]
    columns = rng.choices(generators, [3, 3, 2, 1], k=rng.randint(1, 4))
    rows = [[generate() for generate in columns] for _ in range(ROW_COUNT)]
    for _ in range(rng.randint(0, 3)):
        rng.choice(rows[20:])[rng.randrange(len(columns))] = rng.choice(irregular_cells)
    return rows


def generate_csv(rng):
    separator, decimal = rng.choice([",.", ",.", ";,", "\t.", "|."])
    rows = generate_rows(rng, CSV_CELLS, quote=rng.choice(["", '"']), decimal=decimal)
    width = len(rows[0])
    header = [rng.choice(["c", "c", ""]) + str(j) for j in range(width)]
    layout_rows = [header, ["#" + header[0], *header[1:]], [], [""] * width, rows[0] * 2]
    for _ in range(rng.choice([0, 0, 1])):
        index = rng.randint(20, ROW_COUNT)
        rows[index:index] = [rng.choice(layout_rows)] * rng.choice([1, 10])
    rows += rng.choice([[], [], [[], []], [[" Total", *rows[0][1:]]]])
    return "".join(separator.join(row) + "\n" for row in [header, *rows])


def generate_json_lines(rng):
    colon, comma = rng.choice([(":", ","), (": ", ", "), (" : ", " , ")])
    lines = []
    for row in generate_rows(rng, JSON_VALUES, quote='"'):
        members = [f'"c{j}"{colon}{cell}' for j, cell in enumerate(row)]
        if rng.random() < 0.01:
            members = rng.sample(members, rng.randint(0, len(members)))
        lines.append("{" + comma.join(members) + "}\n" + "\n" * (rng.random() < 0.005))
    return "".join(lines)


def generate_arff(rng):
    rows = generate_rows(rng, [*CSV_CELLS, *"?" * 20])
    types = [
        rng.choice(["string", "{red,green,blue,true,false}"]) if cell.isalpha() else "numeric"
        for cell in rows[0]
    ]
    header = "".join(f"@attribute c{j} {name}\n" for j, name in enumerate(types))
    return f"@relation r\n{header}@data\n" + "".join(",".join(row) + "\n" for row in rows)


def read_outcome(path, options):
    """Return the rows with their types, and then the notes or the error."""
    rows = []
    try:
        reader = Reader(path, options)
        for table in reader:
            rows += map(repr, table.iterate_original_rows())
    except InputError as error:
        return rows, str(error)
    return rows, reader.notes, table.categories


@pytest.mark.parametrize("generate", [generate_csv, generate_json_lines, generate_arff])
@pytest.mark.parametrize("file_count", [pytest.param(10, marks=pytest.mark.kernel), 100])
def test_scanners_do_not_change_the_outcome(write_file, monkeypatch, generate, file_count):
    for name, value in {"HEAD_LINES": 15, "CHUNK_BYTES": 300, "_HEAD_BYTES": 100}.items():
        monkeypatch.setattr(text, name, value)
    monkeypatch.setattr("streamgauge.data.formats.delimited.MIN_SCANNED_CHUNK_LENGTH", 0)
    successes = []
    for module in (delimited, jsonl):

        def record_scan(*arguments, scan_rows=module._scan_rows):
            successes.append((result := scan_rows(*arguments)) > 0)
            return result

        monkeypatch.setattr(module, "_scan_rows", record_scan)
    rng = random.Random(file_count)
    for _ in range(file_count):
        path = write_file(content := generate(rng))
        options = ReadOptions(
            header=True,
            skip_bad_rows=rng.random() < 0.5,
            quotes=rng.choice([None, None, False]),
            missing=rng.choice([[], [], [-200, "blue"]]),
            drop=["c1"] if "c1" in content[:20] and rng.random() < 0.3 else [],
        )
        monkeypatch.setattr(source, "MIN_SCANNED_INPUT_LENGTH", sys.maxsize)
        expected = read_outcome(path, options)
        monkeypatch.setattr(source, "MIN_SCANNED_INPUT_LENGTH", 0)
        assert read_outcome(path, options) == expected, content
    assert sum(successes) > file_count


@pytest.mark.parametrize("options", [{}, {"missing": [1]}, {"decimal": ","}, {"categories": "c0"}])
def test_scanning_the_first_rows_does_not_change_the_types(write_file, monkeypatch, options):
    monkeypatch.setattr("streamgauge.data.formats.delimited.HEADER_SEARCH_ROWS", 5)
    monkeypatch.setattr("streamgauge.data.formats.delimited.MIN_SCANNED_CHUNK_LENGTH", 0)
    codes = [[f"{i:03}" for i in range(20)], [str(10**17 + i) for i in range(20)], ["1"] * 20]
    columns = [[*map(str, range(-9, 9)), cell, cell] for cell in [*CSV_CELLS, "1e2", "1.0", "07"]]
    for cells in codes + columns:
        path = write_file("c0;c1\n" + "".join(f"{cell};5\n" for cell in cells))
        outcomes = []
        for min_length in (sys.maxsize, 0):
            monkeypatch.setattr(source, "MIN_SCANNED_INPUT_LENGTH", min_length)
            outcomes.append(read_outcome(path, ReadOptions(**options)))
        assert outcomes[0] == outcomes[1], cells


def test_small_file_is_read_without_numba(write_file):
    path = write_file("x,y\n" + "1.5,2.5\n" * 20_000)
    script = (
        "import sys; from streamgauge.data import read_dataset; "
        "print(read_dataset(sys.argv[1]).rows, 'numba' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    assert output == "20000 False\n"
