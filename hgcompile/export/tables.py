"""The constraint table as plain text, TSV or LaTeX. Users' labels stay text in each."""

import csv
import io
import textwrap
from collections.abc import Callable, Iterator

from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.table import LEGEND, constraint_rows
from hgcompile.text.tables import as_text

_HEADINGS = ["number", "filler", "place", "category", "harmony", "cost"]
_WIDEST_COLUMN = 60
_LATEX_ESCAPES = {letter: f"\\symbol{{{ord(letter)}}}" for letter in "\\{}$&#^_%~[]*"} | {
    " ": "\\ ",
    "'": "\\textquotesingle{}",
    "`": "\\textasciigrave{}",
    "ε": "\\ensuremath{\\varepsilon}",
    # Braces stop the ligatures -- << >> and ,,
    **{letter: f"{{{letter}}}{{}}" for letter in "-<>,"},
}
_LATEX_PREAMBLE = r"""% For labels beyond the Latin script, use lualatex and \setmonofont.
\documentclass{article}
\usepackage{iftex}
\ifPDFTeX\usepackage[T1]{fontenc}\else\usepackage{fontspec}\fi
\usepackage[margin=2cm]{geometry}
\usepackage{amsmath,array,longtable}
\begin{document}"""


def _cells(constraints: Constraints, cost_format: str = ".4f") -> Iterator[list[str]]:
    width = len(_HEADINGS) - (not constraints.weighted)
    yield _HEADINGS[:width]
    for row in constraint_rows(constraints):
        cells = row.cells(cost_format)[:width]
        yield [cell if cell.isprintable() else repr(cell) for cell in cells]


def to_text(constraints: Constraints) -> str:
    rows = list(_cells(constraints))
    widths = [min(_WIDEST_COLUMN, max(map(len, column))) for column in zip(*rows, strict=True)]
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip("><<<>>", widths, strict=False))
    lines = [layout.format(*row).rstrip() for row in rows]
    return "\n".join([*lines, "", textwrap.fill(LEGEND, 100), ""])


def to_tsv(constraints: Constraints) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream, "excel-tab", lineterminator="\n")
    for row in _cells(constraints, cost_format=""):
        writer.writerow(map(as_text, row))
    return stream.getvalue()


def to_latex(constraints: Constraints) -> str:
    headings, *rows = _cells(constraints)
    label = r">{\raggedright\ttfamily\arraybackslash}p"
    # Fixed widths, or longtable needs several runs to align its head.
    figure = r">{\raggedleft\arraybackslash}p{1.4cm}"
    columns = f"{figure}{label}{{5.5cm}}p{{1.9cm}}{label}{{3cm}}" + figure * len(headings[4:])
    lines = [_LATEX_PREAMBLE, r"\noindent " + LEGEND.replace("-ln p", r"$-\ln p$")]
    lines += [f"\\begin{{longtable}}{{{columns}}}", " & ".join(headings) + r" \\ \hline \endhead"]
    escapes = str.maketrans(_LATEX_ESCAPES)
    for number, filler, place, category, harmony, *cost in rows:
        cells = [number, filler.translate(escapes), place, category.translate(escapes)]
        lines.append(" & ".join([*cells, f"${harmony}$", *cost]) + r" \\")
    return "\n".join([*lines, r"\end{longtable}", *_polynomial(constraints), r"\end{document}", ""])


def _polynomial(constraints: Constraints) -> list[str]:
    import sympy

    from hgcompile.harmony.algebra import MAX_FILLERS, mismatch_terms

    if constraints.filler_count > MAX_FILLERS:
        return [f"The energy's polynomial is given for grammars of up to {MAX_FILLERS} fillers."]
    squares = [f"({sympy.latex(term)})^2" for term in mismatch_terms(constraints)]
    return [
        r"\noindent With $x_f^p$ the activation of filler $f$ at position $p$, "
        "the energy of a root and its two children is",
        r"\begin{flushleft}\linespread{1.3}\selectfont",
        "$E = " + "\n + ".join(squares) + "$",
        r"\end{flushleft}",
    ]


TABLE_FORMATS: dict[str, Callable[[Constraints], str]] = {
    "text": to_text,
    "tsv": to_tsv,
    "latex": to_latex,
}
