"""Terminal output escapes its text and splits wide tables."""

from streamgauge.report.render.tables import ReportTable
from streamgauge.report.render.terminal import print_blocks


def test_markup_and_control_characters_are_not_interpreted(capsys):
    print_blocks([ReportTable("t", "Scores", ["name", "[red]"], [["a", 1]]), "\x1b[2J"])
    output = capsys.readouterr().out
    assert "[red]" in output
    assert "\x1b" not in output


def test_each_part_of_wide_table_repeats_both_key_columns(capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "30")
    header = ["Model", "Against", "First statistic", "Second statistic"]
    print_blocks([ReportTable("t", "Pairs", header, [["forest", "linear", 111, 222]])])
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if "forest" in line]
    assert rows == [["forest", "linear", "111"], ["forest", "linear", "222"]]
