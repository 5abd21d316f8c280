from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hgcompile.cli import arguments
from hgcompile.cli.terminal import complain, say, say_rows, wrote
from hgcompile.support.files import write_bytes


def induce(
    trees: Annotated[
        list[str],
        Argument(metavar="TREES...", help="Tree files or folders; - is standard input."),
    ],
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="The grammar. Default: standard output."),
    ] = None,
    plain: Annotated[
        bool, Option("--plain", help="The textbook PCFG: no annotation, no unknown words.")
    ] = False,
    words: Annotated[
        str | None,
        Option(metavar="FILE", help="Your sentences, whose words each get a filler of their own."),
    ] = None,
    column: arguments.Column = None,
    encoding: arguments.Encoding = None,
) -> None:
    """Write a weighted grammar from a treebank."""
    arguments.one_standard_input(words, *dict.fromkeys(trees))
    arguments.check_not_an_input(output, {"file of words": words})
    from hgcompile.api.commands import induce_from_files

    text, _, summary = induce_from_files(trees, plain, words, column, encoding, output)
    if output is None or str(output) == "-":
        say(text, end="")
        complain("; ".join(f"{label}: {value}" for label, value in summary))
    else:
        write_bytes(output, text.encode())
        say_rows([*summary, wrote([output])])
