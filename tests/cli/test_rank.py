"""The rank command."""

import csv
import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

from tests.report.latex import compile_latex, requires_pdflatex

MODEL_NAMES = ["<b>x</b>", "a_b & 50%", "$x$", "[red]", "=1+1"]


@pytest.fixture
def scores_path(tmp_path):
    path = tmp_path / "scores.csv"
    rows = [[f"d{i}", *(i + np.arange(1.5, 6))] for i in range(10)]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["dataset", *MODEL_NAMES], *rows])
    return path


def test_json_has_documented_keys(cli, scores_path):
    result = json.loads(cli("rank", scores_path, "--better", "lower", "--json").out)
    assert (result["datasets"], [*result["mean_ranks"]]) == (10, MODEL_NAMES)
    assert {"chi2", "f", "p"} <= result["friedman"].keys()
    assert {"better", "worse", "p", "significant"} <= result["pairs"][0].keys()
    assert (result["nemenyi_cd"], result["notes"]) == (pytest.approx(1.929, abs=1e-3), [])


def test_better_option_is_required(cli, scores_path):
    result = cli("rank", scores_path)
    assert (result.status, result.out) == (2, "")
    assert "--better" in result.err


@pytest.mark.parametrize(
    ("text", "expected_models"),
    [
        ("a,b\n0.1,0.2\n0.3,0.5\n", ["a", "b"]),
        (",a,b\n0,0.1,0.2\n1,0.3,0.5\n", ["a", "b"]),
        (",a,b\nx,0.1,inf\ny,0.3,0.5\n", ["a", "b"]),
        ("dataset,0.1,0.01\nx,0.1,0.2\ny,0.3,0.5\n", ["0.1", "0.01"]),
        ("dataset,model,mse\n1,0.1,1\n1,0.3,2\n2,0.1,1\n2,0.3,2\n", ["0.1", "0.3"]),
    ],
)
def test_common_csv_layouts_are_parsed(cli, tmp_path, text, expected_models):
    (path := tmp_path / "scores.csv").write_text(text)
    result = cli("rank", path, "--better", "lower", "--json", "--header")
    assert [*json.loads(result.out)["mean_ranks"]] == expected_models


@pytest.mark.parametrize(
    ("options", "expected"), [([], b"=1+1 is the best model."), (["--json"], b'"may_be_best"')]
)
def test_ranking_standard_input_imports_no_slow_library(scores_path, options, expected):
    command = [sys.executable, "-X", "importtime", "-m", "streamgauge", "rank", "-", *options]
    process = subprocess.run(
        [*command, "--better=higher"], input=scores_path.read_bytes(), capture_output=True
    )
    assert expected in process.stdout
    assert re.search(rb"\| +numpy\n", process.stderr)
    assert not re.search(rb"\| +(jinja2|matplotlib|numba|pandas|scipy\.stats)\n", process.stderr)


def test_model_names_are_escaped_in_all_outputs(cli, scores_path, tmp_path):
    output_directory = tmp_path / "out"
    stdout = cli("rank", scores_path, "--better", "lower", "--out", output_directory).out
    assert all(name in stdout for name in MODEL_NAMES)
    html = (output_directory / "report.html").read_text()
    assert "<b>" not in html
    assert "&lt;b&gt;x&lt;/b&gt;" in html
    assert re.findall("<h2>(.*)</h2>", html) == ["Verdict", "Figures", "Scores", "Method"]
    assert not re.search(r'(src|href)="(?!data:)|<script', html)
    assert "'=1+1" in (output_directory / "scores.csv").read_text()
    assert r"a\_b \& 50\%" in (output_directory / "pairs.tex").read_text()
    for name in ("critical-difference", "pairwise-matrix", "rank-intervals"):
        svg = (output_directory / f"{name}.svg").read_text()
        assert "<!-- $x$ -->" in svg
        assert "Oblique" not in svg  # the font of mathtext
        assert (output_directory / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert (output_directory / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    round_trip = cli("rank", output_directory / "scores.csv", "--better", "lower", "--json")
    assert [*json.loads(round_trip.out)["mean_ranks"].values()] == [1, 2, 3, 4, 5]


@requires_pdflatex
def test_exported_latex_tables_compile(cli, scores_path, tmp_path):
    cli("rank", scores_path, "--better", "lower", "--out", tmp_path / "out")
    tables = [path.read_text() for path in (tmp_path / "out").glob("*.tex")]
    assert len(tables) == 4
    compile_latex(tmp_path, "".join(tables))


def test_characters_outside_stdout_encoding_are_escaped(tmp_path):
    (path := tmp_path / "scores.csv").write_bytes("data,ε-SVR,b\nx,1,2\ny,1,3\n".encode())
    command = [sys.executable, "-m", "streamgauge", "rank", path, "--better=lower"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert rb"\u03b5-SVR" in subprocess.check_output(command, env=environment)
    result = json.loads(subprocess.check_output([*command, "--json"], env=environment))
    assert "ε-SVR" in result["mean_ranks"]


def test_concatenated_tables_are_rejected_only_if_datasets_repeat(cli, tmp_path):
    first_table = "dataset,a,b\nx,0.5,0.6\ny,0.7,0.8\n"
    (path := tmp_path / "scores.csv").write_text(first_table + "\ndataset,a,b\nx,50,40\ny,70,60\n")
    result = cli("rank", path, "--better=lower")
    assert "second table of the same datasets starts at line 5" in result.err
    path.write_text(first_table + "dataset,a,b\nz,0.5,0.6\nmean,0.1,0.2\n")
    result = cli("rank", path, "--better=lower", "--keep=mean", "--json")
    assert json.loads(result.out)["datasets"] == 4


def test_repeats_are_printed_as_mean_and_sample_standard_deviation(cli, tmp_path):
    (path := tmp_path / "runs.csv").write_text(
        "dataset,seed,a,b\nx,0,1,5\nx,1,3,5\ny,0,2,7\ny,1,2,8\n"
    )
    lines = cli("rank", path, "--better=lower", "--decimals=1").out.splitlines()
    rows = [" ".join(line.split()) for line in lines]
    assert {"x 2.0 ± 1.4 5.0 ± 0.0", "y 2.0 ± 0.0 7.5 ± 0.7", "Mean rank 1.00 2.00"} <= {*rows}
    assert "from 0 to 15" in cli("rank", path, "--better=lower", "--decimals=-1").err


@pytest.mark.parametrize(
    "text",
    [
        "dataset;a;b\nx;0,5;0,7\ny;OOM;0,9\nz;0,25;1,5\n",
        "dataset,a,b,Avg. rank\nx,5%,7%,1.5\ny,timeout,9%,1.5\nz,2.5%,15%,1.5\n",
        "dataset,a,b\nx,0.5 ± 0.1,0.7 ± 0.1\ny,OOM,0.9 ± 0.1\nz,0.2 ± 0.1,1.5 ± 0.1\n",
        "Problem,a,b\n20news,12 ms,70 ms\niris,failed,90 ms\n3sources,25 ms,150 ms\n",
    ],
)
def test_failed_runs_are_read_in_any_number_notation(cli, tmp_path, text):
    (path := tmp_path / "scores.csv").write_text(text, encoding="utf-8")
    result = json.loads(cli("rank", path, "--better=lower", "--json").out)
    assert result["mean_ranks"] == pytest.approx({"a": 4 / 3, "b": 5 / 3})


def test_scores_file_of_compare_with_failed_runs_gives_same_mean_ranks(cli, tmp_path):
    generator = np.random.default_rng(0)
    for name in "xyz":
        rows = generator.normal(size=(60, 2))
        np.savetxt(tmp_path / f"{name}.csv", rows, delimiter=",", header="a,y", comments="")
    learners = ["mean", "sklearn.linear_model.SGDRegressor:alpha=-1"]
    arguments = [*tmp_path.glob("*.csv"), "--target=y", *(f"--learner={x}" for x in learners)]
    cli("compare", *arguments, "--out", tmp_path / "out")
    path = tmp_path / "out" / "scores.csv"
    assert "failed" in path.read_text()
    result = json.loads(cli("rank", path, "--better=lower", "--json").out)
    assert result["mean_ranks"] == dict(zip(learners, [1, 2], strict=True))
