"""The same columns in every supported container and file format."""

import json
from datetime import timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq


def list_records(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def omit_missing(columns):
    """Omit missing values after the first row. A late key is learned by another mechanism."""
    first, *rows = list_records(columns)
    return [first, *({k: v for k, v in row.items() if v is not None} for row in rows)]


def create_array(columns):
    return np.array([[*row.values()] for row in list_records(columns)], dtype=object)


def create_masked_array(columns):
    """Mask the missing values, with -999 under the mask."""
    array = create_array(columns)
    mask = np.equal(array, None)
    array[mask] = -999
    is_numeric = all(isinstance(value, int | float) for value in array.flat)
    return np.ma.array(array.astype(float) if is_numeric else array, mask=mask)


CONTAINERS = {
    "dict of columns": dict,
    "list of dicts": list_records,
    "list of dicts with absent keys": omit_missing,
    "numpy": create_array,
    "masked array": create_masked_array,
    "pandas": pd.DataFrame,
    "pandas nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "polars": pl.DataFrame,
    "arrow": pa.table,
}


def list_rows(container):
    """Return the rows that the container's own interface gives."""
    match container:
        case dict():
            return list_records(container)
        case pd.DataFrame():
            return [row for _, row in container.iterrows()]
        case pl.DataFrame():
            return container.to_dicts()
        case pa.Table():
            return container.to_pylist()
    return list(container)


def convert_to_number(value):
    """Convert the types that text formats lack."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    return float(value) if isinstance(value, Decimal) else value


def write_csv(path, columns):
    numbers = {name: [*map(convert_to_number, values)] for name, values in columns.items()}
    pd.DataFrame(numbers, dtype=object).to_csv(path, index=False)


def write_json_lines(path, columns):
    lines = (json.dumps(row, default=convert_to_number) for row in omit_missing(columns))
    path.write_text("\n".join(lines))


def write_arff(path, columns):
    def format_value(value):
        if isinstance(value, bool | None):
            return "?" if value is None else str(int(value))
        return repr(convert_to_number(value))

    lines = ["@relation r"]
    for name, values in columns.items():
        strings = sorted({repr(value) for value in values if isinstance(value, str)})
        lines.append(f"@attribute {name} " + (f"{{{','.join(strings)}}}" if strings else "real"))
    lines += ["@data", *(",".join(map(format_value, r.values())) for r in list_records(columns))]
    path.write_text("\n".join(lines), encoding="utf-8")


def write_workbook(path, columns):
    book = openpyxl.Workbook()
    for row in [columns, *zip(*columns.values(), strict=True)]:
        book.active.append([*row])
    book.save(path)


FILE_WRITERS = {
    "csv": write_csv,
    "jsonl": write_json_lines,
    "parquet": lambda path, columns: pq.write_table(pa.table(columns), path),
    "arff": write_arff,
    "xlsx": write_workbook,
}
