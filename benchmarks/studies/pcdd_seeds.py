"""The PCDD study over several seeds: mean rates, with the worst seed's in parentheses."""

import argparse

import numpy as np

from streamgauge.papers.pcdd.streams import SCENARIOS
from streamgauge.papers.pcdd.study import DEFAULT_ROWS, METHODS, run_study

WORST_CASE_FUNCTIONS = {
    "detection_rate": min,
    "false_alarm_rate": max,
    "miss_rate": max,
    "selection_rate": min,
    "unmatched_rate": max,
}


def format_rate(studies, method, scenario, rate):
    means = [study.compute_mean(method, scenario, rate) for study in studies]
    return f"{np.mean(means):.3f} ({WORST_CASE_FUNCTIONS[rate](means):.3f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"seeds": 10, "rows": DEFAULT_ROWS, "window": 50, "restarts": 64}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = vars(parser.parse_args())
    studies = [run_study(seed=seed, **options) for seed in range(options.pop("seeds"))]
    print("| Scenario | Method | Detection | False alarms | Misses | Correct member | Unmatched |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for scenario in SCENARIOS:
        for method in (*METHODS, "ddal-default"):
            rates = (format_rate(studies, method, scenario, rate) for rate in WORST_CASE_FUNCTIONS)
            print(f"| {scenario} | {method} |", " | ".join(rates), "|")
    print("\nW by seed:", *(study.tests["measured"]["wilcoxon"]["w"] for study in studies))


if __name__ == "__main__":
    main()
