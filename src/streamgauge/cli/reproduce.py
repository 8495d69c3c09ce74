"""The ``streamgauge reproduce`` commands."""

from pathlib import Path
from typing import Literal

from cyclopts import App

lazy from streamgauge.papers.pcdd import study as pcdd_study
lazy from streamgauge.papers.regression import study as regression_study
lazy from streamgauge.report.pages import online_regression as regression_page
lazy from streamgauge.report.pages import pcdd as pcdd_page
lazy from streamgauge.report.render.output_directory import OutputDirectory
lazy from streamgauge.report.render.terminal import print_blocks, show_progress
lazy from streamgauge.service.console import print_json, print_note

reproduce_app = App(
    name="reproduce", help="Reproduce the experiment of a paper.", help_format="markdown"
)


@reproduce_app.command(name="online-regression")
def reproduce_online_regression(
    *,
    data: Path | None = None,
    protocol: Literal["paper", "fair"] = "paper",
    out: Path | None = None,
    json: bool = False,
) -> None:
    """Run the study of the online regression paper: eight learners on eight datasets.

    Parameters
    ----------
    data
        The directory of the paper's four real datasets. By default, they are downloaded.
    protocol
        "paper" trains each learner on the rows that the authors' code selects, which include test
        rows. "fair" trains all learners on the same training rows.
    out
        The output directory for the report, figures and tables.
    json
        Print the result as JSON.
    """
    output_directory = None if out is None else OutputDirectory(out)
    with show_progress("Running the study") as update_progress:
        study = regression_study.run_study(protocol, data, progress=update_progress)
    for note in study.notes:
        print_note(note)
    if json:
        print_json(study.to_dict())
    else:
        print_blocks(regression_page.build_study_summary(study))
    if output_directory is not None:
        print_note(f"Wrote {study.report().write(output_directory)}")


@reproduce_app.command(name="pcdd")
def reproduce_pcdd(
    *,
    rows: int = 1_025_010,
    seed: int = 0,
    window: int = 50,
    restarts: int = 64,
    out: Path | None = None,
    json: bool = False,
) -> None:
    """Run the study of the PCDD paper: sudden, gradual and recurring drift in poker hands.

    Parameters
    ----------
    rows
        The number of hands to generate.
    seed
        The random seed for the hands, clusters, folds and streams.
    window
        The number of rows in a window. The paper does not state it.
    restarts
        The number of k-means runs, of which the one with the best separated clusters is used.
    out
        The output directory for the report, figures and tables.
    json
        Print the result as JSON.
    """
    output_directory = None if out is None else OutputDirectory(out)
    with show_progress("Running the study") as update_progress:
        study = pcdd_study.run_study(
            rows, seed, window=window, restarts=restarts, progress=update_progress
        )
    if json:
        print_json(study.to_dict())
    else:
        print_blocks(pcdd_page.build_study_summary(study))
    if output_directory is not None:
        print_note(f"Wrote {study.report().write(output_directory)}")
