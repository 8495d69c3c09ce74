"""Escaping of arbitrary text for pdfLaTeX."""

import unicodedata

_GREEK_LOWERCASE = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi "
    "pi rho varsigma sigma tau upsilon varphi chi psi omega epsilon phi vartheta mu"
)
_GREEK_UPPERCASE = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
_SYMBOLS = "leq geq neq approx sim infty ell nabla partial sum surd in cdot ast star rightarrow"
_MATH_COMMANDS = {
    "αβγδεζηθικλμνξπρςστυφχψωϵϕϑµ": _GREEK_LOWERCASE,
    "ΓΔΘΛΞΠΣΥΦΨΩ": _GREEK_UPPERCASE,
    "≤≥≠≈∼∞ℓ∇∂∑√∈⋅∗★→": _SYMBOLS,  # noqa: RUF001
}

_REPLACEMENTS = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        character: f"$\\{command}$"
        for characters, commands in _MATH_COMMANDS.items()
        for character, command in zip(characters, commands.split(), strict=True)
    }
    | dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))  # noqa: RUF001
    | {c: f"$^{{{base}}}$" for c, base in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "0123456789+-", strict=True)}
    | {c: f"$_{{{base}}}$" for c, base in zip("₀₁₂₃₄₅₆₇₈₉₊₋", "0123456789+-", strict=True)}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # after a row terminator, "[" or "*" would be parsed as its argument
        "]": "{]}",
        "*": "{*}",
        "−": "$-$",
        "±": r"$\pm$",
    }
)


def escape_latex(text: str) -> str:
    r"""Escape special characters, and convert Greek letters and symbols to math mode.

    >>> print(escape_latex("ε-SVR, L₂ & 5%"))
    $\varepsilon$-SVR, L$_{2}$ \& 5\%
    """
    return unicodedata.normalize("NFC", text).translate(_REPLACEMENTS)


def needs_unicode_engine(latex: str) -> bool:
    """Return whether ``latex`` has characters that pdfLaTeX lacks, such as Cyrillic or Chinese."""
    return any(ord(c) > 0x17F and c not in "–—‘’“”…†‡€" for c in latex)  # noqa: RUF001
