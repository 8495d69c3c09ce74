"""Merged cells and cell types in workbooks."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from streamgauge import InputError
from streamgauge.data import ReadOptions, read_dataset, read_table
from tests.data.large_tables import assert_table_equal


@pytest.mark.parametrize("offset", [0, 2])
def test_merged_index_cells_fill_their_range(tmp_path, offset):
    index = pd.MultiIndex.from_product([["a", "b"], [2020, 2021], [*"xyz"]], names=[*"ijk"])
    frame = pd.DataFrame({"value": np.arange(12) / 8}, index)
    frame.to_excel(tmp_path / "a.xlsx", startrow=offset, startcol=offset)
    assert_table_equal(read_table(tmp_path / "a.xlsx")[0], frame.reset_index())


def test_merged_header_cells_prefix_duplicate_names(tmp_path):
    columns = pd.MultiIndex.from_product([["a", "b"], ["low", "high"]])
    frame = pd.DataFrame(np.arange(12).reshape(3, 4) / 8, pd.Index([*"xyz"], name="key"), columns)
    frame.to_excel(tmp_path / "a.xlsx")
    expected = frame.set_axis(columns.map(" ".join), axis=1).reset_index()
    assert_table_equal(read_table(tmp_path / "a.xlsx")[0], expected)


def test_merged_title_is_skipped_and_padded_codes_stay_text(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Title"], ["code", "a", "b"], ["010", 1.5], ["020", 2.5, 3.5], ["030", "n/a", 1]]:
        book.active.append(row)
    for cell_range in ("A1:C1", "B3:C3"):
        book.active.merge_cells(cell_range)
    book.save(tmp_path / "a.xlsx")
    expected = {"code": ["010", "020", "030"], "a": [1.5, 2.5, None], "b": [1.5, 3.5, 1]}
    assert_table_equal(read_table(tmp_path / "a.xlsx")[0], expected)


def write_workbook(path, *sheets):
    book = openpyxl.Workbook(write_only=True)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_numbers_stored_as_text_give_the_same_dataset(tmp_path):
    frame = pd.DataFrame({"x": [46.97, 3.0, -1.5], "n": [12, 7, 300], "y": [0.5, 2.25, 1.0]})
    frame.to_excel(tmp_path / "clean.xlsx", index=False)
    frame.astype(str).to_excel(tmp_path / "text.xlsx", index=False)
    frame.astype({"x": str, "y": str}).to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    expected = read_dataset(tmp_path / "clean.xlsx").fingerprint
    for name in ("text.xlsx", "a.jsonl"):
        dataset = read_dataset(tmp_path / name)
        assert dataset.fingerprint == expected
        assert any("--categories" in note for note in dataset.notes)


@pytest.mark.parametrize(
    ("cells", "option"), [(["3.1", "3.9", "3.10"], "--categories"), (["1,250", "950"], "--decimal")]
)
def test_ambiguous_numbers_stored_as_text_are_rejected(tmp_path, cells, option):
    path = write_workbook(tmp_path / "a.xlsx", [["x", "y"], *([cell, 1.5] for cell in cells)])
    with pytest.raises(InputError, match=option):
        read_table(path)
    assert read_table(path, ReadOptions(categories="x"))[0].categories == {0: tuple(cells)}


@pytest.mark.parametrize(
    "cover",
    [
        [["Sensor export"]],
        [["Sensor export"], [], ["Site", "North"], ["Version", 2], ["Status", "final"]],
        [["column", "meaning"], ["x", "load"], ["y", "power"]],
    ],
)
def test_cover_sheet_is_skipped(tmp_path, cover):
    rows = [["x", "y"], *([k / 8, k / 4] for k in range(10))]
    table, notes = read_table(write_workbook(tmp_path / "a.xlsx", cover, rows))
    assert table.values.tolist() == rows[1:]
    assert "--sheet" in notes[0]


@pytest.mark.parametrize(("value", "row_count"), [(0.5, 2), ("red", 60)])
def test_first_sheet_with_data_is_not_skipped(tmp_path, value, row_count):
    first_rows = [["a", "b"], *[[value, value]] * row_count]
    path = write_workbook(tmp_path / "a.xlsx", first_rows, [["x", "y"], *[[1.5, 2.5]] * 100])
    assert read_table(path)[0].names == ("a", "b")
