import pytest

from tests.service.feeds import create_rows, write_rows
from tests.service.kafka.cluster import MockCluster


@pytest.fixture
def cluster():
    cluster = MockCluster()
    yield cluster
    cluster.close()


@pytest.fixture
def reference(tmp_path):
    return write_rows(tmp_path / "reference.jsonl", create_rows(1000, seed=0))


@pytest.fixture
def run_drift(cli, reference):
    """Run ``drift --json`` to the end of a feed."""
    return lambda *arguments: cli("drift", reference, *arguments, "--json", "--stop-at-end")
