from pathlib import Path
from typing import Annotated

from typer import Option

from hgcompile.cli import arguments
from hgcompile.cli.terminal import say_rows


def export(
    net: arguments.Net,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE", help="Ends in .npz, .mat, .mtx or .onnx.")
    ],
    depth: Annotated[
        int | None, Option(min=0, metavar="N", help="The deepest position. Default: NET's own.")
    ] = None,
    start: arguments.Start = None,
    normalize: arguments.Normalize = False,
    encoding: arguments.Encoding = None,
) -> None:
    """Write the explicit weights for other tools."""
    network = arguments.open_network(net, start, normalize, encoding)
    written = network.export(output, depth)
    lines = network.artifact.binding.summary(network.options.depth if depth is None else depth)
    say_rows([("weights", "\n".join(lines)), ("wrote", "\n".join(map(str, written)))])
