import pytest

from tests.experiment.fixtures import write_regression_files


@pytest.fixture
def files(tmp_path):
    return write_regression_files(tmp_path)
