"""File names that are not UTF-8."""

import os

import pytest

from tests.data.large_tables import make_frame


@pytest.mark.parametrize("command", ["compare", "drift"])
def test_latin_1_names_work_with_an_output_directory(tmp_path, cli, command):
    paths = [tmp_path / name / os.fsdecode(b"caf\xe9.csv") for name in ("a", "b")]
    for path, row_count in zip(paths, (600, 700), strict=True):
        path.parent.mkdir()
        make_frame(row_count)[["x", "y"]].to_csv(path, index=False)
    options = ["--learner=rls"] if command == "compare" else []
    run = cli(command, *paths, *options, "--out", tmp_path / "out")
    assert run.status in (0, 1), run.err
    assert "</html>" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
