"""Compilation of exported tables with pdfLaTeX."""

import shutil
import subprocess

import pytest

requires_pdflatex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="requires pdflatex")


def compile_latex(directory, body):
    """Compile ``body`` in an article, assert that it succeeds, and return the log."""
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (directory / "paper.tex").write_text(f"{preamble}\n{body}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper.tex"]
    return_code = subprocess.run(command, cwd=directory, capture_output=True).returncode
    log = (directory / "paper.log").read_text(errors="replace")
    assert return_code == 0, log
    return log
