"""Table exports escape their text."""

import csv
import io

from streamgauge.report.render.latex_table import render_latex
from streamgauge.report.render.tables import ReportTable, render_csv, render_markdown

TABLE = ReportTable("t", "Scores", ["name", "value"], [["=1+1", -0.5], ["a_b & 50% | <b>", 1 / 3]])


def test_csv_escapes_formulas_and_keeps_full_precision():
    rows = list(csv.reader(io.StringIO(render_csv(TABLE))))
    assert rows[1:] == [["'=1+1", "-0.5"], ["a_b & 50% | <b>", repr(1 / 3)]]


def test_csv_escapes_control_characters_but_not_unicode():
    table = ReportTable("names", "Names", ["Name"], [["\x1b[2J"], ["模型"]])
    assert render_csv(table).split() == ["Name", r"\x1b[2J", "模型"]


def test_markdown_escapes_markup():
    assert r"| a\_b \& 50% \| \<b\> | 0.3333 |" in render_markdown(TABLE)


def test_latex_escapes_special_characters():
    assert r"a\_b \& 50\% \textbar{} \textless{}b\textgreater{} & 0.3333" in render_latex(TABLE)


def test_latex_comment_states_when_unicode_engine_is_required():
    table = ReportTable("names", "Names", ["Name"], [["模型"]])
    assert "XeLaTeX" in render_latex(table).splitlines()[0]
    assert "XeLaTeX" not in render_latex(TABLE)
