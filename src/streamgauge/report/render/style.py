"""The style of figures, and their export to files. matplotlib is imported on first use."""

import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

lazy from matplotlib import rc_context, rcParams
lazy from matplotlib.axis import Axis
lazy from matplotlib.figure import Figure
lazy from matplotlib.text import Text
lazy from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from streamgauge.escaping import escape_single_line, wrap_text
from streamgauge.report.render.fonts import DEFAULT_FAMILY, find_fonts

# The colorblind-safe Okabe-Ito palette.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
TEXT_COLOR, SECONDARY_COLOR, GRID_COLOR = "#1f2328", "#6b7280", "#e5e7eb"
_LINE_STYLES = ("-", "--", ":", "-.", (0, (6, 1, 1, 1, 1, 1)))
_DEFAULT_SIZE_INCHES = (7, 3.5)

_RC_PARAMS: dict[Any, Any] = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "font.family": [DEFAULT_FAMILY],
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "savefig.bbox": "tight",
    "savefig.dpi": 150,
    "svg.hashsalt": "streamgauge",
    "text.parse_math": False,  # a model may be named "$x$"
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
}
_MISSING_GLYPHS_NOTE = "Boxes replace characters that no installed font has. Install Noto fonts."
# Without timestamps, the same figure gives the same bytes.
_FILE_METADATA = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}

# A dataclass evaluates its annotations. This alias is evaluated lazily, so it defers the import.
type DrawFunction = Callable[[Figure], None]


@dataclass(frozen=True)
class ReportFigure:
    """A figure that is drawn only when it is rendered.

    Parameters
    ----------
    name
        The stem of the exported files. It must not come from user input.
    caption
        The caption and alternative text.
    draw
        A function that draws on an empty matplotlib figure and sets its size.
    """

    name: str
    caption: str
    draw: DrawFunction

    def render(self, *formats: str) -> list[bytes]:
        """Return the file content for each of ``formats``: ``"svg"``, ``"pdf"`` or ``"png"``."""
        with rc_context(_RC_PARAMS), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = self._create_figure()
            buffers = [io.BytesIO() for _ in formats]
            for buffer, file_format in zip(buffers, formats, strict=True):
                figure.savefig(buffer, format=file_format, metadata=_FILE_METADATA.get(file_format))
                figure.set_layout_engine("none")  # reuse the layout for the other formats
        return [buffer.getvalue() for buffer in buffers]

    def _create_figure(self) -> Figure:
        """Draw the figure, a second time if it needs fallback fonts. Requires an ``rc_context``."""
        self.draw(figure := Figure(figsize=_DEFAULT_SIZE_INCHES))
        families, is_covered = find_fonts("".join(t.get_text() for t in figure.findobj(Text)))
        if len(families) > 1:
            rcParams["font.family"] = families
            self.draw(figure := Figure(figsize=_DEFAULT_SIZE_INCHES))
        if not is_covered:
            figure.text(0, 0, _MISSING_GLYPHS_NOTE, color=SECONDARY_COLOR, va="top")
        return figure

    def _repr_svg_(self) -> str:
        return self.render("svg")[0].decode()


def get_line_style(index: int) -> dict[str, Any]:
    """Return the color and dash pattern of line ``index``. The patterns also work in grayscale."""
    return {
        "color": COLORS[index % len(COLORS)],
        "linestyle": _LINE_STYLES[index % len(_LINE_STYLES)],
    }


def format_label(name: object, width: int = 32) -> str:
    """Escape a name and wrap it at ``width``. Elide its middle if it exceeds three lines."""
    text = escape_single_line(name)
    if len(text) > 3 * width:
        text = f"{text[: 2 * width]}…{text[-width // 2 :]}"
    # matplotlib omits labels that start with "_" from legends, so prepend a zero-width space.
    return ("\u200b" if text.startswith("_") else "") + "\n".join(wrap_text(text, width))


def format_log_axis(axis: Axis, subs: Sequence[float] = (1,)) -> None:
    """Put plain-text labels at ``subs`` times each power of ten, because mathtext is disabled."""
    axis.set_major_locator(LogLocator(subs=subs))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())
