"""The stored keys of a checkpoint, and the validation of its header."""

from types import SimpleNamespace

import pytest

import streamgauge as sg
from streamgauge.service.checkpoint import Checkpoint, Fingerprint, open_checkpoint

FINGERPRINT = Fingerprint("training", "abc", "training data")
DOCUMENT = {
    "schema_version": 2,
    "command": "route",
    "fingerprints": {"training": "abc"},
    "position": {"offset": 3},
    "sinks": {},
    "total": 7,
}
VERSION1_DOCUMENT = {
    "command": "route",
    "concepts or settings": "abc",
    "feed": (0, "", ()),
    "progress": None,
}


def test_stored_document_excludes_descriptions(tmp_path):
    processor = SimpleNamespace(get_state=lambda: {"total": 7})
    Checkpoint(tmp_path / "state", "route", FINGERPRINT).save({"offset": 3}, processor, {})
    assert sg.load(tmp_path / "state") == DOCUMENT


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([1, 2], "not a checkpoint of streamgauge route"),
        (DOCUMENT | {"command": "drift"}, "not a checkpoint of streamgauge route"),
        (DOCUMENT | {"schema_version": 3}, "schema version 3.*Upgrade streamgauge"),
        (DOCUMENT | {"schema_version": 0}, "unknown schema version 0"),
        (DOCUMENT | {"schema_version": "2"}, "field 'schema_version'"),
        (DOCUMENT | {"position": 3}, "field 'position'"),
        (DOCUMENT | {"fingerprints": None}, "field 'fingerprints'"),
        (DOCUMENT | {"fingerprints": {}}, "does not match this run's training data"),
        (VERSION1_DOCUMENT | {"concepts or settings": "xyz"}, "does not match this run's"),
        (VERSION1_DOCUMENT | {"feed": (0,)}, "field 'feed'"),
        ({"command": "route"}, "missing fields"),
    ],
)
def test_invalid_header_is_rejected(tmp_path, document, message):
    sg.save(document, tmp_path / "state")
    with pytest.raises(sg.InputError, match=message):
        Checkpoint(tmp_path / "state", "route", FINGERPRINT)


def test_missing_directory_is_rejected(tmp_path):
    path = tmp_path / "missing" / "state"
    with pytest.raises(sg.InputError, match="does not exist"), open_checkpoint(path, "route"):
        pass
