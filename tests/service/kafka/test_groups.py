from datetime import datetime, timedelta

import numpy as np
import pytest

from tests.service.feeds import parse_lines, write_rows

DEVICE_COUNT, CHANGED_DEVICE = 8, 5
PARTITIONS = np.array([0, 0, 0, 0, 1, 1, 2, 3])


def create_device_rows(start, stop, change_minute=None):
    """Return a row a minute for each device, which has its own level."""
    rng, rows = np.random.default_rng(start), []
    for minute in range(start, stop):
        time = (datetime(2025, 1, 1) + timedelta(minutes=minute)).isoformat()
        for device, value in enumerate(rng.normal(size=DEVICE_COUNT).tolist()):
            is_changed = device == CHANGED_DEVICE and minute >= (change_minute or stop)
            level = 10 * device + 4 * is_changed
            rows.append({"at": time, "device": f"d{device}", "a": round(level + value, 3)})
    return rows


@pytest.mark.parametrize(("partitions", "expected"), [("0", []), ("1-3", ["d5"]), (None, ["d5"])])
def test_each_process_reports_only_its_devices(cli, cluster, tmp_path, partitions, expected):
    reference = write_rows(tmp_path / "devices.jsonl", create_device_rows(0, 500))
    url, rows = cluster.create_topic("feed", 4), create_device_rows(500, 1500, change_minute=1200)
    cluster.produce("feed", rows, np.tile(PARTITIONS, 1000), np.arange(len(rows)) // 500)
    options = ["--time-column=at", "--group-column=device", "--stop-at-end", "--json"]
    options += [f"--partitions={partitions}"] if partitions else []
    result = cli("drift", reference, url, *options)
    assert result.status == 0, result.err
    assert [event["group"] for event in parse_lines(result.out)] == expected
