import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The directory of third-party datasets, which are kept outside the project."""
    if not SHARED_DATA.is_dir():
        skip_or_fail = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        skip_or_fail("needs the real data in ../shared/data")
    return SHARED_DATA


@pytest.fixture
def cli(capsys):
    """Run a command in this process; the result has ``status``, ``out`` and ``err``."""
    from streamgauge.cli import main

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
