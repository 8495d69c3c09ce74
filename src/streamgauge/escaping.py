"""Escaping and wrapping of user-supplied text for display."""

import re

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# A signed number, or signs with no operand, as in the class labels "+" and "+/-".
_NOT_A_FORMULA = re.compile(r" *[+-][\d.]+([eE][+-]?\d+)?%?|[-+=@/ ]+")
# In order of preference: after a separator; after a joiner or a Chinese or Japanese character.
_LINE_BREAK_POINTS = (
    re.compile(r"(?<=[.:,/|(])(?=[^\W\d_])"),
    re.compile(r"(?<=[_\u3040-\u9fff-])(?=[^\W\d_])"),
)


def escape_control_characters(text: object) -> str:
    r"""Escape the control characters that a terminal would interpret, except newlines.

    >>> print(escape_control_characters("a\x1b[2Jb"))
    a\x1b[2Jb
    """
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], str(text))


def escape_single_line(text: object) -> str:
    """Escape control characters and replace newlines with spaces, for a table cell or label."""
    return escape_control_characters(text).replace("\n", " ")


def escape_csv_text(text: str) -> str:
    """Escape control characters, and text that a spreadsheet would evaluate as a formula.

    >>> escape_csv_text("=1+1"), escape_csv_text("-1.5"), escape_csv_text("+")
    ("'=1+1", '-1.5', '+')
    """
    text = escape_control_characters(text)
    is_formula = re.match(r"\s*[=+\-@]", text) and not _NOT_A_FORMULA.fullmatch(text)
    return f"'{text}" if is_formula else text


def wrap_text(text: str, width: int) -> list[str]:
    """Wrap ``text`` to ``width`` characters at spaces, and a longer token at its punctuation.

    A word is never split, so a line can exceed ``width``.

    >>> wrap_text("river.preprocessing.StandardScaler", 12)
    ['river.', 'preprocessing.', 'StandardScaler']
    """
    lines: list[str] = []
    for token in text.split():
        separator, words = " ", [token]
        for pattern in _LINE_BREAK_POINTS:
            words = [part for w in words for part in (pattern.split(w) if len(w) > width else [w])]
        for word in words:
            if lines and len(lines[-1] + separator + word) <= width:
                lines[-1] += separator + word
            else:
                lines.append(word)
            separator = ""
    return lines
