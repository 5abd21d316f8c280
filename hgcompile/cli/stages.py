"""The commands that show a stage on the way from grammar to weights."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hgcompile.cli import arguments
from hgcompile.cli.arguments import NormalForm
from hgcompile.cli.terminal import complain, say
from hgcompile.support.files import write_bytes

if TYPE_CHECKING:
    from hgcompile.normal_forms.flexible import Transform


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

    transform = _normal(grammar, normal_form, start, normalize, encoding)
    _deliver(to_text(transform.grammar), output, grammar)


def constraints(
    grammar: arguments.GrammarFile,
    format: Annotated[
        TableFormat | None, Option(help="Default: by the output's extension, or text.")
    ] = None,
    strengths: arguments.StrengthFile = None,
    normal_form: arguments.NormalFormChoice = NormalForm.FLEXIBLE,
    output: Output = None,
    start: arguments.Start = None,
    normalize: arguments.Normalize = False,
    encoding: arguments.Encoding = None,
) -> None:
    """Print the table of Hale-Smolensky constraints."""
    from hgcompile.export.tables import TABLE_FORMATS
    from hgcompile.harmony.constraints import constraints_of
    from hgcompile.normal_forms.strengths import strength_rows

    by_extension = {".tsv": "tsv", ".tex": "latex"}.get(output.suffix if output else "", "text")
    transform = _normal(grammar, normal_form, start, normalize, encoding, strengths)
    text = TABLE_FORMATS[format or by_extension](
        constraints_of(transform), strength_rows(transform)
    )
    arguments.check_not_an_input(output, {"strengths file": strengths})
    _deliver(text, output, grammar)


def _normal(
    path: str,
    form: NormalForm,
    start: str | None,
    normalize: bool,
    encoding: str | None,
    strengths: str | None = None,
) -> "Transform":
    from hgcompile.normal_forms import to_normal_form
    from hgcompile.reading.sources import to_grammar
    from hgcompile.surfaces import surface_of

    arguments.one_standard_input(path, strengths)
    grammar = to_grammar(
        path, start=start, normalize=normalize, encoding=encoding, strengths=strengths
    )
    for warning in surface_of(grammar).warnings():
        complain(f"warning: {warning}")
    return to_normal_form(grammar, form)


def _deliver(text: str, output: Path | None, grammar: str) -> None:
    arguments.check_not_an_input(output, {"grammar": grammar})
    if output:
        write_bytes(output, text.encode())
    else:
        say(text, end="")
