"""No modification of a saved file makes a kernel access memory out of bounds."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import streamgauge as sg
from tests.storage.mutation import read_archive, write_archive
from tests.storage.subjects import create_trained_subjects

# `make fuzz` runs the cases whose kernels are slow to compile with bounds checks.
CASE_GROUPS = {
    "learners": ["tree_and_knn"],
    "pools": ["pool_pending_softmax", "fixed_pool_rank_classification"],
    "detectors": ["monitor_relearning", "window_test_alarm", "pcdd_no_member", "races"],
}


@pytest.mark.parametrize("group", CASE_GROUPS)
def test_mutants_are_rejected_or_stay_in_bounds(group):
    command = [sys.executable, "-m", "tests.storage.mutation", "--count", "80", *CASE_GROUPS[group]]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert result.returncode == 0, result.stderr
    counts = json.loads(result.stdout)
    assert counts["rejected"] > 20
    assert counts["ran"] > 5


def test_shortening_any_array_of_a_learner_is_rejected(tmp_path):
    path, subjects = tmp_path / "model.sg", create_trained_subjects()
    for name in sg.learners.__all__:
        sg.save(subjects[name], path)
        document, arrays = read_archive(path)
        for index, array in enumerate(arrays):
            for axis in np.flatnonzero(array.shape):
                mutants = [*arrays[:index], np.delete(array, -1, axis), *arrays[index + 1 :]]
                write_archive(path, document, mutants)
                with pytest.raises(sg.InputError, match="damaged"):
                    sg.load(path)
