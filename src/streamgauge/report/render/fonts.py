"""Fallback fonts for characters that matplotlib's default font lacks, such as Chinese ones."""

from functools import cache

lazy from matplotlib.font_manager import fontManager, get_font

DEFAULT_FAMILY = "DejaVu Sans"


def find_fonts(text: str) -> tuple[list[str], bool]:
    """Return the installed font families that ``text`` needs, and whether they cover all of it."""
    families = [DEFAULT_FAMILY]
    missing = {ord(char) for char in text if not char.isascii() and char.isprintable()}
    if missing:
        missing -= _load_code_points(DEFAULT_FAMILY)
    # The "Last Resort" font maps every code point to a placeholder glyph.
    installed = {font.name for font in fontManager.ttflist if "Last Resort" not in font.name}
    for family in sorted(installed, key=lambda name: ("Sans" not in name, name)):
        if not missing:
            break
        if covered := missing & _load_code_points(family):
            families.append(family)
            missing -= covered
    return families, not missing


@cache
def _load_code_points(family: str) -> frozenset[int]:
    """Return the code points for which the regular face of ``family`` has glyphs."""
    faces = (font for font in fontManager.ttflist if font.name == family)
    path = min(faces, key=lambda font: (font.style != "normal", font.weight != 400)).fname
    try:
        return frozenset(get_font(path).get_charmap())
    except OSError, RuntimeError, ValueError:  # removed or corrupted since matplotlib cached it
        return frozenset()
