"""The arguments that several commands share."""

import os
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from hgcompile.errors import HgcompileError

if TYPE_CHECKING:
    from hgcompile.api.network import Network
    from hgcompile.artifact.file import Artifact
    from hgcompile.text.sentences import Sentence


class NormalForm(StrEnum):
    FLEXIBLE = "flexible"
    STRICT = "strict"


# A circulant is plain text here, so that the compiler can say what to give in place of "fitted".
CIRCULANTS = "[cancelling|summed]"

GrammarFile = Annotated[
    str, Argument(metavar="GRAMMAR", help="A grammar file, or - for standard input.")
]
Net = Annotated[
    str, Argument(metavar="NET", help="An artifact, its folder, or a grammar file to compile.")
]
NormalFormChoice = Annotated[NormalForm, Option(help="Flexible keeps unary and empty rules.")]
Start = Annotated[str | None, Option(metavar="CATEGORY", help="The grammar's start category.")]
Normalize = Annotated[
    bool, Option("--normalize", help="Scale each category's weights to add up to 1.")
]
Encoding = Annotated[
    str | None,
    Option(metavar="NAME", help="The files' encoding, if not UTF-8, UTF-16 or Windows-1252."),
]
SentenceFile = Annotated[
    str | None,
    Option(metavar="FILE", help="Sentences, one a line or as a table; - is standard input."),
]
Column = Annotated[
    str | None, Option(metavar="NAME", help="The table's column of sentences. Default: sentence.")
]
TreeFile = Annotated[
    str | None, Option(metavar="FILE", help="Trees, bracketed or JSON; - is standard input.")
]
StrengthFile = Annotated[
    str | None,
    Option(metavar="FILE", help="A table of constraints and their strengths."),
]
VectorFile = Annotated[
    Path | None, Option(metavar="FILE", help="Your own vectors, in an .npz file.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
Csv = Annotated[bool, Option("--csv", help="Print a table, which keeps your table's columns.")]
Loose = Annotated[
    bool, Option("--loose", help="Match words in any case, and part punctuation from them.")
]
Jobs = Annotated[int, Option(metavar="N", help="Processes to use; -1 is one a processor.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="The seed of all that is random.")]


def open_network(
    net: str, start: str | None, normalize: bool, encoding: str | None, strengths: str | None = None
) -> "Network":
    from hgcompile.api import network
    from hgcompile.artifact import folder as artifact

    if not artifact.is_artifact(net):
        one_standard_input(net, strengths)
        return network.compile(
            net, start=start, normalize=normalize, encoding=encoding, strengths=strengths
        )
    if start is not None or normalize or strengths is not None:
        options = "--start and --normalize apply" if strengths is None else "--strengths applies"
        raise HgcompileError(f"{net} is compiled already; {options} to a grammar file")
    return network.load(net)


def check_one_source(net: str, sentence: str | None, sentences: str | None) -> None:
    if (sentence is None) == (sentences is None):
        raise HgcompileError("give either a SENTENCE, in quotes, or --sentences FILE")
    one_standard_input(net, sentences)


def check_column(column: str | None, sentences: str | None) -> None:
    if column is not None and sentences is None:
        raise HgcompileError("--column names a column of the table that --sentences gives")


def sentence_lines(
    artifact: "Artifact",
    sentence: str | None,
    path: str | None,
    encoding: str | None,
    column: str | None,
) -> Iterable["Sentence"]:
    """A file's lines, or the one sentence, whose line number is 0."""
    from hgcompile.reading.sources import sentences_in
    from hgcompile.text.sentences import Sentence

    return (
        [Sentence(sentence or "")]
        if path is None
        else sentences_in(path, encoding, artifact.surface.knows, column)
    )


def one_standard_input(*paths: str | None) -> None:
    if paths.count("-") > 1:
        raise HgcompileError("only one of the inputs can be - (standard input)")


def check_not_an_input(output: Path | None, inputs: dict[str, str | None]) -> None:
    if output is None or not os.path.exists(output):
        return
    for name, path in inputs.items():
        if path and os.path.exists(path) and output.samefile(path):
            raise HgcompileError(f"{output} is the {name} itself; give -o another name")


def output_name(grammar: str) -> str:
    """What the default outputs for a grammar file are named after."""
    return "stdin" if grammar == "-" else Path(grammar).name
