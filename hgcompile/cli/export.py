from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from hgcompile.cli import arguments
from hgcompile.cli.terminal import say_rows


class Kind(StrEnum):
    FLAT = "flat"
    TREE = "tree"


def export(
    net: arguments.Net,
    output: Annotated[
        Path,
        Option("-o", "--output", metavar="FILE", help="Ends in .npz, .mat, .mtx, .onnx or .pt2."),
    ],
    depth: Annotated[
        int | None, Option(min=0, metavar="N", help="The depth of the explicit W. Default: NET's.")
    ] = None,
    trees: arguments.TreeFile = None,
    kind: Annotated[
        Kind | None, Option(help="A model's input: flat states (default), or trees of any depth.")
    ] = None,
    soft: Annotated[
        bool, Option("--soft", help="A model of trees takes activations, not filler numbers.")
    ] = False,
    start: arguments.Start = None,
    normalize: arguments.Normalize = False,
    encoding: arguments.Encoding = None,
) -> None:
    """Write the weights for other tools, with the states of your trees."""
    arguments.one_standard_input(net, trees)
    network = arguments.open_network(net, start, normalize, encoding)
    written = network.exported(output, depth, trees=trees, kind=kind, soft=soft, encoding=encoding)
    say_rows([("weights", "\n".join(written.notes)), ("wrote", "\n".join(map(str, written.paths)))])
