"""Figures use fallback fonts, or state that no installed font has a character."""

import pytest

from streamgauge.report.render import fonts
from streamgauge.report.render.style import ReportFigure

TEXT = "模型"


@pytest.mark.parametrize("fallback_families", [[], ["STIXGeneral"]])
def test_missing_glyphs_are_reported_only_without_fallback_font(monkeypatch, fallback_families):
    code_points = dict.fromkeys(fallback_families, frozenset(map(ord, TEXT)))
    monkeypatch.setattr(fonts, "_load_code_points", lambda family: code_points.get(family, set()))
    has_fallback = bool(fallback_families)
    assert fonts.find_fonts(TEXT) == (["DejaVu Sans", *fallback_families], has_fallback)
    figure = ReportFigure("name", "Caption", lambda figure: figure.text(0.5, 0.5, TEXT))
    assert (b"no installed font" in figure.render("svg")[0]) != has_fallback
