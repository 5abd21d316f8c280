from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from hgcompile.cli import arguments
from hgcompile.cli.terminal import Exit, complain, json_number, say, say_json
from hgcompile.errors import HgcompileError, Problem

if TYPE_CHECKING:
    from hgcompile.grammar.trees import Tree
    from hgcompile.network import Network

_TOLERANCE = 1e-6


class Readout(StrEnum):
    CLEANUP = "cleanup"
    LINEAR = "linear"


def energy(
    net: arguments.Net,
    tree: Annotated[
        str | None, Argument(metavar="[TREE]", help='(S (A a)), or ["S", ["A", "a"]].')
    ] = None,
    trees: arguments.TreeFile = None,
    readout: Annotated[
        Readout, Option(help="Linear computes constant - bias.a - a.W.a.")
    ] = Readout.CLEANUP,
    json: arguments.Json = False,
    start: arguments.Start = None,
    normalize: arguments.Normalize = False,
    encoding: arguments.Encoding = None,
) -> Exit:
    """Give a tree's energy, and what is wrong with it."""
    from hgcompile.grammar.sources import numbered_trees_in
    from hgcompile.grammar.tree_text import read_tree
    from hgcompile.progress import track

    if (tree is None) == (trees is None):
        raise HgcompileError("give either a TREE or --trees FILE")
    arguments.one_standard_input(net, trees)
    network = arguments.open_network(net, start, normalize, encoding)
    if trees is None:
        return _score(network, read_tree(tree or ""), readout, json)
    status = Exit.DONE
    for entry in track(numbered_trees_in(trees, encoding), "Scoring trees"):
        if isinstance(entry, Problem):
            status = Exit.UNUSABLE
            complain(str(entry))
            if json:
                say_json({"line": entry.line, "error": entry.message})
        else:
            _score(network, entry.tree, readout, json, f"line {entry.line}: ")
    return status


def _score(network: "Network", tree: "Tree", readout: Readout, json: bool, lead: str = "") -> Exit:
    value = network.energy(tree, readout.value)
    cost, violations = network.cost(tree), network.violations(tree)
    if json:
        faults = [{"message": v.message, "energy": v.energy, "path": v.path} for v in violations]
        say_json({"energy": value, "cost": json_number(cost), "violations": faults})
    else:
        say(f"{lead}energy {value:g}" + ("" if cost is None else f", cost {cost:.4f}"))
        for violation in violations:
            say(f"  +{violation.energy} {violation.message}")
    return Exit.DONE if abs(value) < _TOLERANCE else Exit.FAILED
