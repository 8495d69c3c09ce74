"""The division of wide tables into LaTeX floats."""

import re

from streamgauge.report.render.journal_table import build_journal_table
from streamgauge.report.render.latex_table import render_latex


def test_wide_score_table_is_split_into_floats_of_similar_width():
    scores = {dataset: dict.fromkeys("ABCDE", 0.54321) for dataset in ("breast_cancer", "wine")}
    latex = render_latex(build_journal_table(scores, "higher", deviations=scores))
    assert re.findall(r"\\begin\{tabular\}\{(\w+)\}", latex) == ["lrrr", "lrr"]
