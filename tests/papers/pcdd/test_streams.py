import numpy as np
import pytest

from streamgauge.papers.pcdd.streams import SCENARIOS, Rates, compute_rates, generate_stream


def test_rates_match_worked_example():
    y_true, selected = np.array([0, 0, 0, 1, 1, 1, 2, 2]), np.array([0, -1, 0, 1, 1, 1, 1, 1])
    assert compute_rates(y_true, selected) == Rates(1 / 3, 1 - 1 / 3, 2 / 5, 1 / 2, 5 / 8, 1 / 8)
    assert compute_rates(y_true, np.zeros_like(selected)).detection_rate == 0


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_stream_structure_matches_the_scenario(scenario):
    clusters = [np.full((100, 1), float(j)) for j in range(12)]
    stream = generate_stream(clusters, scenario, 40, np.random.default_rng(0))
    starts = np.flatnonzero(np.diff(stream.y_true, prepend=-1))
    assert len(starts) == 60
    assert set(np.diff(starts)) == ({2, 3, 4, 5} if scenario == "recurring" else {3})
    majority_fractions = (stream.windows[3:, :, 0] == stream.y_true[3:, None]).mean(axis=1)
    assert set(majority_fractions) == {0.75 if scenario == "gradual" else 1}
    first_cluster_fraction = (stream.y_true[starts] == stream.y_true[0]).mean()
    assert (first_cluster_fraction > 0.3) == (scenario == "recurring")
