from tests.service.feeds import parse_lines
from tests.service.kafka.kills import run_with_kills


def test_kills_neither_lose_nor_repeat_a_row(cluster, tmp_path):
    result = run_with_kills(cluster, tmp_path, kill_count=2, seed=0)
    assert result.saved_row_count == result.row_count
    assert result.output == result.expected_output != ""
    unique_records = {record["event_id"]: record for record in result.topic_records}
    assert list(unique_records.values()) == parse_lines(result.expected_output)
