"""The report of the PCDD study."""

from functools import partial
from statistics import fmean

import numpy as np
lazy from matplotlib.figure import Figure

from streamgauge.papers.pcdd.streams import SCENARIOS
from streamgauge.papers.pcdd.study import METHODS, PUBLISHED_RATES, PCDDStudy
from streamgauge.report.render.page import Block, Page, Section
from streamgauge.report.render.style import COLORS, TEXT_COLOR, ReportFigure
from streamgauge.report.render.tables import Cell, ReportTable

_METHOD_LABELS = {
    "pcdd": "PCDD",
    "ddal": "DDAL, tuned",
    "ddal-default": "DDAL, untuned",
    "rank": "Rank scores",
}
_RATE_LABELS = {
    "detection_rate": "Detection",
    "error_rate": "Error",
    "false_alarm_rate": "False alarms",
    "miss_rate": "Misses",
    "selection_rate": "Correct member",
    "unmatched_rate": "Unmatched",
}


def build_study_summary(study: PCDDStudy) -> list[Block]:
    """Return the terminal output: the mean rates and the significance tests."""
    return [*_build_rate_blocks(study), *_build_test_blocks(study)]


def build_study_page(study: PCDDStudy) -> Page:
    """Return the report, with the counterparts of the paper's Figures 2 and 3."""
    figures = [
        ReportFigure(
            rate.replace("_", "-"),
            f"Drift {label} by fold, as in the paper's Figure {figure_number}. Horizontal lines "
            "mark the published values.",
            partial(_draw_rates, study=study, rate=rate, label=label),
        )
        for figure_number, rate, label in (
            (2, "detection_rate", "detection rate"),
            (3, "error_rate", "detection error rate"),
        )
    ]
    return Page(
        "The PCDD study on Poker-Hand",
        [
            Section("Rates", [*_build_rate_blocks(study), *figures]),
            Section("PCDD versus DDAL", _build_test_blocks(study)),
            Section("Folds", [_build_fold_table(study)]),
        ],
    )


def _build_fold_table(study: PCDDStudy) -> ReportTable:
    rows: list[list[Cell]] = []
    for result in sorted(study.results, key=lambda result: SCENARIOS.index(result.scenario)):
        rates = [getattr(result.rates, rate) for rate in _RATE_LABELS]
        rows.append([result.scenario, _METHOD_LABELS[result.method], result.fold, *rates])
    header = ["Scenario", "Method", "Fold", *_RATE_LABELS.values()]
    return ReportTable("folds", "Rates on each stream", header, rows)


def _build_rate_blocks(study: PCDDStudy) -> list[Block]:
    rows: list[list[Cell]] = []
    for scenario in SCENARIOS:
        for method, label in _METHOD_LABELS.items():
            published = PUBLISHED_RATES.get(method)
            published_mean = None if published is None else round(fmean(published[scenario]), 3)
            means = [round(study.compute_mean(method, scenario, rate), 3) for rate in _RATE_LABELS]
            rows.append([scenario, label, published_mean, *means])
    caption = (
        f"Means of five folds: {study.rows:,} hands, windows of {study.window} rows, "
        f"seed {study.seed}"
    )
    clustering_note = (
        f"The clusters are the best separated of {study.restarts} k-means runs, which favors PCDD."
        if study.restarts > 1
        else "The clusters are from a single k-means run."
    )
    header = ["Scenario", "Method", "Published", *_RATE_LABELS.values()]
    return [
        ReportTable("rates", caption, header, rows),
        [
            "Detection is the paper's Eq. 2, the fraction of alarms that coincide with a drift, "
            "and Published is its value in the paper. It ignores misses, and an alarm in every "
            "window scores about 1/3.",
            "For an unmatched window, PCDD selects no member, which counts as an alarm. The "
            "rank-score selector marks it as novel, selects the nearest member, and raises an "
            "alarm only when the member changes.",
            "DDAL cannot select a member, so each of its alarms selects the true one. It was "
            "tuned on separate streams.",
            f"The paper states neither its window size nor its feature scaling. {clustering_note}",
        ],
    ]


def _build_test_blocks(study: PCDDStudy) -> list[Block]:
    rows: list[list[Cell]] = []
    for source, label in (("measured", "This run"), ("printed", "Published Table 3")):
        tests = study.tests[source]
        unpaired, paired, signed = tests["unpaired_t"], tests["paired_t"], tests["wilcoxon"]
        rows += [
            [label, "unpaired t", f"t = {unpaired['t']:.4f}", unpaired["p"]],
            [label, "paired t", f"t = {paired['t']:.4f}", paired["p"]],
            [label, "signed-rank", f"W = {signed['w']:g}, z = {signed['z']:.4f}", signed["p"]],
        ]
    return [
        ReportTable(
            "tests",
            "Detection rates of PCDD and DDAL, 15 pairs",
            ["Rates", "Test", "Statistic", "p"],
            rows,
        ),
        "The paper reports t = 9.6981, z = -3.4163 and W = 0; only W follows from its Table 3. All "
        "15 pairs are from one dataset, so these p-values do not generalize to other data.",
    ]


def _draw_rates(figure: Figure, study: PCDDStudy, rate: str, label: str) -> None:
    figure.set_size_inches(8, 2.9)
    panels = figure.subplots(1, len(SCENARIOS), sharey=True)
    for axes, scenario in zip(panels, SCENARIOS, strict=True):
        for i, method in enumerate(METHODS):
            values = study.get_rates(method, scenario, rate)
            x = np.arange(1, len(values) + 1) + (i - 1) * 0.27
            axes.bar(x, values, 0.25, color=COLORS[i], label=_METHOD_LABELS[method])
            if method in PUBLISHED_RATES:
                published = np.array(PUBLISHED_RATES[method][scenario])
                heights = published if rate == "detection_rate" else 1 - published
                legend_label = "Published" if i == 0 else None
                axes.hlines(heights, x - 0.14, x + 0.14, color=TEXT_COLOR, label=legend_label)
        axes.set(title=scenario.capitalize(), xlabel="Fold", xticks=range(1, 6), ylim=(0, 1.02))
    panels[0].set_ylabel(label.capitalize())
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
