"""Each feed command gives the same results from a topic as from a file."""

import numpy as np

from tests.service.feeds import create_rows, parse_lines, write_rows


def add_predictions(rows, error_scales):
    errors = np.random.default_rng(0).normal(size=len(rows)) * error_scales
    return [row | {"y": row["b"] + e, "p": row["b"]} for row, e in zip(rows, errors, strict=True)]


def compare_with_file(cli, cluster, tmp_path, arguments, rows):
    url, row_count = cluster.create_topic("feed", 2), len(rows)
    cluster.produce("feed", rows, np.arange(row_count) % 2, range(row_count))
    options = "--stop-at-end", "--metrics-port=0", "--output-topic", cluster.create_topic("results")
    result = cli(*arguments, url, "--json", *options)
    assert result.status == 0, result.err
    assert result.out == cli(*arguments, write_rows(tmp_path / "feed.jsonl", rows), "--json").out
    records = parse_lines(b"\n".join(m.value() for m in cluster.read_messages("results")))
    assert records == parse_lines(result.out)
    return records


def test_route_reads_and_writes_topics(cli, cluster, tmp_path):
    rows = [row | {"y": row["b"]} for row in create_rows(1000, [500], seed=0)]
    arguments = ["route", "--target=y", "--learner=sklearn.linear_model.Ridge"]
    for name, concept_rows in (("low", rows[:500]), ("high", rows[500:])):
        arguments += ["--concept", f"{name}={write_rows(tmp_path / name, concept_rows)}"]
    records = compare_with_file(cli, cluster, tmp_path, arguments, create_rows(600, [300]))
    assert (records[0]["member"], records[-1]["member"]) == ("low", "high")


def test_performance_reads_and_writes_topics(cli, cluster, tmp_path):
    reference = write_rows(tmp_path / "log.jsonl", add_predictions(create_rows(1000, seed=0), 1))
    rows = add_predictions(create_rows(2000), np.repeat([1, 5], 1000))
    arguments = "performance", "--target=y", "--prediction=p", reference
    records = compare_with_file(cli, cluster, tmp_path, arguments, rows)
    assert "event" in [record["type"] for record in records]
