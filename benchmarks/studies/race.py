"""The error rates and power of a race that is read after every row, and its manual figure."""

import argparse
from functools import partial
from operator import attrgetter
from pathlib import Path

import numpy as np

import streamgauge as sg
from benchmarks.studies.race_losses import generate_swapped_blocks, sample_real_losses
from streamgauge.report.pages.race import build_race_sections
from tests.evaluate.race.loss_generators import (
    ALTERNATIVE_CASES,
    HARD_NULL_CASES,
    NULL_CASES,
    generate_reversal,
)

ROW_COUNT = 10_000
POLL_INTERVAL = 50  # rows
NAMES = ["a", "b"]
REAL_NULL_CASES = {
    f"Real losses, swapped in blocks of {n:,}": partial(generate_swapped_blocks, block_length=n)
    for n in (50, 200, 1000)
}


def find_first_true(mask):
    """Return the 1-based index of the first true element, or infinity."""
    return mask.argmax() + 1 if mask.any() else np.inf


def run_repeated_t_test(losses):
    """Return whether a paired t-test, repeated at every row from the 30th, ever rejects."""
    differences, counts = losses[:, 0] - losses[:, 1], np.arange(1, len(losses) + 1)
    means = differences.cumsum() / counts
    variances = (differences**2).cumsum() / counts - means**2
    return (means**2 * (counts - 1) > 1.96**2 * variances)[29:].any()


def poll_race(names, losses, read_value):
    """Return ``read_value(race)`` after every `POLL_INTERVAL` rows."""
    race, batches = sg.Race(names), np.split(losses, ROW_COUNT // POLL_INTERVAL)
    return np.array([read_value(race.update_many(batch)) for batch in batches])


def print_error_rates(rng, run_count):
    print("| Equal learners | Leader at any row | Leader at the last row | Repeated t-test |")
    print("|---|--:|--:|--:|")
    for name, generate in (NULL_CASES | REAL_NULL_CASES | HARD_NULL_CASES).items():
        rejections = []
        for _ in range(run_count):
            losses = generate(rng, ROW_COUNT)
            has_leader = sg.Race(NAMES).watch(losses).astype(bool)
            rejections.append([has_leader.any(), has_leader[-1], run_repeated_t_test(losses)])
        rates = " | ".join(f"{rate:.1%}" for rate in np.mean(rejections, axis=0))
        print(f"| {name} | {rates} |")


def print_power(rng, run_count):
    print("\n| True difference | Power | Median detection row |\n|---|--:|--:|")
    for name, generate in (ALTERNATIVE_CASES | {"Real losses": sample_real_losses}).items():
        samples = (generate(rng, ROW_COUNT) for _ in range(run_count))
        rows = [find_first_true(sg.Race(NAMES).watch(losses) == "a") for losses in samples]
        print(f"| {name} | {np.isfinite(rows).mean():.1%} | {np.median(rows):,.0f} |")


def print_recent_leader_results(rng, run_count):
    get_leader_now, midpoint = attrgetter("leader_now"), ROW_COUNT // POLL_INTERVAL // 2
    samples = (generate_reversal(rng, ROW_COUNT) for _ in range(run_count))
    runs = [poll_race(NAMES, losses, get_leader_now)[midpoint:] for losses in samples]
    withdrawal = POLL_INTERVAL * np.median([find_first_true(leaders != "a") for leaders in runs])
    detection = POLL_INTERVAL * np.median([find_first_true(leaders == "b") for leaders in runs])
    print(
        f"\nAfter a 50% difference reverses, leader_now withdraws the old leader in "
        f"{withdrawal:.0f} rows and declares the new one in {detection:.0f} (medians)."
    )
    for name in ("Gaussian errors", "AR(1) errors, 0.8"):
        samples = (NULL_CASES[name](rng, ROW_COUNT) for _ in range(run_count))
        errors = [poll_race(NAMES, losses, get_leader_now).astype(bool).any() for losses in samples]
        print(f"Its false-positive rate for equal learners with {name} is {np.mean(errors):.1%}.")


def print_elimination_rate(rng, run_count):
    names, errors = list("abcdefgh"), []
    for _ in range(run_count):
        losses = rng.normal(size=(ROW_COUNT, len(names))) ** 2
        errors.append(poll_race(names, losses, lambda race: race.contenders != names).any())
    print(f"Of eight equal learners, any is ever removed from contenders in {np.mean(errors):.1%}.")


def write_figure(rng):
    race = sg.Race(["challenger", "champion", "old model"], loss="squared error")
    race.update_many(rng.normal(size=(ROW_COUNT, 3)) ** 2 * [1, 1.2, 1.6])
    figure = build_race_sections(race)[0].blocks[-1]
    (Path(__file__).parents[2] / "docs/images/race.png").write_bytes(*figure.render("png"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    generator = np.random.default_rng(arguments.seed)
    print_error_rates(generator, arguments.runs)
    print_power(generator, arguments.runs)
    print_recent_leader_results(generator, arguments.runs // 4)
    print_elimination_rate(generator, arguments.runs // 4)
    write_figure(np.random.default_rng(0))
