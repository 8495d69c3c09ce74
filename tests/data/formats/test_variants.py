"""One table gives the same values in every supported format and dialect."""

import gzip
import json
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest

from streamgauge.data import ReadOptions, read_dataset, read_table

NAMES = ["day", "town", "rain", "people"]
ROWS = [
    ["2024-05-01", "Zürich", 0.5, 1200],
    ["2024-05-02", "São Paulo", None, 45000],
    ["2024-05-03", "Zürich", -12.25, 7],
    ["2024-05-04", "Oslo", 1234.5, 1200000],
    ["2024-05-05", "Oslo", 3.0, 80],
]


def format_table(separator=",", missing="", number=str, cell=str, rows=(NAMES, *ROWS)):
    def format_value(value):
        value = missing if value is None else value
        return cell(value if isinstance(value, str) else number(value))

    return "".join(separator.join(map(format_value, row)) + "\n" for row in rows)


def format_german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def quote_cell(text):
    return f'"{text}"'


CLEAN = format_table()
HEADER, BODY = CLEAN.split("\n", 1)
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
VARIANTS = {
    "clean": CLEAN,
    "tabs": format_table("\t"),
    "vertical bars": format_table("|"),
    "semicolons": format_table(";"),
    "spaces": format_table("  ", missing="?", cell=quote_cell),
    "decimal commas": format_table(";", number=lambda value: str(value).replace(".", ",")),
    "thousands points": format_table(";", number=format_german),
    "quoted decimal commas": format_table(number=format_german, cell=quote_cell),
    "thousands commas": format_table(number="{:,}".format, cell=quote_cell),
    "thousands spaces": format_table(
        ";", number=lambda value: format_german(value).replace(".", "\u202f")
    ),
    "currency": format_table("\t", number="${:,}".format),
    "units": format_table(number="{} mm".format),
    "exponents": format_table(number="{:e}".format),
    "unicode minus": CLEAN.replace("-12", "−12"),
    "stray spaces": format_table(" , "),
    "space before quotes": format_table(", ", cell=quote_cell),
    **{
        f"missing {missing}": format_table(missing=missing)
        for missing in ["?", "NA", "n/a", "NaN", "None", "#DIV/0!"]
    },
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16": format_table("\t").encode("utf-16"),
    "utf-16 without bom": CLEAN.encode("utf-16-le"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "combining accents": CLEAN.replace("ü", "u\u0308", 1),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Rain, by town\n\n" + CLEAN,
    "padded title": "Rain,,,\n,,,\nExported,2024,,\n" + CLEAN,
    "comments": "# made by a logger\n" * 40 + CLEAN + BODY * 20,
    "group names": "where,,what,\n" + CLEAN,
    "dashes under the header": f"{HEADER}\n,-,-,-\n{BODY}",
    "sep line": "sep=;\n" + format_table(";"),
    "fence": f"```csv\n{CLEAN}```\n",
    "blank rows": CLEAN.replace("\n", "\n\n  \n,,,\n"),
    "blank columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separator after data only": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("2024-05-03", HEADER + "\n2024-05-03"),
    "totals": CLEAN + "Total,,1225.75,1246287\n",
    "json lines": "".join(json.dumps(record) + "\n" for record in RECORDS),
    "json lines with NaN": "\n".join(map(json.dumps, RECORDS)).replace("null", "NaN"),
    "json lines lacking a key": "\n".join(map(json.dumps, RECORDS)).replace('"rain": null,', ""),
    "arff": "@relation r\n@attribute day date\n@attribute 'town' string\n@ATTRIBUTE rain real\n"
    "@attribute people numeric\n@data\n% a comment\n"
    + format_table(missing="?", cell=repr, rows=ROWS),
}


def assert_expected_table(path, options=ReadOptions()):  # noqa: B008
    table, _ = read_table(path, options, features=True)
    assert table.names == ("town", "rain", "people")
    assert table.column("town")[:5].tolist() == [row[1] for row in ROWS]
    np.testing.assert_array_equal(table.values[:5, 1:], np.array([r[2:] for r in ROWS], float))
    assert len(table) % 5 == 0
    return table


@pytest.mark.parametrize("variant", VARIANTS)
def test_text_variants_give_the_same_table(write_file, variant):
    assert len(assert_expected_table(write_file(VARIANTS[variant]))) == (
        105 if variant == "comments" else 5
    )


def test_fingerprint_depends_on_content_and_not_on_format(write_file):
    def compute_fingerprint(content, **settings):
        return read_dataset(write_file(content), **settings).fingerprint

    clean = compute_fingerprint(CLEAN)
    assert {
        compute_fingerprint(VARIANTS[variant]) for variant in ("thousands points", "json lines")
    } == {clean}
    others = [
        compute_fingerprint(CLEAN.replace("0.5", "0.6")),
        compute_fingerprint(CLEAN.replace(",80", ",81")),
        compute_fingerprint(CLEAN.replace("Oslo", "Bern")),
        compute_fingerprint(CLEAN, target="rain"),
        compute_fingerprint(CLEAN, task="classification"),
        compute_fingerprint(CLEAN, options=ReadOptions(drop="town")),
    ]
    assert len({clean, *others}) == 7


def test_parquet_path_with_glob_characters(tmp_path):
    frame = pd.DataFrame(ROWS, columns=NAMES).astype({"day": "datetime64[ns]", "town": "category"})
    frame.to_parquet(tmp_path / "it's [1].parquet")
    frame[::-1].to_parquet(tmp_path / "it's 1.parquet")
    assert_expected_table(tmp_path / "it's [1].parquet")


def test_workbook_with_title_offset_and_several_sheets(tmp_path):
    book = openpyxl.Workbook()
    for sheet, rows in ((book.create_sheet("rain"), ROWS), (book.create_sheet("old"), ROWS[:3])):
        for row in [["Rain"], [], NAMES, *([date.fromisoformat(r[0]), *r[1:]] for r in rows)]:
            sheet.append([None, *row])
    book.save(path := tmp_path / "book.xlsx")
    assert_expected_table(path)
    assert_expected_table(path, ReadOptions(decimal=","))
    assert "--sheet" in read_table(path)[1][0]
    assert len(read_table(path, ReadOptions(sheet="old"))[0]) == 3
