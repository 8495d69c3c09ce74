"""The eight datasets of the online regression paper, preprocessed as in the authors' code."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
lazy import pooch
lazy from sklearn.datasets import make_regression

from streamgauge.array_types import FloatArray
from streamgauge.data import read_table
from streamgauge.errors import InputError, prefix_errors
from streamgauge.tabular.table import Table

BASE_URL = (
    "https://raw.githubusercontent.com/mabushaera/Online-Regression-Statistical-Significance/"
    "91c6fd616769a3b2409a6c72c4d4ec053efb60da/Datasets/Datasets_Generators_CSV/"
)

# The row count, feature count and noise standard deviation.
SYNTHETIC_DATASETS = {
    "DS1": (1000, 2, 20),
    "DS2": (10_000, 20, 20),
    "DS3": (10_000, 200, 25),
    "DS4": (50_000, 500, 50),
}


class DatasetFile(NamedTuple):
    """A real dataset's file in the authors' repository, and its preprocessing."""

    name: str
    remote_path: str
    sha256: str
    row_count: int
    columns: tuple[str, ...]  # the last is the target; "column=category" is an indicator
    is_standardized: bool  # otherwise min-max scaled to [0, 1]


REAL_DATASETS = {
    "MCPD": DatasetFile(
        "insurance.csv",
        "05_MCPD/005_insurance.csv",
        "6e3894cf7d9210613f62c866684055decea694345cd4f244ecd7167041578c68",
        1338,
        (
            *("age", "bmi", "children", "sex=male", "smoker=yes"),
            *("region=northwest", "region=southeast", "region=southwest", "charges"),
        ),
        is_standardized=True,
    ),
    "1KC": DatasetFile(
        "1000_Companies.csv",
        "06_1KC/006_1000_Companies.csv",
        "a7a818693851fe27764d331ba60ab0f1298cb1fe0100b39f75dae95014e54928",
        1000,
        (
            *("R&D Spend", "Administration", "Marketing Spend"),
            *("State=California", "State=Florida", "State=New York", "Profit"),
        ),
        is_standardized=False,
    ),
    "KCHSD": DatasetFile(
        "kc_house_data.csv",
        "07_KCHSD/007_kc_house_data.csv",
        "d0875baa0251b21d4bdc9d2ae940a4fe0bb6009824f23dd0e2a5b2bf04557b7e",
        21_613,
        (
            *("sqft_living", "grade", "sqft_above", "sqft_living15"),
            *("bedrooms", "bathrooms", "view", "price"),
        ),
        is_standardized=True,
    ),
    "CCPP": DatasetFile(
        "Folds5x2_pp.csv",
        "08_CCPP/008_Folds5x2_pp.csv",
        "76855630b59fb9b2ef08e02d5907f8c73f18d97a476ac25f06cca6dd7fe2df21",
        9568,
        ("AT", "V", "AP", "RH", "PE"),
        is_standardized=False,
    ),
}


def generate_dataset(name: str, seed: int) -> tuple[FloatArray, FloatArray]:
    """Generate one of DS1 to DS4. The paper regenerates them for each seed."""
    row_count, feature_count, noise = SYNTHETIC_DATASETS[name]
    X, y = make_regression(row_count, feature_count, noise=noise, random_state=seed)
    return np.ascontiguousarray(X), y


def load_real_dataset(
    name: str, directory: Path | None
) -> tuple[FloatArray, FloatArray, list[str]]:
    """Return X, y and notes for a real dataset, which is downloaded if ``directory`` is None.

    Features and target are scaled over the whole file, as in the authors' code.
    """
    file = REAL_DATASETS[name]
    path = _download_file(file) if directory is None else _find_file(file, directory)
    table, _ = read_table(path)
    with prefix_errors(path.name):
        values = np.column_stack([_extract_column(table, column) for column in file.columns])
    if (
        len(values) != file.row_count
        or not np.isfinite(values).all()
        or not np.ptp(values, axis=0).all()
    ):
        raise InputError(
            f"{path.name} is not the paper's file, which has {file.row_count:,} rows, no missing "
            "values and no constant column."
        )
    if file.is_standardized:
        values = (values - values.mean(axis=0)) / values.std(axis=0)
    else:
        values = (values - values.min(axis=0)) / np.ptp(values, axis=0)
    notes = []
    if pooch.file_hash(str(path)) != file.sha256:
        notes.append(
            f"The SHA-256 of {path.name} differs from that of the authors' file. A different row "
            "order changes the scores."
        )
    return np.ascontiguousarray(values[:, :-1]), values[:, -1].copy(), notes


def _extract_column(table: Table, column: str) -> FloatArray:
    name, _, category = column.partition("=")
    if not category and table.get_column_index(name) in table.categories:
        raise InputError(f"Column {name!r} must be numeric, but contains text.")
    values = table.column(name)
    return np.asarray(values == category if category else values, dtype=np.float64)


def _find_file(file: DatasetFile, directory: Path) -> Path:
    for path in (file.name, file.remote_path, Path(file.remote_path).name):
        if (directory / path).is_file():
            return directory / path
    raise InputError(
        f"{directory} does not contain {file.name}. Omit --data to download the four files."
    )


def _download_file(file: DatasetFile) -> Path:
    try:
        url, cache_directory = BASE_URL + file.remote_path, pooch.os_cache("streamgauge")
        return Path(pooch.retrieve(url, f"sha256:{file.sha256}", file.name, cache_directory))
    except (OSError, ValueError) as error:
        raise InputError(
            f"Could not download {file.name}: {error}\nPut the paper's four files in a directory "
            "and pass it as --data."
        ) from None
