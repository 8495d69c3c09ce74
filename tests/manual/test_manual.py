"""The manual's examples run and print what it shows. So do the examples of each release."""

import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RELEASED_SCRIPTS = sorted(Path(__file__).parent.glob("release_*/*.txt"))
# A Python block, and the text block with its output if one follows directly.
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S)
OUTPUT_SEPARATOR = "\f"


def get_file_name(path):
    return path.name


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.fixture
def run_script(tmp_path, monkeypatch, capsys):
    """Run source code as ``__main__`` in an empty directory, and return its standard output."""

    def run(source):
        script = tmp_path / "script.py"
        script.write_text(source)
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [str(script)])
        runpy.run_path(str(script), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=get_file_name
)
def test_examples_print_the_documented_output(page, run_script):
    sources, expected = zip(*EXAMPLE.findall(page.read_text()), strict=True)
    output = run_script(f"\nprint(end={OUTPUT_SEPARATOR!r})\n".join(sources))
    assert output.split(OUTPUT_SEPARATOR) == list(expected)


@pytest.mark.parametrize("script", RELEASED_SCRIPTS, ids=get_file_name)
def test_released_examples_run_unchanged(script, run_script):
    source = script.read_text()
    assert bool(run_script(source)) == ("print(" in source)


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=get_file_name)
def test_example_script_prints_results(example, run_script):
    assert run_script(example.read_text())


@pytest.mark.parametrize("page", PAGES, ids=get_file_name)
def test_relative_links_exist(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists()
        assert not anchor or anchor in list_anchors(target)
