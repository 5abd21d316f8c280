"""The commands that show a stage on the way from grammar to weights."""

import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hgcompile.cli import arguments
from hgcompile.cli.arguments import NormalForm
from hgcompile.cli.terminal import complain, say
from hgcompile.errors import HgcompileError
from hgcompile.support.files import write_bytes

if TYPE_CHECKING:
    from hgcompile.grammar.model import Grammar


class TableFormat(StrEnum):
    TEXT = "text"
    TSV = "tsv"
    LATEX = "latex"


Output = Annotated[
    Path | None, Option("-o", "--output", metavar="FILE", help="Default: standard output.")
]


def cnf(
    grammar: arguments.GrammarFile,
    normal_form: arguments.NormalFormChoice = NormalForm.STRICT,
    output: Output = None,
    start: arguments.Start = None,
    normalize: arguments.Normalize = False,
    encoding: arguments.Encoding = None,
) -> None:
    """Print the Chomsky normal form, in NLTK's notation."""
    from hgcompile.grammar.printing import to_text

    _deliver(to_text(_normal(grammar, normal_form, start, normalize, encoding)), output, grammar)


def constraints(
    grammar: arguments.GrammarFile,
    format: Annotated[
        TableFormat | None, Option(help="Default: by the output's extension, or text.")
    ] = None,
    normal_form: arguments.NormalFormChoice = NormalForm.FLEXIBLE,
    output: Output = None,
    start: arguments.Start = None,
    normalize: arguments.Normalize = False,
    encoding: arguments.Encoding = None,
) -> None:
    """Print the table of Hale-Smolensky constraints."""
    from hgcompile.export.tables import TABLE_FORMATS
    from hgcompile.harmony.constraints import to_constraints

    by_extension = {".tsv": "tsv", ".tex": "latex"}.get(output.suffix if output else "", "text")
    table = to_constraints(_normal(grammar, normal_form, start, normalize, encoding))
    _deliver(TABLE_FORMATS[format or by_extension](table), output, grammar)


def _normal(
    path: str, form: NormalForm, start: str | None, normalize: bool, encoding: str | None
) -> "Grammar":
    from hgcompile.grammar.analysis import find_warnings
    from hgcompile.grammar.transforms import to_normal_form
    from hgcompile.reading.sources import to_grammar

    grammar = to_grammar(path, start=start, normalize=normalize, encoding=encoding)
    for warning in find_warnings(grammar):
        complain(f"warning: {warning}")
    return to_normal_form(grammar, form).grammar


def _deliver(text: str, output: Path | None, grammar: str) -> None:
    if output and os.path.exists(output) and os.path.exists(grammar) and output.samefile(grammar):
        raise HgcompileError(f"{output} is the grammar itself; give -o another name")
    if output:
        write_bytes(output, text.encode())
    else:
        say(text, end="")
