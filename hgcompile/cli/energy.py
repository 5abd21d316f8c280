from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from hgcompile.cli import arguments
from hgcompile.cli.terminal import (
    BadLines,
    Exit,
    complain,
    json_number,
    say,
    say_json,
    verdict_status,
)
from hgcompile.errors import HgcompileError, LimitError, Problem

if TYPE_CHECKING:
    from hgcompile.api.network import Network
    from hgcompile.api.scoring import Score
    from hgcompile.text.trees import Tree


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
    strengths: arguments.StrengthFile = None,
    start: arguments.Start = None,
    normalize: arguments.Normalize = False,
    encoding: arguments.Encoding = None,
) -> Exit:
    """Give a tree's energy, and what is wrong with it."""
    from hgcompile.reading.sources import numbered_trees_in
    from hgcompile.support.progress import track
    from hgcompile.text.tree_text import read_tree

    if (tree is None) == (trees is None):
        raise HgcompileError("give either a TREE or --trees FILE")
    arguments.one_standard_input(net, trees, strengths)
    network = arguments.open_network(net, start, normalize, encoding, strengths)
    if trees is None:
        score = network.score(single := read_tree(tree or ""), readout.value)
        _report(network, single, score, json)
        return verdict_status(score.grammatical)
    status, bad_lines = Exit.DONE, BadLines()

    def refuse(line: int, message: str, in_full: str) -> None:
        bad_lines.tell(in_full)
        if json:
            say_json({"line": line, "error": message})

    for entry in track(numbered_trees_in(trees, encoding), "Scoring trees"):
        if isinstance(entry, Problem):
            refuse(entry.line, entry.message, str(entry))
            continue
        if network.artifact.surface.spoken(entry.tree) is None:
            complain(f"line {entry.line}: left out, since it holds only comments or traces")
            continue
        try:
            score = network.score(entry.tree, readout.value)
        except LimitError as error:
            refuse(entry.line, str(error), f"line {entry.line}: {error}")
            continue
        _report(network, entry.tree, score, json, entry.line)
        if score.energy is None:
            status = Exit.UNDECIDED
    bad_lines.sum_up()
    return Exit.UNUSABLE if bad_lines.count else status


def _report(network: "Network", tree: "Tree", score: "Score", json: bool, line: int = 0) -> None:
    from hgcompile.text.trees import leaves

    cost, violations = network.cost(tree), network.violations(tree)
    if json:
        faults = [{"message": v.message, "energy": v.energy, "path": v.path} for v in violations]
        extras = {
            "line": line or None,
            "sentence": " ".join(leaves(network.artifact.surface.spoken(tree) or "")),
            "spread": score.spread,
            "residual": score.residual,
            "undecided": score.undecided,
        }
        say_json(
            {"energy": score.energy, "cost": json_number(cost), "violations": faults}
            | {name: value for name, value in extras.items() if value is not None}
        )
        return
    parts = [
        f"energy unread, residual {score.residual:.3g}"
        if score.energy is None
        else f"energy {score.energy:g}"
    ]
    parts += [f"spread {score.spread:.3g}"] if score.spread else []
    parts += [] if cost is None else [f"cost {cost:.4f}"]
    say((f"line {line}: " if line else "") + ", ".join(parts))
    if score.undecided:
        say(f"  undecided: {score.undecided}")
    for violation in violations:
        say(f"  +{violation.energy:g} {violation.message}")
