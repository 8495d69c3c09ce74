"""The ``streamgauge rank`` command."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from streamgauge.cli.options import ReadOptionsGroup, RepeatedOption
from streamgauge.data.parsing.options import DEFAULT_READ_OPTIONS
from streamgauge.errors import InputError
lazy from streamgauge.data.reader.open_file import OpenFile
lazy from streamgauge.report.pages.ranking import build_ranking_summary
lazy from streamgauge.report.render.terminal import print_blocks
lazy from streamgauge.service.console import print_json, print_note
lazy from streamgauge.service.score_file import read_score_file
lazy from streamgauge.stats.ranking import rank as rank_scores


def rank(
    scores: Annotated[Path, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    better: Literal["lower", "higher"],
    dataset: str | None = None,
    model: str | None = None,
    score: str | None = None,
    step: str | None = None,
    repeat: RepeatedOption = (),
    curve: Literal["last", "mean"] | None = None,
    gaps: Literal["refuse", "worst", "drop-models"] = "refuse",
    uneven_runs: bool = False,
    posthoc: str = "wilcoxon",
    control: str | None = None,
    rope: float | None = None,
    scale: Literal["auto", "difference", "ratio"] = "auto",
    alpha: float = 0.05,
    decimals: int | None = None,
    out: Path | None = None,
    json: bool = False,
    read_options: ReadOptionsGroup = DEFAULT_READ_OPTIONS,
) -> None:
    """Rank models from a table of scores, and test which pairs differ significantly.

    Parameters
    ----------
    scores
        A table with one row per dataset and one column per model, or with one row per score.
        Repeated runs are averaged. Use - for standard input.
    better
        Whether lower or higher scores are better.
    dataset
        The column of dataset names.
    model
        The column of model names.
    score
        The column of scores, in a table with one row per score.
    step
        The column of steps, in a table of learning curves.
    repeat
        A column that identifies repeated runs, if it does not have a name such as seed or fold.
    curve
        How to reduce a learning curve to one score.
    gaps
        The policy for missing scores: report an error, rank them last, or exclude the models that
        have any.
    uneven_runs
        Average the available runs instead of treating a missing run as a missing score.
    posthoc
        wilcoxon (exact, with Holm's adjustment), wilcoxon-shaffer or sign; on mean ranks, nemenyi,
        holm, shaffer or bonferroni-dunn; or bayes, which adds posterior probabilities.
    control
        Test only the pairs that include this model. Choose it before you see the scores.
    rope
        For bayes, the half-width of the region of practical equivalence: in the units of the
        scores or, with --scale ratio, as a fraction.
    scale
        How two scores are compared. auto uses ratios for nonnegative losses.
    alpha
        The family-wise significance level of the pairwise tests.
    decimals
        The number of decimals in the table of scores. By default, about four significant digits.
    out
        The output directory for report.html, the figures and the tables.
    json
        Print the result as JSON.
    """
    file = OpenFile(scores, read_options)
    table, notes = read_score_file(file, read_options)
    for note in notes:
        print_note(note)
    verdict = rank_scores(
        table,
        better,
        posthoc=posthoc,
        alpha=alpha,
        control=control,
        rope=rope,
        scale=scale,
        dataset=dataset,
        model=model,
        score=score,
        step=step,
        repeat=repeat,
        keep=read_options.keep,
        missing=read_options.missing,
        curve=curve,
        gaps=gaps,
        uneven_runs=uneven_runs,
        decimals=decimals,
    )
    if verdict.table.has_unlabeled_repeats and (line_number := file.source.repeated_header_line):
        raise InputError(
            f"{file.display_name}: A second table of the same datasets starts at "
            f"{file.source.row_label} {line_number}. Remove one table or, if they are repeated "
            "runs to average, remove the second header."
        )
    if out is not None:
        print_note(f"Wrote {verdict.write(out)}")
    if json:
        print_json(verdict.to_dict())
    else:
        print_blocks(build_ranking_summary(verdict))
