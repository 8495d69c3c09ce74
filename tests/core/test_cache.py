"""Cached machine code is reused only while it is current, and cache failures are harmless."""

import os
import subprocess
import sys

import pytest

CALLEE = """
import constants
from constants import OFFSET
from streamgauge.core.jit import inlined

@inlined
def add_offsets(x):
    return x + OFFSET + constants.TABLE[0] + {}
"""
CONSTANTS = "import numpy as np\nOFFSET = {}\nTABLE = np.array([{}])\n"
CALLER = """
from callee import add_offsets
from streamgauge.core.jit import compiled

@compiled
def run(x):
    return add_offsets(x) + DEFINED_LATER

DEFINED_LATER = 0
print(run(1), sum(run.stats.cache_hits.values()))
"""
# The limit applies to the cache files, but not to the pipe of standard output.
FULL_DISK = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))
"""


@pytest.fixture
def run_caller(tmp_path):
    """Run a kernel in a new process, and return its result and its number of cache hits."""
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(0))
    (tmp_path / "constants.py").write_text(CONSTANTS.format(0, 0))

    def run(prelude="", **variables):
        defaults = {"NUMBA_DISABLE_JIT": "0", "NUMBA_BOUNDSCHECK": "0", "NUMBA_CACHE_DIR": ""}
        command = [sys.executable, "-B", "-c", f"{prelude}\nimport caller"]
        environment = os.environ | defaults | variables
        output = subprocess.check_output(command, cwd=tmp_path, text=True, env=environment)
        return tuple(map(int, output.split()))

    return run


def test_kernel_is_recompiled_when_anything_it_references_changes(run_caller, tmp_path):
    assert run_caller() == (1, 0)
    assert run_caller() == (1, 1)
    assert run_caller(NUMBA_BOUNDSCHECK="1") == (1, 0)
    (tmp_path / "callee.py").write_text(CALLEE.format(10))
    assert run_caller() == (11, 0)
    (tmp_path / "constants.py").write_text(CONSTANTS.format(100, 0))
    assert run_caller() == (111, 0)
    (tmp_path / "constants.py").write_text(CONSTANTS.format(100, 1000))
    assert run_caller() == (1111, 0)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_empty_cache_file_is_replaced(run_caller, tmp_path, suffix):
    run_caller()
    (cache_file,) = tmp_path.rglob(f"*.{suffix}")
    cache_file.write_bytes(b"")
    assert run_caller() == (1, 0)
    assert run_caller() == (1, 1)


def test_failed_cache_write_is_ignored(run_caller):
    assert run_caller(FULL_DISK) == (1, 0)
    assert run_caller() == (1, 0)
