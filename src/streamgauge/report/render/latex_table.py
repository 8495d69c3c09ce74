"""Export of report tables to LaTeX, in floats that fit a page."""

import re
from itertools import accumulate, groupby, product

from streamgauge.escaping import wrap_text
from streamgauge.report.render.latex_text import escape_latex, needs_unicode_engine
from streamgauge.report.render.tables import (
    MAX_TEXT_WIDTH,
    ReportTable,
    format_table_cell,
    split_columns,
)

# The text area of the article class is 345 points wide and 550 points high.
_TEXT_WIDTH = 345
_LINES_PER_PAGE = 56
_MAX_PENDING_FLOATS = 12  # LaTeX's queue of unplaced floats is limited


def render_latex(table: ReportTable) -> str:
    """Return the table as LaTeX for booktabs, split into several floats if it exceeds a page."""
    header = table.wrap_header()
    rows = [
        [wrap_text(format_table_cell(cell), MAX_TEXT_WIDTH) or [""] for cell in row]
        for row in table.rows
    ]
    widths_em = [
        max(_estimate_width_em(line) for cell in column for line in cell)
        for column in zip(header, *rows, strict=True)
    ]
    line_counts = [max(map(len, row)) for row in rows]
    # A column takes 10 points per em plus 12 of padding, or 8 plus 6 in the small font.
    needs_small_font = (
        sum(10 * width + 12 for width in widths_em) > _TEXT_WIDTH
        or sum(line_counts) > 0.6 * _LINES_PER_PAGE
    )
    column_groups = _group_columns(table, [8 * width + 6 for width in widths_em])
    page_indices = [total // _LINES_PER_PAGE for total in accumulate(line_counts)]
    row_groups = [[*group] for _, group in groupby(range(len(rows)), page_indices.__getitem__)]
    is_numeric, caption = table.numeric_mask, escape_latex(format_table_cell(table.caption))

    def format_row(row: list[list[str]], columns: list[int], row_index: int = -1) -> str:
        cells = (
            _format_latex_cell(row[j], is_numeric[j], (row_index, j) in table.bold, row is header)
            for j in columns
        )
        rule = "\\midrule\n" if row_index == table.body_row_count else ""
        return rule + " & ".join(cells) + r" \\"

    lines = []
    for n, (columns, row_indices) in enumerate(product(column_groups, row_groups or [[]])):
        if n > 0 and n % _MAX_PENDING_FLOATS == 0:
            lines.append(r"\clearpage")
        lines += [
            r"\begin{table}",
            r"\centering\setlength{\belowcaptionskip}{4pt}"
            + r"\scriptsize\setlength{\tabcolsep}{3pt}" * needs_small_font,
            rf"\caption{{{caption}{' (continued)' * (n > 0)}}}",
            rf"\label{{tab:{table.name}{f'-{n + 1}' * (n > 0)}}}",
            rf"\begin{{tabular}}{{{''.join('r' if is_numeric[j] else 'l' for j in columns)}}}",
            r"\toprule",
            format_row(header, columns),
            r"\midrule",
            *(format_row(rows[i], columns, i) for i in row_indices),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
    body = "\n".join(lines)
    requirements = r"\usepackage{booktabs}"
    if needs_unicode_engine(body):
        requirements += ", and XeLaTeX or LuaLaTeX with a font that covers all characters"
    return f"% Requires {requirements}\n{body}\n"


def _group_columns(table: ReportTable, widths: list[float]) -> list[list[int]]:
    """Split the columns into the fewest floats. Those of a score table get similar widths."""
    groups = split_columns(widths, _TEXT_WIDTH, table.key_column_count)
    if len(groups) == 1 or not table.footer_row_count:
        return groups
    splits = (split_columns(widths, w, table.key_column_count) for w in range(_TEXT_WIDTH + 1))
    return next(split for split in splits if len(split) == len(groups))


def _format_latex_cell(lines: list[str], is_numeric: bool, is_bold: bool, is_header: bool) -> str:
    """Escape a wrapped cell. A header is aligned at its last line, other cells at their first."""
    if is_numeric and not is_header:
        words = " ".join(lines).split(" ")
        text = " ".join(map(_format_latex_number, words))
    elif len(lines) > 1:
        position, alignment = "b" if is_header else "t", "r" if is_numeric else "l"
        text = r"\\".join(map(escape_latex, lines))
        text = rf"\begin{{tabular}}[{position}]{{@{{}}{alignment}@{{}}}}{text}\end{{tabular}}"
    else:
        text = escape_latex(lines[0])
    if is_bold and "$" in text:
        text = rf"\boldmath {text}"
    return rf"\textbf{{{text}}}" if is_bold else text


def _format_latex_number(word: str) -> str:
    """Use math mode for minus signs, infinities and exponents. Escape any other word."""
    if match := re.fullmatch(r"(-?[\d.]+)e\+?(-?)0*(\d+)", word):
        return rf"${match[1]}{{\times}}10^{{{match[2]}{match[3]}}}$"
    if word in ("inf", "-inf"):
        return rf"${word.removesuffix('inf')}\infty$"
    return re.sub(r"^-(?=\d)", "$-$", escape_latex(word))


def _estimate_width_em(text: str) -> float:
    """Return a slight overestimate of the width of ``text`` in Computer Modern, in ems."""
    return sum(
        0.33 if c in ".,:il -" else 0.82 if c.isupper() or c in "mw%&+=±" else 0.56 for c in text
    )
