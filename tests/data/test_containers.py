"""A column gives the same predictions in every container and through every entry point."""

import json
from datetime import timedelta
from decimal import Decimal

import numpy as np
import pytest

import streamgauge as sg
from streamgauge.data import read_dataset
from tests.data.containers import CONTAINERS, FILE_WRITERS, convert_to_number, list_rows

ROW_COUNT = 60
COLUMN_TYPES = {
    "float": lambda k: k / 8 - 0.3,
    "integer": lambda k: 100 * k - 7,
    "boolean": lambda k: k > 1,
    "decimal": lambda k: Decimal(k) / 4,
    "duration": lambda k: timedelta(seconds=50 * k + 0.5),
    "text": lambda k: ["red", "dark, blue", "it's", "Zürich"][k],
    "code": lambda k: f"{7 * k:03}",
}

MISSING_PATTERNS = ["none", "some", "first"]

pytestmark = pytest.mark.parametrize("column_type", COLUMN_TYPES)


@pytest.fixture
def example(column_type, missing):
    """The feature columns, the targets, and the same features as plain floats and strings."""
    rng = np.random.default_rng([*f"{column_type} {missing}".encode()])
    levels, x = rng.integers(4, size=ROW_COUNT), rng.normal(size=ROW_COUNT).round(4)
    is_missing = (rng.random(ROW_COUNT) < 0.2) & (missing != "none")
    is_missing[0] = missing == "first"
    values = [COLUMN_TYPES[column_type](level) for level in levels.tolist()]
    values = [None if absent else value for value, absent in zip(values, is_missing, strict=True)]
    plain = [v if isinstance(v, str | None) else float(convert_to_number(v)) for v in values]
    y = (x + levels**2 + rng.normal(size=ROW_COUNT) / 10).round(4)
    return {"v": values, "x": x.tolist()}, y, {"v": plain, "x": x.tolist()}


def assert_same_predictions(X, rows, y, plain):
    expected = sg.prequential(sg.learners.RLS(), plain, y).predictions
    stream = sg.prequential(sg.learners.RLS(), X, y).predictions
    np.testing.assert_allclose(stream, expected, rtol=1e-6, atol=1e-9)

    row_model = sg.learners.RLS()
    for row, target in zip(rows[:-1], y, strict=False):
        row_model.learn_one(row, target)
    assert row_model.predict_one(rows[-1]) == pytest.approx(expected[-1], rel=1e-6)

    batch_model = sg.learners.RLS().partial_fit(X, y)
    expected = sg.learners.RLS().partial_fit(plain, y).predict(plain)
    np.testing.assert_allclose(batch_model.predict(X), expected, rtol=1e-6)
    np.testing.assert_allclose([*map(batch_model.predict_one, rows)], expected, rtol=1e-6)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("missing", MISSING_PATTERNS)
def test_containers_give_the_same_predictions(example, container):
    columns, y, plain = example
    X = CONTAINERS[container](columns)
    assert_same_predictions(X, list_rows(X), y, plain)


@pytest.fixture
def paths(example, tmp_path):
    """The example in every file format."""
    columns, y, _ = example
    paths = [tmp_path / f"{extension}.{extension}" for extension in FILE_WRITERS]
    for path in paths:
        FILE_WRITERS[path.stem](path, columns | {"y": y.tolist()})
    return paths


@pytest.mark.parametrize("missing", MISSING_PATTERNS)
def test_files_give_the_same_predictions(example, paths):
    for path in paths:
        X, y = read_dataset(path, "y").load()
        np.testing.assert_array_equal(y, example[1])
        assert_same_predictions(X, list(X.iterate_original_rows()), y, example[2])


@pytest.mark.parametrize("missing", ["first"])
def test_command_gives_the_same_score(example, paths, cli):
    _, y, plain = example
    expected = sg.prequential(sg.learners.RLS(), plain, y).scores["mse"]
    for path in paths:
        run = cli("compare", path, "--target=y", "--learner=rls", "--warm-up=0", "--json")
        assert run.status == 0, run.err
        assert json.loads(run.out)["scores"][path.stem]["rls"] == pytest.approx(expected, rel=1e-6)
