"""The tokens of Weka's ARFF format, its attribute declarations and its instances."""

import math
import re
from typing import NamedTuple

from streamgauge.data.formats.source import DeclaredType
from streamgauge.data.parsing.values import NULL_CELL, parse_number

# As in Weka, commas and whitespace both separate tokens, and % starts a comment.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[^\s,{}%'"][^\s,{}%]*|[^\s,]""")
_SPECIAL_CHARACTER = re.compile(r"""[{}%'"]""")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED_CHARACTERS = {"n": "\n", "r": "\r", "t": "\t"}
_TYPES: dict[str, DeclaredType] = {"numeric": "number", "real": "number", "integer": "integer"}
_TYPES |= {"string": "text", "date": "time"}


class Attribute(NamedTuple):
    """A column. ``categories`` are the declared values of a nominal attribute."""

    name: str
    declared_type: DeclaredType
    categories: tuple[str, ...] = ()


class Instance(NamedTuple):
    """A row. ``indices`` are the columns of its ``cells`` if it is sparse, and otherwise None."""

    cells: list[str]
    indices: list[int] | None = None
    weight: float | None = None


def split_tokens(line: str) -> list[str]:
    """Return the tokens before any comment, with their quotes.

    >>> split_tokens("2.5,'a, b'\\t{2} % checked")
    ['2.5', "'a, b'", '{', '2', '}']
    """
    if not _SPECIAL_CHARACTER.search(line):
        return line.replace(",", " ").split()
    tokens: list[str] = _TOKEN.findall(line)
    return tokens[:-1] if tokens[-1][0] == "%" else tokens


def parse_attribute(tokens: list[str]) -> Attribute:
    """Parse the tokens after ``@attribute``. Raise `ValueError` with the problem."""
    if len(tokens) < 2:
        raise ValueError("declares an attribute without a name and a type")
    name = _unquote(tokens[0]).strip()
    if tokens[1] == "{" and "}" in tokens:
        return Attribute(name, "category", tuple(map(_unquote, tokens[2 : tokens.index("}")])))
    if declared_type := _TYPES.get(tokens[1].lower()):
        return Attribute(name, declared_type)
    raise ValueError(
        f"declares {name!r} as {tokens[1][:60]!r}, but the supported types are numeric, string, "
        "date and a nominal list in braces"
    )


def parse_instance(tokens: list[str], column_count: int) -> Instance:
    """Parse the tokens of a data line. Raise `ValueError` with the problem."""
    weight = None
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        weight = parse_number(tokens[-2], ".")
        if weight is None or not 0 <= weight < math.inf:
            raise ValueError(f"has the weight {tokens[-2][:60]!r}, not a nonnegative number")
        tokens = tokens[:-3]
    if tokens[0] != "{":
        if len(tokens) != column_count:
            raise ValueError(
                f"has {len(tokens)} values, but the header declares {column_count} attributes. "
                "Write ? for a missing value, and quote a value that contains a space"
            )
        return Instance([*map(_parse_value, tokens)], None, weight)
    index_tokens, cells = tokens[1:-1:2], [*map(_parse_value, tokens[2:-1:2])]
    indices = [int(token) for token in index_tokens if token.isdecimal() and len(token) < 10]
    is_complete = tokens[-1] == "}" and len(index_tokens) == len(cells) == len(set(indices))
    if not is_complete or max(indices, default=0) >= column_count:
        raise ValueError(
            f"is not a sparse row of the form {{index value, ...}} with distinct indices from 0 "
            f"to {column_count - 1}"
        )
    return Instance(cells, indices, weight)


def _parse_value(token: str) -> str:
    return NULL_CELL if token == "?" else _unquote(token)


def _unquote(token: str) -> str:
    if token[0] not in "'\"":
        return token
    if len(token) == 1:
        raise ValueError("has a quote that is never closed")
    return _ESCAPE.sub(lambda match: _ESCAPED_CHARACTERS.get(match[1], match[1]), token[1:-1])
