import warnings
from pathlib import Path
from typing import Annotated

from typer import Option

from hgcompile.cli import arguments
from hgcompile.cli.terminal import say_rows, wrote
from hgcompile.errors import WeightsWarning
from hgcompile.support.choices import ModelKind


def export(
    net: arguments.Net,
    output: Annotated[
        Path,
        Option("-o", "--output", metavar="FILE", help="Ends in .npz, .mat, .mtx, .onnx or .pt2."),
    ],
    depth: Annotated[
        int | None,
        Option(min=0, metavar="N", help="Write the explicit W down to this depth."),
    ] = None,
    trees: arguments.TreeFile = None,
    kind: Annotated[
        ModelKind | None,
        Option(help="A model of flat states (default) or of trees, a parser, or a recurrent one."),
    ] = None,
    soft: Annotated[
        bool, Option("--soft", help="A model of trees takes activations, not filler numbers.")
    ] = False,
    words: Annotated[
        int | None, Option(min=1, metavar="N", help="A parser's longest sentence. Default: 20.")
    ] = None,
    temperature: Annotated[
        float | None,
        Option(metavar="T", help="A parser gives the best tree at 0, and sums all at 1 (default)."),
    ] = None,
    dim: arguments.RecurrentDim = None,
    strengths: arguments.StrengthFile = None,
    start: arguments.Start = None,
    normalize: arguments.Normalize = False,
    encoding: arguments.Encoding = None,
) -> None:
    """Write the weights or a parser for other tools."""
    from hgcompile.api.commands import open_network

    arguments.one_standard_input(net, trees, strengths)
    network = open_network(net, start, normalize, encoding, strengths)
    # The notes say all that a warning would.
    warnings.simplefilter("ignore", WeightsWarning)
    written = network.export(
        output,
        depth,
        trees=trees,
        kind=kind,
        soft=soft,
        words=words,
        temperature=temperature,
        dim=dim,
        encoding=encoding,
    )
    say_rows([("weights", "\n".join(written.notes)), wrote(written)])
