"""The report page of a ranking, and its tables."""

import re

import numpy as np
import pytest

import streamgauge as sg
from streamgauge.report.pages.ranking import (
    build_pairs_table,
    build_ranks_table,
    build_scores_table,
    describe_method,
)
from streamgauge.report.render.latex_table import render_latex
from tests.report.latex import compile_latex, requires_pdflatex


def test_notebook_representation_is_html_fragment():
    html = sg.rank([[1, 2], [1, 3]], "lower", posthoc="bayes")._repr_html_()
    assert "<html" not in html
    assert all(text in html for text in ("Too few datasets", "<img", "P(better)"))


@pytest.mark.parametrize(
    ("options", "effect_name", "effect", "procedure"),
    [
        ({}, "Hodges-Lehmann ratio", 0.25, "Holm's adjustment"),
        ({"scale": "difference"}, "Hodges-Lehmann difference", -6, "Holm's adjustment"),
        ({"posthoc": "sign"}, "median ratio", 0.25, "exact sign test"),
        ({"posthoc": "wilcoxon-shaffer"}, "Hodges-Lehmann ratio", 0.25, "Shaffer's adjustment"),
        ({"posthoc": "nemenyi"}, "Hodges-Lehmann ratio", 0.25, "The test accounts for"),
    ],
)
def test_report_names_the_estimator_and_procedure(options, effect_name, effect, procedure):
    verdict = sg.rank({"a": [2] * 8, "b": [8] * 8}, "lower", **options)
    table = build_pairs_table(verdict)
    row = dict(zip(table.header, table.rows[0], strict=True))
    assert effect_name in table.caption
    assert row[effect_name.split()[-1].capitalize()] == pytest.approx(effect)
    assert (row["Model"], row["Adjusted p"], row["Significant"]) == ("a", verdict.pairs[0].p, "yes")
    assert procedure in " ".join(describe_method(verdict))


@requires_pdflatex
def test_latex_tables_with_greek_names_compile_and_fit_the_page(tmp_path):
    greek = "".join(chr(c) for c in [*range(0x391, 0x3AA), *range(0x3B1, 0x3CA)] if c != 0x3A2)
    names = ["ε-SVR", "ℓ₁ ≤ ∞", f"{greek[:24]} {greek[24:]}", *(f"OLR-WA {j}" for j in range(6))]
    names += [f"river.tree.HoeffdingAdaptiveTreeRegressor:grace_period={j}" for j in range(2)]
    scores = np.random.default_rng(0).lognormal(-6, 3, (11, 90))
    verdict = sg.rank(dict(zip(names, scores, strict=True)), "lower", posthoc="bayes")
    builders = (build_scores_table, build_pairs_table, build_ranks_table)
    latex = "".join(render_latex(build_table(verdict)) for build_table in builders)
    assert not re.search("Overfull|too large", compile_latex(tmp_path, latex))
    assert latex.count("row 90 &") > 1
