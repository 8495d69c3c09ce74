import json

import numpy as np
import pandas as pd
import pytest

import streamgauge as sg
from tests.performance.logs import generate_log
from tests.service.feeds import parse_lines
from tests.service.kafka.cluster import MockCluster

COLUMNS = "--target", "y", "--prediction", "predicted"


def create_frame(metric, row_count, start=0, **parameters):
    log = generate_log(metric, row_count, **parameters)
    frame = pd.DataFrame(log.X.round(4), columns=["a", "b", "c"])
    frame.insert(0, "id", np.arange(start, start + row_count) + 2**60)
    if log.probabilities is None:
        return frame.assign(predicted=log.predictions.round(4), y=log.y.round(4))
    names = np.array(["no", "yes"])
    scores = log.probabilities.round(4)
    return frame.assign(
        predicted=names[log.predictions], y=names[log.y], p_yes=scores[:, 1], p_no=scores[:, 0]
    )


def write_frame(path, frame):
    if path.suffix == ".jsonl":
        frame.to_json(path, orient="records", lines=True)
    elif path.suffix == ".parquet":
        frame.to_parquet(path)
    else:
        frame.to_csv(path, index=False)
    return path


@pytest.fixture
def run(cli, tmp_path):
    def run_command(feed, *options, metric="mae", suffix=".csv"):
        reference = write_frame(tmp_path / "reference.csv", create_frame(metric, 1500, seed=100))
        if isinstance(feed, pd.DataFrame):
            feed = write_frame(tmp_path / f"feed{suffix}", feed)
        return cli("performance", reference, feed, *COLUMNS, "--key", "id", *options)

    return run_command


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_shuffled_labels_give_the_results_of_the_library(run, tmp_path, suffix):
    reference, feed = create_frame("accuracy", 1500, seed=100), create_frame("accuracy", 1700)
    labels = feed[["y", "id"]][:1300].sample(frac=0.8, random_state=0)
    options = "--labels", write_frame(tmp_path / f"labels{suffix}", labels), "--json"
    options += "--probability", "p_yes", "--probability", "p_no"
    result = run(feed.drop(columns="y"), *options, metric="accuracy", suffix=suffix)
    *windows, summary = parse_lines(result.out)

    features, scores = ["a", "b", "c"], ["p_yes", "p_no"]
    estimator = sg.PerformanceEstimator()
    estimator.fit(reference[features], reference.y, reference.predicted, reference[scores])
    estimator.update_many(
        feed[features], feed.predicted, feed[scores], y=labels.y.reindex(feed.index)
    )
    assert estimator.estimate().to_dict().items() <= summary.items()
    assert [window["realised"] for window in windows] == [w.realised for w in estimator.history]
    assert (result.status, summary["total_label_count"]) == (0, len(labels))


def test_without_labels_the_output_states_what_cannot_be_seen(run):
    result = run(create_frame("mae", 1000).drop(columns="y"), "--fail-on-degradation")
    assert result.status == 0
    assert result.out.startswith("Rows 0 to 499: mae 0.3")
    assert "P(y|x) cannot be seen" in result.out
    assert "degradation cannot be ruled out" in result.out
    assert "The metric is mae" in result.err


def test_a_growing_labels_file_is_joined_to_the_rows_of_earlier_runs(run, tmp_path):
    feed, labels = create_frame("mae", 2000, noise=2), tmp_path / "labels.csv"
    options = "--labels", labels, "--checkpoint", tmp_path / "state.sg", "--fail-on-degradation"
    labels.write_text("id,y\n")
    assert run(feed[:1200].drop(columns="y"), *options).status == 0

    text = feed[["id", "y"]].to_csv(index=False)
    labels.write_text(text[: text.index("\n", len(text) // 2) - 2])
    result = run(feed.drop(columns="y"), *options, "--json")
    assert result.status == 1
    assert [r["kind"] for r in parse_lines(result.out) if r["type"] == "event"] == ["degradation"]
    assert "has no line break" in result.err

    labels.write_text(text)
    result = run(feed.drop(columns="y"), *options, "--json")
    summary = parse_lines(result.out)[-1]
    assert (result.status, summary["event_count"], summary["total_label_count"]) == (1, 0, 2000)
    assert summary["value"] == pytest.approx((feed.y - feed.predicted)[-500:].abs().mean())
    assert "does not match this run's options" in run(feed, *options, "--margin", "1").err


def test_the_target_of_the_feed_may_differ_in_case(run):
    result = run(create_frame("mae", 100).rename(columns={"y": "Y"}), "--json")
    assert parse_lines(result.out)[-1]["total_label_count"] == 100


def test_finish_reads_a_last_label_without_a_line_break(run, tmp_path):
    feed, labels = create_frame("mae", 100), tmp_path / "labels.csv"
    labels.write_text(feed[["id", "y"]].to_csv(index=False).rstrip())
    arguments = feed.drop(columns="y"), "--labels", labels, "--checkpoint", tmp_path / "state.sg"
    for options, expected in ((), 99), (("--finish",), 100):
        summary = parse_lines(run(*arguments, "--json", *options).out)[-1]
        assert summary["total_label_count"] == expected


def test_restarts_give_the_windows_and_events_of_one_run(run, tmp_path):
    feed = create_frame("mae", 6000, noise=np.repeat([1, 0.5, 2], 2000))
    labels = write_frame(tmp_path / "labels.csv", feed[["id", "y"]][:5200])

    def list_records(row_count, *options):
        result = run(feed[:row_count].drop(columns="y"), "--labels", labels, "--json", *options)
        return [record for record in parse_lines(result.out) if record["type"] != "summary"]

    expected, options = list_records(6000), ("--checkpoint", tmp_path / "state.sg")
    assert [r for count in (1234, 4060, 6000) for r in list_records(count, *options)] == expected
    assert [record["onset"] for record in expected if record["type"] == "event"] == [4000]


def test_labels_in_a_growing_feed_and_the_joint_report(run, tmp_path):
    parts = create_frame("mae", 1000), create_frame("mae", 2000, 1000, seed=1, shift=(0, 1.5, 3))
    feed = pd.concat(parts, ignore_index=True)
    feed.loc[2500:, "y"], feed.loc[7, "predicted"] = np.nan, np.nan
    run(feed[:1500], "--checkpoint", tmp_path / "state.sg")
    result = run(feed, "--checkpoint", tmp_path / "state.sg", "--out", tmp_path / "out")
    assert "Performance is degraded: 1 degradation event in 2,999 rows" in result.out
    assert pd.read_csv(tmp_path / "out" / "effects.csv")["Column"][:2].tolist() == ["b", "c"]
    windows = pd.read_csv(tmp_path / "out" / "windows.csv")
    assert windows.label_count.tolist() == [500, 500, 500, 500, 499]
    assert "Drifted columns" in (tmp_path / "out" / "report.html").read_text()


def test_a_kafka_feed_with_an_output_topic(run):
    feed, cluster = create_frame("mae", 1000, noise=3), MockCluster()
    try:
        url, output_url = cluster.create_topic("predictions"), cluster.create_topic("results")
        cluster.produce("predictions", feed.to_dict("records"))
        result = run(url, "--stop-at-end", "--output-topic", output_url, "--json")
        messages = [json.loads(message.value()) for message in cluster.read_messages("results")]
    finally:
        cluster.close()
    assert messages == parse_lines(result.out)
    assert [record["type"] for record in messages] == ["event", "window", "window", "summary"]


def test_labels_that_match_no_row_are_reported(run, tmp_path):
    feed = create_frame("mae", 100)
    labels = write_frame(tmp_path / "labels.csv", feed.assign(id=range(100)))
    assert "None of the 100 labels matches" in run(feed.drop(columns="y"), "--labels", labels).err


def create_log(row_count):
    """Return a log with times and a late category, whose error doubles at row 2,500."""
    frame = create_frame("mae", 4000, noise=np.repeat([1, 2], [2500, 1500]))[:row_count]
    times = pd.date_range("2026-03-01", periods=row_count, freq="min")
    return frame.assign(at=times, plan=np.where(frame.index < 1500, "basic", "plus"))


def test_a_log_and_its_labels_need_no_reference_file(cli, tmp_path):
    log = create_log(4000)
    labels = write_frame(tmp_path / "labels.csv", log[["id", "y"]].sample(frac=1, random_state=0))
    path = write_frame(tmp_path / "log.csv", log.drop(columns="y"))
    result = cli("performance", path, *COLUMNS, "--key", "id", "--labels", labels, "--json")
    records = parse_lines(result.out)
    (event,) = (record for record in records if record["type"] == "event")
    assert (event["onset"], event["onset_window_time"]) == (1500, "2026-03-02T17:40:00")
    assert records[0]["start_time"] == "2026-03-01T16:40:00"
    assert records[-1]["total_row_count"] == 3000
    assert event["reference"] == pytest.approx((log.y - log.predicted)[:1000].abs().mean())


def test_labels_that_match_no_row_of_the_reference_are_rejected(cli, tmp_path):
    labels = write_frame(tmp_path / "labels.csv", create_log(200).assign(id=range(200)))
    path = write_frame(tmp_path / "log.csv", create_log(200).drop(columns="y"))
    result = cli("performance", path, *COLUMNS, "--key", "id", "--labels", labels)
    assert result.status == 2
    assert "--labels has keys such as '0'" in result.err


def test_a_growing_log_resumes_after_its_reference(cli, tmp_path):
    options = *COLUMNS, "--key", "id", "--checkpoint", tmp_path / "state.sg", "--json"
    for row_count in (1200, 3000):
        path = write_frame(tmp_path / "log.csv", create_log(row_count))
        result = cli("performance", path, *options, "--reference-rows", "1000")
        assert parse_lines(result.out)[-1]["total_row_count"] == row_count - 1000
    assert "requires --reference-rows" in cli("performance", path, *options).err


@pytest.mark.parametrize("has_reference", [False, True])
def test_a_log_that_is_newest_first_is_rejected(cli, tmp_path, has_reference):
    paths = [write_frame(tmp_path / "log.csv", create_log(600)[::-1])] * (1 + has_reference)
    result = cli("performance", *paths, *COLUMNS, "--key", "id")
    assert (result.status, result.out) == (2, "")
    assert "sorted by 'at' with the newest row first" in result.err


@pytest.mark.parametrize("has_reference", [False, True])
@pytest.mark.parametrize("sort_column", ["a", "store"])
def test_a_log_in_another_order_is_rejected(cli, tmp_path, has_reference, sort_column):
    log = create_log(2000).assign(store=np.arange(2000) % 2).sort_values(sort_column, kind="stable")
    paths = [write_frame(tmp_path / "log.csv", log)] * (1 + has_reference)
    result = cli("performance", *paths, *COLUMNS, "--key", "id")
    assert (result.status, result.out) == (2, "")
    assert "not in the order of 'at'" in result.err
    assert cli("performance", *paths, *COLUMNS, "--key", "id", "--drop", "at").status == 0


def test_rows_may_be_out_of_order_within_a_window(cli, tmp_path):
    log = create_log(2000).drop(columns="id").sample(frac=1, random_state=0)
    path = write_frame(tmp_path / "log.csv", log.iloc[np.argsort(log.index // 400, kind="stable")])
    assert cli("performance", path, *COLUMNS, "--key", "at").status == 0


def test_a_feed_may_omit_all_features_but_not_some(run):
    feed = create_frame("mae", 600)
    assert "No degradation detected" in run(feed.drop(columns=["a", "b", "c"])).out
    assert "lacks the reference's columns 'a'" in run(feed.drop(columns="a")).err


def test_a_labels_file_needs_a_header(run, tmp_path):
    (tmp_path / "labels.csv").write_text("1,0.5\n2,0.7\n")
    result = run(create_frame("mae", 10), "--labels", tmp_path / "labels.csv")
    assert result.status == 2
    assert "needs a header" in result.err


def test_a_log_without_features(cli, tmp_path):
    path = write_frame(tmp_path / "log.csv", create_frame("mae", 600)[["y", "predicted"]])
    result = cli("performance", path, path, *COLUMNS, "--checkpoint", tmp_path / "state.sg")
    assert "No degradation detected in 600 rows" in result.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--probability", "y"], "given more than once"),
        (["--probability", "p"], "no column 'p'"),
        (["--probability", "a", "--metric", "mae"], "between 0 and 1"),
        (["--metric", "accuracy"], "looks continuous"),
        (["--labels", "absent.csv"], "absent.csv"),
        (["--window", "5"], "at least 20"),
    ],
)
def test_invalid_options_exit_with_2(run, options, message):
    result = run(create_frame("mae", 10), *options)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
