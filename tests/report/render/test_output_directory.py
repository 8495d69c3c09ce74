"""An output directory replaces and removes only unmodified files that it wrote."""

import pytest

from streamgauge import InputError
from streamgauge.report.render.output_directory import OutputDirectory


def test_unmodified_file_is_replaced(tmp_path):
    OutputDirectory(tmp_path).write("report.html", "first")
    assert OutputDirectory(tmp_path).write("report.html", "second") == tmp_path / "report.html"
    assert (tmp_path / "report.html").read_text() == "second"


@pytest.mark.parametrize("was_generated", [False, True])
def test_file_created_or_modified_by_user_is_preserved(tmp_path, was_generated):
    if was_generated:
        OutputDirectory(tmp_path).write("report.html", "first")
    (tmp_path / "report.html").write_text("user content")
    for content in ("second", "third"):
        assert OutputDirectory(tmp_path).write("report.html", content).name == "report-2.html"
    assert (tmp_path / "report.html").read_text() == "user content"


def test_dangling_symlink_is_preserved(tmp_path):
    (tmp_path / "report.html").symlink_to(tmp_path / "missing.html")
    assert OutputDirectory(tmp_path).write("report.html", "first").name == "report-2.html"


def test_path_of_regular_file_is_rejected(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(InputError, match="is a file"):
        OutputDirectory(tmp_path / "out")


def test_remove_stale_removes_only_unmodified_files_of_same_kind(tmp_path):
    earlier = OutputDirectory(tmp_path, "compare")
    for name in ("rewritten.csv", "stale.csv", "modified.csv", "other-kind.csv"):
        earlier.write(name, "first")
    (tmp_path / "modified.csv").write_text("user content")
    (tmp_path / "copy.csv").write_text("first")
    OutputDirectory(tmp_path).write("other-kind.csv", "first")
    later = OutputDirectory(tmp_path, "compare")
    later.write("rewritten.csv", "first")
    later.remove_stale()
    remaining = {path.stem for path in tmp_path.glob("*.csv")}
    assert remaining == {"rewritten", "modified", "copy", "other-kind"}
