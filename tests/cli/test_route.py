"""``streamgauge route``."""

import io
import json
import signal
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import streamgauge as sg
from streamgauge.service.processors.route import RouteProcessor

MARKUP_NAME = "<b>x</b> $y$"
MODEL_OPTIONS = ["--target", "label", "--learner", "sklearn.linear_model.LogisticRegression"]
OPTIONS = ["--concept", "a=a.csv", "--concept", f"{MARKUP_NAME}=b.csv", *MODEL_OPTIONS]
PIPE_COMMAND = [sys.executable, "-m", "streamgauge", "route", "-", *OPTIONS]


@pytest.fixture(autouse=True)
def feed_labels(tmp_path, monkeypatch):
    """Write the input files to the working directory, and return the labels of feed.csv."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)

    def generate_rows(row_count, mean):
        X = pd.DataFrame(rng.normal(mean, 1, (row_count, 4)), columns=[*"pqrs"])
        return X.assign(label=((X.p > mean) == (mean > 0)).astype(int))

    generate_rows(600, 0).to_csv("a.csv", index=False)
    generate_rows(600, 3).iloc[:, ::-1].to_csv("b.csv", index=False)
    segments = [generate_rows(430, 0), generate_rows(370, 3), generate_rows(233, -4)]
    feed = pd.concat(segments, ignore_index=True)
    feed[[*"srqp"]].to_csv("feed.csv", index_label="id")
    feed[:800].to_csv("all.csv", index=False)
    return feed.label


@pytest.fixture
def run_route(cli):
    return lambda feed="feed.csv", *options: cli("route", feed, *OPTIONS, *options)


def parse_csv(text):
    return pd.read_csv(io.StringIO(text))


def slice_feed(start=None, stop=None):
    """Return the header and the rows ``start:stop`` of feed.csv."""
    header, *lines = Path("feed.csv").read_text().splitlines(keepends=True)
    return "".join([header, *lines[start:stop]])


def test_every_row_is_printed_and_the_report_is_written(run_route, feed_labels):
    result = run_route("feed.csv", "--out", "out")
    output = parse_csv(result.out)
    assert (result.status, output.row.tolist()) == (0, [*range(1033)])
    assert output.member[:800].tolist() == ["a"] * 430 + [MARKUP_NAME] * 370
    assert output.prediction.dtype == int
    assert (output.prediction == feed_labels)[:800].mean() > 0.97
    assert (output.verdict == "novel").tolist() == [False] * 800 + [True] * 233
    assert result.err.count("the feed matches no concept") == 1
    assert "From row 800 the feed matches no concept" in result.err
    html = Path("out/report.html").read_text()
    assert "&lt;b&gt;x" in html
    assert "<b>x" not in html
    assert Path("out/timeline.png").stat().st_size > 1000
    assert pd.read_csv("out/novel.csv").iloc[0, :2].tolist() == [800, 1032]


def test_json_lines(run_route):
    records = [json.loads(line) for line in run_route("feed.csv", "--json").out.splitlines()]
    assert [record["row"] for record in records] == [*range(1033)]
    assert records[400]["weights"] == pytest.approx({"a": 0.3, MARKUP_NAME: 0.7}, abs=0.05)
    assert records[900]["columns"]


def test_spreadsheet_formula_in_a_name_is_escaped(cli):
    result = cli("route", "feed.csv", "--concept", "+1+1=a.csv", *MODEL_OPTIONS)
    assert set(parse_csv(result.out).member) == {"'+1+1"}


def test_single_training_file_is_clustered(cli):
    result = cli("route", "all.csv", "--train", "all.csv", *MODEL_OPTIONS, "--method", "pcdd")
    assert parse_csv(result.out).member[::500].tolist() == ["cluster 1", "cluster 2"]


@pytest.mark.parametrize("suffix", ["sg", "joblib"])
def test_fitted_models_are_used_as_they_are(cli, suffix):
    options, models = [], {}
    for name in "ab":
        rows = pd.read_csv(f"{name}.csv")
        X, y = rows[[*"pqrs"]], np.where(rows.q > rows.q.mean(), "high", "low")  # not the label
        if suffix == "sg":
            models[name] = sg.learners.NaiveBayes().fit(X, y)
            sg.save(models[name], f"{name}.sg")
        else:
            selector = make_column_transformer(("passthrough", ["q"]))
            models[name] = make_pipeline(selector, LogisticRegression()).fit(X, y)
            joblib.dump(models[name], f"{name}.joblib")
        options += ["--concept", f"{name}={name}.csv", "--model", f"{name}={name}.{suffix}"]
    if suffix == "joblib":
        assert "--allow-pickle" in cli("route", "feed.csv", *options).err
        options.append("--allow-pickle")
    output, feed = parse_csv(cli("route", "feed.csv", *options).out), pd.read_csv("feed.csv")
    assert output.member[:800].tolist() == ["a"] * 430 + ["b"] * 370
    options += ["--checkpoint", "state", "--output-file", "resumed.csv"]
    assert [cli("route", "feed.csv", *options, *last).status for last in ([], ["--finish"])] == [
        0,
        0,
    ]
    assert pd.read_csv("resumed.csv").equals(output)
    for name, model in models.items():
        is_served = output.member == name
        expected = model.predict(feed[is_served][[*"pqrs"]])
        assert output.prediction[is_served].tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "Pass --target NAME"),
        (["--model", "b=m.sg"], "only one of them has 'a', 'b'"),
        (["--model", "m.sg"], "--model must have the form NAME=FILE"),
        (["--model", "a=m.sg", "--learner", "rls"], "do not apply"),
        (["--model", "a=m.sg"], "not a learner or a pool"),
    ],
)
def test_invalid_model_options_are_refused(cli, options, message):
    sg.save({"not": "a model"}, "m.sg")
    result = cli("route", "feed.csv", "--concept", "a=a.csv", *options)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


@pytest.mark.parametrize("second_feed", ["feed.csv", "rest.csv"])
def test_checkpoint_resumes(run_route, second_feed):
    Path("start.csv").write_text(slice_feed(stop=377))
    Path("rest.csv").write_text(slice_feed(start=377))
    first = run_route("start.csv", "--checkpoint", "state")
    second, third = (run_route(second_feed, "--checkpoint", "state", "--finish") for _ in range(2))
    assert "complete their window: 77. If the feed has ended, run again with --finish" in first.err
    assert "Resuming from row 300" in second.err
    assert first.out + second.out.partition("\n")[2] == run_route().out
    assert parse_csv(third.out).empty
    result = run_route("feed.csv", "--checkpoint", "state", "--window", 50)
    assert result.status == 2
    assert "this run's concepts or settings" in result.err
    assert "repeat the previous run with --finish" in result.err


def test_rows_that_wait_on_an_idle_feed_are_reported(capsys):
    X = np.random.default_rng(0).normal(size=(400, 2))
    pool = sg.pool.FixedPool(sg.learners.RLS()).fit({"a": (X, X[:, 0])})
    processor = RouteProcessor(pool, serves_pending_rows=False)
    assert list(processor.process(X[:77])) == []
    for seconds, note_count in (1, 0), (20, 1), (30, 0):
        assert list(processor.handle_silence(seconds)) == []
        assert capsys.readouterr().err.count("their window: 77.") == note_count
    assert processor.get_metrics().pending_row_count == 77


def test_daily_files_without_a_final_line_break_lose_no_row(run_route):
    output = ""
    for day, (start, stop) in enumerate([(0, 377), (377, 378), (378, 700), (700, None)]):
        Path(f"{day}.csv").write_text(slice_feed(start=start, stop=stop).rstrip())
        result = run_route(f"{day}.csv", "--checkpoint", "state", "--json")
        assert "has no line break" in result.err
        output += result.out
    output += run_route("3.csv", "--checkpoint", "state", "--json", "--finish").out
    assert output == run_route("feed.csv", "--json").out


@pytest.mark.parametrize(("member_count", "column_count"), [(1, 4), (2, 3)])
def test_routing_state_of_another_pool_is_rejected(run_route, member_count, column_count):
    run_route("feed.csv", "--checkpoint", "state")
    X = np.random.default_rng(0).normal(size=(400, column_count))
    concepts = {str(index): (X + index, X[:, 0]) for index in range(member_count)}
    other_pool = sg.pool.FixedPool(sg.learners.RLS()).fit(concepts)
    sg.save(sg.load("state") | {"routing_state": other_pool.progress}, "state")
    result = run_route("feed.csv", "--checkpoint", "state")
    assert (result.status, result.out) == (2, "")
    assert "The checkpoint state is invalid" in result.err


def test_rows_from_a_pipe_are_served_before_it_closes(run_route):
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen(PIPE_COMMAND, text=True, **pipes) as process:
        process.stdin.write(slice_feed())
        process.stdin.flush()
        output = "".join(process.stdout.readline() for _ in range(901))
        process.stdin.close()
        assert output + process.stdout.read() == run_route().out
    assert process.returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGTERM")
def test_sigterm_loses_no_rows(run_route):
    command = [*PIPE_COMMAND, "--checkpoint", "state", "--out", "out"]
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        # The second window is served only after row 250, so all rows have been read by then.
        process.stdin.write(slice_feed(stop=250))
        process.stdin.flush()
        output = "".join(process.stdout.readline() for _ in range(201))
        process.send_signal(signal.SIGTERM)
        assert parse_csv(output + process.stdout.read()).row.tolist() == [*range(200)]
    assert process.returncode == 130
    assert Path("out/report.html").exists()
    Path("rest.csv").write_text(slice_feed(start=250))
    result = run_route("rest.csv", "--checkpoint", "state", "--finish")
    assert result.out.splitlines()[1:] == run_route().out.splitlines()[201:]


@pytest.mark.parametrize(
    ("first_labels", "second_labels"),
    [
        (["007", "010"], ["007", "010"]),
        (["1", "2"], ["1", "other"]),
        (["1", "other"], ["1", "2"]),
        (["true", "false"], ["true", "false"]),
        (["0", "1"], ["0", "1"]),
        (["a", "b"], ["a", "\x1b[2J"]),
        (["+", "-"], ["+", "-"]),
    ],
)
def test_labels_are_printed_verbatim(run_route, first_labels, second_labels):
    for path, labels in (("a.csv", first_labels), ("b.csv", second_labels)):
        rows = pd.read_csv(path)
        rows.assign(label=np.array(labels)[rows.label]).to_csv(path, index=False)
    expected = {*first_labels, *second_labels}
    csv_labels = {line.split(",")[1] for line in run_route().out.splitlines()[1:]}
    assert csv_labels == {label.replace("\x1b", r"\x1b") for label in expected}
    json_lines = run_route("feed.csv", "--json").out.splitlines()
    json_labels = {json.loads(line)["prediction"] for line in json_lines}
    assert json_labels == ({0, 1} if first_labels == ["0", "1"] else expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "missing.csv"),
        (["feed.csv", "--concept", "a.csv"], "NAME=FILE"),
        (["feed.csv", "--concept", "a=b.csv"], "Two concepts are named 'a'"),
        (["feed.csv", "--concept", "c=feed.csv"], "label"),
        (["feed.csv", "--train", "all.csv"], "either"),
        (["feed.csv", "--window", 400], "800"),
        (["feed.csv", "--task", "regression"], "classification"),
        (["feed.csv", "--checkpoint", "a.csv"], "Cannot load"),
    ],
)
def test_invalid_input_exits_with_a_message(run_route, arguments, message):
    result = run_route(*arguments)
    assert (result.status, result.out) == (2, "")
    assert message in result.err.splitlines()[-1]
