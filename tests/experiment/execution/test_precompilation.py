import os
from functools import partial

import pytest

from streamgauge.experiment.execution.precompilation import compile_in_parallel
from streamgauge.experiment.execution.workers import open_workers
from tests.experiment.execution.fake_compilation import compile_once


def test_subprocesses_share_the_missing_compilations(tmp_path):
    (tmp_path / "cached").write_text("earlier")
    compilations = {
        "cached": partial(compile_once, tmp_path / "cached"),
        "first": partial(compile_once, tmp_path / "first", wait_for=tmp_path / "last"),
        "last": partial(compile_once, tmp_path / "last"),
    }
    with open_workers(2, None) as workers:
        compile_in_parallel(compilations, workers, lambda name: None)
    assert (tmp_path / "cached").read_text() == "earlier"
    assert (tmp_path / "first").read_text() == str(os.getpid())
    assert (tmp_path / "last").read_text() != str(os.getpid())


def test_an_error_in_a_subprocess_is_raised_by_the_caller(tmp_path):
    compilations = {
        "first": partial(compile_once, tmp_path / "first"),
        "last": partial(compile_once, tmp_path / "absent" / "last"),
    }
    with open_workers(2, None) as workers, pytest.raises(FileNotFoundError):
        compile_in_parallel(compilations, workers, lambda name: None)
