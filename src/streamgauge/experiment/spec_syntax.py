"""The syntax of a spec, as in ``NAME=pool:learner=(rls:forgetting=0.99),max_members=4``."""

import ast
import re
from pathlib import Path
from typing import Any

from streamgauge.errors import InputError

_KEYWORD_VALUES = {"true": True, "false": False, "none": None, "null": None}
_TOKEN_PATTERN = re.compile(r"""'[^']*'|"[^"]*"|.""", re.DOTALL)
# In a spec without a name, the first "=" follows a ":".
_NAMED_SPEC_PATTERN = re.compile(r"\s*([^=:\s][^=:]*?)\s*=\s*([^\W\d].*)", re.DOTALL)
_FROZEN_FILE_PATTERN = re.compile(
    r"(\bfrozen\s*:\s*(?:allow_pickle\s*=\s*\w+\s*,\s*)?(?:file\s*=\s*)?)"
    r"""('[^']*'|"[^"]*"|(?:[^,()]|\([^()]*\))+)""",
    re.IGNORECASE,
)


def split_named_spec(text: str) -> tuple[str, str]:
    """Split ``NAME=SPEC``. A spec without a name is its own name.

    >>> split_named_spec("Fast=rls:forgetting=0.9"), split_named_spec("rls:forgetting=0.9")[0]
    (('Fast', 'rls:forgetting=0.9'), 'rls:forgetting=0.9')
    """
    match = _NAMED_SPEC_PATTERN.fullmatch(text)
    return (match[1], match[2]) if match else (text, text)


def resolve_spec_paths(spec: str, directory: Path) -> str:
    """Return ``spec`` with each relative path of a ``frozen`` model resolved in ``directory``."""

    def resolve_path(match: re.Match[str]) -> str:
        path = str(directory / Path(match[2].strip().strip("'\"")).expanduser())
        quote = '"' if "'" in path else "'"
        return f"{match[1]}{quote}{path}{quote}"

    return _FROZEN_FILE_PATTERN.sub(resolve_path, spec)


def split_parameters(text: str, spec: str) -> dict[str, str]:
    """Split ``a=1,b=2`` into unparsed values by name. ``spec`` is for error messages."""
    parameters: dict[str, str] = {}
    for item in split_top_level(text, ",") if text else ():
        key, _, value = (part.strip() for part in item.partition("="))
        if not value or not key.isidentifier():
            raise InputError(f"In {spec!r}, each parameter must be name=value, not {item!r}.")
        if key in parameters:
            raise InputError(f"In {spec!r}, {key} is set twice.")
        parameters[key] = value
    return parameters


def parse_value(text: str) -> Any:
    """Parse a Python literal or a keyword such as ``true``. Anything else is a string."""
    if text.lower() in _KEYWORD_VALUES:
        return _KEYWORD_VALUES[text.lower()]
    try:
        return ast.literal_eval(text)
    except SyntaxError, TypeError, ValueError:
        return float(text) if text in ("inf", "-inf") else text


def split_top_level(text: str, separator: str) -> list[str]:
    """Split at each ``separator`` that is outside brackets and quotes."""
    parts, depth = [""], 0
    for token in _TOKEN_PATTERN.findall(text):
        depth += (token in "([{") - (token in ")]}")
        if token == separator and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    if depth:
        raise InputError(f"The brackets in {text!r} are unbalanced.")
    return [part.strip() for part in parts]
