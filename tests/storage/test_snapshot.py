"""Stored keys and offsets into state arrays are part of the format, so a change must be deliberate.

After adding a type, or changing one with a new schema version and an upgrade, update the snapshot
with ``python -m tests.storage.test_snapshot``.
"""

import ast
import json
from pathlib import Path

import streamgauge as sg
from streamgauge.storage.registry import iterate_types

SNAPSHOT_PATH = Path(__file__).with_name("snapshot.json")


def get_stored_keys():
    return {
        f"{entry.identifier} {entry.version}": " ".join(sorted(entry.fields))
        for entry in iterate_types()
        if "." not in entry.identifier
    }


def find_offset_declarations():
    """Return each module-level statement of the form ``A, B = range(...)``."""
    declarations = []
    for path in Path(sg.__file__).parent.rglob("*.py"):
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            match node:
                case ast.Assign(targets=[ast.Tuple()], value=ast.Call(func=ast.Name("range"))):
                    declarations.append(ast.unparse(node))
    return sorted(declarations)


def test_stored_keys_match_the_snapshot():
    assert get_stored_keys() == json.loads(SNAPSHOT_PATH.read_text())["stored_keys"]


def test_array_offsets_match_the_snapshot():
    assert find_offset_declarations() == json.loads(SNAPSHOT_PATH.read_text())["offsets"]


def test_identifiers_and_classes_are_unique():
    entries = list(iterate_types())
    assert len({entry.identifier for entry in entries}) == len(entries)
    assert len({entry.cls for entry in entries}) == len(entries)


if __name__ == "__main__":
    snapshot = {"stored_keys": get_stored_keys(), "offsets": find_offset_declarations()}
    SNAPSHOT_PATH.write_text(json.dumps(snapshot, indent=2, sort_keys=True) + "\n")
