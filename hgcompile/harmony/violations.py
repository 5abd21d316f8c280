"""A tree's energy, shared out among the user's nodes and put into words."""

from collections import defaultdict
from collections.abc import Sequence
from operator import methodcaller
from typing import NamedTuple

import numpy as np

from hgcompile.errors import listing
from hgcompile.grammar.model import NONE, Narrowed, show_rule, show_symbol
from hgcompile.harmony.constraints import UNKNOWN, Filler
from hgcompile.harmony.mismatch import among
from hgcompile.harmony.placement import Placer
from hgcompile.harmony.structure import ROOT, Position, key_of
from hgcompile.surfaces import Surface
from hgcompile.text.trees import Node, Site, Tree, children_of, fold


class Violation(NamedTuple):
    """What is wrong, and its share of the energy.

    In a tree, `path` leads to the node, so that `tree[path]` is that node. In a sentence, `span`
    gives the words from `span[0]` up to `span[1]`, counted from 0.
    """

    message: str
    energy: float
    path: tuple[int, ...] | None = None
    span: tuple[int, int] | None = None

    def __str__(self) -> str:
        return self.message


class _Placed(NamedTuple):
    position: Position
    filler: Filler
    site: Site


def tidy(energy: float) -> float:
    """Rounds away the errors of adding decimals, and gives an int for a whole number."""
    rounded = float(f"{energy:.13g}")
    return int(rounded) if rounded.is_integer() else rounded


def soft_violations(
    surface: Surface, rule: int, penalty: float, children: Sequence[Tree]
) -> list[tuple[str, Violation]]:
    """Shares out a filler's penalty among the constraints that the user's rule breaks."""
    grammar = surface.grammar
    if not (names := grammar.broken_by(rule)):
        return [("<penalty>", Violation("the weights penalise a rule here", tidy(penalty)))]
    messages, scale = surface.faults(rule, children), penalty / grammar.penalty(rule)
    return [
        (name, Violation(message, tidy(scale * grammar.strength_of(name))))
        for name, message in zip(names, messages, strict=True)
    ]


def find_violations(placer: Placer, tree: Tree) -> list[Violation]:
    """Lists a violation for each node with mismatches and for each broken soft constraint, from the
    root down.
    """
    constraints, surface = placer.constraints, placer.transform.surface
    placement, sites = placer.place([tree]), list[Site]()
    fold(surface.fitted(tree), methodcaller("children"), lambda site, _: sites.append(site))
    columns = placement.positions(), placement.fillers.tolist(), placement.branches.site.tolist()
    placed = {key_of(p): _Placed(p, f, sites[s]) for p, f, s in zip(*columns, strict=True)}
    mismatch = among(constraints, [(at.position, at.filler) for at in placed.values()])
    squares = mismatch.terms(np.ones(len(placed)))[: len(mismatch.target)]
    blame: dict[Site | None, float] = defaultdict(float)
    for slot in np.flatnonzero(squares).tolist():
        position, _ = mismatch.slot(slot)
        here = placed.get(key_of(position))
        if here and here.filler == UNKNOWN and isinstance(here.site.tree, Node):
            site: Site | None = here.site
        else:
            site = None if position == ROOT else placed[key_of(position // 2)].site
        blame[site] += squares[slot]
    violations = []
    if None in blame:
        start = surface.grammar.shown(surface.grammar.start).name
        message = f"the root is {_show(tree)}, but the start category is {start}"
        if _show(placed[ROOT].site.tree) == start:
            message = surface.misfit(f"the root {_show(tree)}")
        violations.append(Violation(message, tidy(blame[None]), ()))
    nodes = [
        Violation(_explain(placer, site.tree), tidy(amount), site.path())
        for site, amount in blame.items()
        if site
    ]
    for row, (rule, at) in sorted(placement.soft.items()):
        if penalty := float(constraints.penalty[placement.fillers[row]]):
            broken = soft_violations(surface, rule, penalty, children_of(sites[at].tree))
            nodes += [violation._replace(path=sites[at].path()) for _, violation in broken]
    return violations + sorted(nodes, key=lambda violation: violation.path or ())


def _show(tree: Tree) -> str:
    return repr(tree) if isinstance(tree, str) else tree.label


def _explain(placer: Placer, node: Tree) -> str:
    transform, symbols = placer.transform, placer.constraints.shown_symbols
    surface, category = transform.surface, transform.symbol_of(node)
    if isinstance(node, str):
        return f"the weights have no place for {node!r} here"
    if category == NONE:
        return f"the grammar has no category {node.label}"
    if isinstance(node.note, Narrowed) and node.note.fault:
        return node.note.fault
    if not (rules := transform.rules_like[category]):
        return f"the grammar has no rule for {node.label}"
    shown = [_show(child) for child in node.children]
    local = f"{node.label} -> {' '.join(shown) or 'ε'}"
    children = tuple(transform.symbol_of(child, node) for child in node.children)
    lacking = [name for name, child in zip(shown, children, strict=True) if child == NONE]
    if lacking:
        return f"no rule {local}: the grammar lacks {listing(dict.fromkeys(lacking))}"
    if surface.groups.used_by(category):
        return f"no rule {local}"
    nearest = min(rules, key=lambda rule: _distance(children, rule.children))
    if nearest.children == children:
        return surface.misfit(local)
    head, tail = _common_ends(children, nearest.children)
    found = " ".join(shown[head : len(shown) - tail])
    needs = nearest.children[head : len(nearest.children) - tail]
    wanted = " ".join(show_symbol(symbols, need) for need in needs)
    faults = [f"{fault} {what}" for fault, what in (("missing", wanted), ("stray", found)) if what]
    rule = show_rule(symbols, *nearest)
    return f"no rule {local}: {', '.join(faults)} (the nearest is {rule})"


def _common_ends(first: Sequence[int], second: Sequence[int]) -> tuple[int, int]:
    """How many symbols two sequences share at their beginning, and then at their end."""
    head = tail = 0
    shorter = min(len(first), len(second))
    while head < shorter and first[head] == second[head]:
        head += 1
    while head + tail < shorter and first[-1 - tail] == second[-1 - tail]:
        tail += 1
    return head, tail


def _distance(first: Sequence[int], second: Sequence[int]) -> int:
    return len(first) + len(second) - 2 * sum(_common_ends(first, second))
