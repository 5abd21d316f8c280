"""The commands that show a stage on the way from grammar to weights."""

from pathlib import Path
from typing import Annotated

from typer import Option

from hgcompile.cli import arguments
from hgcompile.cli.terminal import say
from hgcompile.support.choices import TableFormat
from hgcompile.support.files import write_bytes

_FORMATS: dict[str, TableFormat] = {".tsv": "tsv", ".tex": "latex"}

Output = Annotated[
    Path | None, Option("-o", "--output", metavar="FILE", help="Default: standard output.")
]


def cnf(
    grammar: arguments.GrammarFile,
    normal_form: arguments.NormalFormChoice = "strict",
    output: Output = None,
    start: arguments.Start = None,
    normalize: arguments.Normalize = False,
    encoding: arguments.Encoding = None,
) -> None:
    """Print the Chomsky normal form, in NLTK's notation."""
    from hgcompile.api import grammars

    text = grammars.cnf(
        grammar, normal_form=normal_form, start=start, normalize=normalize, encoding=encoding
    )
    _deliver(text, output, grammar)


def constraints(
    grammar: arguments.GrammarFile,
    format: Annotated[
        TableFormat | None, Option(help="Default: by the output's extension, or text.")
    ] = None,
    strengths: arguments.StrengthFile = None,
    normal_form: arguments.NormalFormChoice = "flexible",
    output: Output = None,
    start: arguments.Start = None,
    normalize: arguments.Normalize = False,
    encoding: arguments.Encoding = None,
) -> None:
    """Print the table of Hale-Smolensky constraints."""
    from hgcompile.api import grammars

    arguments.one_standard_input(grammar, strengths)
    text = grammars.constraints(
        grammar,
        format=format or _FORMATS.get(output.suffix if output else "", "text"),
        normal_form=normal_form,
        strengths=strengths,
        start=start,
        normalize=normalize,
        encoding=encoding,
    )
    arguments.check_not_an_input(output, {"strengths file": strengths})
    _deliver(text, output, grammar)


def _deliver(text: str, output: Path | None, grammar: str) -> None:
    arguments.check_not_an_input(output, {"grammar": grammar})
    if output:
        write_bytes(output, text.encode())
    else:
        say(text, end="")
