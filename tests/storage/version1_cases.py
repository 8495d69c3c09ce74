"""How each fixture in ``version1/`` was built, and how to resume it.

Release 0.1.0 wrote the fixtures and their expected results, with
``python -m tests.storage.version1_cases``. Later releases must not regenerate them.
Use only the public API here. Data comes from ``RandomState``, whose output NumPy has frozen.
"""

import csv
import json
import math
import re
import subprocess
import sys
import tempfile
import warnings
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from uuid import UUID

import numpy as np
from river import linear_model, naive_bayes, preprocessing
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier, SGDRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import streamgauge as sg

FIXTURE_DIRECTORY = Path(__file__).with_name("version1")
REGRESSION, CLASSIFICATION = "regression", "classification"
REGRESSORS = (
    *("Blend", "LMS", "LastValue", "MiniBatchGD", "OLRWA", "OnlineLasso", "OnlineRidge"),
    *("PassiveAggressive", "RLS", "RunningMean", "SGD"),
)
CLASSIFIERS = ("LastLabel", "Majority", "NaiveBayes", "Softmax")


@dataclass(frozen=True)
class ModelCase:
    """``build()`` returns the object that was saved. ``resume(model)`` returns its results."""

    build: Callable
    resume: Callable
    allow_pickle: bool = False


@dataclass(frozen=True)
class CheckpointCase:
    """A command that wrote a checkpoint after ``CHECKPOINT_ROW`` rows of its feed."""

    command: str
    options: tuple[str, ...]
    text: bool = True
    task: str = REGRESSION


def convert_to_json(value):
    """Return ``value`` as strict JSON types. A non-finite float becomes its ``repr``."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): convert_to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [convert_to_json(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value)
    return value


# Data


def generate_rows(regimes, task=REGRESSION, *, seed=0, text=True, missing=True):
    """Return rows as dicts, and targets, for a sequence of ``(regime, row_count)``."""
    random = np.random.RandomState(seed)
    regime = np.repeat(*zip(*regimes, strict=True))
    noise = random.normal(size=(len(regime), 4))
    means = np.array([[0, 0, 0], [3, 3, 3], [-4, 4, -4], [9, -9, 9]])
    values = (noise[:, :3] + means[regime]).round(2)
    targets = (np.where(regime % 2, noise[:, 0], -noise[:, 1]) + 0.1 * noise[:, 3]).round(2)
    rows = [dict(zip("abc", row, strict=True)) for row in values.tolist()]
    if text:
        colors = random.choice(["red", "green", "blü"], len(rows)).tolist()
        for row, color in zip(rows, colors, strict=True):
            row["color"] = color
    if missing:
        for index in np.flatnonzero(random.random_sample(len(rows)) < 0.03):
            rows[index]["b"] = None
    if task == CLASSIFICATION:
        targets = np.where(targets > 0, "up", "down")
    return rows, targets.tolist()


def generate_matrix(regimes, seed=0):
    rows, _ = generate_rows(regimes, seed=seed, text=False, missing=False)
    return np.array([list(row.values()) for row in rows])


# Learners


def generate_learner_rows(task, variant):
    rows, targets = generate_rows([(0, 260)], task, text=variant != "array")
    if variant == "array":
        rows = np.array([list(row.values()) for row in rows], dtype=float)
        if task == CLASSIFICATION:
            targets = [int(target == "up") for target in targets]
    elif variant == "text":
        # One column has only missing values until after the save. Then it has text.
        for index, row in enumerate(rows):
            row["late"] = None if index < 215 else "xy"[index % 2]
            row["color"] = "new" if index > 220 and index % 3 == 0 else row["color"]
        if task == CLASSIFICATION:
            targets[230::5] = ["flat"] * len(targets[230::5])
    return rows, targets


def get_learner_task(name):
    return CLASSIFICATION if name in CLASSIFIERS else REGRESSION


def build_learners(variant):
    learners = {name: getattr(sg.learners, name)() for name in (*REGRESSORS, *CLASSIFIERS)}
    if variant == "unscaled":
        learners = {
            name: learner.set_params(scale=False)
            for name, learner in learners.items()
            if "scale" in learner.get_params()
        }
        for name in ("SGD", "LMS", "MiniBatchGD", "OnlineRidge", "OnlineLasso"):
            learners[name].set_params(learning_rate=0.01)
        learners["PassiveAggressive"].set_params(C=0.1)
        learners["RLS"].set_params(forgetting=0.99)
    if variant != "unfitted":
        for name, learner in learners.items():
            rows, targets = generate_learner_rows(get_learner_task(name), variant)
            learner.partial_fit(rows[:190], targets[:190])
            for row, target in zip(rows[190:203], targets[190:203], strict=True):
                learner.learn_one(row, target)
    return learners


def resume_learners(learners, variant):
    results = {}
    for name, learner in learners.items():
        rows, targets = generate_learner_rows(get_learner_task(name), variant)
        predictions = []
        for row, target in zip(rows[203:225], targets[203:225], strict=True):
            predictions.append(learner.predict_one(row))
            learner.learn_one(row, target)
        learner.partial_fit(rows[225:250], targets[225:250])
        predict = learner.predict_proba if name in CLASSIFIERS else learner.predict
        results[name] = {"single_rows": predictions, "batch": predict(rows[250:])}
    return results


def build_river_adapter():
    adapter = sg.adapters.to_river(sg.Pool(sg.learners.RLS(), max_members=2))
    for row, target in zip(*generate_rows([(0, 500), (1, 500)]), strict=True):
        adapter.learn_one(row, target)
    return adapter


def resume_river_adapter(adapter):
    predictions = []
    for row, target in zip(*generate_rows([(1, 50), (0, 150)], seed=1), strict=True):
        predictions.append(adapter.predict_one(row))
        adapter.learn_one(row, target)
    return predictions[::4]


# Pool

POOL_REGIMES = [(0, 600), (1, 600), (0, 400), (2, 400), (1, 300)]
LABEL_DELAY = 60


def make_key(index):
    """Return a unique key for row ``index``. Consecutive rows have keys of different types."""
    return (
        f"order {index}",
        index,
        index + 0.5,
        Decimal(index) + Decimal("0.25"),
        date(2020, 1, 1) + timedelta(days=index),
        datetime(2020, 1, 1, tzinfo=UTC) + timedelta(minutes=index),
        UUID(int=index),
        ("shop", index),
    )[index % 8]


def serve_rows(pool, rows, targets, start, stop):
    """Serve rows ``start:stop``, and label each ``LABEL_DELAY`` rows later, except every 50th."""
    predictions, accepted_count = [], 0
    for index in range(start, stop):
        predictions.append(pool.serve(make_key(index), rows[index]))
        if (labelled := index - LABEL_DELAY) >= 0 and labelled % 50:
            accepted_count += pool.label(make_key(labelled), targets[labelled])
    return predictions, accepted_count


def make_pool_case(make_pool, task, *, save_row=1400, text=True, allow_pickle=False):
    """At row 1,400 the first regime has just recurred, so its member's trial is in progress."""
    generate = partial(generate_rows, POOL_REGIMES, task, text=text, missing=text)

    def build_pool():
        pool = make_pool()
        serve_rows(pool, *generate(), 0, save_row)
        return pool

    def resume_pool(pool):
        rows, targets = generate()
        results = {"counts_at_save": [len(pool.members), len(pool.history)]}
        predictions, accepted_count = serve_rows(pool, rows, targets, save_row, len(rows))
        predict = pool.predict_proba if task == CLASSIFICATION else pool.predict
        return results | {
            "predictions": predictions[:20] + predictions[20::10],
            "accepted_count": accepted_count,
            "late_labels": [pool.label(make_key(i), targets[i]) for i in range(0, len(rows), 250)],
            "batch": predict(rows[:20]),
            "counts_at_end": [len(pool.members), len(pool.history)],
        }

    return ModelCase(build_pool, resume_pool, allow_pickle)


# FixedPool and RankSelector

ROUTED_REGIMES = [(0, 170), (3, 230), (1, 237), (1, 90), (0, 160), (3, 150), (1, 60)]
ROUTED_SAVE_ROW = 637


def summarize_routed(routed):
    return {
        "predictions": routed.predictions[::5],
        "members": " ".join(routed.members),
        "windows": [[w.start, w.stop, w.verdict, w.weights, w.columns] for w in routed.windows],
    }


def make_fixed_pool_case(learner, task, method="rank", *, training="concepts", **options):
    """``training`` is ``concepts``, ``clusters``, ``constant_target`` or ``after_load``."""

    def generate(regimes, seed=0):
        # PCDD rejects text columns. For "rank", file size is quadratic in the feature count.
        rows, targets = generate_rows(regimes, task, seed=seed, text=method == "rank")
        if method == "rank":
            for row in rows:
                del row["c"]
                row["color"] = row["color"].replace("green", "red")
        return rows, targets

    def fit_pool(pool):
        if training == "clusters":
            return pool.fit_clusters(*generate([(0, 400), (1, 400)], seed=1))
        concepts = {"cold": generate([(0, 400)], seed=1), "warm": generate([(1, 400)], seed=2)}
        if training == "constant_target":
            concepts["warm"] = concepts["warm"][0], ["up"] * 400
        return pool.fit(concepts)

    def build_pool():
        pool = sg.pool.FixedPool(learner(), method=method, alpha=0.01)
        if training != "after_load":
            fit_pool(pool).feed(generate(ROUTED_REGIMES)[0][:ROUTED_SAVE_ROW])
        return pool

    def resume_pool(pool):
        if training == "after_load":
            fit_pool(pool)
        rows, _ = generate(ROUTED_REGIMES)
        batches = pool.feed(rows[ROUTED_SAVE_ROW:]), pool.finish(), pool.route(rows[:220])
        return [summarize_routed(routed) for routed in batches]

    return ModelCase(build_pool, resume_pool, **options)


def build_selectors():
    selectors = {name: sg.pool.RankSelector(window=50) for name in ("empty", "unused", "used")}
    for name in ("unused", "used"):
        for regime in (0, 1):
            selectors[name].add(generate_matrix([(regime, 400)], seed=regime + 1)[:, :2])
    selectors["used"].choose(generate_matrix([(0, 25), (1, 25)])[:, :2])
    return selectors


def resume_selectors(selectors):
    windows = [[(0, 50)], [(1, 50)], [(0, 25), (1, 25)], [(2, 50)], [(3, 50)]]
    results = {name: [] for name in selectors}
    for name, selector in selectors.items():
        for add_member in (name == "empty", True):
            if add_member:
                selector.add(generate_matrix([(2, 400)], seed=3)[:, :2])
            for regimes in windows:
                choice = selector.choose(generate_matrix(regimes, seed=4)[:, :2])
                results[name].append([choice.member, choice.verdict, choice.weights])
    return results


# Drift detectors

REFERENCE_ROWS = 1000


def generate_monitored_rows(change):
    """Return a reference and a feed. ``change`` begins at feed row 300; ``c`` shifts at 1,700."""
    rows, _ = generate_rows([(0, REFERENCE_ROWS + 2200)], seed=5)
    random = np.random.RandomState(6)
    for index, row in enumerate(rows, -REFERENCE_ROWS):
        changed = index >= 300
        if change == "period":
            row["a"] += abs(index % 24 - 12) / 2 + 6 * changed
        elif change == "autocorrelated":
            previous = rows[max(index + REFERENCE_ROWS - 1, 0)]["a"]
            row["a"] = round(row["a"] + 0.8 * previous + 2 * changed, 2)
            row["id"] = index + REFERENCE_ROWS
        elif change == "level" and changed:
            row["a"] += 4
        elif change == "temporary" and 300 <= index < 700:
            row["a"] *= 4
        elif change == "category" and changed and random.random_sample() < 0.5:
            row["color"] = "new"
        elif change == "missing" and changed and random.random_sample() < 0.5:
            row["b"] = None
        elif change == "correlation" and changed:
            row["c"] = round(0.9 * row["a"] + 0.44 * row["c"], 2)
        if index >= 1700:
            row["c"] += 8
    return rows[:REFERENCE_ROWS], rows[REFERENCE_ROWS:]


def summarize_event(event):
    changes = [[c.kind, c.before, c.after, c.category] for c in event.changes]
    return [event.row, event.onset, event.columns, event.kind, event.size, changes]


def fit_detector(detector, reference):
    with warnings.catch_warnings(action="ignore"):  # The reference is short.
        return detector.fit(reference)


def make_detector_case(make_detector, change, save_row=453):
    def build_detector():
        reference, feed = generate_monitored_rows(change)
        detector = fit_detector(make_detector(), reference)
        for row in feed[:save_row]:
            detector.update(row)
        return detector

    def resume_detector(detector):
        _, feed = generate_monitored_rows(change)
        events, states = [], []
        for start in range(save_row, len(feed), 100):
            if isinstance(detector, sg.drift.Monitor):
                states.append([detector.learning, detector.changed])
            events += filter(None, [detector.update(feed[start])])
            events += detector.update_many(feed[start + 1 : start + 100])
        return {"events": [summarize_event(event) for event in events], "states": states}

    return ModelCase(build_detector, resume_detector)


def build_pcdd():
    pcdd = sg.drift.PCDD().fit(generate_matrix([(0, 400)], seed=1))
    pcdd.add(generate_matrix([(1, 400)], seed=2))
    pcdd.update_many(generate_matrix([(0, 100), (1, 100), (3, 73)]))
    return pcdd


def resume_pcdd(pcdd):
    events = pcdd.update_many(generate_matrix([(3, 77), (1, 100), (0, 100)], seed=3))
    return [summarize_event(event) for event in events]


def build_unfitted_detectors():
    names = ("Monitor", "WindowTest", "PCDD", "ADWIN", "DDM", "PageHinkley")
    return {name: getattr(sg.drift, name)() for name in names}


def resume_unfitted_detectors(detectors):
    error_rates = np.repeat([0.1, 0.6], 600)
    errors = 1.0 * (np.random.RandomState(0).random_sample(1200) < error_rates)
    results = {}
    for name, detector in detectors.items():
        feed = errors
        if name in ("Monitor", "WindowTest", "PCDD"):
            fit_detector(detector, generate_matrix([(0, 1000)], seed=1))
            feed = generate_matrix([(0, 400), (1, 400)])
        results[name] = [summarize_event(event) for event in detector.update_many(feed)]
    return results


def make_probabilities(uncertain_count):
    return [[0.6, 0.4]] * uncertain_count + [[0.99, 0.01]] * (20 - uncertain_count)


def build_ddal():
    detectors = {"unused": sg.drift.DDAL(), "used": sg.drift.DDAL(0.9, 0.22)}
    for uncertain_count in (4, 8):
        detectors["used"].update(make_probabilities(uncertain_count))
    return detectors


def resume_ddal(detectors):
    return {
        name: [detector.update(make_probabilities(count)) for count in (6, 9, 9, 10, 2, 2)]
        for name, detector in detectors.items()
    }


# Race


def generate_losses():
    losses = np.random.RandomState(0).normal(size=(3000, 3)) ** 2 * [1.0, 1.5, 3.0]
    losses[1500:, 0] *= 6
    losses[::97, 1] = np.nan
    return losses


RACE_SAVE_ROWS = {"unused": 0, "warming_up": 17, "decided": 1403}


def build_races():
    races = {}
    for name, save_row in RACE_SAVE_ROWS.items():
        races[name] = sg.Race(["a", "b", "c"], alpha=0.1, warm_up=50)
        for losses in generate_losses()[:save_row]:
            races[name].update(losses)
    return races


def resume_races(races):
    results = {name: [] for name in races}
    for name, race in races.items():
        for losses in np.array_split(generate_losses()[RACE_SAVE_ROWS[name] :], 4):
            results[name].append([race.rows, race.leader, race.leader_now, race.contenders])
            race.update_many(losses)
        standing = race.to_dict()
        intervals = ("score_long_run", "score_so_far", "difference_long_run")
        results[name].append(standing["mean_losses"])
        results[name] += [[duel[key] for key in intervals] for duel in standing["duels"]]
    return results


def make_river_pipeline():
    return preprocessing.StandardScaler() | sg.adapters.to_river(sg.learners.RLS())


def make_sklearn_pipeline():
    return make_pipeline(StandardScaler(), sg.learners.RLS())


make_pickled_pool_case = partial(make_pool_case, allow_pickle=True)
make_pickled_fixed_pool_case = partial(make_fixed_pool_case, allow_pickle=True)

MODEL_CASES = {
    **{
        f"learners_{variant}": ModelCase(
            partial(build_learners, variant), partial(resume_learners, variant=variant)
        )
        for variant in ("unfitted", "text", "array", "unscaled")
    },
    "pool_unfitted": make_pool_case(lambda: sg.Pool(sg.learners.RLS()), REGRESSION, save_row=0),
    "pool_pending_softmax": make_pool_case(lambda: sg.Pool(sg.learners.Softmax()), CLASSIFICATION),
    "pool_pending_blend": make_pool_case(lambda: sg.Pool(sg.learners.Blend()), REGRESSION),
    "pool_first_rows": make_pool_case(
        lambda: sg.Pool(sg.learners.NaiveBayes()), CLASSIFICATION, save_row=20
    ),
    "pool_evicted_and_expired": make_pool_case(
        lambda: sg.Pool(sg.learners.RLS(), max_members=2, max_pending=100),
        REGRESSION,
        save_row=1950,
        text=False,
    ),
    "pool_river": make_pickled_pool_case(
        lambda: sg.Pool(naive_bayes.GaussianNB()), CLASSIFICATION, text=False
    ),
    "pool_river_unfitted": make_pickled_pool_case(
        lambda: sg.Pool(linear_model.LinearRegression()), REGRESSION, save_row=0, text=False
    ),
    "pool_sklearn_classifier": make_pickled_pool_case(
        lambda: sg.Pool(SGDClassifier(random_state=0), classes=["up", "down"]), CLASSIFICATION
    ),
    "pool_sklearn_regressor": make_pickled_pool_case(
        lambda: sg.Pool(SGDRegressor(random_state=0)), REGRESSION, text=False
    ),
    "pool_nested_river_regressor": make_pickled_pool_case(
        lambda: sg.Pool(make_river_pipeline()), REGRESSION, text=False
    ),
    "pool_nested_river_classifier": make_pickled_pool_case(
        lambda: sg.Pool(sg.adapters.to_river(sg.learners.Softmax())), CLASSIFICATION, text=False
    ),
    "river_adapter_nested_pool": ModelCase(build_river_adapter, resume_river_adapter, True),
    "fixed_pool_rank_regression": make_fixed_pool_case(sg.learners.RLS, REGRESSION),
    "fixed_pool_rank_classification": make_fixed_pool_case(sg.learners.Softmax, CLASSIFICATION),
    "fixed_pool_pcdd_regression": make_fixed_pool_case(sg.learners.RLS, REGRESSION, "pcdd"),
    "fixed_pool_pcdd_classification": make_fixed_pool_case(
        sg.learners.NaiveBayes, CLASSIFICATION, "pcdd"
    ),
    "fixed_pool_clusters": make_fixed_pool_case(sg.learners.RLS, REGRESSION, training="clusters"),
    "fixed_pool_constant_target": make_fixed_pool_case(
        sg.learners.Softmax, CLASSIFICATION, "pcdd", training="constant_target"
    ),
    "fixed_pool_unfitted": make_fixed_pool_case(sg.learners.RLS, REGRESSION, training="after_load"),
    "fixed_pool_river": make_pickled_fixed_pool_case(
        linear_model.LinearRegression, REGRESSION, "pcdd"
    ),
    "fixed_pool_sklearn_regressor": make_pickled_fixed_pool_case(Ridge, REGRESSION),
    "fixed_pool_sklearn_classifier": make_pickled_fixed_pool_case(
        LogisticRegression, CLASSIFICATION, "pcdd"
    ),
    "fixed_pool_nested_sklearn": make_pickled_fixed_pool_case(
        make_sklearn_pipeline, REGRESSION, "pcdd"
    ),
    "rank_selectors": ModelCase(build_selectors, resume_selectors),
    "monitor_before_feed": make_detector_case(sg.drift.Monitor, "level", save_row=0),
    "monitor_relearning": make_detector_case(sg.drift.Monitor, "level"),
    "monitor_relearned": make_detector_case(
        lambda: sg.drift.Monitor(10_000, min_size=0.5, relearn=300), "level", save_row=1003
    ),
    "monitor_keep_reference": make_detector_case(
        lambda: sg.drift.Monitor(relearn=False), "temporary"
    ),
    "monitor_period_given": make_detector_case(lambda: sg.drift.Monitor(period=24), "period"),
    "monitor_period_detected": make_detector_case(sg.drift.Monitor, "period", save_row=253),
    "monitor_autocorrelated": make_detector_case(sg.drift.Monitor, "autocorrelated"),
    "monitor_category": make_detector_case(sg.drift.Monitor, "category"),
    "monitor_missing": make_detector_case(sg.drift.Monitor, "missing"),
    "monitor_correlation": make_detector_case(sg.drift.Monitor, "correlation"),
    "window_test_alarm": make_detector_case(lambda: sg.drift.WindowTest(window=50), "category"),
    "window_test_autocorrelated": make_detector_case(
        lambda: sg.drift.WindowTest(window=50, alpha=0.05), "autocorrelated"
    ),
    "pcdd_no_member": ModelCase(build_pcdd, resume_pcdd),
    "detectors_unfitted": ModelCase(build_unfitted_detectors, resume_unfitted_detectors),
    "ddal": ModelCase(build_ddal, resume_ddal),
    "races": ModelCase(build_races, resume_races),
}


# Command checkpoints

CHECKPOINT_ROW = 637
DRIFT_REGIMES = [(0, 400), (1, 450), (0, 400), (3, 250)]
CHECKPOINT_CASES = {
    "drift_monitor": CheckpointCase("drift", ("--method", "monitor")),
    "drift_monitor_options": CheckpointCase(
        "drift",
        (
            *("--false-alarm-every", "10000", "--period", "24"),
            *("--min-size", "0.5", "--relearn-rows", "300"),
        ),
    ),
    "drift_monitor_keep_reference": CheckpointCase("drift", ("--keep-reference",)),
    "drift_window": CheckpointCase("drift", ("--method", "window", "--window", "100")),
    "drift_pcdd": CheckpointCase("drift", ("--method", "pcdd"), text=False),
    "route_rank": CheckpointCase("route", ("--learner", "softmax"), task=CLASSIFICATION),
    "route_pcdd": CheckpointCase("route", ("--method", "pcdd", "--learner", "rls"), text=False),
}

# Each run's feed, as (start, stop) rows. A feed from row 0 repeats rows that must be skipped.
FEED_RANGES = {
    "one_step": [(0, None)],
    "two_steps": [(CHECKPOINT_ROW, 811), (811, None)],
}


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def run_command(cli, case, directory, checkpoint, feed_range, *options):
    """Write the input files to ``directory``, run ``case``, and return its JSON output lines."""
    generate = partial(generate_rows, task=case.task, text=case.text)
    rows, _ = generate(DRIFT_REGIMES if case.command == "drift" else ROUTED_REGIMES)
    feed = write_csv(directory / "feed.csv", rows[slice(*feed_range)])
    if case.command == "drift":
        inputs = [write_csv(directory / "reference.csv", generate([(0, 1000)], seed=1)[0]), feed]
    else:
        inputs = [feed, "--target", "y"]
        if cli is not run_subprocess:  # release 0.1.0 always printed the last rows
            inputs.append("--finish")
        for regime, name in enumerate(("cold", "warm")):
            pairs = zip(*generate([(regime, 400)], seed=regime + 1), strict=True)
            path = write_csv(directory / f"{name}.csv", [row | {"y": y} for row, y in pairs])
            inputs += ["--concept", f"{name}={path}"]
    result = cli(
        case.command, *inputs, *case.options, "--checkpoint", checkpoint, "--json", *options
    )
    assert result.status == 0, result.err
    records = map(json.loads, result.out.splitlines())
    added_keys = {"event_id", "time", "onset_time", "group", "severity"}  # since version 1
    return [{key: record[key] for key in record if key not in added_keys} for record in records]


def resume_checkpoint(cli, case, directory, checkpoint, feed_ranges):
    """Run ``case`` once per feed range. Return its output, and the integers in its report's tables.

    Only the report shows whether the checkpoint's record of earlier rows was restored.
    """
    *earlier_ranges, last_range = feed_ranges
    run = partial(run_command, cli, case, directory, checkpoint)
    lines = [line for feed_range in earlier_ranges for line in run(feed_range)]
    lines += run(last_range, "--out", directory / "report")
    report = (directory / "report" / "report.html").read_text(encoding="utf-8")
    cells = re.findall(r"<t[dh]\b[^>]*>\s*(\d[\d,]*)\s*</t[dh]>", report)
    return {"lines": lines, "report_integers": [int(cell.replace(",", "")) for cell in cells]}


# Recording


def run_subprocess(*arguments):
    command = [sys.executable, "-m", "streamgauge", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    return SimpleNamespace(status=result.returncode, out=result.stdout, err=result.stderr)


def record_case(case_id, directory):
    """Write the fixture and the expected results of ``case_id``. ``directory`` is temporary."""
    path = directory / "fixture.sg"
    if case := MODEL_CASES.get(case_id):
        model = case.build()
        sg.save(model, path, allow_pickle=case.allow_pickle)
        results = case.resume(model)  # The original object, so the results do not depend on load.
    else:
        case, results = CHECKPOINT_CASES[case_id], {}
        run_command(run_subprocess, case, directory, path, (0, CHECKPOINT_ROW))
        for name, feed_ranges in FEED_RANGES.items():
            copy = directory / f"{name}.sg"
            copy.write_bytes(path.read_bytes())
            results[name] = resume_checkpoint(run_subprocess, case, directory, copy, feed_ranges)
    with zipfile.ZipFile(path) as archive:
        version = json.loads(archive.read("streamgauge.json"))["version"]
    if version != 1:
        raise SystemExit(f"sg.save writes format version {version}; recording requires version 1.")
    text = json.dumps(convert_to_json(results), allow_nan=False, separators=(",", ":"))
    (FIXTURE_DIRECTORY / f"{case_id}.json").write_text(text + "\n", encoding="utf-8")
    (FIXTURE_DIRECTORY / f"{case_id}.sg").write_bytes(path.read_bytes())


if __name__ == "__main__":
    FIXTURE_DIRECTORY.mkdir(exist_ok=True)
    for case_id in sys.argv[1:] or [*MODEL_CASES, *CHECKPOINT_CASES]:
        with tempfile.TemporaryDirectory() as directory:
            record_case(case_id, Path(directory))
