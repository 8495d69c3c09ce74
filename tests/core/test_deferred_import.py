import subprocess
import sys

SCRIPT = """
import sys
from streamgauge.core.deferred_import import import_sklearn_base
import_sklearn_base()
import sklearn
print("scipy.sparse" in sys.modules, sys.get_lazy_imports(), sys.get_lazy_imports_filter())
print(sklearn.utils.validation.check_array([[1, 2]]).shape)
from sklearn.linear_model import LinearRegression
print(round(LinearRegression().fit([[0], [1]], [1, 3]).coef_[0]))
"""


def test_scipy_is_imported_only_when_scikit_learn_uses_it():
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert result.stdout.splitlines() == ["False normal None", "(1, 2)", "2"], result.stderr


def test_numpy_submodules_are_imported_on_first_use():
    script = """
import sys
from streamgauge.core.deferred_import import defer_numpy_submodules
defer_numpy_submodules()
import scipy.special
print("numpy.f2py.f2py2e" in sys.modules, "numpy.testing._private" in sys.modules)
from numpy.testing import assert_equal
assert_equal(1, 1)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "False False\n"), result.stderr
