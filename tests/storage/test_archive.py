import json
import pickletools
import subprocess
import sys
from collections import deque
from pathlib import Path

import numpy as np
import pytest
from river import linear_model
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import streamgauge as sg
from streamgauge.storage.archive import FORMAT_VERSION
from tests.storage.mutation import read_archive, write_archive
from tests.storage.subjects import create_trained_subjects, process_half

RESUME_SCRIPT = """
import sys
import streamgauge as sg
from tests.storage.subjects import process_half
subjects = sg.load(sys.argv[1])
sg.save({name: process_half(subject, 1) for name, subject in subjects.items()}, sys.argv[1])
"""


@pytest.fixture
def path(tmp_path):
    sg.save(sg.learners.RLS().fit([[1.0], [2.0]], [1.0, 2.0]), tmp_path / "model.sg")
    return tmp_path / "model.sg"


def test_every_model_resumes_identically_in_a_new_process(path):
    subjects = create_trained_subjects()
    sg.save(subjects, path)
    expected = {name: process_half(subject, 1) for name, subject in subjects.items()}
    assert all(len(output) for output in expected.values())
    command = [sys.executable, "-c", RESUME_SCRIPT, path]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[2])
    np.testing.assert_equal(sg.load(path), expected)


@pytest.mark.parametrize("save_again", [False, True])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_fixture_of_each_version_resumes(version, save_again, path):
    stored = sg.load(Path(__file__).with_name(f"models-{version}.sg"))
    if save_again:
        sg.save(stored, path)
        stored = sg.load(path)
    for name, subject in stored["saved"].items():
        output = process_half(subject, 1)[:100]
        np.testing.assert_allclose(output, stored["then"][name], 1e-5, 1e-5, err_msg=name)


def test_file_contains_no_module_name_or_undeclared_attribute(path):
    sg.save(create_trained_subjects(), path)
    document = json.dumps(read_archive(path)[0])
    assert "streamgauge" not in document
    assert "user_attributes" not in document


def test_pickle_does_not_name_a_nested_learner(path):
    pipeline = make_pipeline(StandardScaler(), sg.learners.RLS()).fit([[1], [2], [4]], [1, 2, 4])
    sg.save(pipeline, path, allow_pickle=True)
    document, arrays = read_archive(path)
    strings = [str(arg) for _, arg, _ in pickletools.genops(arrays[document["model"][1]].tobytes())]
    assert any(string.startswith("sklearn") for string in strings)
    assert not any(string.startswith("streamgauge") for string in strings)
    assert sg.load(path, allow_pickle=True).predict([[3]]) == pipeline.predict([[3]])


def test_plain_values_keep_their_types_and_shared_references(path):
    shared = np.arange(3, dtype=np.int32)
    value = [shared, shared, {(1, "a"): deque([np.nan], 2)}, np.float32(1.5), 2**80, {b"x"}]
    sg.save(value, path)
    loaded = sg.load(path)
    assert repr(loaded) == repr(value)
    assert loaded[0] is loaded[1]


def test_attribute_set_by_the_user_is_saved(path):
    model = sg.load(path)
    model.trained_on = "March"
    sg.save(model, path)
    assert sg.load(path).trained_on == "March"


def test_corruption_at_any_offset_is_rejected_or_harmless(path):
    content, expected, rejected_count = path.read_bytes(), sg.load(path).predict_one([3.0]), 0
    for offset in range(0, len(content), 7):
        path.write_bytes(content[:offset])
        with pytest.raises(sg.InputError, match="damaged"):
            sg.load(path)
        corrupted = bytearray(content)
        corrupted[offset] ^= 0x55
        path.write_bytes(corrupted)
        try:
            assert sg.load(path).predict_one([3.0]) == expected
        except sg.InputError:
            rejected_count += 1
    assert rejected_count > len(content) // 14


@pytest.mark.parametrize(
    ("version", "node", "message"),
    [
        (FORMAT_VERSION + 1, None, "Upgrade streamgauge"),
        (2, ["object", "future_model", 1, ["dict"]], "not registered. Upgrade streamgauge"),
        (2, ["object", "acme.model", 1, ["dict"]], "not registered. Import the module"),
        (2, ["object", "label_encoder", 99, ["dict"]], "schema version 99"),
        (2, ["object", "label_encoder", 1, ["dict"]], "missing fields 'codes'"),
        (2, ["object", "label_encoder", 1, ["dict", "codes", ["dict"], "x", 1]], "unknown fields"),
        (2, ["ours", "streamgauge.core.targets", "Classes", ["dict"]], "invalid node"),
        (1, ["ours", "subprocess", "Popen", ["dict"]], "not a stored class"),
        (1, ["ours", "streamgauge.core.saving", "Path", ["dict"]], "not a stored class"),
    ],
)
def test_invalid_document_is_rejected(path, version, node, message):
    write_archive(path, {"version": version, "model": node}, [])
    with pytest.raises(sg.InputError, match=message):
        sg.load(path)


def test_third_party_members_require_allow_pickle_to_save_and_load(path):
    original, pool = path.read_bytes(), sg.Pool(linear_model.LinearRegression())
    pool.learn_one({"x": 1.0}, 2.0)
    with pytest.raises(sg.InputError, match=r"LinearRegression.*allow_pickle"):
        sg.save(pool, path)
    assert path.read_bytes() == original
    sg.save(pool, path, allow_pickle=True)
    with pytest.raises(sg.InputError, match="allow_pickle"):
        sg.load(path)
    assert sg.load(path, allow_pickle=True).predict_one({"x": 1.0}) == pool.predict_one({"x": 1.0})


def test_failed_write_keeps_the_old_file(path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    original = path.read_bytes()
    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(OSError, match=r"No space.*model\.sg"):
        sg.save(sg.learners.SGD(), path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [original]
