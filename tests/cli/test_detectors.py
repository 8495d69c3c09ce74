"""``streamgauge detectors``."""

import json

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def stream_path(tmp_path):
    x = np.random.default_rng(1).normal(size=2000)
    label = np.where((x > 0) == (np.arange(2000) < 1200), "up", "down")
    pd.DataFrame({"x": x, "label": label}).to_csv(tmp_path / "stream.csv", index=False)
    return tmp_path / "stream.csv"


def test_generated_suite_ranks_the_built_in_detectors(cli):
    result = json.loads(cli("detectors", "--rows", 2000, "--tolerance", 200, "--json").out)
    assert set(result["verdict"]["mean_ranks"]) == {"adwin", "page-hinkley", "ddm"}
    assert result["totals"]["adwin"]["f1"] > result["totals"]["timer"]["f1"]
    accuracies = result["learner"]["totals"]
    assert accuracies["adwin"] > accuracies["never reset"]


def test_file_study_writes_a_report_with_escaped_names(cli, stream_path, tmp_path):
    options = ["--detector", "<b>$x$=river.drift.ADWIN:delta=0.01", "--detector", "ddm"]
    result = cli("detectors", stream_path, "--changes", 1200, *options, "--out", tmp_path / "out")
    assert "never reset" in result.out
    totals = pd.read_csv(tmp_path / "out" / "detectors.csv", index_col=0)
    assert totals.loc["<b>$x$", ["Detected", "False alarms"]].tolist() == [1, 0]
    assert (tmp_path / "out" / "alarms.svg").exists()
    assert "<b>" not in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_changes_for_one_file_override_the_common_ones(cli, stream_path):
    other_path = stream_path.copy(stream_path.with_name("other.csv"))
    options = ["--changes", "none", "--changes", "other=100", "--changes", "other=1100-1300"]
    result = json.loads(cli("detectors", stream_path, other_path, *options, "--json").out)
    assert result["changes"] == {"stream": [], "other": [[100, 100], [1100, 1300]]}
    assert result["results"]["stream"]["adwin"]["false_alarms"] == 1
    assert result["results"]["other"]["adwin"]["miss_rate"] == 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--changes none"),
        (["--changes", "1,000"], "thousands separators"),
        (["--changes", "2000"], "less than the row count"),
        (["--changes", "strem=5"], "Did you mean 'stream'"),
        (["--changes", "5", "--rows", "500"], "--rows applies"),
        (["--changes", "5", "--detector", "adwn"], "Did you mean 'adwin'"),
        (["--changes", "5", "--detector", "ddm", "--detector", "ddm"], "given twice"),
        (["--changes", "5", "--detector", "pathlib.Path"], "not a drift detector"),
        (["--changes", "5", "--detector", "streamgauge.drift.Monitor"], "cannot reset"),
        (["--changes", "5", "--metric", "speed"], "no metric 'speed'"),
    ],
)
def test_invalid_options_are_refused(cli, stream_path, options, message):
    result = cli("detectors", stream_path, *options)
    assert result.status == 2
    assert message in result.err
