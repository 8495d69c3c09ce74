"""The versions of the code that a result depends on."""

import hashlib
import sys
import sysconfig
from functools import cache
from importlib import metadata
from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[2]
_NON_SCORING_SUBPACKAGES = ("cli", "papers", "report", "service")
_NUMERIC_LIBRARIES = {
    "numba": "numba",
    "numpy": "numpy",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
}
"""Import names and their distribution names."""
_STDLIB_DIRECTORY = Path(sysconfig.get_path("stdlib"))


@cache
def compute_environment_digest() -> str:
    """Hash the versions of Python and the numeric libraries, and streamgauge's scoring code.

    The source identifies streamgauge's version in a development checkout too.
    """
    versions = [sys.version_info[:2], *map(metadata.version, _NUMERIC_LIBRARIES.values())]
    digest = hashlib.sha256(repr(versions).encode())
    for path in sorted(_PACKAGE_DIRECTORY.rglob("*.py")):
        if path.relative_to(_PACKAGE_DIRECTORY).parts[0] not in _NON_SCORING_SUBPACKAGES:
            digest.update(path.read_bytes() + b"\0")
    return digest.hexdigest()


def find_module_versions(module_name: str) -> list[str] | None:
    """Return ``name==version`` for the installed distributions that provide an imported module.

    The list is empty for a module that `compute_environment_digest` covers. The result is None
    for a user-defined module, which includes an editable installation: no version identifies it.
    """
    package = module_name.partition(".")[0]
    if package == "streamgauge" or package in _NUMERIC_LIBRARIES:
        return []
    if package == "__main__":
        return None
    file = getattr(sys.modules.get(module_name), "__file__", None)
    if file is None and module_name != package:  # such as a submodule of an extension module
        return find_module_versions(module_name.rpartition(".")[0])
    if file is None:
        return [] if package in sys.stdlib_module_names else None
    path = Path(file)
    if {"site-packages", "dist-packages"}.isdisjoint(path.parts):
        return [] if path.is_relative_to(_STDLIB_DIRECTORY) else None
    names = _index_distributions().get(package, [])
    return [f"{name}=={metadata.version(name)}" for name in names] or None


@cache
def _index_distributions() -> dict[str, list[str]]:
    """Map import names to distribution names. This reads the metadata of every distribution."""
    return dict(metadata.packages_distributions())
