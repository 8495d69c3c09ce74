"""The report of the online regression study."""

from streamgauge.papers.regression.study import RegressionStudy
from streamgauge.report.figures.curves import Curve, plot_curves
from streamgauge.report.figures.rank_diagram import plot_rank_diagram
from streamgauge.report.pages.ranking import build_ranking_sections, build_ranking_summary
from streamgauge.report.render.page import Block, Page, Section
from streamgauge.report.render.tables import Cell, ReportTable

_PAPER_TITLE = "Unveiling Statistical Significance of Online Regression over Multiple Datasets"
_PROTOCOL_DESCRIPTIONS = {
    "paper": "The paper's protocol: each learner trains on the rows that the authors' code "
    "selects, which for OLR, RLS and PA include test rows. SGD, MBGD, ORR and OLR sample rows at "
    "random, so their scores cannot match the published ones exactly.",
    "fair": "The fair protocol: all learners have an intercept and train on the same shuffled "
    "training rows. RLS* (with the standard initialization) and exact Ridge are baselines, and are "
    "not ranked with the paper's eight learners.",
}


def build_study_summary(study: RegressionStudy) -> list[Block]:
    """Return the terminal output: the measured and published scores, then the ranking."""
    return [
        _PROTOCOL_DESCRIPTIONS[study.protocol],
        _build_score_table(study),
        _build_statistics_table(study),
        *build_ranking_summary(study.verdict, pairs=False),
    ]


def build_study_page(study: RegressionStudy) -> Page:
    """Return the report: the ranking, and a comparison with the published scores."""
    curves = {
        dataset: {name: Curve(study.checkpoints[dataset], mse) for name, mse in by_learner.items()}
        for dataset, by_learner in study.curves.items()
    }
    figure = plot_curves(curves, "MSE on the test fold", along="Training rows")
    verdict_section, *other_sections = build_ranking_sections(study.verdict, figures=[figure])
    comparison: list[Block] = [
        f'The published scores are from Table II of "{_PAPER_TITLE}".',
        _PROTOCOL_DESCRIPTIONS[study.protocol],
        list(study.notes),
        _build_score_table(study),
        _build_statistics_table(study),
        "The critical difference diagram of the published scores:",
        plot_rank_diagram(study.published_verdict, "printed-critical-difference"),
    ]
    return Page(
        "The online regression study",
        [verdict_section, Section("Comparison with the paper", comparison), *other_sections],
    )


def _build_score_table(study: RegressionStudy) -> ReportTable:
    rows: list[list[Cell]] = []
    for dataset, scores in study.scores.items():
        baselines, published = study.baseline_scores[dataset], study.published_scores[dataset]
        rows.append([f"{dataset}, measured", *scores.values(), *baselines.values()])
        rows.append([f"{dataset}, published", *published.values(), *[None] * len(baselines)])
    header = ["Dataset", *scores, *baselines]
    return ReportTable("beside-table-ii", "Mean squared error", header, rows)


def _build_statistics_table(study: RegressionStudy) -> ReportTable:
    rows: list[list[Cell]] = [
        [label, verdict.friedman.chi2, verdict.friedman.f, verdict.nemenyi_cd]
        for label, verdict in (("Measured", study.verdict), ("Published", study.published_verdict))
    ]
    header = ["Scores", "Friedman's χ²", "Iman-Davenport F", "Critical difference"]
    return ReportTable("statistics", "Test statistics of each score table", header, rows)
