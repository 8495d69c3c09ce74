"""The mixin for results that have a report."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

lazy from streamgauge.report.registry import build_page

if TYPE_CHECKING:
    from streamgauge.report.render.page import Page


class Reportable:
    """A result with a report page, which `streamgauge.report.registry` selects by its class."""

    def report(self) -> Page:
        """Return the report page."""
        return build_page(self)

    def write(self, folder: str | PathLike[str]) -> Path:
        """Write ``report.html``, its figures and its tables.

        Parameters
        ----------
        folder
            The output directory, which is created if necessary.

        Returns
        -------
        Path
            The path of ``report.html``.
        """
        return self.report().write(folder)

    def _repr_html_(self) -> str:
        return self.report().render_html(standalone=False)
