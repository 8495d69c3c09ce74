"""Detection of injected sensor faults and of labelled incidents by `Monitor`, as Markdown tables.

python -m benchmarks.studies.monitor_faults [--seed N] [--verbose]
"""

import argparse
import copy
import json
import warnings

import numpy as np
import pandas as pd

import streamgauge as sg
from benchmarks.studies.monitor import print_header, print_row
from benchmarks.timing import SHARED_DATA

MAX_DELAY, MIN_DISTINCT_VALUES = 200, 50
POINT_MASS_FRACTION = 0.1  # a column has a point mass if one value fills this much of the reference
FAULTS = {
    "frozen": lambda values, reference: np.full(len(values), values[np.isfinite(values)][0]),
    "replaced by its mean": lambda values, reference: np.full(len(values), np.nanmean(reference)),
    "multiplied by 100": lambda values, reference: 100 * values,
}


def iterate_datasets():
    """Yield the name and the numeric columns of each time-ordered dataset."""
    catalog = pd.read_csv(SHARED_DATA / "catalog.csv")
    for name in catalog.file[(catalog.time_ordered == "yes") & catalog.file.str.endswith(".gz")]:
        frame = pd.read_csv(SHARED_DATA / name, na_values=["?", -200]).select_dtypes("number")
        yield name, frame.drop(columns=["date", "instant"], errors="ignore").astype(float)


def measure_delays(frame, rng):
    """Yield the result of each fault in each continuous column, from one random row on."""
    X, reference_rows = frame.to_numpy(), int(0.3 * len(frame))
    start = int(rng.integers(reference_rows, min(len(X) - MAX_DELAY, reference_rows + 3000)))
    monitor = sg.drift.Monitor().fit(X[:reference_rows])
    monitor.update_many(X[reference_rows:start])
    for j in monitor.columns:
        reference, values = X[:reference_rows, j], X[start : start + MAX_DELAY, j]
        if frame.iloc[:reference_rows, j].nunique() < MIN_DISTINCT_VALUES or np.isnan(values).all():
            continue
        has_point_mass = (
            pd.Series(reference).value_counts(normalize=True).iloc[0] >= POINT_MASS_FRACTION
        )
        for fault, inject_fault in FAULTS.items():
            rows = X[start : start + MAX_DELAY].copy()
            rows[:, j] = inject_fault(values, reference)
            events = copy.deepcopy(monitor).update_many(rows)
            delays = [event.row - monitor.rows for event in events if j in event.columns]
            yield frame.columns[j], has_point_mass, fault, min(delays, default=np.inf)


def measure_faults(seed, verbose):
    rng = np.random.default_rng(seed)
    results = pd.DataFrame(
        [(name, *row) for name, frame in iterate_datasets() for row in measure_delays(frame, rng)],
        columns=["dataset", "column", "has_point_mass", "fault", "delay"],
    )
    print_header("Fault", "Point mass", "Columns", f"Named within {MAX_DELAY} rows", "Median delay")
    for (has_point_mass, fault), delays in results.groupby(["has_point_mass", "fault"]).delay:
        print_row(
            fault,
            "yes" if has_point_mass else "no",
            len(delays),
            f"{np.isfinite(delays).mean():.1%}",
            f"{delays.median():.0f}",
        )
    if verbose:
        print(
            results[np.isinf(results.delay)]
            .groupby(["dataset", "fault"])
            .column.agg(" ".join)
            .to_string()
        )


def count_incidents(time_column):
    """Count the incidents that begin after the reference, and the events outside all incidents."""
    directory, is_found, other_count = SHARED_DATA / "incidents", [], 0
    for name, windows in json.loads((directory / "windows.json").read_text()).items():
        frame = pd.read_csv(directory / name, parse_dates=["timestamp"])
        reference_rows, monitor = int(0.2 * len(frame)), sg.drift.Monitor(time_column=time_column)
        events = monitor.fit(frame[:reference_rows]).update_many(frame[reference_rows:])
        times = frame.timestamp[[reference_rows + event.row for event in events]]
        matches = [times.between(*window) for window in windows]
        other_count += len(times) - np.any(matches, axis=0).sum()
        is_found += [
            match.any()
            for match, (start, _) in zip(matches, windows, strict=True)
            if pd.Timestamp(start) >= frame.timestamp[reference_rows]
        ]
    return len(is_found), sum(is_found), other_count


def measure_incidents():
    print_header("Settings", "Incidents", "Found", "Other events")
    print_row("Default", *count_incidents(None))
    print_row("With `time_column`", *count_incidents("timestamp"))


def measure_warnings():
    """Count the references of `measure_faults` and `measure_incidents` that cause a warning."""
    series = [pd.read_csv(path)[["value"]] for path in (SHARED_DATA / "incidents").glob("*.gz")]
    print_header("References", "Count", "Warned")
    for name, references in {
        "datasets": [frame[: int(0.3 * len(frame))] for _, frame in iterate_datasets()],
        "incident series": [frame[: int(0.2 * len(frame))] for frame in series],
    }.items():
        with warnings.catch_warnings(record=True, action="always") as caught:
            for reference in references:
                sg.drift.Monitor().fit(reference)
        print_row(name, len(references), len(caught))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="list the columns that are missed")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", sg.drift.ShortReferenceWarning)
    measure_incidents()
    measure_warnings()
    measure_faults(arguments.seed, arguments.verbose)


if __name__ == "__main__":
    main()
