"""A report page: sections of text, figures and tables, rendered as self-contained HTML."""

import base64
import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
lazy from importlib.metadata import version

lazy from jinja2 import Environment, PackageLoader

from streamgauge.escaping import escape_control_characters
from streamgauge.report.render.latex_table import render_latex
from streamgauge.report.render.output_directory import OutputDirectory
from streamgauge.report.render.style import ReportFigure
from streamgauge.report.render.tables import (
    ReportTable,
    format_table_cell,
    render_csv,
    render_markdown,
)
from streamgauge.version import __version__

FIGURE_FORMATS = ("svg", "pdf", "png")
_TABLE_RENDERERS = {"csv": render_csv, "md": render_markdown, "tex": render_latex}

# A paragraph, a bulleted list, a table or a figure. All text is plain text, not markup.
Block = str | list[str] | ReportTable | ReportFigure


@dataclass(frozen=True)
class Section:
    """A heading and its content blocks. A section without blocks is not rendered."""

    heading: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    """A complete report. A notebook displays it as HTML.

    Parameters
    ----------
    title
        The document title and top-level heading.
    sections
        The content, in order.
    kind
        The report type. If it is set, `write` removes the stale files of an earlier report of the
        same type, such as a figure that the new report does not have.
    attachments
        Tables that are not displayed, but that `write` exports as CSV.
    """

    title: str
    sections: Sequence[Section]
    kind: str | None = None
    attachments: Sequence[ReportTable] = ()

    def render_html(self, standalone: bool = True) -> str:
        """Render the page as HTML, with embedded figures.

        Parameters
        ----------
        standalone
            If true, return a complete document; otherwise a fragment to embed in another page.
        """
        figures = self._select_blocks(ReportFigure)
        return self._render_template({f.name: f.render("svg")[0] for f in figures}, standalone)

    def write(self, output_directory: str | PathLike[str]) -> Path:
        """Write ``report.html``, and each figure and table as separate files.

        Parameters
        ----------
        output_directory
            The output directory, which is created if necessary.

        Returns
        -------
        Path
            The path of the HTML file.
        """
        directory = OutputDirectory(output_directory, self.kind or "report")
        svg_images = {}
        for figure in self._select_blocks(ReportFigure):
            images = dict(zip(FIGURE_FORMATS, figure.render(*FIGURE_FORMATS), strict=True))
            svg_images[figure.name] = images["svg"]
            for extension, content in images.items():
                directory.write(f"{figure.name}.{extension}", content)
        for table in self._select_blocks(ReportTable):
            for extension, render_table in _TABLE_RENDERERS.items():
                directory.write(f"{table.name}.{extension}", render_table(table))
            if table.has_deviations:
                directory.write(f"{table.name}-sd.csv", render_csv(table, "deviation"))
        for table in self.attachments:
            directory.write(f"{table.name}.csv", render_csv(table))
        html = self._render_template(svg_images, standalone=True)
        report_path = directory.write("report.html", html)
        if self.kind:
            directory.remove_stale()
        return report_path

    def _repr_html_(self) -> str:
        return self.render_html(standalone=False)

    def _select_blocks[T](self, block_type: type[T]) -> list[T]:
        blocks = (block for section in self.sections for block in section.blocks)
        return [block for block in blocks if isinstance(block, block_type)]

    def _render_template(self, svg_images: Mapping[str, bytes], standalone: bool) -> str:
        environment = Environment(
            loader=PackageLoader("streamgauge.report.render", "."),
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters.update(
            format_table_cell=format_table_cell,
            escape_control_characters=escape_control_characters,
        )
        versions = [f"streamgauge {__version__}", f"Python {platform.python_version()}"]
        versions += [f"{name} {version(name)}" for name in ("numpy", "scipy", "numba")]
        return environment.get_template("page.html").render(
            page=self,
            standalone=standalone,
            versions=versions,
            images={name: base64.b64encode(svg).decode() for name, svg in svg_images.items()},
        )
