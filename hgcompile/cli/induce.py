import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hgcompile.cli import arguments
from hgcompile.cli.terminal import complain, say, say_rows
from hgcompile.errors import HgcompileError
from hgcompile.support.files import write_bytes
from hgcompile.support.progress import announce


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
    encoding: arguments.Encoding = None,
) -> None:
    """Write a weighted grammar from a treebank."""
    from hgcompile.reading.sources import tree_files, trees_of_all
    from hgcompile.treebank import induction

    files = tree_files(trees, encoding)
    if output and os.path.realpath(output) in map(os.path.realpath, files):
        raise HgcompileError(f"{output}: the grammar would take the place of these trees")
    given = trees_of_all(files, encoding)
    announce("Inducing")
    text, _, summary = induction.induce(given, plain)
    if output is None or str(output) == "-":
        say(text, end="")
        complain("; ".join(f"{label}: {value}" for label, value in summary))
    else:
        write_bytes(output, text.encode())
        say_rows([*summary, ("wrote", str(output))])
