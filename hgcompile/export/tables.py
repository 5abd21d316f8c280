"""The constraint table is written as plain text, TSV or LaTeX. Users' labels stay text in each."""

import csv
import io
import textwrap
from collections.abc import Callable, Iterator, Sequence

from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.table import constraint_rows, headings, legend
from hgcompile.text.tables import as_text

# Each row has a constraint's name, its strength, and where that strength is from.
Strengths = Sequence[Sequence[str]]

_STRENGTH_HEADINGS = ["constraint", "strength", "source"]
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
    yield (names := headings(constraints))
    for row in constraint_rows(constraints):
        yield _printable(row.cells(names, cost_format))


def _printable(cells: Sequence[str]) -> list[str]:
    return [cell if cell.isprintable() else repr(cell) for cell in cells]


def _aligned(rows: list[list[str]], sides: str) -> list[str]:
    widths = [min(_WIDEST_COLUMN, max(map(len, column))) for column in zip(*rows, strict=True)]
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip(sides, widths, strict=False))
    return [layout.format(*row).rstrip() for row in rows]


def to_text(constraints: Constraints, strengths: Strengths = ()) -> str:
    named = _aligned([_STRENGTH_HEADINGS, *map(_printable, strengths)], "<><")
    lines = [*([*named, ""] if strengths else []), *_aligned(list(_cells(constraints)), "><<<>>>>")]
    return "\n".join([*lines, "", textwrap.fill(legend(constraints), 100), ""])


def to_tsv(constraints: Constraints, strengths: Strengths = ()) -> str:
    """Writes the constraints alone, with strengths in a column, since a file has one table."""
    stream = io.StringIO()
    writer = csv.writer(stream, "excel-tab", lineterminator="\n")
    for row in _cells(constraints, cost_format=""):
        writer.writerow(map(as_text, row))
    return stream.getvalue()


def to_latex(constraints: Constraints, strengths: Strengths = ()) -> str:
    names, *rows = _cells(constraints)
    label = r">{\raggedright\ttfamily\arraybackslash}p"
    # The columns have fixed widths, or longtable would need several runs to align its head.
    figure = r">{\raggedleft\arraybackslash}p{1.4cm}"
    widest = "5.5" if constraints.counts_violations else "3.3"
    columns = f"{figure}{label}{{{widest}cm}}p{{1.9cm}}{label}{{3cm}}" + figure * len(names[4:])
    lines = [_LATEX_PREAMBLE, r"\noindent " + legend(constraints).replace("-ln p", r"$-\ln p$")]
    escapes, rule = str.maketrans(_LATEX_ESCAPES), r" \\ \hline \endhead"
    if strengths:
        lines += [f"\\begin{{longtable}}{{{label}{{7cm}}{figure}{label}{{5cm}}}}"]
        lines += [" & ".join(_STRENGTH_HEADINGS) + rule]
        for row in map(_printable, strengths):
            lines.append(" & ".join(cell.translate(escapes) for cell in row) + r" \\")
        lines.append(r"\end{longtable}")
    lines += [f"\\begin{{longtable}}{{{columns}}}", " & ".join(names) + rule]
    for number, filler, place, category, harmony, *others in rows:
        cells = [number, filler.translate(escapes), place, category.translate(escapes)]
        lines.append(" & ".join([*cells, f"${harmony}$", *others]) + r" \\")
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


TABLE_FORMATS: dict[str, Callable[[Constraints, Strengths], str]] = {
    "text": to_text,
    "tsv": to_tsv,
    "latex": to_latex,
}
