"""The arguments that several commands share."""

import os
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import Annotated, get_args

from typer import Argument, Option

from hgcompile.errors import HgcompileError
from hgcompile.support.choices import CirculantName, NormalForm

# Typer passes any circulant's name on, so that the compiler can say what to give for "fitted".
circulant_option = partial(Option, parser=str, metavar=f"<{'|'.join(get_args(CirculantName))}>")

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
RecurrentDim = Annotated[
    int | None,
    Option(min=1, metavar="D", help="A recurrent network's units. Default: enough, up to 256."),
]
Jobs = Annotated[int, Option(metavar="N", help="Processes to use; -1 is one a processor.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="The seed of all that is random.")]


class Form(Enum):
    """How a command prints its results."""

    TEXT = auto()
    JSON = auto()
    CSV = auto()

    @classmethod
    def chosen(cls, json: bool, csv: bool) -> "Form":
        if json and csv:
            raise HgcompileError("give --json or --csv, not both")
        return cls.JSON if json else cls.CSV if csv else cls.TEXT


def check_one_source(sentence: str | None, sentences: str | None) -> None:
    if (sentence is None) == (sentences is None):
        raise HgcompileError("give either a SENTENCE, in quotes, or --sentences FILE")


def check_column(column: str | None, sentences: str | None) -> None:
    if column is not None and sentences is None:
        raise HgcompileError("--column names a column of the table that --sentences gives")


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
    """Give the name that a grammar file's default outputs start with."""
    return "stdin" if grammar == "-" else Path(grammar).name
