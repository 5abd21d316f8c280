from typing import Annotated

from typer import Argument, Option

from hgcompile.cli import arguments
from hgcompile.cli.terminal import Exit
from hgcompile.errors import HgcompileError
from hgcompile.support.choices import Readout


def energy(
    net: arguments.Net,
    tree: Annotated[
        str | None, Argument(metavar="[TREE]", help='(S (A a)), or ["S", ["A", "a"]].')
    ] = None,
    trees: arguments.TreeFile = None,
    readout: Annotated[
        Readout, Option(help="Linear computes constant - bias.a - a.W.a.")
    ] = "cleanup",
    json: arguments.Json = False,
    strengths: arguments.StrengthFile = None,
    start: arguments.Start = None,
    normalize: arguments.Normalize = False,
    encoding: arguments.Encoding = None,
) -> Exit:
    """Give a tree's energy, and what is wrong with it."""
    if (tree is None) == (trees is None):
        raise HgcompileError("give either a TREE or --trees FILE")
    arguments.one_standard_input(net, trees, strengths)
    from hgcompile.api.commands import assess_file, assess_text, open_network
    from hgcompile.cli.energy_output import say_file, say_tree

    network = open_network(net, start, normalize, encoding, strengths)
    if trees is None:
        return say_tree(assess_text(network, tree or "", readout), json)
    return say_file(assess_file(network, trees, readout, encoding), json)
