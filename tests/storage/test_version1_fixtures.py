"""Files in format version 1 resume with the results that release 0.1.0 recorded."""

import json
import shutil

import pytest

import streamgauge as sg
from tests.storage.version1_cases import (
    CHECKPOINT_CASES,
    FEED_RANGES,
    FIXTURE_DIRECTORY,
    MODEL_CASES,
    convert_to_json,
    resume_checkpoint,
)


def read_expected_results(case_id):
    return json.loads((FIXTURE_DIRECTORY / f"{case_id}.json").read_text(encoding="utf-8"))


def assert_results_match(actual, expected, path):
    """Compare JSON values: floats within a tolerance, and all other values exactly."""
    assert type(actual) is type(expected), f"{path}: {actual!r} != {expected!r}"
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys(), path
        for key, value in expected.items():
            assert_results_match(actual[key], value, f"{path}[{key!r}]")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, value in enumerate(expected):
            assert_results_match(actual[index], value, f"{path}[{index}]")
    elif isinstance(expected, float):
        # Blend's float32 arithmetic rounds differently on CPUs with other instruction sets.
        relative, absolute = (1e-6, 1e-6) if "blend" in path.lower() else (1e-9, 1e-12)
        assert actual == pytest.approx(expected, rel=relative, abs=absolute), path
    else:
        assert actual == expected, path


def test_every_fixture_has_a_case():
    case_ids = [*MODEL_CASES, *CHECKPOINT_CASES]
    expected = {f"{case_id}.{suffix}" for case_id in case_ids for suffix in ("sg", "json")}
    assert {path.name for path in FIXTURE_DIRECTORY.iterdir()} == expected


@pytest.mark.parametrize("case_id", MODEL_CASES)
def test_model_resumes(case_id):
    case = MODEL_CASES[case_id]
    model = sg.load(FIXTURE_DIRECTORY / f"{case_id}.sg", allow_pickle=case.allow_pickle)
    results = convert_to_json(case.resume(model))
    assert_results_match(results, read_expected_results(case_id), case_id)


@pytest.mark.parametrize("case_id", MODEL_CASES)
def test_model_resumes_after_save_and_load(case_id, tmp_path):
    case = MODEL_CASES[case_id]
    model = sg.load(FIXTURE_DIRECTORY / f"{case_id}.sg", allow_pickle=case.allow_pickle)
    sg.save(model, tmp_path / "model.sg", allow_pickle=case.allow_pickle)
    model = sg.load(tmp_path / "model.sg", allow_pickle=case.allow_pickle)
    results = convert_to_json(case.resume(model))
    assert_results_match(results, read_expected_results(case_id), case_id)


@pytest.mark.parametrize("case_id", [key for key, case in MODEL_CASES.items() if case.allow_pickle])
def test_embedded_pickle_requires_allow_pickle(case_id):
    with pytest.raises(sg.InputError, match="allow_pickle"):
        sg.load(FIXTURE_DIRECTORY / f"{case_id}.sg")


@pytest.mark.parametrize("steps", FEED_RANGES)
@pytest.mark.parametrize("case_id", CHECKPOINT_CASES)
def test_checkpoint_resumes(case_id, steps, cli, tmp_path):
    checkpoint = shutil.copyfile(FIXTURE_DIRECTORY / f"{case_id}.sg", tmp_path / "checkpoint.sg")
    case = CHECKPOINT_CASES[case_id]
    results = resume_checkpoint(cli, case, tmp_path, checkpoint, FEED_RANGES[steps])
    assert_results_match(results, read_expected_results(case_id)[steps], case_id)
