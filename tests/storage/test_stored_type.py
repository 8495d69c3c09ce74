from typing import NamedTuple

import numpy as np
import pytest

import streamgauge as sg
from streamgauge.storage import registry
from streamgauge.storage.field_types import float_array, int_array, require_range
from streamgauge.storage.stored_type import StoredType


class Lookup(NamedTuple):
    table: np.ndarray
    indices: np.ndarray


def validate_lookup(lookup):
    require_range("indices", lookup.indices, 0, len(lookup.table))


LOOKUP = StoredType(
    "test.lookup",
    Lookup,
    {"values": float_array("n", "n"), "indices": int_array("n")},
    attributes={"values": "table"},
    validate=validate_lookup,
)


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_registered_types", {})
    registry.register_type(LOOKUP)
    return tmp_path / "model.sg"


@pytest.mark.parametrize(
    ("table", "indices", "message"),
    [
        (np.eye(2, dtype=np.float32), [0, 1], "'values': expected dtype float64"),
        (np.eye(2, dtype=">f8"), [0, 1], "'values': expected dtype float64"),
        (np.zeros(2), [0, 1], "expected 2 dimensions"),
        (np.eye(2), [0], "'indices': expected length 2, got 1"),
        (np.eye(2), [0, 2], r"indices must be in \[0, 2\)"),
        (None, [0, 1], "expected ndarray"),
    ],
)
def test_invalid_field_is_named(path, table, indices, message):
    sg.save(Lookup(table, np.array(indices)), path)
    with pytest.raises(sg.InputError, match=message):
        sg.load(path)


def test_loaded_arrays_are_c_ordered_and_not_shared(path):
    table = np.asfortranarray([[1.0, 2.0], [3.0, 4.0]])
    sg.save([Lookup(table, np.arange(2)), Lookup(table, np.arange(2))], path)
    first, second = sg.load(path)
    np.testing.assert_array_equal(first.table, table)
    assert first.table.flags.c_contiguous
    assert not np.shares_memory(first.table, second.table)


def test_earlier_schema_version_is_upgraded_into_a_renamed_class(path):
    class Total(NamedTuple):
        value: float

    sg.save(Lookup(np.eye(2), np.arange(2)), path)
    upgrades = {1: lambda state: {"value": state["values"].sum()}}
    registry.register_type(
        StoredType("test.lookup", Total, {"value": float}, version=2, upgrades=upgrades)
    )
    assert sg.load(path) == Total(2.0)


def test_identifier_without_a_prefix_is_reserved():
    with pytest.raises(sg.InputError, match="prefix"):
        registry.register_type(StoredType("lookup", Lookup, {}))
