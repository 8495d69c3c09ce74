"""The type I error rates of the default ranking, and the coverage of its intervals.

Run ``python -m benchmarks.studies.ranking [RUN_COUNT]``.
"""

import sys

import numpy as np

from tests.stats.simulation import NULL_GENERATORS, estimate_coverage, estimate_type_i_error_rates

DATASET_COUNTS = (3, 5, 8, 12, 20, 50)
MODEL_COUNTS = (2, 3, 5, 10)


def format_percentages(rates):
    return " / ".join(f"{100 * rate:.1f}" for rate in rates)


def print_type_i_error_rates(run_count):
    print(f"Type I error in %, as Friedman / any pair; {run_count:,} runs per null distribution\n")
    print("| Models |", " | ".join(f"{n} datasets" for n in DATASET_COUNTS), "|")
    print("|--:|" + "--:|" * len(DATASET_COUNTS))
    for model_count in MODEL_COUNTS:
        cells = []
        for dataset_count in DATASET_COUNTS:
            rates = [
                estimate_type_i_error_rates(null_name, dataset_count, model_count, run_count)
                for null_name in NULL_GENERATORS
            ]
            cells.append(format_percentages(np.mean(rates, axis=0)))
        print(f"| {model_count} |", " | ".join(cells), "|", flush=True)


def print_coverage(run_count):
    print(f"\nCoverage in %, as rank intervals / effect intervals; 5 models, {run_count:,} runs\n")
    for spacing in (0.02, 0.5):
        cells = (
            f"{n} datasets: {format_percentages(estimate_coverage(n, 5, spacing, run_count))}"
            for n in (12, 50)
        )
        print(f"- {spacing} standard deviations apart:", "; ".join(cells), flush=True)


def main(run_count=500):
    print_type_i_error_rates(run_count)
    print_coverage(run_count)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
