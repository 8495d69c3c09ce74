"""Score tables with standard deviations, fixed decimals, bold best scores and mean ranks."""

import csv
import io
import math

import numpy as np
import pytest

from streamgauge.escaping import wrap_text
from streamgauge.report.render.journal_table import build_journal_table
from streamgauge.report.render.latex_table import render_latex
from streamgauge.report.render.page import Page, Section
from streamgauge.report.render.tables import format_table_cell, render_markdown
from streamgauge.report.render.terminal import print_blocks
from tests.report.latex import compile_latex, requires_pdflatex

SCORES = {"x": {"a": 2 / 3, "b": 0.5}, "y": {"a": 0.9, "b": "failed"}, "z": {"a": -0.2, "b": 0.3}}
DEVIATIONS = {"x": {"a": 1 / 30, "b": math.nan}, "y": {"a": 0.0}}
TABLE = build_journal_table(SCORES, "higher", deviations=DEVIATIONS, decimals=2)
LONG_NAMES = [f"river.tree.HoeffdingAdaptiveTreeRegressor:grace_period={j}" for j in range(7)]


def test_markdown_has_deviations_bold_best_scores_and_mean_ranks():
    assert render_markdown(TABLE).splitlines()[2:] == [
        "| x | **0.67 ± 0.03** | 0.50 |",
        "| y | **0.90 ± 0.00** | failed |",
        "| z | -0.20 | **0.30** |",
        "| Mean rank | **1.33** | 1.67 |",
    ]
    assert TABLE.caption == "Scores (mean ± sd over runs); higher is better"


def test_latex_has_label_minus_sign_and_rule_above_mean_ranks():
    latex = render_latex(TABLE)
    assert r"\label{tab:scores}" in latex
    assert r"x & \textbf{\boldmath 0.67 $\pm$ 0.03} & 0.50 \\" in latex
    assert "z & $-$0.20" in latex
    assert "\\midrule\nMean rank & \\textbf{1.33}" in latex


def test_csv_files_have_full_precision_and_no_footer(tmp_path):
    html = Page("Title", [Section("Scores", [TABLE])]).write(tmp_path).read_text()
    assert "<strong>0.67 ± 0.03</strong>" in html
    means, deviations = (
        list(csv.reader(io.StringIO((tmp_path / name).read_text())))[1:]
        for name in ("scores.csv", "scores-sd.csv")
    )
    assert means == [["x", repr(2 / 3), "0.5"], ["y", "0.9", "failed"], ["z", "-0.2", "0.3"]]
    assert deviations[0] == ["x", repr(1 / 30), ""]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([[0.5, 2 / 3], [1.0, 1.0], [0.25, 0.1]], "0.5000 0.6667 1.0000 1.0000 0.2500 0.1000"),
        ([[0.81, 0.8], [0.7, 0.75]], "0.81 0.80 0.70 0.75"),
        ([[12345.6, 20000], [0.001, 1 / 300]], "12,346 20,000 0.001000 0.003333"),
        ([[1e-9, 1 / 3, 0.5, 1e20, math.inf]], "1.00e-09 0.3333 0.5000 1.00e+20 inf"),
        ([[0, 0], [math.inf, math.inf]], "0 0 inf inf"),
    ],
)
def test_default_precision_follows_magnitude(rows, expected):
    scores = {f"d{i}": dict(zip("abcde", row, strict=False)) for i, row in enumerate(rows)}
    body = build_journal_table(scores, "lower").rows[: len(rows)]
    assert " ".join(format_table_cell(cell) for row in body for cell in row[1:]) == expected


@requires_pdflatex
def test_seven_long_names_fit_the_page_with_unique_labels(tmp_path):
    values = np.random.default_rng(0).lognormal(0, 8, (12, 7))
    scores = {f"d{i}": dict(zip(LONG_NAMES, row, strict=True)) for i, row in enumerate(values)}
    latex = render_latex(build_journal_table(scores, "lower", deviations=scores))
    assert "Overfull" not in compile_latex(tmp_path, latex)
    labels = [line for line in latex.splitlines() if line.startswith(r"\label")]
    assert len(set(labels)) == latex.count(r"\begin{table}") > 1


def test_words_are_never_split(capsys, monkeypatch):
    assert wrap_text("weighted k-NN", 11) == ["weighted", "k-NN"]
    assert wrap_text("随机森林", 2) == ["随机", "森林"]
    for name, value in {"TTY_COMPATIBLE": "1", "TERM": "xterm", "COLUMNS": "50"}.items():
        monkeypatch.setenv(name, value)
    table = build_journal_table({"x": dict.fromkeys(LONG_NAMES, 1.0)}, "lower")
    print_blocks([table])
    html = Page("Title", [Section("Scores", [table])])._repr_html_()
    for text in (capsys.readouterr().out, html, render_latex(table)):
        assert text.count("HoeffdingAdaptiveTreeRegressor") == 7
    print_blocks(["HoeffdingAdaptiveTreeRegressor " * 2])
    assert capsys.readouterr().out.split("\n")[1].strip() == "HoeffdingAdaptiveTreeRegressor"
