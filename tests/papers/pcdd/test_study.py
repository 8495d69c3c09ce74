import pandas as pd
import pytest

from streamgauge.papers.pcdd.streams import SCENARIOS
from streamgauge.papers.pcdd.study import PUBLISHED_RATES, compare_rates


def test_table_5_statistics_from_table_3(shared):
    table = pd.read_csv(shared / "paper" / "table3.csv")
    rates = {name.lower(): rows.rate.tolist() for name, rows in table.groupby("method")}
    for method, expected in rates.items():
        assert [rate for s in SCENARIOS for rate in PUBLISHED_RATES[method][s]] == expected
    tests = compare_rates(rates["pcdd"], rates["ddal"])
    actual = [tests["unpaired_t"]["t"], tests["paired_t"]["t"], *map(tests["wilcoxon"].get, "wz")]
    assert actual == pytest.approx([9.7933, 10.8555, 0, -3.4091], abs=5e-5)
