"""The report of a ranking: its terminal summary, page sections and tables."""

from collections.abc import Sequence

from streamgauge.array_types import FloatArray
from streamgauge.report.figures.pair_matrix import plot_pair_matrix
from streamgauge.report.figures.rank_diagram import plot_rank_diagram, plot_rank_intervals
from streamgauge.report.render.journal_table import build_journal_table
from streamgauge.report.render.page import Block, Page, Section
from streamgauge.report.render.style import ReportFigure
from streamgauge.report.render.tables import Cell, NumberCell, ReportTable
from streamgauge.stats.inference.bayes import DEFAULT_DRAW_COUNT
from streamgauge.stats.inference.friedman import PERMUTATION_COUNT
from streamgauge.stats.inference.signed_rank import MAX_EXACT_SIZE
from streamgauge.stats.verdict import Verdict

MAX_PLOTTED_MODELS = 60
_MAX_PRINTED_PAIRS = 45
_MAX_PRINTED_SCORES = 1_000

_FRIEDMAN_METHODS = {
    "exact": "is exact",
    "permutation": (
        f"is estimated from {PERMUTATION_COUNT:,} permutations within datasets, with a seed "
        "derived from the table"
    ),
    "chi-square": "uses the chi-square approximation, because the table is large",
}
_PAIRWISE_TESTS = {
    "wilcoxon": "Wilcoxon's signed-rank test, which assumes symmetric paired differences",
    "sign": "the exact sign test, which uses only the signs of the paired differences",
    "range": "Nemenyi's test on mean ranks, whose result for a pair depends on the other models",
    "z": "the z test on mean ranks, whose result for a pair depends on the other models",
}


def build_ranking_summary(verdict: Verdict, pairs: bool = True) -> list[Block]:
    """Return the terminal output: the summary, notes, ranks and, if ``pairs``, the pairs table."""
    blocks: list[Block] = ["\n".join(verdict.summary), verdict.notes, build_ranks_table(verdict)]
    if not pairs:
        return blocks
    if verdict.table.has_repeats or verdict.decimals is not None:
        is_small = verdict.table.values.size <= _MAX_PRINTED_SCORES
        blocks.append(build_scores_table(verdict) if is_small else "For the scores, use --out.")
    if len(verdict.pairs) > _MAX_PRINTED_PAIRS:
        return [*blocks, f"For all {len(verdict.pairs):,} pairs, use --json or --out."]
    return [*blocks, build_pairs_table(verdict)]


def build_ranking_sections(verdict: Verdict, figures: Sequence[Block] = ()) -> list[Section]:
    """Return the sections Verdict, Figures, Scores and Method. ``figures`` extends the second."""
    headline, *details = verdict.summary
    notes: list[Block] = ["Notes:", verdict.notes] if verdict.notes else []
    return [
        Section("Verdict", [headline, details, *notes, build_ranks_table(verdict)]),
        Section("Figures", [*build_ranking_figures(verdict), *figures]),
        Section("Scores", [build_pairs_table(verdict), build_scores_table(verdict)]),
        Section("Method", [describe_method(verdict), build_friedman_table(verdict)]),
    ]


def build_ranking_page(verdict: Verdict) -> Page:
    """Return the report page of `streamgauge.rank`."""
    title = f"{len(verdict.models)} models ranked on {verdict.datasets:,} datasets"
    return Page(title, build_ranking_sections(verdict), "rank")


def build_ranking_figures(verdict: Verdict) -> list[ReportFigure | str]:
    """Return the diagram, the pairwise matrix and, if they are informative, the rank intervals."""
    if len(verdict.models) > MAX_PLOTTED_MODELS:
        return [f"Figures are drawn for at most {MAX_PLOTTED_MODELS} models."]
    figures: list[ReportFigure | str] = [plot_rank_diagram(verdict), plot_pair_matrix(verdict)]
    if len(verdict.models) > 2 and any(pair.significant for pair in verdict.pairs):
        figures.append(plot_rank_intervals(verdict))
    return figures


def describe_method(verdict: Verdict) -> list[str]:
    """Describe the statistical procedure in enough detail for the methods section of a paper."""
    options, procedure = verdict.method, verdict.method.procedure
    family = "All pairs" if options.control is None else f"The pairs that include {options.control}"
    correction = f"{procedure.correction}'s adjustment" if procedure.correction else "The test"
    pairwise = (
        f"{family} are compared, two-sided, by {_PAIRWISE_TESTS[procedure.test]}. {correction} "
        f"accounts for the number of comparisons ({len(verdict.pairs):,}), "
        f"at alpha {options.alpha:g}."
    )
    if procedure.test == "wilcoxon":
        pairwise += " Zero differences are dropped. The p-values are exact, also with ties"
        if verdict.datasets > MAX_EXACT_SIZE:
            pairwise += (
                f", for up to {MAX_EXACT_SIZE} nonzero differences, and saddlepoint approximations "
                "for more"
            )
        pairwise += "."
    differences = "log ratios" if options.scale == "ratio" else "differences"
    items = [
        "All datasets have equal weight. Models are ranked within each dataset, and tied models "
        "get their average rank. Scores that differ only by floating-point error are tied.",
        "The p-value of Friedman's test, with tie correction, "
        f"{_FRIEDMAN_METHODS[verdict.friedman.method]}.",
        pairwise,
        f"Effect sizes are {options.select_estimator(verdict.datasets)} estimates from the paired "
        f"{differences} of scores. Their confidence intervals are not adjusted for multiple "
        "comparisons.",
        "A model's rank interval runs from one plus the number of significantly better models to "
        "the total number of models minus the number of significantly worse ones.",
    ]
    if options.posthoc == "bayes":
        items.append(
            "Posterior probabilities are from the Bayesian signed-rank test, with a region of "
            f"practical equivalence (ROPE) of {options.rope:g}, a prior weight of 0.5 at zero and "
            f"{DEFAULT_DRAW_COUNT:,} draws."
        )
    return items


def build_ranks_table(verdict: Verdict) -> ReportTable:
    """Return the table of mean ranks and simultaneous rank intervals."""
    rows: list[list[Cell]] = [
        [
            model,
            NumberCell(verdict.mean_ranks[model], 2),
            f"{best} to {worst}" if best != worst else str(best),
        ]
        for model, (best, worst) in verdict.rank_intervals.items()
    ]
    caption = f"Mean ranks and simultaneous {100 * (1 - verdict.method.alpha):g}% rank intervals"
    return ReportTable("ranks", caption, ["Model", "Mean rank", "Rank interval"], rows)


def build_pairs_table(verdict: Verdict) -> ReportTable:
    """Return the table of pairwise tests, with significant results in bold."""
    options = verdict.method
    header = ["Model", "Against", "Wins", "Ties", "Losses", options.scale.capitalize()]
    header += ["CI low", "CI high", "Adjusted p", "Significant"]
    bold_columns = header.index("Adjusted p"), header.index("Significant")
    if options.posthoc == "bayes":
        header += ["P(better)", "P(ROPE)", "P(worse)"]
    rows: list[list[Cell]] = [
        [
            *(pair.better, pair.worse, pair.wins, pair.ties, pair.losses),
            *(pair.effect, pair.low, pair.high, pair.p, "yes" if pair.significant else "no"),
            *(pair.posterior or ()),
        ]
        for pair in verdict.pairs
    ]
    formula = "Model / Against" if options.scale == "ratio" else "Model - Against"
    caption = (
        f"Pairwise tests ({options.procedure.title}): {options.select_estimator(verdict.datasets)} "
        f"{options.scale} ({formula}) with its unadjusted {100 * (1 - options.alpha):g}% "
        "confidence interval"
    )
    bold = {(i, j) for i, p in enumerate(verdict.pairs) if p.significant for j in bold_columns}
    return ReportTable("pairs", caption, header, rows, bold)


def build_scores_table(verdict: Verdict) -> ReportTable:
    """Return the table of ranked scores, with the models in order of mean rank."""
    table = verdict.table
    order = [table.models.index(model) for model in verdict.models]

    def convert_to_dict(values: FloatArray) -> dict[str, dict[str, float]]:
        return {
            dataset: dict(zip(verdict.models, row, strict=True))
            for dataset, row in zip(table.datasets, values[:, order].tolist(), strict=True)
        }

    return build_journal_table(
        convert_to_dict(table.values),
        verdict.method.better,
        deviations=convert_to_dict(table.deviations) if table.has_repeats else None,
        decimals=verdict.decimals,
        magnitudes=table.magnitudes[:, order],
    )


def build_friedman_table(verdict: Verdict) -> ReportTable:
    """Return the table of Friedman's and the Iman-Davenport statistic."""
    result, df = verdict.friedman, len(verdict.models) - 1
    rows: list[list[Cell]] = [
        ["No", result.chi2, result.p_chi2, result.f, result.p_f],
        ["Yes", result.chi2_tied, result.p_chi2_tied, result.f_tied, result.p_f_tied],
    ]
    caption = (
        "Friedman's chi-square and the Iman-Davenport F statistic, with approximate p-values. "
        f"Nemenyi's critical difference is {verdict.nemenyi_cd:.3f}"
    )
    f_header = f"F({df}, {df * (verdict.datasets - 1)})"
    header = ["Tie correction", f"Chi-square({df})", "p (chi-square)", f_header, "p (F)"]
    return ReportTable("friedman", caption, header, rows)
