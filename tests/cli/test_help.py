import subprocess
import sys

SCRIPT = """
import sys
from streamgauge.cli import main
commands = "compare rank drift race route detectors train predict serve".split()
for command in ("", *commands, "reproduce pcdd"):
    assert main([*command.split(), "--help"]) == 0
heavy = {"numpy", "numba", "scipy", "sklearn", "pyarrow", "matplotlib"} & set(sys.modules)
print(sorted(heavy), end="", file=sys.stderr)
"""


def test_help_imports_no_heavy_library():
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "[]")
